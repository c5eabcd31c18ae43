"""The skin cut into small cells that follow its surface, so that a row of cells lies at one depth."""

import math
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.calibration import ASSUMED_STEP_UM
from skinoct.compiled import compiled
from skinoct.layers import Depths, Floats, Layers
from skinoct.scan import Scan
from skinoct.values import Pixels

# About twice a skin scanner's resolution. Cell k is centred k of these under its boundary.
CELL_UM = 10.0
# Little light comes back from deeper than this.
UNDER_SURFACE_UM, UNDER_DEJ_UM = 1000.0, 700.0
ABOVE_DEJ_UM = 100.0
DEJ_DEPTHS_UM = np.arange(-ABOVE_DEJ_UM, UNDER_DEJ_UM + CELL_UM, CELL_UM)

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Grid:
    """Where a scan's cells are. Each is `rows` high and `columns` wide, and a frame has `depths` rows of them.

    `surface` is in the scan's rows, and `dej` in cells under the surface. Both are (frames, cells across). `starts` is
    each cell's first column, if the grid has only some of them.
    """

    rows: float
    columns: int
    depths: int
    surface: Depths
    dej: Depths
    starts: NDArray[np.int_] | None = None

    @classmethod
    def of(cls, scan: Scan, layers: Layers, width_um: float = CELL_UM) -> Grid:
        """With no spacing, the assumed one sizes the cells."""
        calibration, (_, height, width) = scan.calibration, scan.pixels.shape
        rows = CELL_UM / (calibration.tissue_step_um if scan.spacing_um else ASSUMED_STEP_UM)
        columns = min(max(round(width_um / calibration.working_step_um[1]), 1), width)
        surface, dej = (narrowed(line, columns) for line in (layers.surface, layers.epidermis_px / rows))
        thickest = min(np.fmax.reduce(dej, axis=None, initial=0), height / rows)
        deepest = max(UNDER_SURFACE_UM / CELL_UM, thickest + UNDER_DEJ_UM / CELL_UM)
        return cls(rows, columns, math.ceil(deepest) + 1, surface, dej)

    @property
    def depths_um(self) -> Floats:
        return np.arange(self.depths) * CELL_UM

    def only(self, across: NDArray[np.int_]) -> Grid:
        """With just these columns of cells, side by side."""
        return replace(self, surface=self.surface[:, across], dej=self.dej[:, across], starts=across * self.columns)

    def band(self, pixels: Pixels, frame: int) -> tuple[Floats, int]:
        """The part of a frame that its cells cover, as floats, and the first row of that part."""
        surface, last = self.surface[frame], len(pixels) - 1
        top = int(np.clip(np.fmin.reduce(surface, initial=last) - self.rows, 0, last))
        bottom = int(np.fmax.reduce(surface, initial=top).clip(top, last) + self.depths * self.rows) + 1
        part = pixels[top:bottom]
        if self.starts is not None:
            part = part.take((self.starts[:, None] + np.arange(self.columns)).ravel(), axis=1)
        return part.astype(np.float32, order="C"), top

    def cells_of_band(self, band: Floats, top: int, frame: int) -> Floats:
        """As `cells`, from what `band` gave."""
        return means_under(narrowed(band, self.columns), self.surface[frame] - top, self.rows, self.depths)

    def cells(self, pixels: Pixels, frame: int) -> Floats:
        """One frame's mean in each cell, as (depths, cells across). NaN where there is no surface or no data."""
        return self.cells_of_band(*self.band(pixels, frame), frame)

    def from_dej(self, cells: NDArray[Any], frame: int) -> Floats:
        """A frame's cells moved so that their rows lie at `DEJ_DEPTHS_UM`. NaN where there is no DEJ."""
        first = self.dej[frame] + 0.5 - ABOVE_DEJ_UM / CELL_UM
        return means_under(cells.astype(np.float32, copy=False), first, 1.0, len(DEJ_DEPTHS_UM))


def narrowed(image: Floats, columns: int) -> Floats:
    """The mean of each run of this many columns. Any that are left over at the right are dropped."""
    across = image.shape[1] // columns
    return np.asarray(cv2.resize(image[:, : across * columns], (across, len(image)), interpolation=cv2.INTER_AREA))


def means_under(image: Floats, line: Depths, step: float, count: int) -> Floats:
    """Means down each column over `count` spans of `step` rows, the first of which is centred on `line`.

    A row that is partly in a span counts in proportion. A span that leaves the image, or has no data in part, is NaN.

    Examples
    --------
    >>> means_under(np.float32([[0], [10], [20], [30]]), np.array([1.5]), 2.0, 2)
    array([[10.],
           [nan]], dtype=float32)
    """
    means = np.full((count, len(line)), np.nan, np.float32)
    _fill_means(image, np.ascontiguousarray(line - step / 2), step, means)
    return means


@compiled()
def _fill_means(image: Floats, tops: Depths, step: float, means: Floats) -> None:
    for span in range(len(means)):
        for column in range(len(tops)):
            start = tops[column] + span * step
            end = start + step
            if start >= 0 and end <= len(image):
                total = 0.0
                for row in range(int(start), math.ceil(end)):
                    total += image[row, column] * (min(end, row + 1.0) - max(start, row))
                mean = total / step
                means[span, column] = mean if math.isfinite(mean) else np.nan
