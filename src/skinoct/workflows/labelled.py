"""Evaluating and training models on labelled scans."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from skinoct.errors import InputError, SkinoctWarning
from skinoct.evaluation.evaluation import Evaluation, evaluated
from skinoct.files import as_path, write_whole
from skinoct.io.labelled import Labelled, files_beside, rater_spread, read_labelled
from skinoct.io.options import ReadOptions
from skinoct.io.reading import read_as
from skinoct.progress import Progress, silent
from skinoct.report.pages.evaluation import evaluation_page
from skinoct.report.pages.training import training_page
from skinoct.scan import Scan
from skinoct.segmentation.bundle import CARD
from skinoct.segmentation.model import Model
from skinoct.segmentation.registry import built_in_names, load_model
from skinoct.segmentation.settings import Settings
from skinoct.study.results.folder import Results, open_results
from skinoct.study.results.labelled import reviewed_frames
from skinoct.training.ablations import ablations
from skinoct.training.next_labels import least_sure
from skinoct.training.train import TrainedModel, trained
from skinoct.workflows.outputs import check_is_no_file, write_outputs

EVALUATION_REPORT = "evaluation.html"
Labels = str | os.PathLike[str] | Results
ModelLike = str | os.PathLike[str] | Model[Settings] | TrainedModel


def labelled_scans(labels: Labels, options: ReadOptions) -> list[Labelled]:
    if isinstance(labels, Results) or as_path(labels, "a table of labelled scans").is_dir():
        scans = reviewed_frames(labels if isinstance(labels, Results) else open_results(labels))
    else:
        scans = read_labelled(Path(labels), options)
    if unscaled := sum(each.scan.spacing_um is None for each in scans):
        message = f"no spacing is known for {unscaled} of the scans, so 4.4 µm pixels are assumed; give --spacing-um"
        warnings.warn(message, SkinoctWarning, stacklevel=3)
    return scans


def evaluate(
    labels: Labels,
    model: ModelLike | Sequence[ModelLike] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    progress: Progress = silent,
    **read_options: Any,
) -> Evaluation:
    """Compare models against labelled scans, as `skinoct evaluate` does.

    Parameters
    ----------
    labels : str, Path or Results
        A table of image, mask and subject, or reviewed results.
    model : model or sequence of models, optional
        Names, folders, or what `load_model` and `train` return. The default is every built-in model.
    out : str or Path, optional
        A folder for the tables, a report and its figures.
    settings : mapping, optional
        As for `load_model`, for the models that are given by name or folder.
    progress : callable, optional
        As `skinoct.progress` describes.
    **read_options
        As for `read`, such as `spacing_um`.

    Returns
    -------
    Evaluation
        Its `table` has a row for each model over all scans, each subject and each site, and `by_scan` one for each
        model and scan.

    Examples
    --------
    >>> manifest = skinoct.simulate_study("labelled", count=2)
    >>> table = skinoct.evaluate(manifest, "bundled").table
    >>> list(table.loc[table["level"] == "all", "model"])
    ['bundled', 'constant thickness']
    """
    if out:
        check_is_no_file(Path(out))
    several: Sequence[Any] = (
        built_in_names() if model is None else model if isinstance(model, list | tuple) else [model]
    )
    if not several:
        raise InputError("no model was given; name one, or leave the argument out to compare the built-in ones")
    models: dict[str, Model[Settings]] = {}
    for each in several:
        loaded = each.model if isinstance(each, TrainedModel) else each
        if isinstance(loaded, Model):
            models[f"{loaded.name} {len(models) + 1}" if loaded.name in models else loaded.name] = loaded
        else:
            models[str(loaded)] = load_model(loaded, settings)
    evaluation = evaluated(labelled_scans(labels, ReadOptions(**read_options)), models, progress)
    if out:
        page, figures = evaluation_page(evaluation)
        tables = {"evaluation": evaluation.table, "evaluation-by-scan": evaluation.by_scan}
        write_outputs(Path(out), tables, {EVALUATION_REPORT: page, **figures})
    return evaluation


def train(
    labels: Labels,
    out: str | os.PathLike[str] | None = None,
    *,
    method: str = "fine-tune",
    model: str | os.PathLike[str] | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
    **read_options: Any,
) -> TrainedModel:
    """Train a model on labels or corrections, and check it on held-out subjects, as `skinoct train` does.

    Parameters
    ----------
    labels : str, Path or Results
        A table of image, mask and subject, or reviewed results.
    out : str or Path, optional
        The folder to save the model in. A page with the verdict and its pictures is written beside it.
    method : {"fine-tune", "cnn-gs-skin", "cnn-gs", "unet", "hmm"}
        All but hmm need the `train` extra.
    model : str or Path, optional
        The model to start from, and to beat. The default is the bundled one.
    settings : mapping, optional
        The method's settings, such as `{"updates": 200}`.
    seed : int
        The same seed gives the same model on the same processor.
    overwrite : bool
        Replace a model that is in `out`.
    progress : callable, optional
        As `skinoct.progress` describes.
    **read_options
        As for `read`, such as `spacing_um`.

    Returns
    -------
    TrainedModel
        With the `model`, its `check` on the held-out scans, and the scans `to_label` next.

    Examples
    --------
    >>> trained = skinoct.train(skinoct.simulate_study("labelled", count=2), method="hmm")
    >>> skinoct.segment(skinoct.simulate(5).scan, trained.model).landmarks
    'labelled'
    """
    folder = Path(out) if out else None
    if folder:
        check_is_no_file(folder)
        if (folder / CARD).exists() and not overwrite:
            raise InputError(f"{folder}: a model is there; choose another --out, or add --overwrite")
    scans = labelled_scans(labels, ReadOptions(**read_options))
    if spread := rater_spread(scans):
        warnings.warn(spread, SkinoctWarning, stacklevel=2)
    done = trained(scans, folder, method, settings, seed, model, progress)
    done = replace(
        done, to_label=least_sure(_unlabelled(labels, scans, ReadOptions(**read_options)), done.model, progress)
    )
    if folder:
        # It is beside the model and not in it, since models are passed on and it shows the scans.
        write_whole(report := folder.resolve().with_name(f"{folder.resolve().name}-check.html"), training_page(done))
        return replace(done, report=report)
    return done


def _unlabelled(labels: Labels, scans: Sequence[Labelled], options: ReadOptions) -> dict[str, Callable[[], Scan]]:
    """Find a study's scans that gave no label, or the files beside a table's scans that it does not name."""
    if isinstance(labels, Results) or Path(labels).is_dir():
        results = labels if isinstance(labels, Results) else open_results(labels)
        used = {labelled.name.rpartition("[")[0] for labelled in scans}
        names = [name for name in results.measured if name not in used and results.rows[name]["status"] != "excluded"]
        return {name: results.result(name).scan for name in names}
    return {path.name: partial(read_as, path, options) for path in files_beside(Path(labels))}


def ablate(
    labels: Labels,
    out: str | os.PathLike[str] | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **read_options: Any,
) -> pd.DataFrame:
    """Redo the CNN-GS-skin paper's ablations on labelled scans, as `skinoct ablate` does. It needs the `train` extra.

    Parameters
    ----------
    labels : str, Path or Results
        A table of image, mask and subject, or reviewed results. A quarter of the subjects is held out for the scores.
    out : str or Path, optional
        A folder for `ablations.csv`.
    settings : mapping, optional
        Settings of `cnn-gs-skin` that each change starts from, such as `{"updates": 400}`.
    seed : int
        It chooses the held-out subjects and the starting weights.
    progress : callable, optional
        As `skinoct.progress` describes.
    **read_options
        As for `read`, such as `spacing_um`.

    Returns
    -------
    DataFrame
        A row for each change, with its weights, errors and times.

    Examples
    --------
    >>> manifest = skinoct.simulate_study("labelled", count=2, scanner=skinoct.Scanner((1, 160, 80)))
    >>> list(skinoct.ablate(manifest, settings={"updates": 1, "batch": 3})["change"][:3])
    ['none', 'one core', 'step=2']
    """
    if out:
        check_is_no_file(Path(out))
    table = ablations(labelled_scans(labels, ReadOptions(**read_options)), settings or {}, seed, progress)
    if out:
        write_outputs(Path(out), {"ablations": table}, {})
    return table
