import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import core
from core.actor.signature import Meaning
from core.actor.writer import save_actor
from core.errors import InputError
from core.tree.model import Override
from core.tree.storage import tree_from_json, tree_to_json
from core.workspace import Workspace
from core.workspace.rules import Repository
from dashboard.cli import main
from tests.nets import random_actor

BOX = [(0.8, 1.2)] * 2
ACTOR = random_actor((2, 3, 1), 1, "clip")


@pytest.fixture
def store(tmp_path):
    store = Repository(Workspace(tmp_path))
    store.propose("Feeder", core.build_tree(ACTOR, BOX), ["act_0 <= 0.3"])
    store.approve("Feeder", 1, "First")
    return store


def states(store):
    return [each["state"] for each in store.versions("Feeder")]


def test_an_edit_is_reviewed_approved_and_undone(store):
    version = store.edit("Feeder", 1, "obs_0 < 0.9", 0.25)
    assert version == json.loads(json.dumps(version, allow_nan=False))
    assert (version["kind"], version["review"]["verdict"]) == ("edited", "proven")
    change = version["review"]["difference"]
    assert change["max_difference"] == pytest.approx(abs(0.25 - ACTOR.predict(change["at"])[0, 0]))
    store.approve("Feeder", 2, "Safer")
    assert store.tree("Feeder").predict([0.85, 1]) == 0.25
    events = store.restore("Feeder", 1, "Back")["events"]
    assert [each["comment"] for each in events] == ["", "First", "Back"]
    assert states(store) == ["approved", "superseded"]
    store.reject("Feeder", 1, "Withdrawn")
    assert not store.standing("Feeder", ACTOR, BOX)["applies"]
    store.restore("Feeder", 1, "Look again")
    assert states(store) == ["candidate", "superseded"]


def test_an_approval_lapses_with_the_actor_the_meaning_or_the_domain(store):
    flipped = replace(ACTOR, signature=replace(ACTOR.signature, meaning=Meaning(sign="absorbs")))
    assert store.standing("Feeder", ACTOR, BOX)["applies"]
    for cause, *asked in [
        ("actor", random_actor((2, 3, 1), 2, "clip"), BOX),
        ("meaning", flipped, BOX),
        ("domain", ACTOR, [(0.8, 1.2), (0.8, 1.3)]),
        ("domain", ACTOR, BOX, "obs_0 <= obs_1"),
    ]:
        (reason,) = store.standing("Feeder", *asked)["reasons"]
        assert cause in reason


def test_nobody_approves_what_they_were_not_shown(store):
    store.propose("Feeder", store.tree("Feeder"), ["act_0 <= -1"])
    store.propose("Feeder", store.tree("Feeder"), [])
    for comment, cause in [(" ", "comment"), ("Fine", "violated")]:
        with pytest.raises(InputError, match=cause):
            store.approve("Feeder", 2, comment)
    store.approve("Feeder", 2, "Known", despite=True)
    with pytest.raises(InputError, match="Review it again"):
        store.approve("Feeder", 3, "Fine")
    assert store.review("Feeder", 3)["review"]["against"] == 2
    assert store.approve("Feeder", 3, "Fine")["state"] == "approved"
    with pytest.raises(InputError, match="partial"):
        store.propose("Feeder", core.build_tree(ACTOR, BOX, max_leaves=2))


def test_of_two_approvals_at_once_one_wins(store, tmp_path):
    def approved(number):
        try:
            return bool(Repository(Workspace(tmp_path)).approve("Feeder", number, "Mine"))
        except InputError:
            return False

    for _ in range(2):
        store.propose("Feeder", store.tree("Feeder"), [])
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(approved, (2, 3))) == [False, True]
    assert sorted(states(store)) == ["approved", "candidate", "superseded"]


def test_the_command_walks_from_proposal_to_export(tmp_path, capsys):
    actor, out = tmp_path / "actor.onnx", tmp_path / "rules.json"
    save_actor(ACTOR, actor)
    for status, *words in [
        (0, "propose", "F", actor, "--box", "0.8:1.2", "--require", "act_0 <= 0.5"),
        (1, "status", "F", actor, "--box", "0.8:1.2"),
        (2, "approve", "F", 1, "-m", "Good", "--box", "0.9:1.1"),
        (0, "approve", "F", 1, "-m", "Good"),
        (0, "status", "F", actor, "--box", "0.8:1.2"),
        (0, "override", "F", 1, "--when", "obs_0 < 0.9", "--then", "0.25"),
        (0, "export", "F", 2, "-o", out),
        (2, "export", "F", 1, "-o", out),
        (0, "export", "F", 2, "-o", out.with_suffix(".c")),
        (2, "export", "F", 2, "-o", out.with_suffix(".txt")),
        (2, "show", "F", 3),
        (0, "list", "F"),
    ]:
        assert main(["rules", *map(str, words), "--workspace", str(tmp_path / "space")]) == status
    assert "Own rule: where obs_0 < 0.9, 0.25" in capsys.readouterr().out
    assert core.load_tree(out).predict([0.85, 1]) == 0.25
    assert "Override 1: where obs_0 < 0.9" in out.with_suffix(".c").read_text()


def test_overrides_travel_with_the_tree_into_another_set(store):
    store.edit("Feeder", 1, "obs_0 < 0.9", 0.25)
    assert store.propose("Other", store.tree("Feeder", 2))["overrides"] == [["obs_0 < 0.9", [0.25]]]


def test_a_version_supplies_the_overrides_that_its_stored_tree_lacks(store, monkeypatch):
    def without_overrides(tree):
        document = json.loads(tree_to_json(tree))
        for key in ("overrides", "unlisted"):
            document["approximation"].pop(key, None)
        return json.dumps(document).encode()

    monkeypatch.setattr("core.workspace.rules.tree_to_json", without_overrides)
    store.edit("Feeder", 1, "obs_0 < 0.9", 0.25)
    whole = store.tree("Feeder", 2)
    store.propose("Other", tree_from_json(without_overrides(whole)))
    store.edit("Other", 1, "obs_0 > 1.1", "-0.25")
    part = store.tree("Other", 2)
    assert whole.overrides == (Override("obs_0 < 0.9", (0.25,)),)
    assert part.overrides == (Override("obs_0 > 1.1", ("-0.25",)),)
    assert (whole.has_unlisted_overrides, part.has_unlisted_overrides) == (False, True)


def test_an_approval_does_not_apply_to_an_actor_with_more_inputs(store):
    found = store.standing("Feeder", random_actor((3, 3, 1), 1, "clip"), BOX)
    assert not found["applies"] and "another number of inputs" in found["reasons"][-1]
