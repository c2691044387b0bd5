from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import core
from core.errors import InputError
from core.grid.loop.analysis import analyse, close_loop
from core.grid.loop.band import bounds, worst_attack
from core.grid.loop.orbits import Behaviour
from core.grid.loop.pieces import envelope
from core.grid.loop.portrait import cobweb, path, portrait
from core.grid.loop.settling import decide, has_jumps
from core.grid.model import Grid
from core.grid.scenario import load_scenario
from core.report.wording.loop import analysis_lines, headline
from tests.loops import at_median_load, curve, droop, duel, meaning, played
from tests.nets import random_actor

NARROW = [(0.9, 0.5), (1.0031, -0.01), (1.0032, -0.03), (1.1, -0.5)]


def closed(policy, model=None):
    return close_loop(duel()[0], policy, load=model or at_median_load())


def dv_dq():
    model = at_median_load()
    return model.per_setpoint[0, model.sensors].mean()


def seeded(seed):
    """Steep and bumpy, in each combination of mode, sign, squash and own-setpoint input."""
    actor = random_actor(
        [2 + (seed % 5 == 4), 8, 8, 1], seed, ("clip", "tanh")[seed % 2], limit=1.5
    )
    first, *others = actor.layers
    weight = first.weight * ([12, 12, 0.05][: actor.input_count])
    bias = first.bias + first.weight.sum(axis=1) - weight[:, :2].sum(axis=1)
    actor = replace(actor, layers=(replace(first, weight=weight, bias=bias), *others))
    mode, sign = ("setpoint", "step")[seed // 2 % 2], ("injects", "absorbs")[seed // 4 % 2]
    return meaning(actor, mode, sign)


@pytest.mark.parametrize(("mode", "limit"), [("setpoint", 1), ("step", 2)])
def test_a_droop_settles_just_below_its_gain_limit_and_hunts_just_above(mode, limit):
    assert decide(closed(droop(0.98 * limit / dv_dq(), mode=mode), duel()[1])).certain
    assert decide(closed(droop(1.02 * limit / dv_dq(), mode=mode), duel()[1])).hunts_at


@pytest.mark.parametrize("seed", range(12))
def test_verdicts_bounds_and_equilibria_agree_with_the_simulators_player(seed):
    (grid, model), actor, rng = duel(), seeded(seed), np.random.default_rng(seed)
    loop, runs = closed(actor, model), 300
    cases, attacks = rng.integers(len(model.base), size=runs), rng.uniform(-1.5, 1.5, (runs, 1))
    starts = rng.uniform(-1.5, 1.5, (runs, 1))
    q, _ = played(grid, model, actor, [cases] * 300, [attacks] * 300, starts)
    hunting = (np.ptp(q[-20:], axis=0) > 0.01) & (np.abs(q[-1] - q[-3]) < 1e-9)
    settling = decide(loop)
    assert settling.certain or settling.hunts_at
    assert not (settling.certain and hunting.any())

    for run in np.flatnonzero(np.abs(q[-1] - q[-2]) < 1e-12)[:3]:
        rests = portrait(loop, cases[run], attacks[run]).equilibria
        assert np.abs(rests.setpoints[rests.stable] - q[-1, run]).min() < 1e-6

    offsets, spread = model.undefended(cases, attacks), np.diag([3e-4, 1e-4])
    cells = envelope(loop, offsets + rng.uniform(-1, 1, (runs, 2)) @ spread, spread)
    at = np.arange(runs), cells.bin_of(starts[:, 0])
    assert ((cells.low[at] <= q[1, :, 0] + 1e-9) & (q[1, :, 0] <= cells.high[at] + 1e-9)).all()

    jolts = np.clip(rng.uniform(-3, 3, (40, runs, 1)), -1.5, 1.5)
    _, voltages = played(grid, model, actor, [cases] * 40, jolts, 0 * starts)
    limit = bounds(loop)
    assert (voltages >= limit.lowest).all() and (voltages <= limit.highest).all()


def test_a_cycle_in_a_narrow_range_of_attacks_is_found_and_replayed():
    grid, model, actor = duel()[0], at_median_load(), curve(NARROW)
    attacks = np.linspace(-1.5, 1.5, 3001)[:, None]
    q, _ = played(grid, model, actor, [0] * 60, [attacks] * 60, 0 * attacks)
    hunting = attacks[np.abs(q[-1] - q[-2]) > 1e-3]
    assert 0 < np.ptp(hunting) < 0.05

    found = analyse(grid, actor, load=model)
    cycle = found.cycles[0]
    assert (found.dynamics, cycle.period, cycle.confirmed) == ("hunts", 2, True)
    assert hunting.min() - 1e-3 <= cycle.predicted.attacks[0, 0] <= hunting.max() + 1e-3
    assert np.ptp(cycle.ac.setpoints) == pytest.approx(np.ptp(cycle.predicted.setpoints), rel=0.1)
    assert (found.map.behaviours == Behaviour.HUNTS).sum() <= 2


def test_a_stable_equilibrium_does_not_hide_the_cycle_around_it():
    model = at_median_load()
    rest = model.base[0, model.sensors].mean()
    points = [(-0.008, 1.2), (-0.004, 0.05), (0.004, -0.05), (0.008, -1.2)]
    loop = closed(curve([(rest + shift, q) for shift, q in points]))
    found = portrait(loop, 0, 0.0)
    assert found.equilibria.stable.tolist() == [True]
    assert found.equilibria.multipliers == pytest.approx([-12.5 * dv_dq()])
    assert found.cycles[0].setpoints[:, 0] == pytest.approx([-1.2, 1.2])
    assert found.cycles[0].leaves[0] != found.cycles[0].leaves[1]
    corners = cobweb(path(loop, 0, 0.0, start=1.0, steps=3))
    assert corners[1::2, 1] == pytest.approx(np.interp(corners[1::2, 0], *found.curve.T))


def test_a_steep_rule_far_from_any_equilibrium_still_settles():
    steep = [(0.9, 1.0), (1.02, -0.2), (1.0201, -0.6), (1.1, -0.7)]
    assert decide(closed(curve(steep, mode="step"), duel()[1])).certain


def test_a_dead_band_rests_over_a_range():
    points = [(0.9, 1.0), (0.995, 0.0), (1.005, 0.0), (1.1, -1.0)]
    rests = portrait(closed(curve(points, mode="step")), 0, 0.0).equilibria
    assert rests.stable.tolist() == [True]
    assert (rests.up_to - rests.setpoints)[0] == pytest.approx([0.01 / dv_dq()])


def test_sign_unit_and_device_limit_are_followed():
    def rest(actor):
        return portrait(closed(actor), 0, -1.5).equilibria

    plain = rest(droop(30, mode="step"))
    mirrored = rest(droop(-30_000, mode="step", sign="absorbs", unit="kvar"))
    assert mirrored.setpoints == pytest.approx(plain.setpoints)
    limited = rest(droop(-30, mode="step", sign="absorbs", device_limit=(-0.2, 1.0)))
    assert (limited.setpoints.tolist(), limited.saturated.tolist()) == ([[0.2]], [True])


def test_a_tree_is_judged_like_its_actor_unless_it_jumps_or_has_gaps():
    actor = curve([(0.9, 1.0), (1.0, 0.0), (1.1, -0.5)])
    tree = core.build_tree(actor, [(0.8, 1.2)] * 2)
    assert decide(closed(tree)).certain
    maps = tree.maps.copy()
    maps[tree.leaf_of([1.05, 1.05]), 0, -1] -= 0.1
    jumping = closed(replace(tree, maps=maps))
    assert has_jumps(jumping) and decide(jumping).hunts_at
    small = core.build_tree(actor, [(0.99, 1.01)] * 2)
    found = analyse(duel()[0], small, load=at_median_load())
    assert found.dynamics == "undecided" and "does not cover" in headline(found)


def test_the_band_holds_with_a_margin_or_comes_with_the_attack_that_breaks_it():
    (grid, model), actor = duel(), droop(50, mode="step")
    safe = analyse(grid, actor, load=model, band=(0.92, 1.08))
    assert (safe.verdict, safe.band_verdict) == ("holds", "holds")
    assert 0 < safe.clearance < safe.attack.ac.voltages.min() - 0.92
    assert "proven" not in " ".join(analysis_lines(safe))

    attack = worst_attack(safe.loop, (0.96, 1.08), None)
    steps = len(attack.setpoints) + 1
    attacks = np.r_[[[0.0]], attack.setpoints][:, None]
    _, voltages = played(grid, model, actor, [attack.case] * steps, attacks, np.zeros((1, 1)))
    assert voltages[-1].min() == pytest.approx(0.96 + attack.clearance)
    _, constant = played(grid, model, actor, [attack.case] * 20, [[[-1.5]]] * 20, np.zeros((1, 1)))
    assert voltages.min() < 0.96 < constant[-1].min()

    slow = worst_attack(safe.loop, (0.96, 1.08), 0.4)
    assert np.abs(np.diff(slow.setpoints[:, 0], prepend=0)).max() <= 0.4 + 1e-9
    assert slow.clearance > attack.clearance


def test_a_cycle_that_only_the_ac_flow_has_is_not_called_settling():
    grid, model = duel()
    found = analyse(grid, curve([(0.95, 0.98 * 0.02 / dv_dq()), (0.97, 0)]), load=model)
    assert (found.dynamics, found.cycles[0].predicted) == ("hunts", None)


def test_several_actuators_are_simulated_and_never_called_certain():
    both = [{"bus": 3}, {"bus": 5}]
    grid = Grid(load_scenario("duel").changed(defender={"actuators": both}))
    calm = analyse(grid, droop(15, outputs=2), load="median")
    assert calm.dynamics == "undecided" and "several actuators" in headline(calm)
    total = calm.loop.model.per_setpoint[:, calm.loop.model.sensors].mean(axis=1).sum()
    assert calm.map.equilibria.multipliers == pytest.approx(15 * total, abs=1e-5)
    assert analyse(grid, droop(45, outputs=2), load=calm.loop.model).dynamics == "hunts"


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="Leave the mode out"):
        close_loop(duel()[0], droop(10), "incremental")
    with pytest.raises(InputError, match="quarter hour"):
        close_loop(duel()[0], droop(10), load="1999-01-01")
    with pytest.raises(InputError, match="beyond the attacker"):
        portrait(closed(droop(10)), 0, 2.0)


