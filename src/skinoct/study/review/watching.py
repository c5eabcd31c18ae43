"""Measuring files as a scanner exports them."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from skinoct import cores
from skinoct.calibration import check_index_is_used
from skinoct.errors import InputError
from skinoct.io.kinds import flow_file, holds_scan, structure_twin
from skinoct.segmentation.registry import ModelChoice
from skinoct.study.inputs.entry import Entry
from skinoct.study.inputs.pattern import with_pattern
from skinoct.study.layout import is_our_output
from skinoct.study.results.originals import locate
from skinoct.study.results.records import FailedScan, MeasuredScan, Record
from skinoct.study.results.writer import claim
from skinoct.study.review.workspace import Item, Workspace
from skinoct.study.run.jobs import ScanJob
from skinoct.study.run.memory import StudyOptions
from skinoct.study.run.workers import Workers

POLL_S = 0.05
# Listing a large folder is given no more than this share of the time.
LISTING_SHARE = 0.1
# A file that cannot be read may be waiting for a slow writer, and a flow file for its structure file.
PATIENCE_S = 10.0
# Some programs give a file its full size and then fill it. One that ends in this many zeros is waited for this long.
ZERO_BYTES, SIZED_PATIENCE_S = 2**14, 60.0
UNFINISHED = (".tmp", ".part", ".partial", ".crdownload", ".filepart")


@dataclass
class FileState:
    signature: tuple[int, int]
    since: float
    taken: bool = False


class Arrivals:
    """A file is taken once its size and time have been the same for `settle_s`, and again whenever it changes.

    A pair is taken as its structure file, when each half that is there has settled.
    """

    def __init__(self, folder: Path, settle_s: float) -> None:
        self._folder, self._settle_s = folder.absolute(), settle_s
        self.seen: dict[str, FileState] = {}
        self._listed: dict[str, tuple[int, int]] = {}

    def settled(self, now: float) -> Iterator[Path]:
        self._listed = dict(_listing(str(self._folder)))
        taken = list(self._newly_settled(now))
        for path in dict.fromkeys(structure_twin(path) or path for path in taken):
            halves = [self.seen.get(str(half)) for half in (path, flow_file(path)) if half]
            if all(half and (half.taken or not half.signature[0]) for half in halves) and holds_scan(path):
                yield path

    def _newly_settled(self, now: float) -> Iterator[Path]:
        for name, signature in self._listed.items():
            seen = self.seen.get(name)
            if seen is None or seen.signature != signature:
                self.seen[name] = FileState(signature, now)
            elif not seen.taken and signature[0] and now - seen.since >= self._wait_s(name):
                if now - seen.since < SIZED_PATIENCE_S and _ends_in_zeros(name, signature[0]):
                    continue
                seen.taken = True
                if not name.lower().endswith(UNFINISHED):
                    yield Path(name)

    def gone(self) -> set[str]:
        """The files that were there, and were not at the last look."""
        gone = self.seen.keys() - self._listed.keys()
        self.seen = {name: state for name, state in self.seen.items() if name not in gone}
        return gone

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


def workspace_for(watched: Path, out: Path, given: StudyOptions, on_error: Callable[[str], object]) -> Workspace:
    if not watched.is_dir():
        raise InputError(f"{watched}: no such folder; name the one that the scanner exports to")
    if watched.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{out}: results cannot go in the watched folder itself; give --out another")
    ModelChoice.of(given.model)
    claim(out)
    workspace = Workspace(out, given, on_error)
    workspace.segmenter()
    check_index_is_used(workspace.settings.options.refractive_index, workspace.settings.options.depth)
    return workspace


def watch(
    folder: Path,
    workspace: Workspace,
    stop: threading.Event,
    settle_s: float = 0.5,
    on_scan: Callable[[Item], object] = lambda item: None,
    on_ready: Callable[[int], object] = lambda changing: None,
) -> None:
    """Until `stop` is set. Files that are there at the start are measured too, unless they have been.

    `on_ready` is told how many of those that have been will change, because other options are now given.
    """
    arrivals, next_look = Arrivals(folder, settle_s), 0.0
    doubted: dict[str, tuple[ScanJob, Record]] = {}
    with closing(Workers(min(cores.available(), cores.MAX_THREADS))) as workers:
        workers.warm_up(workspace.segmenter())
        inside = [
            item for item in workspace.items().values() if Path(item.record.path).is_relative_to(folder.absolute())
        ]
        entries = workspace.settings.recalled([Entry(Path(item.record.path), name=item.name) for item in inside])
        _drop_failed(workspace, {item.record.path for item in inside if not Path(item.record.path).exists()})
        on_ready(sum(entry.options != item.record.reading for entry, item in zip(entries, inside, strict=True)))
        while not stop.is_set():
            if (now := time.monotonic()) >= next_look:
                for path in arrivals.settled(now):
                    doubted.pop(str(path), None)
                    job = workspace.job_for(_entry(path, folder, workspace.settings.pattern))
                    if not ((done := job.done()) and workspace.holds(job.entry.name, done)):
                        workers.add(job)
                if gone := arrivals.gone():
                    doubted = {path: each for path, each in doubted.items() if path not in gone}
                    _drop_failed(workspace, gone)
                next_look = now + max(POLL_S, (time.monotonic() - now) / LISTING_SHARE)
            if not workers:
                stop.wait(POLL_S)
            for job, record in workers.finished(POLL_S):
                if isinstance(record, MeasuredScan):
                    doubted.pop(record.path, None)
                    # Its flow may have arrived since, and been measured by a quicker worker.
                    on_scan(_added(workspace, job.entry.name, job.done() or record))
                elif record.path in arrivals.seen:
                    doubted[record.path] = job, record
            for name in [name for name in doubted if now - arrivals.seen[name].since > PATIENCE_S]:
                job, record = doubted.pop(name)
                on_scan(_added(workspace, job.entry.name, record))


def _added(workspace: Workspace, name: str, record: Record) -> Item:
    """A file that was only renamed takes the place of its old row, with its edits.

    A flow file that came long before its structure was taken for a scan, and its row goes.
    """
    renamed = [
        item.name
        for item in workspace.items().values()
        if isinstance(record, MeasuredScan)
        and isinstance(item.record, MeasuredScan)
        and item.record.sha256 == record.sha256
        and not locate(workspace.folder, item.record).exists()
    ]
    flow = str(flow_file(Path(record.path)))
    if removed := renamed[:1] + [item.name for item in workspace.items().values() if item.record.path == flow]:
        workspace.save_records(removed=removed)
    return workspace.add({name: record})[0]


def _drop_failed(workspace: Workspace, gone: Collection[str]) -> None:
    """A measured scan stays when its file goes, since scanners' folders get cleared. A failed one does not."""
    items = workspace.items().values()
    if failed := [item.name for item in items if isinstance(item.record, FailedScan) and item.record.path in gone]:
        workspace.save_records(removed=failed)


def _entry(path: Path, folder: Path, pattern: str | None) -> Entry:
    """A name that does not fit the pattern has no fields: a reading now matters more."""
    entry = Entry(path, name=path.relative_to(folder.absolute()).as_posix())
    return with_pattern([entry], pattern, must_fit=False)[0] if pattern else entry
