import json

import numpy as np
import pytest

import core
from core.tree.storage import tree_from_json, tree_to_json
from tests.nets import random_actor


def built(output="plain", **options):
    return core.build_tree(random_actor((2, 8, 8, 2), 1, output), [(0.8, 1.2)] * 2, **options)


@pytest.mark.parametrize("output", ["plain", "clip", "tanh", "argmax"])
@pytest.mark.parametrize(
    "options", [{}, {"max_leaves": 1}, {"max_leaves": 9}, {"where": ["abs(obs_0 - 1) > 0.05"]}]
)
def test_json_loads_again_without_loss(tmp_path, output, options):
    tree = built(output, **options)
    core.save_tree(tree, tmp_path / "tree.json")
    again = core.load_tree(tmp_path / "tree.json")
    points = np.random.default_rng(0).uniform(0.7, 1.3, (500, 2))
    assert all(map(np.array_equal, tree.nodes, again.nodes))
    assert (again.leaf_of(points) == tree.leaf_of(points)).all()
    assert (again.signature, again.squash, again.origin) == (
        tree.signature,
        tree.squash,
        tree.origin,
    )
    assert tree_to_json(again) == tree_to_json(tree)


@pytest.mark.parametrize(
    ("key", "change", "cause"),
    [
        ("kinds", lambda kinds: kinds[:-1], "do not form a tree"),
        ("tests", lambda tests: tests[1:], "tests has shape"),
        ("maps", lambda maps: [[[None] * 3] * 2, *maps[1:]], "gaps"),
        ("version", lambda _: 99, "Update Voltleaf"),
        ("signature", lambda _: {}, "lacks 'inputs'"),
    ],
)
def test_a_damaged_tree_is_refused(key, change, cause):
    document = json.loads(tree_to_json(built()))
    document[key] = change(document[key])
    with pytest.raises(core.InputError, match=cause):
        tree_from_json(json.dumps(document))
