"""Verdicts against Z3, with limits at the true extremes and a float to either side."""

from fractions import Fraction
from math import inf, nextafter

import mpmath
import numpy as np
import pytest
import z3
from scipy.optimize import linprog

import core
from core.actor.network import Actor, Layer
from core.formula.parse import parse
from core.proof.search.boxes import Boxes
from core.proof.search.kinks import branch_on_kinks
from core.proof.search.network import Network
from core.proof.search.target import Target
from tests.nets import random_actor
from tests.proof.checking import patiently, quickly
from tests.proof.oracle import encoded, exact_values, possible, real

BOX = [(0.8, 1.2)] * 2
SHAPES = [{}, {"leak": 0.1}, {"cap": 0.6}, {"leak": -0.4, "cap": 0.9}, {"output": "clip"}]


def around(value):
    return [nextafter(value, -inf), value, nextafter(value, inf)]


@pytest.mark.parametrize("seed", range(12))
def test_limits_at_the_extreme_agree_with_z3(seed):
    inputs = 1 + seed % 2 if seed % 5 else 3  # the oracle is slow on three inputs with more kinks
    actor, box = random_actor([inputs, 4, 3, 1], seed, **SHAPES[seed % 5]), [(0.8, 1.2)] * inputs
    _, (value,), inside = encoded(actor, box)
    sign = (-1) ** seed
    extreme = sign * patiently(actor, box, f"{sign}*act_0 <= 99").worst.action[0]
    verdicts = set()
    for limit in [extreme - 1e-9, *around(extreme), extreme + 1e-9]:
        for word in ("<=", "<"):
            result = quickly(actor, box, f"{sign}*act_0 {word} {limit!r}")
            bad = sign * value > real(limit) if word == "<=" else sign * value >= real(limit)
            assert result.verdict == ("violated" if possible(bad, *inside) else "proven")
            verdicts.add(result.verdict)
            if result.verdict == "violated":
                reached = sign * exact_values(actor, result.worst)[0]
                assert reached > limit or (word == "<" and reached == limit)
                assert all(0.8 <= x <= 1.2 for x in result.counterexample)
    assert verdicts == {"proven", "violated"}


@pytest.mark.parametrize("seed", range(6))
def test_tanh_limits_at_the_extreme_agree_with_z3(seed):
    actor = random_actor([2, 4, 3, 1], seed, "tanh")
    _, (value,), inside = encoded(actor, BOX)
    for limit in around(patiently(actor, BOX, "act_0 <= 99").worst.action[0]):
        with mpmath.workdps(50):
            level = Fraction(str(mpmath.atanh((mpmath.mpf(limit) - 0.25) / 1.5)))
        expected = "violated" if possible(value > real(level), *inside) else "proven"
        assert quickly(actor, BOX, f"act_0 <= {limit!r}").verdict == expected


@pytest.mark.parametrize("seed", range(5))
def test_mixed_formulas_under_conditions_agree_with_z3(seed):
    actor = random_actor([2, 3, 2, 2], seed, **SHAPES[seed % 5])
    (x, y), (a, b), inside = encoded(actor, BOX)
    where = ["abs(obs_0 - obs_1) <= 0.125", "obs_0 < 0.9 or obs_1 >= 1"]
    inside += [x - y <= 0.125, y - x <= 0.125, z3.Or(x < real(0.9), y >= 1)]
    claim = "obs_0 >= 1.02 implies min(act_0 + obs_1, act_0/2 - act_1) <= {}"
    result = patiently(actor, BOX, claim.format(0), where)
    u, v = result.worst.action
    edge = min(u + result.worst.input[1], u / 2 - v)
    for limit in (edge - 1e-5, edge, edge + 1e-15, edge + 1e-5):
        typed = real(Fraction(repr(limit)))
        bad = possible(x >= real(1.02), a + y > typed, a / 2 - b > typed, *inside)
        verdict = quickly(actor, BOX, claim.format(repr(limit)), where).verdict
        assert verdict == ("violated" if bad else "proven")
    assert verdict == "proven"


@pytest.mark.parametrize("seed", range(6))
def test_argmax_agrees_with_z3(seed):
    actor = random_actor([2, 5, 3], seed, "argmax")
    _, values, inside = encoded(actor, BOX)
    for k, own in enumerate(values):
        wins = [own > other if j < k else own >= other for j, other in enumerate(values)]
        result = quickly(actor, BOX, f"act_0 != {k}")
        assert result.verdict == ("violated" if possible(*wins, *inside) else "proven")
        assert result.action in (None, (k,))


