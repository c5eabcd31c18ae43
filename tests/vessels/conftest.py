"""Straight tubes in noise, made without skinoct's simulator."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import ndimage

import skinoct

STEP_UM, FRAME_UM = 4.4, 50.0
# Each has a standard deviation of about 1.
NOISES = {
    "gaussian": lambda rng, shape: 5 + rng.standard_normal(shape, np.float32),
    "exponential": lambda rng, shape: rng.standard_exponential(shape, np.float32),
    "rayleigh": lambda rng, shape: 2.16 * np.sqrt(rng.standard_exponential(shape, np.float32)),
    "lognormal": lambda rng, shape: 0.46 * np.exp(rng.standard_normal(shape, np.float32)),
    "correlated": lambda rng, shape: 3.5 * ndimage.gaussian_filter(NOISES["exponential"](rng, shape), (0, 1, 1)),
    "patchy": lambda rng, shape: (
        NOISES["gaussian"](rng, shape) + 10 * ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), (0, 8, 8))
    ),
    "striped": lambda rng, shape: (
        NOISES["rayleigh"](rng, shape) * rng.lognormal(0, 0.2, (shape[0], 1, shape[2])).astype(np.float32)
    ),
    "flickering": lambda rng, shape: (
        NOISES["rayleigh"](rng, shape) * rng.lognormal(0, 0.1, (shape[0], 1, 1)).astype(np.float32)
    ),
    "cut at zero": lambda rng, shape: 1.7 * np.maximum(rng.standard_normal(shape, np.float32), 0),
    "specks": lambda rng, shape: 6 * (rng.random(shape, np.float32) < 0.03).astype(np.float32),
    "none": lambda rng, shape: np.zeros(shape, np.float32),
}


@dataclass
class Tubes:
    structure: np.ndarray
    flow: np.ndarray
    layers: skinoct.Layers
    inside: np.ndarray
    density: float
    plexus_um: float
    length_per_mm: float

    def scan(self, flow=None):
        return skinoct.Scan(self.structure, (STEP_UM, STEP_UM, FRAME_UM), flow=self.flow if flow is None else flow)


def make_tubes(
    density=0.2,
    seed=0,
    shape=(16, 190, 220),
    diameter_um=(40, 100),
    under_dej_um=(130, 330),
    epidermis_um=100,
    noise="gaussian",
    contrast=8.0,
    tail=0.25,
    grainy=False,
    blur_px=0.0,
    tilt_deg=0.0,
    angle_deg=(0, 180),
):
    """`contrast` is a tube's flow in standard deviations of the noise, and `tail` the share of it that shows below."""
    rng, (frames, rows, width) = np.random.default_rng(seed), shape
    x, y = (np.arange(width) + 0.5) * STEP_UM, np.arange(frames)[:, None] * FRAME_UM
    surface_um = 100 + x * np.tan(np.radians(tilt_deg)) + 10 * np.sin(x / 200 + y / 300)
    depth_um = ((np.arange(rows)[:, None] + 0.5) * STEP_UM - surface_um[:, None]).astype(np.float32)
    inside, covered, length_per_mm = np.zeros(shape, bool), np.zeros((frames, width), bool), 0.0
    while covered.mean() < density:
        radius, centre = rng.uniform(*diameter_um) / 2, epidermis_um + rng.uniform(*under_dej_um)
        angle = np.radians(rng.uniform(*angle_deg))
        aside = (y - rng.uniform(0, y.max())) * np.cos(angle) - (x - rng.uniform(0, x.max())) * np.sin(angle)
        frame, column = np.nonzero(np.abs(aside) < radius)
        half = np.sqrt(radius**2 - aside[frame, column] ** 2)
        inside[frame, :, column] |= np.abs(depth_um[frame, :, column] - centre) < half[:, None]
        covered[frame, column] = True
        length_per_mm += 1000 * len(frame) / covered.size / (2 * radius)

    flow = inside.astype(np.float32)
    for row in range(1, rows):
        flow[:, row] = np.maximum(flow[:, row], np.minimum(flow[:, row - 1], tail) * np.exp(-STEP_UM / 800))
    if grainy:
        flow *= rng.standard_exponential(shape, np.float32)
    if blur_px:
        flow = ndimage.gaussian_filter(flow, (0, blur_px, blur_px))
    flow = contrast * flow + NOISES[noise](rng, shape)
    light = 1 + 400 * (depth_um > 0) * np.exp(-np.abs(depth_um) / 220) * np.where(depth_um > epidermis_um, 3, 1)
    structure = (45 + 4 * 10 * np.log10(light * rng.standard_gamma(2, shape, np.float32) / 2)).clip(0, 255)

    at_depth = np.bincount((depth_um[inside] / STEP_UM).astype(int), minlength=1)
    plexus_um = STEP_UM * np.argmax(at_depth >= at_depth.max() / 2)
    layers = skinoct.Layers(surface_um / STEP_UM, (surface_um + epidermis_um) / STEP_UM)
    return Tubes(structure.astype(np.uint8), flow, layers, inside, covered.mean(), plexus_um, length_per_mm)


@pytest.fixture(scope="session")
def tubes():
    return make_tubes


@pytest.fixture(scope="session")
def usual():
    return make_tubes()
