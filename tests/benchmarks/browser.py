"""What a user waits for in Chromium, against a `voltleaf` process of its own.

The replay is the same application behind a wrapper that has every answer ready. Live moves go to
bounds that the server has not seen. All is drawn in software, without a graphics card.
"""

import json
import shutil
import sys
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

from playwright.sync_api import sync_playwright
from werkzeug.wrappers import Request, Response

from core.study.folder import save_study
from core.study.model import Study
from core.tree.warmup import warm_up
from dashboard.catalog import Catalog, bundled_titles
from dashboard.server import create_server
from tests.browser.conftest import CHROMIUM_ARGUMENTS, serving
from tests.browser.explain_driver import ExplainPage
from tests.dashboard.processes import running
from tests.nets import random_actor
from tests.report.samples import on_grid

MOVES, DRAG_SECONDS, REACH_PX = 16, 4, 60
MOST_RATIO, LEAST_REPAINTS = 1.5, 8
PROBE = Path(__file__).with_name("repaints.js").read_text()
FIRST_ANSWERS = {
    "/?study=duel": ".ready #map .heatmaplayer image",
    "/verify?study=duel": ".ready #verify-sentence strong",
    "/compare?study=duel": ".ready #compare-sentence strong",
    "/loop?study=duel": "#loop-answer",
    "/lab": "#lab-run",
    "/library": "#library a",
}


def replaying(application):
    """Gives a question that it has seen before the bytes that it gave then."""
    answers = {}

    def replay(environ, start_response):
        if environ["PATH_INFO"] != "/explain/answer":
            return application(environ, start_response)
        question = Request(environ).get_data()
        if question not in answers:
            environ["wsgi.input"] = BytesIO(question)
            answers[question] = Response.from_app(application, environ, buffered=True)
        return answers[question](environ, start_response)

    return replay


@contextmanager
def live(file, workspace):
    options = ["--port", "0", "--no-browser", "--json", "--workspace", workspace]
    with running([sys.executable, "-m", "dashboard", "serve", file, *options]) as process:
        yield json.loads(process.stdout.readline())["url"].rstrip("/")


@contextmanager
def holding(page, site, query):
    """Opens Explain and presses the first upper bound. Gives a move by so many pixels."""
    explain = ExplainPage(page, site, None, query)
    page.evaluate(PROBE)
    x, y = explain.thumb(0, 1)
    page.mouse.move(x, y)
    page.mouse.down()
    yield explain, lambda pixels: page.mouse.move(x - pixels, y)
    page.mouse.up()
    explain.settle()


def move_ms(page, site, query):
    times = []
    with holding(page, site, query) as (explain, move):
        for number in range(1, MOVES + 1):
            page.evaluate("probe.painted = []")
            move(2 * number)
            page.wait_for_function("probe.painted.length > 0", polling=100)
            times.append(page.evaluate("probe.painted[0] - probe.moved"))
            explain.settle()
    return median(times)


def repaints_a_second(page, site, query):
    """The pointer goes to and fro at up to 60 moves a second, over 30 different bounds."""
    with holding(page, site, query) as (_, move):
        start, number = perf_counter(), 0
        while (seconds := perf_counter() - start) < DRAG_SECONDS:
            move(abs((number + REACH_PX // 2) % REACH_PX - REACH_PX // 2) + 1)
            number += 1
            sleep(max(number / 60 - (perf_counter() - start), 0))
        return page.evaluate("probe.painted.length") / seconds


def first_answers(page, site):
    for visit in ("first", "second"):
        for address, answer in FIRST_ANSWERS.items():
            start = perf_counter()
            page.goto(site + address)
            page.wait_for_selector(answer)
            print(f"{address:24} {visit} visit, to its answer {perf_counter() - start:5.2f} s")


def drags(page, site, replay, name, query):
    live_ms = move_ms(page, site, query)
    move_ms(page, replay, query)
    replay_ms = move_ms(page, replay, query)
    print(
        f"{name:24} a move {live_ms:4.0f} ms live, {replay_ms:4.0f} ms replayed: "
        f"{live_ms / replay_ms:.2f} (target at most {MOST_RATIO}); "
        f"{repaints_a_second(page, site, query):4.1f} repaints a second (target {LEAST_REPAINTS})",
        flush=True,
    )


def main(chosen):
    """Arguments such as `duel`, `2-256` or `pages` keep only the lines that start so."""
    warm_up()
    shapes = [(2, 64, 64, 1), (2, 160, 160, 1), (2, 256, 256, 1)]
    wide = {each.shape: each for each in (on_grid(random_actor(shape, 7)) for shape in shapes)}
    cases = {
        f"{key}, {agent}": f"study={key}&agent={agent}"
        for key in bundled_titles()
        for agent in Catalog().study(key).actors
    } | {name: f"study=opened&agent={name}" for name in wide}
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        save_study(study := Study("Wide", wide), file := Path(folder, "wide"))
        application = create_server(study, Path(folder, "workspace"))
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM_ARGUMENTS
        )
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(180_000)
        with live(file, f"{folder}/workspace") as site, serving(replaying(application)) as replay:
            if "pages".startswith(chosen):
                first_answers(page, site)
            for name, query in cases.items():
                if name.startswith(chosen):
                    drags(page, site, replay, name, query)


if __name__ == "__main__":
    main(tuple(sys.argv[1:]) or ("",))
