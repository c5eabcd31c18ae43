"""Starting and stopping the app's server."""

import getpass
import secrets
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn

from skinoct.app.routes import Session, create_app
from skinoct.errors import InputError
from skinoct.study.review.workspace import Workspace


@contextmanager
def serving(
    workspace: Workspace,
    port: int = 0,
    reviewer: str | None = None,
    blind: bool = False,
    watching: bool = False,
) -> Iterator[str]:
    """Serves on loopback in the background, and yields the page's address. The tables are saved at the end."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"--port {port}: {error.strerror}; choose another, or leave it out") from error
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Otherwise each small reply waits 40 ms.
    app = create_app(Session(workspace, token, port, reviewer or _user(), blind, watching))
    server = uvicorn.Server(
        uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=5)
    )
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    with listener, workspace.kept_current():
        thread.start()
        threading.Thread(target=workspace.tracer.warm_up).start()
        try:
            yield f"http://127.0.0.1:{port}/?token={token}"
        finally:
            server.should_exit = True
            thread.join()


def _user() -> str:
    with suppress(OSError, KeyError):  # a container's user may have no name
        return getpass.getuser()
    return "reviewer"


def stop_on_signal() -> threading.Event:
    """Set by Ctrl+C, or by a request to terminate."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop
