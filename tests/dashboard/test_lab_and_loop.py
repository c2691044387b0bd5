import json
from dataclasses import replace

import numpy as np
import pytest

from core.errors import InputError
from core.grid.form import with_row_added, with_row_removed
from core.grid.loop.analysis import analyse
from core.grid.loop.portrait import portrait
from core.grid.model import Grid
from core.grid.one_line import one_line
from core.grid.scenario import load_scenario
from core.learn.history import read_history
from core.report.explanation import explain
from core.report.figures import loop as figures
from core.report.training import verdict
from core.report.view import read_view
from dashboard.catalog import Catalog
from dashboard.pages.lab import scenario_form, sources
from dashboard.pages.lab.work import BASELINES, run_scenario
from dashboard.pages.loop import answers, question
from dashboard.pages.loop.question import Question
from tests.nets import random_actor


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    return Catalog(workspace=tmp_path_factory.mktemp("workspace"))


def short_run(catalog, monkeypatch, changes):
    monkeypatch.setattr("core.learn.train.COMPARISON_DAYS", 1)
    form = sources.starting_form(catalog, "duel")
    form = with_row_removed(with_row_removed(form, "test.periods.0"), "test.periods.0")
    scenario = scenario_form.checked(catalog, form | {"test.periods.0.days": "1"} | changes)
    reports = []
    key = run_scenario(lambda *told: reports.append(told), scenario, catalog.workspace.folder)
    return key, [told[2] for told in reports if told[2:]]


def test_a_trained_run_is_a_study_with_the_curves_that_were_shown_live(catalog, monkeypatch):
    changes = {"training.updates": "6", "training.checkpoints": "3", "training.algorithm": "td3"}
    key, live = short_run(catalog, monkeypatch, changes)
    history = read_history(catalog.extras(key).__getitem__, key)
    assert [each.update for each in history] == live[-1]["curves"]["updates"] == [2, 4, 6]
    assert [each.rewards["defender"] for each in history] == live[-1]["curves"]["defender"]
    assert history[-1].actors["defender"].digest == catalog.study(key).actors["defender"].digest


def test_a_run_on_own_files_opens_again_in_the_lab_and_closes_its_loop(catalog, monkeypatch):
    grid = catalog.workspace.add_study(catalog.study("duel")).uses[-1]
    year = sources.shelf(catalog).put("flat.csv", b"1\n" * 8760)
    changes = {
        **{"grid.name": "", "grid.file": f"{grid}:", "profiles.1.standard": ""},
        **{"profiles.1.file": year, "attacker.controller": "actor"},
        **{"attacker.file": "duel:attacker", "defender.controller": "integral"},
        "defender.actuators.0.bus": "4",
    }
    key, _ = short_run(catalog, monkeypatch, changes)
    study = catalog.study(key)
    assert study.actors["attacker"].digest == catalog.study("duel").actors["attacker"].digest
    assert one_line(study.grid_json).generators == {"attacker": [2], "defender": [4]}
    random = json.loads(catalog.extras(key)[BASELINES])["random_attack"]
    assert random["defender"] == pytest.approx(random["integral"])
    assert sources.starting_form(catalog, key)["profiles.1.file"] == year
    assert question.analysis(catalog, Question(key, load="median")).dynamics == "settles"


def test_the_form_is_checked_against_its_grid_before_a_job_starts(catalog):
    form = sources.starting_form(catalog, "duel")
    with pytest.raises(InputError, match=r"Profile 1: No load .* named 'hospital'"):
        scenario_form.checked(catalog, form | {"grid.name": "cigre_mv"})
    form = with_row_added(form, "attacker.actuators") | {"attacker.actuators.1.bus": "6"}
    with pytest.raises(InputError, match="Attacker: the grid has no bus 6"):
        scenario_form.checked(catalog, form)


def test_baselines_that_win_are_named():
    column = {"undefended": 0.013, "droop": 0.008, "integral": 0.002, "defender": 0.005}
    assert verdict({"random_attack": column}).endswith("integral controller (0.0020) does better.")
    assert "better" not in verdict({"random_attack": column | {"defender": 0.002}})
    assert "doing nothing" in verdict({"random_attack": column | {"defender": None}})


def test_the_link_gives_explain_the_loops_own_leaves(catalog):
    found = question.analysis(catalog, Question("hunting"))
    study, query = (
        catalog.study("hunting"),
        figures.reachable_view(found.loop, "hunting", "defender").to_query(),
    )
    tree = explain(study, read_view(study, query, "hunting")).tree
    row, column = figures.first_point(found.map)
    cycle = portrait(found.loop, found.map.cases[row], found.map.attacks[column]).cycles[0]
    assert tree.leaf_of(cycle.observations).tolist() == cycle.leaves.tolist()
    assert (tree.leaf_of(study.log.observations("defender").to_numpy()) >= 0).all()
    assert tree.leaf_of([[0.95, 1.0]]) == [-1]


def test_a_range_of_loads_narrows_the_claim(catalog):
    asked = Question("duel", load="range", range="1 to 1,5")
    loads = question.analysis(catalog, asked).loop.model.load_mw
    assert 1 <= loads.min() < 1.02 and 1.48 < loads.max() <= 1.5
    with pytest.raises(InputError, match="no load from 7 to 9 MW"):
        question.analysis(catalog, replace(asked, range="7 to 9 MW"))


@pytest.mark.parametrize(
    "side", [{"sensors": [5]}, {"sensors": [3, 4, 5], "actuators": [{"bus": 3}, {"bus": 4}]}]
)
def test_a_case_is_drawn_for_any_number_of_sensors_and_actuators(side):
    found = analyse(Grid(load_scenario("duel").changed(defender=side)), "droop", load="median")
    _, steps, text, reach, *_ = answers.chosen_case(found, 0, 0)
    assert "attacker at −1.500 Mvar, it s" in text
    assert {"Reachable", "Stable"} <= {each["name"] for each in reach["data"]}
    assert json.dumps([steps, reach, figures.band_plot(found)], allow_nan=False)


def test_the_form_without_a_grid_gives_the_textbook_gain_margin(catalog):
    actor = catalog.study("duel").actors["defender"]
    (rest,) = question.estimated(
        catalog, Question("none", dv_dq="0,015", voltage="0.99")
    ).equilibria
    step = np.diff(actor.predict(rest.voltage + np.array([[0, 0], [1e-7, 1e-7]]))[:, 0])[0]
    assert rest.gain_margin == pytest.approx(2 / (-step / 1e-7 * 0.015), rel=1e-4)
    with pytest.raises(InputError, match="whole control steps"):
        question.estimated(catalog, Question("none", delay="1.5"))


def test_the_mode_of_a_silent_actor_is_asked_for(catalog):
    silent = catalog.workspace.add_actor(random_actor((2, 4, 1), seed=1), "silent")
    asked = Question(defender=f"{silent.id}:", load="median")
    with pytest.raises(InputError, match="choose Absolute or Incremental"):
        question.analysis(catalog, asked)
    assert not question.analysis(catalog, replace(asked, mode="absolute")).loop.incremental
