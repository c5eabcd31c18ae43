"""Running jobs on every core of this machine, or on a Dask cluster. Each yields (job, record) as they finish."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

from skinoct import cores
from skinoct.errors import SkinoctError
from skinoct.study.jobs import Job
from skinoct.study.results import Record, is_results_folder

CRASHED = "it stopped its worker more than once, which a damaged file or too little memory can do"
CONNECT_S = 10


def on_this_machine(jobs: Sequence[Job], workers: int) -> Iterator[tuple[Job, Record]]:
    """Each worker is a pool of one process, so a crash is known to be its own job's. That job is tried once more."""
    waiting = deque((job, True) for job in jobs)
    pools = [_pool() for _ in range(min(workers, len(jobs)))]
    idle = list(range(len(pools)))
    running: dict[Future[Record], tuple[int, Job, bool]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                threads = max(cores.available() // min(len(pools), len(waiting) + len(running)), 1)
                slot, (job, first_try) = idle.pop(), waiting.popleft()
                try:
                    future = pools[slot].submit(_run, job, threads)
                except BrokenProcessPool:  # killed between two jobs
                    pools[slot] = _pool()
                    future = pools[slot].submit(_run, job, threads)
                running[future] = slot, job, first_try
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, job, first_try = running.pop(future)
                idle.append(slot)
                if not isinstance(future.exception(), BrokenProcessPool):
                    yield job, future.result()
                elif first_try:
                    waiting.append((job, False))
                else:
                    yield job, job.failed(CRASHED)
    finally:
        for pool in pools:
            for process in list((pool._processes or {}).values()):
                process.kill()  # An idle worker has nothing to save, and a busy one's files are not yet in place.
            pool.shutdown(cancel_futures=True)


def _pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_the_parent)


def _follow_the_parent() -> None:
    """Leave Ctrl+C to the parent, and never outlive it."""

    def exit_with_it() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_it, daemon=True).start()


def _run(job: Job, threads: int) -> Record:
    os.environ[cores.THREADS_VARIABLE] = str(min(threads, cores.MAX_THREADS))
    import cv2

    cv2.setNumThreads(threads)
    return job.run()


def on_a_cluster(jobs: Sequence[Job], scheduler: str) -> Iterator[tuple[Job, Record]]:
    """Dask itself gives a lost worker's jobs to the others."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise SkinoctError('--scheduler needs Dask; in the skinoct folder, run: pip install ".[cluster]"') from None
    place = {"scheduler_file" if scheduler.endswith(".json") else "address": scheduler}
    try:
        if "scheduler_file" in place:
            os.stat(scheduler)  # noqa: PTH116  (Dask would wait for the file for ever)
        client = Client(timeout=CONNECT_S, set_as_default=False, **place)
    except (OSError, ValueError):
        raise SkinoctError(f"{scheduler}: no Dask scheduler answers there; start one with `dask scheduler`") from None
    with client:
        futures = {client.submit(_run_on_the_cluster, job, pure=False): job for job in jobs}
        for future in as_completed(futures, loop=client.loop):
            job = futures.pop(future)
            if future.cancelled():
                raise SkinoctError(f"{scheduler}: the scheduler went away; run this again to carry on")
            yield job, job.failed(CRASHED) if isinstance(future.exception(), KilledWorker) else future.result()


def _run_on_the_cluster(job: Job) -> Record:
    if not is_results_folder(job.folder):
        raise SkinoctError(
            f"{job.folder}: a worker cannot see this folder; put it and the scans on a shared file system"
        )
    return _run(job, 1)
