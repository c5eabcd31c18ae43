"""A study's visit logs. Their rows are kept, so that a scan which comes later by any route finds its row."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq
from pathlib import Path, PurePath, PureWindowsPath

from skinoct.columns import DESIGN_NAMES
from skinoct.io.kinds import flow_files
from skinoct.study.changes.identity import Match
from skinoct.study.changes.originals import find_file, is_an_upload, likely_place, paths_for, place_of
from skinoct.study.inputs.entry import NO_OPTIONS
from skinoct.study.inputs.manifest import Manifest, checked_manifest
from skinoct.study.inputs.pattern import with_pattern
from skinoct.study.state.records import ScanRecord, State, VisitLog, new_id
from skinoct.study.state.store import Store
from skinoct.tables.typed import Row

Parts = tuple[str, ...]
AMBIGUOUS = (
    "several rows or scans have this file's name, and their folders do not tell which is which; add the scans in their "
    "folders, and give the folder in each row"
)


def rows_document(rows: Sequence[Row]) -> dict[str, object]:
    lines = [[row.line, *row.cells.values()] for row in rows]
    return {"columns": list(rows[0].cells), "decimal_mark": rows[0].decimal_mark, "rows": lines}


def _headings(rows: Sequence[Row]) -> dict[str, str]:
    return {name: heading for name, heading in rows[0].headings.items() if heading != name}


def stored_rows(store: Store, log: VisitLog) -> list[Row]:
    """A log that a command read before version 3 has none."""
    if not (stored := store.document(f"log {log.id}")):
        return []
    path, names = store.folder / (log.place or log.name), stored["columns"]
    return [
        Row(path, line, dict(zip(names, cells, strict=True)), stored["decimal_mark"]) for line, *cells in stored["rows"]
    ]


def matched(
    folder: Path, rows: list[Row], scans: Sequence[ScanRecord], settled: Mapping[int, ScanRecord]
) -> tuple[Manifest, dict[int, ScanRecord]]:
    """The rows, checked, and the scan that each names by its line. The rows that are `settled` keep their scans.

    A row and a scan go together if no folder in their paths disagrees, and each is the other's best match.
    """
    by_name: dict[str, list[ScanRecord]] = defaultdict(list)
    for scan in scans:
        by_name[_parts(PurePath(scan.path))[-1]].append(scan)
    typed: dict[str, set[Parts]] = defaultdict(set)
    for parts in filter(None, map(_typed, rows)):
        typed[parts[-1]].add(parts)
    folders = {name for paths in typed.values() for parts in paths for name in parts[:-1]}
    found, taken = dict(settled), {scan.id for scan in settled.values()}
    place = {scan.id: likely_place(folder, scan.path, scan.relative_path) for scan in [*scans, *settled.values()]}

    def known_parts(scan: ScanRecord) -> Parts:
        return _parts(PurePath(scan.trail) if is_an_upload(scan) else place[scan.id])

    def agrees(row: Row, parts: Parts, scan: ScanRecord) -> bool:
        known, whole = known_parts(scan), PureWindowsPath(row.text("file").strip('"'))
        if (shared := _shared(parts, known)) == min(len(parts), len(known)):
            return True
        # A whole path from another machine starts differently, and the folder that was chosen may have a new name.
        if not whole.anchor or is_an_upload(scan) or os.path.exists(whole.as_posix()):  # noqa: PTH110
            return False
        trail = _parts(PurePath(scan.trail)) or known[-2:]
        is_plain = len(trail) == 2 and trail[0] not in folders and len(typed[parts[-1]]) == 1
        return shared >= len(trail) or is_plain

    def locate(row: Row) -> Path | None:
        if row.line in found:
            return place[found[row.line].id]
        if not (parts := _typed(row)):
            return None
        alike = [scan for scan in by_name[parts[-1]] if scan.id not in taken and agrees(row, parts, scan)]
        alike = [scan for scan in alike if row.text("variable") in ("", scan.options.variable or row.text("variable"))]
        if not (best := _closest(parts, list(dict.fromkeys(map(known_parts, alike))))):
            return None
        rivals = [_closest(known, typed[parts[-1]]) for known in best]
        if not any(parts in paths for paths in rivals):
            return None
        # Where a scanner has reused a path, the row is of the first scan that was there.
        scan, *others = [scan for scan in alike if known_parts(scan) in best]
        if len(rivals[0]) > 1 or any(place[other.id] != place[scan.id] for other in others):
            raise row.error(AMBIGUOUS)
        found[row.line] = scan
        return place[scan.id]

    def locate_flow(row: Row, scan: Path) -> Path:
        """It is one of the files that the study has: a scan's flow already, or one that was taken for a scan."""
        parts, own = _typed(row, "flow"), flow_files(scan, found[row.line].options.flow)
        files = [file for file in own if _parts(file)[-1] == parts[-1]]
        files = files or [place[other.id] for other in by_name[parts[-1]]]
        if not files and row.path.is_file() and row.file("flow").is_file():
            return row.file("flow")
        if len(best := _closest(parts, [_parts(file) for file in files])) != 1:
            raise row.error(AMBIGUOUS if best else f"its flow file, {row.text('flow')}, has not been added; add it")
        return next(file for file in files if _parts(file) == best[0])

    manifest = checked_manifest(rows, NO_OPTIONS, locate, locate_flow)
    return manifest, {line: found[line] for line in manifest.entries}


