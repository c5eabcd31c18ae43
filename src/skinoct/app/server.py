"""Starting and stopping the app's server."""

import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from skinoct.app.routes import create_app
from skinoct.app.session import Session
from skinoct.errors import InputError
from skinoct.study.background import OpenStudy

# Ctrl+C; a request to terminate; a closed terminal; and Ctrl+Break, or a closed window, on Windows.
STOPPING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


@contextmanager
def serving(study: OpenStudy | None, session: Session, port: int = 0) -> Iterator[str]:
    """Serves on loopback in the background, and yields the page's address. The tables are saved at the end."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"--port {port}: {error.strerror}; choose another, or leave it out") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Otherwise each small reply waits 40 ms.
    session.port = listener.getsockname()[1]
    config = uvicorn.Config(
        create_app(session), log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=5
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    with listener, session.closing:
        session.first = session.take(study) if study else None
        thread.start()
        try:
            yield f"http://127.0.0.1:{session.port}/?token={session.token}"
        finally:
            server.should_exit = True
            thread.join()


def stop_on_signal() -> threading.Event:
    stop = threading.Event()
    for name in STOPPING_SIGNALS:
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: stop.set())
    return stop
