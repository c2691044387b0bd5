import json
import pickle
import shutil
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
from core.tree.build import build_tree
from core.workspace.rules import Repository
from dashboard.catalog import Catalog
from dashboard.pages.lab import scenario_form, sources, starting
from dashboard.pages.lab.keeping import SWEEP
from dashboard.pages.lab.work import BASELINES
from dashboard.pages.library import proposing
from dashboard.pages.loop import answers, question
from dashboard.pages.loop.question import Question
from tests.nets import random_actor


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    return Catalog(workspace=tmp_path_factory.mktemp("workspace"))


class Inline:
    """Jobs that run at once, on pickled data, and without the server's uploads."""

    def __init__(self, catalog):
        self.uploads, self.live = sources.shelf(catalog).folder, []

    def __call__(self, message, share=None, live=None):
        self.live += [live] * bool(live)

    def each(self, work, parts):
        return [work(self, part) for part in parts]

    def start(self, work, *arguments, keep):
        order = pickle.dumps(arguments)
        assert str(self.uploads.parent).encode() not in order
        shutil.rmtree(self.uploads, ignore_errors=True)
        return keep(pickle.loads(pickle.dumps(work(self, *pickle.loads(order)))))


def short_run(catalog, monkeypatch, changes, button="lab-run", **typed):
    monkeypatch.setattr("core.learn.train.COMPARISON_DAYS", 1)
    form = sources.starting_form(catalog, "duel")
    form = with_row_removed(with_row_removed(form, "test.periods.0"), "test.periods.0")
    scenario = scenario_form.checked(catalog, form | {"test.periods.0.days": "1"} | changes)
    jobs = Inline(catalog)
    return starting.start(jobs, catalog, button, scenario, typed), jobs.live


@pytest.fixture(scope="module")
def rules(catalog):
    """A set whose approved version 2 raises Q by 1 Mvar below 0.99 p.u."""
    store, actor = Repository(catalog.workspace), catalog.study("duel").actors["defender"]
    store.propose("North/South", build_tree(actor, [(0.9, 1.1)] * 2), ["act_0 <= 1.6"])
    store.edit("North/South", 1, "V4 < 0.99", "raise 1")
    store.approve("North/South", 2, "Tried")
    return store.basis("North/South")


def test_edited_rules_act_as_a_side_and_meet_the_baselines(catalog, monkeypatch, rules):
    side = {"defender.controller": "actor", "defender.file": f"{rules.id}@2"}
    alone = {"attacker.controller": "none", "test.periods.0.attack": "random"}
    key, _ = short_run(catalog, monkeypatch, side | alone)
    study = sources.study_of(catalog, key)
    seen, acted = (
        get("defender").to_numpy() for get in (study.log.observations, study.log.actions)
    )
    assert acted == pytest.approx(rules.tree.predict(seen))
    assert set(acted[seen[:, 0] < 0.99, 0]) == {1.0}
    assert not study.actors and "North South version 2.json" in study.log.notes[-1]
    random = json.loads(catalog.extras(key)[BASELINES])["random_attack"]
    assert random["defender"] < random["undefended"]
    with pytest.raises(InputError, match="input V4 would be fed V3"):
        short_run(catalog, monkeypatch, side | {"defender.sensors": "3, 5"})


def test_the_agent_starts_from_a_set_and_its_last_candidate_waits_there(
    catalog, monkeypatch, rules
):
    brief = {"training.updates": "4", "training.checkpoints": "2", "training.hidden": "3"}
    monkeypatch.setattr("core.learn.arl.run.default_properties", lambda *_: ["act_0 >= -2"])
    key, _ = short_run(catalog, monkeypatch, brief, "lab-run-arl", rules=rules.id)
    store = Repository(catalog.workspace)
    last = store.versions(rules.name)[-1]
    assert (last["number"], last["state"], last["review"]["against"]) == (3, "candidate", 2)
    assert last["actor"] == catalog.study(key).actors["defender"].digest
    assert last["overrides"] == [["V4 < 0.99", ["raise 1"]]]
    assert store.tree(rules.name, 3).predict([[0.98, 1.0]]) == pytest.approx(1)
    assert last["review"]["results"][1]["property"] == rules.properties[0]
    monkeypatch.setattr("dashboard.pages.library.candidates.QUICK_SECONDS", 60)
    assert proposing.offer(catalog, key, "2").place["rules"] == rules.id
    assert store.version(rules.name, 4)["overrides"] == last["overrides"]
    with pytest.raises(InputError, match="cannot mean the same"):
        short_run(
            catalog, monkeypatch, {"defender.mode": "absolute"}, "lab-run-arl", rules=rules.id
        )


def test_a_seed_gives_one_study_alone_or_in_a_sweep_with_the_curves_shown_live(
    catalog, monkeypatch
):
    changes = {"training.updates": "6", "training.checkpoints": "3", "training.algorithm": "td3"}
    key, live = short_run(catalog, monkeypatch, changes | {"seed": "8"})
    history = read_history(catalog.extras(key).__getitem__, key)
    assert [each.update for each in history] == live[-1]["curves"]["updates"] == [2, 4, 6]
    assert [each.rewards["defender"] for each in history] == live[-1]["curves"]["defender"]
    assert history[-1].actors["defender"].digest == catalog.study(key).actors["defender"].digest

    first, _ = short_run(catalog, monkeypatch, changes, "lab-run-sweep", seeds="7-8")
    sweep = json.loads(catalog.extras(first)[SWEEP])
    second = sources.sweep_studies(catalog, sweep["id"])[1]
    assert catalog.extras(second).items() > catalog.extras(key).items()
    assert catalog.extras(first)["training.csv"] != catalog.extras(key)["training.csv"]
    own = json.loads(catalog.extras(key)[BASELINES])["attacker"]["defender"]
    assert (sweep["rows"][1]["seed"], sweep["rows"][1]["attacker"]) == (8, own)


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
