"""A results folder's tables and report, put together from each scan's own files and the reviewers' edits."""

import csv
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skinoct import io
from skinoct.errors import InputError
from skinoct.files import encoded, staged
from skinoct.io.reading import Reading
from skinoct.io.writing import as_cell, write_table
from skinoct.scan import Calibration, Scan
from skinoct.study import originals, results
from skinoct.study.edits import EditLog, Review

ALWAYS = ("status", "reason", "flags", "frames", "coverage", "epidermis_um", "epidermis_px")
REVIEW_COLUMNS = (
    "review",
    "corrected_frames",
    "excluded_frames",
    "reviewed_by",
    "reviewed_at",
    "automatic_epidermis_um",
    "automatic_epidermis_px",
)
WAIT_FOR_LOCK_S = 20


@dataclass(frozen=True)
class Shown:
    """A scan as the tables show it. `place` is the folder of its files, in the results folder."""

    name: str
    fields: Mapping[str, str]
    row: dict[str, Any]
    place: str | None = None
    summary: Mapping[str, Any] | None = None


def refresh(folder: Path) -> list[dict[str, Any]]:
    """Bring the tables and report up to date with the edits, and return the rows of measurements.csv."""
    if not results.read_provenance(folder, whole=False)["scans"]:
        raise InputError(f"{folder}: no run has finished here; run `skinoct measure` to its end first")
    with results.writing(folder, WAIT_FOR_LOCK_S):
        return publish(folder, results.read_provenance(folder))


def publish(folder: Path, provenance: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The caller holds the lock. Either all four files are replaced or none is, and none is if nothing has changed."""
    reviews = EditLog(folder).reviews()
    records = provenance["scans"]
    scans = [shown(folder, name, each, reviews.get(each.get("edits")) or Review("")) for name, each in records.items()]
    firsts: dict[tuple[str, str], str] = {}
    # The original is one that was not excluded, with the shortest name, which a " (1)" copy never has.
    for scan in sorted(scans, key=lambda scan: (scan.row["status"] == "excluded", len(scan.name))):
        first = firsts.setdefault(_content(scan.name, records[scan.name]), scan.name)
        scan.row["duplicate_of"] = "" if first == scan.name else first

    measured = list(dict.fromkeys(name for scan in scans if scan.summary for name in scan.summary["row"])) or list(
        ALWAYS
    )
    frame_columns = list(
        dict.fromkeys(name for scan in scans if scan.summary for name in scan.summary["frame_columns"])
    )
    own = ["scan", *measured, *REVIEW_COLUMNS, "duplicate_of"]
    carried = {name: f"manifest_{name}" if name in (*own, "frame") else name for scan in scans for name in scan.fields}
    leads = [{"scan": scan.name} | {new: scan.fields.get(name, "") for name, new in carried.items()} for scan in scans]
    rows = [lead | scan.row for lead, scan in zip(leads, scans, strict=True)]

    stats = (folder / results.STATS / results.REPORT).exists()
    state = results.digest(provenance["scans"], [scan.place for scan in scans], stats)
    if provenance.get("published") == [state, _signatures(folder)]:
        return rows
    from skinoct.report.results import results_page

    figures = [
        {f"{scan.place}/{file}": caption for file, caption in (scan.summary or {}).get("figures", {}).items()}
        for scan in scans
    ]
    versions = {pair for scan in scans if scan.summary for pair in scan.summary["libraries"].items()}
    libraries = {
        name: ", ".join(sorted(each for other, each in versions if other == name)) for name, _ in sorted(versions)
    }
    with staged() as stand_in:
        write_table(stand_in(folder / results.MEASUREMENTS), rows, ["scan", *carried.values(), *own[1:]])
        with stand_in(folder / results.FRAMES).open(
            "w", encoding="utf-8", errors="backslashreplace", newline=""
        ) as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["scan", *carried.values(), *frame_columns])
            for lead, scan in zip(leads, scans, strict=True):
                writer.writerows(_frame_lines(folder, scan, list(map(as_cell, lead.values())), frame_columns))
        page = results_page(folder, list(zip(rows, figures, strict=True)), stats)
        stand_in(folder / results.REPORT).write_bytes(encoded(page))
        published = [state, [stand_in(folder / name).stat().st_size for name in results.PUBLISHED[1:]]]
        stamped = {**provenance, "libraries": libraries, "published": published}
        stand_in(folder / results.PROVENANCE).write_bytes(encoded(results.provenance_text(stamped)))
    return rows


def _content(name: str, record: results.Record) -> tuple[str, str]:
    return record.get("sha256", name), record.get("reading", {}).get("variable")


def _signatures(folder: Path) -> list[int | None]:
    """Enough to notice that a table was removed, or saved again from a spreadsheet."""
    return [(folder / name).stat().st_size if (folder / name).exists() else None for name in results.PUBLISHED[1:]]


def _frame_lines(folder: Path, scan: Shown, lead: list[object], columns: Sequence[str]) -> Iterator[list[object]]:
    if scan.place:
        path = folder / scan.place / results.FRAMES
        with io.naming_the_file(path), path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                yield [*lead, *map(row.get, columns)]


def shown(folder: Path, name: str, record: results.Record, review: Review, quick: bool = False) -> Shown:
    """With `quick`, the automatic figures stand in for corrected ones that have not been worked out yet."""
    fields = record.get("fields", {})
    if "folder" not in record:
        return Shown(name, fields, {"status": "failed", "reason": record.get("error", "")})
    place = record["folder"]
    if not (automatic := results.read_summary(folder / place)):
        raise InputError(f"{folder / place}: some of its files are missing; run `skinoct measure` again")
    row = dict.fromkeys(REVIEW_COLUMNS) | {"review": review.state(record["shape"][0])}
    summary: Mapping[str, Any] = automatic
    if review.lines or review.excluded:
        place = f"{place}/reviewed-{results.digest(review.scan, review.history)}"
        if not (found := results.read_summary(folder / place)) and not quick:
            place = _remeasured(folder, record, review, place)
            found = results.read_summary(folder / place)
        summary = found or automatic
        row |= {
            "corrected_frames": len(review.corrections),
            "excluded_frames": len(review.reasons(record["shape"][0])),
            "reviewed_by": ", ".join(dict.fromkeys(edit.who for edit in review.done)),
            "reviewed_at": review.done[-1].at,
            **{f"automatic_{column}": automatic["row"][column] for column in ("epidermis_um", "epidermis_px")},
        }
    return Shown(name, fields, summary["row"] | row, place, summary)


def read_input(folder: Path, record: results.Record) -> Scan:
    return io.read_as(originals.find_input(folder, record), Reading.from_json(record["reading"]))


def _remeasured(folder: Path, record: results.Record, review: Review, place: str) -> str:
    """Returns where the files are. If the original has gone, all that needs no pixels is still measured, into a place
    of its own, so that it is looked for again next time."""
    try:
        scan, lost = read_input(folder, record), False
    except InputError:
        nothing = np.broadcast_to(np.float32("nan"), record["shape"])
        scan, lost, place = Scan.of(nothing, Calibration.from_json(record["calibration"])), True, f"{place}-bare"
    if not results.read_summary(folder / place):
        from skinoct.study.scan_files import write_scan_files

        layers = EditLog(folder).applied(results.automatic_layers(folder, record), review)
        write_scan_files(folder / place, scan, layers, review, lost)
    for stale in set((folder / place).parent.glob("reviewed-*")) - {folder / place}:
        shutil.rmtree(stale, ignore_errors=True)
    return place
