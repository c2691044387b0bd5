"""Open a palaestrAI results store without touching it, and decode its JSON without jsonpickle."""

import json
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from core.errors import InputError

_TABLES = {"agents", "muscle_actions", "experiment_run_phases", "experiment_run_instances"}
_TABLES |= {"experiment_runs", "environments", "world_states", "brain_states"}


class Reading(NamedTuple):
    """One number of a sensor or an actuator. `space` is the text of the gym space."""

    uid: str
    value: float
    space: str


def is_store(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


@contextmanager
def open_store(path: Path) -> Iterator[sqlite3.Connection]:
    """Even a read-only connection makes -shm and -wal files, so it is immutable or on a copy."""
    path = path.resolve()
    with ExitStack() as stack:
        logs = [path.with_name(path.name + suffix) for suffix in ("-wal", "-journal")]
        if logs := [log for log in logs if log.is_file() and log.stat().st_size]:
            uri = _copy(path, logs, Path(stack.enter_context(TemporaryDirectory()))).as_uri()
        else:
            uri = f"{path.as_uri()}?mode=ro&immutable=1"
        try:
            store = stack.enter_context(closing(sqlite3.connect(uri, uri=True)))
            store.row_factory = sqlite3.Row
            store.execute("PRAGMA trusted_schema = OFF")
            tables = store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            if missing := _TABLES - {row["name"] for row in tables}:
                raise InputError(
                    f"This database is no palaestrAI store: it has no table {min(missing)}. "
                    "If a -wal file belongs to it, keep the two together."
                )
            yield store
        except InputError:
            raise
        except (sqlite3.Error, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"This palaestrAI store is damaged or of an unknown version ({error!r}). "
                "Copy it again, together with its -wal file."
            ) from error


def _copy(path: Path, logs: list[Path], folder: Path) -> Path:
    written = path.stat().st_mtime_ns
    for file in (path, *logs):
        shutil.copyfile(file, folder / file.name)
    if path.stat().st_mtime_ns != written:
        raise InputError("The experiment wrote to this store while it was read. Open it again.")
    return folder / path.name


def records(store: sqlite3.Connection, query: str, *values: Any) -> Iterator[dict[str, Any]]:
    """Rows as dicts, since older stores lack some columns."""
    return map(dict, store.execute(query, values))


def decoded(text: str | bytes | None) -> Any:
    """A JSON column; some versions encode it twice."""
    value = json.loads(text or "null")
    return json.loads(value) if isinstance(value, str) else value


def readings(text: str | None, ending: str = "") -> list[Reading]:
    """A jsonpickle list of sensors or actuators whose uids end so, with arrays flattened."""
    found = []
    for item in decoded(text) or ():
        state = item.get("py/state", item)
        uid = _field(state, "uid", "_uid", "sensor_id", "actuator_id")
        if uid.endswith(ending):
            values = _numbers(_field(state, "value", "_value", "sensor_value", "_setpoint"))
            space = str(state.get("space") or state.get("action_space") or "")
            for index, value in enumerate(values):
                found.append(Reading(f"{uid}_{index}" if len(values) > 1 else uid, value, space))
    return found


def box_ranges(actuators: list[Reading]) -> list[tuple[float, float]] | None:
    """Each actuator's range, if all of them are finite boxes."""
    ranges: list[tuple[float, float]] = []
    while len(ranges) < len(actuators):
        box = re.match(
            r"Box\(low=(.*), high=(.*), shape=\((.*?)\)", actuators[len(ranges)].space, re.S
        )
        if not box:
            return None
        size = int(np.prod([int(n) for n in re.findall(r"\d+", box[3])]))
        if not 0 < size <= len(actuators) - len(ranges):
            return None
        low, high = (
            np.broadcast_to([float(n) for n in re.findall(r"[^\s,\[\]]+", end)], size).tolist()
            for end in box.group(1, 2)
        )
        ranges += zip(low, high, strict=True)
    return ranges if np.isfinite(ranges).all() else None


def _field(state: dict[str, Any], *names: str) -> Any:
    return state[next((name for name in names if name in state), names[0])]


def _numbers(value: Any) -> list[float]:
    if isinstance(value, dict):
        return _numbers(_field(value, "value", "values", "py/tuple"))
    if isinstance(value, list):
        return [number for each in value for number in _numbers(each)]
    return [np.nan if value is None else float(value)]
