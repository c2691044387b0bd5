"""The log in a palaestrAI results store.

Actions come from `muscle_actions`, since `world_states.setpoints` often holds the next action.
Times are the start plus the ticks, since the stored timestamps run one step ahead.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from core.errors import InputError
from core.log.model import Log
from core.log.names import formula_names, names_voltage
from core.log.options import LogOptions
from core.log.readers.palaestrai_db import decoded, open_store, readings, records
from core.log.table import agent_column, from_table
from core.log.timeline import in_order

Record = dict[str, Any]


@dataclass
class _Run:
    """An episode. Each row maps (part, agent, uid) to a value."""

    training: bool
    start: pd.Timestamp | None = None
    rows: dict[int, dict[tuple[str, str, str], float]] = field(default_factory=dict)
    ticks: dict[int, float] = field(default_factory=dict)

    @property
    def timed(self) -> bool:
        """Some environments keep no clock, or one that stands still."""
        return self.start is not None and len(set(self.ticks.values())) == len(self.rows)


def read(path: Path, options: LogOptions) -> Log:
    with open_store(path) as store:
        return read_log(store)


def phases(store: sqlite3.Connection) -> list[Record]:
    """The phases in the order in which they ran, each with a `label` of its own."""
    found = list(
        records(
            store,
            "SELECT p.*, r.uid AS run FROM experiment_run_phases p "
            "JOIN experiment_run_instances i ON i.id = p.experiment_run_instance_id "
            "JOIN experiment_runs r ON r.id = i.experiment_run_id ORDER BY i.id, p.number",
        )
    )
    uses = Counter(phase["uid"] for phase in found)
    for phase in found:
        where = f" ({phase['run']} #{phase['experiment_run_instance_id']}, phase {phase['number']})"
        phase["label"] = phase["uid"] + (where if uses[phase["uid"]] > 1 else "")
    return found


def agents(store: sqlite3.Connection, phase: Record) -> dict[str, Record]:
    query = "SELECT * FROM agents WHERE experiment_run_phase_id = ? ORDER BY id"
    return {row.get("name") or row["uid"]: row for row in records(store, query, phase["id"])}


def read_log(store: sqlite3.Connection) -> Log:
    notes: list[str] = []
    runs: dict[tuple[str, int], _Run] = {}
    for phase in phases(store):
        runs |= _phase_runs(store, phase, notes)
    if not runs:
        raise InputError(
            "This store holds no actions. If its experiment is running or was killed, they are "
            "in the -wal file: keep that beside the store."
        )
    if any(
        row.get("status") == "running"
        for row in records(store, "SELECT * FROM experiment_run_instances")
    ):
        notes.append("The experiment had not finished. Its last rows need the -wal file beside it.")
    keys = list(dict.fromkeys(k for run in runs.values() for row in run.rows.values() for k in row))
    names = formula_names(uid for _, _, uid in keys if uid)
    buses = sorted(
        (key for key in keys if key[0] == "voltage"), key=lambda k: (len(names[k[2]]), names[k[2]])
    )
    columns = {key: f"voltage:{names[key[2]]}" for key in buses}
    for part, agent, uid in keys:
        columns.setdefault((part, agent, uid), agent_column(part, agent, names.get(uid, "")))
    timed = all(run.timed for run in runs.values())
    frames = []
    for (label, episode), run in runs.items():
        order = sorted(run.rows)
        values = np.array([[run.rows[i].get(key, np.nan) for key in columns] for i in order])
        steps: Record = {"phase": label, "episode": episode, "training": run.training}
        if timed:
            steps["time"] = run.start + pd.to_timedelta([run.ticks[i] for i in order], unit="s")
        frame = pd.DataFrame(values, columns=list(columns.values()))
        frames.append(frame.assign(**steps, step=order))
    table = pd.concat(frames, ignore_index=True)
    # `from_table` drops the step numbers, which are here to show what is missing.
    return from_table(in_order(table, "time" if timed else "step", "UTC", []), tuple(notes))


def _phase_runs(
    store: sqlite3.Connection, phase: Record, notes: list[str]
) -> dict[tuple[str, int], _Run]:
    runs: dict[tuple[str, int], _Run] = {}
    query = "SELECT * FROM environments WHERE experiment_run_phase_id = ?"
    environments = list(records(store, query, phase["id"]))
    parallel = (decoded(phase.get("configuration")) or {}).get("worker", 1) > 1
    if parallel:
        notes.append(
            f"{phase['label']} ran on several workers. The store does not say which of them met, "
            "so each agent's episodes stand alone."
        )
    for agent, record in agents(store, phase).items():
        query = "SELECT * FROM muscle_actions WHERE agent_id = ? ORDER BY id"
        workers: dict[str | None, int] = {}
        for row, episode, step, ticks in _placed(records(store, query, record["id"]), parallel):
            seen = readings(row["sensor_readings"])
            if not seen:
                continue
            label = _label(phase, row)
            if parallel:
                worker = workers.setdefault(row.get("rollout_worker_uid"), len(workers) + 1)
                label += f", {agent} on worker {worker}"
            run = runs.setdefault((label, episode), _Run(_mode(phase, row) != "test"))
            if step in run.rows and ("obs", agent, seen[0].uid) in run.rows[step]:
                raise InputError(
                    f"The store holds step {step} of {agent} twice in {label}, episode {episode}, "
                    "so its episodes cannot be told apart."
                )
            _add_decision(run.rows.setdefault(step, {}), agent, row, seen)
            if ticks is not None:
                run.ticks[step] = min(ticks, run.ticks.get(step, ticks))
                if ticks == 0 or run.start is None:
                    run.start = _start(row, ticks, environments)
    for environment in () if parallel else environments:
        _add_world_voltages(store, phase, environment, runs)
    return runs


def _mode(phase: Record, row: Record) -> str:
    return str(row.get("mode") or phase["mode"]).lower().removeprefix("mode.")


def _label(phase: Record, row: Record) -> str:
    """Evaluations between training episodes count their own episodes."""
    mode = _mode(phase, row)
    return phase["label"] if mode == _mode(phase, {}) else f"{phase['label']} ({mode})"


def _simtime(row: Record) -> Record:
    return next(iter((decoded(row["simtimes"]) or {}).values()), {}) if "simtimes" in row else row


def _placed(
    rows: Iterable[Record], parallel: bool = False
) -> Iterator[tuple[Record, int, int, float | None]]:
    """Each row's episode, step and ticks. Older stores show an episode only by its ticks."""
    last: dict[Any, tuple[int, int, float | None]] = defaultdict(lambda: (0, -1, None))
    for row in rows:
        stream = (row.get("mode"), row.get("rollout_worker_uid") if parallel else None)
        episode, step, before = last[stream]
        ticks = _simtime(row).get("simtime_ticks")
        now = row.get("episode")
        if now is None:
            now = episode + (ticks is not None and before is not None and ticks < before)
        index = row.get("decision_index")
        if index is None:
            index = step + 1 if now == episode else 0
        last[stream] = (now, index, ticks)
        yield row, int(now), int(index), ticks


