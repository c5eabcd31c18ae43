"""From one frame's evidence to ordered boundaries with a confidence, or to nothing."""

import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Depths, Floats
from skinoct.segmentation.confidence import TOLERANCE_UM, share_between
from skinoct.segmentation.grid import WORKING_STEP_UM
from skinoct.segmentation.methods.two_stage import band
from skinoct.segmentation.methods.two_stage.evidence import Evidence
from skinoct.segmentation.model import FramePins, Trace
from skinoct.segmentation.tracing import quantile_depths, smoothed_path

# A buried boundary is read at the mean of these quantiles, which moves smoothly where two depths compete.
LEVELS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
SPREAD_PER_SIGMA = 2.563  # of a Gaussian, between the first and last of LEVELS
# In 1 / rows²: a column whose depth is known to a row holds its own against its neighbours, and vaguer ones do not.
STIFFNESS = 0.7
SEEN = 0.5
# A few columns that look like skin turn up in any picture. A frame needs this share of them, in runs this long.
LEAST_SHARE = 0.2
LEAST_RUN_COLUMNS = 6
# Of the skin in a frame. Thick skin is thick all the way across, so less than this is taken for a mistake.
LEAST_CORNEUM_SHARE = 0.5
LEAST_DEJ_SHARE = 0.35
# Along a DEJ, the mean probability that it shows. Real skin gives 0.85 or more; a phantom seldom passes this.
LEAST_MEAN_SEEN = 0.78
# A line with a mean confidence below this is no better placed than a guess at the usual thickness.
LEAST_CONFIDENCE = 0.15
# The living epidermis under a thick stratum corneum is never thinner. A DEJ that close is the same edge found twice.
LEAST_LIVING_UM = 40.0


def read_boundaries(evidence: Evidence, pins: FramePins) -> Trace:
    depths, confidence = np.empty((2, *evidence.seen.shape))
    guide, reach = evidence.guide, TOLERANCE_UM / WORKING_STEP_UM[0]
    for index, (where, seen, anchors) in enumerate(zip(evidence.where, evidence.seen, pins, strict=True)):
        if anchors:
            where = anchors.bend(where, guide[:, None] + band.CENTRES, evidence.rows, guide)
            where /= where.sum(axis=1, keepdims=True)
        quantiles = band.to_offset(quantile_depths(where, LEVELS))
        if index == 0:
            depths[index] = quantiles[len(LEVELS) // 2] + guide
        else:
            precision = seen * (SPREAD_PER_SIGMA / (quantiles[-1] - quantiles[0])) ** 2
            depths[index] = smoothed_path(quantiles.mean(axis=0) + guide, precision + 1e-6, STIFFNESS)
        top, bottom = band.to_band_rows(depths[index] - guide + np.array([[-reach], [reach]]))
        confidence[index] = share_between(where, top, bottom) * seen
    seen = _seen(evidence.seen, depths, confidence[2])
    # Someone who anchors a boundary can see it.
    seen[1:] |= seen[0] & np.array([[bool(anchors)] for anchors in pins[1:]])
    return Trace(np.where(seen, depths, np.nan), confidence, evidence.rows)


def _seen(probability: Floats, depths: Depths, dej_confidence: Floats) -> NDArray[np.bool_]:
    likely = probability > SEEN
    surface = _long_runs(likely[0])
    surface &= surface.mean() >= LEAST_SHARE
    corneum = _long_runs(likely[1] & surface)
    thick = corneum.sum() >= max(LEAST_CORNEUM_SHARE * surface.sum(), 1)
    dej = likely[2] & surface
    if thick:
        dej &= corneum & (depths[2] - depths[1] > LEAST_LIVING_UM / WORKING_STEP_UM[0])
    dej = _long_runs(dej)
    convincing = (
        dej.sum() >= max(LEAST_DEJ_SHARE * surface.sum(), 1)
        and probability[2, dej].mean() >= LEAST_MEAN_SEEN
        and dej_confidence[dej].mean() >= LEAST_CONFIDENCE
    )
    return np.array([surface, corneum & thick, dej & convincing])


def _long_runs(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    window = np.ones(LEAST_RUN_COLUMNS, int)
    return np.asarray(np.convolve(np.convolve(mask, window, "valid") == LEAST_RUN_COLUMNS, window) > 0)
