"""`skinoct info`."""

from typing import TYPE_CHECKING

import typer

from skinoct.cli import options
from skinoct.cli.output import EXIT_FAILED, NO_SPACING, complain, counted
from skinoct.errors import ReadError

if TYPE_CHECKING:
    from skinoct.io.contents import Contents
    from skinoct.scan import Scan

DEPTH_MEANINGS = {
    "as_stated": "as stated: nothing is rescaled (see --depth)",
    "optical": "optical: thickness is divided by {index:g}",
    "tissue": "tissue: surface heights are multiplied by {index:g}",
}


def info(
    inputs: options.Inputs,
    find: options.Finder = options.finder,
) -> None:
    """Show what files hold and how they will be read."""
    from skinoct import io
    from skinoct.io.reading import calibrated

    failed = False
    for entry in find(inputs).entries:
        try:
            contents = io.load(entry.path, entry.reading)
            with io.naming_the_file(entry.path):
                scan = calibrated(contents, entry.reading)
        except ReadError as error:
            complain(str(error))
            failed = True
            continue
        typer.echo(entry.path)
        for label, text in _description(contents, scan, entry.fields).items():
            typer.echo(f"  {label:<10} {text}")
    if failed:
        raise typer.Exit(EXIT_FAILED)


def _description(contents: "Contents", scan: "Scan", entry_fields: dict[str, str]) -> dict[str, str]:
    frames, rows, columns = scan.pixels.shape
    calibration = scan.calibration
    spacing = f"unknown, so results will be in pixels only. {NO_SPACING}"
    if scan.spacing_um:
        steps = zip(scan.spacing_um, ("in depth", "across", "between frames"), strict=False)
        spacing = ", ".join(f"{step:g} µm {axis}" for step, axis in steps) + f" (from the {calibration.spacing_source})"
    return {
        "format": contents.format + ", in colour: the green channel is read as the structure" * contents.from_colour,
        "pixels": f"{counted(frames, 'frame')} of {rows} rows x {columns} columns, {scan.pixels.dtype.name}",
        "values": f"{scan.pixels.min():g} to {scan.pixels.max():g}, scale {calibration.intensity or 'unknown'}",
        "spacing": spacing,
        "depth": DEPTH_MEANINGS[calibration.depth].format(index=calibration.refractive_index),
    } | entry_fields
