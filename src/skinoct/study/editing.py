"""Turning what a reviewer asks for into an edit, and giving scans to independent raters."""

import secrets
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, InstanceOf

from skinoct.errors import Conflict, InputError
from skinoct.files import digest
from skinoct.layers import Floats, Layers
from skinoct.measurement.calipers import Caliper
from skinoct.measurement.regions import as_regions
from skinoct.segmentation.registry import ModelChoice
from skinoct.study import lining, marking
from skinoct.study.lining import CLEARED
from skinoct.study.results.scan_result import ScanResult
from skinoct.study.state import raters
from skinoct.study.state.edits import (
    CAUSES,
    OTHER,
    Accept,
    AddCalipers,
    AddOutline,
    Answer,
    Correct,
    Edit,
    Exclude,
    Include,
    Mark,
    Reach,
    Revisit,
    Unmark,
    edit_of,
)
from skinoct.study.state.records import ScanRecord, State
from skinoct.tables.typed import folded

USUAL_SAMPLE = 30
OVER_A_RANGE = (*CLEARED, "accept", "exclude", "include", "reset", "outline")

Coordinate = Annotated[FiniteFloat, Field(ge=-1e6, le=1e6)]
# An edit as it is stored, and any lines that it settles.
Made = tuple[Edit, Layers | None]


class EditRequest(BaseModel):
    """`version` is that of the scan as the reviewer saw it. Without a `frame`, the action is on the whole scan.

    `target` is the revision that an undo or a redo is meant for. `name` is that of an outline, a caliper or a score,
    whose answer is the `text`. `mark` is the id of an outline or a caliper to remove. Points that are `from_above` are
    a polygon's corners as (column, frame). `calipers` are those of a file, in place of the points. `blinded`
    says that the reviewer could not see the scan's name.
    """

    version: str
    action: Literal[
        "anchor",
        "draw",
        "reach",
        "erase",
        "no_epidermis",
        "accept",
        "exclude",
        "include",
        "reset",
        "roi",
        "remove_roi",
        "outline",
        "caliper",
        "remove_mark",
        "score",
        "undo",
        "redo",
    ]
    who: str = Field(min_length=1, max_length=100)
    frame: int | None = None
    last_frame: int | None = None
    boundary: Literal["surface", "stratum_corneum", "dej"] = "dej"
    points: list[tuple[Coordinate, Coordinate]] = Field(default=[], max_length=20_000)
    text: str = Field(default="", max_length=500)
    cause: str = OTHER
    roi: int = 0
    target: int | None = None
    name: str = Field(default="", max_length=200)
    mark: str = Field(default="", max_length=40)
    from_above: bool = False
    blinded: bool = False
    calipers: list[InstanceOf[Caliper]] = []


def version_of(result: ScanResult) -> str:
    return f"{digest(result.measured.folder)}.{result.review.revision}"


def _has_seen(request: EditRequest, result: ScanResult) -> bool:
    """Whether the request is for the scan as it now is. A click need not wait to see where the last one reached."""
    history = result.review.history
    may_overtake = request.action in ("anchor", "draw") and history and isinstance(history[-1], Reach)
    before_the_reach = f"{digest(result.measured.folder)}.{len(history) - 1}"
    return request.version == version_of(result) or bool(may_overtake and request.version == before_the_reach)


def tracer(state: State) -> ModelChoice:
    """The model that follows a click. If the study's own is no longer where it was, the bundled one serves."""
    try:
        return state.settings.model.choice() if state.settings.model else ModelChoice.of()
    except InputError:
        return ModelChoice.of()


