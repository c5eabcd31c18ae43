"""Options that mean the same in every command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from skinoct.errors import InputError

if TYPE_CHECKING:
    from skinoct.scan import Calibration

Inputs = Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Scan files, or folders of them.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")]
Spacing = Annotated[
    str | None,
    typer.Option(metavar="DEPTH,LATERAL[,FRAME]", help="Pixel size in µm, such as 4.4,4.4. Overrides the file's."),
]
Depth = Annotated[
    Literal["optical", "tissue", "as_stated"],
    typer.Option(help="Whether the depth step is optical path, already corrected for tissue, or to be used as it is."),
]
RefractiveIndex = Annotated[
    float | None, typer.Option(help="Of the skin; 1.4 unless given. Needs --depth optical or tissue.")
]
Intensity = Annotated[Literal["db", "linear", "display"] | None, typer.Option(help="The scale of the pixel values.")]
Model = Annotated[str, typer.Option(metavar="NAME|DIR", help="A built-in model's name, or a model's folder.")]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting of the method. May be repeated.")
]
Manifest = Annotated[Path, typer.Argument(help="A CSV table with the columns image, mask and subject.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]


def spacing(text: str) -> tuple[float, ...]:
    try:
        steps = tuple(float(part) for part in text.split(","))
    except ValueError:
        steps = ()
    if len(steps) not in (2, 3):
        raise InputError(f"--spacing-um {text}: give DEPTH,LATERAL or DEPTH,LATERAL,FRAME with decimal points: 4.4,4.4")
    return steps


def settings(changes: list[str] | None) -> dict[str, str]:
    if wrong := [change for change in changes or () if "=" not in change]:
        raise InputError(f"--set {wrong[0]}: give NAME=VALUE, such as --set step=2")
    return dict(change.split("=", 1) for change in changes or ())


def stated_calibration(
    spacing_um: str | None, depth: Depth, refractive_index: float | None, intensity: Intensity
) -> "Calibration":
    from skinoct.scan import DEFAULT_REFRACTIVE_INDEX, Calibration

    if refractive_index is not None and depth == "as_stated":
        raise InputError("--refractive-index would change nothing; add --depth optical or --depth tissue")
    index = DEFAULT_REFRACTIVE_INDEX if refractive_index is None else refractive_index
    return Calibration(None if spacing_um is None else spacing(spacing_um), "user", depth, index, intensity)
