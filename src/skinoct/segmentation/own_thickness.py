"""A frame's own usual thickness, on which the published methods centre their search for the DEJ.

A prior that is fixed at the thickness of other people's skin pulls every reading towards that. With no prior at all,
edges in the deeper dermis win.
"""

import cv2
import numpy as np

from skinoct.layers import Depths, Floats
from skinoct.segmentation.grid import resized
from skinoct.segmentation.search_band import rows_under

# The thin skin that the built-in models look for, as physical thickness.
THINNEST_UM, THICKEST_UM = 30.0, 400.0
# Rises are sought in columns of this width, after Gaussian smoothing in depth and across.
COLUMN_UM, BLUR_UM = 35.0, (5.5, 60.0)
# Speckle alone rises by this many standard deviations. For each one more, every µm uses up this much of the chance
# that the DEJ lies deeper.
SPECKLE_DEVIATIONS, CHANCE_PER_UM = 0.5, 0.2
SD_PER_MEDIAN_DEVIATION = 1.48
# As standard deviations of the logarithm: thicknesses that count as one layer's, and the pull of that layer's edges.
SAME_LAYER, NEAR_LAYER = 0.3, 0.3


def first_rise(image: Floats, surface: Depths, step_um: tuple[float, float]) -> float:
    """The rows from `surface` to the DEJ, taken as the first depth under the entrance peak where `image` rises.

    Examples
    --------
    >>> image = np.repeat([0, 1, 0.4, 0.6, 0.3, 0.9], [10, 3, 27, 45, 10, 25])[:, None] * np.ones(50, np.float32)
    >>> round(first_rise(image.astype(np.float32), np.full(50, 10.0), (4.4, 4.4)))
    30
    """
    depth_um, lateral_um = step_um
    columns = max(round(image.shape[1] * lateral_um / COLUMN_UM), 1)
    rows = int(THICKEST_UM / depth_um) + 2
    band = resized(rows_under(image, surface, rows), rows, columns)
    smooth = cv2.GaussianBlur(band, (0, 0), sigmaX=BLUR_UM[1] / COLUMN_UM, sigmaY=BLUR_UM[0] / depth_um)
    rise = np.gradient(smooth, axis=0)
    past_peak = int(np.argmax(rise.mean(axis=1) < 0))
    start = max(past_peak, int(THINNEST_UM / depth_um))
    deviation = SD_PER_MEDIAN_DEVIATION * np.median(np.abs(rise[start:] - np.median(rise[start:])))
    deviations = rise / max(deviation, 1e-3 * np.ptp(rise), 1e-9)
    chance = CHANCE_PER_UM * depth_um * np.maximum(deviations - SPECKLE_DEVIATIONS, 0)
    chance[:start] = 0
    first = -np.diff(np.exp(-chance.cumsum(axis=0)), axis=0, prepend=1)
    return usual_depth(first.mean(axis=1), chance.mean(axis=1))


def usual_depth(votes: Floats, strength: Floats) -> float:
    """The mean row, by `strength`, of the layer with most `votes`. Both are by row under the surface."""
    logs = np.log(np.arange(len(votes)) + 0.5)
    layer = logs[np.argmax(np.exp(-0.5 * ((logs[:, None] - logs) / SAME_LAYER) ** 2).dot(votes))]
    weights = np.exp(-0.5 * ((logs - layer) / NEAR_LAYER) ** 2) * (strength + 1e-12)
    return float(np.exp(np.average(logs, weights=weights)))
