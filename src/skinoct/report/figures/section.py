"""A part of a B-scan at the skin's own proportions, in which air and tissue each have their scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skinoct.calibration import Calibration, as_numbers
from skinoct.errors import InputError
from skinoct.layers import Depths, Floats, bridged


@dataclass(frozen=True)
class Section:
    """The `rows` and `columns` that are shown of a frame. Lengths are in the unit of the calibration's ruler."""

    calibration: Calibration
    surface: Depths  # with no gaps; at row 0 if the frame has none, so that all of it counts as tissue
    rows: range
    columns: range
    depth_name: str

    @classmethod
    def of(
        cls,
        calibration: Calibration,
        height: int,
        surface: Depths,
        rows: Sequence[float] | None,
        columns: Sequence[float] | None,
    ) -> Section:
        """The crop is widened to whole pixels, and clipped to the frame."""
        one_scale = not calibration.spacing_um or calibration.depth == "as_stated"
        name = "Depth" if one_scale or np.isfinite(surface).any() else "Depth as tissue"
        crop = _within(rows, height, "rows"), _within(columns, len(surface), "columns")
        return cls(calibration, np.nan_to_num(bridged(surface)), *crop, name)

    @property
    def air_row(self) -> float:
        """The height of a row of air."""
        return self.calibration.air_step_um if self.calibration.spacing_um else 1.0

    def depth(self, rows: Floats | float, columns: NDArray[np.int_] | int) -> Floats:
        """How far these points are from the top of the frame, through the air and then the tissue of their A-scans."""
        in_air = np.minimum(rows, self.surface[columns])
        return np.asarray(in_air * self.air_row + (rows - in_air) * self.calibration.ruler.row)

    def place(self, point: Sequence[float]) -> tuple[float, float]:
        """Where a (column, row) is drawn."""
        column, row = point
        return column * self.calibration.ruler.column, float(self.depth(row, min(int(column), len(self.surface) - 1)))

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """The left, right, bottom and top of the smallest box that holds the whole crop."""
        columns, step = np.array(self.columns), self.calibration.ruler.column
        bottom, top = self.depth(self.rows.stop, columns).max(), self.depth(self.rows.start, columns).min()
        return self.columns.start * step, self.columns.stop * step, float(bottom), float(top)

    def picture(self, grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The frame's nearest pixel at each even step of depth down the `extent`; black where the frame has ended."""
        (_, _, bottom, top), columns, tissue_row = self.extent, np.array(self.columns), self.calibration.ruler.row
        count = round((bottom - top) / tissue_row)
        depths = top + (np.arange(count)[:, None] + 0.5) * (bottom - top) / count
        in_air = np.minimum(depths, self.surface[columns] * self.air_row)
        rows = (in_air / self.air_row + (depths - in_air) / tissue_row).astype(int)
        return np.asarray(grey[rows.clip(max=len(grey) - 1), columns] * (rows < len(grey)))


def _within(given: Sequence[float] | None, size: int, name: str) -> range:
    ends = (0, size) if given is None else as_numbers(given)
    if len(ends) != 2 or not (kept := range(max(math.floor(ends[0]), 0), min(math.ceil(ends[1]), size))):
        raise InputError(f"{name} is {given!r}; give (first, end) within the frame's {size} {name}")
    return kept