def test_the_specimen_defenders_hunt_settle_and_saturate_as_measured(specimens):
    folder = specimens / "grid"
    network = {"name": None, "file": str(folder / "feeder.json")}
    grid = Grid(load_scenario("duel").changed(grid=network, profiles=[]))
    hunting = analyse(grid, folder / "hunting_defender.onnx", "absolute")
    ac = hunting.cycles[0].ac
    assert ac.setpoints[:2, 0] == pytest.approx([-0.708, 1.486], abs=1e-3)
    assert ac.voltages[:2, 4] == pytest.approx([0.9822, 1.0156], abs=1e-4)

    stepping = analyse(grid, folder / "incremental_defender.onnx", "incremental")
    ends = [(each.ac.setpoints[-1, 0], each.ac.voltages[-1, 4]) for each in stepping.equilibria]
    assert np.array(ends[:2]) == pytest.approx(np.array([(0.465, 1.0004), (1.5, 0.9985)]), abs=5e-4)
    assert stepping.verdict == "holds"

    for name, mode in (("hunting", "absolute"), ("incremental", "incremental")):
        loop = close_loop(duel()[0], folder / f"{name}_defender.onnx", mode, duel()[1])
        settling = decide(loop)
        assert (settling.certain, bool(settling.hunts_at)) == (name != "hunting", name == "hunting")


def test_an_attack_that_only_works_in_ac_breaks_the_band():
    defender = Path(__file__).parents[3] / "assets/studies/cigre/defender.onnx"
    found = analyse("cigre", defender, load="heaviest", band=(0.941, 1.2))
    assert found.band_verdict == "broken"
    assert found.attack.ac.voltages.min() < 0.941
