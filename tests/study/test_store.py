import io
import json
import sqlite3
import sys
from contextlib import closing
from enum import IntEnum
from types import ModuleType

import numpy as np
import pandas as pd
import pytest

from core.actor.signature import Meaning
from core.actor.writer import actor_bytes
from core.errors import InputError, MissingOptions
from core.log.episodes import runs, select
from core.log.load import load_log
from core.log.readers.palaestrai_db import box_ranges, readings
from core.study.opening import open_files
from core.study.replay import replay
from tests.logs import make_store
from tests.nets import random_actor

ACTOR, EARLIER = (random_actor([2, 8, 1], seed, "tanh") for seed in (1, 2))
DUMPS = [
    ("ddpg_actor", actor_bytes(EARLIER)),
    ("ddpg_actor", actor_bytes(ACTOR)),
    ("ddpg_actor_target", actor_bytes(EARLIER)),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "palaestrai #1?.db"


def snapshot(folder):
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.iterdir()}


@pytest.mark.parametrize("old", [False, True])
def test_store_alone_gives_a_whole_study_and_stays_untouched(path, old):
    make_store(path, ACTOR, DUMPS, old=old).close()
    before = snapshot(path.parent)
    study = open_files([path])
    assert snapshot(path.parent) == before
    actor = study.actors["defender"]
    assert actor.digest == ACTOR.digest
    assert actor.signature.names == ["V4", "V5", "Q3"]
    assert actor.signature.meaning == Meaning("Mvar", "injects", "setpoint")
    assert [(each.kind, each.range) for each in actor.signature.inputs] == [("voltage", None)] * 2
    assert study.grid_json == '{"bus": 6}'
    assert [(run.phase, run.episode, run.training) for run in runs(study.log)] == [
        ("train", 0, True),
        ("train", 1, True),
        ("test", 0, False),
    ]
    test = select(study.log)
    assert list(test.steps["time"]) == list(pd.date_range("2017-05-01", periods=8, freq="15min"))
    assert test.voltages["V0"].tolist() == [1 + step / 100 for step in range(8)]
    assert replay(study, "defender").verdict == "agrees"


def test_rows_in_the_wal_file_are_read(path):
    running = make_store(path, ACTOR, DUMPS)
    before = snapshot(path.parent)
    assert len(load_log(path).steps) == 24
    assert snapshot(path.parent) == before
    alone = path.with_name("alone.db")
    alone.write_bytes(path.read_bytes())
    running.close()
    with pytest.raises(InputError, match="-wal"):
        load_log(alone)


def test_parallel_workers_are_not_overlaid(path):
    make_store(path, ACTOR, DUMPS, workers=2).close()
    assert [run.rows for run in runs(load_log(path))] == [8] * 6


def test_ddpg_takes_its_range_from_the_actuator(path, monkeypatch):
    import torch
    from torch import nn

    for name in ("harl", "harl.common", "harl.common.network"):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
    kind = type("Actor", (nn.Module,), {"__module__": "harl.common.network"})
    sys.modules["harl.common.network"].Actor = kind
    ActionType = IntEnum("ActionType", ["CONTINUOUS"], module="harl.common")
    sys.modules["harl.common"].ActionType = ActionType
    module, dump = kind(), io.BytesIO()
    module.net = nn.Sequential(nn.Linear(2, 4), nn.ReLU(), nn.Linear(4, 1), nn.Tanh())
    module.squash, module.action_type = True, ActionType(1)
    torch.save(module, dump)
    make_store(path, ACTOR, [("ddpg_actor", dump.getvalue())]).close()
    expected = 0.25 + 1.5 * module.net(torch.tensor([0.97, 1.01])).item()
    study = open_files([path])
    assert study.actors, study.log.notes
    actor = study.actors["defender"]
    assert actor.predict([0.97, 1.01]).item() == pytest.approx(expected, abs=1e-6)


def test_normaliser_in_the_configuration_is_asked_for(path):
    brain = {"name": "harl:PipelineBrain", "params": {"pre": ["harl:VecNormBrainPreprocessor"]}}
    make_store(path, ACTOR, DUMPS, {"brain": brain}).close()
    with pytest.raises(MissingOptions) as asked:
        open_files([path])
    assert asked.value.options == ("normalizer",)
    assert list(open_files([path], normalizer="none").actors) == ["defender"]


