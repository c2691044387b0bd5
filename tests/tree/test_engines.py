"""Both engines against the network itself, and against each other."""

from itertools import product

import numpy as np
import pytest

import core
from core.actor.network import Actor, Layer, Squash
from core.tree.survey import survey
from tests.nets import random_actor

ENGINES = ("fast", "z3")


def probes(tree, count=2000):
    """Random points, the box's corners, and the middle and corners of every region."""
    box, found = tree.domain.box, survey(tree)
    points = [np.random.default_rng(1).uniform(*box.T, (count, len(box)))]
    points.append(found.inner[tree.leaf_nodes])
    if len(box) <= 6:
        points.append(np.array(list(product(*box))))
    if found.regions:
        points.append(np.clip(found.regions.points, *box.T))
    points = np.vstack(points)
    return points[tree.leaf_of(points) >= 0]


def assert_equals_network(tree, actor):
    points = probes(tree)
    assert tree.complete
    if actor.squash.kind == "argmax":
        values = actor.values(points)
        chosen = np.take_along_axis(values, tree.predict(points).astype(int), axis=1)
        assert (values.max(axis=1, keepdims=True) - chosen).max() <= 1e-10
    else:
        assert np.abs(tree.predict(points) - actor.predict(points)).max() <= tree.tolerance


def assert_engines_agree(actor, box, where=()):
    fast, slow = (core.build_tree(actor, box, where, engine=e, compress=False) for e in ENGINES)
    for tree in (fast, slow, core.build_tree(actor, box, where)):
        assert_equals_network(tree, actor)
    assert fast.leaf_count == slow.leaf_count
    middles = survey(fast).inner[fast.leaf_nodes]
    assert sorted(slow.leaf_of(middles)) == list(range(slow.leaf_count))
    return fast


def relu_net(*layers, **squash):
    hidden = [Layer.of(weight, bias, low=0.0) for weight, bias in layers[:-1]]
    return Actor.of(*hidden, Layer.of(*layers[-1]), **squash)


def integer_net(widths, seed):
    """Weights of -1, 0 and 1: full of duplicate, dead and zero neurons and cuts through corners."""
    rng = np.random.default_rng(seed)
    shapes = zip(widths[1:], widths, strict=False)
    return relu_net(*[(rng.integers(-1, 2, s), rng.integers(-1, 2, s[0])) for s in shapes])


@pytest.mark.parametrize("output", ["plain", "clip", "tanh", "argmax"])
@pytest.mark.parametrize("widths", [(1, 6, 5, 2), (2, 5, 4, 3), (3, 4, 3, 2), (4, 3, 2, 2, 2)])
def test_engines_find_the_same_regions(widths, output):
    tree = assert_engines_agree(random_actor(widths, 3, output), [(0.8, 1.2)] * widths[0])
    assert tree.leaf_count > 1
    assert tree.tolerance <= 1e-9


@pytest.mark.parametrize(("leak", "cap"), [(0.1, np.inf), (0.0, 0.6), (-0.5, 0.6), (2.0, np.inf)])
@pytest.mark.parametrize("inputs", [2, 3, 7])
def test_leaky_and_capped_activations(inputs, leak, cap):
    actor = random_actor((inputs, 3, 2, 1), 5, "clip", leak, cap)
    assert_engines_agree(actor, [(0.8, 1.2)] * inputs)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("inputs", [1, 2, 3, 4, 5, 7])
def test_degenerate_networks(inputs, seed):
    assert_engines_agree(integer_net((inputs, 5, 3, 1), seed), [(-1, 1)] * inputs)


@pytest.mark.parametrize("inputs", [2, 3, 4, 6, 8])
def test_larger_degenerate_networks_equal_the_network(inputs):
    for seed in range(12):
        actor = integer_net((inputs, 8, 5, 4, 2), seed)
        assert_equals_network(core.build_tree(actor, [(-1, 1)] * inputs), actor)


@pytest.mark.parametrize("output", ["plain", "clip", "tanh", "argmax"])
@pytest.mark.parametrize(
    "widths", [(2, 48, 48, 2), (2, 8, 8, 8, 8, 8, 6), (3, 16, 16, 5), (5, 9, 9, 2), (9, 7, 6, 2)]
)
def test_wider_and_deeper_networks_equal_the_network(widths, output):
    actor = random_actor(widths, 11, output)
    assert_equals_network(core.build_tree(actor, [(0.8, 1.2)] * widths[0]), actor)


