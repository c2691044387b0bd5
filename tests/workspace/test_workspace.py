import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest

from core.actor.signature import Meaning
from core.actor.writer import actor_bytes, save_actor
from core.errors import InputError
from core.log.writer import write_log
from core.study.linking import link
from core.study.model import Study
from core.study.replay import replay
from core.workspace import InUse, Workspace
from core.workspace.items import Kind
from core.workspace.rules import Repository
from tests.logs import assert_same_log, make_store, named, plain_log, traced_log
from tests.nets import random_actor

ACTOR = random_actor([2, 8, 1], output="tanh")
STUDY = Study("Feeder", {"defender": named(ACTOR, "V4", "V5")}, traced_log(ACTOR), grid_json="{}")


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path / "space")


def python(code, *arguments, **keywords):
    start = "import os, sys; from core.workspace import Workspace; w = Workspace(sys.argv[1])\n"
    return subprocess.Popen([sys.executable, "-c", start + code, *arguments], **keywords)


def test_study_comes_back_whole(space):
    log = replace(STUDY.log, notes=("Read with care.",))
    item = space.add_study(replace(STUDY, log=log, story="A story."))
    study = Workspace(space.folder).study(item.id)
    assert_same_log(study.log, log)
    assert (study.log.notes, study.story, study.grid_json) == (log.notes, "A story.", "{}")
    assert study.actors["defender"].digest == ACTOR.digest
    assert [each.kind for each in space.items()] == ["actor", "log", "grid", "study"]


def test_files_are_imported_paired_and_matched(space, tmp_path):
    save_actor(ACTOR, tmp_path / "a.onnx")
    write_log(plain_log(), tmp_path / "b.csv")
    make_store(tmp_path / "c.db", ACTOR, [("sac_actor", actor_bytes(ACTOR))]).close()
    actor, log, store = (space.import_files([tmp_path / n]) for n in ("a.onnx", "b.csv", "c.db"))
    assert [each.kind for each in (actor, log, store)] == ["actor", "log", "study"]
    study = space.pair("Pair", {"defender": actor.id}, log.id).id
    space.match(study, "defender", ["V5", "V3"])
    with pytest.raises(InputError, match="no column 'V9'"):
        space.match(study, "defender", ["V5", "V9"])
    assert link(space.study(study), "defender").columns == ("V5", "V3")
    assert space.study(study).actors["defender"].signature.names[:2] == ["V5", "V3"]
    assert list(space.study(actor.id).actors) == ["a"]


def test_revision_follows_the_study_and_its_parts_only(space):
    study = space.add_study(STUDY)
    first = space.revision(study.id)
    space.save_view(study.id, "Evening", {"box": [0.9, 1.1]})
    assert space.revision(study.id) == first
    signature = replace(ACTOR.signature, meaning=Meaning("kvar", "absorbs", "step"))
    space.relabel(study.uses[0], signature)
    assert space.revision(study.id) != first
    assert space.study(study.id).actors["defender"].signature.meaning.unit == "kvar"
    space.rename(study.id, " ../Süd <b> ")
    assert space.study(study.id).title == "../Süd <b>"


def test_view_is_not_overwritten_by_accident(space):
    view = space.save_view("duel", "Evening", [1])
    with pytest.raises(InputError, match="another name"):
        space.save_view("duel", "Evening", [2])
    assert space.view(view.id) == [1]
    space.save_view("duel", "Evening", [2], overwrite=True)
    assert [space.view(each.id) for each in space.views("duel")] == [[2]]


def test_deleting_takes_along_only_what_was_confirmed(space):
    study = space.add_study(STUDY)
    actor = study.uses[0]
    confirmed = [each.id for each in space.dependents(actor)]
    view = space.save_view(study.id, "Made meanwhile", {})
    with pytest.raises(InUse, match="Made meanwhile"):
        space.delete(actor, confirmed)
    space.delete(actor, [*confirmed, view.id])
    assert [each.kind for each in space.items()] == ["log", "grid"]
    assert len(list((space.folder / "files").iterdir())) == 2


def test_deleting_keeps_a_studys_parts_and_a_shared_file(space):
    one, other = space.add_study(STUDY), space.add_study(STUDY)
    space.delete(one.id)
    assert_same_log(space.log(one.uses[1]), STUDY.log)
    space.delete(one.uses[1])
    assert_same_log(space.study(other.id).log, STUDY.log)


