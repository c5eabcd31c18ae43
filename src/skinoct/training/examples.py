"""Simulated training scans on the working grid, and the batches that each stage learns from."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Floats
from skinoct.segmentation import band
from skinoct.segmentation.grid import COARSE, WORKING_STEP_UM, resized, working_image
from skinoct.simulation import simulate
from skinoct.simulation.population import random_scanner, random_skin
from skinoct.training.decoys import decoy

ROWS, COLUMNS = 320, 256
DECOY_SHARE = 0.05
# Columns in a batch, whatever the width of its crops. Narrow crops stand for scanners with a small field.
BATCH_COLUMNS = 2048
CROP_WIDTHS, CROP_SHARES = (256, 128, 32), (0.75, 0.17, 0.08)
# Thin skin is read a second time, stretched or squeezed. Squeezed thick skin would pass for thin, and never is.
LOG_STRETCH, THICK_LOG_STRETCH = (-0.35, 0.45), (-0.15, 0.3)


@dataclass(frozen=True)
class Examples:
    """Images, with the boundaries' depths in their rows and whether each can be seen, as (scans, boundaries, width)."""

    images: Floats
    depths: Floats
    seen: NDArray[np.bool_]


def simulate_examples(count: int, seed: int, on_scan: Callable[[], object] = lambda: None) -> Examples:
    examples = Examples(
        np.empty((count, ROWS, COLUMNS), np.float16),
        np.empty((count, 3, COLUMNS), np.float32),
        np.empty((count, 3, COLUMNS), bool),
    )
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(mp_context=context, initializer=cv2.setNumThreads, initargs=(1,)) as pool:
        for index, parts in enumerate(pool.map(_example, [(seed, index) for index in range(count)], chunksize=16)):
            examples.images[index], examples.depths[index], examples.seen[index] = parts
            on_scan()
    return examples


def _example(key: tuple[int, int]) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    rng = np.random.default_rng(key)
    scanner = random_scanner(rng, ROWS * WORKING_STEP_UM[0], COLUMNS * WORKING_STEP_UM[1])
    sample = simulate(int(rng.integers(2**62)), random_skin(rng), scanner)
    frame, seen = sample.scan.pixels[0], np.isfinite([depths[0] for depths in sample.layers.boundaries.values()])
    if rng.random() < DECOY_SHARE:
        frame, seen = decoy(rng, frame), np.zeros_like(seen)
    image = resized(working_image(frame, scanner.spacing_um[:2], None), ROWS, COLUMNS)
    depths = resized(sample.geometry[:, 0].astype(np.float32), 3, COLUMNS) * (ROWS / len(frame))
    return image.astype(np.float16), depths, resized(seen.astype(np.float32), 3, COLUMNS) > 0.5


def _crops(examples: Examples, rng: np.random.Generator) -> list[tuple[Floats, Floats, NDArray[np.bool_]]]:
    width = rng.choice(CROP_WIDTHS, p=CROP_SHARES)
    crops = []
    for index in rng.integers(len(examples.images), size=min(BATCH_COLUMNS // width, 24)):
        left = rng.integers(COLUMNS - width + 1)
        direction = rng.choice([-1, 1])
        image, depths, seen = (
            part[index, :, left : left + width][:, ::direction]
            for part in (examples.images, examples.depths, examples.seen)
        )
        crops.append((image.astype(np.float32), depths, seen))
    return crops


def surface_batch(examples: Examples, rng: np.random.Generator) -> Examples:
    """Whole frames on the coarse grid, labelled with the surface alone."""
    images, depths, seen = [], [], []
    for image, boundaries, visible in _crops(examples, rng):
        width = image.shape[1] // COARSE
        coarse = resized(image, ROWS // COARSE, width)
        images.append(coarse[None] * rng.uniform(0.8, 1.25) + rng.uniform(-0.04, 0.08))
        depths.append(resized(np.ascontiguousarray(boundaries[:1]), 1, width) / COARSE)
        seen.append(visible[:1, ::COARSE])
    return Examples(np.array(images), np.array(depths), np.array(seen))


def band_batch(examples: Examples, rng: np.random.Generator) -> Examples:
    """Bands flattened to a surface that is off by about as much as the first stage's, and stretched in depth."""
    images, depths, seen = [], [], []
    for image, boundaries, visible in _crops(examples, rng):
        width = image.shape[1]
        wander = resized(rng.standard_normal((1, width // 8), np.float32), 1, width)[0]
        error = rng.normal(0, 0.5) + wander * (0.6 if rng.random() < 0.9 else 3)
        guide = band.guide_line(boundaries[0] + error)
        stretch = float(np.exp(rng.uniform(*(THICK_LOG_STRETCH if visible[1].any() else LOG_STRETCH))))
        images.append(band.band_input(image + float(rng.uniform(-0.04, 0.08)), guide, stretch))
        rows = band.to_band_rows((boundaries - guide) * stretch)
        depths.append(rows)
        seen.append(visible & (rows > 0) & (rows < band.ROWS - 2))
    return Examples(np.array(images), np.array(depths, np.float32), np.array(seen))
