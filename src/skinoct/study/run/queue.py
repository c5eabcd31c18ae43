"""The one queue of scans to measure, and the one way in which their results join the study."""

import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from skinoct import __version__, columns
from skinoct.errors import InputError
from skinoct.io.kinds import flow_files
from skinoct.progress import Advance
from skinoct.study.changes import originals
from skinoct.study.results import cache
from skinoct.study.run.jobs import Outcome, ScanJob
from skinoct.study.state.raters import scan_key_of
from skinoct.study.state.records import ScanRecord, State
from skinoct.study.state.store import Store

if TYPE_CHECKING:
    from skinoct.study.run.workers import Workers

POLL_S = 0.05
# Results are committed this often while more are coming. Those of a run that is killed in between are in the cache.
COMMIT_EVERY_S = 1.0
JOBS_A_WORKER = 2


def pending(folder: Path, state: State) -> list[ScanRecord]:
    """The scans that can be measured now. One whose file is out of reach keeps its place until the file is back."""
    now = time.time()
    waiting = [scan for scan in state.scans.values() if scan.waiting and not scan.left]
    ready = (scan for scan in waiting if not (scan.error and now < scan.unfinished_until))
    return sorted((scan for scan in ready if originals.is_there(folder, scan)), key=lambda scan: scan.position)


def needs_measuring(store: Store, state: State, scan: ScanRecord) -> bool:
    """Whether the scan failed, or anything that decides its numbers has changed, or the cache has lost its files."""
    if not (made := scan.measured) or state.is_out_of_date(scan) or made.skinoct_version != __version__:
        return True
    summary = state.summaries.get(made.folder)
    if not (summary and summary.signature == columns.SIGNATURE and cache.read_results(store.cache, summary.place)):
        return True
    files = flow_files(originals.likely_place(store.folder, scan.path, scan.relative_path), scan.options.flow)
    return originals.flow_signature(files) != made.flow_signature and originals.flow_hash(files) != made.flow_hash


def measure_pending(
    store: Store, workers: int | Workers, scheduler: str | None, advance: Advance, is_wanted: Callable[[], bool]
) -> None:
    """Measure what waits, and whatever joins it meanwhile, until nothing is left or it is no longer wanted.

    The caller holds the lock for measuring.
    """
    finished: list[tuple[ScanJob, Outcome]] = []
    committed_at = time.monotonic()

    def commit() -> None:
        nonlocal committed_at
        if finished:
            with store.changing() as state:
                _commit(state, finished)
        finished.clear()
        committed_at = time.monotonic()

    while is_wanted() and (jobs := _jobs(store)):
        try:
            with closing(_outcomes(jobs, workers, scheduler, advance, store)) as outcomes:
                for ended in outcomes:
                    finished += ended
                    if time.monotonic() - committed_at > COMMIT_EVERY_S:
                        commit()
                    if not is_wanted():
                        break
        finally:
            commit()


def _jobs(store: Store) -> list[ScanJob]:
    state = store.read()
    model, settings = state.settings.model, state.settings
    if not (scans := pending(store.folder, state)) or not model:
        return []
    if not (choice := model.choice()).built_in:
        choice.load()  # A damaged model is one mistake, not one for each scan.
    if choice.bundle().sha256 != model.sha256:
        raise InputError("the study's model has changed since it was chosen; measure all the scans again")
    # A worker has no use for a scan's fields, of which a log may give hundreds.
    bare = (replace(scan, from_log={}, further_from_log="") for scan in scans)
    return [ScanJob(store.folder, store.cache, scan, model, settings.despeckle, settings.method) for scan in bare]


def _outcomes(
    jobs: Sequence[ScanJob], workers: int | Workers, scheduler: str | None, advance: Advance, store: Store
) -> Generator[list[tuple[ScanJob, Outcome]]]:
    """The jobs that have ended, a few at a time. A job that is no longer wanted when its turn comes is passed over."""
    if isinstance(workers, int) and not scheduler and min(len(jobs), workers) <= 1:
        yield from ([(job, job.run(advance))] for job in jobs)
        return
    from skinoct.study.run.workers import Workers, on_a_cluster

    if scheduler:
        with closing(on_a_cluster(jobs, scheduler)) as outcomes:
            for outcome in outcomes:
                advance(1)
                yield [outcome]
        return
    unstarted = deque(jobs)
    with closing(Workers(min(workers, len(jobs)))) if isinstance(workers, int) else nullcontext(workers) as pool:
        while unstarted or pool:
            while unstarted and len(pool) < JOBS_A_WORKER * pool.count:
                if _is_still_wanted(store.read(), job := unstarted.popleft()):
                    pool.add(job)
            ended = pool.finished(POLL_S)
            advance(len(ended))
            yield ended


def _is_still_wanted(state: State, job: ScanJob) -> bool:
    """It is not if the scan was removed meanwhile, or given another file, other options or another model."""
    then, now = job.scan, state.scans.get(job.scan.id)
    if not now or now.left or not now.waiting or state.settings.method != job.method:
        return False
    return (now.options, now.path, now.signature, now.asked) == (then.options, then.path, then.signature, then.asked)


def _commit(state: State, finished: Sequence[tuple[ScanJob, Outcome]]) -> None:
    in_use = {scan.edits for scan in state.scans.values()}
    unowned = sorted(set(map(scan_key_of, state.reviews)) - in_use)
    for job, (done, summary) in finished:
        if not _is_still_wanted(state, job):
            continue
        scan = state.scans[done.id]
        scan = replace(scan, sha256=done.sha256, signature=done.signature, measured=done.measured, error=done.error)
        if summary:
            state.summaries[summary.place] = summary
            scan = replace(scan, edits=_key_of_edits(scan, unowned), unfinished_until=0)
        is_away = done.error == originals.OUT_OF_REACH and not originals.is_there(job.folder, scan)
        state.put(scan, waiting=is_away or time.time() < scan.unfinished_until)


def _key_of_edits(scan: ScanRecord, unowned: list[str]) -> str:
    """Edits are of pixels, so a scan that is read in another shape has others. It takes up any that its pixels had."""
    if scan.edits.startswith(scan.content):
        return scan.edits
    own = f"{scan.content}-{scan.id}"
    if own in unowned or not (earlier := next((key for key in unowned if key.startswith(scan.content)), None)):
        return own
    unowned.remove(earlier)
    return earlier