def test_cuts_through_corners_of_a_box_that_floats_cannot_hit():
    actor = relu_net(([[1, -1], [1, 1], [3, 3], [1, 0]], [0, -2, -6, -1.2]), ([[1, 2, 3, 4]], 0))
    assert assert_engines_agree(actor, [(0.8, 1.2)] * 2).leaf_count == 4


@pytest.mark.parametrize("fixed", [[0], [1, 2], [0, 1, 2]])
def test_a_box_of_zero_width(fixed):
    box = [(1.03, 1.03) if axis in fixed else (0.8, 1.2) for axis in range(3)]
    tree = assert_engines_agree(random_actor((3, 6, 4, 1), 2), box)
    assert tree.domain.dimension == 3 - len(fixed)


@pytest.mark.parametrize("scales", [(1e-12, 1, 1), (1e9, 1e-9, 1), (1e-30, 1e20, 1e25), (1e8,) * 3])
def test_regions_do_not_depend_on_the_size_of_the_weights(scales):
    plain = random_actor((2, 5, 4, 1), 7)
    scaled = relu_net(
        *[
            (layer.weight * scale, layer.bias * so_far)
            for layer, scale, so_far in zip(plain.layers, scales, np.cumprod(scales), strict=True)
        ]
    )
    box = [(0.8, 1.2)] * 2
    tree = assert_engines_agree(scaled, box)
    assert tree.leaf_count == core.build_tree(plain, box, compress=False).leaf_count
    assert tree.tolerance <= 1e-9 * np.prod(scales)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_thesis_xor_network_has_two_rules(engine):
    actor = relu_net(([[1, -1], [-1, 1]], 0), (np.eye(2), 0), (np.eye(2), 0), ([[1, 1]], 0))
    tree = core.build_tree(actor, [(0, 1)] * 2, engine=engine)
    assert (tree.leaf_count, tree.node_count, tree.depth) == (2, 3, 1)
    assert tree.predict([[0, 0], [0, 1], [1, 0], [1, 1]]).ravel() == pytest.approx([0, 1, 1, 0])


@pytest.mark.parametrize(
    "where",
    [
        "abs(obs_0 - obs_1) <= 0.01",
        "obs_0 == obs_1",
        "obs_0 >= 1.2",
        "obs_0 + obs_1 + obs_2 == 3 and obs_2 < 1.1",
        "abs(obs_0 - obs_1) >= 0.1",
        "act_0 <= 0.1 or obs_2 > 1.1",
    ],
)
def test_conditions(where):
    assert_engines_agree(random_actor((3, 4, 3, 1), 1), [(0.8, 1.2)] * 3, [where])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("seed", range(8))
def test_argmax_ties_take_the_lowest_index(engine, seed):
    actor = Actor.of(*integer_net((2, 4, 3), seed).layers, squash=Squash("argmax"))
    lattice = np.array(list(product(np.arange(-6, 9) / 8, repeat=2)))
    tree = core.build_tree(actor, [(-0.75, 1), (-0.8, 1.1)], engine=engine)
    assert (tree.predict(lattice) == actor.predict(lattice)).all()


def test_more_facets_than_a_polytope_holds():
    angles = np.arange(80) * 2 * np.pi / 80
    prism = np.stack([np.cos(angles), np.sin(angles), np.sin(7 * angles) / 1000], axis=1)
    actor = relu_net((prism, -0.95), (np.ones((1, 80)), 0))
    assert_equals_network(core.build_tree(actor, [(-1, 1)] * 3), actor)


@pytest.mark.parametrize(
    ("name", "leaves"),
    [
        ("degenerate", 8),
        ("v2_8x8", 58),
        ("v2_64x64", 2430),
        ("v2_400x300", 68758),
        ("v3_64x64", 75171),
        ("v4_32x32", 49052),
        ("v6_16x16", 17675),
        ("v14_8x8", 2025),
    ],
)
def test_region_counts_agree_with_other_tools(specimens, name, leaves):
    actor = core.load_actor(specimens / "nets" / f"{name}.onnx")
    tree = core.build_tree(actor, [(0.8, 1.2)] * actor.input_count)
    assert tree.leaf_count == leaves
    assert_equals_network(tree, actor)
