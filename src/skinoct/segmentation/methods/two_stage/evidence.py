"""What the two networks see in one frame: first the surface in the whole frame, then the layers in a band under it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Floats
from skinoct.segmentation.anchors import Pins
from skinoct.segmentation.graph import Graph
from skinoct.segmentation.grid import COARSE, ROW_MULTIPLE, resized
from skinoct.segmentation.methods.two_stage import band
from skinoct.segmentation.tracing import cheapest_path, quantile_depths

# In nats, for each coarse row that the surface climbs between columns, and for a leap such as onto a probe's rim.
SURFACE_STEP_COST = 0.6
SURFACE_JUMP_COST = 12.0
LEAST_PROBABILITY = 1e-5
# The second look stretches the band until the epidermis is this many rows thick, within the range seen in training.
USUAL_ROWS = 25.0
STRETCH_RANGE = (0.6, 1.6)
FIRST_LOOK_WEIGHT = 0.25
# As a share of the tissue's level for each row: a little more than attenuation and speckle give.
STEEP_FALL = 0.015
# A weak log-normal prior round the frame's own median thickness, which keeps doubtful spans out of the deep dermis.
THICKNESS_LOG_SD = 0.45


@dataclass(frozen=True)
class Networks:
    """Each gives where its boundaries are, as (boundaries, width, depth), and whether they can be seen."""

    surface: Graph
    band: Graph
    second_look: bool


@dataclass(frozen=True)
class Evidence:
    """On the working grid, with the boundaries in the order of `BOUNDARIES`."""

    guide: Floats  # (width,): the depth that the band is flattened to
    where: Floats  # (boundaries, width, band rows): sums to 1 down each column
    seen: Floats  # (boundaries, width): probability that the boundary exists and shows
    texture: Floats  # (width,): the upper dermis's brightness, by which neighbouring frames are aligned
    rows: int


def gather_evidence(image: Floats, networks: Networks, pins: Pins, alone: bool) -> Evidence:
    """The networks always see the brighter side on the right, so a mirrored scan gives exactly the mirrored result."""
    brightness = image.mean(axis=0)
    if brightness @ np.linspace(-1, 1, len(brightness)) >= 0:
        return _gather(image, networks, pins, alone)
    found = _gather(np.asarray(cv2.flip(image, 1)), networks, pins.mirrored(), alone)
    where, texture = found.where[:, ::-1].copy(), found.texture[::-1].copy()
    return replace(found, guide=found.guide[::-1], where=where, seen=found.seen[:, ::-1], texture=texture)


def _gather(image: Floats, networks: Networks, pins: Pins, alone: bool) -> Evidence:
    rows, width = image.shape
    padded = cv2.copyMakeBorder(image, 0, -rows % ROW_MULTIPLE, 0, 0, cv2.BORDER_CONSTANT)
    coarse = resized(np.asarray(padded), len(padded) // COARSE, width // COARSE)
    (where,), (surface_seen,) = networks.surface(coarse[None], alone)
    where = pins.bend(where, (np.arange(where.shape[1]) + 0.5) * COARSE, rows)
    surface_seen = np.maximum(surface_seen, pins.nearness(len(where)), dtype=np.float32)
    # Columns with no skin in them must not pull the path about.
    cost = cv2.log(where + LEAST_PROBABILITY) * -np.maximum(surface_seen, 0.05)[:, None]
    path = cheapest_path(cost, SURFACE_STEP_COST, SURFACE_JUMP_COST)
    near = np.clip(path[:, None] + np.arange(-2, 3), 0, where.shape[1] - 1)
    centre = np.average(near + 0.5, axis=1, weights=np.take_along_axis(where, near, 1) + LEAST_PROBABILITY)
    depths, surface_seen = resized(np.array([centre * COARSE, surface_seen], np.float32), 2, width)

    guide = band.guide_line(depths)
    flattened = band.band_input(image, guide)
    where, seen = networks.band(flattened, alone)
    plausible = _not_dimming(flattened[0])
    where[2] = _summing_to_one(where[2] * plausible)
    if networks.second_look and seen[1].sum() < 0.5 * seen[0].sum() and seen[2].max() > 0.5:
        where[2] = _dej_at_usual_size(image, guide, where, plausible, seen[2] > 0.5, networks, alone)
    seen[0] = np.minimum(seen[0], surface_seen)
    return Evidence(guide, where, seen, flattened[0, band.LIT_ROWS].mean(axis=0), rows)


def _dej_at_usual_size(
    image: Floats,
    guide: Floats,
    where: Floats,
    plausible: Floats,
    seen: NDArray[np.bool_],
    networks: Networks,
    alone: bool,
) -> Floats:
    """A second look at the DEJ of thin skin.

    Where the junction is faint, any network leans towards the thickness that it has met most. Stretching the band until
    the first look's thickness is the usual one turns that into a lean towards this frame's own thickness. The band is
    also mirrored, so that the two looks' chance errors differ.
    """
    surface = _median_offset(where[0], seen)
    stretch = float(np.clip(USUAL_ROWS / max(_median_offset(where[2], seen) - surface, 1), *STRETCH_RANGE))
    mirrored = cv2.flip(image, 1), guide[::-1].copy()
    second = band.unstretched(networks.band(band.band_input(*mirrored, stretch), alone)[0][2], stretch)[::-1]
    second = second * plausible
    both = cv2.exp(FIRST_LOOK_WEIGHT * cv2.log(where[2] + 1e-12) + (1 - FIRST_LOOK_WEIGHT) * cv2.log(second + 1e-12))
    both = _summing_to_one(both)
    relative = np.maximum(band.CENTRES - surface, 1) / max(_median_offset(both, seen) - surface, 1)
    both *= np.exp(-0.5 * (np.log(relative) / THICKNESS_LOG_SD) ** 2)
    return _summing_to_one(both)


def _not_dimming(brightness: Floats) -> Floats:
    """(width, band rows): 1, falling towards 0 where the band dims steeply with depth, as it does not at a DEJ.

    The network alone can take the far edge of a very broad entrance peak for a junction.
    """
    fall = -0.5 * cv2.Sobel(cv2.GaussianBlur(brightness, (0, 0), sigmaX=3, sigmaY=1.5), -1, 0, 1, ksize=1)
    return cv2.exp(np.clip(1 - fall / STEEP_FALL, -20, 0)).T


def _summing_to_one(weights: Floats) -> Floats:
    return weights / weights.sum(axis=1, keepdims=True)


def _median_offset(where: Floats, seen: NDArray[np.bool_]) -> float:
    return float(np.median(band.to_offset(quantile_depths(where, np.array([0.5]))[0, seen])))
