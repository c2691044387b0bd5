"""One Chromium and one server for all pages' tests. A console error or a request to any other
host fails the test in which it happens."""

import shutil
from contextlib import ExitStack, contextmanager
from threading import Thread

import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import WSGIRequestHandler, make_server

from core.tree.warmup import warm_up
from dashboard.catalog import Catalog
from dashboard.server import create_server
from tests.browser.explain_driver import ExplainPage
from tests.report.samples import field_study, large_study, zoo

CHROMIUM_ARGUMENTS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    # As on a machine without a graphics card: only WebGL goes through the slow emulated one.
    "--disable-gpu-compositing",
    "--disable-gpu-rasterization",
    "--disable-accelerated-2d-canvas",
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
def serving(application):
    server = make_server("127.0.0.1", 0, application, threaded=True, request_handler=_Quiet)
    Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


@pytest.fixture(scope="session")
def serve():
    """Starts a server with `create_server`'s arguments, and gives its address."""
    warm_up()
    with ExitStack() as servers:
        yield lambda *given, **named: servers.enter_context(serving(create_server(*given, **named)))


@pytest.fixture(scope="session")
def catalog(tmp_path_factory):
    """The bundled studies, `samples.zoo` as the opened one, and two stored ones with logs."""
    catalog = Catalog(zoo(), tmp_path_factory.mktemp("workspace"))
    catalog.workspace.add_study(field_study(dated=False, phases=("train", "test")))
    catalog.workspace.add_study(large_study((14, 9, 9, 1)))
    return catalog


@pytest.fixture(scope="session")
def site(serve, catalog):
    return serve(catalog.opened, catalog.workspace.folder)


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


def _watched(context, complaints):
    def check_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:", "file:")):
            complaints.append(f"request to {request.url}")

    page = context.new_page()
    page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
    page.on("request", check_request)
    return page


@pytest.fixture
def page(context, complaints):
    page = _watched(context, complaints)
    yield page
    page.close()
    assert complaints == []


@pytest.fixture(scope="session")
def explain_tab(context, site, catalog):
    complaints = []
    page = _watched(context, complaints)
    ExplainPage.leave_surface_undrawn(page)
    return ExplainPage(page, site, catalog, "study=duel"), complaints


@pytest.fixture
def explain(explain_tab):
    """The Explain page. Loading it is the dearest step, so all tests share one tab."""
    explain, complaints = explain_tab
    complaints.clear()
    yield explain
    explain.page.unroute_all()
    assert complaints == []
