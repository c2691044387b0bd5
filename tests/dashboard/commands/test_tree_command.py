from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from core.tree.storage import load_tree


def test_the_saved_tree_equals_the_actor(voltleaf, actor):
    run = voltleaf("tree", "actor.onnx", "--box", "0.8:1.2", "-o", "tree.json", "--json")
    tree, points = load_tree("tree.json"), np.random.default_rng(0).uniform(0.8, 1.2, (500, 2))
    assert (run.status, run.err) == (0, "")
    assert run.data["leaf_count"] == tree.leaf_count > 1
    assert run.data["actor"]["sha256"] == actor.digest
    assert tree.predict(points) == pytest.approx(actor.predict(points), abs=1e-9)
    assert sorted(path.name for path in Path().iterdir()) == ["actor.onnx", "tree.json"]


def test_within_gives_fewer_rules_that_say_they_are_approximate(voltleaf, actor):
    run = voltleaf("tree", "actor.onnx", "--within", "0.1", "-o", "tree.json")
    tree, points = load_tree("tree.json"), np.random.default_rng(0).uniform(0.8, 1.2, (500, 2))
    assert 0 < np.abs(tree.predict(points) - actor.predict(points)).max() <= tree.error_bound <= 0.1
    assert run.out.count("(approximate)") == tree.leaf_count
    assert "Exact" not in run.out
    assert voltleaf("tree", "actor.onnx", "--within", "0").status == 2


def test_the_answer_gives_the_sentence_the_domain_and_the_small_print(voltleaf):
    lines = voltleaf("tree", "duel", "--box", "0.8:1.2", "--where", "V4 >= V5").out.splitlines()
    assert lines[0].startswith("The defender raises Q")
    assert lines[-3:-1] == ["Office, V5 (p.u.): 0.8 to 1.2", "Only where: V4 >= V5"]
    assert lines[-1].startswith("Exact")


@pytest.mark.parametrize(
    ("options", "box"),
    [
        (["--box", "0.9:1.1"], [[0.9, 1.1], [0.9, 1.1], [-1.5, 1.5]]),
        (["--box", "0,9:1,1", "--box", "Q_last=−1:0"], [[0.9, 1.1], [0.9, 1.1], [-1, 0]]),
        (["--box", "0.9:1", "--box", "1:1", "--box", "-1.2:0.6"], [[0.9, 1], [1, 1], [-1.2, 0.6]]),
        (["--box=0.9:1,0.8:1,-1:-0.5"], [[0.9, 1], [0.8, 1], [-1, -0.5]]),
    ],
)
def test_boxes_are_read_as_people_type_them(voltleaf, options, box):
    assert voltleaf("tree", "duel", "--agent", "attacker", *options, "--json").data["box"] == box


def test_conditions_narrow_the_tree_and_both_engines_agree(voltleaf, actor):
    whole = ("tree", "actor.onnx", "--box", "0.9:1.1", "--json")
    narrow = (*whole, "--where", "abs(obs_0 - obs_1) <= 0.01")
    counts = [voltleaf(*a).data["leaf_count"] for a in (whole, narrow, (*narrow, "--engine", "z3"))]
    assert counts[0] > counts[1] == counts[2]


def test_a_partial_tree_exits_with_3_and_is_still_saved(voltleaf, actor):
    run = voltleaf("tree", "actor.onnx", "--max-leaves", 3, "-o", "tree.json")
    assert run.status == 3
    assert run.out.startswith("Partial tree")
    assert not load_tree("tree.json").complete


def test_what_is_stated_about_bare_weights_reaches_the_tree(voltleaf):
    weights = {"0.weight": [[1.0, 1.0]], "0.bias": [0.0], "2.weight": [[-25.0]], "2.bias": [50.0]}
    save_file({name: np.array(value) for name, value in weights.items()}, "bare.safetensors")
    assert "--squash" in voltleaf("tree", "bare.safetensors").err
    stated = "--activation relu --squash clip --action-range -1.5:1.5 --unit kvar --sign absorbs"
    stated += " --mode step --device-limit -3:3 --input-names V1,V2 --input-kinds voltage"
    run = voltleaf("tree", "bare.safetensors", *stated.split())
    assert "lowers Q wherever the mean voltage is below 1.000 p.u." in run.out
    assert "lowers Q by 1.5 kvar below 0.970" in run.out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--box", "1.2:0.8"], "reversed"),
        (["--box", "0.8-1.2"], "LOW:HIGH"),
        (["--box", "nan:1"], "not a usable number"),
        (["--box", "0:1,0:1,0:1"], "2 inputs"),
        (["--box", "V9=0:1"], "obs_0, obs_1"),
        (["--where", "obs_0 = 1"], "=="),
        (["--where", "obs_0 > 5"], "empty"),
        (["--engine", "slow"], "z3"),
        (["--seconds", "0"], "positive"),
        (["--max-leaves", "many"], "--max-leaves"),
        (["--agent", "nobody"], "no agent"),
        (["--boxx", "0:1"], "--box"),
        (["-o", "tree.png"], ".json"),
        (["-o", "missing/tree.json"], "does not exist"),
    ],
)
def test_bad_input_is_one_line_and_status_2(voltleaf, actor, options, cause):
    run = voltleaf("tree", "actor.onnx", *options, "--json")
    assert run.status == 2
    assert run.err == f"Error: {run.data['error']}\n"
    assert cause in run.err


def test_an_input_is_never_overwritten_even_through_a_link(voltleaf, actor):
    before = Path("actor.onnx").read_bytes()
    Path("tree.json").symlink_to("actor.onnx")
    assert "overwrite an input" in voltleaf("tree", "actor.onnx", "-o", "tree.json").err
    assert Path("actor.onnx").read_bytes() == before


def test_the_published_actor_takes_its_own_ranges(voltleaf, specimens):
    run = voltleaf("tree", specimens / "public/sb3_zoo/ddpg_MountainCarContinuous.zip", "--json")
    assert run.status == 0
    assert np.ravel(run.data["box"]) == pytest.approx([-1.2, 0.6, -0.07, 0.07])
