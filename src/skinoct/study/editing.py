"""Turning what a reviewer asks for into an edit, and giving scans to independent raters."""

import secrets
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat

from skinoct.errors import Conflict, InputError
from skinoct.files import digest
from skinoct.layers import BOUNDARIES, Floats, Layers
from skinoct.measurement.regions import as_regions
from skinoct.segmentation import corrections
from skinoct.segmentation.anchors import Anchor
from skinoct.segmentation.registry import ModelChoice
from skinoct.study.results.scan_result import ScanResult
from skinoct.study.state import raters
from skinoct.study.state.edits import (
    CAUSES,
    OTHER,
    Accept,
    Correct,
    Edit,
    Exclude,
    Include,
    Mark,
    Review,
    Revisit,
    edit_of,
)
from skinoct.study.state.records import ScanRecord, State
from skinoct.tables.typed import folded

# A click replaces an anchor that is this near.
SAME_PLACE_COLUMNS = 4
USUAL_SAMPLE = 30

Coordinate = Annotated[FiniteFloat, Field(ge=-1e6, le=1e6)]
# An edit as it is stored, and any lines that it settles.
Made = tuple[Edit, Layers | None]


class EditRequest(BaseModel):
    """`version` is that of the scan as the reviewer saw it. Without a `frame`, the action is on the whole scan.

    `target` is the revision that an undo or a redo is meant for.
    """

    version: str
    action: Literal[
        "anchor", "draw", "erase", "accept", "exclude", "include", "reset", "roi", "remove_roi", "undo", "redo"
    ]
    who: str = Field(min_length=1, max_length=100)
    frame: int | None = None
    boundary: Literal["surface", "stratum_corneum", "dej"] = "dej"
    points: list[tuple[Coordinate, Coordinate]] = Field([], max_length=20_000)
    text: str = Field("", max_length=500)
    cause: str = OTHER
    roi: int = 0
    target: int | None = None


def version_of(result: ScanResult) -> str:
    return f"{digest(result.measured.folder)}.{result.review.revision}"


def tracer(state: State) -> ModelChoice:
    """The model that follows a click. If the study's own is no longer where it was, the bundled one serves."""
    try:
        return state.settings.model.choice() if state.settings.model else ModelChoice.of()
    except InputError:
        return ModelChoice.of()


def marks(review: Review, frame: int, width: int) -> tuple[list[Anchor], dict[str, NDArray[np.bool_]]]:
    """The anchors that still hold in a frame, and each boundary's columns that were drawn or erased."""
    anchors: list[Anchor] = []
    by_hand = {name: np.zeros(width, bool) for name in BOUNDARIES}
    for edit in review.corrections.get(frame, ()):
        names, (x, y) = BOUNDARIES if edit.action == "erase" else (edit.boundary,), np.array(edit.points).T
        reach = SAME_PLACE_COLUMNS if len(x) == 1 else 0
        span = corrections.span_of(x.min() - reach, x.max() + reach, width)
        anchors = [anchor for anchor in anchors if anchor.boundary not in names or not span[anchor.column]]
        if len(x) == 1:
            anchors.append(Anchor(edit.boundary, int(x[0]), float(y[0])))
        else:
            by_hand |= {name: by_hand[name] | span for name in names}
    return anchors, by_hand


def made(result: ScanResult, request: EditRequest) -> Made:
    """The edit that a request asks for, once it has been checked against the scan as it now is."""
    review, frame = result.review, request.frame
    if request.version != version_of(result):
        raise Conflict
    if frame is not None and frame not in range(result.frame_count):
        raise InputError(f"there is no frame {frame}")
    edit = edit_of(
        request.action,
        revision=review.revision + 1,
        who=raters.rater_of(review) or " ".join(request.who.split()),
        frame=frame,
        step_um=result.calibration.working_step_um,
        boundary=request.boundary,
        points=request.points,
        cause=request.cause,
        reason=" ".join(request.text.split()),
    )
    match edit:
        case Correct():
            return _corrected(edit, request, result)
        case Accept():
            if None in review.excluded or frame in review.excluded:
                raise InputError("it is excluded; include it before you accept it")
            return edit, result.layers() if frame is None else result.frame_layers(result.automatic_layers(), frame)
        case Mark():
            edit = replace(edit, roi=request.roi) if edit.action == "remove_roi" else _marked(edit, request, result)
        case Revisit():
            if not (edits := edit.stacks(review)[0]):
                raise InputError(f"there is nothing to {edit.action}")
            if request.target not in (None, edits[-1].revision):
                raise InputError(f"this scan was edited elsewhere since, so there is nothing of yours to {edit.action}")
        case Exclude():
            if request.cause not in CAUSES or (request.cause == OTHER and not edit.reason):
                raise InputError(f"give a reason for leaving it out: a note, or one of {', '.join(CAUSES[:-1])}")
            edit = replace(edit, frame=None if result.frame_count == 1 else frame)
        case Include():
            frame = None if result.frame_count == 1 else frame
            edit = replace(edit, frame=frame, every_frame=(frame is None and None not in review.excluded) or None)
    return edit, None


