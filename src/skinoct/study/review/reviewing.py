"""What a reviewer can do to a scan, and its effect on the lines."""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat

from skinoct.errors import InputError
from skinoct.files import digest
from skinoct.layers import BOUNDARIES, Floats, Layers
from skinoct.measurement.regions import as_regions
from skinoct.segmentation import corrections
from skinoct.segmentation.anchors import Anchor
from skinoct.study.results.edit_log import Conflict
from skinoct.study.results.raters import is_a_raters, rater_of, reading_key
from skinoct.study.results.records import MeasuredScan
from skinoct.study.results.review import CAUSES, OTHER, Details, Review
from skinoct.study.results.scan_result import ScanResult
from skinoct.study.review.workspace import Item, Workspace

# A click replaces an anchor that is this near.
SAME_PLACE_COLUMNS = 4

Coordinate = Annotated[FiniteFloat, Field(ge=-1e6, le=1e6)]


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
    return f"{digest(result.record.folder)}.{result.review.revision}"


def reading_of(workspace: Workspace, record: MeasuredScan, rater: str) -> ScanResult:
    """A `rater` sees the automatic lines and their own edits, and nothing of anyone else's."""
    if not rater:
        return workspace.result(record)
    if not (review := workspace.log.review(reading_key(record.edits, rater))).history:
        raise InputError("this scan is not in your sample")
    return workspace.result(record, review)


def marks(review: Review, frame: int, width: int) -> tuple[list[Anchor], dict[str, NDArray[np.bool_]]]:
    """The anchors that still hold in a frame, and each boundary's columns that were drawn or erased."""
    anchors: list[Anchor] = []
    by_hand = {name: np.zeros(width, bool) for name in BOUNDARIES}
    for edit in review.corrections.get(frame, ()):
        names = BOUNDARIES if edit.action == "erase" else (edit.details["boundary"],)
        x, y = np.array(edit.details["points"]).T
        reach = SAME_PLACE_COLUMNS if edit.action == "anchor" else 0
        span = corrections.span_of(x.min() - reach, x.max() + reach, width)
        anchors = [each for each in anchors if each.boundary not in names or not span[each.column]]
        if edit.action == "anchor":
            anchors.append(Anchor(names[0], int(x[0]), float(y[0])))
        else:
            by_hand |= {name: by_hand[name] | span for name in names}
    return anchors, by_hand


def apply(workspace: Workspace, item: Item, request: EditRequest, rater: str = "") -> ScanResult:
    """To the ordinary review, or to a `rater`'s own reading. The edit is on disk when this returns."""
    if not isinstance(item.record, MeasuredScan):
        raise InputError("this scan was not measured, so there is nothing to edit")
    result = reading_of(workspace, item.record, rater)
    if not rater and is_a_raters(result.review.scan):
        raise InputError("an independent reading of this scan is the final one; to edit it, make the first one final")
    if result.frame_count == 1 and request.action in ("exclude", "include"):
        request = request.model_copy(update={"frame": None})
    if request.version != version_of(result):
        raise Conflict
    if request.frame is not None and request.frame not in range(result.frame_count):
        raise InputError(f"there is no frame {request.frame}")
    details, lines = _effect(workspace, result, request)
    workspace.keep_record(item.name)
    who = rater_of(result.review) or " ".join(request.who.split())
    review = workspace.log.add(result.review, who, request.action, request.frame, details, lines)
    workspace.touch()
    return workspace.result(item.record, review)


def _effect(workspace: Workspace, result: ScanResult, request: EditRequest) -> tuple[Details, Layers | None]:
    review, frame, text = result.review, request.frame, " ".join(request.text.split())
    match request.action:
        case "undo" | "redo":
            if not (edits := review.done if request.action == "undo" else review.undone):
                raise InputError(f"there is nothing to {request.action}")
            if request.target not in (None, edits[-1].revision):
                raise InputError(
                    f"this scan was edited elsewhere since, so there is nothing of yours to {request.action}"
                )
            return {}, None
        case "include" if frame is None and None not in review.excluded:
            return {"every_frame": True}, None
        case "exclude":
            if request.cause not in CAUSES or (request.cause == OTHER and not text):
                raise InputError(f"give a reason for leaving it out: a note, or one of {', '.join(CAUSES[:-1])}")
            return {"cause": request.cause, "reason": text}, None
        case "accept":
            if None in review.excluded or frame in review.excluded:
                raise InputError("it is excluded; include it before you accept it")
            automatic = workspace.automatic_layers(result)
            return {}, result.layers(automatic) if frame is None else result.frame_layers(automatic, frame)
        case "remove_roi":
            return {"roi": request.roi}, None
        case "roi":
            frame, points = _place(result, request)
            (left, top), (right, bottom) = np.round([points.min(axis=0), points.max(axis=0)]).astype(int).tolist()
            box = [top, left, bottom - top, right - left]
            as_regions([(frame, *box)], result.scan())
            return {"box": box, "label": text}, None
        case "anchor" | "draw" | "erase":
            return _correction(workspace, result, request)
        case _:
            return {}, None


def _place(result: ScanResult, request: EditRequest) -> tuple[int, Floats]:
    """The frame that a tool was used in, and its points, inside the picture."""
    frame, one_point = request.frame, request.action == "anchor"
    if frame is None or not request.points or one_point != (len(request.points) == 1):
        raise InputError(f"{request.action} needs a frame and {'one point' if one_point else 'at least two points'}")
    points, (_, rows, width) = np.array(request.points).round(2), result.record.shape
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    if right < 0 or left >= width or (one_point and (bottom < 0 or top >= rows)):
        raise InputError("that is outside the scan")
    return frame, points.clip(0, (width, rows))


def _correction(workspace: Workspace, result: ScanResult, request: EditRequest) -> tuple[Details, Layers]:
    (frame, points), automatic = _place(result, request), workspace.automatic_layers(result)
    details: Details = {"boundary": request.boundary, "points": points.tolist()}
    lines = result.frame_layers(automatic, frame)
    if request.action == "erase":
        return details, corrections.erased(lines, points[:, 0].min(), points[:, 0].max())
    if request.action == "draw":
        lateral_um = result.record.calibration.working_step_um[1]
        return details, corrections.drawn(lines, request.boundary, points, lateral_um, automatic.frame(frame))
    after = result.review.after(request.who, request.action, frame, details)
    anchors, by_hand = marks(after, frame, result.record.shape[2])
    model = workspace.tracer.model.load()
    return details, corrections.retraced(result.scan().frame(frame), lines, anchors, by_hand[request.boundary], model)
