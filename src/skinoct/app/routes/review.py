"""The session, and the review screen. These are the routes that are open to a blinded reviewer."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Body, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from skinoct import columns
from skinoct.app.preferences import remember_reviewer
from skinoct.app.replies import queue_text, region_features
from skinoct.app.routes.asked import AskedFrame, AskedReplies, AskedResult, AskedSession, AskedStudy, study_of
from skinoct.app.table import described, form_options
from skinoct.errors import SkinoctError
from skinoct.io.contents import MAX_BYTES
from skinoct.report.figures.flow import VESSEL_COLOURS
from skinoct.report.figures.views import View, frame_view, palette
from skinoct.report.from_above import Layer
from skinoct.report.templating import COLOURS
from skinoct.study.editing import EditRequest
from skinoct.study.state.edits import CAUSES

HELD_UP = "the edits are safe, but the study's files cannot be updated; close any of them that is open in Excel"
LOST_RECORD = "the study's record cannot be read; someone who is not blinded should run `skinoct restore`"

router = APIRouter()


@router.get("/session")
def about(request: Request, session: AskedSession) -> Response:
    study, blind = study_of(request, session), session.blind
    if blind and not (study and session.blinds(study)):
        study = next(filter(session.blinds, session.studies.values()))
    place = {} if not study or blind else {"name": study.folder.name, "folder": str(study.folder)}
    return JSONResponse(
        {
            "study": study and {"id": study.id, "name": "", "folder": ""} | place,
            "empty": bool(study and not blind and not study.results().scans),
            "blind": blind,
            "locked": session.is_locked,
            "rater": session.rater_of(study) if study else "",
            "watching": session.watching and study is session.first,
            "reviewer": session.reviewer,
            "maxBytes": MAX_BYTES,
            "causes": CAUSES,
            "colours": COLOURS,
            "palette": palette(),
            "vesselColours": VESSEL_COLOURS.tolist(),
            "columns": {name: described(name) for name in columns.OWN},
            "options": form_options(),
        }
    )


@router.post("/reviewer")
def rename(session: AskedSession, name: Annotated[str, Body(embed=True, min_length=1, max_length=100)]) -> None:
    session.reviewer = name
    remember_reviewer(name)


@router.post("/unblind")
def unblind(session: AskedSession, study: AskedStudy) -> None:
    if session.is_locked:
        raise HTTPException(403, "skinoct was started blinded; only starting it again ends that")
    study.update(blind=False, rater="")


@router.post("/quit")
def quit_(session: AskedSession) -> None:
    session.stop.set()


@router.get("/live")
def live(request: Request, session: AskedSession) -> Response:
    """Asked for all the time, so that the page also knows at once if the server is lost."""
    if not (study := study_of(request, session)):
        return JSONResponse({"blind": session.blind})
    try:
        state, job, problem, blind = study.state, study.status(), study.held_up, session.blind
    except SkinoctError as error:
        return JSONResponse({"blind": session.blind, "problem": LOST_RECORD if session.blind else str(error)})
    if blind:
        problem, job["problem"] = problem and HELD_UP, job["problem"] and HELD_UP
    follows = session.watching and not session.rater_of(study)
    shown = [scan.id for scan in state.present() if scan.has_a_row] if follows else []
    counts = {"count": state.changes, "edits": state.edit_count, "newest": shown[-1] if shown else None}
    return JSONResponse(counts | {"problem": problem, "job": job, "blind": blind})


@router.get("/queue")
def queue(replies: AskedReplies) -> Response:
    return Response(queue_text(replies), media_type="application/json")


@router.get("/scans/{code}")
def scan(replies: AskedReplies, result: AskedResult) -> Response:
    return JSONResponse(replies.scan(result))


@router.get("/scans/{code}/overview")
def overview(
    session: AskedSession, study: AskedStudy, replies: AskedReplies, result: AskedResult, layer: Layer = "dej"
) -> Response:
    session.prepare_to_correct(study)
    return JSONResponse(replies.overview(result, layer))


@router.get("/scans/{code}/frames/{frame}")
def lines(replies: AskedReplies, result: AskedResult, at: AskedFrame) -> Response:
    return JSONResponse(replies.frame(result, at))


@router.get("/scans/{code}/frames/{frame}/{view}")
def picture(replies: AskedReplies, result: AskedResult, at: AskedFrame, view: View) -> Response:
    pixels, legend = frame_view(result.scan().frame(at), view)
    content = replies.picture(result, at, pixels).tobytes()
    return Response(content, headers={"x-legend": quote(legend)}, media_type="application/octet-stream")


@router.get("/scans/{code}/rois/{roi}")
def features(result: AskedResult, roi: int) -> Response:
    return JSONResponse(region_features(result, roi))


@router.post("/scans/{code}/edits")
def edit(study: AskedStudy, replies: AskedReplies, before: AskedResult, request: EditRequest) -> Response:
    result = study.edit(before.record.id, request.model_copy(update={"blinded": replies.blind}), replies.rater)
    frame = None if request.frame is None else replies.frame(result, request.frame)
    return JSONResponse({"scan": replies.scan(result, can_wait=False), "frame": frame})
