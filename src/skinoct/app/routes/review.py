"""The session, and the review screen. These are the routes that are open to a blinded reviewer."""

from dataclasses import asdict
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Body, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from skinoct import columns
from skinoct.app.preferences import remember_reviewer
from skinoct.app.routes.asked import AskedFrame, AskedResult, AskedScan, AskedSession, AskedStudy, study_of
from skinoct.app.table import described
from skinoct.io.contents import MAX_BYTES
from skinoct.report.figures.flow import VESSEL_COLOURS
from skinoct.report.figures.views import View, frame_view, palette
from skinoct.report.templating import COLOURS
from skinoct.study.results.review import CAUSES
from skinoct.study.review import reviewing

HELD_UP = "the edits are safe, but the study's files cannot be updated; close any of them that is open in Excel"

router = APIRouter()


@router.get("/session")
def about(request: Request, session: AskedSession) -> Response:
    study, start = study_of(request, session), session.start
    if session.blind and not (study and study.blind):
        study = next(each for each in session.studies.values() if each.blind)
    place = {} if not study or study.blind else {"name": study.opened.folder.name, "folder": str(study.opened.folder)}
    return JSONResponse(
        {
            "study": study and {"id": study.id, "name": "", "folder": ""} | place,
            "blind": session.blind,
            "locked": start.blind or bool(start.rater),
            "rater": study.rater if study else "",
            "watching": start.watching and study is session.first,
            "reviewer": session.reviewer,
            "maxBytes": MAX_BYTES,
            "causes": CAUSES,
            "colours": COLOURS,
            "palette": palette(),
            "vesselColours": VESSEL_COLOURS.tolist(),
            "columns": {name: described(name) for name in columns.OWN},
        }
    )


@router.post("/reviewer")
def rename(session: AskedSession, name: Annotated[str, Body(embed=True, min_length=1, max_length=100)]) -> None:
    session.reviewer = name
    remember_reviewer(name)


@router.post("/unblind")
def unblind(session: AskedSession, study: AskedStudy) -> None:
    if session.start.blind or session.start.rater:
        raise HTTPException(403, "skinoct was started blinded; only starting it again ends that")
    with study.opened.intake.changing() as intake:
        intake.blind, intake.rater = False, ""


@router.post("/quit")
def quit_(session: AskedSession) -> None:
    session.stop.set()


@router.get("/live")
def live(request: Request, session: AskedSession) -> Response:
    """Asked for all the time, so that the page also knows at once if the server is lost."""
    if not (study := study_of(request, session)):
        return JSONResponse({"blind": session.blind})
    workspace, job, problem = study.workspace, asdict(study.opened.measuring.status()), study.opened.autosave.problem
    if session.blind:
        problem, job["problem"] = problem and HELD_UP, job["problem"] and HELD_UP
    newest = None if study.rater or not workspace.newest else workspace.newest.code
    return JSONResponse(
        {"count": workspace.changes, "newest": newest, "problem": problem, "job": job, "blind": session.blind}
    )


@router.get("/queue")
def queue(study: AskedStudy) -> Response:
    return JSONResponse(study.replies.queue())


@router.get("/scans/{code}")
def scan(study: AskedStudy, asked: AskedScan) -> Response:
    return JSONResponse(study.replies.scan(*asked))


@router.get("/scans/{code}/overview")
def overview(study: AskedStudy, result: AskedResult) -> Response:
    return JSONResponse(study.replies.overview(result))


@router.get("/scans/{code}/frames/{frame}")
def lines(study: AskedStudy, result: AskedResult, at: AskedFrame) -> Response:
    return JSONResponse(study.replies.frame(result, at))


@router.get("/scans/{code}/frames/{frame}/{view}")
def picture(result: AskedResult, at: AskedFrame, view: View) -> Response:
    pixels, legend = frame_view(result.scan().frame(at), view)
    return Response(pixels.tobytes(), headers={"x-legend": quote(legend)}, media_type="application/octet-stream")


@router.get("/scans/{code}/rois/{roi}")
def features(study: AskedStudy, result: AskedResult, roi: int) -> Response:
    return JSONResponse(study.replies.features(result, roi))


@router.post("/scans/{code}/edits")
def edit(study: AskedStudy, asked: AskedScan, request: reviewing.EditRequest) -> Response:
    item, replies = asked[0], study.replies
    result = reviewing.apply(study.workspace, item, request, study.rater)
    frame = None if request.frame is None else replies.frame(result, request.frame)
    return JSONResponse({"scan": replies.scan(item, result), "frame": frame})
