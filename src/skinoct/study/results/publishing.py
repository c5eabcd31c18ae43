"""Writing what is derived from a study: its tables, its report, its provenance and its backup."""

import warnings
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from skinoct import __version__
from skinoct.errors import Busy, FileInUse, SkinoctWarning
from skinoct.files import digest, encoded, staged, unless_read_only, write_together, write_whole
from skinoct.outlines import parts_of
from skinoct.report.pages.builder import with_warning
from skinoct.report.pages.results import ReportedScan, results_page, worst_first
from skinoct.study import layout
from skinoct.study.opening.provenance import provenance_text
from skinoct.study.results import cache
from skinoct.study.results.analyses import stored_stamp
from skinoct.study.results.folder import Product, Results, open_results
from skinoct.study.results.pictures import picture_files
from skinoct.study.results.scan_result import Workbench
from skinoct.study.state import raters
from skinoct.study.state.codes import CODES, Key
from skinoct.study.state.edits import Review
from skinoct.study.state.records import State, mark_key, summary_key
from skinoct.study.state.store import Store
from skinoct.tables.writing import write_table

# Only the worst scans have their profiles in the report, which leaves room in it for every scan's overlay.
PROFILED_SCANS = 20
PUBLISHED, PUBLISHING, MEASURING = "published", "publishing", "measuring"
STALE_MARK = "STALE.txt"
STALE: dict[Product, str] = {
    "stats": "These statistics are stale: the measurements have changed since they were made. "
    "Press Analyse on the Analysis screen, or run skinoct stats.",
    "agreement": "This report is stale: the readings have changed since it was made. "
    "Press Compare the readings on the Analysis screen, or run skinoct agreement.",
    "package": f"The package in {layout.TO_SEND} is stale: the study has changed since it was made. Prepare it again.",
}
# Each product's folder, with the file in it that says what it was made from.
RECORDS: dict[Product, Path] = {
    "stats": Path(layout.STATS, layout.STATS_SETTINGS),
    "agreement": Path(layout.AGREEMENT, layout.STATS_SETTINGS),
    "package": Path(layout.TO_SEND, layout.EXPORT_MARK),
}
DERIVED = (*layout.TABLES_AND_REPORT, layout.PROVENANCE, layout.OUTLINES, layout.CALIPERS)


def refreshed(folder: Path, with_cautions: bool = True) -> Results:
    """Open the results, and bring their tables up to date with the edits if the folder can be written."""
    results = open_results(folder)
    with unless_read_only():
        try:
            results = publish(results.store, folder)[0]
        except FileInUse as error:
            warnings.warn(f"the results folder's tables are out of date. {error}", SkinoctWarning, stacklevel=2)
    for caution in results.cautions() if with_cautions else ():
        warnings.warn(caution, SkinoctWarning, stacklevel=2)
    return results


def publish(store: Store, folder: Path | None = None, wait_s: float | None = None) -> tuple[Results, Path | None]:
    """Either all the derived files are replaced or none is, and none is if nothing has changed.

    Returns what was published, and where the last tables are kept if some of their rows are gone or different.
    """
    with store.lock(PUBLISHING, wait_s):
        results = Results(folder or store.folder, Workbench(store))
        store.check_against_backup(results.state)
        try:
            earlier = _write(results)
            _mark_stale(results)
            _prune(store)
        except FileInUse:
            store.back_up()
            raise
        store.back_up()
    return results, earlier


def _write(results: Results) -> Path | None:
    store, state, folder = results.store, results.state, results.store.folder
    marks = []
    for name, scan in results.measured.items():
        # Each scan's pictures are drawn right after any measuring, while its pixels are at hand.
        pictures = picture_files(result := results.result(name), with_profiles=False)
        is_cached = bool(pictures) or (store.cache / result.measured.folder).is_dir()
        marks.append(digest(result.measured.folder, scan.first_fields, scan.further_from_log, is_cached))
    scans = [(scan.id, scan.path, scan.position, scan.left, scan.waiting) for scan in state.scans.values()]
    settings = state.settings.model, state.settings.options, state.settings.pattern, state.settings.stack
    stats, last = state_of(results, "stats"), store.document(PUBLISHED) or {}
    made_from = digest(results.stamp("agreement"), results.rows, marks, sorted(scans), settings, stats, __version__)
    earlier = None
    if (last.get("from"), last.get("sizes")) != (made_from, _sizes(folder)):
        if not set(last.get("marks", [None])) <= set(marks) and not last.get("unfinished"):
            earlier = set_aside(folder)
        with staged(removing=[folder / name for name in DERIVED]) as stand_in:
            if results.scans:
                write_table(stand_in(folder / layout.MEASUREMENTS), results.table)
                write_table(stand_in(folder / layout.FRAMES), results.frames_in_parts())
                write_table(stand_in(folder / layout.PROFILES), results.profiles_in_parts())
                if results.marks.outlines:
                    write_table(stand_in(folder / layout.OUTLINES), results.outlines)
                if results.marks.calipers:
                    write_table(stand_in(folder / layout.CALIPERS), results.calipers)
                stand_in(folder / layout.REPORT).write_bytes(encoded(_report(results, stats)))
            stand_in(folder / layout.PROVENANCE).write_bytes(encoded(provenance_text(state, libraries(results))))
        unfinished = any(scan.waiting and scan.measured for scan in state.present())
        last = {"from": made_from, "sizes": _sizes(folder), "marks": marks, "unfinished": unfinished}
    with store.changing() as now:
        used = _keys_in_use(now)
        now.summaries = {
            key: summary for key, summary in (now.summaries | results.bench.summaries).items() if key in used
        }
        store.set_document(PUBLISHED, last)
    if not (folder / layout.KEY).exists() and (codes := store.document(CODES)):
        write_key(folder / layout.KEY, Key(codes))
    return earlier


