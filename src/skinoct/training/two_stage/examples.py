"""Simulated training scans on the working grid."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Floats
from skinoct.segmentation.grid import WORKING_STEP_UM, resized, working_image
from skinoct.segmentation.methods.two_stage.opinions import KINDS
from skinoct.segmentation.tracing import cheapest_path
from skinoct.simulation import Simulation, simulate
from skinoct.simulation.population import random_diseased_sample, random_sample
from skinoct.training.two_stage.decoys import annotated, decoy

ROWS, COLUMNS = 448, 256
DECOY_SHARE, ANNOTATED_SHARE = 0.04, 0.04
# An epidermis thinner than this is taught as a DEJ just under the surface, and not as one that is lost.
BARE_UM = 25.0
THIN, THICK, NEITHER = range(len(KINDS))


@dataclass(frozen=True)
class TrainingScans:
    """Images and their kinds. As (scans, boundaries, width): depths in rows, and whether each is visible.

    `visible` is 1, 0, or NaN where that is unknown.
    """

    images: Floats
    depths: Floats
    visible: Floats
    kinds: Floats


def simulate_examples(
    count: int, seed: int, on_scan: Callable[[], object] = lambda: None, diseased: bool = False
) -> TrainingScans:
    """Scans of healthy skin, whose DEJ is labelled however faint it is; or of `diseased` skin, where it must show."""
    examples = TrainingScans(
        np.empty((count, ROWS, COLUMNS), np.float16),
        np.empty((count, 3, COLUMNS), np.float32),
        np.empty((count, 3, COLUMNS), np.float32),
        np.empty(count, int),
    )
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        keys = [(seed, index) for index in range(count)]
        for index, parts in enumerate(pool.map(partial(_example, diseased=diseased), keys)):
            examples.images[index], examples.depths[index], examples.visible[index], examples.kinds[index] = parts
            on_scan()
    return examples


def _example(key: tuple[int, int], diseased: bool) -> tuple[Floats, Floats, Floats, int]:
    rng = np.random.default_rng(key)
    draw = random_diseased_sample if diseased else random_sample
    skin, scanner = draw(rng, ROWS * WORKING_STEP_UM[0], COLUMNS * WORKING_STEP_UM[1])
    sample = simulate(int(rng.integers(2**62)), skin, scanner)
    frame, visible = sample.scan.pixels[0], _showing(sample) if diseased else np.isfinite(sample.lit.depths[:, 0])
    if rng.random() < DECOY_SHARE:
        frame, visible = decoy(rng, frame), np.zeros_like(visible)
    elif rng.random() < ANNOTATED_SHARE:
        frame = annotated(rng, frame)
    image = resized(working_image(frame, scanner.spacing_um[:2], None), ROWS, COLUMNS)
    depths = resized(sample.geometry[:, 0].astype(np.float32), 3, COLUMNS) * (ROWS / len(frame))
    if not visible.any():
        depths[:] = _brightest_line(image)
    kind = KINDS.index(skin.kind) if skin.kind in KINDS else NEITHER
    return image.astype(np.float16), depths, resized(visible.astype(np.float32), 3, COLUMNS) > 0.5, kind


def _showing(sample: Simulation) -> NDArray[np.bool_]:
    showing = np.isfinite(sample.layers.depths[:, 0])
    epidermis_um = (sample.geometry[2, 0] - sample.geometry[0, 0]) * sample.scanner.spacing_um[0]
    showing[2] |= showing[0] & (epidermis_um < BARE_UM)
    return showing


def _brightest_line(image: Floats) -> Floats:
    """Where there is no skin, this is what the layer networks would be shown by mistake."""
    return cheapest_path(np.ascontiguousarray(-cv2.blur(image, (5, 3)).T), 0.03, 3.0)
