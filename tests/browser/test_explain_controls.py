"""Bounds, conditions, choices, the address and the downloads."""

import numpy as np
import pytest
from playwright.sync_api import expect

import core
from dashboard.catalog import Catalog
from tests.browser.explain_driver import EXCHANGE
from tests.report.samples import MARKUP, raster

DUEL = Catalog().study("duel")
_VEIL = "panel => getComputedStyle(panel, '::after').content"


def assert_map_is_the_network(explain, actor=None, output=0):
    coords, values = raster(explain.figure("map"))
    expected = (actor or explain.actor).predict(coords)[:, output]
    assert values == pytest.approx(expected, abs=1e-5)


def test_the_tree_follows_a_drag_with_one_request_in_flight(explain):
    duel, page = explain, explain.page
    duel.visit("study=duel")
    curve = duel.figure("response")["data"]
    held = []
    page.route(EXCHANGE, lambda route: held.append(route))
    x, y = duel.thumb(0, 1)
    before = duel.text("small-print")
    page.mouse.move(x, y)
    page.mouse.down()
    with page.expect_request(EXCHANGE):
        page.mouse.move(x + 30, y, steps=3)
    page.mouse.move(x + 60, y, steps=3)
    assert len(held) == 1
    with page.expect_request(EXCHANGE):
        held[0].continue_()
    # What waits during a drag is veiled until it is current.
    expect(page.locator("body")).to_have_attribute("data-behind", "true")
    assert duel.figure("response")["data"] == curve
    for name in ("surface", "response", "series"):
        assert "let go" in page.eval_on_selector(f"#{name}-panel", _VEIL)
    page.unroute(EXCHANGE)
    duel.settle()

    # The button is still down, but the slider rests.
    assert page.eval_on_selector("#response-panel", _VEIL) == "none"
    assert duel.figure("response")["data"] != curve
    high = duel.view.box[0][1]
    assert high > 1.12
    assert float(duel.control("high", 0).input_value()) == high
    assert duel.text("small-print") != before
    assert f"{core.build_tree(duel.actor, duel.view.box).leaf_count} rules" in duel.text(
        "small-print"
    )
    assert_map_is_the_network(duel)
    assert len(duel.nodes(".chosen")) == 1
    page.mouse.up()

    duel.press("EN 50160")
    assert duel.view.box == ((0.9, 1.1), (0.9, 1.1))
    expect(duel.control("bounds", 1).get_by_role("slider").first).to_have_attribute(
        "aria-valuenow", "0.9"
    )


def test_errors_replace_the_answer_and_the_page_recovers(explain_tab, explain):
    page, complaints = explain.page, explain_tab[1]
    explain.visit("agent=plain&box=oops")
    assert "wrong box" in explain.text("notice")
    for text, control, cause, repair in (
        ("1.3", ("low", 0), "1.3", "0,9"),
        ("obs_0 <= volts", ("conditions",), "volts", "obs_0 <= obs_1"),
    ):
        explain.type(text, *control)
        assert cause in explain.text("failure")
        for name in ("sentence", "tree", "map", "card"):
            expect(page.locator(f"#{name}")).to_be_hidden()
        explain.type(repair, *control)
        expect(page.locator("#sentence")).to_be_visible()
    assert explain.view.box[0] == (0.9, 1.2)

    explain.type("high", "high", 0)
    assert "'high' is not a usable number" in explain.text("notice")
    expect(explain.control("high", 0)).to_have_value("1.2")

    assert complaints == []
    for high, fail, words in (
        (1.05, lambda route: route.abort(), "did not answer"),
        (1.06, lambda route: route.fulfill(status=500), "failed to answer (500)"),
    ):
        page.route(EXCHANGE, fail, times=1)
        page.get_by_role("button", name="EN 50160").click()
        expect(page.locator("#failure")).to_contain_text(words)
        expect(page.locator("#map")).to_be_hidden()
        explain.type(str(high), "high", 1)
        assert explain.view.box == ((0.9, 1.1), (0.9, high))
    complaints.clear()


