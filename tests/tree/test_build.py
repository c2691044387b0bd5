"""Compression, domains, budgets and refusals."""

import numpy as np
import pytest

import core
from core.actor.network import Actor, Layer, Squash
from core.tree import growth
from core.tree.build import expand
from core.tree.model import OPEN
from core.tree.survey import survey
from tests.nets import random_actor

SQUARE = [(0.8, 1.2)] * 2


def uniform(inputs, count=4000):
    return np.random.default_rng(0).uniform(0.8, 1.2, (count, inputs))


def test_a_saturated_actor_is_one_leaf_without_a_split():
    *hidden, last = random_actor((2, 64, 64, 1)).layers
    actor = Actor.of(*hidden, Layer.of(last.weight, last.bias - 50, -1.5, 1.5))
    tree = core.build_tree(actor, SQUARE, max_leaves=1)
    assert (tree.complete, tree.node_count) == (True, 1)
    assert (tree.predict(uniform(2)) == -1.5).all()


def test_equal_siblings_merge():
    cancelling = Layer.of([[1, 2], [1, 2], [1, -1]], [-3, -3, 0], low=0.0)
    actor = Actor.of(cancelling, Layer.of([[5, -5, 1]]))
    assert core.build_tree(actor, SQUARE, compress=False).leaf_count == 4
    assert core.build_tree(actor, SQUARE).leaf_count == 2