def matched_now(store: Store, state: State, log: VisitLog) -> tuple[Manifest, dict[int, ScanRecord]]:
    """A stored log against the study. A scan that has a row is not given another.

    A removed scan gives up its row to a new file of its name, unless a scanner had already used that name again.
    """
    holders = [scan for scan in state.scans.values() if not scan.left or (scan.left == "removed" and scan.overwritten)]
    settled = {scan.line: scan for scan in holders if scan.log == log.id}
    free = [scan for scan in state.present() if not (log.in_use and scan.log)]
    return matched(store.folder, stored_rows(store, log), free, settled)


def set_log(store: Store, state: State, name: str, rows: list[Row]) -> None:
    """Take a log that was given to the app, beside the others. It is not used while it has a mistake."""
    log = VisitLog(new_id(), name, in_use=False, headings=_headings(rows))
    store.set_document(f"log {log.id}", rows_document(rows))
    _keep_logs(store, state, [*(other for other in state.settings.logs if other.in_use), log])
    give_rows(store, state)


def give_rows(store: Store, state: State) -> None:
    """Give each scan that has no row the one that a log has for it, and start to use a log that now has no mistake."""
    for log in reversed(state.settings.logs):
        if log.in_use and all(scan.log for scan in state.present()):
            continue
        manifest, scans = matched_now(store, state, log)
        if log.in_use:
            wrong = {mistake.line for mistake in manifest.mistakes}
            _bind(state, log, manifest, {line: scans[line].id for line in scans.keys() - wrong if not scans[line].log})
        elif not manifest.mistakes:
            log = replace(log, in_use=True, missed=tuple(manifest.missed.values()))
            removed = [scan for scan in state.scans.values() if scan.left == "removed"]
            free_rows = [row for row in manifest.rows if row.line not in scans]
            found = [(manifest, scans)]
            if removed and free_rows:
                found.append(matched(store.folder, free_rows, removed, {}))
            named = [scan for _, scans in found for scan in scans.values()]
            _unbind(state, _make_way(store, state, log, manifest.rows, named))
            for manifest, scans in found:
                _bind(state, log, manifest, {line: scan.id for line, scan in scans.items()})
            return give_rows(store, state)
    return None


def _make_way(
    store: Store, state: State, log: VisitLog, rows: Sequence[Row], named: Sequence[ScanRecord]
) -> list[ScanRecord]:
    """Put a log that has rows for the `named` scans in use. Returns the scans that only its earlier forms had rows for.

    A file's name or place is not enough to make a log an earlier form, since each month's log may be saved alike. It
    must also have had one of these scans or, if it has no scan yet, a row for one of the same files. Any other log
    stays until its last scan is taken over.
    """
    ids, overlapping = {scan.id for scan in named}, {scan.log for scan in named}
    others = [scan for scan in state.scans.values() if scan.id not in ids]
    used = {scan.log for scan in others if scan.left in ("", "removed")}
    files = set(filter(None, map(_typed, rows)))

    def is_earlier_form(old: VisitLog) -> bool:
        if old.place and log.place:
            has_moved = old.id in overlapping and not (store.folder / old.place).is_file()
            is_same_file = has_moved or old.place == log.place
        else:
            is_same_file = old.name in ("", log.name)
        if not is_same_file or old.id in overlapping:
            return is_same_file
        return old.id not in used and not files.isdisjoint(map(_typed, stored_rows(store, old)))

    logs = [old for old in state.settings.logs if old.in_use]
    earlier = {old.id for old in logs if is_earlier_form(old)}
    gone = earlier | (overlapping - used)
    _keep_logs(store, state, [*(old for old in logs if old.id not in gone), log])
    return [scan for scan in others if scan.log in earlier]


