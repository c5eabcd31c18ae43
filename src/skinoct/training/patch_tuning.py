"""Starting the patch classifier from the built-in one, which has seen every thickness."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from torch import Tensor

from skinoct.errors import SkinoctWarning
from skinoct.evaluation.patches import on_grid
from skinoct.io.labelled import Labelled
from skinoct.segmentation.bundle import Landmarks
from skinoct.segmentation.methods.cnn_gs import CnnGsSkin, PatchSettings
from skinoct.segmentation.registry import load_model
from skinoct.training import strips
from skinoct.training.loop import one_cycle
from skinoct.training.patch_network import PatchNet
from skinoct.training.published import Sample, thickness_prior

# The settings that decide which weights there are.
FORM = ("kernel", "filters", "pool", "pooling", "dense")
PEAK_LEARNING_RATE = 5e-4
# A label further than this from the built-in model's line is on another edge, and says nothing of their offset.
SAME_EDGE_UM = 60.0


def built_in_start(settings: PatchSettings) -> CnnGsSkin | None:
    """The built-in model, if its network has the form of these `settings`."""
    model = load_model("cnn-gs-skin")
    assert isinstance(model, CnnGsSkin)
    if all(getattr(model.settings, name) == getattr(settings, name) for name in FORM):
        return model
    message = "no built-in model has a network of this form, so training starts from random weights"
    warnings.warn(message, SkinoctWarning, stacklevel=2)
    return None


def label_landmarks(scans: Sequence[Labelled], start: CnnGsSkin) -> Landmarks:
    """How far under the lines of `start` the labels lie. Left in, that would set them against the simulated ones."""
    gaps = []
    for each in scans:
        found, (_, *labels) = start.workings(each.scan), on_grid(each, start.step_um)
        gaps.append(np.subtract(labels, [found.surface.depths, found.dej.depths]))
    near = (gap[np.abs(gap) <= SAME_EDGE_UM] for gap in np.hstack(gaps) * start.step_um[0])
    surface_um, dej_um = (float(np.median(gap)) if gap.size else 0.0 for gap in near)
    return Landmarks(surface_um=surface_um, dej_um=dej_um)


def tuning_step(
    network: PatchNet,
    pools: tuple[Sequence[Sample], Sequence[Sample]],
    batch: int,
    updates: int,
    rng: np.random.Generator,
) -> Callable[[], None]:
    """`pools` are the labelled scans and simulated ones, which keep the thicknesses that the labels do not show."""
    rows = strips.rows_for(thickness_prior(pools[0]).most)
    # Each column of a strip holds a patch of each of the three classes.
    count = -(-batch // (len(pools) * 3 * strips.COLUMNS))

    def loss() -> Tensor:
        samples = [pool[at] for pool in pools for at in rng.integers(len(pool), size=count)]
        return strips.strip_loss(network, samples, rng, rows)

    return one_cycle(network, loss, updates, PEAK_LEARNING_RATE)
