"""Training that goes on from an actor or from rules."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest

import core
from core.actor.network import Actor, Layer, Squash
from core.actor.signature import Input, Meaning, Output, Signature
from core.actor.writer import save_actor
from core.errors import InputError
from core.grid.model import Grid
from core.grid.scenario import load_scenario
from core.learn.curriculum import learn
from core.learn.start import start_of
from core.tree.storage import save_tree

DUEL = "assets/studies/duel/defender.onnx"
POINTS = np.random.default_rng(0).uniform(0.9, 1.1, (300, 2))
NEAR = np.linspace(0.985, 1.015, 31)[:, None] * [1, 1]


@pytest.fixture(scope="module")
def grid():
    return Grid(load_scenario("duel"))


def trained(grid, file, updates, checkpoints=1):
    grid = copy(grid)
    training = {"updates": updates, "checkpoints": checkpoints, "random_attacks": 1.0}
    grid.scenario = grid.scenario.changed(defender={"start_from": file}, training=training)
    return {each.update: each.actors["defender"] for each in learn(grid, {"attacker": None})}


def weak_tanh(**meaning):
    """In kvar absorbed, and with a tenth of the gain that cancels an error in one step."""
    layers = (
        Layer.of([[2, 2], [-2, -2]], [-4, 4], low=0, leak=0.1),
        Layer.of([[1, -1]]),
    )
    stated = Meaning(**{"unit": "kvar", "sign": "absorbs", "mode": "step"} | meaning)
    signature = Signature((Input("obs_0"), Input("obs_1")), (Output("act_0"),), stated)
    return Actor(layers, Squash("tanh", (1500.0,), (0.0,)), signature)


def test_rules_are_update_0_and_an_untrained_critic_does_not_wreck_them(grid, tmp_path):
    tree = core.build_tree(core.load_actor(DUEL), [(0.9, 1.1)] * 2)
    save_tree(tree, tmp_path / "rules.json")
    actors = trained(grid, tmp_path / "rules.json", 60, 3)
    assert actors.pop(0).predict(POINTS) == pytest.approx(tree.predict(POINTS), abs=1e-9)
    changes = [abs(each.predict(NEAR) - tree.predict(NEAR)).max() for each in actors.values()]
    assert 0 < min(changes) <= max(changes) < 0.1


def test_an_actor_in_other_terms_is_update_0_in_mvar_injected_and_then_improves(grid, tmp_path):
    given = weak_tanh()
    save_actor(given, tmp_path / "weak.onnx")
    first, last = trained(grid, tmp_path / "weak.onnx", 350).values()
    assert first.predict(POINTS) == pytest.approx(-given.predict(POINTS) / 1000, abs=1e-12)
    assert last.signature.names == ["V4", "V5", "dQ"]

    def left_over(actor):
        return abs(NEAR[:, 0] - 1 + grid.sensitivity("defender") * actor.predict(NEAR)[:, 0]).mean()

    assert left_over(last) < left_over(first) / 2


def test_an_actor_in_the_sides_terms_keeps_its_very_weights(grid):
    start = start_of(grid.scenario.changed(defender={"start_from": DUEL}), "defender")
    assert start.actor.digest == core.load_actor(DUEL).digest


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (weak_tanh(mode="setpoint"), "policy is absolute, and its side is incremental"),
        (weak_tanh(unit="MW"), "acts in MW"),
        (core.load_actor("assets/studies/duel/attacker.onnx"), "policy is absolute"),
        (
            replace(
                weak_tanh(),
                signature=Signature((Input("a", unit="kV"), Input("b")), (Output("q"),)),
            ),
            "input a is in kV",
        ),
    ],
)
def test_a_policy_that_does_not_fit_the_side_is_refused(given, message, tmp_path):
    save_actor(given, tmp_path / "given.onnx")
    scenario = load_scenario("duel").changed(defender={"start_from": tmp_path / "given.onnx"})
    with pytest.raises(InputError, match=message):
        start_of(scenario, "defender")