def tell_copies_from_moves(store: Store, state: State, matches: Sequence[Match], pattern: str | None) -> None:
    """Make a file a scan of its own if it was taken for one that has moved, but is that scan's copy at another visit.

    It is so if the first file is still there, and a log or the `pattern` says something else of the second. As a move,
    it would take the first visit's measurement away. As a copy, it is named under `duplicate_of`.
    """
    moved = [(match, match.scan) for match in matches if match.scan and match.has_moved and not match.scan.left]
    doubled = [(match, scan) for match, scan in moved if scan.first_fields and find_file(store.folder, scan)]
    if not doubled:
        return
    trial = replace(state, scans=dict(state.scans))
    for number, (match, scan) in enumerate(doubled):
        path, relative_path = paths_for(store.folder, match.place)
        copy = replace(scan, id=f"copy {number}", path=path, relative_path=relative_path, trail=match.entry.trail)
        trial.put(copy.with_row("", 0, NO_OPTIONS, {}))
    rows: dict[str, Mapping[str, str]] = {}
    for log in state.settings.logs:
        manifest, scans = matched_now(store, trial, log)
        rows |= {scan.id: manifest.entries[line].fields for line, scan in scans.items()}
    for number, (match, scan) in enumerate(doubled):
        entry = match.entry if match.entry.listed else replace(match.entry, fields=dict(rows.get(f"copy {number}", {})))
        said = (with_pattern([entry], pattern, must_fit=False)[0] if pattern else entry).fields
        if any(said.get(name) and scan.first_fields.get(name) not in (None, "", said[name]) for name in DESIGN_NAMES):
            match.scan, match.has_moved = None, False


def follow_names(store: Store, state: State, moved: Collection[str]) -> None:
    """A file may be renamed to mend a mix-up, so it takes a row that names its new path. Otherwise it keeps its row."""
    before = [scan for scan in state.named(moved) if scan.line and not scan.left]
    state.scans |= {scan.id: replace(scan, log="", line=0) for scan in before}
    give_rows(store, state)
    taken = {(scan.log, scan.line) for scan in state.present()}
    for scan in (scan for scan in before if not state.scans[scan.id].log):
        if (scan.log, scan.line) in taken:
            _unbind(state, [scan])
        else:
            state.put(scan)


def take_manifest(store: Store, state: State, manifest: Manifest, ids: Mapping[int, str]) -> list[str]:
    """Take a log that a command names, whose rows are the scans with these `ids`. Logs of other scans stay.

    A scan that only an earlier form of this log brought, and that has no row now, leaves the study. Returns the names
    of those.
    """
    file = manifest.rows[0].path
    # A row stays with its scan after a scanner has used that scan's path for the next.
    earlier = {(scan.path, *scan.fields.values()): scan.id for scan in state.present() if scan.overwritten and scan.log}
    if earlier:
        rows = {line: (state.scans[key].path, *manifest.entries[line].fields.values()) for line, key in ids.items()}
        ids = {line: earlier.get(rows[line], key) for line, key in ids.items()}
    place = paths_for(store.folder, place_of(file))[1]
    log = VisitLog(new_id(), file.name, place, tuple(manifest.missed.values()), headings=_headings(manifest.rows))
    store.set_document(f"log {log.id}", rows_document(manifest.rows))
    rowless = _make_way(store, state, log, manifest.rows, state.named(ids.values()))
    leaving = [state.put(scan, left="unlisted") for scan in rowless if not (scan.left or scan.trail)]
    _unbind(state, [state.scans[scan.id] for scan in rowless])
    _bind(state, log, manifest, ids)
    return [scan.name for scan in leaving]


def _bind(state: State, log: VisitLog, manifest: Manifest, ids: Mapping[int, str]) -> None:
    """A file that was taken for a scan leaves the study if a row says that it is another's flow."""
    entries = [manifest.entries[line] for line in ids]
    for (line, key), entry in zip(ids.items(), entries, strict=True):
        state.put(state.scans[key].with_row(log.id, line, entry.listed or NO_OPTIONS, entry.fields))
    if flows := {str(file) for entry in entries if entry.options.flow for file in entry.flow_files}:
        for scan in state.present():
            if scan.path in flows and scan.log != log.id:
                state.put(scan, left="replaced")


def _unbind(state: State, scans: Iterable[ScanRecord]) -> None:
    """A scan that loses its row loses its fields. What the row said of its calibration still holds."""
    for scan in scans:
        state.put(scan.with_row("", 0, NO_OPTIONS, {}), batch=scan.batch.overridden(scan.listed))


def _keep_logs(store: Store, state: State, logs: Sequence[VisitLog]) -> None:
    for key in {log.id for log in state.settings.logs} - {log.id for log in logs}:
        store.set_document(f"log {key}", None)
    state.set(logs=tuple(logs))


def _typed(row: Row, column: str = "file") -> Parts:
    return _parts(PureWindowsPath(row.text(column).strip('"')))


def _parts(path: PurePath) -> Parts:
    names = path.parts[bool(path.anchor) :]
    return tuple(unicodedata.normalize("NFD", name).casefold() for name in names if name != "..")


def _shared(parts: Parts, other: Parts) -> int:
    """How many of their last parts are the same."""
    return len(list(takewhile(bool, map(eq, reversed(parts), reversed(other), strict=False))))


def _closest(parts: Parts, others: Collection[Parts]) -> list[Parts]:
    """Pick the `others` that end in the most of the same parts.

    Examples
    --------
    >>> _closest(("v1", "a.png"), [("trial", "v1", "a.png"), ("trial", "v2", "a.png")])
    [('trial', 'v1', 'a.png')]
    """
    most = max((_shared(parts, other) for other in others), default=0)
    return [other for other in others if _shared(parts, other) == most]
