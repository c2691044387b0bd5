"""Seeded logs and palaestrAI stores for tests."""

import json
import sqlite3
from dataclasses import replace

import numpy as np
import pandas as pd

from core.actor.signature import Input
from core.log.model import Log, Trace
from core.log.table import to_table

SENSORS = ["grid.Powergrid-0.0-bus-4.vm_pu", "grid.Powergrid-0.0-bus-5.vm_pu"]
ACTUATOR = "grid.Powergrid-0.0-sgen-1-3.q_mvar"


def named(actor, *names):
    inputs = tuple(Input(name, kind="voltage", unit="p.u.") for name in names)
    return replace(actor, signature=replace(actor.signature, inputs=inputs))


def plain_log(rows=60, seed=0, **signals):
    """Independent voltages V3, V4 and V5, every 15 minutes."""
    values = np.random.default_rng(seed).uniform(0.9, 1.1, (rows, 3))
    times = pd.date_range("2024-01-31", periods=rows, freq="15min")
    steps = pd.DataFrame({"time": times, "phase": "test", "episode": 0, "training": False})
    voltages = pd.DataFrame(values, columns=["V3", "V4", "V5"])
    return Log(steps, voltages, signals=pd.DataFrame(signals) if signals else None)


def traced_log(actor, rows=60, agent="defender"):
    """A training and a test episode on the same day; the agent sees other voltages than logged."""
    log = plain_log(rows)
    training = np.arange(rows) < rows // 2
    steps = log.steps.assign(
        time=np.tile(log.steps["time"][: rows // 2], 2),
        phase=np.where(training, "train", "test"),
        training=training,
        period=np.where(np.arange(rows) % 10 < 5, "no attack", "=1+1"),
    )
    voltages = log.voltages.assign(Hospital=log.voltages["V3"] - 0.01)
    voltages.loc[3, "V4"] = np.nan
    seen = log.voltages[["V4", "V5"]] + 0.003
    actions = pd.DataFrame({"Q": actor.predict(seen)[:, 0] + 0.5 * training})
    trace = Trace(seen, actions, actions.cumsum(), pd.Series(np.arange(rows) / 7))
    signals = pd.DataFrame({"load, in MW": np.linspace(1, 3, rows)})
    return Log(steps, voltages, {agent: trace}, log.voltages - 0.02, signals)


def assert_same_log(one, other):
    pd.testing.assert_frame_equal(to_table(one), to_table(other), check_exact=True)


def _listed(values, space="Box(low=0.0, high=inf, shape=(), dtype=np.float32)"):
    states = [{"uid": uid, "value": value, "space": space} for uid, value in values.items()]
    return json.dumps([{"py/object": "os.system", "py/state": state} for state in states])


def make_store(path, actor, dumps, configuration=None, old=False, workers=1):
    """Two training episodes and a test one of 8 steps. Returns the connection, in WAL mode."""
    store = sqlite3.connect(path)
    newer = "" if old else ", episode, decision_index, mode"
    store.executescript(f"""
        PRAGMA journal_mode = WAL;
        CREATE TABLE experiment_runs (id, uid);
        CREATE TABLE experiment_run_instances (id, experiment_run_id);
        CREATE TABLE experiment_run_phases
            (id, uid, number, mode, configuration, experiment_run_instance_id);
        CREATE TABLE environments (id, parameters, static_model, experiment_run_phase_id);
        CREATE TABLE agents (id, uid, name, configuration, experiment_run_phase_id);
        CREATE TABLE brain_states (id INTEGER PRIMARY KEY, agent_id, tag, state);
        CREATE TABLE world_states
            (id INTEGER PRIMARY KEY, environment_id, simtime_ticks, state_dump);
        CREATE TABLE muscle_actions (id INTEGER PRIMARY KEY, agent_id, simtimes, sensor_readings,
            actuator_setpoints, objective, rollout_worker_uid{newer});
        INSERT INTO experiment_runs VALUES (1, 'feeder');
        INSERT INTO experiment_run_instances VALUES (1, 1);
        PRAGMA wal_checkpoint(TRUNCATE);
    """)

    def insert(table, *values):
        store.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})", values)

    rng = np.random.default_rng(0)
    settings = {"muscle": {"name": "harl:OffPolicyMuscle"}, "load": {}} | (configuration or {})
    space = "Box(low=-1.25, high=1.75, shape=(), dtype=np.float32)"
    for id, mode, episodes in ((1, "train", 2), (2, "test", 1)):
        insert("experiment_run_phases", id, mode, id - 1, mode, json.dumps({"worker": workers}), 1)
        insert("environments", id, "{}", json.dumps({"grid_json": '{"bus": 6}'}), id)
        insert("agents", id, f"conductor-{id}", "defender", json.dumps(settings), id)
        for episode, step, worker in np.ndindex(episodes, 8, workers):
            seen = rng.uniform(0.9, 1.1, 2)
            action = actor.predict(seen).item() + (mode == "train")
            stamp = pd.Timestamp("2017-05-01 00:00+01:00") + pd.Timedelta(minutes=15) * (
                step + (step > 0)
            )
            time = {"grid": {"simtime_ticks": 900 * step, "simtime_timestamp": stamp.isoformat()}}
            wrapped = {"py/object": "numpy.float32", "value": action} if step % 2 else action
            row = [json.dumps(time), _listed(dict(zip(SENSORS, seen, strict=True)))]
            row += [_listed({ACTUATOR: wrapped}, space), step / 2, f"worker-{worker}"]
            insert("muscle_actions", None, id, *row, *(() if old else (episode, step, mode)))
            world = _listed({"grid.Powergrid-0.0-bus-0.vm_pu": 1 + step / 100})
            insert("world_states", None, id, 900 * step, world)
    for tag, data in dumps:
        insert("brain_states", None, 1, tag, data)
    store.commit()
    return store
