"""Writing a results folder's tables and report."""

import json
import warnings
from dataclasses import replace
from pathlib import Path

from skinoct import __version__, columns
from skinoct.errors import FileInUse, SkinoctError, SkinoctWarning
from skinoct.files import digest, encoded, staged, unless_read_only, write_whole
from skinoct.report.pages.builder import with_warning
from skinoct.report.pages.results import ReportedScan, results_page, worst_first
from skinoct.study import layout
from skinoct.study.results.edit_log import EditLog
from skinoct.study.results.folder import Results, open_results, recorded_edits
from skinoct.study.results.pictures import picture_files
from skinoct.study.results.records import SPARE, Provenance, restore_provenance
from skinoct.study.results.writer import set_aside, writing
from skinoct.tables.writing import write_table

# Only the worst scans have their profiles in the report, which leaves room in it for every scan's overlay.
PROFILED_SCANS = 20
STALE_MARK = "STALE.txt"
STALE = "These statistics are stale: the measurements have changed since they were made. Run skinoct stats again."


def refreshed(folder: Path) -> Results:
    """Open the results, and bring their tables up to date with the edits if the folder can be written."""
    results = open_results(folder)
    with unless_read_only(), writing(folder):
        results = open_results(folder)
        try:
            publish(results)
        except FileInUse as error:
            warnings.warn(f"the results folder's tables are out of date. {error}", SkinoctWarning, stacklevel=2)
    return results


def publish(results: Results) -> None:
    """The caller holds the lock. Either all its files are replaced or none is, and none is if nothing has changed."""
    folder, provenance, edits = (
        results.folder,
        results.provenance,
        sum(each.revision for each in results.reviews.values()),
    )
    if edits:
        results.log.back_up()
    # Each scan's pictures are drawn right after any measuring, while its pixels are at hand.
    for name in provenance.measured:
        picture_files(results.result(name), results.measured(name), with_profiles=False)
    stats = stats_state(results)
    settings = replace(provenance, created="", published=None, libraries={}, edits=edits).text()
    state = digest(settings, results.rows, stats, __version__, columns.SIGNATURE)
    if provenance.published != (state, _sizes(folder)):
        with staged() as stand_in:
            write_table(stand_in(folder / layout.MEASUREMENTS), results.table)
            write_table(stand_in(folder / layout.FRAMES), results.frames)
            write_table(stand_in(folder / layout.PROFILES), results.profiles)
            stand_in(folder / layout.REPORT).write_bytes(encoded(_report(results, stats)))
            sizes: list[int | None] = [stand_in(folder / name).stat().st_size for name in layout.TABLES_AND_REPORT]
            provenance = replace(provenance, libraries=_libraries(results), edits=edits, published=(state, sizes))
            content = encoded(provenance.text())
            stand_in(folder / SPARE).write_bytes(content)
            stand_in(folder / layout.PROVENANCE).write_bytes(content)
        results.provenance = provenance
    _mark_stats(folder / layout.STATS, stats == "stale")


def _sizes(folder: Path) -> list[int | None]:
    """Enough to notice that a table was removed, or saved again from a spreadsheet."""
    return [(folder / name).stat().st_size if (folder / name).exists() else None for name in layout.TABLES_AND_REPORT]


def _libraries(results: Results) -> dict[str, str]:
    versions = {pair for each in results.measurements.values() for pair in each.summary.libraries.items()}
    return {name: ", ".join(sorted(each for other, each in versions if other == name)) for name, _ in sorted(versions)}


def _report(results: Results, stats: str) -> str:
    scans = []
    for rank, name in enumerate(sorted(results.rows, key=lambda name: worst_first(results.rows[name]))):
        pictures = {}
        if name in results.measurements:
            pictures = picture_files(results.result(name), results.measurements[name], rank < PROFILED_SCANS)
        scans.append(ReportedScan(name, results.rows[name], pictures))
    return results_page(results.folder, scans, stats)


def stats_state(results: Results) -> str:
    """`none`, `current` or `stale`."""
    try:
        settings = json.loads((results.folder / layout.STATS / layout.STATS_SETTINGS).read_bytes())
        return "current" if settings.get("source") == results.fingerprint else "stale"
    except (OSError, ValueError, AttributeError):
        return "none"


def _mark_stats(place: Path, stale: bool) -> None:
    if stale == (place / STALE_MARK).exists():
        return
    if (report := place / layout.REPORT).is_file():
        write_whole(report, with_warning(report.read_text(encoding="utf-8"), STALE if stale else ""))
    if stale:
        write_whole(place / STALE_MARK, STALE + "\n")
    else:
        (place / STALE_MARK).unlink()


def restore_edits(folder: Path, accept_loss: bool = False) -> tuple[int, int]:
    """Put the edits back from their backup. Returns how many there now are, and how many are lost for good."""
    restore_provenance(folder)
    provenance, log = Provenance.load(folder), EditLog(folder)
    with writing(folder):
        found = log.restore()
        lost = max(recorded_edits(folder, provenance) - found, 0)
        if lost and not accept_loss:
            raise SkinoctError(
                f"{folder}: the backup lacks {lost} of the edits too. Copy {layout.EDITS} here from another copy of "
                "the folder or, to go on without those edits, add --accept-loss"
            )
        if lost:
            set_aside(folder, provenance)
        publish(Results(folder, replace(provenance, edits=found)))
    return found, lost
