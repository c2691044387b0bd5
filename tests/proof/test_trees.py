"""Checks on trees: their jumps, their rounding, and the faces of their domains."""

from dataclasses import replace

import numpy as np
import pytest

import core
from core.actor.network import Actor, Layer, Squash
from core.tree.model import ACTION, SPLIT
from tests.nets import random_actor
from tests.proof.checking import quickly

BOX = [(0.8, 1.2)] * 2
SQUARE = [(0, 4)] * 2


def staircase(seed):
    """Constant leaves that mostly fall, between borders that share corners and lie on faces."""
    rng, kinds, tests, maps = np.random.default_rng(seed), [], [], []

    def grow(depth, level):
        kinds.append(SPLIT if depth else ACTION)
        if not depth:
            maps.append([[0, 0, level + 9 * (rng.random() < 0.15)]])
            return
        weights = [(1, 0), (0, 1), (1, 1), (1, -1), (-1, 0), (-1, -1)][rng.integers(6)]
        tests.append([*weights, -(weights @ rng.integers(0, 5, 2))])
        for side in (0, 1):
            grow(depth - 1, level - side * np.sign(sum(weights)) * 2**depth)

    grow(3, 0)
    flat = core.build_tree(Actor.of(Layer.of([[0.0, 0.0]])), SQUARE)
    return replace(
        flat, kinds=np.int8(kinds), tests=np.array(tests, float), maps=np.array(maps, float)
    )


@pytest.mark.parametrize("where", ["", "obs_0 + obs_1 < 4", "obs_0 >= 2"])
@pytest.mark.parametrize("voltage", ["each", "together"])
def test_jumps_are_judged_as_on_a_lattice_that_meets_every_face(voltage, where):
    lattice = np.mgrid[0:33, 0:33].reshape(2, -1).T / 8
    verdicts = set()

    def inside(points):
        met = {"": True, "obs_0 + obs_1 < 4": points.sum(1) < 4, "obs_0 >= 2": points[:, 0] >= 2}
        return (points <= 4).all(axis=1) & met[where]

    for seed in range(25):
        tree, rises = staircase(seed), False
        for move in np.array([(1, 0), (0, 1)] if voltage == "each" else [(1, 1)]) / 8:
            starts = lattice[inside(lattice) & inside(lattice + move)]
            rises |= (tree.predict(starts + move) > tree.predict(starts)).any()
        result = quickly(tree, SQUARE, {"template": "never_rises", "voltage": voltage}, where)
        assert result.verdict == ("violated" if rises else "proven"), seed
        if rises:
            pair = np.array([result.worst.input, result.worst.next_input])
            assert inside(pair).all()
            assert np.diff(tree.predict(pair)[:, 0]) > 0
        verdicts.add(result.verdict)
    assert verdicts == {"proven", "violated"}


@pytest.mark.parametrize("output", ["clip", "tanh"])
def test_the_slope_of_hundreds_of_leaves_is_decided(output):
    tree = core.build_tree(random_actor([2, 16, 16, 1], 0, output), BOX)
    assert tree.leaf_count > 150
    claim = {"template": "slope", "limit": 1.6 * np.abs(tree.maps[:, 0, :2]).max()}
    assert quickly(tree, BOX, claim).verdict == "proven"
    result = quickly(core.simplify(tree, 0.1), BOX, claim)
    assert (result.verdict, result.margin) == ("violated", None)
    assert "jumps by" in result.reason
    assert "simplified" in result.reason


def test_a_tree_keeps_its_clip_but_a_lifted_leaf_does_not():
    tree = core.build_tree(random_actor([2, 8, 8, 1], 1, "clip"), BOX)
    assert quickly(tree, BOX, "abs(act_0) <= 0.3").verdict == "proven"
    assert quickly(tree, BOX, "abs(act_0) < 0.3").verdict == "violated"
    assert tree.predict([1.0628155569710303, 0.9498600825343994]) <= 0.3
    lifted = replace(tree, maps=tree.maps * (1 + 1e-9))
    result = quickly(lifted, BOX, "abs(act_0) <= 0.3")
    assert abs(lifted.predict(result.counterexample)) > 0.3


@pytest.mark.parametrize("inputs", [2, 3, 7])
@pytest.mark.parametrize(
    ("part", "point"),
    [
        ("obs_0 <= 0.8", [0.8, 1.0]),
        ("obs_0 + obs_1 <= 1.6", [0.8, 0.8]),
        ("obs_0 == 0.9", [0.9, 1.0]),
    ],
)
def test_a_part_of_the_domain_without_volume_is_kept(inputs, part, point):
    actor, box = Actor.of(Layer.of(np.eye(1, inputs), 0, 0.0)), [(0.8, 1.2)] * inputs
    tree = core.build_tree(actor, box, f"{part} or obs_0 >= 1.1")
    assert tree.predict(point + [1.0] * (inputs - 2)) == pytest.approx(point[0])
    assert quickly(tree, box, "act_0 >= 1").verdict == "violated"
    assert core.certify(actor, tree, method="cells").holds


def test_a_counterexample_meets_the_trees_own_conditions():
    box = [(0.9, 1.2)]
    tree = core.build_tree(Actor.of(Layer.of([[1.0]])), box, "obs_0 <= 0.5 or obs_0 >= 1.1")
    assert core.check(tree, box, "act_0 >= 1.15").counterexample[0] >= 1.1


def test_tiny_scores_do_not_let_a_wrong_choice_be_certified():
    actor = Actor.of(Layer.of([[0.0], [1e-12]], [0, -1e-12]), squash=Squash("argmax"))
    tree = core.build_tree(actor, [(0.8, 1.2)])
    assert core.certify(actor, tree).holds
    assert core.certify(actor, replace(tree, maps=0 * tree.maps)).verdict == "differs"


def test_conditions_may_come_as_an_array():
    actor, where = random_actor([2, 1]), np.array(["obs_0 <= 1", "obs_1 <= 1"])
    assert core.build_tree(actor, np.array(BOX), where).leaf_of([0.9, 1.1]) == -1
    with pytest.raises(core.InputError, match="as text"):
        core.build_tree(actor, BOX, 5)
