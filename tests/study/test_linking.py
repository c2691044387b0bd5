import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from core.actor.writer import save_actor
from core.errors import InputError, MissingOptions
from core.log.writer import write_log
from core.study.folder import load_study, save_study, study_fields
from core.study.linking import link
from core.study.model import Study
from core.study.opening import open_files
from tests.logs import assert_same_log, named, plain_log, traced_log
from tests.nets import random_actor

ACTOR = random_actor([2, 8, 1], output="tanh")


def linked(actor, log, **fields):
    return link(Study("", {"defender": actor}, log, **fields), "defender")


@pytest.mark.parametrize("names", [("V4", "V5"), ("V5", "V4")])
def test_trace_is_used_in_the_actors_order(names):
    log = traced_log(ACTOR)
    result = linked(named(ACTOR, *names), log)
    np.testing.assert_array_equal(result.observations, log.observations("defender")[list(names)])
    np.testing.assert_array_equal(result.actions, log.actions("defender"))
    assert (result.how, result.counted.sum()) == ("trace", 30)


def test_names_match_and_the_user_overrules_them():
    log, actor = plain_log(), named(ACTOR, "vm_pu_5", "V3")
    assert linked(actor, log).columns == ("V5", "V3")
    chosen = linked(actor, log, matches={"defender": ("V4", "V3")})
    np.testing.assert_array_equal(chosen.observations, log.voltages[["V4", "V3"]])
    assert chosen.actions is None
    with pytest.raises(InputError, match="no column 'V9'"):
        linked(actor, log, matches={"defender": ("V4", "V9")})


def test_uncertain_match_is_a_proposal_or_a_question():
    log = plain_log()
    two = replace(log, voltages=log.voltages[["V4", "V5"]])
    assert not linked(ACTOR, two).confirmed
    for actor, each in ((ACTOR, log), (named(ACTOR, "V7", "V8"), two)):
        with pytest.raises(MissingOptions, match="option columns"):
            linked(actor, each)
    assert linked(ACTOR, None) is None


def test_study_folder_round_trips_without_heavy_imports(tmp_path):
    study = Study(
        "Süd",
        {"defender": named(ACTOR, "V4", "V5"), "attacker": ACTOR},
        traced_log(ACTOR),
        matches={"attacker": ("V3", "V4")},
        bus_labels={"V4": "Hospital"},
        grid_json="{}",
        story="Two agents.",
        openings={"defender": {"rows": [0, 5]}},
    )
    save_study(study, tmp_path)
    again = open_files([tmp_path]).title, load_study(tmp_path)
    assert (again[0], study_fields(again[1])) == ("Süd", study_fields(study))
    assert list(again[1].actors) == ["defender", "attacker"]
    assert again[1].actors["defender"].signature == study.actors["defender"].signature
    assert_same_log(again[1].log, study.log)
    code = (
        "import sys; from core.study.folder import load_study; load_study(sys.argv[1]); "
        "print({'torch', 'pandapower'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path]).strip() == b"set()"


def test_study_folder_refuses_newer_formats_and_paths_as_agents(tmp_path):
    with pytest.raises(InputError, match="cannot name a file"):
        save_study(Study("", {"../x": ACTOR}), tmp_path)
    (tmp_path / "study.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="Update Voltleaf"):
        load_study(tmp_path)


def test_opened_actor_takes_names_from_its_columns(tmp_path):
    files = [tmp_path / "defender-ddpg_actor.bin", tmp_path / "log.csv"]
    save_actor(ACTOR, files[0])
    write_log(plain_log(), files[1])
    assert open_files(files).actors["defender"].signature == ACTOR.signature
    inputs = open_files(files, columns=["V5", "V3"]).actors["defender"].signature.inputs
    assert [(each.name, each.kind) for each in inputs] == [("V5", "voltage"), ("V3", "voltage")]
    with pytest.raises(InputError, match="nominal_kv applies to none"):
        open_files(files[:1], nominal_kv=20)
    with pytest.raises(InputError, match="does not exist"):
        open_files([tmp_path / "absent.csv"])
