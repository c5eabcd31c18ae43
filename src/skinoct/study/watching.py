"""Measuring files as a scanner exports them."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from skinoct import cores
from skinoct.errors import InputError
from skinoct.io.kinds import holds_scan
from skinoct.io.reading import Reading
from skinoct.study import originals, results
from skinoct.study.jobs import Job
from skinoct.study.manifest import Entry, with_pattern
from skinoct.study.workers import Workers
from skinoct.study.workspace import Item, Workspace

POLL_S = 0.05
# Listing a large folder is given no more than this share of the time.
LISTING_SHARE = 0.1
# A file that cannot be read may be waiting for a slow writer, and a flow file for its structure file.
PATIENCE_S = 10.0
UNFINISHED = (".tmp", ".part", ".partial", ".crdownload", ".filepart")


@dataclass
class Seen:
    signature: tuple[int, int]
    since: float
    taken: bool = False


class Arrivals:
    """A file is taken once its size and time have been the same for `settle_s`, and again whenever it changes."""

    def __init__(self, folder: Path, settle_s: float) -> None:
        self._folder, self._settle_s = folder.absolute(), settle_s
        self.seen: dict[str, Seen] = {}

    def settled(self, now: float) -> Iterator[Path]:
        for name, signature in _listing(str(self._folder)):
            seen = self.seen.get(name)
            if seen is None or seen.signature != signature:
                self.seen[name] = Seen(signature, now)
            elif not seen.taken and signature[0] and now - seen.since >= self._wait_s(name):
                seen.taken = True
                if not name.lower().endswith(UNFINISHED) and holds_scan(Path(name)):
                    yield Path(name)

    def _wait_s(self, name: str) -> float:
        return max(self._settle_s, PATIENCE_S * name.lower().endswith("_d.dcm"))


def _listing(folder: str) -> Iterator[tuple[str, tuple[int, int]]]:
    try:
        entries = list(os.scandir(folder))
    except OSError:  # removed, or a share that has dropped for a moment
        return
    for entry in entries:
        try:
            if not entry.is_dir(follow_symlinks=False):
                yield entry.path, (entry.stat().st_size, entry.stat().st_mtime_ns)
            elif not entry.name.startswith(".") and not results.is_our_output(Path(entry.path)):
                yield from _listing(entry.path)
        except OSError:
            continue


def watch(
    folder: Path,
    workspace: Workspace,
    reading: Reading,
    stop: threading.Event,
    settle_s: float = 0.5,
    pattern: str | None = None,
    on_scan: Callable[[Item], object] = lambda item: None,
    on_ready: Callable[[], object] = lambda: None,
) -> None:
    """Until `stop` is set. Files that are there at the start are measured too, unless they have been."""
    arrivals, next_look = Arrivals(folder, settle_s), 0.0
    doubted: dict[str, tuple[Job, results.Record]] = {}
    with closing(Workers(min(cores.available(), cores.MAX_THREADS))) as workers:
        workers.warm_up(workspace.recipe)
        on_ready()
        while not stop.is_set():
            if (now := time.monotonic()) >= next_look:
                for path in arrivals.settled(now):
                    doubted.pop(str(path), None)
                    job = workspace.job_for(_entry(path, folder, reading, pattern))
                    record = job.done(originals.known_hash(job.folder, path))
                    if not (record and workspace.holds(Item.of(job.entry.name, record))):
                        workers.add(job)
                next_look = now + max(POLL_S, (time.monotonic() - now) / LISTING_SHARE)
            if not workers:
                stop.wait(POLL_S)
            for job, record in workers.finished(POLL_S):
                if "error" in record:
                    doubted[record["path"]] = job, record
                else:
                    doubted.pop(record["path"], None)
                    on_scan(workspace.add(job, record))
            for name in [name for name in doubted if now - arrivals.seen[name].since > PATIENCE_S]:
                on_scan(workspace.add(*doubted.pop(name)))


def _entry(path: Path, folder: Path, reading: Reading, pattern: str | None) -> Entry:
    """A name that does not fit the pattern has no fields: a reading now matters more."""
    entry = Entry(path, reading, name=path.relative_to(folder.absolute()).as_posix())
    try:
        return with_pattern([entry], pattern)[0] if pattern else entry
    except InputError:
        return entry
