"""Add scans to a study and measure it to the end, as `skinoct measure` does."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from skinoct.errors import InputError, NothingDone
from skinoct.progress import Progress, silent
from skinoct.segmentation.model import Model
from skinoct.segmentation.settings import Settings
from skinoct.study import layout
from skinoct.study.changes import calibrating, originals
from skinoct.study.changes.adding import Changes
from skinoct.study.changes.identity import frame_test, scans_by_place
from skinoct.study.inputs.finding import Inputs, Paths, as_paths, find_inputs
from skinoct.study.inputs.pattern import with_pattern
from skinoct.study.options import TYPED, Despeckle, ScanOptions, StudyOptions
from skinoct.study.results.folder import Results
from skinoct.study.results.publishing import MEASURING, publish
from skinoct.study.state.records import ScanRecord, State
from skinoct.study.study import Study

# An open app takes the lock for a moment to prune the cache.
WAIT_FOR_LOCK_S = 2.0


def measure_study(
    inputs: Paths,
    out: str | os.PathLike[str],
    spacing_um: Sequence[float] | None = None,
    *,
    model: str | os.PathLike[str] | Model[Settings] | None = None,
    despeckle: Despeckle | None = None,
    pattern: str | None = None,
    stack: bool | None = None,
    forget: Collection[str] = (),
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Results:
    """Measure many scans into a results folder, as `skinoct measure` does.

    The scans join any that the folder already holds, and an argument that is left out means "as before". Called
    again, or after being stopped at any moment, it does only what is new or changed. A file that cannot be measured
    gets a `failed` row.

    Parameters
    ----------
    inputs : path or sequence of paths
        Scans, folders of them, or manifests. An empty list stands for all of the study's scans.
    out : str or Path
        The results folder.
    spacing_um : sequence of float, optional
        As for `read`.
    model : str, Path or Model, optional
        As for `segment`. It holds for the whole study.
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
    **options
        Any other option of `read` but `flow`, `skin` and `landmarks` as for `segment`, and `level_at_um` and
        `flow_threshold` as for `measure`. A manifest's cell overrides each.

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
    if unknown := options.keys() - TYPED:
        raise TypeError(f"measure_study() got an unexpected keyword argument {min(unknown)!r}")
    options["spacing_um"] = spacing_um
    changes: dict[str, str] = {}
    if isinstance(model, Model):
        if not model.source:
            raise InputError("a study records where its model is; save it with model.save(folder), and give the folder")
        model, changes = model.source
    given = StudyOptions(ScanOptions(**options), pattern, stack, model, changes, despeckle, forget)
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
    study = Study(folder) if layout.is_results_folder(folder) else None
    before = study.state if study else State()
    calibrating.choose_model(folder, replace(before, scans={}), given)
    inputs = _found(paths, folder.resolve(), before, given) if paths or not before.present() else None
    study = study or Study.create(folder, given)
    with study.store.lock(MEASURING, WAIT_FOR_LOCK_S):
        before = study.state
        if inputs:
            changes = study.add(inputs.entries, given, inputs.manifests, in_their_order=True)
            changes.missing = study.forget_failed([path for path in paths if path.is_dir()])
        else:
            study.configure(given, ids := [scan.id for scan in before.present()])
            changes = Changes(ids)
        del inputs  # A wide log takes much memory.
        study.measure_again(changes.ids)
        changes.reused = sum(not (scan.waiting or scan.left) for scan in _named(study.state, changes))
        with progress("Measuring", len(study.pending())) as advance:
            study.measure_pending(workers, scheduler, advance, has_lock=True)
        _account(study, before, given, changes)
    results, changes.earlier = publish(study.store, folder)
    results.last_run = changes
    return results


def _found(paths: Sequence[Path], folder: Path, state: State, given: StudyOptions) -> Inputs:
    settings = state.settings
    options = settings.options.without(given.forget).overridden(given.scans)
    if given.stack is None and "stack" not in given.forget:
        is_frame = frame_test(folder, state, settings.stack)
    else:
        is_frame = frame_test(folder, State(), bool(given.stack))
    inputs = find_inputs(paths, options, is_frame, known=scans_by_place(folder, state))
    if given.pattern:
        with_pattern([replace(entry, fields={}) for entry in inputs.entries], given.pattern)
    return inputs


def _named(state: State, changes: Changes) -> list[ScanRecord]:
    return [state.scans[key] for key in dict.fromkeys(changes.ids) if key in state.scans]


def _account(study: Study, before: State, given: StudyOptions, changes: Changes) -> None:
    """Note what the run did. If no scan that it named could be measured, it is undone."""
    state = study.state
    named = [scan for scan in _named(state, changes) if not scan.left]
    failed = [scan for scan in named if not scan.measured]
    behind = [scan for scan in state.present() if state.is_out_of_date(scan)]
    changes.failures = [f"{scan.path}: {scan.error or originals.OUT_OF_REACH}" for scan in (*failed, *behind)]
    if failed and len(failed) == len(named) and any(scan.measured for scan in before.present()):
        with study.store.changing() as now:
            now.settings, now.scans = before.settings, dict(before.scans)
        raise NothingDone("\n".join([*changes.failures, f"no scan could be measured, so {study.folder} is as it was"]))
    for scan in state.present():
        if (made := scan.measured) and (old := before.scans.get(scan.id)) and old.measured:
            changes.changed += (made.reading, made.method) != (old.measured.reading, old.measured.method)
    batches = [
        scan.batch if scan.origins().get("spacing_um") == "batch" else scan.batch.without(["spacing_um"])
        for scan in named
    ]
    changes.remembered = remembered(state, batches, given)


def remembered(state: State, batches: Sequence[ScanOptions], given: StudyOptions) -> list[str]:
    """The settings of the study and of these batches that were not given this time, as options."""
    settings, batches = state.settings, list(dict.fromkeys(batches)) or [state.settings.options]
    texts = {name: dict.fromkeys(filter(None, (batch.text(name) for batch in batches))) for name in TYPED}
    values = {name: " or ".join(texts[name]) for name in TYPED if texts[name] and not given.scans.text(name)}
    if "spacing_um" in values and not any(batch.spacing_um for batch in batches):
        values["spacing_um"] += " (for files that state none)"
    options = [f"--{name.replace('_', '-')} {text}" for name, text in values.items()]
    if model := settings.model:
        options += [f"--model {model.source}"] if model.source != "bundled" and not given.model else []
        options += [f"--set {name}={text}" for name, text in model.changes.items() if name not in given.model_settings]
    options += [f"--despeckle {settings.despeckle}"] if settings.despeckle != "none" and not given.despeckle else []
    options += [f"--pattern {settings.pattern}"] if settings.pattern and not given.pattern else []
    return options + (["--stack"] if settings.stack and given.stack is None else [])
