"""Points that a boundary must pass through, and how they bend any method's evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skinoct.errors import InputError
from skinoct.layers import BOUNDARIES, Depths, Floats, bridged

# A boundary wanders like a random walk: its variance in µm² grows by this for each µm along the skin. The DEJ's
# figure is the one with which anchors mend most on real scans.
WANDER_UM = {"surface": 2.0, "stratum_corneum": 2.0, "dej": 10.0}
# An anchor's pull fades over this distance, so that a correction stays local.
SWAY_UM = 300.0
# An anchor is a click, good to about a pixel.
CLICK_UM = 4.0
# Near an anchor, depths that the evidence rules out get back this share of its peak.
DOUBT = 0.01
# How far along the skin an anchor makes a line certain, bridges a gap, and takes up what tracing left over.
REACH_UM = 150.0


@dataclass(frozen=True)
class Anchor:
    """A point that a boundary must pass through, in the scan's own pixels.

    Parameters
    ----------
    boundary : {"surface", "stratum_corneum", "dej"}
        Which one.
    column : int
        The A-scan, from 0.
    depth : float
        In rows from the top of the frame.
    frame : int
        From 0.

    Examples
    --------
    >>> layers = skinoct.segment(skinoct.simulate(1).scan, anchors=[skinoct.Anchor("dej", column=410, depth=150.0)])
    >>> float(layers.dej[0, 410].round(3))
    150.0
    """

    boundary: str
    column: int
    depth: float
    frame: int = 0


def check_anchors(anchors: Sequence[Anchor], shape: tuple[int, ...]) -> None:
    if isinstance(anchors, Anchor):
        raise InputError("give the anchors in a list, as in anchors=[skinoct.Anchor(boundary, column, depth)]")
    frames, rows, width = shape
    by_column: dict[tuple[int, int], dict[str, float]] = {}
    for each in anchors:
        if not isinstance(each, Anchor):
            raise InputError(f"an anchor is {each!r}; make each with skinoct.Anchor(boundary, column, depth, frame)")
        if each.boundary not in BOUNDARIES:
            raise InputError(f"an anchor is on {each.boundary!r}; use one of {', '.join(BOUNDARIES)}")
        if not (each.frame in range(frames) and each.column in range(width) and 0 <= each.depth <= rows):
            raise InputError(f"the anchor is not on a column of the scan, which is {frames} x {rows} x {width}")
        column = by_column.setdefault((each.frame, each.column), {})
        if column.setdefault(each.boundary, each.depth) != each.depth:
            raise InputError(f"two anchors put the {each.boundary} of column {each.column} at different depths")
        if (np.diff([column[name] for name in BOUNDARIES if name in column]) < 0).any():
            raise InputError(f"the anchors of column {each.column} cross; the surface is above the DEJ")


@dataclass(frozen=True)
class Pins:
    """One boundary's anchors in one frame, left to right, as fractions of its width and height, to fit any grid."""

    across: Floats
    down: Floats
    field_um: tuple[float, float]
    wander_um: float

    @classmethod
    def of(
        cls, anchors: Sequence[Anchor], shape: tuple[int, ...], step_um: tuple[float, float], offset_um: float
    ) -> Pins:
        rows, width = shape
        columns, depths = np.array(sorted({(each.column, each.depth) for each in anchors})).reshape(-1, 2).T
        field_um = rows * step_um[0], width * step_um[1]
        wander_um = WANDER_UM[anchors[0].boundary] if anchors else 0.0
        return cls((columns + 0.5) / width, (depths - offset_um / step_um[0]) / rows, field_um, wander_um)

    def __bool__(self) -> bool:
        return bool(self.across.size)

    def mirrored(self) -> Pins:
        return Pins(1 - self.across[::-1], self.down[::-1], self.field_um, self.wander_um)

    def on_grid(self, rows: int, width: int) -> tuple[Floats, Floats]:
        """Whole columns, and depths in rows."""
        return (self.across * width).astype(int), self.down * rows

    def nearness(self, width: int, reach_um: float = REACH_UM) -> Floats:
        """Each column gets 1 at an anchor, falling to 0 at `reach_um` from the nearest."""
        if not self:
            return np.zeros(width)
        return np.clip(1 - np.minimum(*self._distances_um(width)) / reach_um, 0, 1)

    def bend(self, evidence: Floats, depths: Floats, rows: int, follow: Depths | float = 0.0) -> Floats:
        """`evidence` of (width, samples) at `depths` on a grid of `rows`, given that the boundary meets the anchors.

        Between anchors the boundary is expected to keep its distance from `follow`. Each column keeps its peak value.
        """
        if not self:
            return evidence
        width = len(evidence)
        columns, pinned = self.on_grid(rows, width)
        follow = np.broadcast_to(follow, width)
        expected = follow + np.interp(np.arange(width), columns, pinned - follow[columns])
        left, right = self._distances_um(width)
        variance = (CLICK_UM**2 + self.wander_um / (1 / (left + 1) + 1 / (right + 1))) * (rows / self.field_um[0]) ** 2
        peak = np.maximum(evidence.max(axis=1, keepdims=True), 1e-6)
        sway = np.exp(-((np.minimum(left, right) / SWAY_UM) ** 2))[:, None]
        log = np.log(evidence + peak * (DOUBT * sway**4 + 1e-9))
        log = log - 0.5 * sway * (depths - expected[:, None]) ** 2 / variance[:, None]
        return (peak * np.exp(np.maximum(log - log.max(axis=1, keepdims=True), -50))).astype(evidence.dtype)

    def through(self, line: Depths, rows: int) -> Depths:
        """`line` moved the last bit, near each anchor, to meet it exactly, and drawn where it had a gap there."""
        if not self:
            return line
        columns, pinned = self.on_grid(rows, len(line))
        everywhere, near = np.arange(len(line)), self.nearness(len(line))
        whole = bridged(line) if np.isfinite(line).any() else np.interp(everywhere, columns, pinned)
        moved = whole + near * np.interp(everywhere, columns, pinned - whole[columns])
        moved[columns] = pinned
        return np.where(np.isfinite(line) | (near > 0), moved, np.nan)

    def _distances_um(self, width: int) -> tuple[Floats, Floats]:
        """From each column to the nearest anchor on its left, and on its right; infinite where there is none."""
        everywhere = np.arange(width)
        columns = np.r_[-np.inf, self.on_grid(1, width)[0], np.inf]
        after = np.searchsorted(columns, everywhere)
        step_um = self.field_um[1] / width
        return (everywhere - columns[after - 1]) * step_um, (columns[after] - everywhere) * step_um


def ordered(depths: Depths, held: Floats) -> Depths:
    """Where two boundaries cross, the lower one is unknown, unless it is `held` by an anchor."""
    for upper, lower in ((0, 1), (0, 2), (1, 2)):
        crossed = depths[upper] > depths[lower]
        depths[upper, crossed & held[lower]] = np.nan
        depths[lower, crossed & ~held[lower]] = np.nan
    return depths
