"""One frame's flow and structure in cells, and the zones of the skin that its cells lie in."""

from dataclasses import dataclass

import cv2
import numpy as np

from skinoct.layers import Floats
from skinoct.scan import Scan
from skinoct.vessels.cells import CELL_UM, Grid, Mask
from skinoct.vessels.noise import ROUNDING

# Vessel density is that of this slab under the DEJ.
SLAB_UM = 500.0
# The surface's own reflection reaches this far into the smoothed cells.
ENTRANCE_UM = 30.0
# Capillary loops rise above the DEJ's line, but not into this upper share of the epidermis.
AVASCULAR_SHARE = 0.5
# Each filter is three cells a side.
SMOOTHING, MEAN = np.array([1, 2, 1], np.float32) / 4, np.full(3, 1 / 3, np.float32)
NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class FlowCells:
    """Each is ([frames,] depths, cells across). `level` is the structure's, smoothed.

    `avascular` is the upper epidermis, `vascular` all that is below it, and `slab` the part of that whose density is
    measured. None of the three has a cell whose smoothed flow is unknown. `blank` is the patches that have
    only the frame's lowest value, with the cells beside them.
    """

    flow: Floats
    smooth: Floats
    level: Floats
    avascular: Mask
    vascular: Mask
    slab: Mask
    blank: Mask

    @classmethod
    def of(cls, scan: Scan, grid: Grid, frame: int) -> FlowCells:
        assert scan.flow is not None
        band, top = grid.band(scan.flow[frame], frame)
        flow = grid.cells_of_band(_unmasked(band) if scan.flow.dtype.kind == "f" else band, top, frame)
        smooth = cv2.sepFilter2D(flow, -1, SMOOTHING, SMOOTHING)
        level = cv2.sepFilter2D(grid.cells(scan.pixels[frame], frame), -1, MEAN, MEAN)

        lowest = np.fmin.reduce(flow, axis=None)
        patches = cv2.erode((flow <= lowest + ROUNDING * abs(lowest)).view(np.uint8), NEIGHBOURS)
        blank = cv2.dilate(patches, NEIGHBOURS, iterations=2).view(bool)

        dej, known = grid.dej[frame].astype(np.float32), ~np.isnan(smooth)
        rows, entrance = np.arange(grid.depths, dtype=np.float32)[:, None], ENTRANCE_UM / CELL_UM
        vascular = known & (rows > np.fmax(AVASCULAR_SHARE * dej, entrance))
        slab = vascular & (rows + 0.5 >= dej) & (rows + 0.5 < dej + SLAB_UM / CELL_UM)
        return cls(flow, smooth, level, known & (rows >= entrance) & ~vascular, vascular, slab, blank)


def _unmasked(flow: Floats) -> Floats:
    """Programs mask flow with NaN as well as with 0. Only a column with no number at all is taken for no data."""
    known = np.isfinite(flow)
    if known.all():
        return flow
    return np.where(known, flow, np.where(known.any(axis=0), flow.min(where=known, initial=np.inf), np.float32("nan")))
