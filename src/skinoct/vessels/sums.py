"""Means against depth, from the surface and from the DEJ, gathered a frame at a time."""

import numpy as np

from skinoct.layers import Floats
from skinoct.vessels.cells import DEJ_DEPTHS_UM, Grid

# A depth has a mean if it has this share of the cells that the fullest depth has. With fewer, it would be the mean of
# whichever corner of the skin is still inside the frame.
LEAST_SHARE = 0.5


class DepthSums:
    """The total and the count of the known cells at each of `depths_um`, as (frames, depths)."""

    def __init__(self, frames: int, depths_um: Floats) -> None:
        self.depths_um = depths_um
        self.totals, self.counts = np.zeros((2, frames, len(depths_um)))

    def add(self, frame: int, cells: Floats) -> None:
        known = ~np.isnan(cells)
        self.totals[frame] = np.where(known, cells, 0).sum(axis=1, dtype=float)
        self.counts[frame] = np.count_nonzero(known, axis=1)

    def by_depth(self, frames: slice = slice(None)) -> Floats:
        totals, counts = self.totals[frames].sum(axis=0), self.counts[frames].sum(axis=0)
        return ratio(totals, np.where(counts >= LEAST_SHARE * counts.max(), counts, 0))

    def in_slab(self, top_um: float, bottom_um: float, frames: slice = slice(None)) -> float:
        rows = (self.depths_um >= top_um) & (self.depths_um < bottom_um)
        return float(ratio(self.totals[frames, rows].sum(), self.counts[frames, rows].sum()))


class Profile:
    """One quantity against depth from each boundary."""

    def __init__(self, grid: Grid) -> None:
        self.grid, frames = grid, len(grid.surface)
        self.surface, self.dej = DepthSums(frames, grid.depths_um), DepthSums(frames, DEJ_DEPTHS_UM)

    def add(self, frame: int, cells: Floats) -> None:
        self.surface.add(frame, cells)
        self.dej.add(frame, self.grid.from_dej(cells, frame))


def ratio(part: Floats | float, whole: Floats | float) -> Floats:
    """NaN, without a warning, where the whole is 0."""
    return part / np.where(whole > 0, whole, np.nan)
