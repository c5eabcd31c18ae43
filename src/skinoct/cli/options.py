"""Options that mean the same in every command.

A function marked `@group` turns some options into one value. A command whose parameter has that function as its default
takes those options, and is given the value.
"""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from skinoct.errors import InputError
from skinoct.io.options import ReadOptions, numbers
from skinoct.study.options import ScanOptions, StudyOptions

if TYPE_CHECKING:
    from skinoct.study.inputs.finding import InputSearch
    from skinoct.workflows.features import Extraction

SPACING = ReadOptions.declarations()["spacing_um"]
MODEL_HELP = "A built-in model's name, such as lesional for diseased skin, or a model's folder."


def model_argument(folder: Path) -> str:
    """What to give `--model` for a folder, which must not be read as a built-in model's name."""
    from skinoct.segmentation.registry import built_in_names

    return f"./{folder}" if str(folder) in built_in_names() else str(folder)


def note_clashes(given: Any) -> Any:
    """Say so if a name for `--model` is both a built-in model's and that of a trained one's folder."""
    for name in given if isinstance(given, list) else [given]:
        if name and Path(name, "model.json").is_file() and name == Path(name).name != model_argument(Path(name)):
            typer.echo(f"--model {name} is the built-in model. For the one in the folder {name}, give --model ./{name}")
    return given


Inputs = Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Scans, folders of them, or a manifest.")]
Results = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `skinoct measure` wrote.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")]
Spacing = Annotated[str | None, typer.Option(metavar=SPACING.metavar, help=SPACING.help)]
Workers = Annotated[int | None, typer.Option(min=1, help="Scans at a time. The default is one on each core.")]
Model = Annotated[str, typer.Option(metavar="NAME|DIR", help=MODEL_HELP, callback=note_clashes)]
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
    own = inspect.signature(command, annotation_format=Format.FORWARDREF).parameters
    groups = {name: own[name].default for name in own if isinstance(own[name].default, _Group)}
    parameters = [
        part for name in own for part in (groups[name].parameters.values() if name in groups else [own[name]])
    ]

    @functools.wraps(command)
    def expanded(**given: Any) -> Any:
        values = {name: made.build(**{key: given.pop(key) for key in made.parameters}) for name, made in groups.items()}
        return command(**given, **values)

    expanded.__signature__ = inspect.Signature([part.replace(kind=part.KEYWORD_ONLY) for part in parameters])  # type: ignore[attr-defined]
    expanded.__annotations__ = {part.name: part.annotation for part in parameters}
    return expanded


def _declared[Options: ReadOptions](kind: type[Options], stages: Collection[str]) -> Any:
    """The group of those of `kind`'s options that affect these stages, as they are declared there."""

    def build(**texts: str | None) -> Options:
        return kind.from_texts(texts)

    parameters = []
    for name, option in kind.declarations().items():
        if option.help and option.stage in stages:
            choices = () if option.parse else tuple(filter(None, option.choices))
            typed: Any = Literal[choices] if choices else str
            annotation = Annotated[typed | None, typer.Option(metavar=option.metavar, help=option.help)]
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            )
    build.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return group(build)


reading = _declared(ReadOptions, ["reading"])
scans = _declared(ScanOptions, ["reading", "segmenting"])
measuring = _declared(ScanOptions, ["reading", "segmenting", "measuring"])


@group
def search(given: ScanOptions = scans, stack: Stack = None, pattern: Pattern = None) -> InputSearch:
    from skinoct.study.inputs.finding import InputSearch

    return InputSearch(given, bool(stack), pattern)


@group
def study(
    given: ScanOptions = measuring,
    pattern: Pattern = None,
    model: Annotated[str | None, typer.Option(metavar="NAME|DIR", help=MODEL_HELP, callback=note_clashes)] = None,
    changes: Set = None,
    forget: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Options that the results folder is to stop remembering, or all."),
    ] = None,
) -> StudyOptions:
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
) -> Extraction:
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
