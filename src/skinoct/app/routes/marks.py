"""The view from above, figures, and the outlines, calipers and scores. A blinded reviewer may ask for all of it."""

from dataclasses import asdict
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, FiniteFloat

from skinoct.app.blanking import without_air
from skinoct.app.replies import bare_spans
from skinoct.app.routes.asked import AskedFrame, AskedReplies, AskedResult, AskedStudy
from skinoct.report import from_above
from skinoct.report.figures.frame import figure_file
from skinoct.report.from_above import Layer
from skinoct.study import marking
from skinoct.study.editing import EditRequest
from skinoct.study.state.marks import Marks
from skinoct.vessels.cells import UNDER_SURFACE_UM

# A RoiSet of a thousand lines takes a fifth of this.
MAX_ROI_BYTES = 2**20

router = APIRouter()


class WantedFigure(BaseModel):
    """The format of a figure, its edges in the scan's pixels, and what is drawn over the scan."""

    kind: str
    left: FiniteFloat
    right: FiniteFloat
    top: FiniteFloat
    bottom: FiniteFloat
    lines: bool = True
    calipers: bool = True


@router.get("/marks")
def names(study: AskedStudy) -> Response:
    return JSONResponse(asdict(study.state.settings.marks))


@router.post("/marks")
def declare(study: AskedStudy, replies: AskedReplies, marks: Marks) -> Response:
    if replies.rater:
        raise HTTPException(403, "the names are the study's, so they cannot be changed during an independent reading")
    study.declare(marks)
    return names(study)


@router.get("/scans/{code}/above/{kind}")
def above(
    result: AskedResult,
    kind: Literal["thickness", "height", "brightness", "confidence", "flow"],
    layer: Layer = "dej",
    depth_um: Annotated[float, Query(ge=0, le=UNDER_SURFACE_UM)] = 0,
) -> Response:
    layers = result.layers()
    match kind:
        case "thickness":
            picture = from_above.thickness_picture(layers, layer, result.calibration)
        case "height":
            picture = from_above.height_picture(layers, result.calibration)
        case "brightness":
            picture = from_above.brightness_picture(result.scan(), layers, depth_um)
        case "confidence":
            picture = from_above.confidence_picture(layers, layer)
        case "flow":
            picture = from_above.flow_picture(result.angiogram(), depth_um)
    return JSONResponse(picture | {"bare": bare_spans(result.review, layers, range(result.frame_count))})


@router.get("/scans/{code}/figures/{frame}")
def figure(
    replies: AskedReplies, result: AskedResult, at: AskedFrame, wanted: Annotated[WantedFigure, Query()]
) -> Response:
    content = figure_file(
        without_air(result, at) if replies.blind else result.scan(),
        result.layers(),
        at,
        wanted.kind,
        rows=(wanted.top, wanted.bottom),
        columns=(wanted.left, wanted.right),
        lines=wanted.lines,
        calipers=result.calipers if wanted.calipers else (),
    )
    return Response(content, media_type="application/octet-stream")


@router.get("/scans/{code}/flagged")
def flagged_frames(result: AskedResult) -> Response:
    statuses = result.frames().get("status", [])
    return JSONResponse([frame for frame, status in enumerate(statuses) if status in ("flagged", "not_measurable")])


@router.get("/scans/{code}/outlines")
def outlines(replies: AskedReplies, result: AskedResult) -> Response:
    return JSONResponse(replies.outlines(result))


@router.put("/scans/{code}/calipers")
async def bring_in_lines(
    request: Request,
    study: AskedStudy,
    replies: AskedReplies,
    before: AskedResult,
    name: str,
    version: str,
    who: Annotated[str, Query(min_length=1, max_length=100)],
) -> Response:
    """The body is an ImageJ ROI or RoiSet, whose lines become calipers of this `name` in one edit."""
    if int(request.headers.get("content-length", MAX_ROI_BYTES)) >= MAX_ROI_BYTES:
        raise HTTPException(413, f"it is over the size limit of {MAX_ROI_BYTES // 2**20} MiB for a file of lines")
    content = await request.body()

    def add() -> Response:
        calipers = marking.calipers_in(content, name, before)
        edit = EditRequest(version=version, action="caliper", who=who, calipers=calipers)
        result = study.edit(before.record.id, edit, replies.rater)
        return JSONResponse({"scan": replies.scan(result, can_wait=False), "frame": None})

    return await run_in_threadpool(add)