def made(result: ScanResult, request: EditRequest) -> Made:
    """The edit that a request asks for, once it has been checked against the scan as it now is."""
    review, frame = result.review, request.frame
    if not _has_seen(request, result):
        raise Conflict
    _check_frames(request, result.frame_count)
    edit = edit_of(
        request.action,
        revision=review.revision + 1,
        who=raters.rater_of(review) or " ".join(request.who.split()),
        frame=frame,
        last_frame=request.last_frame,
        step_um=result.calibration.working_step_um,
        boundary=request.boundary,
        points=request.points,
        cause=request.cause,
        reason=" ".join(request.text.split()),
        name=request.name,
        mark=request.mark,
        blinded=request.blinded or None,
    )
    match edit:
        case Correct():
            return _corrected(edit, request, result)
        case Reach():
            return lining.reached(edit, result)
        case Accept():
            if None in review.excluded or (edit.frames and review.excluded.keys() >= set(edit.frames)):
                raise InputError("it is excluded; include it before you accept it")
            return edit, result.layers() if frame is None else lining.lines_in(edit.frames, result)
        case Mark():
            edit = replace(edit, roi=request.roi) if edit.action == "remove_roi" else _marked(edit, request, result)
        case AddOutline():
            edit = marking.outlined(edit, request.points, result)
        case AddCalipers():
            edit = marking.placed(edit, request.calipers or [_caliper(request)], result)
        case Answer():
            edit = marking.answered(edit, request.text, result.state.settings.marks)
        case Unmark() if edit.mark not in (*review.outlines, *review.calipers):
            raise InputError("that outline or caliper has been removed already")
        case Revisit():
            if not (edits := edit.stacks(review)[0]):
                raise InputError(f"there is nothing to {edit.action}")
            if request.target not in (None, edits[-1].revision):
                raise InputError(f"this scan was edited elsewhere since, so there is nothing of yours to {edit.action}")
        case Exclude() | Include():
            edit = _left_out_or_in(edit, request, result)
    return edit, None


def _check_frames(request: EditRequest, count: int) -> None:
    first, last = request.frame, request.last_frame
    for frame in (first, last):
        if frame is not None and frame not in range(count):
            raise InputError(f"there is no frame {frame}")
    if last is not None and request.action not in OVER_A_RANGE:
        raise InputError(f"{request.action} works in one frame at a time")
    if last is not None and (first is None or last < first):
        raise InputError("a range needs its first frame, and then its last")


def _left_out_or_in(edit: Exclude | Include, request: EditRequest, result: ScanResult) -> Edit:
    """Either is refused if it would change nothing, so that a second click never does something else."""
    excluded, count = result.review.excluded, result.frame_count
    edit = replace(edit, frame=None, last_frame=None) if count == 1 else edit
    if None in excluded and (edit.frames or isinstance(edit, Exclude)):
        raise InputError("the whole scan is excluded; include it first")
    if isinstance(edit, Exclude):
        if request.cause not in CAUSES or (request.cause == OTHER and not edit.reason):
            raise InputError(f"give a reason for leaving it out: a note, or one of {', '.join(CAUSES[:-1])}")
        return edit
    if edit.frames and excluded.keys().isdisjoint(edit.frames):
        raise InputError("that frame is not excluded")
    if not edit.frames and len(result.review.exclusions(count)) < count:
        raise InputError("the scan is not excluded")
    return replace(edit, every_frame=(not edit.frames and None not in excluded) or None)


def _caliper(request: EditRequest) -> Caliper:
    if request.frame is None or len(request.points) not in (1, 2):
        raise InputError("a caliper needs a frame, and one point or two")
    start, *end = np.round(request.points, 2).tolist()
    return Caliper(request.name, start, end[0] if end else None, request.frame)


def _marked(edit: Mark, request: EditRequest, result: ScanResult) -> Mark:
    frame, points = _place(result, request)
    (left, top), (right, bottom) = np.round([points.min(axis=0), points.max(axis=0)]).astype(int).tolist()
    box = [top, left, bottom - top, right - left]
    as_regions([(frame, *box)], result.scan())
    return replace(edit, box=box, label=" ".join(request.text.split()))


def _corrected(edit: Correct, request: EditRequest, result: ScanResult) -> Made:
    if request.from_above and edit.action in CLEARED:
        edit = lining.from_above(edit, request.points, result)
    else:
        edit = replace(edit, points=_place(result, request)[1].tolist())
    if edit.action in CLEARED:
        return edit, lining.cleared(edit, result)
    return edit, lining.corrected(edit, result, tracer(result.state))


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
