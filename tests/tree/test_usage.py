import numpy as np
import pytest
import torch

from core.errors import InputError
from core.tree.build import build_tree
from core.tree.domain import Domain
from core.tree.usage import followed_leaves, input_slopes
from tests.nets import random_actor


def logged(inputs, rows=1500, width=0.05):
    return np.random.default_rng(1).uniform(1 - width, 1 + width, (rows, inputs))


def autograd(actor, obs):
    signal = start = torch.tensor(obs, requires_grad=True)
    for layer in actor.layers:
        weight, bias, low, high, leak = (torch.tensor(part) for part in vars(layer).values())
        before = signal @ weight.T + bias
        signal = before.clamp(low, high) + leak * (before - low).clamp(max=0)
    if actor.squash.kind == "tanh":
        signal = signal.tanh() * torch.tensor(actor.squash.scale)
    slopes = [torch.autograd.grad(each.sum(), start, retain_graph=True)[0] for each in signal.T]
    return torch.stack(slopes, dim=1).numpy()


@pytest.mark.parametrize("output", ["plain", "clip", "tanh", "argmax"])
@pytest.mark.parametrize("widths", [(3, 8, 8, 2), (100, 64, 64, 4)])
def test_each_formula_gives_the_actions_of_its_rows(widths, output):
    actor, obs = random_actor(widths, output=output, leak=0.1, cap=1.5), logged(widths[0])
    for leaf in followed_leaves(actor, obs).leaves:
        values = obs[leaf.rows] @ leaf.formula[:, :-1].T + leaf.formula[:, -1]
        actions = actor.predict(obs[leaf.rows])
        assert np.allclose(values if output == "argmax" else actor.squash.apply(values), actions)
        assert np.allclose([leaf.low, leaf.high], [actions.min(axis=0), actions.max(axis=0)])


def test_leaves_are_those_of_the_uncompressed_tree_ranked_by_time():
    actor, obs = random_actor((2, 8, 8, 1)), logged(2, width=0.2)
    hours = np.random.default_rng(2).uniform(0, 1, len(obs))
    following = followed_leaves(actor, obs, hours)
    ids = build_tree(actor, [(0.8, 1.2)] * 2, compress=False).leaf_of(obs)
    spent = np.bincount(ids, hours)
    assert np.allclose(following.hours, np.sort(spent[spent > 0])[::-1])
    assert np.array_equal(following.leaves[0].rows, np.flatnonzero(ids == spent.argmax()))
    assert np.array_equal(following.ranks == 0, ids == spent.argmax())


def test_saturated_rows_are_one_leaf_per_limit():
    actor, obs = random_actor((3, 16, 16, 1), output="clip", limit=0.01), logged(3, width=0.2)
    actions = actor.predict(obs)[:, 0]
    leaf = followed_leaves(actor, obs).leaves[0]
    assert leaf.constant
    assert np.array_equal(leaf.rows, np.flatnonzero(actions == leaf.formula[0, -1]))


def test_rows_with_gaps_have_no_leaf_and_bad_durations_are_refused():
    actor, obs = random_actor((2, 4, 1)), logged(2, 10)
    obs[3, 1] = np.nan
    following = followed_leaves(actor, obs, 0.25)
    assert following.ranks[3] == -1 and following.hours.sum() == 2.25
    for hours in ([1, 2], -1, np.nan, 0):
        with pytest.raises(InputError, match="duration"):
            followed_leaves(actor, obs, hours)


@pytest.mark.parametrize("output", ["plain", "clip", "tanh"])
def test_logged_slopes_agree_with_autograd(output):
    actor, obs = random_actor((14, 32, 32, 3), output=output, leak=0.1, cap=1.0), logged(14)
    hours = np.random.default_rng(2).uniform(0, 1, len(obs))
    slopes, expected = input_slopes(actor, obs, hours), autograd(actor, obs)
    assert slopes.exact
    assert np.allclose(slopes.signed, np.average(expected, axis=0, weights=hours))
    assert np.allclose(slopes.absolute, np.average(abs(expected), axis=0, weights=hours))


def test_slopes_over_a_domain_are_exact_from_a_tree_and_else_an_estimate():
    actor, box = random_actor((2, 8, 8, 1), output="clip"), [(0.8, 1.2)] * 2
    where = "obs_0 < 0.9 or obs_1 > 1"
    exact = input_slopes(actor, build_tree(actor, box, where))
    estimate = input_slopes(actor, Domain.of(actor.signature, box, where))
    obs = logged(2, 100_000, 0.2)
    expected = autograd(actor, obs[(obs[:, 0] < 0.9) | (obs[:, 1] > 1)])
    assert exact.exact and not estimate.exact
    for slopes in (exact, estimate):
        assert np.allclose(slopes.signed, expected.mean(axis=0), atol=0.05)
        assert np.allclose(slopes.absolute, abs(expected).mean(axis=0), atol=0.05)


def test_an_input_that_the_domain_holds_still_has_its_slope():
    actor = random_actor((2, 8, 1))
    slopes = input_slopes(actor, build_tree(actor, [(0.8, 1.2), (1, 1)]))
    assert slopes.absolute[0, 1] > 0 and not slopes.exact
