"""`skinoct measure`."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from skinoct.cli import options
from skinoct.cli.output import EXIT_FAILED, NO_SPACING, complain, counted, progress_bar

if TYPE_CHECKING:
    from skinoct.scan import Calibration
    from skinoct.segmentation.model import Model
    from skinoct.segmentation.settings import Settings

LISTED_SCANS = 40


def measure(
    inputs: options.Inputs,
    out: options.Out,
    spacing_um: options.Spacing = None,
    depth: options.Depth = "as_stated",
    refractive_index: options.RefractiveIndex = None,
    intensity: options.Intensity = None,
    model: options.Model = "bundled",
    changes: options.Set = None,
) -> None:
    """Measure scans, and write tables, boundaries and a report."""
    stated = options.stated_calibration(spacing_um, depth, refractive_index, intensity)
    from skinoct.segmentation import load_model
    from skinoct.study.inputs import find_inputs

    loaded = load_model(model, options.settings(changes))
    found = find_inputs(inputs)
    if found.skipped:
        typer.echo(f"Skipped {counted(len(found.skipped), 'file')} that held no scan, such as {found.skipped[0].name}.")
    measure_and_tell(found.scans, out, stated, loaded)


def measure_and_tell(scans: Mapping[str, Path], out: Path, stated: "Calibration", model: "Model[Settings]") -> None:
    from skinoct.study.results import MEASUREMENTS, REPORT
    from skinoct.study.runner import measure_files

    with progress_bar("Measuring", len(scans)) as advance:
        run = measure_files(scans, out, stated, model, advance, complain)
    read = [row for row in run.rows if row["status"] != "failed"]
    if len(read) <= LISTED_SCANS:
        for row in read:
            typer.echo(f"{row['scan']:<{max(map(len, scans))}}  {_outcome(row)}")
    statuses = Counter(row["status"].replace("_", " ") for row in run.rows)
    typer.echo(f"{counted(len(scans), 'scan')}: {', '.join(f'{count} {name}' for name, count in statuses.items())}.")
    if unscaled := sum(row["spacing_source"] == "unknown" for row in read):
        typer.echo(f"No spacing is known for {counted(unscaled, 'scan')}: results are in pixels only. {NO_SPACING}")
    if run.earlier:
        typer.echo(f"The tables and report of this folder's last run are kept in {run.earlier}")
    typer.echo(f"Table:  {out / MEASUREMENTS}\nReport: {(out / REPORT).absolute()}")
    if len(read) < len(scans):
        raise typer.Exit(EXIT_FAILED)


def _outcome(row: Mapping[str, Any]) -> str:
    unit, symbol = ("px", "px") if row["spacing_source"] == "unknown" else ("um", "µm")
    corneum = f", stratum corneum {row[f'stratum_corneum_{unit}']:.1f} {symbol}" * (row["stratum_corneum_px"] > 0)
    if row["status"] == "not_measurable":
        return f"not measurable: {row['reason'].split(';')[0]}{corneum}"
    flags = f"  ({row['flags'].replace(' ', ', ').replace('_', ' ')})" if row["flags"] else ""
    return f"epidermis {row[f'epidermis_{unit}']:.1f} {symbol}{corneum}, coverage {row['coverage']:.0%}{flags}"
