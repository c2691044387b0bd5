"""One Chromium and one server for all pages' tests. A console error or a request to any other
host fails the test in which it happens."""

import shutil
from contextlib import ExitStack, contextmanager
from threading import Thread

import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import WSGIRequestHandler, make_server

from core.tree.warmup import warm_up
from dashboard.server import create_server
from tests.report.samples import zoo

CHROMIUM_ARGUMENTS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]
PATIENCE_MS = 45_000


class _Quiet(WSGIRequestHandler):
    def log_request(self, *arguments):
        pass


@contextmanager
def _serving(application):
    server = make_server("127.0.0.1", 0, application, threaded=True, request_handler=_Quiet)
    Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


@pytest.fixture(scope="session")
def serve():
    """Starts a server with `create_server`'s arguments, and gives its address."""
    warm_up()
    with ExitStack() as servers:
        yield lambda *given, **named: servers.enter_context(
            _serving(create_server(*given, **named))
        )


@pytest.fixture(scope="session")
def site(serve):
    """The bundled studies, and `samples.zoo` as the opened one."""
    return serve(zoo())


@pytest.fixture(scope="session")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        path = shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_ARGUMENTS)


@pytest.fixture(scope="session")
def context(browser):
    """Shared, so that scripts are fetched and compiled once. Its time zone is not the server's."""
    context = browser.new_context(
        viewport={"width": 1440, "height": 900}, timezone_id="America/Denver"
    )
    context.set_default_timeout(PATIENCE_MS)
    return context


@pytest.fixture
def complaints():
    """What went wrong in the browser. A test that provokes errors clears it."""
    return []


@pytest.fixture
def page(context, complaints):
    def check_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:", "file:")):
            complaints.append(f"request to {request.url}")

    page = context.new_page()
    page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
    page.on("request", check_request)
    yield page
    page.close()
    assert complaints == []