def _add_decision(values: dict, agent: str, row: Record, seen: list) -> None:
    for reading in seen:
        values["obs", agent, reading.uid] = reading.value
        if is_bus_voltage(reading.uid):
            values.setdefault(("voltage", "", reading.uid), reading.value)
    chosen = readings(row["actuator_setpoints"])
    applied = readings(row.get("applied_actuator_setpoints")) or chosen
    for part, actuators in (("action", chosen), ("setpoint", applied)):
        values.update({(part, agent, each.uid): each.value for each in actuators})
    if row.get("objective") is not None:
        values["reward", agent, ""] = row["objective"]


def is_bus_voltage(uid: str) -> bool:
    return uid.endswith("vm_pu") and bool(names_voltage(uid))


def _start(row: Record, ticks: float, environments: list[Record]) -> pd.Timestamp | None:
    """Only the timestamp at tick 0 is right; failing that, the environment names its start."""
    stated = [_simtime(row).get("simtime_timestamp")] if ticks == 0 else []
    stated += [(decoded(each.get("parameters")) or {}).get("start_date") for each in environments]
    starts = pd.Series([pd.to_datetime(text, format="ISO8601", errors="coerce") for text in stated])
    return next((start.tz_localize(None) for start in starts.dropna()), None)


def _add_world_voltages(
    store: sqlite3.Connection, phase: Record, environment: Record, runs: dict[tuple[str, int], _Run]
) -> None:
    """The buses that no agent observes are known from the world's states alone."""
    steps = {key: {ticks: step for step, ticks in run.ticks.items()} for key, run in runs.items()}
    query = "SELECT * FROM world_states WHERE environment_id = ? ORDER BY id"
    for row, episode, _, ticks in _placed(records(store, query, environment["id"])):
        key = (_label(phase, row), episode)
        if ticks is not None and ticks in steps.get(key, ()):
            values = runs[key].rows[steps[key][ticks]]
            for reading in readings(row["state_dump"], "vm_pu"):
                if is_bus_voltage(reading.uid):
                    values.setdefault(("voltage", "", reading.uid), reading.value)
