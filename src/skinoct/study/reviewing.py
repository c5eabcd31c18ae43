"""What a reviewer can do to a scan, and its effect on the lines."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat

from skinoct.errors import InputError
from skinoct.layers import Layers
from skinoct.measurement.regions import as_regions
from skinoct.segmentation import corrections
from skinoct.segmentation.anchors import Anchor, check_anchors
from skinoct.study import results
from skinoct.study.edits import Conflict, Review
from skinoct.study.workspace import Item, Workspace

# A click replaces an anchor that is this near.
SAME_PLACE_COLUMNS = 4

Coordinate = Annotated[FiniteFloat, Field(ge=-1e6, le=1e6)]


class Request(BaseModel):
    """`version` is that of the scan as the reviewer saw it. Without a `frame`, the action is on the whole scan."""

    version: str
    action: Literal[
        "anchor", "draw", "erase", "accept", "exclude", "include", "reset", "roi", "remove_roi", "undo", "redo"
    ]
    who: str = Field(min_length=1, max_length=100)
    frame: int | None = None
    boundary: Literal["surface", "stratum_corneum", "dej"] = "dej"
    points: list[tuple[Coordinate, Coordinate]] = Field([], max_length=20_000)
    text: str = Field("", max_length=500)
    roi: int = 0


def version_of(item: Item, review: Review) -> str:
    return f"{results.digest(item.record['folder'])}.{review.revision}"


def current_layers(workspace: Workspace, item: Item, review: Review) -> Layers:
    return workspace.log.applied(_automatic(workspace.folder, item.record["folder"]), review)


def automatic_layers(workspace: Workspace, item: Item) -> Layers:
    return _automatic(workspace.folder, item.record["folder"])


def current_frame(workspace: Workspace, item: Item, review: Review, frame: int) -> Layers:
    edit = review.source(frame)
    if edit is None:
        return automatic_layers(workspace, item).frame(frame)
    return workspace.log.lines_of(review.scan, edit.revision).frame(frame if edit.frame is None else 0)


@lru_cache(maxsize=4)
def _automatic(folder: Path, own: str) -> Layers:
    return results.automatic_layers(folder, {"folder": own})


def marks(review: Review, frame: int, width: int) -> tuple[list[Anchor], dict[str, NDArray[np.bool_]]]:
    """The anchors that still hold in a frame, and each boundary's columns that were drawn or erased."""
    anchors: list[Anchor] = []
    by_hand = {name: np.zeros(width, bool) for name in ("surface", "stratum_corneum", "dej")}
    for edit in review.corrections.get(frame, ()):
        names, (x, y) = (
            [edit.details["boundary"]] if edit.action != "erase" else list(by_hand),
            np.array(edit.details["points"]).T,
        )
        reach = SAME_PLACE_COLUMNS * (edit.action == "anchor")
        span = corrections.span_of(x.min() - reach, x.max() + reach, width)
        anchors = [each for each in anchors if each.boundary not in names or not span[each.column]]
        if edit.action == "anchor":
            anchors.append(Anchor(names[0], int(x[0]), float(y[0])))
        else:
            by_hand |= {name: by_hand[name] | span for name in names}
    return anchors, by_hand


def apply(workspace: Workspace, item: Item, request: Request) -> Review:
    """The edit is on disk when this returns."""
    review = workspace.log.review(item.record["edits"])
    if request.version != version_of(item, review):
        raise Conflict
    if request.frame is not None and request.frame not in range(item.record["shape"][0]):
        raise InputError(f"there is no frame {request.frame}")
    details, lines = _effect(workspace, item, review, request)
    if not workspace.is_listed_on_disk(item):
        workspace.save()
    after = workspace.log.add(review, " ".join(request.who.split()), request.action, request.frame, details, lines)
    workspace.touch()
    return after


def _effect(workspace: Workspace, item: Item, review: Review, request: Request) -> tuple[dict[str, Any], Layers | None]:
    action, frame, text = request.action, request.frame, " ".join(request.text.split())
    if action in ("undo", "redo") and not (review.done if action == "undo" else review.undone):
        raise InputError(f"there is nothing to {action}")
    if action == "exclude":
        if not text:
            raise InputError("give a reason for leaving it out")
        return {"reason": text}, None
    if action == "accept":
        if None in review.excluded or frame in review.excluded:
            raise InputError("it is excluded; include it before you accept it")
        return {}, current_layers(workspace, item, review) if frame is None else current_frame(
            workspace, item, review, frame
        )
    if action not in ("anchor", "draw", "erase", "roi"):
        return {"roi": request.roi} if action == "remove_roi" else {}, None

    if frame is None or not request.points or (action == "anchor") != (len(request.points) == 1):
        raise InputError(f"{action} needs a frame and {'one point' if action == 'anchor' else 'at least two points'}")
    scan, points = workspace.scan(item), np.array(request.points).round(2)
    _, rows, width = scan.pixels.shape
    if action == "anchor":
        check_anchors([Anchor(request.boundary, int(np.floor(points[0, 0])), points[0, 1], frame)], scan.pixels.shape)
    if points[:, 0].max() < 0 or points[:, 0].min() > width:
        raise InputError("that is outside the scan")
    points = points.clip(0, (width, rows))
    if action == "roi":
        (left, top), (right, bottom) = (
            points.min(axis=0).round().astype(int).tolist(),
            points.max(axis=0).round().astype(int).tolist(),
        )
        as_regions([(frame, top, left, bottom - top, right - left)], scan)
        return {"box": [top, left, bottom - top, right - left], "label": text}, None

    details, lines = (
        {"boundary": request.boundary, "points": points.tolist()},
        current_frame(workspace, item, review, frame),
    )
    if action == "erase":
        return details, corrections.erased(lines, points[:, 0].min(), points[:, 0].max())
    if action == "draw":
        automatic, lateral_um = automatic_layers(workspace, item).frame(frame), scan.calibration.working_step_um[1]
        return details, corrections.drawn(lines, request.boundary, points, lateral_um, automatic)
    anchors, by_hand = marks(review.after(request.who, action, frame, details), frame, width)
    return details, corrections.retraced(scan.frame(frame), lines, anchors, by_hand[request.boundary], workspace.model)
