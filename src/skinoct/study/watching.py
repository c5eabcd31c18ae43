"""Measuring files as a scanner exports them."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from skinoct.errors import Busy, InputError
from skinoct.io.kinds import flow_file, holds_scan, structure_twin
from skinoct.study.background import OpenStudy
from skinoct.study.changes import calibrating
from skinoct.study.changes.identity import frame_test
from skinoct.study.changes.originals import find_file, likely_place
from skinoct.study.inputs.entry import Entry
from skinoct.study.layout import is_our_output, is_results_folder
from skinoct.study.options import StudyOptions
from skinoct.study.state.records import ScanRecord, State
from skinoct.study.study import Study

POLL_S = 0.05
# Listing a large folder is given no more than this share of the time.
LISTING_SHARE = 0.1
# A file that cannot be read may be waiting for a slow writer, and a flow file for its structure file.
PATIENCE_S = 10.0
# Some programs give a file its full size and then fill it. One that ends in this many zeros is waited for this long.
ZERO_BYTES, SIZED_PATIENCE_S = 2**14, 60.0
UNFINISHED = (".tmp", ".part", ".partial", ".crdownload", ".filepart")


class Arrivals:
    """A file is taken once its size and time have been the same for `settle_s`, and again whenever it changes.

    A pair is taken as its structure file, when each half that is there has settled.
    """

    def __init__(self, folder: Path, settle_s: float) -> None:
        self._folder, self._settle_s = folder.absolute(), settle_s
        self._seen: dict[str, tuple[tuple[int, int], float]] = {}  # each file's size and time, and since when
        self._taken: set[str] = set()
        self.any_gone = True  # whether a file that was there has gone at the last look

    def settled(self, now: float) -> Iterator[Path]:
        """The files that are ready, the oldest first."""
        listed = dict(_listing(str(self._folder)))
        self.any_gone = not (self._seen and self._seen.keys() <= listed.keys())
        self._taken = {name for name in self._taken if self._seen[name][0] == listed.get(name)}
        kept = {name: seen for name, seen in self._seen.items() if seen[0] == listed.get(name)}
        self._seen = {name: kept.get(name, (signature, now)) for name, signature in listed.items()}
        ready = sorted((name for name in kept if self._is_ready(name, now)), key=lambda name: (listed[name][1], name))
        self._taken.update(ready)
        taken = [Path(name) for name in ready if not name.lower().endswith(UNFINISHED)]
        for path in dict.fromkeys(structure_twin(path) or path for path in taken):
            halves = [str(half) for half in (path, flow_file(path)) if half]
            if all(half in self._taken or listed.get(half, (1,))[0] == 0 for half in halves) and holds_scan(path):
                yield path

    def _is_ready(self, name: str, now: float) -> bool:
        (size, _), since = self._seen[name]
        if name in self._taken or not size or now - since < self._wait_s(name):
            return False
        return now - since >= SIZED_PATIENCE_S or not _ends_in_zeros(name, size)

    def _wait_s(self, name: str) -> float:
        alone = name.lower().endswith("_d.dcm") and not structure_twin(Path(name))
        return max(self._settle_s, PATIENCE_S) if alone else self._settle_s


def _ends_in_zeros(name: str, size: int) -> bool:
    try:
        with Path(name).open("rb") as file:
            file.seek(max(size - ZERO_BYTES, 0))
            return not any(file.read(ZERO_BYTES))
    except OSError:  # Windows lets no one read a file while it is being copied.
        return True


def _listing(folder: str) -> Iterator[tuple[str, tuple[int, int]]]:
    try:
        entries = list(os.scandir(folder))
    except OSError:  # removed, or a share that has dropped for a moment
        return
    for entry in entries:
        try:
            if not entry.is_dir(follow_symlinks=False):
                yield entry.path, (entry.stat().st_size, entry.stat().st_mtime_ns)
            elif not entry.name.startswith(".") and not is_our_output(Path(entry.path)):
                yield from _listing(entry.path)
        except OSError:
            continue


def prepare(watched: Path, out: Path, given: StudyOptions) -> list[str]:
    """Give the study in `out` the options that are `given`. Returns the ids of its scans from the `watched` folder."""
    if not watched.is_dir():
        raise InputError(f"{watched}: no such folder; name the one that the scanner exports to")
    if watched.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{out}: results cannot go in the watched folder itself; give --out another")
    before = Study(out).state if is_results_folder(out) else State()
    calibrating.choose_model(out, after := replace(before, scans={}), given)
    if after.settings.method != before.settings.method and any(scan.measured for scan in before.present()):
        raise InputError(
            f"{out}: its scans were measured with another model; first measure them again with `skinoct measure`, or "
            "use a new folder"
        )
    study = Study.create(out, given)
    places = {key: likely_place(study.folder, scan.path, scan.relative_path) for key, scan in before.scans.items()}
    inside = [key for key, place in places.items() if place.is_relative_to(watched.resolve())]
    study.configure(given, [key for key in inside if find_file(study.folder, before.scans[key])])
    return inside


def take_arrivals(study: Study, folder: Path, arrivals: Arrivals, given: StudyOptions, now: float) -> None:
    """One look at the folder. A measured scan stays when its file goes, since scanners' folders get cleared."""
    if paths := list(arrivals.settled(now)):
        is_frame, root = frame_test(study.folder, study.state, stack=False), folder.absolute()
        names = {path: path.relative_to(root).as_posix() for path in paths if not is_frame(path)}
        entries = [Entry(path, name=name, trail=f"{root.name}/{name}") for path, name in names.items()]
        while True:
            with suppress(Busy):  # These files would not be offered again.
                study.add(entries, StudyOptions(given.scans), still_arriving_s=PATIENCE_S)
                break
    if arrivals.any_gone:
        study.forget_failed([folder])


def watch(
    folder: Path,
    study: OpenStudy,
    given: StudyOptions,
    stop: threading.Event,
    settle_s: float = 0.5,
    on_scan: Callable[[ScanRecord], object] = lambda scan: None,
) -> None:
    """Add each file to the study until `stop` is set. Those that are there at the start are added too."""
    arrivals, next_look = Arrivals(folder, settle_s), 0.0
    told = study.state
    while not stop.wait(POLL_S):
        with suppress(Busy):
            if (now := time.monotonic()) >= next_look:
                take_arrivals(study, folder, arrivals, given, now)
                next_look = now + (time.monotonic() - now) / LISTING_SHARE
            if (state := study.state) is not told:
                for scan in state.present():
                    old = told.scans.get(scan.id)
                    if scan.has_a_row and not scan.waiting and (not old or old.waiting):
                        on_scan(scan)
                told = state
