"""Bringing files into a study, by whichever route they come."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path

from skinoct.io.kinds import flow_file, flow_name, path_from
from skinoct.study import layout
from skinoct.study.changes.identity import Match, scans_by_place
from skinoct.study.changes.originals import find_file, is_an_upload, likely_place, paths_for
from skinoct.study.inputs.entry import NO_OPTIONS, Entry
from skinoct.study.inputs.pattern import with_pattern
from skinoct.study.state.records import ScanRecord, State, new_id


@dataclass
class Changes:
    """What one step did to a study. Each list holds scans' names, and `ids` has the scan that each file is.

    A scan is `replaced` when its file has new content, and `missing` when its file is no longer in its folder. One is
    `unlisted` when the log that brought it no longer has its row. `flows` has the scan that each flow file joined.
    `reused` counts the named scans that needed no measuring, and `changed` those that were measured with other
    settings. `earlier` is where the last tables now are, and `remembered` the options that held without being given.
    """

    ids: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    moved: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    repeated: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)
    flows: dict[str, str] = field(default_factory=dict)
    reused: int = 0
    changed: int = 0
    earlier: Path | None = None
    failures: list[str] = field(default_factory=list)
    remembered: list[str] = field(default_factory=list)


def add(folder: Path, state: State, matches: Sequence[Match], names_are_reused: bool = False) -> Changes:
    """New files join the queue with their entries' options, and known scans follow their files.

    New content at a scan's path replaces that scan, unless `names_are_reused`, as they are by a scanner.
    """
    changes, positions = Changes(), count(max((scan.position for scan in state.scans.values()), default=0) + 1)
    for displaced in (match.displaced for match in matches if match.displaced):
        if names_are_reused and displaced.measured:
            state.put(displaced, overwritten=True, waiting=False)
        else:
            state.put(displaced, left="replaced")
    renamed = {match.scan.id for match in matches if match.scan and not _fits(match.scan.name, match)}
    names = {scan.name: scan.id for scan in state.present() if scan.id not in renamed}
    for match in matches:
        scan, old, (path, relative_path) = match.scan, match.displaced, paths_for(folder, match.place)
        is_dropped = relative_path.startswith(f"{layout.UPLOADS}/")
        if scan and match.has_moved and (is_dropped or scan.left == "removed") and find_file(folder, scan):
            (changes.removed if scan.left == "removed" else changes.repeated).append(match.entry.name)
            changes.ids.append(scan.id)
            continue
        if not scan:
            scan = ScanRecord(id=new_id(), name="", position=next(positions), path=path, relative_path=relative_path)
            scan = replace(scan, batch=match.entry.given)
        elif match.is_new:
            scan = replace(scan, waiting=True, error="", batch=scan.batch.overridden(match.entry.given))
            scan = replace(scan, position=next(positions)) if names_are_reused else scan
        if old and state.scans[old.id].left and scan.left != "removed":
            scan = _in_place_of(old, scan, match)
            changes.replaced.append(old.name)
        elif not match.scan or scan.left in ("replaced", "unlisted"):
            scan = scan.with_row("", 0, NO_OPTIONS, {}) if scan.left else scan
            changes.new.append(match.entry.name)
        elif scan.left:
            changes.removed.append(scan.name)
        elif match.has_moved:
            changes.moved.append(match.entry.name)
        scan = replace(
            scan,
            name=scan.name if scan.left == "removed" else _name(scan, match, names, names_are_reused),
            path=path,
            relative_path=relative_path,
            trail=(match.entry.trail if match.has_moved else "") or scan.trail or match.entry.trail,
            is_folder=match.place.is_dir() if match.signature else scan.is_folder,
            sha256=match.sha256,
            signature=match.signature or scan.signature,
            overwritten=False,
            left="removed" if scan.left == "removed" else "",
        )
        changes.ids.append(scan.id)
        state.put(scan, waiting=scan.waiting or state.is_out_of_date(scan))
    _regroup(
        folder, state, [match.place for match in matches if not match.scan or match.scan.left == "replaced"], changes
    )
    return changes


def _in_place_of(old: ScanRecord, scan: ScanRecord, match: Match) -> ScanRecord:
    """A file that was exported again keeps its row and its calibration. Its edits were of other pixels."""
    if match.scan and not match.scan.left:
        return scan
    scan = scan.with_row(old.log, old.line, old.listed, {})
    scan = replace(scan, from_log=old.from_log, further_from_log=old.further_from_log, from_name=old.from_name)
    batch = old.batch.overridden(match.entry.given)
    return replace(scan, name=old.name, position=old.position, path=str(match.place), own=old.own, batch=batch)


def _fits(name: str, match: Match) -> bool:
    """Whether a name still describes a file: it is the end of its path, apart from any number or variable."""
    path = match.place.as_posix()
    return not match.has_moved or any(path.endswith(f"/{end}") for end in (name, re.sub(r" \(\d+\)$|:.*", "", name)))


def _name(scan: ScanRecord, match: Match, names: dict[str, str], comes_alone: bool) -> str:
    """A scan keeps its name unless its path no longer fits, or it takes more of its folders to tell it from another."""
    wanted, parts = match.entry.name, match.place.parts[1:]
    needs_more = wanted.endswith(f"/{scan.name}") and not comes_alone
    is_kept = scan.name and _fits(scan.name, match) and not needs_more
    most = match.entry.trail.count("/") + 1 if is_an_upload(scan) else len(parts)
    longer = ("/".join(parts[-length:]) for length in range(wanted.count("/") + 2, most + 1))
    numbered = (f"{wanted} ({number})" for number in count(2))
    choices = chain([scan.name] if is_kept else [], [wanted], () if match.displaced else longer, numbered)
    name = next(choice for choice in choices if names.get(choice, scan.id) == scan.id)
    if names.get(scan.name) == scan.id:
        del names[scan.name]
    names[name] = scan.id
    return name


def _regroup(folder: Path, state: State, added: Collection[Path], changes: Changes) -> None:
    """Pixels are in a study once: as a volume or as its frames, and as a scan or as another's flow."""
    if not added:
        return
    known, fresh, named = scans_by_place(folder, state), set(added), set(changes.ids)
    folders, flows = {place.parent for place in fresh}, {flow_file(place) for place in fresh}
    for place, scans in known.items():
        if place not in fresh and (place.parent in fresh or place in folders or place in flows):
            for scan in scans:
                if not scan.left and scan.id not in named:
                    state.put(scan, left="replaced")


