import json
import re
import tomllib
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from core.grid.form import form_of
from core.grid.scenario import load_scenario
from core.workspace import Workspace
from tests.held_jobs import HeldJobs


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("workspace"))


@pytest.fixture(scope="module")
def address(serve, workspace):
    return serve(workspace=workspace.folder)


def field(page, path):
    return page.locator(f"""[id='{{"lab-field":"{path}"}}']""")


def choose(page, dropdown, name):
    dropdown.click()
    page.get_by_role("option", name=name).first.click()


def type_in(box, text):
    box.fill(text)
    box.press("Enter")


def test_a_scenario_is_edited_run_through_a_reload_and_kept(page, address, workspace, monkeypatch):
    jobs = HeldJobs(monkeypatch)
    monkeypatch.setattr("core.learn.train.COMPARISON_DAYS", 2)
    page.goto(f"{address}/lab?checkpoint=1")
    expect(page.locator("#lab-update")).to_have_text("Update 300 of 3,000")
    early = page.locator("#lab-then span").inner_text()
    page.locator("#lab-history-panel").get_by_role("slider").press("End")
    expect(page.locator("#lab-update")).to_have_text("Update 3,000 of 3,000")
    assert page.locator("#lab-then span").inner_text() != early

    page.locator("details[open]").get_by_role("button", name="Add actuator").click()
    expect(page.locator("#lab-problem")).to_have_text("Defender, Actuator 2, Bus: fill this in.")
    type_in(field(page, "defender.actuators.1.bus"), "5")
    type_in(field(page, "title"), "<b>Two</b> inverters")
    choose(page, field(page, "defender.controller"), "Volt/VAR curve")
    page.locator("summary", has_text="Attacker").click()
    choose(page, field(page, "attacker.controller"), "Nothing")
    expect(page.locator("#lab-run")).to_have_text("Simulate")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download TOML").click()
    defender = tomllib.loads(saved.value.path().read_text())["defender"]
    assert (defender["controller"], defender["actuators"]) == ("volt_var", [{"bus": 3}, {"bus": 5}])

    page.locator("#lab-run").click()
    page.wait_for_url(re.compile("job="))
    page.reload()
    expect(field(page, "defender.actuators.1.bus")).to_have_value("5")
    jobs.release()
    expect(page.locator("#lab-study")).to_contain_text("<b>Two</b> inverters")
    expect(page.locator("#lab-verdict")).to_contain_text(re.compile("integral controller.* better"))
    (study,) = workspace.items("study")
    expect(page.get_by_role("link", name="Close the loop")).to_have_attribute(
        "href", f"/loop?study={study.id}"
    )


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_the_agent_and_the_search_are_started_by_keyboard_and_watched_live(
    page, address, workspace, monkeypatch
):
    jobs = HeldJobs(monkeypatch)
    for days in ("train.COMPARISON_DAYS", "evolve.TEST_DAYS"):
        monkeypatch.setattr(f"core.learn.{days}", 1)
    brief = load_scenario("duel").changed(
        training={"updates": 4, "checkpoints": 1, "hidden": [2]}, test={"periods": [{"days": 1}]}
    )
    form = urlencode({"form": json.dumps(form_of(brief.to_dict()))})
    page.goto(f"{address}/lab?error=10&generations=1&population=2&updates=4#{form}")
    expect(page.locator("#lab-run")).to_have_text("Train")
    field(page, "play").wait_for()
    field(page, "seed").focus()
    press(page, "Tab", "Tab")
    expect(page.locator("summary:focus")).to_have_text("Grid")

    page.locator("#lab-error").focus()
    press(page, "Tab", "Enter")
    expect(page.locator("#lab-live-rewards")).to_contain_text("Trust (reward)")
    jobs.release()
    expect(page.locator("#lab-trust .scatterlayer .trace")).to_have_count(5)
    key = workspace.items("study")[-1].id
    expect(page.locator("#lab-candidates")).to_have_attribute("href", f"/library?item={key}")
    assert json.loads(workspace.extras(key)["arl.json"])["load_error"] == 0.1

    page.locator("#lab-run-search").press("Enter")
    expect(page.locator("#lab-live-title")).to_have_text("Reward against rules so far")
    expect(page.locator("#lab-live-rewards .scatterlayer .point")).to_have_count(2)
    jobs.release()
    expect(page.locator("#lab-search-answer")).to_contain_text("Of 2 networks")
    page.locator("#lab-keep").press("Enter")
    expect(page.locator("#lab-kept")).to_contain_text("Kept as defender 2-")
    shape = workspace.actor(workspace.items("actor")[-1].id).shape
    expect(page.locator("#lab-network")).to_contain_text(shape)


def test_the_loop_shows_a_cycle_a_picked_case_a_broken_band_and_a_gain_margin(page, address):
    page.goto(f"{address}/loop?study=hunting")
    answer, case = page.locator("#loop-answer"), page.locator("#loop-case")
    expect(answer).to_contain_text("The defender hunts")
    expect(case).to_contain_text("with no attack, it hunts on the linear model")
    expect(page.locator("#loop-case-replay")).to_contain_text("AC, pandapower")
    cells = page.locator("#loop-map:has(.heatmaplayer image) .nsewdrag")
    for _ in range(50):  # plotly takes a click only where it has shown a tooltip
        cells.hover(position={"x": 14, "y": 4})
        cells.hover(position={"x": 4, "y": 4})
        page.wait_for_timeout(150)
        if page.locator("#loop-map .hovertext", has_text="1.5 Mvar").count():
            break
    cells.click(position={"x": 4, "y": 4})
    expect(case).to_contain_text("attacker at −1.500 Mvar, it saturates")
    page.wait_for_url(re.compile(r"point=\d+-0"))
    page.reload()
    expect(case).to_contain_text("attacker at −1.500 Mvar, it saturates")

    type_in(page.locator("#loop-low"), "0.97")
    expect(answer).to_contain_text("can be broken")
    type_in(page.locator("#loop-low"), "low")
    expect(page.locator("#loop-result")).to_contain_text("Band: 'low' is not a usable number")
    type_in(page.locator("#loop-low"), "0.9")
    choose(page, page.locator("#loop-study"), "No grid model")
    expect(answer).to_contain_text(re.compile("settles on the linear model.*gain margin"))
    type_in(page.locator("#loop-delay"), "3")
    expect(answer).to_contain_text("hunts on the linear model")
