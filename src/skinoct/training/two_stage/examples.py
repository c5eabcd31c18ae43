"""Simulated training scans on the working grid, and the batches that each stage learns from."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from skinoct.layers import Floats
from skinoct.segmentation.grid import COARSE, WORKING_STEP_UM, resized, working_image
from skinoct.segmentation.methods.two_stage import band
from skinoct.simulation import simulate
from skinoct.simulation.population import random_scanner, random_skin
from skinoct.training.two_stage.decoys import decoy

ROWS, COLUMNS = 320, 256
DECOY_SHARE = 0.05
# Columns in a batch, whatever the width of its crops. Narrow crops stand for scanners with a small field.
BATCH_COLUMNS = 2048
CROP_WIDTHS, CROP_SHARES = (256, 128, 32), (0.75, 0.17, 0.08)
# Thin skin is read a second time, stretched or squeezed. Squeezed thick skin would pass for thin, and never is.
LOG_STRETCH, THICK_LOG_STRETCH = (-0.35, 0.45), (-0.15, 0.3)
# Blurring in depth stands for resampled exports and, at its strongest, for skin that lies steeply under a wide beam.
BLURRED_SHARE = 0.3


@dataclass(frozen=True)
class Examples:
    """Images; and as (scans, boundaries, width), depths in rows and whether each is seen: 1, 0, or NaN if unknown."""

    images: Floats
    depths: Floats
    seen: Floats


def simulate_examples(count: int, seed: int, on_scan: Callable[[], object] = lambda: None) -> Examples:
    examples = Examples(
        np.empty((count, ROWS, COLUMNS), np.float16),
        np.empty((count, 3, COLUMNS), np.float32),
        np.empty((count, 3, COLUMNS), np.float32),
    )
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for index, parts in enumerate(pool.map(_example, [(seed, index) for index in range(count)])):
            examples.images[index], examples.depths[index], examples.seen[index] = parts
            on_scan()
    return examples


def _example(key: tuple[int, int]) -> tuple[Floats, Floats, Floats]:
    rng = np.random.default_rng(key)
    scanner = random_scanner(rng, ROWS * WORKING_STEP_UM[0], COLUMNS * WORKING_STEP_UM[1])
    sample = simulate(int(rng.integers(2**62)), random_skin(rng), scanner)
    frame, seen = sample.scan.pixels[0], np.isfinite([depths[0] for depths in sample.layers.boundaries.values()])
    if rng.random() < DECOY_SHARE:
        frame, seen = decoy(rng, frame), np.zeros_like(seen)
    image = resized(working_image(frame, scanner.spacing_um[:2], None), ROWS, COLUMNS)
    depths = resized(sample.geometry[:, 0].astype(np.float32), 3, COLUMNS) * (ROWS / len(frame))
    return image.astype(np.float16), depths, resized(seen.astype(np.float32), 3, COLUMNS) > 0.5


def _crops(pools: Sequence[Examples], rng: np.random.Generator) -> list[tuple[Floats, Floats, Floats]]:
    """An equal number from each of `pools`."""
    width = rng.choice(CROP_WIDTHS, p=CROP_SHARES)
    crops = []
    count = min(BATCH_COLUMNS // width, 24) // len(pools)
    for examples, index in [(pool, index) for pool in pools for index in rng.integers(len(pool.images), size=count)]:
        left = rng.integers(COLUMNS - width + 1)
        direction = rng.choice([-1, 1])
        image, depths, seen = (
            part[index, :, left : left + width][:, ::direction]
            for part in (examples.images, examples.depths, examples.seen)
        )
        crops.append((image.astype(np.float32), depths, seen))
    return crops


def surface_batch(pools: Sequence[Examples], rng: np.random.Generator) -> Examples:
    """Whole frames on the coarse grid, labelled with the surface alone."""
    images, depths, seen = [], [], []
    for image, boundaries, visible in _crops(pools, rng):
        width = image.shape[1] // COARSE
        coarse = resized(image, ROWS // COARSE, width)
        images.append(coarse[None] * rng.uniform(0.8, 1.25) + rng.uniform(-0.04, 0.08))
        depths.append(resized(np.ascontiguousarray(boundaries[:1]), 1, width) / COARSE)
        seen.append(visible[:1, ::COARSE])
    return Examples(np.array(images), np.array(depths), np.array(seen))


def band_batch(pools: Sequence[Examples], rng: np.random.Generator) -> Examples:
    """Bands flattened to a surface that is off by about as much as the first stage's, and stretched in depth."""
    images, depths, seen = [], [], []
    for image, boundaries, visible in _crops(pools, rng):
        width = image.shape[1]
        wander = resized(rng.standard_normal((1, width // 8), np.float32), 1, width)[0]
        error = rng.normal(0, 0.5) + wander * (0.6 if rng.random() < 0.9 else 3)
        guide = band.guide_line(boundaries[0] + error)
        stretch = float(np.exp(rng.uniform(*(THICK_LOG_STRETCH if (visible[1] == 1).any() else LOG_STRETCH))))
        if rng.random() < BLURRED_SHARE:
            sigma = rng.uniform(0.4, 0.9) if rng.random() < 0.75 else rng.uniform(0.9, 2.2)
            image = cv2.GaussianBlur(image, (1, 0), 0, sigmaY=sigma)
        images.append(band.band_input(image + float(rng.uniform(-0.04, 0.08)), guide, stretch))
        rows = band.to_band_rows((boundaries - guide) * stretch)
        depths.append(rows)
        seen.append(visible * ((rows > 0) & (rows < band.ROWS - 2)))
    return Examples(np.array(images), np.array(depths, np.float32), np.array(seen))
