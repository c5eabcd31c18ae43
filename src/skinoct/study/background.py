"""A study that measures its queue, and keeps its tables up to date, while it is being reviewed."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from skinoct import cores
from skinoct.errors import Busy, FileInUse, SkinoctError
from skinoct.files import digest
from skinoct.study import batches, editing
from skinoct.study.opening.folder import open_store
from skinoct.study.results.publishing import publish
from skinoct.study.run.jobs import warm_up
from skinoct.study.run.workers import Workers
from skinoct.study.state.records import Settings, State
from skinoct.study.study import Study

# Other processes may change the study too, so it is looked at this often.
LOOK_EVERY_S = 0.25
# Tables are rewritten once changes have paused for this long, and at least this often while they keep coming.
QUIET_S, AT_LEAST_EVERY_S = 2.0, 30.0
WAIT_FOR_LOCK_S = 1.0


def _publish(folder: Path, wait_s: float | None = WAIT_FOR_LOCK_S) -> None:
    publish(open_store(folder), wait_s=wait_s)


class OpenStudy(Study):
    """`held_up` says why the tables are behind, if they are, and `stopped` why measuring stopped by itself."""

    def __init__(self, folder: Path, on_error: Callable[[str], object] = print) -> None:
        super().__init__(folder)
        self.id, self._on_error = digest(self.folder), on_error
        self.held_up = self.stopped = ""
        self._wake, self._closing = threading.Event(), threading.Event()
        self._ready: Workers | None = None
        self._run: set[str] = set()  # the scans that have been in the queue since it was last empty
        self._first: tuple[float, int] | None = None  # the time and the count once the workers had started up

    @contextmanager
    def running(self) -> Iterator[None]:
        """The tables are saved once more at the end. Nothing is done to a study that is read-only."""
        jobs = (self._keep_measuring, self._keep_publishing) if self.store.is_writable else ()
        threads = [threading.Thread(target=job, daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._closing.set()
            self._wake.set()
            for thread in threads:
                thread.join()
            if self._ready is not None:
                self._ready.close()
            if threads:
                self._try_to_publish(lambda: _publish(self.folder, None))

    def keep_workers_ready(self) -> None:
        """Start the workers now and keep them, so that a scanner's next file is measured at once."""
        workers = Workers(cores.threads())
        workers.call(warm_up, editing.tracer(self.state))
        self._ready = workers

    def last_settings(self) -> Settings:
        """While the record cannot be read, these are as they last were, so that a blinding holds."""
        with suppress(SkinoctError, OSError):
            return self.results().state.settings
        return self._results.state.settings

    @contextmanager
    def _changing(self) -> Iterator[State]:
        with super()._changing() as state:
            yield state
        self._wake.set()

    def pause(self, paused: bool) -> None:
        self.stopped = ""
        super().pause(paused)

    def status(self) -> dict[str, Any]:
        """How far the measuring has got."""
        waiting = {scan.id for scan in (*self.pending(), *self.state.settings.cancelled)}
        run = self._run = self._run | waiting if waiting else set()
        done, now = len(run) - len(waiting), time.monotonic()
        first = self._first = (self._first or (now, done)) if done and self._is_wanted() else None
        left_s = (now - first[0]) / (done - first[1]) * len(waiting) if first and done > first[1] else None
        paused = self.state.settings.paused or bool(self.stopped)
        return {"done": done, "total": len(run), "seconds_left": left_s, "paused": paused, "problem": self.stopped}

    def _is_wanted(self) -> bool:
        return not (self._closing.is_set() or self.stopped or self.state.settings.paused)

    def _keep_measuring(self) -> None:
        while not self._closing.is_set():
            try:
                with suppress(Busy):  # Another window or a command is doing it.
                    if self._is_wanted() and self.pending():
                        self._measure()
            except Exception as error:  # The page must be told, whatever it was.
                self.stopped = str(error) or type(error).__name__
            self._wake.wait(LOOK_EVERY_S)
            self._wake.clear()

    def _measure(self) -> None:
        known = {scan.id for scan in self.state.scans.values() if scan.measured}
        ready = self._ready
        with closing(Workers(cores.threads(), in_background=True)) if ready is None else nullcontext(ready) as workers:
            self.measure_pending(workers, is_wanted=self._is_wanted)
        firsts: dict[str, str] = {}
        copies = {
            scan.name: f"it is an identical copy of {first}, so statistics count only one of them"
            for scan in sorted(self.state.present(), key=lambda scan: scan.id not in known)
            if scan.measured
            and (first := firsts.setdefault(scan.content, scan.name)) != scan.name
            and scan.id not in known
        }
        batches.tell(self, copies)

    def _keep_publishing(self) -> None:
        published, seen, since, last_change = None, None, time.monotonic(), time.monotonic()
        # In a process of its own, since drawing a report would hold up the reviewer's clicks in this one.
        with closing(Workers(1, in_background=True)) as writer:
            while not self._closing.wait(min(LOOK_EVERY_S, QUIET_S)):
                with suppress(SkinoctError, OSError):  # Each of the page's requests says what is wrong.
                    content, now = _content(self.state), time.monotonic()
                    if content != seen:
                        seen, last_change = content, now
                    if content == published:
                        since = now
                    elif now - last_change >= QUIET_S or now - since >= AT_LEAST_EVERY_S:
                        if self._try_to_publish(lambda: writer.call(_publish, self.folder)):
                            published = content
                        since = last_change = time.monotonic()

    def _try_to_publish(self, publish_now: Callable[[], object]) -> bool:
        """Returns False if it is worth trying again, as it is while a table is open in Excel or the disk is full."""
        problem, is_over = "", False
        try:
            publish_now()
            is_over = True
        except Busy:
            pass
        except FileInUse as error:
            problem = f"the edits are safe, and the tables will catch up. {error}"
        except (SkinoctError, OSError) as error:
            problem = f"the tables could not be updated, but the edits are safe: {error}"
            is_over = isinstance(error, SkinoctError)
        if problem and problem != self.held_up:
            self._on_error(problem)
        self.held_up = problem
        return is_over


def _content(state: State) -> object:
    """All of a state that publishing depends on, without what publishing itself changes."""
    return state.scans, state.settings, state.edit_count
