"""What the two networks see in one frame: first the surface in the whole frame, then the layers in a band under it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Floats
from skinoct.segmentation import band
from skinoct.segmentation.grid import COARSE, ROW_MULTIPLE, resized
from skinoct.segmentation.model import Model
from skinoct.segmentation.tracing import cheapest_path, quantile_depths

# In nats, for each coarse row that the surface climbs between columns, and for a leap such as onto a probe's rim.
SURFACE_STEP_COST = 0.25
SURFACE_JUMP_COST = 12.0
LEAST_PROBABILITY = 1e-5
# The second look stretches the band until the epidermis is this many rows thick, within the range seen in training.
USUAL_ROWS = 25.0
STRETCH_RANGE = (0.6, 1.6)


@dataclass(frozen=True)
class Evidence:
    """On the working grid, with the boundaries in the order of `BOUNDARIES`."""

    guide: Floats  # (width,): the depth that the band is flattened to
    where: Floats  # (boundaries, width, band rows): sums to 1 down each column
    seen: Floats  # (boundaries, width): probability that the boundary exists and shows
    texture: Floats  # (width,): the upper dermis's brightness, by which neighbouring frames are aligned


def gather_evidence(image: Floats, model: Model, alone: bool = True) -> Evidence:
    """The networks always see the brighter side on the right, so a mirrored scan gives exactly the mirrored result."""
    brightness = image.mean(axis=0)
    if brightness @ np.linspace(-1, 1, len(brightness)) >= 0:
        return _gather(image, model, alone)
    found = _gather(np.asarray(cv2.flip(image, 1)), model, alone)
    return Evidence(found.guide[::-1], found.where[:, ::-1].copy(), found.seen[:, ::-1], found.texture[::-1].copy())


def _gather(image: Floats, model: Model, alone: bool) -> Evidence:
    rows, width = image.shape
    padded = cv2.copyMakeBorder(image, 0, -rows % ROW_MULTIPLE, 0, 0, cv2.BORDER_CONSTANT)
    coarse = resized(np.asarray(padded), len(padded) // COARSE, width // COARSE)
    (where,), (surface_seen,) = model.surface(coarse[None], alone)
    # Columns with no skin in them must not pull the path about.
    cost = cv2.log(where + LEAST_PROBABILITY) * -np.maximum(surface_seen, 0.05)[:, None]
    path = cheapest_path(cost, SURFACE_STEP_COST, SURFACE_JUMP_COST)
    near = np.clip(path[:, None] + np.arange(-2, 3), 0, where.shape[1] - 1)
    centre = np.average(near + 0.5, axis=1, weights=np.take_along_axis(where, near, 1) + LEAST_PROBABILITY)
    depths, surface_seen = resized(np.array([centre * COARSE, surface_seen], np.float32), 2, width)

    guide = band.guide_line(depths)
    flattened = band.band_input(image, guide)
    where, seen = model.band(flattened, alone)
    if seen[1].sum() < 0.5 * seen[0].sum() and seen[2].max() > 0.5:
        where[2] = _dej_at_usual_size(image, guide, where, seen[2] > 0.5, model, alone)
    seen[0] = np.minimum(seen[0], surface_seen)
    return Evidence(guide, where, seen, flattened[0, band.LIT_ROWS].mean(axis=0))


def _dej_at_usual_size(
    image: Floats, guide: Floats, where: Floats, seen: NDArray[np.bool_], model: Model, alone: bool
) -> Floats:
    """A second look at the DEJ of thin skin.

    Where the junction is faint, any network leans towards the thickness that it has met most. Stretching the band until
    the first look's thickness is the usual one turns that into a lean towards this frame's own thickness.
    """
    surface, dej = (band.to_offset(quantile_depths(each, np.array([0.5]))[0]) for each in where[::2])
    stretch = float(np.clip(USUAL_ROWS / max(np.median((dej - surface)[seen]), 1), *STRETCH_RANGE))
    return band.unstretched(model.band(band.band_input(image, guide, stretch), alone)[0][2], stretch)
