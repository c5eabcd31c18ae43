"""Spreading work over this process's share of the cores."""

import atexit
import gc
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

# More threads than this spend their time waiting for Python's lock.
MAX_THREADS = 8
# Set in each of a study's worker processes, so that together they use each core once.
THREADS_VARIABLE = "SKINOCT_THREADS"
FEWER_COLLECTIONS = 200_000


def available() -> int:
    """A batch system may allow fewer cores than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads() -> int:
    return int(os.environ.get(THREADS_VARIABLE) or min(available(), MAX_THREADS))


def collect_less() -> None:
    """For a process of skinoct's own. Most of its objects are from imports, and the collector need never see them."""
    gc.set_threshold(FEWER_COLLECTIONS)
    atexit.register(_skip_the_last_collection)


def _skip_the_last_collection() -> None:
    # Torch brings libraries that print a list of every object of theirs that was not collected.
    if "torch" not in sys.modules:
        gc.freeze()


def in_order[Item, Result](job: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map` on threads, holding only a few results at a time.

    Examples
    --------
    >>> list(in_order(abs, [-1, 2, -3]))
    [1, 2, 3]
    """
    workers = min(threads(), len(items))
    if workers <= 1:
        yield from map(job, items)
        return
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(job, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