def _sizes(folder: Path) -> list[int | None]:
    """Enough to notice that a table was removed, or saved again from a spreadsheet."""
    return [(folder / name).stat().st_size if (folder / name).exists() else None for name in DERIVED]


def set_aside(folder: Path) -> Path | None:
    """Copy the last tables, report and provenance to where the next will not replace them."""
    if not (folder / layout.MEASUREMENTS).exists():
        return None
    written = datetime.fromtimestamp((folder / layout.MEASUREMENTS).stat().st_mtime)
    kept = folder / layout.EARLIER / f"{written:%Y%m%dT%H%M%S%f}"[:-3]
    write_together({kept / name: (folder / name).read_bytes() for name in DERIVED if (folder / name).exists()})
    return kept


def write_key(path: Path, key: Key) -> None:
    with staged() as stand_in:
        write_table(stand_in(path), key.table())


def libraries(results: Results) -> dict[str, str]:
    """The versions of each library that the scans were measured with."""
    summaries = (
        results.result(name).summary() for name in results.measured if results.rows[name]["status"] != "failed"
    )
    versions = {pair for summary in summaries for pair in summary.libraries.items()}
    return {name: ", ".join(sorted(used for other, used in versions if other == name)) for name, _ in sorted(versions)}


def _report(results: Results, stats: str) -> str:
    scans = []
    for rank, name in enumerate(sorted(results.rows, key=lambda name: worst_first(results.rows[name]))):
        pictures = picture_files(results.result(name), rank < PROFILED_SCANS) if name in results.measured else {}
        scans.append(ReportedScan(name, results.rows[name], pictures))
    return results_page(results.store.folder, scans, stats, results.advice())


def state_of(results: Results, product: Product) -> str:
    """Whether the study's statistics, report of agreement or package are `current` or `stale`, or there are `none`."""
    if (stamp := stored_stamp(results.folder / RECORDS[product])) is None:
        return "none"
    return "current" if results.is_current(product, stamp) else "stale"


def marked(results: Results, product: Product, page: str) -> str:
    """A product's report, with a warning at its top if it is stale."""
    return with_warning(page, STALE[product] if state_of(results, product) == "stale" else "")


def _mark_stale(results: Results) -> None:
    for product, warning in STALE.items():
        place, is_stale = results.folder / RECORDS[product].parent, state_of(results, product) == "stale"
        if is_stale != (place / STALE_MARK).exists():
            if (report := place / layout.REPORT).is_file():
                write_whole(report, marked(results, product, report.read_text(encoding="utf-8")))
            (place / STALE_MARK).unlink(missing_ok=True)
            if is_stale:
                write_whole(place / STALE_MARK, warning + "\n")


def _keys_in_use(state: State) -> set[str]:
    """A scan that has left keeps its figures, so that it comes back with no work."""
    by_scan = raters.reviews_by_scan(state)
    keys = set()
    for scan in state.scans.values():
        if not scan.measured:
            continue
        for review in [Review(""), *by_scan.get(scan.edits, ())]:
            parts = parts_of(list(review.outlines.values()), scan.measured.shape)
            keys.add(summary_key(scan.measured, review))
            keys.update(mark_key(scan.measured, review, mark) for mark in (*parts, *review.calipers.values()))
    return keys


def _prune(store: Store) -> None:
    """Not while a scan waits for its first measuring, whose folder may be in the cache before the study knows of it."""
    with suppress(Busy), store.lock(MEASURING, 0):
        state = store.read()
        if not any(scan.waiting and not scan.measured for scan in state.present()):
            cache.prune(store.cache, _keys_in_use(state) | {summary.place for summary in state.summaries.values()})
