"""`skinoct measure`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from skinoct.cli import options
from skinoct.cli.output import EXIT_FAILED, NO_SPACING, complain, counted, progress_bar

if TYPE_CHECKING:
    from skinoct.segmentation.registry import Choice
    from skinoct.study.jobs import Recipe
    from skinoct.study.manifest import Entry

LISTED_SCANS = 40


def measure(
    inputs: options.Inputs,
    out: options.Out,
    find: options.Finder = options.finder,
    model: "Choice" = options.model,
    despeckle: options.Despeckle = "none",
    workers: Annotated[
        int | None, typer.Option(min=1, help="Scans at a time. The default is one on each core.")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
) -> None:
    """Measure scans, and write tables, boundaries and a report. Run again, it does only what is new or changed."""
    from skinoct.study.jobs import Recipe

    recipe = Recipe.of(model, despeckle)
    measure_and_tell(find(inputs).entries, out, recipe, workers, scheduler)


def measure_and_tell(
    entries: Sequence["Entry"], out: Path, recipe: "Recipe", workers: int | None = None, scheduler: str | None = None
) -> None:
    from skinoct.study.results import MEASUREMENTS, REPORT
    from skinoct.study.runner import measure_study

    with progress_bar("Measuring", len(entries)) as advance:
        run = measure_study(entries, out, recipe, workers, scheduler, advance, complain)
    read = [row for row in run.rows if row["status"] != "failed"]
    if len(read) <= LISTED_SCANS:
        for row in read:
            typer.echo(f"{row['scan']:<{max(len(each['scan']) for each in read)}}  {outcome(row)}")
    statuses = Counter(row["status"].replace("_", " ") for row in run.rows)
    summary = ", ".join(f"{count} {name}" for name, count in statuses.items())
    typer.echo(f"{counted(len(run.rows), 'scan')}: {summary}." + f" {run.reused} already measured." * bool(run.reused))
    if copies := [row for row in read if row["duplicate_of"]]:
        example = f"{copies[0]['scan']} is the same as {copies[0]['duplicate_of']}"
        typer.echo(f"Identical copies: {len(copies)} ({example}). See the duplicate_of column; statistics skip them.")
    if unscaled := sum(row["spacing_source"] == "unknown" for row in read):
        typer.echo(f"No spacing is known for {counted(unscaled, 'scan')}: results are in pixels only. {NO_SPACING}")
    if run.stranded:
        typer.echo(
            f"{counted(run.stranded, 'edited scan')} changed or left the study. "
            "The edits are kept, and apply again when the same files are measured here."
        )
    if run.earlier:
        typer.echo(f"The tables and report of this folder's last run are kept in {run.earlier}")
    typer.echo(f"Table:  {out / MEASUREMENTS}\nReport: {(out / REPORT).absolute()}")
    if len(read) < len(run.rows):
        raise typer.Exit(EXIT_FAILED)


def outcome(row: Mapping[str, Any]) -> str:
    if row["status"] in ("failed", "excluded"):
        return f"{row['status']}: {row['reason']}"
    unit, symbol = ("px", "px") if row["spacing_source"] == "unknown" else ("um", "µm")
    corneum = f", stratum corneum {row[f'stratum_corneum_{unit}']:.1f} {symbol}" if row["stratum_corneum_px"] else ""
    if row["status"] == "not_measurable":
        return f"not measurable: {row['reason'].split(';')[0]}{corneum}"
    notes = ", ".join([*row["flags"].split(), *["corrected"] * (row["review"] == "corrected")]).replace("_", " ")
    found = f"epidermis {row[f'epidermis_{unit}']:.1f} {symbol}{corneum}, coverage {row['coverage']:.0%}"
    return found + f"  ({notes})" * bool(notes)
