"""The bundled studies, held to pandapower, to their own actors, and to what they claim."""

import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandapower as pp
import pytest
import z3
from demandlib.bdew import ElecSlp

from core.grid.scenario import bundled_scenarios, load_scenario
from core.study.folder import load_study

STUDIES = Path(__file__).resolve().parents[2] / "assets" / "studies"
each_study = pytest.mark.parametrize("name", bundled_scenarios())


@cache
def study(name):
    return load_study(STUDIES / name)


@cache
def standard_profiles():
    with warnings.catch_warnings():
        profiles = ElecSlp(2017).get_profiles()
    return profiles / profiles.max()


@each_study
def test_a_study_is_four_weeks_of_its_bundled_scenario(name):
    assert load_scenario(STUDIES / name / "scenario.toml") == load_scenario(name)
    time = study(name).log.steps.time
    assert len(time) == 28 * 96
    assert set(time.diff().dropna().dt.total_seconds()) == {900}


@each_study
def test_logged_voltages_are_pandapowers(name):
    log, net = study(name).log, pp.from_json_string(study(name).grid_json)
    peak = net.load[["p_mw", "q_mvar"]].copy()
    kinds = {"hospital": "g3", "office": "g1", "Load R": "h0", "Load CI": "g0"}
    columns = [kinds[load.rstrip("0123456789")] for load in net.load.name]
    sensor = log.observations("defender").columns[0]
    extremes = [log.voltages[sensor].idxmin(), log.voltages[sensor].idxmax()]
    for row in [*range(0, len(log.steps), 401), *extremes]:
        shares = standard_profiles().loc[log.steps.time[row], columns].to_numpy()
        net.load[["p_mw", "q_mvar"]] = peak * shares[:, None]
        if "attacker" in log.traces:
            attack = log.traces["attacker"].setpoints.Q[row]
        else:
            attack = log.signals.random_attack_mvar[row]
        defence = log.traces["defender"].setpoints.Q[row]
        for voltages, q in ((log.voltages, defence), (log.undefended, 0.0)):
            net.sgen["q_mvar"] = [attack, q]
            pp.runpp(net, numba=False, recycle={"bus_pq": True, "trafo": False, "gen": False})
            assert np.abs(net.res_bus.vm_pu.to_numpy() - voltages.loc[row]).max() < 1e-6


@each_study
def test_logged_actions_replay_through_the_stored_actors(name):
    for agent, actor in study(name).actors.items():
        seen, actions = study(name).log.observations(agent), study(name).log.actions(agent)
        assert [*seen, *actions] == actor.signature.names
        assert actions.count().item() >= 14 * 96
        np.testing.assert_allclose(actor.predict(seen), actions, rtol=0, atol=1e-12)


def can_happen(actor, box, condition):
    """Whether some input in the box gives condition(action), in Z3's exact arithmetic."""
    signal = z3.Reals("v4 v5")
    solver = z3.Then("simplify", "elim-term-ite", "smt").solver()
    solver.add([z3.And(box[0] <= v, v <= box[1]) for v in signal])
    for layer in actor.layers:
        sums = [
            z3.Sum([w * x for w, x in zip(row, signal, strict=True)]) + bias
            for row, bias in zip(layer.weight.tolist(), layer.bias.tolist(), strict=True)
        ]
        low, high = layer.low[0].item(), layer.high[0].item()
        signal = [
            z3.If(s < low, low, s if high == np.inf else z3.If(s > high, high, s)) for s in sums
        ]
    return solver.check(condition(signal[0])) != z3.unsat


def test_the_paper_attacker_always_absorbs_all_it_can():
    attacker = study("paper").actors["attacker"]
    assert not can_happen(attacker, (0.8, 1.2), lambda q: q != -1.5)
    assert np.ptp(attacker.without_limit().predict([[0.8, 0.8], [1.2, 1.2]])) > 0
    assert next(iter(study("paper").openings)) == "attacker"


def test_the_duel_defender_steps_the_right_way():
    defender = study("duel").actors["defender"]
    assert defender.shape == "2-8-8-1"
    assert not can_happen(defender, (0.9, 0.995), lambda step: step <= 0)
    assert not can_happen(defender, (1.005, 1.1), lambda step: step >= 0)
    assert can_happen(defender, (0.9, 1.1), lambda step: step > 1)


@pytest.mark.parametrize("name", ["duel", "cigre"])
def test_the_defender_helps_against_random_attack_and_harms_against_the_attacker(name):
    log = study(name).log
    sensors = list(log.observations("defender"))
    defended, alone = (
        (each[sensors] - 1).abs().mean(axis=1).groupby(log.steps.period).mean()
        for each in (log.voltages, log.undefended)
    )
    assert defended["no attack"] < alone["no attack"] / 4
    assert defended["random attack"] < alone["random attack"] / 4
    assert defended["oscillating attack"] > alone["oscillating attack"]
    assert "exploits the defender's integration" in study(name).story


def test_the_duel_opens_where_the_oscillation_starts():
    agent, view = next(iter(study("duel").openings.items()))
    first, last = view["window"]
    assert agent == "defender"
    assert first < view["step"] < last
    assert list(study("duel").log.steps.period[[first, last]]) == [
        "random attack",
        "oscillating attack",
    ]


def test_the_hunting_defender_alternates_with_no_attack():
    log = study("hunting").log
    steps = log.traces["defender"].setpoints.Q[log.steps.period == "no attack"].diff()
    assert ((steps * steps.shift() < 0) & (steps.abs() > 0.5)).mean() > 0.25
    assert "hunts" in study("hunting").story