@pytest.mark.parametrize(
    ("index", "message"),
    [(json.dumps({"format": 2}), "Update Voltleaf"), ('{"form', "damaged"), (None, "missing")],
)
def test_newer_or_damaged_workspace_is_refused_and_kept(space, index, message):
    space.add_study(STUDY)
    path = space.folder / "workspace.json"
    path.write_text(index) if index else path.unlink()
    with pytest.raises(InputError, match=message):
        space.add_actor(ACTOR, "new")
    assert len(list((space.folder / "files").iterdir())) == 3


def test_ids_are_not_paths(space):
    with pytest.raises(InputError, match="no such actor"):
        space.actor("../workspace.json")


def test_two_processes_lose_no_change(space):
    code = "print(flush=True); input()\nfor i in range(40): w.save_view('duel', f'b{i}', i)"
    with python(code, space.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        other.stdin.write(b"\n")
        other.stdin.flush()
        for index in range(40):
            space.save_view("duel", f"a{index}", index)
    assert (other.returncode, len(space.views("duel"))) == (0, 80)


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_kill_at_any_write_of_an_import_leaves_it_whole(space, tmp_path):
    kept = space.add_study(STUDY)
    make_store(tmp_path / "c.db", ACTOR, [("sac_actor", actor_bytes(ACTOR))]).close()
    code = """
import itertools
for fatal in itertools.count():
    if not (child := os.fork()):
        writes = itertools.count()
        os.fsync = lambda _: next(writes) == fatal and os.kill(os.getpid(), 9)
        w.import_files([sys.argv[2]])
        os._exit(0)
    status = os.waitpid(child, 0)[1]
    print(status, len(w.items()))
    if status != 9:
        break
"""
    output = python(code, space.folder, tmp_path / "c.db", stdout=subprocess.PIPE).communicate()[0]
    assert output.decode().splitlines() == ["9 4"] * 7 + ["9 8", "0 12"]
    assert_same_log(space.study(kept.id).log, STUDY.log)
    assert [len(space.study(each.id).log.steps) for each in space.items("study")] == [60, 24, 24]
    assert not list(space.folder.rglob("*.part"))


def test_workspace_of_version_1_opens(tmp_path):
    fixture = Path(__file__).parents[1] / "fixtures" / "workspace_v1"
    space = Workspace(shutil.copytree(fixture, tmp_path / "space"))
    items = {item.name: item for item in space.items()}
    assert {item.kind for item in items.values()} == set(get_args(Kind))
    for item in items.values():
        if item.kind in ("actor", "log", "study"):
            assert space.study(item.id).title == item.name
    study = space.study(items["Duel"].id)
    assert study.bus_labels["V4"] == "Hospital"
    assert study.actors["defender"].signature.meaning.mode == "step"
    assert len(study.log.steps) == len(study.log.undefended) == 48
    assert "pandapowerNet" in study.grid_json
    assert replay(study, "defender").verdict == "agrees"
    assert link(space.study(items["Swapped"].id), "copy").columns == ("V5", "V4")
    assert space.view(items["Narrow band"].id) == {"box": [[0.95, 1.05], [0.95, 1.05]]}
    assert space.properties(items["Duel"].id) == ["act_0 <= 1.2"]
    approval = Repository(space).standing(
        "Feeder rules", study.actors["defender"], [(0.9, 0.95)] * 2
    )
    assert approval["applies"]
    assert set(space.extras(items["Duel"].id)) == {"scenario.toml", "training.csv"}


def test_properties_are_one_value_per_study_and_go_with_it(space):
    study = space.add_study(STUDY).id
    for key, value in ((study, [1]), ("duel", [2]), (study, [3])):
        space.save_properties(key, value)
    assert [space.properties(key) for key in (study, "duel", "paper")] == [[3], [2], None]
    space.delete(study, [item.id for item in space.dependents(study)])
    assert [space.properties(key) for key in (study, "duel")] == [None, [2]]


def test_trained_study_keeps_its_extra_files_until_it_is_deleted(space):
    folder = Path(__file__).parents[2] / "assets" / "studies" / "hunting"
    study = space.import_files([folder]).id
    space.rename(study, "Another change sweeps up")
    extras = space.extras(study)
    assert {"scenario.toml", "training.csv"} < set(extras)
    assert all((folder / name).read_bytes() == data for name, data in extras.items())
    space.delete(study)
    assert not list(space.folder.glob("files/*.extra"))
    with pytest.raises(InputError, match="cannot name"):
        space.add_study(STUDY, {"../outside": b""})
