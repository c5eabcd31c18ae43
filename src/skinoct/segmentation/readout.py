"""From one frame's evidence to ordered boundaries with a confidence, or to nothing."""

import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Depths, Floats
from skinoct.segmentation import band
from skinoct.segmentation.evidence import Evidence
from skinoct.segmentation.grid import WORKING_STEP_UM
from skinoct.segmentation.tracing import quantile_depths, smoothed_path

# A buried boundary is read at the mean of these quantiles, which moves smoothly where two depths compete.
LEVELS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
SPREAD_PER_SIGMA = 2.563  # of a Gaussian, between the first and last of LEVELS
# In 1 / rows²: a column whose depth is known to a row holds its own against its neighbours, and vaguer ones do not.
STIFFNESS = 0.7
# Confidence is the probability that the boundary lies within this distance of the line.
TOLERANCE_UM = 15.0
SEEN = 0.5
# A few columns that look like skin turn up in any picture. A frame needs this share of them, in runs this long.
LEAST_SHARE = 0.2
LEAST_RUN_COLUMNS = 6
# Of the skin in a frame. Thick skin is thick all the way across, so less than this is taken for a mistake.
LEAST_CORNEUM_SHARE = 0.5
LEAST_DEJ_SHARE = 0.35
# The living epidermis under a thick stratum corneum is never thinner. A DEJ that close is the same edge found twice.
LEAST_LIVING_UM = 40.0


def read_boundaries(evidence: Evidence) -> tuple[Depths, Floats]:
    """Physical depths in working rows, NaN where unseen, and confidences; both (boundaries, width)."""
    depths, confidence = np.empty((2, *evidence.seen.shape))
    for index, where in enumerate(evidence.where):
        quantiles = band.to_offset(quantile_depths(where, LEVELS))
        if index == 0:
            depths[index] = quantiles[len(LEVELS) // 2] + evidence.guide
        else:
            precision = evidence.seen[index] * (SPREAD_PER_SIGMA / (quantiles[-1] - quantiles[0])) ** 2
            depths[index] = smoothed_path(quantiles.mean(axis=0) + evidence.guide, precision + 1e-6, STIFFNESS)
        confidence[index] = _probability_near(where, depths[index] - evidence.guide) * evidence.seen[index]
    depths[1:] = np.maximum(depths[1:], depths[0])
    return np.where(_seen(evidence.seen > SEEN, depths), depths, np.nan), confidence


def _probability_near(where: Floats, offset: Floats) -> Floats:
    reach = TOLERANCE_UM / WORKING_STEP_UM[0]
    top, bottom = band.to_band_rows(offset + np.array([[-reach], [reach]])).astype(np.float32)[..., None]
    rows = np.arange(band.ROWS, dtype=np.float32)
    return np.asarray(np.einsum("cr,cr->c", where, np.clip(bottom - rows, 0, 1) - np.clip(top - rows, 0, 1)))


def _seen(likely: NDArray[np.bool_], depths: Depths) -> NDArray[np.bool_]:
    surface = _long_runs(likely[0])
    surface &= surface.mean() >= LEAST_SHARE
    corneum = _long_runs(likely[1] & surface)
    thick = corneum.sum() >= max(LEAST_CORNEUM_SHARE * surface.sum(), 1)
    dej = likely[2] & surface
    if thick:
        dej &= corneum & (depths[2] - depths[1] > LEAST_LIVING_UM / WORKING_STEP_UM[0])
    dej = _long_runs(dej)
    return np.array([surface, corneum & thick, dej & (dej.sum() >= LEAST_DEJ_SHARE * surface.sum())])


def _long_runs(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    window = np.ones(LEAST_RUN_COLUMNS, int)
    return np.asarray(np.convolve(np.convolve(mask, window, "valid") == LEAST_RUN_COLUMNS, window) > 0)