def _marked(edit: Mark, request: EditRequest, result: ScanResult) -> Mark:
    frame, points = _place(result, request)
    (left, top), (right, bottom) = np.round([points.min(axis=0), points.max(axis=0)]).astype(int).tolist()
    box = [top, left, bottom - top, right - left]
    as_regions([(frame, *box)], result.scan())
    return replace(edit, box=box, label=" ".join(request.text.split()))


def _corrected(edit: Correct, request: EditRequest, result: ScanResult) -> Made:
    (frame, points), automatic = _place(result, request), result.automatic_layers()
    edit, lines = replace(edit, points=points.tolist()), result.frame_layers(automatic, frame)
    if edit.action == "erase":
        return edit, corrections.erased(lines, points[:, 0].min(), points[:, 0].max())
    if edit.action == "draw":
        lateral_um = result.calibration.working_step_um[1]
        return edit, corrections.drawn(lines, edit.boundary, points, lateral_um, automatic.frame(frame))
    anchors, by_hand = marks(result.review.after([edit]), frame, result.measured.shape[2])
    model = tracer(result.state).load()
    return edit, corrections.retraced(result.scan().frame(frame), lines, anchors, by_hand[edit.boundary], model)


def _place(result: ScanResult, request: EditRequest) -> tuple[int, Floats]:
    """The frame that a tool was used in, and its points, inside the picture."""
    frame, one_point = request.frame, request.action == "anchor"
    if frame is None or not request.points or one_point != (len(request.points) == 1):
        raise InputError(f"{request.action} needs a frame and {'one point' if one_point else 'at least two points'}")
    points, (_, rows, width) = np.array(request.points).round(2), result.measured.shape
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    if right < 0 or left >= width or (one_point and (bottom < 0 or top >= rows)):
        raise InputError("that is outside the scan")
    return frame, points.clip(0, (width, rows))


def sample_for(state: State, rater: str, count: int | None) -> dict[str, Made]:
    """The edits that give a rater their sample. It starts with the other raters' scans, and is then drawn at random.

    Without a `count`, it is of their size or else the usual one.
    """
    if not rater or folded(rater) == raters.AUTOMATIC or len(rater) > 100:
        raise InputError("give the rater's name")
    read = {raters.scan_key_of(key) for key in state.reviews if raters.is_a_raters(key)}
    distinct: dict[str, str] = {}
    for scan in state.present():
        if scan.measured and (scan.edits in read or scan.content not in distinct):
            distinct[scan.content] = scan.edits
    if not (keys := list(distinct.values())):
        raise InputError("no scan has been measured yet")
    secrets.SystemRandom().shuffle(keys)
    keys.sort(key=lambda key: (raters.reading_key(key, rater) not in state.reviews, key not in read))
    own = [raters.reading_key(key, rater) for key in keys[: count or len(read.intersection(keys)) or USUAL_SAMPLE]]
    return {key: (edit_of("assign", revision=1, who=rater), None) for key in own if key not in state.reviews}


def choice_of_final(state: State, scan: ScanRecord, rater: str, who: str) -> tuple[str, Made]:
    """The key and the edit that make a rater's reading final, or with no rater the ordinary review."""
    if not scan.measured:
        raise InputError("this scan was not measured")
    if rater and not state.review_of(raters.reading_key(scan.edits, rater)).is_finished(scan.measured.shape[0]):
        raise InputError("that rater has not finished reading this scan")
    key = raters.choice_key(scan.edits)
    return key, (edit_of("choose", revision=state.review_of(key).revision + 1, who=who, rater=rater), None)
