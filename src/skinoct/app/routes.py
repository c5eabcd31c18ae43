"""The app's addresses. A scan is named only by its code, so no request can name a file."""

import mimetypes
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException as Refusal
from starlette.requests import ClientDisconnect

from skinoct.app import uploads
from skinoct.app.guard import Guard
from skinoct.app.replies import UNREADABLE, Replies
from skinoct.errors import FileInUse, ReadError, SkinoctError
from skinoct.io.contents import MAX_BYTES
from skinoct.report.figures.views import View, frame_view, palette
from skinoct.report.templating import COLOURS
from skinoct.study.results.edit_log import Conflict
from skinoct.study.results.records import MeasuredScan
from skinoct.study.results.review import CAUSES
from skinoct.study.results.scan_result import ScanResult
from skinoct.study.review import reviewing
from skinoct.study.review.workspace import Item, Workspace

# Windows takes these from its registry, where .js is often text/plain, and browsers then refuse the page's code.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
LOCKED = "the edits are safe, but the tables cannot be updated; close any of them that is open in Excel"
STATIC = Path(__file__).with_name("static")


@dataclass(frozen=True)
class Session:
    workspace: Workspace
    token: str
    port: int
    reviewer: str
    blind: bool = False
    watching: bool = False


def _find(request: Request, code: str) -> Item:
    item: Item | None = request.app.state.workspace.items().get(code)
    if item is None or not isinstance(item.record, MeasuredScan):
        raise HTTPException(404, "this scan is not in the results, or was not measured")
    return item


AskedItem = Annotated[Item, Depends(_find)]


def _result(request: Request, item: AskedItem) -> ScanResult:
    return request.app.state.workspace.result(item.record)


AskedResult = Annotated[ScanResult, Depends(_result)]


def _frame(result: AskedResult, frame: int) -> int:
    if frame not in range(result.frame_count):
        raise HTTPException(404, f"there is no frame {frame}")
    return frame


AskedFrame = Annotated[int, Depends(_frame)]


def create_app(session: Session) -> Guard:
    app = FastAPI(openapi_url=None)
    workspace, replies = session.workspace, Replies(session.workspace, session.blind)
    for ending, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, ending)
    app.mount(f"/static/{session.token}", StaticFiles(directory=STATIC))
    _explain_errors(app, session)

    app.state.workspace = workspace
    replies.queue()  # so that the page finds it ready

    @app.get("/")
    def page() -> Response:
        return HTMLResponse((STATIC / "index.html").read_text(encoding="utf-8").replace("TOKEN", session.token))

    @app.get("/api/session")
    def about() -> Response:
        facts = {"blind": session.blind, "watching": session.watching, "reviewer": session.reviewer}
        folder = "" if session.blind else str(workspace.folder)
        return JSONResponse(
            facts
            | {
                "maxBytes": MAX_BYTES,
                "tooLarge": uploads.TOO_LARGE,
                "folder": folder,
                "causes": CAUSES,
                "colours": COLOURS,
                "palette": palette(),
            }
        )

    @app.get("/api/queue")
    def queue() -> Response:
        return JSONResponse(replies.queue())

    @app.get("/api/live")
    def live() -> Response:
        problem = LOCKED if session.blind and workspace.problem else workspace.problem
        newest = workspace.newest and workspace.newest.code
        return JSONResponse({"count": workspace.additions, "newest": newest, "problem": problem})

    @app.get("/api/scans/{code}")
    def scan(item: AskedItem, result: AskedResult) -> Response:
        return JSONResponse(replies.scan(item, result))

    @app.get("/api/scans/{code}/overview")
    def overview(result: AskedResult) -> Response:
        return JSONResponse(replies.overview(result))

    @app.get("/api/scans/{code}/frames/{frame}")
    def lines(result: AskedResult, at: AskedFrame) -> Response:
        return JSONResponse(replies.frame(result, at))

    @app.get("/api/scans/{code}/frames/{frame}/{view}")
    def picture(result: AskedResult, at: AskedFrame, view: View) -> Response:
        pixels, legend = frame_view(result.scan().frame(at), view)
        return Response(pixels.tobytes(), headers={"x-legend": quote(legend)}, media_type="application/octet-stream")

    @app.get("/api/scans/{code}/rois/{roi}")
    def features(result: AskedResult, roi: int) -> Response:
        return JSONResponse(replies.features(result, roi))

    @app.post("/api/scans/{code}/edits")
    def edit(item: AskedItem, request: reviewing.EditRequest) -> Response:
        result = reviewing.apply(workspace, item, request)
        frame = None if request.frame is None else replies.frame(result, request.frame)
        return JSONResponse({"scan": replies.scan(item, result), "frame": frame})

    @app.put("/api/uploads")
    async def upload(request: Request, name: str, spacing_um: str = "") -> Response:
        return JSONResponse({"code": (await uploads.receive(request, name, spacing_um, workspace)).code})

    @app.get("/api/workbook")
    def workbook() -> Response:
        from skinoct.study.export.package import WORKBOOK, export_study

        if session.blind:
            raise HTTPException(403, "the workbook would unblind you; export it when the review is over")
        with suppress(FileInUse):  # The workbook does not come from the folder's tables.
            workspace.save()
        with tempfile.TemporaryDirectory() as out:
            export_study(workspace.folder, Path(out))
            return Response(Path(out, WORKBOOK).read_bytes(), media_type="application/octet-stream")

    return Guard(app, session.token, session.port)


def _explain_errors(app: FastAPI, session: Session) -> None:
    def own(error: Exception) -> tuple[int, str]:
        # Any message that has a path in it could unblind the reviewer.
        names_a_file = isinstance(error, ReadError) or any(mark in str(error) for mark in "/\\")
        return 409 if isinstance(error, Conflict) else 400, UNREADABLE if session.blind and names_a_file else str(error)

    explanations: dict[type[Exception], Callable[[Any], tuple[int, str]]] = {
        SkinoctError: own,
        OSError: lambda error: (507, f"nothing was saved: {error.strerror}; check the free space and permissions"),
        Refusal: lambda error: (error.status_code, error.detail),
        ClientDisconnect: lambda error: (400, "the upload was cut short"),
        RequestValidationError: lambda error: (422, "{loc[0]}: {msg}".format(**error.errors()[0])),
    }
    for kind, explain in explanations.items():

        def reply(request: Request, error: Exception, explain: Callable[[Any], tuple[int, str]] = explain) -> Response:
            status, message = explain(error)
            return JSONResponse({"error": message}, status)

        app.add_exception_handler(kind, reply)
