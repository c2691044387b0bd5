import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import minimize

import core
from core.actor.network import Actor, Layer, Squash
from core.actor.signature import Input, Meaning
from core.proof.compare import compare
from core.tree.model import ACTION, SPLIT
from core.tree.regions import Plane
from tests.nets import random_actor

BOX = [(0.8, 1.2)] * 2


def samples(inputs, count=20_000):
    return np.random.default_rng(1).uniform(0.8, 1.2, (count, inputs))


def climbed(a, b, inputs, output):
    def size(points):
        return np.abs(a.predict(points) - b.predict(points))[:, output]

    points = samples(inputs)
    start, bounds = points[size(points).argmax()], [(0.8, 1.2)] * inputs
    options = {"xatol": 1e-9, "fatol": 1e-12, "maxfev": 400}
    found = minimize(
        lambda x: -size([x])[0], start, method="Nelder-Mead", bounds=bounds, options=options
    )
    return -found.fun


def assert_sound(a, b, inputs, result):
    for output, each in enumerate(result.outputs):
        replayed = abs(a.predict([each.at]) - b.predict([each.at]))[0, output]
        assert replayed == each.max_difference <= each.upper_bound
        assert climbed(a, b, inputs, output) <= each.upper_bound


def signed(actor, **fields):
    return replace(actor, signature=replace(actor.signature, **fields))


@pytest.mark.parametrize("inputs", [1, 2, 3, 5])
@pytest.mark.parametrize("outputs", [("plain", "clip"), ("tanh", "tanh"), ("clip", "tanh")])
def test_the_bound_is_reached_and_never_beaten(inputs, outputs):
    width = 10 if inputs < 5 else 4
    a = random_actor([inputs, width, width, 2], 1, outputs[0])
    b = random_actor([inputs, width, 2], 2, outputs[1], leak=0.1, cap=1.0)
    result = compare(a, b, [(0.8, 1.2)] * inputs)
    assert_sound(a, b, inputs, result)
    assert result.tight and result.complete
    assert result.upper_bound - result.max_difference <= (1e-6 if "tanh" in outputs else 1e-9)
    json.dumps(result.to_dict())


def test_a_tanh_peak_between_corners_is_found():
    a, b = (Actor.of(Layer.of([[k, 0]]), squash=Squash("tanh", (1.0,), (0.0,))) for k in (1, 2))
    result = compare(a, b, [(0, 9), (0, 1)])
    line = np.linspace(0, 2, 200_001)
    assert result.tight and 0.5 < result.at[0] < 0.6
    assert (
        result.max_difference - 1e-9
        <= (np.tanh(2 * line) - np.tanh(line)).max()
        <= result.upper_bound
    )


@pytest.mark.parametrize("output", ["clip", "tanh", "argmax"])
def test_an_actor_differs_from_neither_itself_nor_its_tree(output):
    actor = random_actor([2, 12, 12, 2], output=output)
    for other in (actor, core.build_tree(actor, BOX)):
        result = compare(actor, other, BOX)
        assert result.upper_bound <= 1e-6 and result.share_changed(1e-6).value == 0


def test_z3_finds_nothing_above_the_bound():
    import z3

    a, b = random_actor([2, 3, 2, 1], 1), random_actor([2, 3, 1], 2)
    result, inputs = compare(a, b, BOX), z3.Reals("x y")

    def number(value):
        return z3.RealVal(str(Fraction(value)))

    def action(actor):
        signal = inputs
        for layer in actor.layers:
            sums = [
                z3.Sum([number(w) * s for w, s in zip(row, signal, strict=True)]) + number(bias)
                for row, bias in zip(layer.weight, layer.bias, strict=True)
            ]
            signal = [z3.If(each > 0, each, 0) for each in sums]
        return sums[0]

    solver = z3.Solver()
    solver.add(*(z3.And(each >= number(0.8), each <= number(1.2)) for each in inputs))
    size = z3.Abs(action(a) - action(b))
    assert solver.check(size > number(result.upper_bound)) == z3.unsat
    assert solver.check(size > number(result.upper_bound - 1e-9)) == z3.sat


@pytest.mark.parametrize("output", ["clip", "tanh"])
def test_a_simplified_tree_is_as_far_as_it_says(output):
    actor = random_actor([2, 12, 12, 1], output=output)
    short = core.simplify(core.build_tree(actor, BOX), 0.05)
    result = compare(short, actor, BOX)
    assert_sound(short, actor, 2, result)
    assert result.tight and result.max_difference <= short.error_bound + 1e-9


def test_jumps_that_differ_on_their_border_alone_are_found():
    base = core.build_tree(Actor.of(Layer.of([[0.0, 0.0]])), BOX)
    kinds, maps = (
        np.array([SPLIT, ACTION, ACTION], np.int8),
        np.array([[[0, 0, 0.0]], [[0, 0, 2.0]]]),
    )
    above = replace(base, kinds=kinds, tests=np.array([[1.0, 0, -1]]), maps=maps)
    at_least = replace(above, tests=-above.tests, maps=maps[::-1].copy())
    result = compare(above, at_least, BOX)
    assert (result.max_difference, result.at[0], result.share_changed().value) == (2, 1, 0)
    assert compare(above, above, BOX).upper_bound < 1e-12