def test_a_neuron_behind_an_inactive_one_does_not_split():
    first = Layer.of([[9, 1], [1, 9], [0.1, 0], [0.1, 0]], [-10, -10, -0.09, -0.11], low=0.0)
    second = Layer.of([[1, 1, 0, 0], [0, 0, 1, 2]], [-100, 1], low=0.0)
    actor = Actor.of(first, second, Layer.of([[1, 1]]))
    tree = core.build_tree(actor, SQUARE)
    assert tree.leaf_count == 3
    assert tree.predict(uniform(2)) == pytest.approx(actor.predict(uniform(2)), abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_pruned_networks_stay_exact(seed):
    rng = np.random.default_rng(seed)
    layers = [
        Layer.of(
            each.weight * (rng.random(each.weight.shape) < keep), each.bias, each.low, each.high
        )
        for each, keep in zip(
            random_actor((2, 14, 12, 10, 2), seed, "clip").layers, (1, 0.3, 0.3, 0.6), strict=True
        )
    ]
    actor = Actor.of(*layers)
    tree = core.build_tree(actor, SQUARE)
    assert tree.leaf_count <= core.build_tree(actor, SQUARE, compress=False).leaf_count
    assert tree.predict(uniform(2)) == pytest.approx(actor.predict(uniform(2)), abs=1e-12)


def test_a_small_drag_keeps_the_first_test():
    actor = random_actor((2, 32, 32, 1))
    firsts = [
        core.build_tree(actor, [(low, 1.2)] * 2).tests[0] for low in np.linspace(0.8, 0.83, 30)
    ]
    assert np.ptp(firsts, axis=0).max() < 1e-12


def test_a_tree_answers_only_inside_its_domain():
    where = ["abs(obs_0 - obs_1) <= 0.01", "obs_0 <= 0.9 or obs_0 >= 1.1"]
    tree = core.build_tree(random_actor((2, 8, 8, 1)), SQUARE, where)
    inside = [[0.8, 0.8], [0.9, 0.9], [1.1, 1.11], [1.2, 1.19]]
    outside = [[0.79, 0.79], [0.85, 0.87], [1.0, 1.0], [np.nan, 0.85]]
    assert (tree.leaf_of(inside) >= 0).all()
    assert (tree.leaf_of(outside) == -1).all()
    with pytest.raises(core.InputError, match="outside the tree's domain"):
        tree.predict(outside)


@pytest.mark.parametrize("output", ["plain", "tanh", "clip"])
def test_a_condition_on_the_action(output):
    actor = random_actor((2, 8, 8, 1), 4, output, limit=0.5)
    middle = round(float(np.median(actor.predict(uniform(2)))), 3)
    threshold = 0.5 if output == "clip" else middle
    tree = core.build_tree(actor, SQUARE, [f"act_0 >= {threshold}"])
    meets = actor.predict(uniform(2))[:, 0] >= threshold
    assert 0 < meets.mean() < 1
    assert ((tree.leaf_of(uniform(2)) >= 0) == meets).all()


@pytest.mark.parametrize("engine", ["fast", "z3"])
@pytest.mark.parametrize(
    ("box", "options", "cause"),
    [
        ([(1.2, 0.8), (0.8, 1.2)], {}, "obs_0 are reversed"),
        ([(0.8, np.nan), (0.8, 1.2)], {}, "finite"),
        ([(0.8, 1.2)], {}, "needs 2"),
        (SQUARE, {"where": ["obs_0 > 1.2"]}, "empty"),
        (SQUARE, {"where": ["obs_0 > obs_1", "obs_1 >= obs_0"]}, "empty"),
        (SQUARE, {"where": ["obs_0 < 0.5 or obs_1 > 2"]}, "empty"),
        (SQUARE, {"where": ["act_0 > 2"]}, "empty"),
        (SQUARE, {"where": ["act_0 > obs_0"]}, "curved"),
        (SQUARE, {"max_leaves": 0}, "max_leaves"),
        (SQUARE, {"seconds": -1}, "seconds"),
    ],
)
def test_refusals_name_the_cause(engine, box, options, cause):
    with pytest.raises(core.InputError, match=cause):
        core.build_tree(random_actor((2, 2, 1), output="tanh"), box, engine=engine, **options)


def test_nan_weights_are_refused():
    with pytest.raises(core.InputError, match="NaN"):
        Layer.of([[1.0, np.nan]])


def assert_sound(tree, actor, points):
    nodes, actions = tree.node_of(points), actor.predict(points)
    is_open = tree.kinds[nodes] == OPEN
    bounds = tree.open_bounds[tree.slots[nodes[is_open]]]
    assert ((bounds[..., 0] <= actions[is_open]) & (actions[is_open] <= bounds[..., 1])).all()
    assert (tree.leaf_of(points[is_open]) == -2).all()
    assert tree.predict(points[~is_open]) == pytest.approx(actions[~is_open], abs=1e-9)


@pytest.mark.parametrize("output", ["plain", "clip", "tanh", "argmax"])
@pytest.mark.parametrize("widths", [(2, 48, 48, 3), (4, 16, 16, 16, 3), (20, 32, 32, 3)])
def test_a_leaf_budget_gives_a_partial_tree_with_sound_bounds(widths, output):
    actor = random_actor(widths, 1, output)
    tree = core.build_tree(actor, [(0.8, 1.2)] * widths[0], max_leaves=60)
    assert not tree.complete
    assert 30 <= tree.leaf_count + tree.open_count <= 60
    assert_sound(tree, actor, uniform(widths[0]))
    with pytest.raises(core.InputError, match="open branch"):
        tree.predict(uniform(widths[0]))


def test_a_partial_tree_opens_the_largest_cells_first():
    tree = core.build_tree(random_actor((2, 64, 64, 1)), SQUARE, max_leaves=200)
    shares = survey(tree).shares
    assert tree.node_count == 399
    assert shares[tree.kinds == OPEN].max() <= shares[tree.kinds == 0].min() * (1 + 1e-4)


def test_a_tree_that_just_fits_its_budget_is_complete():
    actor = random_actor((2, 16, 16, 1), 2, "clip")
    leaves = core.build_tree(actor, SQUARE).leaf_count
    assert core.build_tree(actor, SQUARE, max_leaves=leaves).complete
    assert not core.build_tree(actor, SQUARE, max_leaves=leaves - 1).complete


@pytest.mark.parametrize("engine", ["fast", "z3"])
@pytest.mark.parametrize("budget", [{"seconds": 0.3}, {"max_leaves": 5}])
def test_a_hopeless_build_ends_as_a_partial_tree(engine, budget):
    actor = random_actor((12, 64, 64, 1))
    tree = core.build_tree(actor, [(0.8, 1.2)] * 12, engine=engine, **budget)
    assert not tree.complete
    assert_sound(tree, actor, uniform(12))


@pytest.mark.parametrize("inputs", [2, 3, 8])
def test_expanding_every_open_branch_gives_the_whole_tree(inputs):
    actor, box = random_actor((inputs, 7, 5, 1)), [(0.8, 1.2)] * inputs
    tree = core.build_tree(actor, box, max_leaves=4)
    while not tree.complete:
        tree = expand(actor, tree, int(np.argmax(tree.kinds == OPEN)), max_leaves=40)
        assert_sound(tree, actor, uniform(inputs, 200))
    assert tree.tests == pytest.approx(core.build_tree(actor, box).tests)


@pytest.mark.parametrize("widths", [(2, 200, 200, 1), (4, 24, 24, 1), (8, 12, 8, 1)])
def test_threads_build_the_same_tree(widths, monkeypatch):
    monkeypatch.setattr(growth, "_LONG", 0.0)
    actor, box = random_actor(widths, output="clip", limit=2), [(0.8, 1.2)] * widths[0]
    alone, shared = (core.build_tree(actor, box, threads=count) for count in (1, 3))
    assert alone.leaf_count > 5000
    assert all(map(np.array_equal, alone.nodes, shared.nodes))


def test_progress_can_cancel_a_build():
    def cancel(leaves):
        if leaves > 100_000:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        core.build_tree(random_actor((4, 256, 256, 1)), [(0.8, 1.2)] * 4, progress=cancel)


def test_one_class_everywhere_is_one_leaf():
    *hidden, last = random_actor((2, 16, 16, 3)).layers
    actor = Actor.of(*hidden, Layer.of(last.weight, [0, 40, 0]), squash=Squash("argmax"))
    assert core.build_tree(actor, SQUARE).predict([1, 1]) == 1
    assert core.build_tree(actor, SQUARE).node_count == 1
