"""The size of a scan's speckle."""

import math

import cv2
import numpy as np

from skinoct.layers import Floats
from skinoct.measurement.intensity import NEPERS_PER_DB, as_floats, as_logarithmic
from skinoct.scan import Scan, check_scan

# What varies more slowly than this many pixels is structure, not speckle.
STRUCTURE_SIGMA = 12.0
MAX_LAG = 16
# The tissue is taken to be this brightest share of the frame.
TISSUE_SHARE = 0.25


def speckle_size(scan: Scan) -> dict[str, float]:
    """The full width at half maximum of the speckle's autocovariance, in the tissue of the middle frame.

    It is taken on the intensity where the scale is known. On grey values, which are logarithmic, it reads about a
    fifth smaller.

    Parameters
    ----------
    scan : Scan
        One that has not been despeckled.

    Returns
    -------
    dict of str to float
        The size in depth and across, in pixels and in µm. NaN where there is no speckle to measure.

    Examples
    --------
    >>> list(skinoct.speckle_size(skinoct.simulate(1).scan))
    ['speckle_depth_um', 'speckle_lateral_um', 'speckle_depth_px', 'speckle_lateral_px']
    """
    check_scan(scan)
    calibration = scan.calibration
    values = as_floats(scan.pixels[len(scan.pixels) // 2], calibration)
    level = as_logarithmic(values, calibration)
    known = np.isfinite(level)
    level = np.where(known, level, level[known].min() if known.any() else 0)
    trend = cv2.GaussianBlur(level, (0, 0), STRUCTURE_SIGMA)
    tissue = known & (trend >= np.quantile(trend, 1 - TISSUE_SHARE))
    # Near the surface the trend is a mixture of air and tissue.
    steepness = np.hypot(*(cv2.Sobel(trend, -1, *order) for order in ((1, 0), (0, 1))))
    tissue &= steepness <= np.quantile(steepness[tissue], 0.6) if tissue.any() else False
    detail = level - trend
    if calibration.is_absolute:
        detail = np.exp(detail.clip(max=100) * NEPERS_PER_DB)
    depth, lateral = _width(detail, tissue), _width(detail.T, tissue.T)
    sizes = {"depth": (depth, calibration.tissue_step_um), "lateral": (lateral, calibration.lateral_step_um)}
    in_um = {f"speckle_{axis}_um": px * step for axis, (px, step) in sizes.items()}
    return in_um | {f"speckle_{axis}_px": px for axis, (px, _) in sizes.items()}


def _width(detail: Floats, tissue: Floats) -> float:
    """Along the first axis. Between lags, the autocovariance is taken to fall as a Gaussian does."""
    centred = np.where(tissue, detail - detail[tissue].mean(), 0) if tissue.any() else 0 * detail
    variance = float(np.square(centred).sum()) / max(tissue.sum(), 1)
    before = 1.0
    for lag in range(1, min(MAX_LAG, len(detail)) if variance > 1e-9 else 0):
        pairs = max((tissue[lag:] & tissue[:-lag]).sum(), 1)
        now = max(float((centred[lag:] * centred[:-lag]).sum()) / pairs / variance, 1e-3)
        if now < 0.5:
            share = math.log(2 * before) / math.log(before / now)
            return 2 * math.sqrt((lag - 1) ** 2 + share * (2 * lag - 1))
        before = now
    return math.nan
