"""Simulated training scans on the working grid."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from skinoct.layers import Floats
from skinoct.segmentation.grid import WORKING_STEP_UM, resized, working_image
from skinoct.segmentation.methods.two_stage.opinions import KINDS
from skinoct.segmentation.tracing import cheapest_path
from skinoct.simulation import simulate
from skinoct.simulation.population import random_sample
from skinoct.training.two_stage.decoys import annotated, decoy

ROWS, COLUMNS = 448, 256
DECOY_SHARE, ANNOTATED_SHARE = 0.04, 0.04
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


def simulate_examples(count: int, seed: int, on_scan: Callable[[], object] = lambda: None) -> TrainingScans:
    examples = TrainingScans(
        np.empty((count, ROWS, COLUMNS), np.float16),
        np.empty((count, 3, COLUMNS), np.float32),
        np.empty((count, 3, COLUMNS), np.float32),
        np.empty(count, int),
    )
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for index, parts in enumerate(pool.map(_example, [(seed, index) for index in range(count)])):
            examples.images[index], examples.depths[index], examples.visible[index], examples.kinds[index] = parts
            on_scan()
    return examples


def _example(key: tuple[int, int]) -> tuple[Floats, Floats, Floats, int]:
    rng = np.random.default_rng(key)
    skin, scanner = random_sample(rng, ROWS * WORKING_STEP_UM[0], COLUMNS * WORKING_STEP_UM[1])
    sample = simulate(int(rng.integers(2**62)), skin, scanner)
    frame, visible = sample.scan.pixels[0], np.isfinite([depths[0] for depths in sample.layers.boundaries.values()])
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


def _brightest_line(image: Floats) -> Floats:
    """Where there is no skin, this is what the layer networks would be shown by mistake."""
    return cheapest_path(np.ascontiguousarray(-cv2.blur(image, (5, 3)).T), 0.03, 3.0)
