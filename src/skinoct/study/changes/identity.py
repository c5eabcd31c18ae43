"""Which of a study's scans each file is. This is the one definition of "the same scan"."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from skinoct import cores
from skinoct.io.kinds import frames_in
from skinoct.study.changes.originals import (
    content_hash,
    find_file,
    is_an_upload,
    is_there,
    place_of,
    places,
    signature_of,
)
from skinoct.study.inputs.entry import Entry
from skinoct.study.state.records import ScanRecord, State

# Hashing this many files costs less than looking for every scan of a large study.
FEW_FILES = 4


@dataclass
class Match:
    """A file, and the `scan` that has its content, if there is one. `displaced` is a scan whose file it has replaced.

    `sha256` is empty unless it was known or had to be taken.
    """

    entry: Entry
    place: Path
    signature: str
    sha256: str = ""
    scan: ScanRecord | None = None
    displaced: ScanRecord | None = None
    has_moved: bool = False

    @property
    def is_new(self) -> bool:
        """Whether the study has yet to read this content."""
        return not self.scan or not (self.scan.sha256 or self.scan.left or self.signature in (self.scan.signature, ""))


def scans_by_place(folder: Path, state: State) -> dict[Path, list[ScanRecord]]:
    """At each place, the scans that are still in the study come first."""
    found = defaultdict(list)
    for scan in sorted(state.scans.values(), key=lambda scan: (bool(scan.left), scan.position)):
        for place in places(folder, scan.path, scan.relative_path):
            found[place].append(scan)
    return dict(found)


def frame_test(folder: Path, state: State, stack: bool) -> Callable[[Path], bool]:
    """Make a test of whether a file is a volume's frame. Known scans keep their form, and `stack` settles the rest."""
    known = scans_by_place(folder, state)
    volumes = [scan for scan in state.scans.values() if scan.is_folder and scan.left != "replaced"]
    lost_names = {Path(scan.path).name for scan in volumes if not is_there(folder, scan)}
    hashes, lengths = {scan.sha256 for scan in volumes}, {scan.measured.shape[0] for scan in volumes if scan.measured}

    @cache
    def is_a_volume_from_elsewhere(place: Path) -> bool:
        """Only a folder with as many frames as one of the study's volumes is read to find out."""
        if place.name in lost_names:
            return True
        return bool(lengths) and len(frames_in(place)) in lengths and content_hash(place) in hashes - {""}

    def has(place: Path) -> bool:
        return any(scan.left != "replaced" for scan in known.get(place, ()))

    def is_frame(file: Path) -> bool:
        place = place_of(file) if known else file
        return has(place.parent) or (not has(place) and (stack or is_a_volume_from_elsewhere(place.parent)))

    return is_frame


def identified(folder: Path, state: State, entries: Sequence[Entry]) -> list[Match]:
    """Each entry's scan is the one with its content: at its path if there is one, or else one that has moved."""
    matches = [Match(entry, place, signature_of(place)) for entry in entries for place in [place_of(entry.path)]]
    known, unclaimed = scans_by_place(folder, state), dict(state.scans)

    def here(match: Match) -> list[ScanRecord]:
        return [scan for scan in known.get(match.place, ()) if scan.id in unclaimed and _is_same_variable(match, scan)]

    def claim(match: Match, scans: Iterable[ScanRecord]) -> None:
        if scan := next((scan for scan in scans if scan.id in unclaimed), None):
            match.scan, match.sha256 = unclaimed.pop(scan.id), scan.sha256 or match.sha256

    def unmatched() -> list[Match]:
        return [match for match in matches if not match.scan]

    for match in matches:  # A log may name a file that is out of reach, which has no signature.
        claim(match, (scan for scan in here(match) if match.signature in (scan.signature, "") and not scan.left))
    hashed = [scan for scan in unclaimed.values() if scan.sha256]
    rest = unmatched() if hashed else []
    # While every scan's file is untouched where it was, a file of another name can only be new, or a copy.
    if (
        len(rest) > FEW_FILES
        and not any(map(here, rest))
        and all(not scan.left and is_there(folder, scan) for scan in hashed)
    ):
        names = {Path(scan.path).name for scan in hashed}
        rest = [match for match in rest if match.place.name in names]
    for match, sha256 in zip(rest, cores.in_order(content_hash, [match.place for match in rest]), strict=True):
        match.sha256 = sha256
        claim(match, (scan for scan in here(match) if sha256 and scan.sha256 == sha256))

    by_content = defaultdict(list)
    for scan in sorted(hashed, key=lambda scan: bool(scan.left)):
        by_content[scan.sha256].append(scan)
    # A file of the same name is the scan even if the first is still there. Under another name, it is then a copy.
    for by_name in (True, False):
        for match in unmatched():
            alike = [scan for scan in by_content[match.sha256] if _is_same_variable(match, scan)]
            if by_name:
                claim(match, (scan for scan in alike if Path(scan.path).name == match.place.name))
            else:
                claim(match, (scan for scan in alike if scan.left == "removed" or _has_gone(folder, scan, match)))
            match.has_moved = match.scan is not None
    for match in unmatched():
        claim(match, (scan for scan in here(match) if not scan.sha256 or not match.signature))
    # A scan that was never measured has no hash, so the end of its path has to serve.
    unread = [scan for scan in unclaimed.values() if not (scan.sha256 or scan.left)]
    lost = {scan.trail.partition("/")[2] or scan.name: scan for scan in unread if not is_there(folder, scan)}
    for match in unmatched() if lost else ():
        ends = ("/".join(match.place.parts[start:]) for start in range(1, len(match.place.parts)))
        claim(match, (lost[end] for end in ends if end in lost))
        match.has_moved = match.scan is not None
    failed_drops = {scan.name: scan for scan in unread if scan.error and scan.id in unclaimed and is_an_upload(scan)}
    for match in matches:
        others = (scan for scan in here(match) if not (scan.left or scan.overwritten) and match.signature)
        match.displaced = next((scan for scan in others if not scan.sha256 or not find_file(folder, scan)), None)
        match.displaced = match.displaced or (None if match.scan else failed_drops.pop(match.entry.name, None))
    return matches


def _has_gone(folder: Path, scan: ScanRecord, match: Match) -> bool:
    """Where a study was copied along with its scans, a file may be renamed in the copy and remain in the first."""
    found, beside = find_file(folder, scan), places(folder, scan.path, scan.relative_path)[0]
    return not found or (found != beside and beside.parent == match.place.parent)


def _is_same_variable(match: Match, scan: ScanRecord) -> bool:
    """A log may name several images in one MAT file."""
    wanted = match.entry.listed and match.entry.listed.variable
    return not wanted or scan.listed.variable in (None, wanted)