def follow_order(state: State, ids: Sequence[str]) -> None:
    """Put these scans in this order in the tables, in the places that they have between them."""
    ids = list(dict.fromkeys(ids))
    for key, position in zip(ids, sorted(state.scans[key].position for key in ids), strict=True):
        if state.scans[key].position != position:
            state.put(state.scans[key], position=position)


def take_fields_from_names(folder: Path, state: State, ids: Collection[str]) -> None:
    """Give these scans what the study's pattern finds in their paths. A path that does not fit gives nothing."""
    scans, pattern = [state.scans[key] for key in ids], state.settings.pattern
    entries = [Entry(likely_place(folder, scan.path, scan.relative_path)) for scan in scans]
    for scan, entry in zip(scans, with_pattern(entries, pattern, must_fit=False) if pattern else entries, strict=True):
        if scan.from_name != entry.fields:
            state.put(scan, from_name=entry.fields)


def join_late_flows(folder: Path, state: State, matches: Sequence[Match]) -> dict[str, str]:
    """Give scans that had no flow the `_D` file that now comes, alone or beside a second copy of their `_S`.

    Only one scan in the study may have that name. Returns the scan's name by that of the entry that brought its flow.
    """
    by_flow_name: dict[str, list[ScanRecord]] = {}
    for scan in state.present():
        by_flow_name.setdefault(flow_name(Path(scan.path)), []).append(scan)
    joined = {}
    for match in matches:
        file = flow_file(match.place) if match.scan else match.place
        alike = by_flow_name.get(file.name.lower(), []) if file else []
        if file and len(alike) == 1 and (scan := alike[0]).measured and not scan.measured.calibration.flow:
            place = likely_place(folder, scan.path, scan.relative_path)
            if flow_file(place) != file:
                state.put(scan, own=replace(scan.own, flow=path_from(place.parent, file)))
                joined[match.entry.name] = scan.name
    return joined
