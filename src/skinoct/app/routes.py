"""The app's addresses. A scan is named only by its code, so no request can name a file."""

import tempfile
from collections.abc import Callable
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
from skinoct.errors import ReadError, SkinoctError
from skinoct.io.contents import MAX_BYTES
from skinoct.io.reading import Reading
from skinoct.report.templating import COLOURS
from skinoct.report.views import View, frame_view, palette
from skinoct.study import reviewing
from skinoct.study.edits import Conflict, Review
from skinoct.study.workspace import Item, Workspace

STATIC = Path(__file__).with_name("static")


@dataclass(frozen=True)
class Session:
    workspace: Workspace
    token: str
    port: int
    reviewer: str
    reading: Reading  # for what is dropped on the page
    blind: bool = False
    watching: bool = False


def _find(request: Request, code: str) -> Item:
    item: Item | None = request.app.state.workspace.items().get(code)
    if item is None or "folder" not in item.record:
        raise HTTPException(404, "this scan is not in the results, or was not measured")
    return item


Scan = Annotated[Item, Depends(_find)]


def _review(request: Request, item: Scan) -> Review:
    return request.app.state.workspace.log.review(item.record["edits"])


def _frame(item: Scan, frame: int) -> int:
    if frame not in range(item.record["shape"][0]):
        raise HTTPException(404, f"there is no frame {frame}")
    return frame


Its = Annotated[Review, Depends(_review)]
Frame = Annotated[int, Depends(_frame)]


def create_app(session: Session) -> Guard:
    app = FastAPI(openapi_url=None)
    workspace, replies = session.workspace, Replies(session.workspace, session.blind)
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
                "colours": COLOURS,
                "palette": palette(),
            }
        )

    @app.get("/api/queue")
    def queue() -> Response:
        return JSONResponse(replies.queue())

    @app.get("/api/live")
    def live() -> Response:
        return JSONResponse({"count": workspace.additions, "newest": workspace.newest and workspace.newest.code})

    @app.get("/api/scans/{code}")
    def scan(item: Scan, review: Its) -> Response:
        return JSONResponse(replies.scan(item, review))

    @app.get("/api/scans/{code}/overview")
    def overview(item: Scan, review: Its) -> Response:
        return JSONResponse(replies.overview(item, review))

    @app.get("/api/scans/{code}/frames/{frame}")
    def lines(item: Scan, review: Its, at: Frame) -> Response:
        return JSONResponse(replies.frame(item, review, at))

    @app.get("/api/scans/{code}/frames/{frame}/{view}")
    def picture(item: Scan, at: Frame, view: View) -> Response:
        pixels, legend = frame_view(workspace.scan(item).frame(at), view)
        return Response(pixels.tobytes(), headers={"x-legend": quote(legend)}, media_type="application/octet-stream")

    @app.get("/api/scans/{code}/rois/{roi}")
    def features(item: Scan, review: Its, roi: int) -> Response:
        return JSONResponse(replies.features(item, review, roi))

    @app.post("/api/scans/{code}/edits")
    def edit(item: Scan, request: reviewing.Request) -> Response:
        review = reviewing.apply(workspace, item, request)
        frame = None if request.frame is None else replies.frame(item, review, request.frame)
        return JSONResponse({"scan": replies.scan(item, review), "frame": frame})

    @app.put("/api/uploads")
    async def upload(request: Request, name: str, spacing_um: str = "") -> Response:
        return JSONResponse(
            {"code": (await uploads.receive(request, name, spacing_um, workspace, session.reading)).code}
        )

    @app.get("/api/workbook")
    def workbook() -> Response:
        from skinoct.study.export import WORKBOOK, export

        if session.blind:
            raise HTTPException(403, "the workbook would unblind you; export it when the review is over")
        workspace.save()
        with tempfile.TemporaryDirectory() as out:
            export(workspace.folder, Path(out))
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
