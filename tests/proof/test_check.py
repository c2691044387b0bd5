import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import core
from core.actor.network import Actor, Layer, Squash
from core.tree.survey import survey
from tests.nets import random_actor
from tests.proof.checking import patiently, quickly

BOX = [(0.8, 1.2)] * 2
RISES = {"template": "never_rises"}


def droop(limit=np.inf, squash=None, gain=25.0):
    """Falls with the mean voltage, and is exactly zero between 0.98 and 1.02."""
    hidden = Layer.of([[0.5, 0.5], [-0.5, -0.5]], [-1.02, 0.98], 0.0)
    return Actor.of(hidden, Layer.of([[-gain, gain]], 0.0, -limit, limit), squash=squash)


def verdict(policy, requirement, box=BOX, **options):
    return quickly(policy, box, requirement, **options).verdict


@pytest.mark.parametrize("limit", [1.5, 0.3, 0.1])
def test_a_clip_reaches_its_limit_and_never_passes_it(limit):
    actor = droop(limit)
    result = core.check(actor, BOX, f"-{limit} <= act_0 <= {limit}")
    assert (result.verdict, result.margin, result.counterexample) == ("proven", 0, None)
    result = core.check(actor, BOX, f"act_0 < {limit}")
    assert actor.predict(result.counterexample)[0, 0] == result.action[0] == limit


def test_a_tanh_never_reaches_its_limit():
    actor = droop(squash=Squash("tanh", (1.5,), (0.0,)), gain=1e5)
    assert verdict(actor, "act_0 <= 1.5") == verdict(actor, "abs(act_0) < 1.5") == "proven"
    assert verdict(actor, "act_0 <= 1.4999999999999998") == "violated"
    assert verdict(actor, "min(obs_0, obs_1) >= 1.02 implies act_0 <= 0") == "proven"
    assert verdict(actor, RISES) == "proven"


def test_a_formula_that_mixes_tanh_with_inputs_is_decided_near_its_interior_extreme():
    actor = Actor.of(Layer.of([[2.0]]), squash=Squash("tanh", (1.0,), (0.0,)))
    peak = float(np.sqrt(0.5) - np.arctanh(np.sqrt(0.5)) / 2)
    assert verdict(actor, f"act_0 - obs_0 <= {peak + 1e-8}", [(0, 1)]) == "proven"
    assert verdict(actor, f"act_0 - obs_0 <= {peak - 1e-8}", [(0, 1)]) == "violated"
    assert verdict(actor, {"template": "slope", "limit": 2.0001}, [(-1, 1)]) == "proven"
    assert verdict(actor, {"template": "slope", "limit": 1.9999}, [(-1, 1)]) == "violated"


def test_a_dead_band_ends_exactly_at_its_faces():
    band = "0.98 <= obs_0 <= {0} and 0.98 <= obs_1 <= {0} implies act_0 == 0"
    assert verdict(droop(1.5), band.format("1.02")) == "proven"
    assert verdict(droop(1.5), band.format("1.0200000000000002")) == "violated"


def test_a_single_corner_is_found():
    actor = Actor.of(Layer.of([[1.0, 1.0, -1.0]]))
    assert core.check(actor, [(0, 1)] * 3, "act_0 < 2").counterexample == (1, 1, 0)


def test_a_counterexample_between_floats_is_given_in_fractions():
    result = core.check(Actor.of(Layer.of([[3.0]])), [(0, 1)], "act_0 != 1")
    assert result.verdict == "violated"
    assert Fraction(result.worst.fractions[0][0]) == Fraction(1, 3)


def test_a_tie_takes_the_lowest_index():
    actor = Actor.of(Layer.of([[1.0], [1.0], [0.0]]), squash=Squash("argmax"))
    assert verdict(actor, "act_0 == 0", [(0, 1)]) == "proven"
    assert verdict(actor, "act_0 != 1", [(-1, 1)]) == "proven"
    assert core.check(actor, [(-1, 0)], "act_0 == 2").counterexample == (0,)


@pytest.mark.parametrize("output", ["plain", "tanh"])
def test_the_worst_case_is_the_extreme_of_the_exact_tree(output):
    actor = random_actor([2, 32, 32, 1], 4, output)
    result = patiently(actor, BOX, "act_0 <= 9")
    assert result.worst_is_exact
    assert 9 - result.margin == pytest.approx(
        survey(core.build_tree(actor, BOX)).high[0, 0], abs=1e-5
    )
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["verdict"] == "proven"


def test_conditions_narrow_the_domain_even_to_a_line_or_a_point():
    actor = Actor.of(Layer.of([[1.0, -1.0]]))
    assert verdict(actor, "act_0 == 0", where="obs_0 == obs_1") == "proven"
    assert verdict(actor, "act_0 == 0", [(1.1, 1.1)] * 2) == "proven"
    assert verdict(actor, "obs_0 > 0.9", where="act_0 > 0.2") == "proven"
    assert verdict(actor, RISES | {"voltage": "together"}, where="obs_0 == obs_1") == "proven"
    with pytest.raises(core.InputError, match="cannot move"):
        patiently(actor, BOX, RISES, where="obs_0 == obs_1")


def test_nothing_is_silently_proven_about_nothing():
    with pytest.raises(core.InputError, match="empty"):
        verdict(droop(1.5), "act_0 <= 0", where="act_0 > 1.5")
    assert "premise" in core.check(droop(), BOX, "obs_0 > 1.2 implies act_0 == 0").reason


