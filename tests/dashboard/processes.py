"""Voltleaf as a process of its own, on a loopback port."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

ROOT = Path(__file__).parents[2]


@contextmanager
def running(command, **settings):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes | settings) as process:
        try:
            yield process
        finally:
            process.terminate()


def web_line(environment, more="", **settings):
    """The Procfile's web line, on loopback even with a password."""
    lines = dict(line.split(":", 1) for line in (ROOT / "Procfile").read_text().splitlines())
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "VOLTLEAF_HOST": "127.0.0.1"} | environment
    command = ["sh", "-c", f"exec {lines['web']} {more}"]
    return running(command, cwd=ROOT, env=environment, **settings)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def fetch(port, path="/", **headers):
    """The status and the body."""
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    try:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()
