"""The app's addresses, a module for each screen. A scan is named only by its code, so no request can name a file.

All that a blinded reviewer may ask for is in `review`, `marks` and `flow`. The rest is refused during a blinding.
"""

import mimetypes
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException as Refusal
from starlette.requests import ClientDisconnect

from skinoct.app.guard import Guard
from skinoct.app.replies import UNREADABLE
from skinoct.app.routes import analysis, downloads, flow, learning, marks, readings, review, scans, studies
from skinoct.app.routes.asked import refuse_if_blind
from skinoct.app.session import Session
from skinoct.app.wording import worded
from skinoct.errors import Conflict, ReadError, SkinoctError

# Windows takes these from its registry, where .js is often text/plain, and browsers then refuse the page's code.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
STATIC = Path(__file__).parents[1] / "static"


def create_app(session: Session) -> Guard:
    app = FastAPI(openapi_url=None)
    app.state.session = session
    for ending, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, ending)
    app.mount(f"/static/{session.token}", StaticFiles(directory=STATIC))
    for part in (flow, marks, review):
        app.include_router(part.router, prefix="/api")
    for screen in (studies, scans, learning, readings, analysis, downloads):
        app.include_router(screen.router, prefix="/api", dependencies=[Depends(refuse_if_blind)])
    for kind in (SkinoctError, OSError, Refusal, ClientDisconnect, RequestValidationError):
        app.add_exception_handler(kind, _error_reply)

    @app.get("/")
    def page() -> Response:
        return HTMLResponse((STATIC / "index.html").read_text(encoding="utf-8").replace("TOKEN", session.token))

    return Guard(app, session.token, session.port)


def _error_reply(request: Request, error: Exception) -> Response:
    match error:
        case SkinoctError():
            # Any message that has a path in it could unblind the reviewer.
            names_a_file = isinstance(error, ReadError) or any(mark in str(error) for mark in "/\\")
            status = 409 if isinstance(error, Conflict) else 400
            message = UNREADABLE if request.app.state.session.blind and names_a_file else worded(str(error))
        case OSError():
            status, message = 507, f"nothing was saved: {error.strerror}; check the free space and permissions"
        case Refusal():
            status, message = error.status_code, error.detail
        case RequestValidationError():
            status, message = 422, "{loc[0]}: {msg}".format(**error.errors()[0])
        case _:  # ClientDisconnect
            status, message = 400, "the upload was cut short"
    return JSONResponse({"error": message}, status)
