"""Options that mean the same in every command.

A function marked `@group` turns some options into one value. A command whose parameter has that function as its default
takes those options, and is given the value.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from skinoct.errors import InputError

if TYPE_CHECKING:
    from skinoct.io.options import ReadOptions
    from skinoct.study.inputs.entry import ScanOptions
    from skinoct.study.inputs.finding import InputSearch
    from skinoct.study.run.memory import StudyOptions
    from skinoct.workflows.features import Extraction

Inputs = Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Scans, folders of them, or a manifest.")]
Results = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `skinoct measure` wrote.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")]
Spacing = Annotated[
    str | None,
    typer.Option(metavar="DEPTH,LATERAL[,FRAME]", help="Pixel size in µm, such as 4.4,4.4. Overrides the file's."),
]
Model = Annotated[str, typer.Option(metavar="NAME|DIR", help="A built-in model's name, or a model's folder.")]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting of the method. May be repeated.")
]
Despeckle = Annotated[Literal["none", "bm3d", "nlm"] | None, typer.Option(help="Filter the speckle out first.")]
Pattern = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Take fields from file names: {subject}_{side}_{visit}.")
]
Stack = Annotated[bool | None, typer.Option("--stack", help="Each folder of frames is one volume.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what --out holds.")]


class _Group:
    def __init__(self, build: Callable[..., Any]) -> None:
        self.build = with_groups(build)
        self.parameters = inspect.signature(self.build).parameters


def group(build: Callable[..., Any]) -> Any:
    return _Group(build)


def with_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """`command` with each group's options in place of the parameter that stands for them."""
    own = inspect.signature(command).parameters
    groups = {name: each.default for name, each in own.items() if isinstance(each.default, _Group)}
    parameters = [
        each for name in own for each in (groups[name].parameters.values() if name in groups else [own[name]])
    ]

    @functools.wraps(command)
    def expanded(**given: Any) -> Any:
        values = {name: each.build(**{key: given.pop(key) for key in each.parameters}) for name, each in groups.items()}
        return command(**given, **values)

    expanded.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded


@group
def reading(
    spacing_um: Spacing = None,
    depth: Annotated[
        Literal["optical", "tissue", "as_stated"] | None,
        typer.Option(help="Whether the depth step is optical path, corrected for tissue, or to be used as it is."),
    ] = None,
    refractive_index: Annotated[
        float | None, typer.Option(help="Of the skin; 1.4 unless given. Needs --depth.")
    ] = None,
    intensity: Annotated[
        Literal["db", "linear", "amplitude", "display"] | None,
        typer.Option(help="What the pixel values are. dB is 10 log intensity; display is grey on an unknown scale."),
    ] = None,
    db_range: Annotated[
        str | None, typer.Option(metavar="LOW,HIGH", help="The dB of the lowest and highest whole number: -10,50.")
    ] = None,
    focus: Annotated[
        str | None,
        typer.Option(metavar="flat|DEPTH,RAYLEIGH[,ROLL_OFF]", help="Corrects attenuation: see `skinoct focus`."),
    ] = None,
    axes: Annotated[
        str | None, typer.Option(metavar="en-face|NAMES", help="The file's axes in order, such as depth,frame,lateral.")
    ] = None,
    shape: Annotated[str | None, typer.Option(metavar="N,N[,N]", help="Of a raw file, slowest axis first.")] = None,
    dtype: Annotated[str | None, typer.Option(metavar="TYPE", help="Of a raw file, such as uint16.")] = None,
    variable: Annotated[str | None, typer.Option(metavar="NAME", help="Of a MAT file that holds several.")] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="B-scans in a row at each place. Their differences give the flow.")
    ] = None,
) -> "ReadOptions":
    from skinoct.io.options import ReadOptions, from_text

    texts = {
        "spacing_um": spacing_um,
        "db_range": db_range,
        "focus": focus,
        "axes": axes,
        "shape": shape,
        "dtype": dtype,
        "variable": variable,
    }
    return ReadOptions(
        depth=depth, refractive_index=refractive_index, intensity=intensity, repeats=repeats, **from_text(texts)
    )


@group
def scans(
    stated: "ReadOptions" = reading,
    skin: Annotated[
        Literal["auto", "thin", "thick"] | None,
        typer.Option(help="Thick is palm, sole or finger. With auto the model decides, and declines if in doubt."),
    ] = None,
    landmarks: Annotated[
        Literal["traced", "physical"] | None,
        typer.Option(help="Traced, the default, is where people draw the lines: it adds 21.5 µm to the epidermis."),
    ] = None,
) -> "ScanOptions":
    from skinoct.study.inputs.entry import ScanOptions

    return ScanOptions(**vars(stated), skin=skin, landmarks=landmarks)


@group
def search(given: "ScanOptions" = scans, stack: Stack = None, pattern: Pattern = None) -> "InputSearch":
    from skinoct.study.inputs.finding import InputSearch

    return InputSearch(given, bool(stack), pattern)


@group
def study(
    given: "ScanOptions" = scans,
    pattern: Pattern = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME|DIR", help="A built-in model's name, or a model's folder.")
    ] = None,
    changes: Set = None,
    level_at_um: Annotated[
        float | None, typer.Option(metavar="DEPTH", help="Also give the signal at this depth under the surface: 300.")
    ] = None,
    flow_threshold: Annotated[
        float | None, typer.Option(help="The flow above which there is a vessel. Without it, the noise gives one.")
    ] = None,
    forget: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Options that the results folder is to stop remembering, or all."),
    ] = None,
) -> "StudyOptions":
    from skinoct.study.run.memory import StudyOptions

    given = replace(given, level_at_um=level_at_um, flow_threshold=flow_threshold)
    return StudyOptions(given, pattern, None, model, settings(changes), forget=listed(forget))


@group
def extraction(
    levels: Annotated[int, typer.Option(help="Grey levels for the texture features.")] = 32,
    span: Annotated[
        str | None,
        typer.Option("--range", metavar="LOW,HIGH", help="What the levels span. The default is the whole scale."),
    ] = None,
    despeckle: Despeckle = None,
    region_frames: Annotated[
        int, typer.Option(min=1, max=100_000, help="Frames of a volume to place regions in.")
    ] = 10,
    model: Model = "bundled",
    changes: Set = None,
) -> "Extraction":
    from skinoct.io.options import numbers
    from skinoct.measurement.features import Binning
    from skinoct.segmentation.registry import ModelChoice
    from skinoct.workflows.features import Extraction

    ends = span and numbers(span, (2,), "the range", "LOW,HIGH", "0,4096")
    binning = Binning(levels, (ends[0], ends[1]) if ends else None)
    return Extraction(binning, despeckle or "none", region_frames, model=ModelChoice.of(model, settings(changes)))


def settings(changes: list[str] | None) -> dict[str, str]:
    if wrong := [change for change in changes or () if "=" not in change]:
        raise InputError(f"--set {wrong[0]}: give NAME=VALUE, such as --set step=2")
    return dict(change.split("=", 1) for change in changes or ())


def listed(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").split(",") if part.strip()]
