"""Working out the lines that a reviewer's click, stroke or span leads to, in its own frame and in those nearby."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skinoct.errors import InputError
from skinoct.layers import BOUNDARIES, Floats, Layers, Mask
from skinoct.outlines import Outline, Part, Point
from skinoct.segmentation import corrections
from skinoct.segmentation.anchors import Anchor
from skinoct.segmentation.registry import ModelChoice
from skinoct.segmentation.spreading import spread
from skinoct.study.results.scan_result import ScanResult
from skinoct.study.state.edits import NO_EPIDERMIS, Correct, Reach, Review

# A click replaces an anchor that is this near.
SAME_PLACE_COLUMNS = 4
# The boundaries that each of these tools takes out of its span.
CLEARED: dict[str, tuple[str, ...]] = {"erase": BOUNDARIES, NO_EPIDERMIS: BOUNDARIES[1:]}
# A stroke that touches another line is kept this far from it, unless more than this share of it lies across.
LEAST_GAP_ROWS, MOST_ACROSS = 0.1, 0.5


def marks(review: Review, frame: int, width: int) -> tuple[list[Anchor], dict[str, Mask]]:
    """The anchors that still hold in a frame, and each boundary's columns that were drawn or erased."""
    anchors: list[Anchor] = []
    by_hand = {name: np.zeros(width, bool) for name in BOUNDARIES}
    for edit in review.corrections.get(frame, ()):
        names, (x, y) = CLEARED.get(edit.action, (edit.boundary,)), edit.points[0]
        is_a_click = edit.action == "anchor"
        near = corrections.span_of(x - SAME_PLACE_COLUMNS, x + SAME_PLACE_COLUMNS, width)
        span = near if is_a_click else edit.span_in(frame, width)
        anchors = [anchor for anchor in anchors if anchor.boundary not in names or not span[anchor.column]]
        if is_a_click:
            anchors.append(Anchor(edit.boundary, min(int(x), width - 1), float(y)))
        else:
            by_hand |= {name: by_hand[name] | span for name in names}
    return anchors, by_hand


def lines_in(frames: Sequence[int], result: ScanResult) -> Layers:
    """The lines of these frames as they now are."""
    automatic = result.automatic_layers()
    return Layers.stacked([result.frame_layers(automatic, frame) for frame in frames])


def from_above(edit: Correct, corners: Sequence[Point], result: ScanResult) -> Correct:
    """The edit as one of a polygon, in all the frames that the polygon reaches."""
    points = np.round(corners, 2).tolist()
    frames = np.flatnonzero(Part.of(Outline("shape", points), result.measured.shape).inside.any(axis=1)).tolist()
    return replace(edit, frame=frames[0], last_frame=frames[-1], points=points, from_above=True)


def cleared(edit: Correct, result: ScanResult) -> Layers:
    """The lines of the edit's frames, with its tool's boundaries taken out of its span."""
    lines, gone = lines_in(edit.frames, result), [edit.span_in(at, result.measured.shape[2]) for at in edit.frames]
    taken = np.isin(BOUNDARIES, CLEARED[edit.action])[:, None, None] & np.array(gone)
    return lines.changed(np.where(taken, np.nan, lines.depths))


def corrected(edit: Correct, result: ScanResult, model: ModelChoice) -> Layers:
    """The lines of the edit's frame after its click or its stroke. One that would give no thickness is refused."""
    (frame,), automatic, width = edit.frames, result.automatic_layers(), result.measured.shape[2]
    lines = result.frame_layers(automatic, frame)
    if edit.action == "draw":
        points = _clear_of_others(np.array(edit.points), lines, edit.boundary)
        lateral_um = result.calibration.working_step_um[1]
        lines = corrections.drawn(lines, edit.boundary, points, lateral_um, automatic.frame(frame))
    elif (
        edit.boundary != "surface"
        and (result.review.bare_in(frame, width) & edit.span_in(frame, width) & np.isnan(lines.dej[0])).any()
    ):
        raise InputError("that is marked as having no epidermis; undo the mark, or use Draw to put the line back")
    else:
        anchors, by_hand = marks(result.review.after([edit]), frame, width)
        lines = corrections.retraced(result.scan().frame(frame), lines, anchors, by_hand[edit.boundary], model.load())
    if np.isnan(lines.surface[0, edit.span_in(frame, width)]).all():
        raise InputError("there is no surface above that to measure a thickness from; choose Surface and draw it first")
    return lines


def reached(edit: Reach, result: ScanResult) -> tuple[Reach, Layers | None]:
    """Carry the last click or stroke into the frames nearby. There are no lines if it moves none.

    Frames that were accepted, edited or excluded stay as they are, and what was marked in them guides those between.
    """
    review, (count, _, width) = result.review, result.measured.shape
    cause = review.history[-1] if review.history else None
    if not isinstance(cause, Correct) or cause.action in CLEARED:
        raise InputError("only a click or a stroke that has just been made can reach the frames nearby")
    (own,), settled = cause.frames, [frame for frame in range(count) if review.source(frame)]
    marked = {frame: _vouched_for(review, frame, cause.boundary, width) for frame in settled}
    # A click's own frame gains from what its neighbours show. A stroke stays exactly as it was drawn.
    fixed = {*settled, *review.exclusions(count)} - ({own} if cause.action == "anchor" else set())
    for frame in review.exclusions(count):
        marked.pop(frame, None)
    moved = spread(result.scan(), result.layers(), cause.boundary, [own], marked, fixed)
    edit = replace(edit, frame=own, moved=sorted(moved))
    return edit, Layers.stacked([moved[frame] for frame in edit.moved]) if moved else None


def _vouched_for(review: Review, frame: int, boundary: str, width: int) -> Mask:
    """The columns in which the reviewer clicked, drew or erased a boundary. Accepting a frame vouches for them all."""
    if not isinstance(review.source(frame), Correct):
        return np.ones(width, bool)
    anchors, by_hand = marks(review, frame, width)
    clicked = [anchor.column for anchor in anchors if anchor.boundary == boundary]
    return by_hand[boundary] | np.isin(np.arange(width), clicked)


def _clear_of_others(points: Floats, lines: Layers, boundary: str) -> Floats:
    """A stroke with a point in each column, held just on its own side of any other line that it touches.

    One that lies mostly across another line is left as it is, to be refused: it was meant for another boundary.
    """
    index, depths = BOUNDARIES.index(boundary), lines.depths[:, 0]
    x, y = points[np.argsort(points[:, 0], kind="stable")].T
    columns = np.flatnonzero(corrections.span_of(x[0], x[-1], depths.shape[1]))
    stroke = np.interp(columns + 0.5, x, y)
    top = np.fmax.reduce(depths[:index, columns], initial=-np.inf) + LEAST_GAP_ROWS
    bottom = np.fmin.reduce(depths[index + 1 :, columns], initial=np.inf) - LEAST_GAP_ROWS
    held = stroke.clip(top, bottom)
    return points if (held != stroke).mean() > MOST_ACROSS else np.column_stack([columns + 0.5, held])
