from dataclasses import replace

import numpy as np
import pytest

import core
from core.actor.network import Actor, Layer
from core.actor.signature import Input, Meaning
from core.errors import InputError
from core.grid.controllers import integral, volt_var
from core.grid.measures import swings_per_day
from core.grid.model import Grid
from core.grid.scenario import Period, load_scenario
from core.grid.simulate import run, simulate

DAY = [Period(days=1)]


def one_day(attack="agent", **changes):
    periods = [{"attack": attack, "days": 1}]
    return load_scenario("duel").changed(test={"periods": periods}, **changes)


@pytest.fixture(scope="module")
def grid():
    return Grid(one_day())


class Flip:
    """Not an actor: it only has predict."""

    def predict(self, obs):
        return np.where(obs[:, 2:] < 0, 1.0, -1.0)


def constant(value, inputs=2, **meaning):
    actor = Actor.of(Layer.of(np.zeros((1, inputs)), value))
    return replace(actor, signature=replace(actor.signature, meaning=Meaning(**meaning)))


def test_the_integral_controller_follows_its_equation():
    log = simulate(one_day("random", defender={"gain": 20.0}), "none", "integral")
    q, expected = 0.0, []
    for seen in log.observations("defender").mean(axis=1):
        q = np.clip(q - 20 * (seen - 1), -1.5, 1.5)
        expected.append(q)
    assert log.traces["defender"].setpoints["Q"].tolist() == pytest.approx(expected)
    assert (log.voltages.V4 - 1).abs().mean() < (log.undefended.V4 - 1).abs().mean() / 2


def test_a_volt_var_curve_runs_through_its_points(grid):
    voltages = np.linspace(0.8, 1.2, 81)
    expected = np.interp(voltages, [0.92, 0.98, 1.02, 1.08], [1.5, 0, 0, -1.5])
    found = volt_var(grid, "defender").predict(np.c_[voltages - 0.01, voltages + 0.01])
    assert found[:, 0] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("play", "same_view"), [("simultaneous", True), ("turns", False)])
def test_only_an_attacker_that_takes_turns_sees_the_defenders_move(play, same_view):
    log = simulate(one_day(play=play), Flip(), "integral")
    defender, attacker = log.observations("defender").V4, log.observations("attacker").V4
    assert defender[1:].tolist() == log.voltages.V4[:-1].tolist()
    assert attacker.equals(defender) == same_view
    assert set(log.steps.period) == {"oscillating attack"}


def test_several_actuators_keep_their_own_limits():
    actuators = [{"bus": 3, "limits": [-0.1, 0.2]}, {"bus": 5, "rating_mva": 0.3}]
    scenario = one_day(defender={"actuators": actuators, "sensors": [3, 4, 5]})
    log = simulate(scenario, constant(-9.0), "integral")
    assert log.traces["defender"].setpoints.max().to_dict() == {"Q3": 0.2, "Q5": 0.3}
    assert set(log.traces["attacker"].setpoints["Q"]) == {-1.5}
    assert set(log.steps.period) == {"attack"}


def test_an_actors_own_meaning_outranks_the_scenarios(grid):
    injecting = constant(0.4, unit="Mvar", sign="injects", mode="setpoint")
    absorbing = constant(-400.0, unit="kvar", sign="absorbs", mode="setpoint")
    first, second = (run(grid, {"defender": each}, DAY) for each in (injecting, absorbing))
    assert set(first.traces["defender"].setpoints["Q"]) == {0.4}
    assert np.allclose(first.voltages, second.voltages, rtol=0, atol=1e-12)
    assert first.notes == ()


def test_a_silent_actor_takes_the_scenarios_meaning_and_the_log_says_so(grid):
    log = run(grid, {"defender": constant(0.6)}, DAY)
    assert log.traces["defender"].setpoints["Q"][:4].tolist() == pytest.approx([0.6, 1.2, 1.5, 1.5])
    assert "taken as incremental" in log.notes[0]


def test_a_step_that_does_not_converge_has_no_voltage():
    scenario = one_day(attacker={"actuators": [{"bus": 2, "limits": [-100, 1]}]})
    log = simulate(scenario, constant(-100.0), "integral")
    assert log.voltages.isna().all(axis=None)
    assert set(log.signals.converged) == {0}
    assert "did not converge in 96 steps" in " ".join(log.notes)


def test_a_tree_holds_its_setpoint_outside_its_domain(grid):
    actor = integral(grid, "defender")
    tree = core.build_tree(actor, [(0.99, 1.1)] * 2)
    log = run(grid, {"attacker": Flip(), "defender": tree}, DAY)
    seen, setpoints = log.observations("defender"), log.traces["defender"].setpoints["Q"]
    outside = (seen < 0.99).any(axis=1)
    assert 0 < outside.sum() < len(outside)
    assert log.signals.defender_held.astype(bool).equals(outside)
    assert (setpoints.diff()[outside] == 0).all()


def test_an_actor_that_does_not_fit_is_refused(grid):
    swapped = constant(0.0)
    signature = replace(swapped.signature, inputs=(Input("V5"), Input("V4")))
    for actor, message in [
        (constant(0.0, inputs=4), "4 inputs"),
        (Actor.of(Layer.of(np.zeros((2, 2)))), "2 outputs"),
        (replace(swapped, signature=signature), "V5 would be fed V4"),
        (constant(0.0, unit="MW"), "acts in MW"),
    ]:
        with pytest.raises(InputError, match=message):
            run(grid, {"defender": actor}, DAY)


def test_a_learner_cannot_be_simulated_without_an_actor():
    with pytest.raises(InputError, match="attacker is a learner"):
        simulate(one_day(), defender="none")


def test_jitter_and_a_slow_drift_are_not_swings(grid):
    steps = np.arange(96.0)[:, None]
    side = grid.scenario.attacker
    assert swings_per_day(side, steps / 32 - 1.5 + 0.1 * (steps % 2)) == 0
    assert swings_per_day(side, np.sin(steps * np.pi / 4)) == pytest.approx(24, abs=1)