def test_a_spent_budget_or_huge_numbers_give_unknown():
    result = core.check(random_actor([2, 8, 8, 1]), BOX, "act_0 <= 9", seconds=1e-9)
    assert (result.verdict, result.counterexample) == ("unknown", None)
    assert "time" in result.reason
    assert verdict(Actor.of(Layer.of([[1e200, 0.0]])), "act_0 >= 0") == "unknown"


def test_progress_rises_and_can_cancel():
    shares = []
    core.check(droop(), BOX, "act_0 < 9", progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == 1
    with pytest.raises(ZeroDivisionError):
        core.check(droop(), BOX, "act_0 < 9", progress=lambda share: share / 0)


def stepped(rise):
    """A tree that falls everywhere, but for a jump at 1."""
    tree = core.build_tree(Actor.of(Layer.of([[1.0]], -1.0, 0.0)), [(0.8, 1.2)])
    maps = np.array([[[-1.0, 1.0]], [[-1.0, 1.0 + rise]]])
    return replace(tree, tests=np.array([[1.0, -1.0]]), maps=maps)


def test_a_jump_in_a_tree_counts_as_a_slope():
    box = [(0.8, 1.2)]
    worst = quickly(stepped(1e-9), box, RISES).worst
    assert worst.input[0] <= 1 <= worst.next_input[0]
    assert worst.next_action > worst.action
    assert verdict(stepped(-0.5), RISES, box) == "proven"
    assert verdict(stepped(-0.5), {"template": "slope", "limit": 1000}, box) == "violated"
    assert verdict(stepped(0.5), RISES, [(0.8, 1.0)]) == "proven"
    assert verdict(stepped(0.5), RISES, [(1.0, 1.2)]) == "violated"


def test_the_worst_jump_stays_a_replayed_pair():
    result = core.check(stepped(0.5), [(0.8, 1.2)], RISES, seconds=2)
    assert result.worst.next_action[0] - result.worst.action[0] > 0.3


def test_a_tree_is_as_steep_as_its_actor_until_one_leaf_is_lifted():
    actor = random_actor([2, 4, 3, 1], 1)
    tree, claim = core.build_tree(actor, BOX), {"template": "slope", "voltage": "together"}
    limit = np.abs(tree.maps[:, 0, :2].sum(axis=1)).max()
    for policy in (actor, tree):
        assert verdict(policy, claim | {"limit": limit * 1.001}) == "proven"
        assert verdict(policy, claim | {"limit": limit * 0.999}) == "violated"
    maps = tree.maps.copy()
    maps[tree.leaf_of([1, 1])[0], 0, -1] += 1e-9
    assert verdict(replace(tree, maps=maps), claim | {"limit": 1000}) == "violated"


def test_a_border_belongs_to_the_false_branch():
    assert verdict(stepped(0.5), "act_0 < 0.5", [(0.8, 1.2)]) == "proven"
    assert core.check(stepped(0.5), [(0.8, 1.2)], "act_0 > 0").counterexample == (1,)


@pytest.mark.parametrize("output", ["plain", "tanh", "argmax"])
def test_a_tree_gets_its_actors_verdicts(output):
    actor = random_actor([2, 6, 6, 3 if output == "argmax" else 1], 2, output)
    tree = core.build_tree(actor, BOX)
    top = actor.predict(np.random.default_rng(0).uniform(0.8, 1.2, (999, 2))).max()
    for policy in (actor, tree):
        assert verdict(policy, f"act_0 <= {top - 0.01}") == "violated"
        assert verdict(policy, f"act_0 <= {top + 0.5}") == "proven"


def test_a_partial_tree_proves_only_what_its_bounds_show():
    tree = core.build_tree(random_actor([2, 16, 16, 1], 1), BOX, max_leaves=4)
    assert not tree.leaf_count
    assert verdict(tree, f"act_0 <= {tree.open_bounds.max()}") == "proven"
    for requirement in ("act_0 <= -9", RISES):
        result = quickly(tree, BOX, requirement)
        assert result.verdict == "unknown" and "open branch" in result.reason


def test_a_tree_is_checked_only_where_it_answers():
    tree = core.build_tree(droop(), BOX, ["obs_0 <= 1", "act_0 >= 1"])
    assert verdict(tree, "act_0 > 0.99 and obs_0 <= 1") == "proven"
    with pytest.raises(core.InputError, match="outside the tree"):
        verdict(tree, "act_0 > 0", [(0.7, 1.2)] * 2)


def test_a_border_through_a_corner_of_the_box_keeps_the_corner():
    result = core.check(droop(), BOX, "(obs_0 + obs_1) / 2 <= 0.8 implies act_0 <= 0")
    assert result.counterexample == (0.8, 0.8)
    assert verdict(droop(), "act_0 >= 0", where="obs_0 + obs_1 >= 2.4") == "violated"
    held = [(0.9, 0.9), (0.91, 0.91)]
    assert verdict(droop(), "abs(obs_0 - obs_1) <= 0.01 implies act_0 <= 0", held) == "violated"


def test_a_premise_that_is_never_met_is_pointed_out_for_choices_too():
    actor = random_actor([2, 4, 3], 0, "argmax")
    assert "premise" in core.check(actor, BOX, "obs_0 > 2 implies act_0 == 1").reason
    assert core.check(actor, BOX, "obs_0 > 1 implies act_0 <= 2").reason == ""
