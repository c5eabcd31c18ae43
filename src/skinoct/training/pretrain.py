"""Train the bundled model from simulated scans alone."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from skinoct.segmentation.model import Landmarks
from skinoct.training.examples import band_batch, simulate_examples, surface_batch
from skinoct.training.export import save_model
from skinoct.training.fit import fit
from skinoct.training.network import band_network, surface_network

# People trace the surface along the top of the entrance peak and the DEJ just inside the bright dermis. The surface's
# and the DEJ's offsets are the only numbers in the model that are fitted to real scans: benchmarks/accuracy.py does it.
TRACED = Landmarks("traced", surface_um=-9.0, stratum_corneum_um=0.0, dej_um=12.0)

Stage = Callable[[str, float], AbstractContextManager[Callable[[], object]]]


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    scans: int = 8_000
    surface_steps: int = 3_000
    band_steps: int = 3_000


def pretrain(folder: Path, recipe: Recipe, stage: Stage) -> None:
    """Write a model to `folder`. `stage(description, total)` is entered for each long step, and yields its ticker."""
    with stage("Simulating", recipe.scans) as advance:
        examples = simulate_examples(recipe.scans, recipe.seed, advance)
    torch.manual_seed(recipe.seed)
    rng = np.random.default_rng(recipe.seed)
    surface, band = surface_network(), band_network()
    with stage("Learning the surface", recipe.surface_steps) as advance:
        fit(surface, partial(surface_batch, examples, rng), recipe.surface_steps, lambda _: advance())
    with stage("Learning the layers", recipe.band_steps) as advance:
        fit(band, partial(band_batch, examples, rng), recipe.band_steps, lambda _: advance())
    save_model(folder, surface, band, TRACED, {"data": "simulated scans only", **asdict(recipe)})
