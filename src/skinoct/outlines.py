"""Parts of a scan as it is seen from above, and which A-scans lie in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skinoct.calibration import Calibration, as_numbers
from skinoct.errors import InputError
from skinoct.layers import Floats, Mask

Point = tuple[float, float]

EVERYTHING_ELSE = "Everything else"
MOST_CORNERS, FARTHEST_PX = 2000, 1e6
# Frames lie far apart, so an area is summed over about this many lines, however few frames the scan has.
AREA_LINES = 1000


@dataclass(frozen=True)
class Outline:
    """A named part of a scan as it is seen from above, such as a lesion.

    Column c spans [c, c + 1) and frame f spans [f, f + 1). An A-scan is inside if its centre is, so outlines that
    share an edge share no A-scan.

    Parameters
    ----------
    name : str
        What it is called in the tables.
    polygon : sequence of (float, float), optional
        Its corners as (column, frame), in pixels. They may lie outside the scan.
    columns : (float, float), optional
        In place of a polygon, the start and the end of a span that is the same in every frame.

    Examples
    --------
    >>> skinoct.Outline("lesion", [(0, 0), (4, 0), (0, 2)]).mask(2, 4).astype(int)
    array([[1, 1, 1, 0],
           [1, 0, 0, 0]])
    >>> skinoct.Outline("lesion", columns=(1, 3)).mask(1, 4).astype(int)
    array([[0, 1, 1, 0]])
    """

    name: str
    polygon: Sequence[Sequence[float]] | None = None
    columns: Sequence[float] | None = None

    def __post_init__(self) -> None:
        check_name(self.name, "an outline")
        if (self.polygon is None) == (self.columns is None):
            raise InputError("an outline needs either a polygon of (column, frame) corners, or columns=(start, end)")
        if self.polygon is not None:
            if not hasattr(self.polygon, "__len__") or not 3 <= len(self.polygon) <= MOST_CORNERS:
                raise InputError(f"an outline's polygon needs 3 to {MOST_CORNERS} corners, each as (column, frame)")
            corners = tuple(as_point(corner, "a corner", "(column, frame)") for corner in self.polygon)
            object.__setattr__(self, "polygon", corners)
            return
        start, end = as_point(self.columns, "a span", "(start, end)")
        if start >= end:
            raise InputError(f"the span is {self.columns}; give its start and then its end")
        object.__setattr__(self, "columns", (start, end))

    def corners(self, frames: int) -> Floats:
        """The (column, frame) of each corner, in a scan of this many frames."""
        if self.columns is None:
            return np.array(self.polygon)
        start, end = self.columns
        return np.array([(start, 0), (end, 0), (end, frames), (start, frames)])

    def mask(self, frames: int, width: int, lines_per_frame: int = 1) -> Mask:
        """Whether each A-scan of a scan of this size is inside, as (frames, width), or with more lines to a frame."""
        (x, y), lines = self.corners(frames).T, (np.arange(frames * lines_per_frame) + 0.5) / lines_per_frame
        # Each edge runs from its earlier frame, so that two outlines which share it round it alike.
        edges = np.array([x, y, np.roll(x, 1), np.roll(y, 1)])
        x0, y0, x1, y1 = np.where(edges[1] <= edges[3], edges, np.roll(edges, 2, axis=0))
        line, edge = np.nonzero((y0 <= lines[:, None]) & (lines[:, None] < y1))
        crossing = x0[edge] + (lines[line] - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
        turns = np.zeros((len(lines), width + 1), bool)
        np.logical_xor.at(turns, (line, np.ceil(crossing - 0.5).clip(0, width).astype(int)), True)
        return np.logical_xor.accumulate(turns[:, :width], axis=1)


@dataclass(frozen=True)
class Part:
    """All that lies in any of the `outlines` of a scan with this many `frames` and columns, or else all the rest."""

    name: str
    outlines: tuple[Outline, ...]
    frames: int
    width: int
    is_the_rest: bool = False

    @classmethod
    def of(cls, outline: Outline, shape: tuple[int, ...]) -> Part:
        """The part of a scan of this shape that a user's outline holds. One that holds no A-scan is refused."""
        if not isinstance(outline, Outline):
            raise InputError(f"an Outline is needed, not {type(outline).__name__}; make one with skinoct.Outline")
        part = cls(outline.name, (outline,), shape[0], shape[2])
        if not part.inside.any():
            raise InputError(
                f"the outline {outline.name!r} holds no A-scan of the {shape[0]} frame(s) of {shape[2]} columns; "
                "make it larger, or move it into the scan"
            )
        return part

    @cached_property
    def inside(self) -> Mask:
        return self._mask(1)

    def _mask(self, lines_per_frame: int) -> Mask:
        drawn = np.zeros((self.frames * lines_per_frame, self.width), bool)
        for outline in self.outlines:
            drawn |= outline.mask(self.frames, self.width, lines_per_frame)
        return drawn ^ self.is_the_rest

    def size(self, calibration: Calibration) -> dict[str, float]:
        """Its cells under the headings of `columns.OUTLINE`. One B-scan has no area."""
        lines_per_frame = max(AREA_LINES // self.frames, 1)
        column_mm, frame_mm = calibration.lateral_step_um / 1000, calibration.frame_step_um / 1000
        area_mm2 = np.count_nonzero(self._mask(lines_per_frame)) / lines_per_frame * column_mm * frame_mm
        return {
            "outline_area_mm2": float(area_mm2) if self.frames > 1 else np.nan,
            "outline_width_mm": float(self.inside.sum(axis=1).max() * column_mm),
            "outline_a_scans": int(self.inside.sum()),
        }


def parts_of(outlines: Sequence[Outline], shape: tuple[int, ...]) -> list[Part]:
    """A part for each name among the outlines, and then one for everything else."""
    names = dict.fromkeys(outline.name for outline in outlines)
    parts = [
        Part(name, tuple(outline for outline in outlines if outline.name == name), shape[0], shape[2]) for name in names
    ]
    rest = Part(EVERYTHING_ELSE, tuple(outlines), shape[0], shape[2], is_the_rest=True)
    return [*parts, rest] if parts else []


def as_point(given: object, what: str, form: str) -> Point:
    numbers = () if isinstance(given, str) else as_numbers(given)
    if len(numbers) != 2 or max(map(abs, numbers)) > FARTHEST_PX:
        raise InputError(f"{what} is {given!r:.60}; give it as {form}, in pixels")
    return numbers[0], numbers[1]


def check_name(name: object, what: str) -> None:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"{what} needs a name as its first argument, not {name!r:.60}")
