"""Regions, shares and rules, against SciPy's hulls and linear programs."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

import core
from core.tree.regions import Plane, regions
from core.tree.rules import needed_tests
from core.tree.survey import survey
from tests.nets import random_actor


def tree_of(inputs, where=(), output="plain"):
    actor = random_actor((inputs, 6, 4, 1), 2, output)
    return actor, core.build_tree(actor, [(0.8, 1.2)] * inputs, where)


@pytest.mark.parametrize("inputs", [2, 3, 4])
def test_shares_are_the_volumes_of_the_hulls(inputs):
    _, tree = tree_of(inputs)
    found = regions(tree)
    hulls = [ConvexHull(part).volume for part in np.split(found.points, found.offsets[1:-1])]
    assert found.shares == pytest.approx(np.array(hulls) / 0.4**inputs, abs=1e-9)
    assert survey(tree).shares[0] == pytest.approx(1)


def test_one_input_gives_intervals_that_tile_the_range():
    ends = regions(tree_of(1)[1]).points.reshape(-1, 2)
    ends = np.sort(np.sort(ends, axis=1), axis=0)
    assert ends[1:, 0] == pytest.approx(ends[:-1, 1])
    assert (ends[0, 0], ends[-1, 1]) == pytest.approx((0.8, 1.2))


@pytest.mark.parametrize("inputs", [2, 4, 6, 9])
def test_action_ranges_are_those_of_linear_programs(inputs):
    _, tree = tree_of(inputs)
    found = survey(tree)
    for leaf, node in list(enumerate(tree.leaf_nodes))[::9][:8]:
        walls, row = tree.walls(node), tree.maps[leaf, 0]
        lowest = linprog(row[:-1], walls[:, :-1], -walls[:, -1], bounds=(0.8, 1.2)).fun + row[-1]
        assert found.low[node, 0] == pytest.approx(lowest, abs=1e-7)
    assert (tree.node_of(found.inner[tree.leaf_nodes]) == tree.leaf_nodes).all()


@pytest.mark.parametrize("width", [0.4, 0.001])
def test_sampled_shares_are_close_to_the_true_ones(width):
    # The same network with four inputs that it ignores.
    actor, flat = tree_of(2, [f"abs(obs_0 - obs_1) <= {width}"])
    first = actor.layers[0]
    padded = type(first).of(np.pad(first.weight, ((0, 0), (0, 4))), first.bias, 0.0)
    wide = core.build_tree(
        core.Actor.of(padded, *actor.layers[1:]), [(0.8, 1.2)] * 6, flat.domain.conditions
    )
    assert not survey(wide).exact
    assert survey(wide).shares == pytest.approx(survey(flat).shares, abs=0.03)


@pytest.mark.parametrize("inputs", [2, 3, 9])
def test_a_plane_shows_the_leaves_that_its_points_reach(inputs):
    actor, tree = tree_of(inputs, ["obs_0 - obs_1 <= 0.1"], "tanh")
    directions = np.zeros((2, inputs))
    directions[0], directions[1, :2] = 1, (0.5, -0.5)
    found = regions(tree, Plane(np.zeros(inputs), directions, np.array([(0.9, 1.1), (-0.2, 0.2)])))
    middles = np.add.reduceat(found.points, found.offsets[:-1]) / np.diff(found.offsets)[:, None]
    assert (tree.node_of(middles) == found.nodes).all()
    assert found.coords.min(axis=0) == pytest.approx([0.9, -0.2])
    assert found.coords.max(axis=0) == pytest.approx([1.1, 0.1])
    at_corners = tree.actions_at(tree.slots[found.nodes][found.owners], found.points)
    assert at_corners == pytest.approx(actor.predict(found.points), abs=1e-9)


def test_a_plane_that_misses_the_domain_is_empty():
    plane = Plane(np.array([0, 0, 1.5]), np.eye(3)[:2], np.array([(0.8, 1.2)] * 2))
    assert len(regions(tree_of(3)[1], plane).nodes) == 0


@pytest.mark.parametrize("inputs", [2, 3, 8])
def test_a_rule_has_all_the_tests_it_needs_and_no_more(inputs):
    _, tree = tree_of(inputs)
    for node in tree.leaf_nodes[::7][:6]:
        needed, walls = needed_tests(tree, node), tree.walls(node)
        kept = np.array([step in needed for step in tree.path(node)])
        for index, wall in enumerate(walls):
            others = walls[kept & (np.arange(len(walls)) != index)]
            best = linprog(-wall[:-1], others[:, :-1], -others[:, -1], bounds=(0.8, 1.2))
            assert (wall[-1] - best.fun > 1e-9) == kept[index]