@pytest.mark.parametrize("as_tree", [False, True])
@pytest.mark.parametrize(
    ("where", "largest", "share"),
    [((), 0.4, 0.25), ("obs_0 == obs_1", 0, 0), ("obs_0 < 0.9 or obs_0 > 1.1", 0.4, 0.375)],
)
def test_shares_are_exact_within_conditions(where, largest, share, as_tree):
    a, b = Actor.of(Layer.of([[1, 0]])), Actor.of(Layer.of([[0, 1]]))
    result = compare(
        a, core.build_tree(b, BOX, where) if as_tree else b, BOX, () if as_tree else where
    )
    assert result.max_difference == pytest.approx(largest, abs=1e-9) and result.tight
    changed = result.share_changed(0.2)
    assert changed.exact and changed.value == pytest.approx(share, abs=1e-9)


@pytest.mark.parametrize("as_tree", [False, True])
def test_a_part_of_the_domain_without_volume_counts(as_tree):
    a, b = Actor.of(Layer.of([[1, 0]])), Actor.of(Layer.of([[0, 0]], 1.2))
    b = core.build_tree(b, BOX) if as_tree else b
    result = compare(a, b, BOX, ["obs_0 <= 0.8 or obs_0 >= 1.1", "obs_1 < 1"])
    assert result.tight and result.max_difference == pytest.approx(0.4)


@pytest.mark.parametrize("output", ["clip", "tanh", "argmax"])
def test_shares_and_the_map_agree_with_the_networks(output):
    a, b = (random_actor([3, 6, 6, 2], seed, output) for seed in (1, 2))
    result, points = compare(a, b, [(0.8, 1.2)] * 3), samples(3)
    counted = (np.abs(a.predict(points) - b.predict(points)).max(axis=1) > 0.4).mean()
    share = result.share_changed(0.4)
    assert 0.02 < counted < 0.99 and share.value == pytest.approx(counted, abs=0.015)
    assert share.exact == (output != "tanh")
    rows = result.share_of_rows(np.vstack([points, [[2, 1, 1], [np.nan, 1, 1]]]), 0.4)
    assert (rows.value, rows.points) == (counted, len(points))
    drawn = result.on_plane(Plane(np.array([0, 0, 1.0]), np.eye(3)[:2], np.array(BOX)))
    corners, owners = drawn.regions.points, drawn.regions.owners
    middles = np.add.reduceat(corners, drawn.regions.offsets[:-1]) / np.bincount(owners)[:, None]
    inside = corners + 1e-6 * (middles[owners] - corners)
    assert drawn.changes == pytest.approx(result.change(inside), abs=1e-4)


@pytest.mark.parametrize("output", ["plain", "tanh"])
@pytest.mark.parametrize("max_leaves", [3, None])
def test_many_inputs_and_small_budgets_keep_the_bound_sound(output, max_leaves):
    a, b = (random_actor([10, 4, 3, 1], seed, output) for seed in (1, 2))
    box = [(0.8, 1.2)] * 10
    result = compare(a, b, box, max_leaves=max_leaves)
    assert_sound(a, b, 10, result)
    assert result.complete == (max_leaves is None) and not result.share_changed(0.1).exact
    assert result.tight or max_leaves or output == "tanh"
    tree = core.build_tree(b, box)
    assert_sound(a, tree, 10, compare(a, tree, box))


@pytest.mark.parametrize("as_tree", [False, True])
def test_the_order_of_inputs_and_the_sign_are_reconciled(as_tree):
    plain = random_actor([3, 6, 1], output="tanh")
    names, order = (Input("V4"), Input("V5"), Input("V6")), [1, 2, 0]
    a = signed(plain, inputs=names, meaning=Meaning("Mvar", "injects", "setpoint"))
    first, last = plain.layers
    layers = replace(first, weight=first.weight[:, order]), Layer.of(-last.weight, -last.bias)
    b = signed(
        Actor.of(*layers, squash=Squash("tanh", (1.5,), (-0.25,))),
        inputs=tuple(names[i] for i in order),
        meaning=Meaning("Mvar", "absorbs", "setpoint"),
    )
    box = np.array([(0.8, 1.2), (0.9, 1.0), (1.0, 1.1)])
    result = compare(a, core.build_tree(b, box[order]) if as_tree else b, box, "V4 > V5")
    assert result.upper_bound < 1e-6 and len(result.notes) == 2


def test_policies_that_mean_different_things_are_refused():
    plain = random_actor([2, 4, 1])
    named = (Input("V4", unit="p.u."), Input("V5"))
    a = signed(plain, inputs=named, meaning=Meaning("Mvar", "injects", "setpoint"))
    cases = {
        "step": signed(a, meaning=Meaning(mode="step")),
        "kvar": signed(a, meaning=Meaning(unit="kvar")),
        "same names": signed(a, inputs=(Input("V4"), Input("V9"))),
        "kV": signed(a, inputs=(Input("V4", unit="kV"), Input("V5"))),
        "3 inputs": random_actor([3, 4, 1]),
        "choice among 3": random_actor([2, 4, 3], output="argmax"),
        "does not cover": core.build_tree(a, [(0.9, 1.1)] * 2),
        "partial": core.build_tree(a, BOX, max_leaves=2),
        "actors or trees": "defender.onnx",
    }
    for message, b in cases.items():
        with pytest.raises(core.InputError, match=message):
            compare(a, b, BOX)
    with pytest.raises(core.InputError, match="ambiguous"):
        compare(a, a, BOX, "act_0 > 0")
    assert "Only one policy" in compare(a, plain, BOX).notes[0]
