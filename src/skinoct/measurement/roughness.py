"""Roughness of the surface and undulation of the DEJ: what is left of a height once its form is taken out."""

import math

import cv2
import numpy as np

from skinoct.layers import Floats
from skinoct.measurement.thickness import known_mean

# ISO 4288 gives this cut-off for an Ra of 2 to 10 µm, which is where skin lies.
CUTOFF_UM = 2500.0
# ISO 16610-21: a Gaussian of this many cut-offs' standard deviation passes half of a wave of the cut-off's length.
SIGMA_PER_CUTOFF = math.sqrt(math.log(2) / 2) / math.pi
RZ_SEGMENTS = 5
MIN_PROFILE_COLUMNS = 20
# An areal form and the jitter between frames cannot be told from fewer.
MIN_AREA_FRAMES = 5
# Above this, frames have moved against each other by enough to add to Sq, and each is levelled on its own.
STILL_JITTER_UM = 1.5
# The powers of the frame and of the column.
QUADRATIC_TERMS = ((0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (2, 0))


def profile_relief(heights: Floats, step_um: float) -> Floats:
    """Each row of `heights` less its least-squares parabola and its waves longer than the cut-off.

    Examples
    --------
    >>> tilted = 0.3 * np.arange(500.0)[None]
    >>> float(np.abs(profile_relief(tilted, 4.4)).max().round(6))
    0.0
    """
    level = _without_parabolas(heights)
    return level - _waviness(level, step_um, None)


def areal_relief(heights: Floats, step_um: float, frame_step_um: float, height_step_um: float) -> Floats:
    """`heights` less a quadratic form and waves longer than the cut-off, in both directions; NaN if no volume."""
    known = np.isfinite(heights)
    if known.any(axis=1).sum() < MIN_AREA_FRAMES or known.sum() < MIN_PROFILE_COLUMNS or math.isnan(frame_step_um):
        return np.full_like(heights, np.nan)
    if _jitter(heights) * height_step_um > STILL_JITTER_UM:
        level = _without_parabolas(heights)
    else:
        level = _without_quadratic_form(heights)
    return level - _waviness(level, step_um, frame_step_um)


def mean_deviation(relief: Floats) -> Floats:
    """Ra of each row."""
    return known_mean(np.abs(relief))


def rms_deviation(relief: Floats) -> Floats:
    """Rq of each row."""
    return np.sqrt(known_mean(relief**2))


def mean_peak_to_valley(relief: Floats) -> Floats:
    """Rz of each row: the mean range within each of five equal lengths of its measured part."""
    result = np.full(len(relief), np.nan)
    for index, row in enumerate(relief):
        if (known := row[np.isfinite(row)]).size >= RZ_SEGMENTS:
            result[index] = np.mean([np.ptp(part) for part in np.array_split(known, RZ_SEGMENTS)])
    return result


def length_ratio(relief: Floats, step: float) -> Floats:
    """Each row's length along its curve over its straight length; `step` is in the unit of `relief`."""
    return known_mean(np.hypot(1, np.diff(relief) / step))


def frame_steps(heights: Floats) -> Floats:
    """How far the whole of each frame lies from the one before it, as (frames - 1,)."""
    return known_mean(np.diff(heights, axis=0))


def _jitter(heights: Floats) -> float:
    """The standard deviation of frame offsets that are independent from frame to frame. Smooth relief hardly counts."""
    # A fourth difference multiplies white noise's variance by 1 + 16 + 36 + 16 + 1.
    return float(np.sqrt(known_mean(np.diff(frame_steps(heights), 3) ** 2) / 70))


def _powers(size: int, count: int) -> Floats:
    """(size, count): the places from -1 to 1, to the powers from 0 up."""
    return np.vander(np.linspace(-1, 1, size), count, increasing=True)


def _without_parabolas(rows: Floats) -> Floats:
    """Each row less its own. The least-squares equations need only the sums of the powers over its known columns."""
    known, across, power = np.isfinite(rows), _powers(rows.shape[1], 5), np.arange(3)
    equations = (known @ across)[:, power[:, None] + power]
    weights = np.linalg.pinv(equations) @ (np.where(known, rows, 0) @ across[:, :3])[..., None]
    weights[known.sum(axis=1) < MIN_PROFILE_COLUMNS] = np.nan
    return rows - weights[..., 0] @ across[:, :3].T


def _without_quadratic_form(heights: Floats) -> Floats:
    known, (down, across) = np.isfinite(heights), (_powers(size, 5) for size in heights.shape)
    i, j = np.transpose(QUADRATIC_TERMS)
    equations = (down.T @ known @ across)[i[:, None] + i, j[:, None] + j]
    weights = np.linalg.pinv(equations) @ (down.T @ np.where(known, heights, 0) @ across)[i, j]
    return heights - (down[:, i] * weights) @ across[:, j].T


def _waviness(level: Floats, step_um: float, frame_step_um: float | None) -> Floats:
    """The Gaussian mean of the known heights, so that gaps and ends need no invented values."""
    across = _kernel(step_um, level.shape[1]).T
    down = _kernel(frame_step_um, len(level)) if frame_step_um else np.ones((1, 1))

    def blurred(values: Floats) -> Floats:
        once = cv2.filter2D(values, -1, across, borderType=cv2.BORDER_CONSTANT)
        return np.asarray(cv2.filter2D(once, -1, down, borderType=cv2.BORDER_CONSTANT))

    known = np.isfinite(level)
    return blurred(np.where(known, level, 0)) / np.where(known, blurred(known.astype(float)), np.nan)


def _kernel(step_um: float, size: int) -> Floats:
    sigma = SIGMA_PER_CUTOFF * CUTOFF_UM / step_um
    return np.asarray(cv2.getGaussianKernel(2 * min(math.ceil(3.5 * sigma), size) + 1, sigma))
