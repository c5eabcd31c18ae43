"""Distances between points of a B-scan, in the skin's own proportions."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skinoct import columns
from skinoct.calibration import Calibration
from skinoct.errors import InputError
from skinoct.layers import Depths, Layers, bridged, check_layers
from skinoct.outlines import Point, as_point, check_name
from skinoct.scan import Scan, check_scan

NO_SURFACE_ABOVE = "there is no surface in that column to measure a depth from; draw the surface there"
IN_THE_AIR = "the point lies above the surface, so it has no depth under it"
NO_SURFACE = "the frame has no surface to tell air from tissue by; draw the surface"
NO_SPACING = "the pixel size is unknown, so the length is in pixels only"


@dataclass(frozen=True)
class Caliper:
    """A named distance in one B-scan, such as a tumour's depth.

    Parameters
    ----------
    name : str
        What it is called in the tables.
    start : (float, float)
        A point as (column, row). Row r spans the depths [r, r + 1), as it does for `Layers`.
    end : (float, float), optional
        The other point. Without it, the caliper is the depth of `start` under the surface, along the beam.
    frame : int
        The B-scan, counted from 0.

    Examples
    --------
    >>> skinoct.Caliper("tumour depth", start=(410, 180), frame=60)
    Caliper(name='tumour depth', start=(410.0, 180.0), end=None, frame=60)
    """

    name: str
    start: Sequence[float]
    end: Sequence[float] | None = None
    frame: int = 0

    def __post_init__(self) -> None:
        check_name(self.name, "a caliper")
        object.__setattr__(self, "start", as_point(self.start, "a caliper's start", "(column, row)"))
        if self.end is not None:
            object.__setattr__(self, "end", as_point(self.end, "a caliper's end", "(column, row)"))
        if not isinstance(self.frame, int | np.integer) or self.frame < 0:
            raise InputError(f"a caliper's frame is {self.frame!r}; give a whole number, counted from 0")
        object.__setattr__(self, "frame", int(self.frame))

    def ends(self, surface: Depths) -> tuple[Point, Point]:
        """Its two points in a frame with this surface. A depth starts on the surface, whose row may be NaN."""
        column, row = self.start
        if self.end is None:
            return (column, _row_at(surface, column)), (column, row)
        return (column, row), (self.end[0], self.end[1])

    def check_is_in(self, shape: tuple[int, ...]) -> None:
        """Refuse a caliper that reaches outside a scan of this shape."""
        frames, rows, width = shape
        points = filter(None, (self.start, self.end))
        if self.frame >= frames or not all(0 <= column <= width and 0 <= row <= rows for column, row in points):
            raise InputError(
                f"the caliper {self.name!r} is outside the scan, which has {frames} frame(s) of {width} columns and "
                f"{rows} rows"
            )


def measure_calipers(scan: Scan, layers: Layers, calipers: Iterable[Caliper]) -> pd.DataFrame:
    """Measure distances in a scan. They need no DEJ, so a scan that was declined can be measured too.

    Each end is placed along its own A-scan, with the rows above the surface as air and those under it as tissue. If the
    depth is optical, only the part in tissue is therefore divided by the refractive index. Refraction is not corrected.

    Parameters
    ----------
    scan : Scan
        Its calibration gives the lengths. Without a spacing, the columns in µm are NaN.
    layers : Layers
        Its boundaries, of which only the surface is used.
    calipers : iterable of Caliper
        What to measure.

    Returns
    -------
    pandas.DataFrame
        A row for each caliper, with its `name`, its `frame` and its `length_um`. `depth_um` and `width_um` are the
        parts of that length along the beam and across it. `reason` says why a length is NaN.

    Examples
    --------
    >>> scan = skinoct.Scan(np.zeros((200, 100)), spacing_um=(4.2, 10), depth="optical")
    >>> layers = skinoct.Layers(surface=[20.0] * 100, dej=[np.nan] * 100)
    >>> calipers = [skinoct.Caliper("depth", (50, 120)), skinoct.Caliper("slant", (10, 20), (50, 120))]
    >>> skinoct.measure_calipers(scan, layers, calipers)[["name", "length_um", "depth_um", "width_um"]]
        name  length_um  depth_um  width_um
    0  depth      300.0     300.0       0.0
    1  slant      500.0     300.0     400.0
    """
    check_scan(scan)
    check_layers(layers, scan.pixels.shape)
    rows = []
    for caliper in calipers if isinstance(calipers, Iterable) else [calipers]:
        if not isinstance(caliper, Caliper):
            raise InputError(f"a Caliper is needed, not {type(caliper).__name__}; make one with skinoct.Caliper")
        caliper.check_is_in(scan.pixels.shape)
        rows.append(caliper_row(caliper, layers.surface[caliper.frame], scan.calibration))
    return pd.DataFrame(rows, columns=[column.name for column in columns.CALIPER])


def caliper_row(caliper: Caliper, surface: Depths, calibration: Calibration) -> dict[str, str | float]:
    """One caliper's cells under the headings of `columns.CALIPER`, given the surface of its frame."""
    start, end = caliper.ends(surface)
    across, down, reason = abs(end[0] - start[0]), end[1] - start[1], "" if calibration.spacing_um else NO_SPACING
    depth_um = abs(down) * calibration.tissue_step_um
    if caliper.end is None and not down >= 0:
        down, depth_um, reason = math.nan, math.nan, IN_THE_AIR if down < 0 else NO_SURFACE_ABOVE
    elif caliper.end is not None and calibration.spacing_um and calibration.depth != "as_stated":
        if np.isfinite(whole := bridged(surface)).any():
            depth_um = abs(_true_depth_um(end, whole, calibration) - _true_depth_um(start, whole, calibration))
        elif down:
            depth_um, reason = math.nan, NO_SURFACE
    width_um = across * calibration.lateral_step_um
    return {
        "name": caliper.name,
        "frame": caliper.frame,
        "length_um": math.hypot(depth_um, width_um),
        "depth_um": depth_um,
        "width_um": width_um,
        "length_px": math.hypot(down, across),
        "reason": reason,
        **dict(zip(("start_column", "start_row", "end_column", "end_row"), (*start, *end), strict=True)),
    }


def _true_depth_um(point: Point, surface: Depths, calibration: Calibration) -> float:
    """How far a point is from the top of the frame, through the air and then the tissue of its own A-scan."""
    column, row = point
    in_air = min(row, _row_at(surface, column))
    return in_air * calibration.air_step_um + (row - in_air) * calibration.tissue_step_um


def _row_at(line: Depths, column: float) -> float:
    return float(line[min(int(column), len(line) - 1)])
