"""The size of a scan's speckle."""

import math
from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Floats
from skinoct.measurement.intensity import as_floats, as_logarithmic
from skinoct.scan import Scan, check_scan

# What varies more slowly than this many pixels, and than this many speckles, is structure.
STRUCTURE_PIXELS, STRUCTURE_SPECKLES = 12.0, 4.0
# Taking the structure off makes coarse speckle look finer, so it is measured again until this little would change.
MOST_ROUNDS, SETTLED = 4, 1.25
# The structure is found on a grid of this many cells to its Gaussian's sigma.
CELLS_IN_SIGMA = 3
# The entrance peak and the scanner's fixed lines are thinner than this.
LINE_CELLS = 7
MAX_LAG = 96
# At this many of its widths from the middle, a Gaussian has fallen to a five-hundredth.
FOOT_WIDTHS = 1.5
# The tissue is taken to be this brightest share of the frame, and of that, this share with fewest lines and edges.
TISSUE_SHARE, FLAT_SHARE = 0.25, 0.8
# The detector's noise is finer than speckle, so tissue must be this far up the frame's range as well.
LEAST_BRIGHTNESS = 0.6
# As a share of the frame's largest value. Less than this is rounding.
LEAST_DETAIL = 1e-5


def speckle_size(scan: Scan) -> dict[str, float]:
    """The full width at half maximum of the autocovariance of the speckle's intensity, in the middle frame's tissue.

    Only the order of the values is used, so grey values give the same size as intensities do.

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
    depth, lateral = speckle_px(as_logarithmic(as_floats(scan.pixels[len(scan.pixels) // 2], calibration), calibration))
    sizes = {"depth": (depth, calibration.tissue_step_um), "lateral": (lateral, calibration.lateral_step_um)}
    in_um = {f"speckle_{axis}_um": px * step for axis, (px, step) in sizes.items()}
    return in_um | {f"speckle_{axis}_px": px for axis, (px, _) in sizes.items()}


def speckle_px(level: Floats) -> tuple[float, float]:
    """In depth and across, of a frame of dB or grey values."""
    known = np.isfinite(level)
    if not known.all():
        level = np.where(known, level, level[known].min() if known.any() else 0)
    sigmas = np.full(2, STRUCTURE_PIXELS)
    for _ in range(MOST_ROUNDS):
        trend, tissue = _structure(level, sigmas)
        tissue &= known
        detail = (level - trend)[tissue]
        if not detail.size or detail.std() <= LEAST_DETAIL * np.abs(trend).max():
            return math.nan, math.nan
        light = np.zeros(level.shape, np.float32)
        light[tissue] = _as_intensity(detail)
        sizes = _width(light, tissue, 0), _width(light, tissue, 1)
        wanted = np.fmax(STRUCTURE_SPECKLES * np.array(sizes), STRUCTURE_PIXELS)
        if (wanted <= SETTLED * sigmas).all():
            break
        sigmas = wanted
    return sizes


def _structure(level: Floats, sigmas: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """The frame's slow trend, and where it is bright and flat. Near the surface it is a mixture of air and tissue."""
    rows, columns = np.ceil(CELLS_IN_SIGMA * np.divide(level.shape, sigmas)).astype(int).tolist()
    cells = cv2.resize(level, (columns, rows), interpolation=cv2.INTER_AREA)
    without_lines = cv2.morphologyEx(cells, cv2.MORPH_OPEN, np.ones((LINE_CELLS, 1), np.uint8))
    trend, body = (cv2.GaussianBlur(each, (0, 0), CELLS_IN_SIGMA) for each in (cells, without_lines))
    darkest, bright, brightest = np.quantile(body, [0.01, 1 - TISSUE_SHARE, 0.99])
    tissue = body >= max(bright, darkest + LEAST_BRIGHTNESS * (brightest - darkest))
    for unevenness in (trend - body, np.hypot(*(cv2.Sobel(trend, -1, *order) for order in ((1, 0), (0, 1))))):
        tissue &= unevenness <= np.quantile(unevenness[tissue], FLAT_SHARE)
    size = level.shape[::-1]
    return cv2.resize(trend, size), cv2.resize(tissue.view(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0


def _as_intensity(values: Floats) -> Floats:
    """In the same order, but distributed exponentially as speckle's intensity is, and about their mean."""
    light = np.empty(len(values), np.float32)
    light[values.argsort()] = -np.log((np.arange(len(values), 0, -1, dtype=np.float32) - 0.5) / len(values))
    return light - light.mean()


def _width(light: Floats, tissue: NDArray[np.bool_], axis: int) -> float:
    """Of the autocovariance's peak, over the slope that the tissue's own pattern lays under it."""
    light, tissue = light.swapaxes(0, axis), tissue.swapaxes(0, axis)
    lags = range(min(MAX_LAG, len(light)))

    @cache
    def covariance(lag: int) -> float:
        pairs = int(np.count_nonzero(tissue[lag:] & tissue[: len(tissue) - lag]))
        return float((light[lag:] * light[: len(light) - lag]).sum()) / max(pairs, 1)

    width = _peak_width(map(covariance, lags), 0.0)
    if not (foot := FOOT_WIDTHS * width) < len(lags) - 1:
        return width
    near = [int(foot), int(foot) + 1]
    return _peak_width(map(covariance, lags), float(np.interp(foot, near, [covariance(lag) for lag in near])))


def _peak_width(covariances: Iterator[float], base: float) -> float:
    """The full width at half the height over `base`. Between lags, the peak is taken to fall as a Gaussian does."""
    height, before = next(covariances) - base, 1.0
    for lag, covariance in enumerate(covariances if height > 0 else (), 1):
        now = max((covariance - base) / height, 1e-3)
        if now < 0.5:
            share = math.log(2 * before) / math.log(before / now)
            return 2 * math.sqrt((lag - 1) ** 2 + share * (2 * lag - 1))
        before = now
    return math.nan
