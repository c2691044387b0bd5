"""Serves the dashboard on this machine."""

import errno
import logging
import socket
import sys
import webbrowser
from importlib import import_module
from pathlib import Path
from threading import Thread

from flask import Flask
from flask_compress import Compress
from werkzeug.serving import make_server

from core.errors import InputError
from core.study.model import Study
from core.tree.warmup import is_compiled, warm_up
from dashboard.loopback import guarded, require_loopback


def create_server(opened: Study | None = None, workspace: Path | None = None) -> Flask:
    """The dashboard as a WSGI application, the same under every server."""
    from dashboard.app import create_app

    server = create_app(opened, workspace).server
    # The lightest levels: a slider move waits for them, and the network is only loopback.
    server.config.update(COMPRESS_LEVEL=1, COMPRESS_BR_LEVEL=1, COMPRESS_ZSTD_LEVEL=1)
    Compress(server)
    server.wsgi_app = guarded(server.wsgi_app)
    return server


def warm_in_background() -> Thread:
    """Load what the first tree and the first card need, while the browser loads the page."""

    def warm() -> None:
        compiling = not is_compiled()
        if compiling:
            print(
                "First start: compiling the engine. The first tree waits for it.", file=sys.stderr
            )
        warm_up([2])
        import_module("core.formula.printing")
        warm_up()
        if compiling:
            print("The engine is compiled. Later starts skip this.", file=sys.stderr)

    thread = Thread(target=warm, name="warm-up", daemon=True)
    thread.start()
    return thread


def listen(host: str, port: int) -> socket.socket:
    """Take the port before anything slow is loaded, so that a refusal comes at once."""
    require_loopback(host)
    address = "127.0.0.1" if host.lower() == "localhost" else host
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        return socket.create_server((address, port), family=family)
    except OSError as error:
        busy = error.errno == errno.EADDRINUSE
        cause = "is in use, perhaps by another Voltleaf" if busy else f"failed: {error.strerror}"
        raise InputError(
            f"Port {port} {cause}. Choose another with --port, or any free one with --port 0."
        ) from error


class Site:
    """A threaded server. It keeps its own copy of the listening socket."""

    def __init__(self, listener: socket.socket, application: Flask) -> None:
        host, self.port = listener.getsockname()[:2]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.port}/"
        self._server = make_server(host, self.port, application, True, fd=listener.fileno())

    def run(self, open_browser: bool) -> None:
        """Serve until Ctrl+C."""
        logging.getLogger("werkzeug").setLevel(logging.WARNING)  # not a line per slider move
        warm_in_background()
        if open_browser:
            Thread(target=webbrowser.open, args=[self.url], daemon=True).start()
        self._server.serve_forever()
