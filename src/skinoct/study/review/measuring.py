"""Measuring what waits in a study's intake, in the background, while the study is being reviewed."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

from filelock import FileLock, Timeout

from skinoct import cores
from skinoct.errors import InputError
from skinoct.study.inputs.entry import Entry
from skinoct.study.results.records import Record
from skinoct.study.review import steps
from skinoct.study.review.intake import IntakeFile
from skinoct.study.review.workspace import Workspace
from skinoct.study.run.jobs import ScanJob
from skinoct.study.run.workers import Workers

POLL_S = 0.1
# Scans join the study this often. Each time costs the server as much as a list of all its scans.
ADD_EVERY_S = 1.0
JOBS_A_WORKER = 2
# A scan whose row in the visit log is all that has changed needs no worker.
REUSED_AT_A_TIME = 50
LOCK = ".measuring"
NEW_MODEL = "these scans were measured with an earlier model; first choose Measure all again, on the Scans screen"


@dataclass(frozen=True)
class Status:
    """`problem` is why it stopped by itself, if it did."""

    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    paused: bool = False
    problem: str = ""


class Measuring:
    """An entry stays in the intake until its record is on disk. After a restart, what had been measured is reused."""

    def __init__(self, workspace: Workspace, intake: IntakeFile) -> None:
        self._workspace, self._intake = workspace, intake
        self._wake, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._finished: dict[str, Entry] = {}
        self._done = 0
        self._first: tuple[float, int] | None = None  # the time and the count once the workers had started up
        self._problem = ""

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._wake.set()
        self._thread.join()

    def add(self, entries: Iterable[Entry]) -> None:
        """Each takes the place of any that waits under its name."""
        with self._intake.changing() as intake:
            intake.waiting = tuple({entry.name: entry for entry in (*intake.waiting, *entries)}.values())
        self.pause(False)

    def pause(self, paused: bool) -> None:
        """What is being measured is given up at once, and waits with the rest."""
        with self._intake.changing() as intake:
            intake.paused = paused
        self._problem = ""
        self._wake.set()

    def status(self) -> Status:
        intake, seconds_left = self._intake.read(), None
        done, total = min(self._done, len(intake.waiting)), len(intake.waiting)
        if (first := self._first) and done > first[1]:
            seconds_left = (time.monotonic() - first[0]) / (done - first[1]) * (total - done)
        return Status(done, total, seconds_left, intake.paused or bool(self._problem), self._problem)

    def _is_wanted(self) -> bool:
        intake = self._intake.read()
        return bool(intake.waiting) and not (intake.paused or self._problem or self._closing.is_set())

    def _serve(self) -> None:
        while not self._closing.is_set():
            try:
                if self._is_wanted():
                    with FileLock(self._intake.place / LOCK).acquire(POLL_S):
                        self._measure_and_save()
            except Timeout:  # Another window on this study is doing it.
                pass
            except Exception as error:  # The page must be told, whatever it was.
                self._problem = str(error) or type(error).__name__
            self._wake.wait(ADD_EVERY_S)
            self._wake.clear()

    def _measure_and_save(self) -> None:
        count = min(cores.available(), cores.MAX_THREADS)
        try:
            with closing(Workers(count, in_background=True)) as workers:
                self._measure(workers, JOBS_A_WORKER * count)
        finally:
            finished, self._finished = self._finished, {}
            self._workspace.save_records()
            if finished:
                steps.record_measuring(self._workspace.folder, self._workspace.settings.earlier)
            with self._intake.changing() as intake:
                intake.waiting = tuple(entry for entry in intake.waiting if finished.get(entry.name) != entry)
                intake.notices = intake.notices | self._workspace.copies_among(finished)
                self._done, self._first = 0, None

    def _measure(self, workers: Workers, at_once: int) -> None:
        folder, segmenter = self._workspace.folder, self._workspace.settings.segmenter
        # Under a new model the scans change all together or not at all, so that two models are never mixed.
        together, added_at = self._workspace.has_another_model(), time.monotonic()
        if together and self._workspace.settings.earlier.measured.keys() - {
            e.name for e in self._intake.read().waiting
        }:
            raise InputError(NEW_MODEL)
        waiting: Sequence[Entry] = ()
        started: dict[str, Entry] = {}
        outcomes: list[tuple[ScanJob, Record]] = []
        while self._is_wanted():
            if waiting is not self._intake.read().waiting:
                waiting = self._intake.read().waiting
                unstarted = deque(entry for entry in waiting if started.get(entry.name) != entry)
            ended: list[tuple[ScanJob, Record]] = []
            while unstarted and len(workers) < at_once and len(ended) < REUSED_AT_A_TIME:
                job = ScanJob(folder, unstarted.popleft(), segmenter)
                started[job.entry.name] = job.entry
                if record := job.done():
                    ended.append((job, record))
                else:
                    workers.add(job)
            ended += workers.finished(POLL_S)
            outcomes += ended
            self._done += len(ended)
            if ended and not self._first:
                self._first = time.monotonic(), self._done
            if not (unstarted or workers):
                together = False
                break
            if not together and outcomes and time.monotonic() - added_at > ADD_EVERY_S:
                self._add(outcomes)
                outcomes, added_at = [], time.monotonic()
        if not together:
            self._add(outcomes)

    def _add(self, outcomes: Sequence[tuple[ScanJob, Record]]) -> None:
        """But for the scans that were removed or given another calibration in the meantime."""
        with self._intake.changing() as intake:
            wanted = {entry.name: entry for entry in intake.waiting}
            outcomes = [(job, record) for job, record in outcomes if wanted.get(job.entry.name) == job.entry]
            self._workspace.add({job.entry.name: record for job, record in outcomes})
        self._finished |= {job.entry.name: job.entry for job, _ in outcomes}
