"""`skinoct features`, `skinoct despeckle` and `skinoct focus`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from skinoct.cli import options
from skinoct.cli.output import counted, fail_with, progress_bar
from skinoct.errors import InputError

if TYPE_CHECKING:
    from skinoct.io.options import ReadOptions
    from skinoct.study.inputs.finding import InputSearch
    from skinoct.workflows.features import Extraction

Sources = Annotated[
    list[Path], typer.Argument(metavar="INPUT...", help="Scans, folders of them, a manifest, or a results folder.")
]


@options.group
def regions(
    how: Extraction = options.extraction,
    rois: Annotated[
        Path | None, typer.Option(metavar="FILE", help="ImageJ or LabelMe ROIs, a mask, or a table of rectangles.")
    ] = None,
    roi: Annotated[
        list[str] | None, typer.Option(metavar="FRAME,TOP,LEFT,HEIGHT,WIDTH", help="A rectangle. May be repeated.")
    ] = None,
    drawn: Annotated[bool, typer.Option("--drawn", help="The ROIs drawn in `skinoct review`.")] = False,
) -> Extraction:
    from skinoct.io.options import numbers

    boxes = tuple(
        numbers(text, (5,), "--roi", "FRAME,TOP,LEFT,HEIGHT,WIDTH", "0,100,300,200,200") for text in roi or ()
    )
    return replace(how, rectangles=boxes, rois=rois, drawn=drawn)


def features(
    inputs: Sources,
    out: Annotated[Path, typer.Option(metavar="DIR|FILE", help="A folder, or the table's own name.")] = Path(
        "features"
    ),
    how: Extraction = regions,
    search: InputSearch = options.search,
) -> None:
    """Extract the 63 attenuation and texture features. Regions are yours, or else ten along each layer."""
    from skinoct.workflows.features import TABLE, extracted, sources_of, write_features

    path = out if out.suffix.lower() == ".csv" else out / TABLE
    if path.exists() and any(path.samefile(given) for given in inputs if given.exists()):
        raise InputError(f"{path}: this is an input; give --out another place")
    found = extracted(sources_of(inputs, search), how, progress_bar)
    write_features(found.table, path)
    typer.echo(f"{counted(len(found.table), 'region')}.\nTable: {path}")
    fail_with(found.failures)


def despeckle(
    inputs: options.Inputs,
    out: options.Out,
    method: Annotated[Literal["bm3d", "nlm"], typer.Option(help="BM3D, or the quicker non-local means.")] = "bm3d",
    sigma: Annotated[
        float | None, typer.Option(help="SD of white noise, in dB or grey. Estimated if not given.")
    ] = None,
    search: InputSearch = options.search,
) -> None:
    """Write despeckled copies as TIFF, and each scan's speckle size."""
    from skinoct.workflows.despeckle import TABLE, despeckle_files

    entries, failures = search.entries(inputs), list[str]()
    with progress_bar("Despeckling", len(entries)) as advance:
        table = despeckle_files(entries, out, method, sigma, advance, failures.append)
    for row in table.head(40).to_dict("records"):
        unit, symbol = ("um", "µm") if row["speckle_depth_um"] > 0 else ("px", "px")
        sizes = " x ".join(f"{row[f'speckle_{axis}_{unit}']:.1f}" for axis in ("depth", "lateral"))
        typer.echo(f"{out / row['file']}  speckle size {sizes} {symbol} (depth x lateral)")
    typer.echo(f"Table: {out / TABLE}")
    fail_with(failures)


def focus(
    phantom: Annotated[Path, typer.Argument(help="A scan of an even phantom, made with the study's settings.")],
    per_mm: Annotated[float, typer.Option(min=0, max=50, help="The phantom's known attenuation coefficient.")],
    stated: ReadOptions = options.reading,
) -> None:
    """Find a scanner's focus and roll-off from a reference phantom or, for grey values, the width of their dB range."""
    from skinoct.workflows.focus import option_from_phantom

    typer.echo(option_from_phantom(phantom, stated, per_mm))
