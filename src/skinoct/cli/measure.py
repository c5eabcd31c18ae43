"""`skinoct measure`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skinoct import cores
from skinoct.cli import options
from skinoct.cli.output import EXIT_FAILED, NO_SPACING, complain, counted, progress_bar
from skinoct.study.options import StudyOptions

if TYPE_CHECKING:
    from skinoct.study.changes.adding import Changes
    from skinoct.study.results.folder import Results
    from skinoct.study.state.records import Row

LISTED_SCANS = 40
NAMED_SCANS = 3
# What is said of the scans in each list of a run's changes.
CHANGES = {
    "moved": "Found in a new place",
    "replaced": "Replaced, because the file has changed; any edits were of the old picture, and no longer apply",
    "missing": "No longer in its folder; its measurements stay until `skinoct remove` takes it out",
    "unlisted": "No longer in the visit log, and left out until its row is back",
    "removed": "Removed earlier, and left out until `skinoct remove --undo` brings it back",
}


def measure(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[INPUT]...", help="Scans, folders of them, or a manifest. Without any, the whole study."
        ),
    ] = None,
    *,
    out: options.Out,
    given: StudyOptions = options.study,
    stack: options.Stack = None,
    despeckle: options.Despeckle = None,
    workers: options.Workers = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
) -> None:
    """Add scans to a study, measure them, and write tables, boundaries and a report.

    Run again, it does only what is new or changed, and an option that is left out is as it was before.
    """
    from skinoct.study.runner import run_study

    given = replace(given, stack=stack, despeckle=despeckle)
    tell(run_study(inputs or [], out, given, workers or cores.available(), scheduler, progress_bar))


def tell(results: Results) -> None:
    from skinoct.study import layout

    run = results.last_run
    assert run
    for failure in run.failures:
        complain(failure)
    read = {name: row for name, row in results.rows.items() if row["status"] != "failed"}
    if len(read) <= LISTED_SCANS:
        for name, row in read.items():
            typer.echo(f"{name:<{max(map(len, read))}}  {outcome(row)}")
    statuses = Counter(str(row["status"]).replace("_", " ") for row in results.rows.values())
    summary = ", ".join(f"{count} {name}" for name, count in statuses.items())
    reused = f" {run.reused} already measured." if run.reused else ""
    typer.echo(f"{counted(len(results.rows), 'scan')}: {summary}.{reused}")
    for line in _remarks(results, run, read):
        typer.echo(line)
    typer.echo(f"Table:  {results.folder / layout.MEASUREMENTS}\nReport: {(results.folder / layout.REPORT).absolute()}")
    if run.failures:
        raise typer.Exit(EXIT_FAILED)


def _remarks(results: Results, run: Changes, read: dict[str, Row]) -> Iterator[str]:
    from skinoct.study.results.publishing import STALE, state_of

    if run.new and len(run.new) < len(results.scans):
        yield f"New: {_some(run.new)}."
    yield from (f"{words}: {_some(names)}." for listed, words in CHANGES.items() if (names := getattr(run, listed)))
    named = set(run.ids)
    if others := sum(scan.id not in named for scan in results.scans.values()) - len(run.missing):
        yield f"The study also holds {counted(others, 'scan')} that this run did not name."
    if own := [name for name, scan in results.scans.items() if scan.id in named and scan.own.without(["flow"]).given]:
        yield f"Options that were set for a scan in the app come first: {_some(own)}."
    if run.remembered:
        yield f"As before: {' '.join(run.remembered)}"
    if run.changed:
        yield f"{counted(run.changed, 'scan')} changed: measured again, with other settings or another model."
    if missed := len(results.missed):
        yield f"The manifest has {counted(missed, 'missed visit')}: a row that names no file."
    if copies := [name for name, row in read.items() if row.get("duplicate_of")]:
        example = f"{copies[0]} is the same as {read[copies[0]]['duplicate_of']}"
        yield f"Identical copies: {len(copies)} ({example}). See the duplicate_of column; statistics skip them."
    if unscaled := sum(row["spacing_source"] == "unknown" for row in read.values()):
        yield f"No spacing is known for {counted(unscaled, 'scan')}: results are in pixels only. {NO_SPACING}"
    if doubtful := [name for name, row in read.items() if row.get("flow_status", "ok") != "ok"]:
        example = f"{doubtful[0]}: {read[doubtful[0]]['flow_reason']}"
        yield f"The flow of {counted(len(doubtful), 'scan')} needs a look ({example}). See the flow_reason column."
    if any(row.get("flow_source") for row in read.values()):
        yield "The figures of blood flow have been checked on simulated flow only."
    yield from results.advice()
    if run.earlier:
        yield f"The tables and report of this folder's last run are kept in {run.earlier}"
    yield from (warning for product, warning in STALE.items() if state_of(results, product) == "stale")


def _some(names: list[str]) -> str:
    more = f" and {len(names) - NAMED_SCANS} more" if len(names) > NAMED_SCANS else ""
    return ", ".join(names[:NAMED_SCANS]) + more


def outcome(row: Row) -> str:
    if row["status"] in ("failed", "excluded"):
        return f"{row['status']}: {row['reason']}"
    if row["status"] == "not_measurable":
        from skinoct.measurement.quality import EXPLANATIONS

        cause = str(row["reason"])
        for flag in str(row["flags"]).split():
            cause = cause.replace(f"; {EXPLANATIONS[flag]}", "") if flag in EXPLANATIONS else cause
        return f"not measurable: {cause}"
    unit, symbol = ("px", "px") if row["epidermis_um"] is None and row["stratum_corneum_um"] is None else ("um", "µm")
    lengths = {layer.replace("_", " "): row[f"{layer}_{unit}"] for layer in ("epidermis", "stratum_corneum")}
    found = [f"{layer} {length:.1f} {symbol}" for layer, length in lengths.items() if length is not None]
    if (density := row.get("vessel_density")) is not None:
        found.append(f"vessel density {density:.2f}")
    text = ", ".join([*found, f"coverage {row['coverage']:.0%}"])
    notes = str(row["flags"]).split() + (["corrected"] if row["review"] == "corrected" else [])
    if row.get("flow_status", "ok") != "ok":
        notes.append(f"flow {row['flow_status']}")
    return f"{text}  ({', '.join(notes).replace('_', ' ').replace('dej', 'DEJ')})" if notes else text
