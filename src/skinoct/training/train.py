"""Train a model on labelled scans, and check it on subjects that it has not seen."""

import importlib.util
import os
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from skinoct.errors import InputError, SkinoctError, with_extra
from skinoct.evaluation.scores import Comparison, compare, scores
from skinoct.io.labelled import Labelled
from skinoct.progress import Progress, silent
from skinoct.segmentation import registry
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.model import Model
from skinoct.segmentation.pipeline import segment
from skinoct.segmentation.settings import Settings
from skinoct.segmentation.skin_check import kinds_among
from skinoct.training.learner import Learner, TrainingTask

LEARNERS = {
    "two-stage": "skinoct.training.two_stage.fine_tune:FineTuner",
    "own-tissue": "skinoct.training.two_stage.own_tissue:OwnTissueLearner",
    "cnn-gs-skin": "skinoct.training.patch_cnn:PatchLearner",
    "cnn-gs": "skinoct.training.patch_cnn:PatchLearner",
    "unet": "skinoct.training.unet_learner:UNetLearner",
    "hmm": "skinoct.training.hmm:HmmLearner",
}
METHODS = ("fine-tune", "cnn-gs-skin", "cnn-gs", "unet", "hmm")
STARTING_POINT = "skinoct.training.two_stage.starting:starting_point"
HELD_OUT_SHARE = 0.25
CHECKED = ("surface_px", "dej_px", "thickness_px", "coverage")
# A gain smaller than this share of the error is within what another seed would give.
LEAST_GAIN = 0.02


@dataclass(frozen=True)
class Check:
    """Figures on held-out scans: of the base model, and of the new one before it had seen them."""

    by_subject: bool
    subjects: int
    scans: int
    before: dict[str, float]
    after: dict[str, float]

    @property
    def better(self) -> bool:
        errors = [np.nansum([each["surface_px"], each["dej_px"]]) for each in (self.before, self.after)]
        return (
            bool(errors[1] < (1 - LEAST_GAIN) * errors[0]) and self.after["coverage"] > self.before["coverage"] - 0.05
        )


class Interrupted(SkinoctError):
    """Training was stopped. The message says whether a model was saved."""


def missing_extra() -> str:
    """Say how to get what training needs, if it is not installed."""
    is_installed = all(importlib.util.find_spec(name) for name in ("torch", "onnx"))
    return "" if is_installed else f"training needs torch and onnx; {with_extra('train')}"


def need_torch() -> None:
    if problem := missing_extra():
        raise SkinoctError(problem)


def learner_for(task: TrainingTask) -> Learner[Settings]:
    if task.method != "hmm":
        need_torch()
    return pkgutil.resolve_name(LEARNERS[task.method])(task)


def usual_step_um(scans: Sequence[Labelled]) -> tuple[float, float]:
    depth_um, lateral_um = np.median([each.scan.calibration.working_step_um for each in scans], axis=0).tolist()
    return depth_um, lateral_um


def hold_out(scans: Sequence[Labelled], seed: int) -> tuple[list[Labelled], list[Labelled]]:
    """Training and held-out scans: a quarter of the subjects or, if there is only one, of the scans."""
    by_subject = len({each.subject for each in scans}) > 1
    keys = [each.subject if by_subject else each.name for each in scans]
    groups = np.random.default_rng(seed).permutation(sorted(set(keys)))
    count = max(round(HELD_OUT_SHARE * len(groups)), 1) if len(groups) > 1 else 0
    held = np.isin(keys, groups[:count])
    return list(compress(scans, ~held)), list(compress(scans, held))


@dataclass(frozen=True)
class TrainedModel:
    """`model` is for `segment` and `evaluate`. `check` is None if there was only one scan to learn from.

    `held_out` has each scan of the check as the `base` model read it and as the new one did. `to_label` names the scans
    to label next, and `report` is the page that shows all of this, if one was written.
    """

    model: Model[Settings]
    check: Check | None
    scans: int
    base: str = "bundled"
    held_out: Sequence[tuple[Comparison, Comparison]] = field(default=(), repr=False)
    to_label: Sequence[str] = ()
    report: Path | None = None

    def save(self, folder: str | os.PathLike[str]) -> None:
        self.model.save(folder)


def trained(
    scans: Sequence[Labelled],
    folder: Path | None,
    method: str = "fine-tune",
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    base: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> TrainedModel:
    """It first learns without the held-out scans and is scored on them, then carries on with every scan.

    With a `folder`, the model is saved there after each of those, and when it is interrupted.
    """
    baseline = registry.load_model(base)
    if method not in (*METHODS, "two-stage"):
        raise InputError(f"{method} cannot be trained; use {', '.join(METHODS)}")
    start, is_tuned = baseline.bundle, method in ("fine-tune", "two-stage")
    if is_tuned:
        need_torch()
        method, start = pkgutil.resolve_name(STARTING_POINT)(scans, start)
    learner = learner_for(TrainingTask(method, settings or {}, seed, usual_step_um(scans), start, progress))
    training, held_out = hold_out(scans, seed)
    seen = {each.fingerprint for each in scans}
    if is_tuned:
        seen |= set(baseline.bundle.training.get("fingerprints", ()))
    summary: dict[str, Any] = {
        "data": "labelled scans",
        "scans": len(scans),
        "subjects": len({each.subject for each in scans}),
        "seed": seed,
        "finished": False,
        "fingerprints": sorted(seen),
    }
    if not is_tuned:
        summary["skin_kinds"] = kinds_among([segment(each.scan).skin for each in scans])

    def save() -> ModelBundle | None:
        learned = learner.bundle()
        bundle = learned and replace(learned, training=summary)
        if bundle and folder:
            bundle.save(folder)
        return bundle

    check, pairs = None, []
    try:
        learner.learn(training, held_out)
        if held_out and (bundle := save()):
            with progress("Checking on held-out scans", 2 * len(held_out)) as advance:
                before, after = (compare(held_out, model, advance) for model in (baseline, registry.build("", bundle)))
            pairs = list(zip(before, after, strict=True))
            subjects = len({each.subject for each in held_out})
            check = Check(summary["subjects"] > 1, subjects, len(held_out), _figures(before), _figures(after))
            summary["held_out"] = vars(check)
            learner.learn(scans, [])
    except KeyboardInterrupt:
        if not folder:
            raise
        saved = f"the model as it stood is in {folder}" if save() else "nothing had been learned yet"
        raise Interrupted(f"interrupted; {saved}") from None
    summary["finished"] = True
    bundle = save()
    assert bundle
    model = registry.load_model(folder.absolute()) if folder else registry.build("trained", bundle)
    return TrainedModel(model, check, len(scans), baseline.name, pairs)


def _figures(comparisons: Sequence[Comparison]) -> dict[str, float]:
    figures = scores(comparisons)
    # The other figures count a declined scan as an error. This one is the relative error of those that were measured.
    errors = [abs(found / labelled - 1) for found, labelled, _ in (own.thickness for own in comparisons if own.has_dej)]
    known = {"thickness_error": round(float(np.mean(errors)), 3)} if errors and np.isfinite(errors).all() else {}
    return {name: round(figures[name], 3) for name in CHECKED} | known