def test_the_address_restores_the_view_and_it_downloads(explain, tmp_path):
    duel, page = explain, explain.page
    duel.visit("study=duel")
    duel.press("Attacker")
    assert "Q_last" in duel.figure("map")["layout"]["yaxis"]["title"]["text"]
    duel.type("0.002", "hold", "difference")
    duel.type("abs(V4 - V5) <= 0.01", "conditions")
    duel.click(duel.pixel("map", 1.01, -0.5))
    assert "V4 − V5 = 0.002" in duel.text("map-caption")
    assert duel.view.point == pytest.approx([1.011, 1.009, -0.5], abs=0.02)

    def shown():
        texts = [duel.text(name) for name in ("sentence", "card", "map-caption", "coverage")]
        return page.url, texts, list(duel.nodes()), duel.control("conditions").input_value()

    before = shown()
    duel.visit("agent=one")
    duel.answered(page.go_back)
    assert shown() == before

    def download(label):
        page.get_by_text("Export", exact=True).click()
        with page.expect_download() as started:
            page.get_by_text(label).click()
        started.value.save_as(path := tmp_path / started.value.suggested_filename)
        return path

    tree = core.load_tree(download("Tree (JSON)"))
    seen = DUEL.log.observations("attacker").dropna().to_numpy()
    assert tree.predict(seen) == pytest.approx(duel.actor.predict(seen), abs=1e-9)
    assert tree.leaf_of([1.0, 1.02, 0.0])[0] == -1
    sentence = duel.text("sentence")
    assert sentence.partition(". ")[0] in download("Report (HTML)").read_text()


def test_the_paper_attacker_is_one_rule_with_more_before_its_limit(explain):
    page = explain.page
    explain.visit("agent=one")
    explain.choose("Paper", "study")
    explain.press("0.8 to 1.2")
    assert [label for label, _ in explain.nodes().values()] == ["absorbs 1.5 Mvar"]
    explain.answered(page.get_by_text("Output before the limit").click)
    assert "Mvar" not in explain.text("sentence")
    assert_map_is_the_network(explain, explain.actor.without_limit())


def test_other_kinds_of_actor(explain):
    page = explain.page
    explain.visit("agent=one")
    expect(page.locator("#surface")).to_be_hidden()
    explain.click(explain.pixel("map", 0.9, explain.actor.predict([0.9])[0, 0]))
    assert explain.view.point == pytest.approx([0.9], abs=2e-3)

    explain.press("Outputs")
    explain.choose("Q3", "output")
    assert_map_is_the_network(explain, output=2)
    explain.choose("Mean voltage", "axis", 0)
    assert explain.view.axes == ("mean", "difference")

    title, tick = (
        page.locator(f"#map {part}").first.bounding_box() for part in (".xtitle", ".xtick")
    )
    assert title["y"] >= tick["y"] + tick["height"]

    explain.press("Argmax")
    assert_map_is_the_network(explain)

    explain.press("Ranged")
    assert explain.text("presets") == "Own ranges"
    assert "oltage" not in page.inner_text("#explain")

    explain.press("Partial")
    assert "Partial" in explain.text("small-print")
    explain.click(explain.pixel("map", 1.0, 1.05))
    assert "Exact rule at this point" in explain.text("card")
    assert len(explain.nodes(".open.chosen")) == 1

    explain.press("Markup")
    assert MARKUP in explain.text("sliders")
    assert MARKUP in page.text_content("#map .xtitle")
    assert page.locator("#explain img").count() == 0


def test_a_log_with_several_runs_and_no_times(explain):
    explain.visit(f"study={explain.key_of('Field log')}")
    explain.click(explain.pixel("series", 800, 0.85))
    assert explain.view.step == 800
    assert "Computed, not measured" in explain.text("series")
    explain.choose("train", "run")
    assert "580 training steps" in explain.text("coverage")
    assert np.max(explain.figure("series")["data"][0]["x"]) == 599


def test_the_keyboard_reaches_every_panel_and_keeps_its_place(explain):
    page = explain.page
    explain.visit("study=duel")
    tree = core.build_tree(explain.actor, explain.view.box)
    page.get_by_role("link", name="Skip to the answer").press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Tree", exact=True)).to_be_focused()
    explain.keys("Tab", "Enter")
    expect(page.get_by_role("button", name="Rules", pressed=True)).to_be_focused()
    explain.keys("Shift+Tab", "Enter")

    page.get_by_role("application", name="Decision tree").focus()
    explain.keys("Home", "ArrowLeft", "ArrowLeft", "ArrowUp", "ArrowRight")
    ((path, (label, _)),) = explain.nodes(".chosen").items()
    assert (path, page.text_content("#tree-spoken")) == ("ny", label)

    explain.keys("Tab")
    expect(page.get_by_role("button", name="Vertical axis Office")).to_be_focused()
    start = explain.view.point
    explain.keys("Tab", "Tab", "ArrowDown")
    assert explain.view.point == pytest.approx([start[0], start[1] - 0.004], abs=1e-6)
    assert f"Rule {tree.leaf_of(explain.view.point)[0]}\n" in explain.text("card")

    page.get_by_role("button", name="Clear").press("Enter")
    explain.settle()
    expect(page.locator("aside :focus")).to_be_visible()
    thumb = page.get_by_role("slider", name="Hospital, V4 (p.u.), upper bound")
    explain.answered(lambda: thumb.press("ArrowLeft"))
    assert explain.view.box[0][1] < 1.05
    expect(thumb).to_be_focused()
