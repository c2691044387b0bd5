"""Readable rules, against the network itself."""

import numpy as np
import pytest
from scipy.optimize import linprog

import core
from core.actor.network import Actor, Layer
from core.tree.regions import regions
from core.tree.storage import tree_from_json, tree_to_json
from tests.nets import random_actor


def box(inputs):
    return [(0.8, 1.2)] * inputs


def probes(short, exact):
    """Random points, and the corners of both trees' regions, where errors tend to peak."""
    bounds = short.domain.box.T
    points = [np.random.default_rng(0).uniform(*bounds, (20_000, bounds.shape[1]))]
    points += [np.clip(regions(tree).points, *bounds) for tree in (short, exact)]
    points = np.vstack(points)
    return points[short.leaf_of(points) >= 0]


@pytest.mark.parametrize("output", ["plain", "clip", "tanh"])
@pytest.mark.parametrize("widths", [(1, 24, 24, 1), (2, 24, 24, 2), (3, 12, 12, 1), (4, 8, 8, 1)])
def test_the_bound_holds_and_is_reached(widths, output):
    actor = random_actor(widths, 1, output, limit=0.6)
    exact = core.build_tree(actor, box(widths[0]))
    short = core.simplify(exact, 0.2)
    points = probes(short, exact)
    actions = short.predict(points)
    assert short.leaf_count < exact.leaf_count
    assert np.abs(actions - actor.predict(points)).max() <= short.error_bound <= 0.2
    assert ((actor.limits[:, 0] <= actions) & (actions <= actor.limits[:, 1])).all()
    peak = short.approximation.peak
    reached = np.abs(short.predict(peak) - actor.predict(peak)).max()
    assert reached == pytest.approx(short.error_bound, abs=1e-6)


def test_the_bound_is_that_of_linear_programs_on_the_overlay():
    exact = core.build_tree(random_actor((2, 6, 5, 1), 2), box(2))
    short, worst = core.simplify(exact, 0.15), 0.0
    for rule, rule_node in enumerate(short.leaf_nodes):
        for leaf, node in enumerate(exact.leaf_nodes):
            walls = np.vstack([short.walls(rule_node), exact.walls(node)])
            for row in np.outer((1, -1), short.maps[rule, 0] - exact.maps[leaf, 0]):
                best = linprog(-row[:-1], walls[:, :-1], -walls[:, -1], bounds=(0.8, 1.2))
                worst = max(worst, row[-1] - best.fun) if best.success else worst
    assert short.error_bound == pytest.approx(worst, abs=1e-6)


def test_tests_are_on_one_input_the_mean_or_the_difference_at_round_thresholds():
    short = core.simplify(core.build_tree(random_actor((2, 32, 32, 1)), box(2)), 0.1)
    assert {tuple(row) for row in short.tests[:, :2]} <= {(1, 0), (0, 1), (0.5, 0.5), (1, -1)}
    assert short.tests[:, 2] == pytest.approx(short.tests[:, 2].round(4), abs=1e-15)


@pytest.mark.parametrize("seed", range(3))
def test_a_spike_on_a_millionth_of_the_box_survives(seed):
    centre, radius = np.random.default_rng(seed).uniform(0.85, 1.15, 2), 2.83e-4
    first, second, last = random_actor((2, 24, 24, 1), seed).layers
    w1, b1, w2, b2, w3 = map(
        np.array, (first.weight, first.bias, second.weight, second.bias, last.weight)
    )
    w1[:4] = np.vstack([np.eye(2), -np.eye(2)])
    b1[:4], w2[:, :4], w2[0] = -w1[:4] @ centre, 0.0, 0.0
    w2[0, :4], b2[0], w3[0, 0] = -1 / radius, 1.0, 0.5
    actor = Actor.of(Layer.of(w1, b1, 0.0), Layer.of(w2, b2, 0.0), Layer.of(w3, last.bias))
    short = core.simplify(core.build_tree(actor, box(2)), 0.1)
    near = centre + np.random.default_rng(0).uniform(-2, 2, (5000, 2)) * radius
    assert np.abs(short.predict(near) - actor.predict(near)).max() <= short.error_bound <= 0.1
    assert short.predict(centre) - short.predict(centre + 2 * radius) >= 0.29
    assert short.leaf_count < 100


def test_argmax_states_the_share_that_differs():
    actor = random_actor((2, 48, 48, 3), 1, "argmax")
    short = core.simplify(core.build_tree(actor, box(2)), 0.05)
    points = np.random.default_rng(0).uniform(0.8, 1.2, (100_000, 2))
    differing = (short.predict(points) != actor.predict(points)).mean()
    assert 0 < short.approximation.share <= 0.05
    assert differing == pytest.approx(short.approximation.share, abs=0.003)


@pytest.mark.parametrize(
    "where", ["abs(obs_0 - obs_1) <= 0.02", "obs_0 == obs_1", "abs(obs_0 - 1) >= 0.05"]
)
def test_the_domain_stays_the_same(where):
    actor = random_actor((2, 32, 32, 1))
    exact = core.build_tree(actor, box(2), where)
    short = core.simplify(exact, 0.1)
    points = np.random.default_rng(0).uniform(0.78, 1.22, (4000, 2))
    points[::2, 1] = points[::2, 0]
    inside = exact.leaf_of(points) >= 0
    assert ((short.leaf_of(points) >= 0) == inside).all()
    errors = np.abs(short.predict(points[inside]) - actor.predict(points[inside]))
    assert 0 < errors.max() <= short.error_bound


def test_a_simplified_tree_stays_approximate_in_json():
    short = core.simplify(core.build_tree(random_actor((2, 16, 16, 1)), box(2)), 0.2)
    assert tree_from_json(tree_to_json(short)).approximation == short.approximation


def test_a_tolerance_too_fine_to_save_rules_gives_the_exact_tree():
    exact = core.build_tree(random_actor((2, 8, 8, 1)), box(2))
    assert core.simplify(exact, 1e-7).error_bound == 0


@pytest.mark.parametrize(
    ("leaves", "tolerance", "cause"),
    [
        (5, 0.1, "partial"),
        (None, 0, "positive"),
        (None, np.nan, "positive"),
        (None, "1", "positive"),
    ],
)
def test_refusals_name_the_cause(leaves, tolerance, cause):
    tree = core.build_tree(random_actor((2, 8, 8, 1)), box(2), max_leaves=leaves)
    with pytest.raises(core.InputError, match=cause):
        core.simplify(tree, tolerance)


@pytest.mark.parametrize("name", ["v2_8x8", "v2_16x16", "v2_64x64", "v2_256x256", "v2_400x300"])
def test_volt_var_laws_take_a_page_of_rules(specimens, name):
    path = specimens / "nets" / f"{name}.onnx"
    tree = core.build_tree(core.load_actor(path, squash="clip", action_range=[(-1.5, 1.5)]), box(2))
    assert core.simplify(tree, 0.06).leaf_count <= 35
    assert core.simplify(tree, 0.15).leaf_count <= 14
