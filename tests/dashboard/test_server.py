import gzip
import json
import os
import signal
import socket
import sys
import threading
from pathlib import Path

import pytest

from dashboard import server
from dashboard.cli import main
from tests.dashboard.processes import fetch, free_port, running

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def client():
    return server.create_server().test_client()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8050"}, 200),
        ({"Host": "[::1]:8050"}, 200),
        ({"Host": "127.0.0.1:8050", "Origin": "http://127.0.0.1:8050"}, 200),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ({"Host": "rebound.example:8050"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "[::1"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:8050", "Origin": "http://localhost:3000"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}, 403),
    ],
)
def test_only_its_own_pages_and_links_are_answered(client, headers, status):
    response = client.get("/_dash-layout", headers=headers)
    assert response.status_code == status
    assert response.headers["X-Frame-Options"] == "DENY"


def test_another_machine_is_refused_whatever_server_runs_it(client):
    assert client.get("/", environ_base={"REMOTE_ADDR": "192.0.2.7"}).status_code == 403


def test_responses_are_compressed(client):
    packed = client.get("/_dash-dependencies", headers={"Accept-Encoding": "gzip"})
    assert gzip.decompress(packed.data) == client.get("/_dash-dependencies").data


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_any_address_but_loopback_is_refused(capsys, host):
    assert main(["serve", "--host", host, "--port", "0"]) == 2
    assert "no access control" in capsys.readouterr().err


def test_a_busy_port_gets_a_clear_error(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["--port", str(taken.getsockname()[1])]) == 2
    assert "in use" in capsys.readouterr().err


def test_the_first_start_says_that_it_compiles(capsys, monkeypatch):
    monkeypatch.setattr(server, "is_compiled", lambda *_: False)
    server.warm_in_background().join()
    assert "compiling" in capsys.readouterr().err


@pytest.mark.parametrize(("options", "opens"), [([], 1), (["--no-browser"], 0)])
def test_the_browser_opens_unless_told_not_to(capsys, monkeypatch, options, opens):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    monkeypatch.setattr(server, "warm_in_background", lambda: None)
    monkeypatch.setattr("werkzeug.serving.BaseWSGIServer.serve_forever", lambda s: s.server_close())
    before = set(threading.enumerate())
    assert main(["--port", "0", "--json", *options]) == 0
    for thread in set(threading.enumerate()) - before:
        thread.join()
    assert opened == [json.loads(capsys.readouterr().out)["url"]] * opens


def test_files_alone_start_the_dashboard_and_ctrl_c_ends_it():
    command = [sys.executable, "-m", "dashboard", "paper", "--port", "0", "--no-browser", "--json"]
    allow_interrupt = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with running(command, cwd=ROOT, preexec_fn=allow_interrupt) as process:
        assert b"Voltleaf" in fetch(json.loads(process.stdout.readline())["port"])[1]
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


def procfile(port, more=""):
    line = (ROOT / "Procfile").read_text().strip().removeprefix("web:")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PORT": str(port), "PATH": path}
    return running(["sh", "-c", f"exec {line} {more}"], cwd=ROOT, env=environment)


def test_the_procfile_serves_the_same_guarded_app():
    with procfile(port := free_port()) as process:
        assert any("Listening at" in line for line in process.stderr)
        assert b"Voltleaf" in fetch(port)[1]
        assert fetch(port, Host="rebound.example")[0] == 403


def test_the_procfile_refuses_a_changed_bind():
    with procfile(free_port(), "--bind 0.0.0.0:0") as process:
        log = process.communicate(timeout=60)[1]
    assert process.returncode == 2
    assert "no access control" in log
    assert "Listening" not in log
