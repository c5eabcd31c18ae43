"""Simulated thin skin, which the published methods' built-in models learn from."""

from collections.abc import Iterator

import numpy as np

from skinoct.evaluation.patches import on_grid
from skinoct.io.labelled import Labelled
from skinoct.progress import Progress
from skinoct.simulation import Scanner, Skin, simulate
from skinoct.simulation.population import random_sample
from skinoct.training.published import Sample

# With the seed, this keeps its scans apart from the bundled model's.
STREAM = 102
DEPTH_UM, WIDTH_UM = 1760.0, 3100.0
# The methods see too little at once to cope with a deeper DEJ, more blur or a window.
THICKEST_UM, MOST_BLUR_UM = 330.0, 14.0
LEAST_LABELLED_SHARE = 0.5


def thin_skin(count: int, seed: int, step_um: tuple[float, float], progress: Progress) -> list[Sample]:
    """On a grid of `step_um`, with the physical boundaries as labels."""
    samples: list[Sample] = []
    candidates = _candidates(np.random.default_rng((seed, STREAM)))
    with progress("Simulating", count) as advance:
        while len(samples) < count:
            made = simulate(*next(candidates))
            if np.isfinite(made.lit.dej).mean() >= LEAST_LABELLED_SHARE:
                samples.append(Sample(*on_grid(Labelled("", "", "", made.scan, made.lit, {}), step_um)))
                advance()
    return samples


def _candidates(rng: np.random.Generator) -> Iterator[tuple[int, Skin, Scanner]]:
    while True:
        skin, scanner = random_sample(rng, DEPTH_UM, WIDTH_UM)
        thin = skin.kind == "thin" and skin.living_epidermis_um <= THICKEST_UM
        if thin and scanner.window == "none" and scanner.blur_um[0] <= MOST_BLUR_UM:
            yield int(rng.integers(2**62)), skin, scanner
