"""`skinoct features`, `skinoct despeckle` and `skinoct focus`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from skinoct.cli import options
from skinoct.cli.output import EXIT_FAILED, complain, counted, progress_bar
from skinoct.errors import InputError, ReadError

if TYPE_CHECKING:
    from skinoct.io.reading import Reading
    from skinoct.study.features import Extraction, Source

Sources = Annotated[
    list[Path], typer.Argument(metavar="INPUT...", help="Scans, folders of them, a manifest, or a results folder.")
]


@options.group
def regions(
    how: "Extraction" = options.extraction,
    rois: Annotated[
        Path | None, typer.Option(metavar="FILE", help="ImageJ or LabelMe ROIs, a mask, or a table of rectangles.")
    ] = None,
    roi: Annotated[
        list[str] | None, typer.Option(metavar="FRAME,TOP,LEFT,HEIGHT,WIDTH", help="A rectangle. May be repeated.")
    ] = None,
    drawn: Annotated[bool, typer.Option("--drawn", help="The ROIs drawn in `skinoct review`.")] = False,
) -> "Extraction":
    from skinoct.io.reading import numbers

    boxes = tuple(
        numbers(text, (5,), "--roi", "FRAME,TOP,LEFT,HEIGHT,WIDTH", "0,100,300,200,200") for text in roi or ()
    )
    return replace(how, rectangles=boxes, rois=rois, drawn=drawn)


def features(
    inputs: Sources, out: options.Out, how: "Extraction" = regions, find: options.Finder = options.finder
) -> None:
    """Extract the 63 attenuation and texture features. Regions are yours, or else ten along each layer."""
    from skinoct.study.features import TABLE

    path = out if out.suffix.lower() == ".csv" else out / TABLE
    if path.exists() and any(path.samefile(given) for given in inputs if given.exists()):
        raise InputError(f"{path}: this is an input; give --out another place")
    whole = write_and_tell(sources_of(inputs, find), path, how)
    typer.echo(f"Table: {path}")
    if not whole:
        raise typer.Exit(EXIT_FAILED)


def sources_of(inputs: Sequence[Path], find: options.Finder) -> list["Source"]:
    from skinoct.study.features import Source, sources_in
    from skinoct.study.results import is_results_folder

    others = [path for path in inputs if not is_results_folder(path)]
    measured = [source for path in inputs if path not in others for source in sources_in(path)]
    return measured + [Source(entry) for entry in (find(others, regions=True).entries if others else ())]


def write_and_tell(sources: Sequence["Source"], path: Path, how: "Extraction") -> bool:
    """Returns whether every scan gave its rows."""
    from skinoct.study.features import write_features

    failures: list[str] = []
    with progress_bar("Extracting features", len(sources)) as advance:
        rows = write_features(sources, path, how, advance, failures.append)
    for message in failures:
        complain(message)
    if not rows and not failures:
        raise InputError("no ROI has been drawn; draw some in `skinoct review`, or leave out --drawn")
    if not rows:
        raise typer.Exit(EXIT_FAILED)
    typer.echo(f"{counted(rows, 'region')}." + f" {counted(len(failures), 'scan')} gave none." * bool(failures))
    return not failures


def despeckle(
    inputs: options.Inputs,
    out: options.Out,
    method: Annotated[Literal["bm3d", "nlm"], typer.Option(help="BM3D, or the quicker non-local means.")] = "bm3d",
    sigma: Annotated[
        float | None, typer.Option(help="SD of white noise, in dB or grey. Estimated if not given.")
    ] = None,
    find: options.Finder = options.finder,
) -> None:
    """Write despeckled copies as TIFF, and each scan's speckle size."""
    from skinoct.study.despeckle import TABLE, despeckle_files

    entries, failures = find(inputs).entries, list[str]()
    with progress_bar("Despeckling", len(entries)) as advance:
        rows = despeckle_files(entries, out, method, sigma, advance, failures.append)
    for message in failures:
        complain(message)
    for row in rows[:40]:
        unit = "um" if row["speckle_depth_um"] > 0 else "px"
        sizes = " x ".join(f"{row[f'speckle_{axis}_{unit}']:.1f}" for axis in ("depth", "lateral"))
        typer.echo(f"{out / row['file']}  speckle size {sizes} {unit.replace('u', 'µ')} (depth x lateral)")
    typer.echo(f"Table: {out / TABLE}")
    if failures:
        raise typer.Exit(EXIT_FAILED)


def focus(
    phantom: Annotated[Path, typer.Argument(help="A scan of an even phantom, made with the study's settings.")],
    per_mm: Annotated[float, typer.Option(min=0, max=50, help="The phantom's known attenuation coefficient.")],
    stated: "Reading" = options.reading,
) -> None:
    """Find a scanner's focus and roll-off from a reference phantom."""
    from skinoct import io
    from skinoct.measurement.optics import focus_from_phantom
    from skinoct.segmentation.pipeline import segment

    scan = io.read_as(phantom, stated)
    scan = scan.frame(len(scan.pixels) // 2)
    try:
        found = focus_from_phantom(scan, segment(scan), per_mm)
    except InputError as error:
        raise ReadError(f"{phantom}: {error}") from error
    typer.echo(f"--focus={found.depth_um:.0f},{found.rayleigh_um:.0f},{found.roll_off_db_per_mm:.2f}")
