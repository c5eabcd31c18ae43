"""Refusing every request that is not from the page that this session opened."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("127.0.0.1", "localhost")
# A reply keeps any of these that it sets itself, as a report does its policy.
HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}
# An edit is a few kilobytes. Uploads have their own limit.
MAX_EDIT_BYTES = 2**20


class Guard:
    """The token is in the page's address, a header, or the path of the page's own files. There is no cookie, which a
    browser would also send to every other port."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token, self._hosts = app, token, {f"{name}:{port}" for name in LOOPBACK}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({name: value for name, value in HEADERS.items() if name not in headers})
            await send(message)

        refusal = self._refusal(HTTPConnection(scope))
        app: ASGIApp = self._app
        if refusal:
            status, message = refusal
            is_page = scope["path"] == "/"
            app = PlainTextResponse(message, status) if is_page else JSONResponse({"error": message}, status)
        await app(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> tuple[int, str] | None:
        host, parts = request.headers.get("host"), request.scope["path"].split("/")
        if host not in self._hosts or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "this server answers only its own page"
        in_path = parts[2] if len(parts) > 2 and parts[1] == "static" else ""
        given = request.headers.get("x-token") or request.query_params.get("token") or in_path
        if not secrets.compare_digest(given.encode(), self._token.encode()):
            return 403, "this session's token is missing; open the address that skinoct printed"
        if (
            request.scope["method"] == "POST"
            and int(request.headers.get("content-length", MAX_EDIT_BYTES)) >= MAX_EDIT_BYTES
        ):
            return 413, "the edit is too large"
        return None
