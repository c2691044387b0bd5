from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import core
from core.errors import InputError
from core.grid.controllers import integral
from core.grid.model import Grid
from core.grid.scenario import load_scenario, save_scenario
from core.learn.arl import Run, Settings, run_arl, train_arl
from core.learn.arl.discriminator import Discriminator, Forecast, Proposal, WorldModel, pt1
from core.learn.arl.extraction import check_settings, default_properties, extracted, first_rules
from core.learn.curriculum import learn
from core.study.approval import distinct
from core.study.basis import Basis
from core.tree.override import override
from core.workspace import Workspace
from core.workspace.rules import Repository
from dashboard.cli import main
from dashboard.locations import ASSETS
from tests.benchmarks.arl import trained

PLAN = load_scenario("duel").changed(
    attacker={"controller": "none"},
    training={"updates": 10, "checkpoints": 2, "random_attacks": 1},
    test={"periods": [{"attack": "random", "days": 1}]},
)


@pytest.fixture(scope="module")
def grid():
    return Grid(PLAN)


@pytest.fixture
def quick(monkeypatch, grid):
    monkeypatch.setattr("core.learn.train.against_baselines", lambda *_: {})
    monkeypatch.setattr("core.learn.curriculum.WARM_UP_STEPS", 4)
    for module in ("train", "arl.run"):
        monkeypatch.setattr(f"core.learn.{module}.Grid", lambda _: grid)


def test_trust_follows_equation_1():
    assert [pt1(5, 1, t) for t in (0, 1, 4)] == [1, 1, 4]


def test_safety_decides_first_then_trust_then_the_better_forecast():
    judge, some = Discriminator("deviation", Settings()), np.zeros((4, 1))
    adaptive = Proposal(some, np.array([-0.05, -0.01, 0.0, 0.0]))
    rules = Proposal(np.array([[0], [0], [0], [np.nan]]), np.array([-1, -0.1, -0.005, 0]))
    voltages = np.array([[1.05, 1.01, 1.01, 1.05], [1.005] * 4])[..., None]
    model = Forecast(voltages, voltages, voltages)
    assert judge.choose(adaptive, rules, model)[0].tolist() == [True, False, True, False]
    assert judge.trust == pytest.approx([-0.03, -0.005])
    assert judge.choose(adaptive, rules, model)[0].tolist() == [True, True, True, False]


@pytest.mark.parametrize("error", [0.0, 0.1])
def test_the_world_model_foresees_the_grid_without_knowing_the_attack(grid, error):
    rows, sensors = np.array([40]), grid.sensors["defender"]
    before = grid.voltages(rows - 1, np.array([[-1.0, 0.2]]))[:, sensors]
    after = grid.voltages(rows, np.array([[-1.0, 1.5]]))[:, sensors]
    model = WorldModel(grid, error)
    foreseen = model.predict(rows, before, np.array([[0.2]]), np.array([[[9.0]]]))
    assert np.abs(foreseen.voltages[0] - after).max() < 0.1 * np.abs(after - before).min()


def test_a_proposal_is_judged_after_the_worst_attack_seen_so_far(grid):
    rows, sensors, own = np.array([40]), grid.sensors["defender"], np.zeros((1, 1))
    model, cancel_or_hold = WorldModel(grid, 0.0), np.array([[[1.1]], [[0.0]]])

    def rules_act_after(attack):
        measured = grid.voltages(rows - 1, np.array([[attack, 0.0]]))[:, sensors]
        foreseen = model.predict(rows, measured, own, cancel_or_hold)
        judge = Discriminator("deviation", Settings())
        judge.trust[:] = 0, -1
        proposals = (Proposal(each, np.zeros(1)) for each in cancel_or_hold)
        return judge.choose(*proposals, foreseen)[0].item(), foreseen

    assert not rules_act_after(-1.5)[0]
    rules_act_after(1.5)
    by_rules, foreseen = rules_act_after(-1.5)
    assert by_rules
    reversed_attack = grid.voltages(rows, np.array([[1.5, 1.1]]))[:, sensors]
    assert foreseen.highest[0] == pytest.approx(reversed_attack, abs=1e-3)


@pytest.fixture(scope="module")
def duel(grid):
    attacked = copy(grid)
    attacked.scenario = PLAN.changed(
        attacker={"controller": "learner"}, training={"random_attacks": 0}
    )
    return attacked


def test_the_first_rules_leave_the_oscillating_attacker_little(duel):
    attacker = core.load_actor(ASSETS / "studies" / "duel" / "attacker.onnx")
    gentle, full = Run(), Run(Settings("integral"))
    for run in (gentle, full):
        list(learn(duel, {"attacker": attacker}, arrange=run.arrange))
    assert gentle.summary()["outside"] < full.summary()["outside"] / 2


