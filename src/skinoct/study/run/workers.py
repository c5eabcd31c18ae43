"""Running jobs on every core of this machine, or on a Dask cluster. Each yields (job, outcome) as they finish."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing.connection import Connection

from skinoct import cores
from skinoct.errors import SkinoctError, with_extra
from skinoct.study.layout import is_results_folder
from skinoct.study.run.jobs import Outcome, ScanJob

CRASHED = "it stopped its worker more than once, which a damaged file or too little memory can do"
CONNECT_S = 10


class Workers:
    """Each is a pool of one process, so a crash is known to be its own job's. That job is tried once more."""

    def __init__(self, count: int, in_background: bool = False) -> None:
        self.count, self._in_background = count, in_background
        # Each worker waits on this pipe, and ends when it is closed: by `close`, or by this process's death.
        self._lifeline, self._held = multiprocessing.Pipe(duplex=False)
        self._pools = [self._pool() for _ in range(count)]
        self._idle = list(range(count))
        self._waiting: deque[tuple[ScanJob, bool]] = deque()
        self._running: dict[Future[Outcome], tuple[int, ScanJob, bool]] = {}

    def __len__(self) -> int:
        """The number of jobs that are not finished."""
        return len(self._waiting) + len(self._running)

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        """Run any function in each worker, and wait for it."""
        try:
            for future in [pool.submit(function, *arguments) for pool in self._pools]:
                future.result()
        except BrokenProcessPool:
            self._pools = [self._pool() for _ in self._pools]
            raise SkinoctError("the process that did it was stopped") from None

    def add(self, job: ScanJob) -> None:
        self._waiting.append((job, True))

    def finished(self, timeout_s: float | None = None) -> list[tuple[ScanJob, Outcome]]:
        """Waits for at least one job to end, or for the timeout."""
        self._start()
        outcomes = []
        for future in wait(self._running, timeout_s, FIRST_COMPLETED).done:
            slot, job, first_try = self._running.pop(future)
            self._idle.append(slot)
            if not isinstance(future.exception(), BrokenProcessPool):
                outcomes.append((job, future.result()))
            elif first_try:
                self._waiting.append((job, False))
            else:
                outcomes.append((job, job.failed(CRASHED)))
        self._start()
        return outcomes

    def _start(self) -> None:
        while self._waiting and self._idle:
            threads = max(cores.available() // min(len(self._pools), len(self)), 1)
            slot, (job, first_try) = self._idle.pop(), self._waiting.popleft()
            try:
                future = self._pools[slot].submit(_run, job, threads)
            except BrokenProcessPool:
                self._pools[slot] = self._pool()
                future = self._pools[slot].submit(_run, job, threads)
            self._running[future] = slot, job, first_try

    def close(self) -> None:
        """A busy worker is ended at once, since its files are not yet in place.

        On Windows a pool can hang if its worker dies while it is being shut down, so the two never overlap.
        """
        with ThreadPoolExecutor() as together:
            together.map(ProcessPoolExecutor.shutdown, [self._pools[slot] for slot in self._idle])
        self._held.close()
        wait(self._running)
        for pool in self._pools:
            pool.shutdown(cancel_futures=True)
        self._lifeline.close()

    def _pool(self) -> ProcessPoolExecutor:
        context = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(1, context, _follow_the_parent, (self._lifeline, self._in_background))


def _follow_the_parent(lifeline: Connection, in_background: bool) -> None:
    """Leave Ctrl+C to the parent, and never outlive it."""

    def exit_with_it() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    cores.collect_less()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_it, daemon=True).start()
    if in_background:
        _give_way()


def _give_way() -> None:
    """So that the app answers at once while this process works."""
    if sys.platform == "win32":
        import ctypes

        this_process, below_normal = ctypes.c_void_p(-1), 0x4000
        ctypes.windll.kernel32.SetPriorityClass(this_process, below_normal)
    else:
        os.nice(10)


def _run(job: ScanJob, threads: int) -> Outcome:
    os.environ[cores.THREADS_VARIABLE] = str(min(threads, cores.MAX_THREADS))
    import cv2

    cv2.setNumThreads(threads)
    return job.run()


def on_a_cluster(jobs: Sequence[ScanJob], scheduler: str) -> Generator[tuple[ScanJob, Outcome]]:
    """Dask itself gives a lost worker's jobs to the others."""
    try:
        from distributed import Client, KilledWorker, as_completed
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise SkinoctError(f"--scheduler needs Dask; {with_extra('cluster')}") from None
    for name in ("distributed", "distributed.client"):  # They would print a traceback of what is raised here.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    place = {"scheduler_file" if scheduler.endswith(".json") else "address": scheduler}
    try:
        if "scheduler_file" in place:
            os.stat(scheduler)  # noqa: PTH116  (Dask would wait for the file for ever)
        client = Client(timeout=CONNECT_S, set_as_default=False, **place)
    except OSError, ValueError:
        raise SkinoctError(f"{scheduler}: no Dask scheduler answers there; start one with `dask scheduler`") from None
    gone = SkinoctError(f"{scheduler}: the scheduler went away; run this again to carry on")
    try:
        futures = {client.submit(_run_on_the_cluster, job, pure=False): job for job in jobs}
        for future in as_completed(futures, loop=client.loop):
            job = futures.pop(future)
            if future.cancelled():
                raise gone
            yield job, job.failed(CRASHED) if isinstance(future.exception(), KilledWorker) else future.result()
    except Exception as error:
        # Dask says that its scheduler is lost with many types of error.
        if isinstance(error, CancelledError | CommClosedError) or client.status != "running":
            raise gone from None
        raise
    finally:
        with suppress(Exception):
            client.close(CONNECT_S)


def _run_on_the_cluster(job: ScanJob) -> Outcome:
    if not is_results_folder(job.folder):
        raise SkinoctError(
            f"{job.folder}: a worker cannot see this folder; put it and the scans on a shared file system"
        )
    return _run(job, 1)
