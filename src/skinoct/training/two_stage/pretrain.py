"""Train the two networks from nothing, on simulated scans alone."""

from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import torch

from skinoct.segmentation.grid import WORKING_STEP_UM
from skinoct.segmentation.stored import Stored
from skinoct.training.learner import Stage
from skinoct.training.two_stage.examples import band_batch, simulate_examples, surface_batch
from skinoct.training.two_stage.fit import fit
from skinoct.training.two_stage.network import band_network, exported, surface_network

PEAK_LEARNING_RATE = 4e-3


@dataclass(frozen=True)
class Recipe:
    """Longer training fits the simulator's quirks, and does no better on real scans."""

    seed: int = 0
    scans: int = 8_000
    surface_steps: int = 3_000
    band_steps: int = 3_000


def pretrained(recipe: Recipe, stage: Stage) -> Stored:
    with stage("Simulating", recipe.scans) as advance:
        pools = [simulate_examples(recipe.scans, recipe.seed, advance)]
    torch.manual_seed(recipe.seed)
    surface_rng, band_rng = np.random.default_rng(recipe.seed), np.random.default_rng((recipe.seed, 1))
    surface, band = surface_network(), band_network()
    with stage("Learning the surface", recipe.surface_steps) as advance:
        fit(surface, partial(surface_batch, pools, surface_rng), recipe.surface_steps, PEAK_LEARNING_RATE, advance)
    with stage("Learning the layers", recipe.band_steps) as advance:
        fit(band, partial(band_batch, pools, band_rng), recipe.band_steps, PEAK_LEARNING_RATE, advance)
    return Stored(
        "two-stage",
        WORKING_STEP_UM,
        learned={"weights": sum(each.numel() for network in (surface, band) for each in network.folded().parameters())},
        training=asdict(recipe),
        graphs={"surface": exported(surface), "band": exported(band)},
    )
