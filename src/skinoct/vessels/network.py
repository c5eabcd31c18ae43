"""The length and the width of the vessels that the frames are close enough to resolve, seen from above.

The definitions are those of OCTAVA (Untracht et al., PLoS ONE 16, e0261052, 2021): centre lines by thinning, and a
diameter of twice the distance transform, averaged along each segment.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from skinoct.layers import Floats
from skinoct.vessels.cells import Mask

# A narrower vessel can pass between two frames or fill only one, whatever its true width.
RESOLVED_STEPS = 1.5
# Fine vessels that cross look wide too. Under this share of the vessels' area, that is all that the wide ones are.
LEAST_RESOLVED_SHARE = 0.1
# The picture from above is redrawn with square pixels, this many to the coarser step, and smoothed by this share of
# that step so that its staircase edges grow no spurs.
PIXELS_PER_STEP, SMOOTHING_STEPS = 4, 0.5
# The lengths of a straight and a diagonal link that are unbiased over all directions (Kulpa, 1977).
STRAIGHT, DIAGONAL = 0.948, 1.340
AROUND = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.float32)


@dataclass(frozen=True)
class Network:
    """The diameter is NaN if no vessel is resolved."""

    length_per_mm: float
    diameter_um: float


def narrowest_resolved_um(steps_um: tuple[float, float]) -> float:
    return RESOLVED_STEPS * max(steps_um)


def network_of(covered: Floats, seen: Floats, steps_um: tuple[float, float]) -> Network:
    """`covered` and `seen` are shares from 0 to 1, as (frames, across), at (frame, lateral) steps."""
    from skimage.morphology import skeletonize

    pixel_um = max(max(steps_um) / PIXELS_PER_STEP, min(steps_um))
    vessel = _redrawn(covered, steps_um, pixel_um) >= 0.5
    # Mirrored, so that the field's edge neither cuts a centre line short nor counts as a vessel's wall.
    margin = min(4 * PIXELS_PER_STEP, *vessel.shape)
    padded, field = np.pad(vessel, margin, "symmetric"), (slice(margin, -margin),) * 2
    centre = skeletonize(padded)[field]  # type: ignore[no-untyped-call]
    to_wall = cv2.distanceTransform(padded.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[field]
    diameters_um, lengths_um = _segments(centre, 2 * to_wall)
    diameters_um, lengths_um = diameters_um * pixel_um, lengths_um * pixel_um

    resolved = (diameters_um >= narrowest_resolved_um(steps_um)) & (lengths_um > 0)
    if (diameters_um * lengths_um)[resolved].sum() <= LEAST_RESOLVED_SHARE * covered.sum() * math.prod(steps_um):
        return Network(0.0, math.nan)
    # Crossings and vessels that run side by side look wide, so the median is taken and not the mean.
    diameter_um = np.quantile(diameters_um[resolved], 0.5, weights=lengths_um[resolved], method="inverted_cdf")
    return Network(float(1000 * lengths_um[resolved].sum() / (seen.sum() * math.prod(steps_um))), float(diameter_um))


def _redrawn(shares: Floats, steps_um: tuple[float, float], pixel_um: float) -> Floats:
    rows, columns = (max(round(size * step / pixel_um), 1) for size, step in zip(shares.shape, steps_um, strict=True))
    square = cv2.resize(shares.astype(np.float32), (columns, rows), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.GaussianBlur(square, (0, 0), SMOOTHING_STEPS * max(steps_um) / pixel_um))


def _segments(centre: Mask, widths: Floats) -> tuple[Floats, Floats]:
    """The mean width and the length, in pixels, of each stretch of centre line between branch points."""
    line = centre.astype(np.float32)
    neighbours = cv2.filter2D(line, -1, AROUND, borderType=cv2.BORDER_CONSTANT)
    links = np.array([[DIAGONAL, STRAIGHT, DIAGONAL], [STRAIGHT, 0, STRAIGHT], [DIAGONAL, STRAIGHT, DIAGONAL]])
    lengths = cv2.filter2D(line, -1, links / 2, borderType=cv2.BORDER_CONSTANT)
    stretch = centre & (neighbours < 2.5)
    labels = cv2.connectedComponents(stretch.view(np.uint8))[1][stretch].astype(int) - 1
    return np.bincount(labels, widths[stretch]) / np.bincount(labels), np.bincount(labels, lengths[stretch])
