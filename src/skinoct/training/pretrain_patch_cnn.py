"""Train the built-in CNN-GS-skin from random weights, on simulated thin skin alone."""

from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch import Tensor

from skinoct.progress import Progress
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.methods.cnn_gs import PatchSettings
from skinoct.training.loop import one_cycle, place, until_plateau
from skinoct.training.patch_cnn import learned_of
from skinoct.training.patch_network import PatchNet, dense_graphs
from skinoct.training.published import thickness_prior
from skinoct.training.simulated import thin_skin
from skinoct.training.strips import strip_loss

# Columns are wider than the paper's, which calms the speckle and lets a patch see further along the skin.
STEP_UM = (4.4, 8.8)


@dataclass(frozen=True)
class PatchRecipe:
    """`batch` is in strips."""

    seed: int = 0
    scans: int = 1200
    updates: int = 8000
    batch: int = 8
    peak_rate: float = 6e-3


def pretrained_patch_cnn(recipe: PatchRecipe, progress: Progress) -> ModelBundle:
    torch.manual_seed(recipe.seed)
    settings = PatchSettings(skin_check="thin", pretrained=False)
    samples = thin_skin(recipe.scans, recipe.seed, STEP_UM, progress)
    network, rng = place(PatchNet(settings, standardised=True)), np.random.default_rng(recipe.seed)

    def loss() -> Tensor:
        return strip_loss(network, [samples[index] for index in rng.integers(len(samples), size=recipe.batch)], rng)

    with progress("Training", recipe.updates) as advance:
        until_plateau(
            network, one_cycle(network, loss, recipe.updates, recipe.peak_rate), None, recipe.updates, advance
        )
    learned = learned_of(network, thickness_prior(samples))
    return ModelBundle(
        "cnn-gs-skin",
        STEP_UM,
        settings=asdict(settings),
        learned=learned,
        training=asdict(recipe),
        graphs=dense_graphs(network),
    )
