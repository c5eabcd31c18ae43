"""Train the bundled model's networks from nothing, on simulated scans alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import torch

from skinoct.progress import Progress
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.grid import WORKING_STEP_UM
from skinoct.segmentation.methods.two_stage import EIGHT_BIT
from skinoct.training.export import calibrated_to_eight_bits, weights_of
from skinoct.training.two_stage.batches import band_batch, deep_batch, lesion_batch, surface_batch
from skinoct.training.two_stage.examples import TrainingScans, simulate_examples
from skinoct.training.two_stage.fit import fit
from skinoct.training.two_stage.network import (
    BoundaryNet,
    band_network,
    deep_network,
    exported,
    lesion_network,
    surface_network,
)

PEAK_LEARNING_RATE = 4e-3
# This network alone learns from diseased skin.
LESION = "lesion"
Batches = Callable[[Sequence[TrainingScans], np.random.Generator], TrainingScans]
NETWORKS: dict[str, tuple[Callable[[], BoundaryNet], Batches]] = {
    "surface": (surface_network, surface_batch),
    "band": (band_network, band_batch),
    "deep": (deep_network, deep_batch),
    LESION: (lesion_network, lesion_batch),
}
STEP_SHARES = {"surface": 0.5, "band": 1.0, "deep": 0.8}
WITH_EIGHT_BIT_COPIES = ("surface", "band", LESION)
# The range of each layer's values is taken from this many batches, out of the first this many scans.
RANGE_BATCHES, RANGE_SCANS = 24, 200
# These decide whether there is a line at all, and cost little.
KEPT_PRECISE = ("kind_head", "seen")


@dataclass(frozen=True)
class PretrainingRecipe:
    seed: int = 0
    scans: int = 28_000
    steps: int = 24_000
    lesion_scans: int = 14_000
    lesion_steps: int = 12_000


def pretrained(recipe: PretrainingRecipe, progress: Progress) -> ModelBundle:
    steps = {name: round(share * recipe.steps) for name, share in STEP_SHARES.items()}
    graphs = _trained_graphs(steps, recipe.scans, recipe.seed, progress)
    graphs |= _trained_graphs({LESION: recipe.lesion_steps}, recipe.lesion_scans, recipe.seed, progress)
    learned = {"weights": sum(weights.numel() for name in NETWORKS for weights in weights_of(graphs[name]).values())}
    return ModelBundle("two-stage", WORKING_STEP_UM, learned=learned, training=asdict(recipe), graphs=graphs)


def _trained_graphs(steps: Mapping[str, int], scans: int, seed: int, progress: Progress) -> dict[str, bytes]:
    """Train the networks in `steps` on one set of scans, and add their 8-bit copies.

    Each network has its own starting weights and its own order of batches, so that their errors differ.
    """
    diseased, graphs = LESION in steps, {}
    with progress("Simulating", scans) as advance:
        examples = simulate_examples(scans, seed, advance, diseased)
    for name, count in steps.items():
        rng = np.random.default_rng((seed, list(NETWORKS).index(name)))
        torch.manual_seed(rng.integers(2**62))
        blank, batch = NETWORKS[name]
        network = blank()
        with progress(f"Training the {name} network", count) as advance:
            fit(network, partial(batch, [examples], rng), count, PEAK_LEARNING_RATE, advance, from_nothing=diseased)
        graphs[name] = exported(network)
    return graphs | eight_bit_copies(graphs, examples, seed)


def eight_bit_copies(graphs: Mapping[str, bytes], examples: TrainingScans, seed: int) -> dict[str, bytes]:
    rng, some = np.random.default_rng(seed), TrainingScans(*(part[:RANGE_SCANS] for part in vars(examples).values()))
    copies = {}
    for name in filter(graphs.__contains__, WITH_EIGHT_BIT_COPIES):
        batch = NETWORKS[name][1]
        images = [image for _ in range(RANGE_BATCHES) for image in batch([some], rng).images]
        copies[name + EIGHT_BIT] = calibrated_to_eight_bits(graphs[name], images, KEPT_PRECISE)
    return copies
