"""A visit log that is given to the app. Its rows can name only scans that the study already has."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PureWindowsPath

from skinoct.study.inputs.entry import NO_OPTIONS, Entry
from skinoct.study.inputs.manifest import ALIASES, Manifest, checked_manifest
from skinoct.tables.typed import Row, read_table

Parts = tuple[str, ...]
AMBIGUOUS = (
    "several rows or scans have this file's name, and their folders do not tell which is which; add the scans in their "
    "folders, and give the folder in each row"
)


@dataclass(frozen=True)
class MatchedLog:
    manifest: Manifest
    entries: Sequence[Entry]

    def unlisted(self) -> list[Entry]:
        """The scans that no row names."""
        listed = {entry.path for entry in self.manifest.entries.values()}
        return [entry for entry in self.entries if entry.path not in listed]

    def flows(self) -> list[Entry]:
        """The files that were taken for scans, and that it says are the flow of others."""
        rows = () if self.manifest.mistakes else self.manifest.entries.values()
        named = {file.resolve() for entry in rows if entry.options.flow for file in entry.flow_files}
        return [entry for entry in self.unlisted() if entry.path.resolve() in named]

    def changed(self) -> list[Entry]:
        """The scans whose fields or options it changes, as they would then be. None while it has a mistake."""
        rows = {entry.path: entry for entry in self.manifest.entries.values()}
        changed = []
        for entry in () if self.manifest.mistakes else self.entries:
            if row := rows.get(entry.path):
                wanted = replace(entry, fields=row.fields, listed=row.listed, from_name=())
            else:
                wanted = replace(entry, fields={}, listed=None) if entry.listed else entry
            if wanted != entry:
                changed.append(wanted)
        return changed


def matched(log: Path, entries: Sequence[Entry]) -> MatchedLog:
    scans: dict[str, list[Path]] = defaultdict(list)
    for path in dict.fromkeys(entry.path for entry in entries):
        scans[_parts(path)[-1]].append(path)
    typed: dict[str, set[Parts]] = defaultdict(set)
    for parts in filter(None, map(_typed, read_table(log, ALIASES, [("file",)]))):
        typed[parts[-1]].add(parts)

    def locate(row: Row) -> Path | None:
        """A row and a scan go together if each is the other's best match."""
        if not (parts := _typed(row)) or not (alike := scans[parts[-1]]):
            return None
        best = _closest(parts, [_parts(path) for path in alike])
        rivals = [_closest(each, typed[parts[-1]]) for each in best]
        if not any(parts in each for each in rivals):
            return None
        if len(best) > 1 or len(rivals[0]) > 1:
            raise row.error(AMBIGUOUS)
        return next(path for path in alike if _parts(path) == best[0])

    def locate_flow(row: Row, scan: Path) -> Path:
        """It is one of the files that the study has: a scan's flow already, or one that was taken for a scan."""
        parts, own = _typed(row, "flow"), next(entry for entry in entries if entry.path == scan).flow_files
        files = [file for file in own if _parts(file)[-1] == parts[-1]] or scans[parts[-1]]
        if len(best := _closest(parts, [_parts(file) for file in files]) if files else []) != 1:
            raise row.error(AMBIGUOUS if best else f"its flow file, {row.text('flow')}, has not been added; add it")
        return next(file for file in files if _parts(file) == best[0])

    return MatchedLog(checked_manifest(log, NO_OPTIONS, locate, locate_flow=locate_flow), entries)


def _typed(row: Row, column: str = "file") -> Parts:
    return _parts(PureWindowsPath(row.text(column).strip('"')))


def _parts(path: PurePath) -> Parts:
    return tuple(unicodedata.normalize("NFD", part).casefold() for part in path.parts)


def _closest(parts: Parts, others: Collection[Parts]) -> list[Parts]:
    """Those of `others` that end in the most of the same parts.

    Examples
    --------
    >>> _closest(("v1", "a.png"), [("trial", "v1", "a.png"), ("trial", "v2", "a.png")])
    [('trial', 'v1', 'a.png')]
    """

    def shared(other: Parts) -> int:
        same = [mine == theirs for mine, theirs in zip(reversed(parts), reversed(other), strict=False)]
        return same.index(False) if False in same else len(same)

    most = max(map(shared, others))
    return [other for other in others if shared(other) == most]
