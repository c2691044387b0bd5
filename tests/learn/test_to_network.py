from dataclasses import replace

import numpy as np
import pytest
import torch

import core
from core.actor.network import Actor, Layer
from core.actor.writer import save_actor
from core.learn.to_torch import from_torch, to_torch
from core.tree.model import ACTION, SPLIT
from tests.nets import random_actor

BOX = [(0.8, 1.2)] * 2


def answered(tree):
    points = np.random.default_rng(0).uniform(*tree.domain.box.T, (2000, len(tree.domain.box)))
    return points[tree.leaf_of(points) >= 0]


def sampled_error(network, tree):
    points = answered(tree)
    return np.abs(network.predict(points) - tree.predict(points)).max()


@pytest.mark.parametrize(
    ("widths", "output", "where"),
    [
        ([1, 30, 30, 1], "plain", ()),
        ([2, 8, 8, 2], "tanh", ()),
        ([2, 6, 6, 3], "clip", "abs(obs_0 - obs_1) <= 0.2"),
        ([3, 4, 3, 1], "plain", ()),
    ],
)
def test_a_continuous_tree_gives_its_actor_back_from_json_alone(widths, output, where, tmp_path):
    actor, box = random_actor(widths, 1, output), [(0.8, 1.2)] * widths[0]
    core.save_tree(core.build_tree(actor, box, where), tmp_path / "tree.json")
    tree = core.load_tree(tmp_path / "tree.json")
    network = core.to_network(tree)
    assert tree.leaf_count > 5
    assert network.exact
    assert sampled_error(network, tree) <= network.error_bound < 1e-9
    assert core.compare(actor, network, box, where).upper_bound < 1e-6
    assert network.signature == actor.signature
    assert np.array_equal(network.limits, actor.limits)
    save_actor(network, tmp_path / "network.onnx")
    assert core.load_actor(tmp_path / "network.onnx").digest == network.digest


def test_a_leaf_that_needs_two_terms_is_exact():
    actor = random_actor([3, 4, 4, 3, 1], 85, "clip", leak=0.01, limit=1.0)
    tree = core.build_tree(actor, [(0.8, 1.2)] * 3)
    network = core.to_network(tree)
    assert sampled_error(network, tree) <= network.error_bound < 1e-9
    assert core.compare(actor, network, tree.domain.box).upper_bound < 1e-6


def test_a_fixed_input_and_a_single_leaf_are_exact():
    for box in ([(0.8, 1.2), (1.0, 1.0)], [(1.0, 1.0)] * 2):
        tree = core.build_tree(random_actor([2, 6, 6, 1], 1), box)
        network = core.to_network(tree)
        assert sampled_error(network, tree) <= network.error_bound < 1e-9


def two_rules(test, jump):
    """0.1, or 0.1 + jump where the test fails, under a clip at ±0.3."""
    tree = core.build_tree(random_actor([2, 3, 1], output="clip"), BOX)
    return replace(
        tree,
        kinds=np.array([SPLIT, ACTION, ACTION], dtype=tree.kinds.dtype),
        tests=np.array([test]),
        maps=np.array([[[0, 0, 0.1 + jump]], [[0, 0, 0.1]]]),
    )


@pytest.mark.parametrize(
    ("border", "jump"), [(1.0, 1.0), (1.0, 1e-6), (0.8, 0.1)], ids=["large", "tiny", "on a face"]
)
def test_a_jump_is_never_called_exact(border, jump):
    tree = two_rules([1.0, 0.0, -border], jump)
    network = core.to_network(tree, widths=(4,), steps=30)
    assert not network.exact
    assert network.error_bound >= max(jump / 2, sampled_error(network, tree))


def test_a_rule_beyond_the_old_limit_is_not_clipped():
    tree = two_rules([1.0, 0.0, -1.0], 0.0)
    network = core.to_network(replace(tree, maps=tree.maps * 10))
    assert network.predict([1.0, 1.0]) == pytest.approx(1.0)


def test_the_bound_holds_around_a_hole():
    tree = core.build_tree(random_actor([2, 6, 6, 1], 1), BOX, "obs_0 <= 0.9 or obs_0 >= 1.1")
    network = core.to_network(tree, widths=(4,), steps=30)
    assert sampled_error(network, tree) <= network.error_bound


def test_a_large_tree_is_fitted_within_its_bound():
    tree = core.build_tree(random_actor([2, 14, 12, 1], 2), BOX)
    network = core.to_network(tree, widths=(8,), steps=200)
    assert tree.leaf_count > 200
    assert not network.exact
    spread = np.ptp(tree.predict(answered(tree)))
    assert sampled_error(network, tree) <= network.error_bound < spread / 2


def test_what_has_no_network_is_refused():
    actor = random_actor([2, 6, 6, 2], 1)
    for policy, cause in [
        (actor, "takes a Tree"),
        (core.build_tree(actor, BOX, max_leaves=3), "partial"),
        (core.build_tree(random_actor([2, 6, 3], output="argmax"), BOX), "category"),
    ]:
        with pytest.raises(core.InputError, match=cause):
            core.to_network(policy)


@pytest.mark.parametrize("output", ["plain", "clip", "tanh"])
def test_the_network_goes_on_training_in_torch_and_loads_back(output):
    tree = core.build_tree(random_actor([2, 5, 4, 1], 1, output, limit=2.0), BOX)
    network, points = core.to_network(tree), answered(tree)[:200]
    module = to_torch(network)
    inputs, actions = torch.tensor(points), torch.tensor(tree.predict(points))
    assert torch.allclose(module(inputs), actions, rtol=0, atol=1e-9)

    adam = torch.optim.Adam(module.parameters(), lr=1e-5)
    for _ in range(40):
        adam.zero_grad()
        loss = (module(inputs) - (actions + 0.05)).square().mean()
        loss.backward()
        adam.step()
    assert loss < 0.05**2 / 2
    assert np.allclose(from_torch(module, network).predict(points), module(inputs).detach())


def test_each_output_keeps_its_own_clip_in_torch():
    actor = Actor.of(Layer.of(np.eye(2), 0, [0.9, -1.0], [1.1, 1.0]))
    points = np.array([[0.0, -2.0], [1.0, 0.5], [2.0, 2.0]])
    assert np.allclose(to_torch(actor)(torch.tensor(points)).detach(), actor.predict(points))
    assert from_torch(to_torch(actor), actor).digest == actor.digest
