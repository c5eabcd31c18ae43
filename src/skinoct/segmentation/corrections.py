"""A reviewer's changes to one frame's boundaries. Each leaves the rest of the frame exactly as it was."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skinoct.errors import InputError
from skinoct.layers import BOUNDARIES, Depths, Floats, Layers, span_around
from skinoct.scan import Scan
from skinoct.segmentation.anchors import REACH_UM, SWAY_UM, Anchor, ordered
from skinoct.segmentation.model import Model
from skinoct.segmentation.pipeline import LandmarkChoice, segment
from skinoct.segmentation.settings import Settings

# The new trace replaces the line this far from a click, and has faded into the old line at twice that.
REPLACED_UM = 1.5 * SWAY_UM
# Further off, it replaces the line until the two come this close, as they do at the edge of a lesion.
SAME_UM = 5.0
# A freehand stroke's ends are joined to the old line over this distance.
JOIN_UM = 60.0


def retraced(
    frame: Scan, lines: Layers, anchors: Sequence[Anchor], by_hand: NDArray[np.bool_], model: Model[Settings]
) -> Layers:
    """`lines` traced again round the last of `anchors`. Columns `by_hand` change only right beside it.

    A span that was marked unmeasurable stays so, unless the click is in it.
    """
    click = anchors[-1]
    index = BOUNDARIES.index(click.boundary)
    _check_order(lines, index, click.column, click.depth)
    used = [each for each in anchors if each.boundary in ("surface", click.boundary)]
    thick = click.boundary == "stratum_corneum" or np.isfinite(lines.stratum_corneum).any()
    landmarks: LandmarkChoice = "physical" if lines.landmarks == "physical" else "traced"
    found = segment(frame, model, used, skin="thick" if thick else lines.skin or "thin", landmarks=landmarks)
    away_um = np.abs(np.arange(len(by_hand)) - click.column) * frame.calibration.working_step_um[1]
    old, new = (each.boundaries[click.boundary][0] for each in (lines, found))
    same = np.abs(new - old) * frame.calibration.working_step_um[0] < SAME_UM
    lesion = span_around(np.isfinite(new) & ~same & ~by_hand, click.column)
    share = np.clip(np.where(by_hand, 1 - away_um / REACH_UM, 2 - away_um / REPLACED_UM), lesion, 1)
    erased = by_hand & np.isnan(old)
    share *= erased[click.column] | ~erased
    line = np.where(np.isnan(old) & (share > 0), new, old + share * np.nan_to_num(new - old))
    sure = share * found.confidence[click.boundary][0] + (1 - share) * lines.confidence[click.boundary][0]
    return _with_line(lines, index, line, sure, found)


def drawn(lines: Layers, boundary: str, points: Floats, lateral_um: float, automatic: Layers) -> Layers:
    """With a stroke of (x, y) `points` in place of that span of `boundary`."""
    old = lines.boundaries[boundary][0]
    centres, (x, y) = np.arange(len(old)) + 0.5, points[np.argsort(points[:, 0], kind="stable")].T
    inside = span_of(x[0], x[-1], len(old))
    stroke, columns = np.interp(centres, x, y), np.flatnonzero(inside)
    _check_order(lines, BOUNDARIES.index(boundary), columns, stroke[columns])
    nearest = np.clip(np.arange(len(old)), columns[0], columns[-1])
    share = np.clip(1 - np.abs(np.arange(len(old)) - nearest) * lateral_um / JOIN_UM, 0, 1)
    line = np.where(inside, stroke, old + share * np.nan_to_num((stroke - old)[nearest]))
    return _with_line(
        lines, BOUNDARIES.index(boundary), line, np.where(inside, 1, lines.confidence[boundary][0]), automatic
    )


def span_of(start: float, end: float, width: int) -> NDArray[np.bool_]:
    """The columns that lie between two x, in either order; at least one."""
    first, last = np.clip(sorted((start, end)), 0, width - 0.5).astype(int)
    return (np.arange(width) >= first) & (np.arange(width) <= last)


def _check_order(lines: Layers, index: int, columns: int | NDArray[np.int_], depths: float | Floats) -> None:
    others = np.array([each[0, columns] for each in lines.boundaries.values()])
    if (others[:index] >= depths).any() or (others[index + 1 :] <= depths).any():
        raise InputError("that is across another boundary; move that one first, or pick it to correct")


def _with_line(lines: Layers, index: int, line: Depths, confidence: Floats, spare: Layers) -> Layers:
    """Where the line is new and has no surface above it, `spare`'s is taken. A line that it crosses becomes unknown."""
    depths = lines.depths
    sure, held = dict(lines.confidence), np.zeros(depths.shape, bool)
    bare = np.isnan(depths[0]) & np.isnan(depths[index]) & np.isfinite(line)
    depths[0, bare], sure["surface"] = spare.surface[bare], np.where(bare, spare.confidence["surface"], sure["surface"])
    depths[index, 0], sure[BOUNDARIES[index]], held[index] = line, confidence, True
    return lines.changed(ordered(depths, held), confidence=sure)
