"""What a mean thickness hides: spans with no DEJ, the thickest part, and rete ridges."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skinoct.compiled import compiled
from skinoct.layers import Floats, Layers

Columns = NDArray[np.bool_]

# Healthy skin has shorter gaps than this, at follicles and under hairs.
LEAST_LOST_UM = 350.0
# The thickest part is the greatest median of this many columns, spread evenly over this width.
THICKEST_COLUMNS, THICKEST_OVER_UM = 9, 150.0
# Ridges count in a row of at least this many, each this much thicker than the epidermis beside it, and no further
# apart than this. The follicles of healthy skin are fewer and further apart.
LEAST_RIDGES, LEAST_RIDGE_UM, WIDEST_RIDGE_SPACING_UM = 4, 45.0, 1100.0


def looked_for_dej(layers: Layers, lit: Columns) -> Columns:
    """The columns of well-lit thin skin, in which a DEJ should show."""
    like_thin = np.isfinite(layers.dej).any(axis=1) & np.isnan(layers.stratum_corneum).all(axis=1)
    thin = like_thin if layers.skin is None else layers.skin == "thin"
    return np.asarray(np.reshape(thin, (-1, 1)) & np.isfinite(layers.surface) & (lit | np.isfinite(layers.dej)))


def lost_dej(layers: Layers, looked_for: Columns, lateral_um: float) -> Columns:
    """The columns among `looked_for` that have no DEJ, in spans too wide for a follicle.

    Examples
    --------
    >>> layers = Layers([0] * 6, [9, np.nan, 9, np.nan, np.nan, np.nan])
    >>> lost_dej(layers, np.ones((1, 6), bool), lateral_um=150).astype(int)
    array([[0, 0, 0, 1, 1, 1]])
    """
    window = np.ones((1, round(LEAST_LOST_UM / lateral_um / 2) * 2 + 1), np.uint8)
    missing = (np.isfinite(layers.surface) & np.isnan(layers.dej)).astype(np.uint8)
    # A narrow shadow does not cut a lesion in two, and the dim edges of a wide shadow are no lesion.
    spans = cv2.morphologyEx(missing, cv2.MORPH_OPEN, window, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    lost = looked_for & (spans > 0)
    return np.asarray(lost & (lost.sum(axis=1, keepdims=True) >= window.size))


def thickest(thickness: Floats, lateral_um: float) -> Floats:
    """The thickness of each frame's thickest part, which no stray column can raise.

    Examples
    --------
    >>> thickest(np.array([[10.0] * 20 + [99.0] + [10.0] * 20 + [30.0] * 20]), lateral_um=10)
    array([30.])
    """
    sampled = thickness[:, :: max(round(THICKEST_OVER_UM / THICKEST_COLUMNS / lateral_um), 1)]
    windows = sliding_window_view(np.nan_to_num(sampled, nan=-1), min(THICKEST_COLUMNS, sampled.shape[1]), axis=1)
    greatest = np.sort(windows)[..., (windows.shape[2] - 1) // 2].max(axis=1)
    return np.where(greatest < 0, np.nan, greatest)


def ridge_thicknesses(thickness: Floats, depth_um: float, lateral_um: float) -> Floats:
    """(2, frames): the mean thickness over the papillae, and at the ridges' tips. NaN where no ridges are resolved.

    Examples
    --------
    >>> waves = 30 + 10 * np.cos(np.arange(600) * 2 * np.pi / 100)
    >>> ridge_thicknesses(waves[None], depth_um=4, lateral_um=4).ravel()
    array([20., 40.])
    """
    found = np.full((2, len(thickness)), np.nan)
    for frame, line in enumerate(thickness):
        tips, papillae = _ridges(np.ascontiguousarray(line), LEAST_RIDGE_UM / depth_um).T
        if len(tips) < LEAST_RIDGES:
            continue
        close = np.diff(tips) * lateral_um <= WIDEST_RIDGE_SPACING_UM
        window = np.ones(LEAST_RIDGES - 1, int)
        between = np.flatnonzero(np.convolve(np.convolve(close, window, "valid") == window.size, window))
        if between.size:
            found[:, frame] = line[papillae[between + 1]].mean(), line[tips[np.union1d(between, between + 1)]].mean()
    return found


@compiled()
def _ridges(line: Floats, least: float) -> NDArray[np.int64]:
    """(ridges, 2): the column of each peak that stands `least` over both its sides, and of the trough before it."""
    ridges = np.empty((len(line), 2), np.int64)
    count, trough, peak = 0, -1, -1
    for column in range(len(line)):
        if np.isnan(line[column]):
            continue
        if peak < 0:
            if trough < 0 or line[column] < line[trough]:
                trough = column
            elif line[column] - line[trough] >= least:
                peak = column
        elif line[column] > line[peak]:
            peak = column
        elif line[peak] - line[column] >= least:
            ridges[count, 0], ridges[count, 1] = peak, trough
            count, trough, peak = count + 1, column, -1
    return ridges[:count]
