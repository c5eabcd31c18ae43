"""What flow looks like where there is none.

Its level and its scatter depend on how bright the tissue is: decorrelation rises as the signal fades, and variance
falls. So both are measured against the structure's level, and what is left of them against depth.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Floats
from skinoct.vessels.cells import Mask

# Flow noise is skewed, so its spread is taken from its upper side: a normal distribution has this quantile at 2 SD.
UPPER_QUANTILE, UPPER_SPREADS = 0.977, 2.0
# The threshold, in spreads above the background. Fine noise passes the least only in specks, which are then dropped.
# Patchy noise passes it in patches, so the threshold rises with the correlation of cells this many rows apart.
LEAST_SPREADS, MOST_SPREADS, SPREADS_PER_CORRELATION, PATCH_ROWS = 2.5, 4.2, 4.0, 4
LEVEL_CODES, MOST_LEVEL_GROUPS, CELLS_PER_LEVEL_GROUP = 4096, 32, 500
ROWS_PER_GROUP, LEAST_CELLS_IN_GROUP = 3, 50
# Of the spread at that level. A depth that is mostly masked must not make its few other cells look like vessels.
LEAST_DEPTH_SPREAD = 0.7
# A spread under this share of the largest value is rounding. Flow with no noise at all is given this much.
ROUNDING, LEAST_SPREAD = 1e-5, 1e-20


@dataclass(frozen=True)
class Noise:
    """`by_level` is the (background, spread) for each code of the structure's level, and `by_depth` the same for each
    row of cells, in units of the first. A vessel is more than `spreads` above the background."""

    level_range: tuple[float, float]
    by_level: Floats
    by_depth: Floats
    spreads: float

    @classmethod
    def of(cls, flow: Floats, level: Floats, used: Mask) -> Noise:
        """From the `used` cells of (frames, depths, cells across), which should hold no vessel and no tail."""
        values, levels = flow[used], level[used]
        level_range = float(np.fmin.reduce(levels)), float(np.fmax.reduce(levels))
        codes = _level_codes(levels, level_range)
        group_of_code = _level_groups(codes)
        least = max(ROUNDING * float(np.abs(values).max()), LEAST_SPREAD)
        by_level = _by_group(values, codes, group_of_code, least)
        standard = (values - by_level[0].take(codes)) / by_level[1].take(codes)

        rows = np.nonzero(used)[1]
        by_depth = _by_group(standard, rows, np.arange(flow.shape[1], dtype=np.uint16) // ROWS_PER_GROUP, 0)
        by_depth[1] = np.maximum(by_depth[1], LEAST_DEPTH_SPREAD)
        left = np.zeros(flow.shape, np.float32)
        left[used] = (standard - by_depth[0].take(rows)) / by_depth[1].take(rows)
        spreads = np.clip(LEAST_SPREADS + SPREADS_PER_CORRELATION * _patchiness(left), LEAST_SPREADS, MOST_SPREADS)
        return cls(level_range, by_level, by_depth, float(spreads))

    def at(self, level: Floats) -> tuple[Floats, Floats]:
        """The background and the spread in each cell of ([frames,] depths, cells across)."""
        codes = _level_codes(level, self.level_range)
        background, spread = self.by_level[0].take(codes), self.by_level[1].take(codes)
        return background + spread * self.by_depth[0, :, None], spread * self.by_depth[1, :, None]


def _level_codes(level: Floats, level_range: tuple[float, float]) -> NDArray[np.intp]:
    """The square root keeps dim levels apart on a linear scale. No data has the lowest code."""
    low, high = level_range
    share = np.fmin(np.fmax((level - low) / (high - low or 1), 0), 1)
    return (np.sqrt(share) * (LEVEL_CODES - 1)).astype(np.intp)


def _level_groups(codes: NDArray[np.intp]) -> NDArray[np.uint16]:
    """Each code's group, by rank, so that no gain or grey scale changes them. They are finer towards either end."""
    counts = np.bincount(codes, minlength=LEVEL_CODES)
    rank = (np.cumsum(counts) - counts / 2) / len(codes)
    groups = np.clip(len(codes) // CELLS_PER_LEVEL_GROUP, 1, MOST_LEVEL_GROUPS)
    return np.minimum(np.arccos(1 - 2 * rank) / np.pi * groups, groups - 1).astype(np.uint16)


def _by_group(values: Floats, keys: NDArray[np.intp], group_of_key: NDArray[np.uint16], least: float) -> Floats:
    """The median and the spread of the values in each key's group, as (2, keys).

    A group with too few values, or with no spread because it is masked, takes its neighbours'.
    """
    groups = group_of_key.take(keys)
    sizes = np.bincount(groups)
    parts = np.split(values[np.argsort(groups, kind="stable")], np.cumsum(sizes)[:-1])
    filled = np.flatnonzero(sizes >= min(LEAST_CELLS_IN_GROUP, int(sizes.max())))
    ordered = (np.sort(parts[group]) for group in filled)
    median, upper = np.array([(each[len(each) // 2], each[int(UPPER_QUANTILE * len(each))]) for each in ordered]).T
    spread = (upper - median) / UPPER_SPREADS
    if not (noisy := spread > least).any():
        return np.array([np.interp(group_of_key, filled, median), np.full(len(group_of_key), least)], np.float32)
    return np.array(
        [np.interp(group_of_key, filled, median), np.interp(group_of_key, filled[noisy], spread[noisy])], np.float32
    )


def _patchiness(standard: Floats) -> float:
    """The correlation of cells that the smoothing does not join."""
    bounded = standard.clip(-UPPER_SPREADS, UPPER_SPREADS)
    upper, lower = bounded[:, :-PATCH_ROWS], bounded[:, PATCH_ROWS:]
    return float((upper * lower).sum() / (np.square(upper).sum() or 1))
