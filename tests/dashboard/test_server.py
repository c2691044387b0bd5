import gzip
import json
import os
import re
import runpy
import signal
import socket
import sys
import threading
from contextlib import contextmanager
from http.cookiejar import CookieJar
from unittest.mock import Mock
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest
from gunicorn.util import parse_address

from core.grid.networks import MAX_GRID_BYTES
from dashboard import server
from dashboard.cli import main
from dashboard.exchange import replying
from tests.dashboard.processes import ROOT, fetch, free_port, running, web_line


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("workspace")


@pytest.fixture(scope="module")
def client(workspace):
    return server.create_server(workspace=workspace).test_client()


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
        ({"X-Forwarded-For": "192.0.2.7"}, 403),
        ({"X-Forwarded-For": "127.0.0.1"}, 403),
        ({"X-Forwarded-Proto": "https"}, 403),
        ({"Forwarded": "for=192.0.2.7"}, 403),
        ({"X-Real-IP": "192.0.2.7"}, 403),
        ({"Connection": "close"}, 200),
    ],
)
def test_only_its_own_pages_and_links_are_answered(client, headers, status):
    response = client.get("/_dash-layout", headers=headers)
    assert response.status_code == status
    assert response.headers["X-Frame-Options"] == "DENY"


def test_another_machine_is_refused_whatever_server_runs_it(client):
    assert client.get("/", environ_base={"REMOTE_ADDR": "192.0.2.7"}).status_code == 403


def test_a_proxy_that_adds_no_header_is_known_by_its_manner(client):
    manner = {"SERVER_PROTOCOL": "HTTP/1.0", "HTTP_CONNECTION": "close"}
    assert "VOLTLEAF_PASSWORD" in client.get("/", environ_overrides=manner).text


def test_one_user_on_loopback_needs_no_login(client):
    assert client.get("/").status_code == 200
    assert client.post("/login").status_code == 405


@pytest.mark.parametrize(
    ("path", "limit"),
    [
        ("/explain/answer", server.QUESTION_BYTES),
        ("/_dash-update-component", server.CALLBACK_BYTES),
    ],
)
def test_a_body_over_its_limit_is_refused_unread(client, path, limit):
    stated = {"CONTENT_LENGTH": str(limit + 1)}
    assert client.post(path, json={}, environ_overrides=stated).status_code == 413


def test_the_labs_largest_upload_fits_a_callback():
    assert 2 * MAX_GRID_BYTES * 4 / 3 < server.CALLBACK_BYTES


def test_an_upload_arrives_whole_when_large_or_when_a_proxy_drops_its_length(client, workspace):
    data, address = bytes(server.QUESTION_BYTES + 1), f"/library/upload?batch={'a' * 32}&name="
    chunked = {"HTTP_TRANSFER_ENCODING": "chunked", "wsgi.input_terminated": True}
    assert client.put(f"{address}large.csv", data=data).status_code == 204
    client.put(f"{address}chunked.csv&size=3", data=b"abc", environ_overrides=chunked)
    assert "size" in client.put(f"{address}no.csv", data=b"abc", environ_overrides=chunked).text
    stored = {path.read_bytes() for path in workspace.glob("incoming/*/*.csv")}
    assert stored == {data, b"abc"}


def test_responses_are_compressed(client):
    packed = client.get("/_dash-dependencies", headers={"Accept-Encoding": "gzip"})
    assert gzip.decompress(packed.data) == client.get("/_dash-dependencies").data


@pytest.mark.parametrize(("host", "password"), [("0.0.0.0", ""), ("::", " \n"), ("", "")])
def test_any_address_but_loopback_needs_a_password(capsys, monkeypatch, host, password):
    monkeypatch.setenv("VOLTLEAF_PASSWORD", password)
    assert main(["serve", "--host", host, "--port", "0"]) == 2
    assert "Set VOLTLEAF_PASSWORD" in capsys.readouterr().err


@pytest.mark.parametrize(("proxies", "fix"), [("1", "Set VOLTLEAF_PASSWORD"), ("yes", "number")])
def test_proxies_need_a_password_and_a_number(capsys, monkeypatch, proxies, fix):
    monkeypatch.setenv("VOLTLEAF_PROXIES", proxies)
    assert main(["serve", "--port", "0"]) == 2
    assert fix in capsys.readouterr().err