@pytest.mark.parametrize("seed", range(5))
def test_slope_limits_agree_with_z3(seed):
    actor, box = random_actor([1, 3, 2, 1], seed + 1, **SHAPES[seed]), BOX[:1]
    (x,), (before,), inside = encoded(actor, box)
    (u,), (after,), also = encoded(actor, box)
    claim = {"template": "slope", "voltage": "obs_0"}
    steepest = -patiently(actor, box, claim | {"limit": 0}).margin
    for limit in (steepest * 0.999, steepest, steepest + 1e-4):
        rise = real(limit) * (u - x)
        steep = z3.Or(after - before > rise, before - after > rise)
        bad = possible(u > x, steep, *inside, *also)
        verdict = quickly(actor, box, claim | {"limit": limit}).verdict
        assert verdict == ("violated" if bad else "proven")
    assert verdict == "proven"


@pytest.mark.parametrize("width", [2.0**-12, 2.0**-30, 2.0**-50])
def test_a_spike_thinner_than_rounding_is_found(width):
    x, y = 0.9371, 1.1129
    distances = Layer.of([[1, 0], [-1, 0], [0, 1], [0, -1]], [-x, x, -y, y], 0.0)
    actor = Actor.of(distances, Layer.of([[-1 / width] * 4], 1.0, 0.0))
    result = quickly(actor, BOX, "act_0 <= 0.5")
    assert result.verdict == "violated"
    assert actor.predict(result.counterexample)[0, 0] > 0.5
    assert quickly(actor, BOX, "act_0 < 1").counterexample == (x, y)
    assert quickly(actor, BOX, "act_0 <= 1").verdict == "proven"
    assert quickly(actor, BOX, {"template": "never_rises"}).verdict == "violated"


@pytest.mark.parametrize("shape", SHAPES)
def test_rounded_bounds_hold_the_exact_values(shape):
    network = Network(random_actor([3, 9, 8, 7, 2], 3, **shape))
    rng = np.random.default_rng(0)
    low = rng.uniform(0.8, 1.2, (24, 3))
    high = low + np.geomspace(1e-17, 0.3, 24)[:, None]
    bounds = network.enclose(Boxes(low, high, np.zeros(24, int), network.unknown.repeat(24, 0)))
    rows = rng.normal(size=(24, 2))
    lines, (least, most) = bounds.lines(rows, bounds.owners), bounds.rates(np.ones(3))
    for box in range(24):
        start = [Fraction(x) for x in low[box]]
        run = min(Fraction(x) - a for x, a in zip(high[box], start, strict=True))
        first, second = (network.exact_values([x + t for x in start]) for t in (0, run))
        line = sum(Fraction(w) * x for w, x in zip(lines[box], [*start, 1], strict=True))
        assert line <= sum(Fraction(w) * v for w, v in zip(rows[box], first, strict=True))
        for j in range(2):
            assert float(bounds.low[box, j]) <= first[j] <= float(bounds.high[box, j])
            rise = second[j] - first[j]
            assert Fraction(least[box, j]) * run <= rise <= Fraction(most[box, j]) * run


@pytest.mark.parametrize("seed", range(5))
def test_branching_on_kinks_rules_out_only_what_is_unreachable(seed):
    actor, box = random_actor([3, 4, 4, 1], seed, **SHAPES[seed]), np.array([(0.8, 1.2)] * 3)
    top, network = patiently(actor, box, "act_0 <= 99").worst.action[0], Network(actor)
    whole = Boxes(box.T[:1], box.T[1:], np.zeros(1, int), network.unknown)

    def ruled_out(limit):
        target = Target(network, 3, parse(f"act_0 >= {limit}", actor.signature))
        steps = branch_on_kinks(network, network.enclose(whole), whole, target)
        try:
            while True:
                next(steps)
        except StopIteration as end:
            return end.value

    assert ruled_out(top + 1e-4)
    assert not ruled_out(top - 1e-14)


def test_fourteen_inputs_are_decided_near_the_extreme_of_the_exact_tree():
    actor, box = random_actor([14, 6, 6, 1], 1), [(0.8, 1.2)] * 14
    tree = core.build_tree(actor, box)
    tops = []
    for node, (row,) in zip(tree.leaf_nodes, tree.maps, strict=True):
        walls = tree.walls(node)
        tops.append(row[-1] - linprog(-row[:-1], walls[:, :-1], -walls[:, -1], bounds=box).fun)
    assert quickly(actor, box, f"act_0 <= {max(tops) + 1e-4}").verdict == "proven"
    assert quickly(actor, box, f"act_0 <= {max(tops) - 1e-4}").verdict == "violated"