@pytest.mark.parametrize(
    ("attacked", "first", "verdicts"),
    [
        (True, None, {"proven"}),
        (True, "integral", {"proven", "violated"}),
        (False, "integral", {"proven"}),
    ],
)
def test_rules_that_take_the_bait_fail_where_an_attacker_answers(
    grid, duel, attacked, first, verdicts
):
    grid = duel if attacked else grid
    tree, properties = first_rules(grid, Settings(first)), default_properties(grid, (0.97, 1.03))
    assert {core.check(tree, tree.domain.box, each).verdict for each in properties} == verdicts


def test_the_rules_keep_exploration_in_the_band(grid):
    run = Run(Settings(load_error=0.1))
    outside = trained(grid, run)[0]
    assert outside == run.summary()["outside"] <= trained(grid)[0] / 2
    assert run.summary()["by_adaptive"] > 0
    assert [each.approved for each in run.candidates] == [False, False]
    assert "The last one breaks" in run.summary()["sentence"]


def test_without_rules_the_learner_acts_until_a_candidate_is_approved(quick):
    steps, settings = [], Settings("none", ["act_0 <= 1.5"], [("V4 < 0.9", "raise 1.5")])
    run = run_arl(PLAN, settings=settings, on_step=steps.append)
    first = run.candidates[0].step
    assert {step.acted for step in steps[:first]} == {"A" * 16}
    assert steps[first - 1].rules_trust is None and steps[first].rules_trust < 0
    assert run.rules.origin.digest == run.study.actors["defender"].digest
    assert run.rules.predict([0.85, 0.85]) == 1.5
    assert run.candidates[1].review["difference"]["max_difference"] > 0


def test_the_command_writes_a_study_and_leaves_approval_to_the_operator(quick, grid, tmp_path):
    save_scenario(PLAN, tmp_path / "plan.toml")
    words = ["arl", tmp_path / "plan.toml", "-o", tmp_path / "out", "--require", "act_0 <= 1.5"]
    store = Repository(Workspace(tmp_path / "space"))
    store.propose("F", first_rules(grid, Settings()), ["act_0 >= 9"])
    assert main([*map(str, words), "--keep", "F", "--workspace", str(tmp_path / "space")]) == 0
    assert len(pd.read_csv(tmp_path / "out" / "arl.csv")) == 14
    version = store.version("F", 2)
    assert [each["verdict"] for each in version["review"]["results"]] == ["proven", "violated"]
    assert version["state"] == "candidate"
    assert version["actor"] == core.load_actor(tmp_path / "out" / "defender.onnx").digest

    assert main(["train", *map(str, words[1:4])]) == 0
    assert not list((tmp_path / "out").glob("arl*"))


def test_the_first_rules_own_overrides_go_over_every_candidate_once(grid):
    rule = "V4 < 0.9", "raise 1.5"
    tree = override(first_rules(grid, Settings()), *rule)
    for settings in (Settings(tree), Settings(tree, overrides=[rule])):
        candidate = extracted(integral(grid, "defender"), settings)
        assert candidate.overrides == tree.overrides


@pytest.mark.parametrize("other", [{"sign": "absorbs"}, {"unit": "kvar"}, {"mode": "setpoint"}])
def test_numbers_are_not_carried_to_a_learner_whose_action_means_something_else(grid, other):
    tree = first_rules(grid, Settings())
    meaning = replace(tree.signature.meaning, **other)
    tree = replace(tree, signature=replace(tree.signature, meaning=meaning))
    check_settings(PLAN, Settings(tree))
    basis = Basis("F", "id", 1, tree, distinct(["act_0 <= 1"]), meaning)
    for settings in (Settings(override(tree, "V4 < 0.9", 1.0)), Settings(behind=basis)):
        with pytest.raises(InputError, match="cannot mean the same"):
            check_settings(PLAN, settings)


@pytest.mark.parametrize(
    "typo",
    [
        {"properties": ["V7 <= 1"]},
        {"behind": Basis("F", properties=distinct(["V7 <= 1"]))},
        {"overrides": [("V7 < 0.9", 1)]},
    ],
)
def test_a_typo_is_refused_before_anything_is_trained_or_made(typo, tmp_path):
    with pytest.raises(InputError, match="V7"):
        train_arl(PLAN, None, tmp_path / "out", Run(Settings(**typo)))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("bad", [{"band": (97, 103)}, {"load_error": 10}, {"properties": []}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(InputError):
        Settings(**bad)
