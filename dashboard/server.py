"""Serves the dashboard."""

import errno
import gc
import logging
import socket
import webbrowser
from pathlib import Path
from threading import Thread

from flask import Flask, request
from flask_compress import Compress
from platformdirs import user_data_path
from werkzeug.serving import make_server

from core.errors import InputError
from core.study.model import Study
from core.tree.compiling import is_compiled
from core.tree.warmup import warm_up
from dashboard.access import login
from dashboard.access.guard import guarded
from dashboard.access.ledger import Ledger
from dashboard.access.settings import Access
from dashboard.jobs import settings as job_settings

QUESTION_BYTES = 16 * 10**6
# The Lab's files travel inside a callback, as base64. Other uploads have limits of their own.
CALLBACK_BYTES = 300 * 10**6
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def create_server(opened: Study | None = None, workspace: Path | None = None) -> Flask:
    """The dashboard as a WSGI application, the same under every server."""
    from dashboard.app import create_app

    access = Access.from_environment()
    server = create_app(opened, workspace).server
    # The lightest levels, since a slider move waits for them.
    server.config.update(COMPRESS_LEVEL=1, COMPRESS_BR_LEVEL=1, COMPRESS_ZSTD_LEVEL=1)
    Compress(server)

    @server.get("/health")
    def health() -> dict[str, str]:
        return {"status": "ok", "engine": "ready" if is_compiled() else "compiling"}

    @server.before_request
    def limit_body() -> None:
        is_callback = request.path == "/_dash-update-component"
        request.max_content_length = CALLBACK_BYTES if is_callback else QUESTION_BYTES

    if access.password:
        folder = workspace or user_data_path("voltleaf", False)
        login.register(server, Ledger(folder / "access", access.password))
    server.wsgi_app = guarded(server.wsgi_app, access)
    return server


def warm_in_background() -> Thread:
    """Load the engine while the browser loads the page."""

    def warm() -> None:
        warm_up()
        gc.freeze()  # or a full collection, through all that is loaded, stalls a slider move

    thread = Thread(target=warm, name="warm-up", daemon=True)
    thread.start()
    return thread


def listen(host: str, port: int) -> socket.socket:
    """Take the port before anything slow is loaded, so that a refusal comes at once."""
    Access.from_environment().check_address(host)
    job_settings.check()
    address = "127.0.0.1" if host.lower() == "localhost" else host
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        return socket.create_server((address, port), family=family)
    except OSError as error:
        if isinstance(error, socket.gaierror) or error.errno == errno.EADDRNOTAVAIL:
            raise InputError(
                f"{host!r} is not an address of this machine. 0.0.0.0 stands for all of them."
            ) from error
        busy = error.errno == errno.EADDRINUSE
        cause = "is in use, perhaps by another Voltleaf" if busy else f"failed: {error.strerror}"
        raise InputError(
            f"Port {port} {cause}. Choose another with --port, or any free one with --port 0."
        ) from error


class Site:
    """A threaded server. It keeps its own copy of the listening socket."""

    def __init__(self, listener: socket.socket, application: Flask) -> None:
        host, self.port = listener.getsockname()[:2]
        name = _LOOPBACK_FOR.get(host, host)
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{self.port}/"
        self._server = make_server(host, self.port, application, True, fd=listener.fileno())

    def run(self, open_browser: bool) -> None:
        """Serve until Ctrl+C."""
        logging.getLogger("werkzeug").setLevel(logging.WARNING)  # not a line per slider move
        warm_in_background()
        if open_browser:
            Thread(target=webbrowser.open, args=[self.url], daemon=True).start()
        self._server.serve_forever()