@pytest.mark.parametrize("name", ["REDIS_URL", "VOLTLEAF_JOBS"])
def test_settings_with_which_no_job_could_run_are_refused_at_the_start(capsys, monkeypatch, name):
    monkeypatch.setenv(name, "mistyped")
    assert main(["serve", "--port", "0"]) == 2
    assert name in capsys.readouterr().err
    arbiter = Mock()
    with pytest.raises(SystemExit):
        gunicorn_settings(monkeypatch, **{name: "mistyped"})["on_starting"](arbiter)
    assert name in str(arbiter.log.error.call_args)


def test_a_page_that_fails_logs_its_view_without_the_ids_of_jobs(caplog):
    with replying("verify", {"query": f"study=duel&longer={'c0ffee00' * 4}-ab"}):
        raise RuntimeError
    assert "study=duel&longer=ID-ab" in caplog.text


def test_a_busy_port_gets_a_clear_error(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["--port", str(taken.getsockname()[1])]) == 2
    assert "in use" in capsys.readouterr().err


@pytest.mark.parametrize(("compiled", "engine"), [(False, "compiling"), (True, "ready")])
def test_the_health_check_answers_whether_or_not_the_engine_is_compiled(
    client, monkeypatch, compiled, engine
):
    monkeypatch.setattr(server, "is_compiled", lambda: compiled)
    assert client.get("/health").json == {"status": "ok", "engine": engine}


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


def gunicorn_settings(monkeypatch, **environment):
    monkeypatch.setattr(os, "environ", environment)
    return runpy.run_path(str(ROOT / "dashboard" / "gunicorn_settings.py"))


@pytest.mark.parametrize(
    ("environment", "bind", "workers"),
    [
        ({}, "127.0.0.1:8050", 2),
        ({"PORT": "5000", "VOLTLEAF_PASSWORD": " "}, "127.0.0.1:5000", 2),
        ({"PORT": "5000", "VOLTLEAF_PASSWORD": "x", "WEB_CONCURRENCY": "5"}, "0.0.0.0:5000", 5),
        ({"VOLTLEAF_HOST": "::1", "VOLTLEAF_PASSWORD": "x"}, "[::1]:8050", 2),
    ],
)
def test_the_procfile_leaves_loopback_only_with_a_password(monkeypatch, environment, bind, workers):
    settings, arbiter = gunicorn_settings(monkeypatch, **environment), Mock()
    assert (settings["bind"], settings["workers"]) == (bind, workers)
    arbiter.cfg.address = [parse_address(bind)]
    settings["on_starting"](arbiter)
    said = "listens on loopback" in str(arbiter.log.warning.call_args)
    assert said == (environment.get("VOLTLEAF_PASSWORD") != "x")


def test_the_procfile_refuses_another_address_without_a_password():
    with web_line({"VOLTLEAF_PASSWORD": ""}, "--bind 0.0.0.0:0") as process:
        log = process.communicate(timeout=60)[1]
    assert process.returncode == 2
    assert "Set VOLTLEAF_PASSWORD" in log
    assert "Listening" not in log


def test_any_worker_answers_a_session_and_the_log_keeps_its_secrets(tmp_path):
    port, job, password = free_port(), "c0ffee00" * 4, "open-sesame"
    stated = {"PORT": str(port), "VOLTLEAF_PASSWORD": password, "VOLTLEAF_WORKSPACE": str(tmp_path)}
    with web_line(stated) as process:
        boots = (int(line.split()[-1]) for line in process.stderr if "Booting worker" in line)
        first, second = next(boots), next(boots)
        site, jar = f"http://127.0.0.1:{port}", CookieJar()
        browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(jar))
        browser.addheaders = [("Referer", f"{site}/lab?job={job}")]
        with paused(second):
            assert fetch(port, "/health")[0] == 200
            assert fetch(port, f"/x%0Ay/{job}")[0] == 401
            form = f"password={password}".encode()
            page = browser.open(f"{site}/login?next=/lab%3Fjob={job}", form, 120).read().decode()
        with paused(first):
            script = re.search(r'src="(/_dash-component-suites/[^"]+)', page)[1]
            assert browser.open(site + script, timeout=120).status == 200
        process.terminate()
        log = "".join(process.communicate(timeout=60))
    assert re.search(rf'<{first}> 127.0.0.1 "GET /lab" 200 \d+ bytes \d+ ms', log)
    assert f'<{second}> 127.0.0.1 "GET /_dash-component-suites/' in log
    assert '"GET /x%0Ay/ID" 401' in log
    assert not [each for each in (job, password, *(c.value for c in jar)) if each in log]


@contextmanager
def paused(worker):
    """Leaves the requests to the other worker."""
    os.kill(worker, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(worker, signal.SIGCONT)
