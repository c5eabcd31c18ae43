"""The CNN-GS-skin paper's ablations: its network from random weights, with one change at a time."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skinoct.errors import InputError
from skinoct.evaluation.patches import on_grid, patch_scores
from skinoct.evaluation.scores import compare, scores
from skinoct.io.labelled import Labelled
from skinoct.progress import Progress
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.methods.cnn_gs import CnnGs, CnnGsSkin
from skinoct.segmentation.registry import load_model
from skinoct.training.learner import TrainingTask
from skinoct.training.train import hold_out, learner_for, usual_step_um

# Each of these needs a network of its own. The last is the paper's baseline.
RETRAINED: dict[str, dict[str, object]] = {
    "kernel=5": {"kernel": 5},
    "filters=4,8,8": {"filters": (4, 8, 8)},
    "filters=16,32,32": {"filters": (16, 32, 32)},
    "pool=3": {"pool": 3},
    "dense=8": {"dense": 8},
    "dense=64": {"dense": 64},
    "loss=kl": {"loss": "kl"},
    "prune=0.8": {"prune": 0.8},
    "cnn-gs": {
        name: getattr(CnnGs.defaults, name) for name in ("kernel", "filters", "pool", "pooling", "dense", "step")
    },
}
OTHER_STEPS = (2, 1)
# The time is the least of this many passes over a band of this height, in the first held-out scan.
TIMINGS, TIMED_ROWS = 3, 150


@dataclass(frozen=True)
class _Variant:
    change: str
    bundle: ModelBundle
    training_s: float = np.nan
    all_cores: bool = True


def ablations(scans: Sequence[Labelled], settings: Mapping[str, object], seed: int, progress: Progress) -> pd.DataFrame:
    """A row for each change to `settings`, scored on the subjects that `train` would hold out."""
    if CnnGsSkin.defaults.changed({"pretrained": False, **settings}).pretrained:
        raise InputError("the ablations change the network's form, so they start from random weights; omit pretrained")
    training, held_out = hold_out(scans, seed)
    if not any(np.isfinite(each.labels.epidermis_px).any() for each in held_out):
        raise InputError("the ablations need a held-out scan with both a surface and a DEJ; label more scans")
    common = {"pretrained": False, "follow_thickness": False, "skin_check": "none", **settings}
    task = TrainingTask("cnn-gs-skin", common, seed, usual_step_um(scans), load_model().bundle, progress)
    return pd.DataFrame(_row(each, held_out) for each in _variants(task, training))


def _variants(task: TrainingTask, scans: Sequence[Labelled]) -> Iterator[_Variant]:
    base = _trained("none", task, scans)
    yield base
    yield _Variant("one core", base.bundle, all_cores=False)
    for step in OTHER_STEPS:
        yield _Variant(f"step={step}", replace(base.bundle, settings={**base.bundle.settings, "step": step}))
    from skinoct.training.export import quantised  # It needs torch, which training has now found.

    graphs = {name: quantised(graph) for name, graph in base.bundle.graphs.items()}
    yield _Variant("int8=true", replace(base.bundle, graphs=graphs))
    for change, settings in RETRAINED.items():
        yield _trained(change, replace(task, changes={**task.changes, **settings}), scans)


def _trained(change: str, task: TrainingTask, scans: Sequence[Labelled]) -> _Variant:
    learner, start = learner_for(task), time.perf_counter()
    learner.learn(scans, [])
    seconds, bundle = time.perf_counter() - start, learner.bundle()
    assert bundle
    return _Variant(change, bundle, seconds)


def _row(variant: _Variant, held_out: Sequence[Labelled]) -> dict[str, object]:
    model = CnnGsSkin(variant.change, variant.bundle)
    patches, figures = patch_scores(held_out, model), scores(compare(held_out, model))
    assert patches
    image, times = on_grid(held_out[0], model.step_um)[0], []
    for _ in range(TIMINGS):
        start = time.perf_counter()
        model.probabilities(image, slice(0, min(TIMED_ROWS, len(image))), variant.all_cores)
        times.append(time.perf_counter() - start)
    return {
        "change": variant.change,
        "weights": variant.bundle.learned["weights"],
        "patch_accuracy": patches.accuracy,
        "surface_px": figures["surface_px"],
        "dej_px": figures["dej_px"],
        "training_s": variant.training_s,
        "band_ms": 1000 * min(times),
    }
