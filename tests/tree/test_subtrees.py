from dataclasses import replace

import numpy as np
import pytest

from core.tree import subtrees
from core.tree.build import build_tree
from tests.jobs import in_turn
from tests.nets import random_actor

ACTOR, BOX = random_actor((2, 24, 24, 1)), [(0.8, 1.2)] * 2


def assert_same(tree, other):
    for mine, theirs in zip(tree.nodes, other.nodes, strict=True):
        np.testing.assert_array_equal(mine, theirs)
    assert tree.tolerance == other.tolerance


@pytest.mark.parametrize(
    ("widths", "output", "where"),
    [
        ((2, 24, 24, 1), "clip", ()),
        ((2, 2, 1), "plain", ()),
        ((3, 40, 40, 3), "argmax", "obs_0 <= obs_1"),
        ((3, 20, 20, 2), "tanh", "act_0 <= 0.3 or obs_2 > 1.1"),
        ((8, 7, 6, 1), "clip", ()),
    ],
)
@pytest.mark.parametrize("leaves", [None, 60, 700])
def test_a_tree_from_subtrees_is_the_local_tree_bit_for_bit(widths, output, where, leaves):
    asked = random_actor(widths, 1, output), [(0.8, 1.2)] * widths[0], where, leaves
    assert_same(build_tree(*asked, spread=in_turn), build_tree(*asked))


def test_a_tree_that_is_far_too_large_stops_its_subtrees_and_shares_its_top():
    asked, answers = (random_actor((3, 64, 64, 1)), [(0.8, 1.2)] * 3, (), 2000), []

    def spread(*arguments):
        answers.append(in_turn(*arguments))
        return answers[-1]

    tree = build_tree(*asked, spread=spread)
    assert not tree.complete
    assert answers[0][-1] is None
    assert len(answers) > 1
    assert_same(tree, build_tree(*asked))


@pytest.mark.parametrize("leaves", [None, 500])
def test_a_tree_is_built_at_home_if_a_route_leads_elsewhere(leaves):
    def spread(work, parts, enough):
        parts[3] = replace(parts[3], route=parts[-1].route)
        return in_turn(work, parts, enough)

    asked = random_actor((2, 48, 48, 1)), BOX, (), leaves
    assert_same(build_tree(*asked, spread=spread), build_tree(*asked))


def test_a_subtree_without_room_has_all_start_again_with_more(monkeypatch):
    build, rooms = subtrees.build_subtree, set()

    def cramped_at_first(report, part):
        rooms.add(part.room)
        return build(report, part) if part.room else "cramped"

    monkeypatch.setattr(subtrees, "build_subtree", cramped_at_first)
    points = np.random.default_rng(0).uniform(0.8, 1.2, (500, 2))
    tree = build_tree(ACTOR, BOX, spread=in_turn)
    assert rooms == {0, 1}
    np.testing.assert_allclose(tree.predict(points), ACTOR.predict(points), atol=1e-9)


def test_a_smaller_top_is_only_for_a_tree_that_does_not_fit():
    whole = build_tree(ACTOR, BOX)
    assert_same(build_tree(ACTOR, BOX, (), 2 * whole.leaf_count, top_leaves=8), whole)
    top = build_tree(ACTOR, BOX, (), whole.leaf_count // 2, top_leaves=8)
    assert_same(top, build_tree(ACTOR, BOX, (), 8))