def statistics(mean, var):
    np.savez(dump := io.BytesIO(), mean=mean, var=var, count=9)
    return "vecnormbrainpreprocessor", dump.getvalue()


def test_normaliser_comes_from_the_store_or_a_file_with_the_configured_clip(path):
    step = {"name": "harl:VecNormBrainPreprocessor", "params": {"clip_obs": 0.5}}
    configuration = {
        "brain": {"name": "harl:PipelineBrain", "params": {"preprocessor_configs": [step]}},
        "muscle": {"name": "harl:PipelineMuscle", "params": ["harl:VecNormMusclePreprocessor"]},
    }
    older, own = statistics([0.0, 0.0], [1.0, 1.0]), statistics([1.0, 0.9], [0.04, 0.04])
    dumps = [older, statistics(3.0, 1.0), own, statistics(3.0, 1.0), *DUMPS]
    make_store(path, ACTOR, dumps, configuration).close()
    (file := path.with_name("older.npz")).write_bytes(older[1])
    for options, seen in (({}, [-0.25, 0.5]), ({"normalizer": str(file)}, [0.5, 0.5])):
        actor = open_files([path], **options).actors["defender"]
        assert actor.predict([0.95, 1.1]) == pytest.approx(ACTOR.predict(seen), abs=1e-6)
    with pytest.raises(MissingOptions, match="does not exist"):
        open_files([path], normalizer="elsewhere.npz")
    with closing(sqlite3.connect(path)) as store, store:
        store.execute(
            "INSERT INTO agents SELECT 3, 'a', 'attacker', configuration, 2 FROM agents LIMIT 1"
        )
    with pytest.raises(InputError, match="one file cannot serve"):
        open_files([path], normalizer=str(file))


def test_postprocessed_actor_is_left_out_by_name(path):
    muscle = {"name": "harl:PipelineMuscle", "params": {"post": ["harl:ActionNormPostprocessor"]}}
    make_store(path, ACTOR, DUMPS, {"muscle": muscle}).close()
    study = open_files([path])
    assert not study.actors
    assert "ActionNormPostprocessor" in study.log.notes[-1]


def test_unknown_muscle_leaves_the_meaning_unstated(path):
    make_store(path, ACTOR, DUMPS, {"muscle": {"name": "lab:StepMuscle"}}).close()
    assert not open_files([path]).actors["defender"].signature.meaning.stated


def test_store_whose_clock_stands_still_counts_steps(path):
    store = make_store(path, ACTOR, DUMPS)
    store.execute("UPDATE muscle_actions SET simtimes = (SELECT simtimes FROM muscle_actions)")
    store.commit()
    store.close()
    steps = load_log(path).steps
    assert (len(steps), "time" in steps) == (24, False)


def test_older_attribute_names_and_array_values_are_decoded():
    space = "Box(low=[-1. -2.], high=3.0, shape=(2,), dtype=np.float32)"
    old = [{"actuator_id": "a", "_setpoint": [0.5, {"value": 1}], "action_space": space}]
    decoded = readings(json.dumps(old))
    assert [each[:2] for each in decoded] == [("a_0", 0.5), ("a_1", 1)]
    assert box_ranges(decoded) == [(-1, 3), (-2, 3)]


def test_cut_store_is_refused(path):
    make_store(path, ACTOR, DUMPS).close()
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(InputError, match="damaged"):
        open_files([path])


def test_real_store_matches_its_decoded_table_and_midas(specimens):
    folder = specimens / "logs/palaestrai_run"
    study = open_files([folder / "palaestrai.db"])
    with_midas = open_files([folder / "palaestrai.db", folder / "midas_test.csv"])
    table = pd.read_csv(folder / "muscle_actions.expected.csv", float_precision="round_trip")
    for agent, expected in table.groupby("agent"):
        trace = study.log.traces[agent]
        logged = np.column_stack([trace.observations, trace.actions, trace.rewards])
        np.testing.assert_array_equal(logged, expected[["obs_0", "obs_1", "act_0", "objective"]])
        for each in (study, with_midas):
            result = replay(each, agent)
            assert (result.verdict, result.rows) == ("agrees", 96)
            assert result.error < 1e-6
    test, midas = select(study.log), with_midas.log
    assert test.steps["time"].equals(midas.steps["time"][:96])
    assert (test.voltages - midas.voltages[:96]).abs().max().max() < 1e-6
    assert study.actors["defender"].signature.outputs[0].range == (-1.5, 2)
