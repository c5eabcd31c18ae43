"""Measure a study into a results folder, doing only what has not been done."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from skinoct.calibration import DepthBasis, FocusLike, Intensity, as_focus
from skinoct.errors import InputError, NothingDone
from skinoct.files import sweep
from skinoct.progress import Advance, Progress, silent
from skinoct.segmentation.model import Model
from skinoct.segmentation.pipeline import LandmarkChoice, SkinChoice
from skinoct.segmentation.settings import Settings
from skinoct.study import layout
from skinoct.study.inputs.entry import Entry, ScanOptions
from skinoct.study.inputs.finding import Inputs, Paths, as_paths, find_inputs, say_skipped
from skinoct.study.results import originals
from skinoct.study.results.codes import pin_codes
from skinoct.study.results.folder import Results, RunSummary
from skinoct.study.results.publishing import publish
from skinoct.study.results.raters import scan_key_of
from skinoct.study.results.records import Despeckle, FailedScan, MeasuredScan, Provenance, Record
from skinoct.study.results.writer import claim, set_aside, writing
from skinoct.study.run.jobs import ScanJob
from skinoct.study.run.memory import StudyOptions, StudySettings

# The review app holds the lock for a moment after each edit.
WAIT_FOR_LOCK_S = 0.5


def measure_study(
    inputs: Paths,
    out: str | os.PathLike[str],
    spacing_um: Sequence[float] | None = None,
    *,
    depth: DepthBasis | None = None,
    refractive_index: float | None = None,
    intensity: Intensity | None = None,
    db_range: tuple[float, float] | None = None,
    focus: FocusLike | None = None,
    axes: str | None = None,
    shape: Sequence[int] | None = None,
    dtype: str | None = None,
    variable: str | None = None,
    repeats: int | None = None,
    level_at_um: float | None = None,
    flow_threshold: float | None = None,
    model: str | os.PathLike[str] | Model[Settings] | None = None,
    skin: SkinChoice | None = None,
    landmarks: LandmarkChoice | None = None,
    despeckle: Despeckle | None = None,
    pattern: str | None = None,
    stack: bool | None = None,
    forget: Collection[str] = (),
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Results:
    """Measure many scans into a results folder, as `skinoct measure` does.

    The folder remembers its settings: an argument that is left out means "as before". Called again, or after being
    stopped at any moment, it does only what is new or changed. A file that cannot be measured gets a `failed` row.

    Parameters
    ----------
    inputs : path or sequence of paths
        Scans, folders of them, or manifests.
    out : str or Path
        The results folder.
    spacing_um, depth, refractive_index, intensity, db_range, focus, axes, shape, dtype, variable, repeats : optional
        As for `read`. A manifest's cell overrides each, and its `flow` column names a scan's flow file.
    level_at_um, flow_threshold : float, optional
        As for `measure`.
    model, skin, landmarks : optional
        As for `segment`. A manifest's cell overrides the last two.
    despeckle : {"none", "bm3d", "nlm"}, optional
        A filter to segment through. The measurements use the pixels as they are.
    pattern : str, optional
        Takes fields from the end of each path, as "{subject}_{side}_{visit}" does.
    stack : bool, optional
        Whether each folder of frames is one volume.
    forget : collection of str
        The remembered arguments that go back to their defaults, or "all".
    workers : int
        With more than 1, scans are measured in that many processes. A script must then call this under
        `if __name__ == "__main__":`. One process already uses every core on a volume.
    scheduler : str, optional
        The address of a Dask cluster to run on.
    progress : callable, optional
        As `skinoct.progress` describes. It can cancel the run.

    Returns
    -------
    Results
        Its tables and report have been written.

    Examples
    --------
    >>> np.save("007_left.npy", skinoct.simulate(1).scan)
    >>> results = skinoct.measure_study("*.npy", "results", (4.4, 4.4), pattern="{subject}_{side}")
    >>> results.table[["subject", "side", "skin"]]
      subject  side  skin
    0     007  left  thin
    """
    reading = spacing_um, depth, refractive_index, intensity, as_focus(focus), axes, shape, dtype, variable, db_range
    scans = ScanOptions(*reading, skin=skin, landmarks=landmarks)  # type: ignore[arg-type]  # It makes tuples of them.
    scans = replace(scans, repeats=repeats, level_at_um=level_at_um, flow_threshold=flow_threshold)
    changes: dict[str, str] = {}
    if isinstance(model, Model):
        if not model.source:
            raise InputError("a study records where its model is; save it with model.save(folder), and give the folder")
        model, changes = model.source
    given = StudyOptions(scans, pattern, stack, model, changes, despeckle, forget)
    return run_study(as_paths(inputs), Path(out), given, workers, scheduler, progress)


def run_study(
    paths: Sequence[Path],
    folder: Path,
    given: StudyOptions,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Results:
    # A mistake in the call is found before the folder is touched.
    settings = StudySettings(
        folder, Provenance.load(folder) if layout.is_results_folder(folder) else Provenance({}), given
    )
    segmenter, inputs = settings.segmenter, find_inputs(paths, settings.options, settings.stack, given.pattern)
    say_skipped(inputs.skipped, settings.options)
    claim(folder)
    with writing(folder, WAIT_FOR_LOCK_S):
        before = Results(folder)
        settings = replace(settings, earlier=before.provenance)
        pin_codes(folder, before.provenance)
        entries = [*settings.recalled(inputs.entries), *_dropped_on_the_page(folder, before.provenance, inputs)]
        jobs = [ScanJob(folder.absolute(), replace(entry, path=entry.path.absolute()), segmenter) for entry in entries]
        with progress("Measuring", len(jobs)) as advance:
            records, reused = _measure(jobs, workers, scheduler, advance)
        failed = {name: record.error for name, record in records.items() if isinstance(record, FailedScan)}
        failures = [f"{entry.path}: {failed[entry.name]}" for entry in entries if entry.name in failed]
        if len(failed) == len(records) and before.provenance.measured:
            raise NothingDone("\n".join([*failures, f"no scan could be measured, so {folder} is as it was"]))

        results = Results(folder, settings.provenance(records, inputs.missed))
        kept = set_aside(folder, before.provenance) if _replaces(before.provenance, results.provenance) else None
        publish(results)
        if reused < len(jobs):
            sweep(folder, "", f"{layout.BACKUP}/", f"{layout.HASHES}/", f"{layout.SCANS}/*/")
    keys = {record.edits for record in results.provenance.measured.values()}
    stranded = len({scan_key_of(key) for key, review in results.reviews.items() if review.done} - keys)
    changed = _changed(before.provenance, results.provenance)
    results.last_run = RunSummary(reused, changed, stranded, kept, failures, settings.remembered())
    return results


def _dropped_on_the_page(folder: Path, earlier: Provenance, inputs: Inputs) -> Iterator[Entry]:
    """They are in the results folder itself, where no list of inputs would name them."""
    taken = {entry.name for entry in inputs.entries} | {str(entry.path.resolve()) for entry in inputs.entries}
    for name, record in earlier.scans.items():
        path = folder / record.relative_path
        if originals.is_an_upload(folder, path) and path.exists() and not {name, str(path.resolve())} & taken:
            yield record.entry(name, path)


def _measure(
    jobs: Sequence[ScanJob], workers: int, scheduler: str | None, advance: Advance
) -> tuple[dict[str, Record], int]:
    """Each scan's record, and the number that had been measured already."""
    records: dict[str, Record] = {job.entry.name: record for job in jobs if (record := job.done())}
    advance(reused := len(records))
    waiting = [job for job in jobs if job.entry.name not in records]
    if waiting and not waiting[0].segmenter.model.built_in:
        waiting[0].segmenter.model.load()  # A damaged model is one mistake, not one for each scan.
    records |= {job.entry.name: record for job, record in _outcomes(waiting, workers, scheduler, advance)}
    return {job.entry.name: records[job.entry.name] for job in jobs}, reused


def _outcomes(
    jobs: Sequence[ScanJob], workers: int, scheduler: str | None, advance: Advance
) -> Iterable[tuple[ScanJob, Record]]:
    if not jobs or (not scheduler and min(len(jobs), workers) <= 1):
        yield from ((job, job.run(advance)) for job in jobs)
        return
    from skinoct.study.run.workers import on_a_cluster, on_this_machine

    with closing(on_a_cluster(jobs, scheduler) if scheduler else on_this_machine(jobs, workers)) as outcomes:
        for outcome in outcomes:
            advance(1)
            yield outcome


def _replaces(earlier: Provenance, now: Provenance) -> bool:
    kept = {(record.folder, *record.fields.items()) for record in now.measured.values()}
    return any((record.folder, *record.fields.items()) not in kept for record in earlier.measured.values())


def _changed(earlier: Provenance, now: Provenance) -> int:
    before: Mapping[str, MeasuredScan] = earlier.measured
    same_files = [(record, before[name]) for name, record in now.measured.items() if name in before]
    return sum(new.sha256 == old.sha256 and new.folder != old.folder for new, old in same_files)
