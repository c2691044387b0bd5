"""A whole log as one flat table: the layout of Voltleaf's own CSV and Parquet files.

After the step columns come V0, V1…, then columns whose prefix says where they belong:
voltage:NAME, undefended:NAME, signal:NAME, obs:AGENT:NAME, action:AGENT:NAME,
setpoint:AGENT:NAME and reward:AGENT.
"""

from __future__ import annotations

import re
from collections import defaultdict
from typing import TYPE_CHECKING
from urllib.parse import unquote

from core.errors import InputError
from core.log.model import Log, Trace

if TYPE_CHECKING:
    import pandas as pd

STEP_COLUMNS = ("time", "phase", "episode", "training", "period")
BUS_COLUMN = re.compile(r"V\d+")
PLACED_COLUMN = re.compile(
    r"(voltage|undefended|signal|reward):(.+)|(obs|action|setpoint):([^:]+):(.+)",
    re.DOTALL | re.IGNORECASE,
)
MOST_CELLS = 250_000_000


def check_cells(count: int) -> None:
    """For formats whose compression can hide their size."""
    if count > MOST_CELLS:
        raise InputError(
            f"The log has {count:,} values, and the limit is {MOST_CELLS:,}. "
            "Export a shorter period or fewer columns."
        )


def agent_column(part: str, agent: str, name: str = "") -> str:
    """The flat name of a trace's column; `part` is obs, action, setpoint or reward."""
    escaped = agent.replace("%", "%25").replace(":", "%3A")
    return f"{part}:{escaped}:{name}" if name else f"{part}:{escaped}"


def trace_columns(log: Log) -> dict[str, pd.Series]:
    """The columns of every trace, by flat name."""
    columns: dict[str, pd.Series] = {}
    for agent, trace in log.traces.items():
        parts = {"obs": trace.observations, "action": trace.actions, "setpoint": trace.setpoints}
        for part, frame in parts.items():
            columns |= _prefixed(frame, agent_column(part, agent) + ":")
        if trace.rewards is not None:
            columns[agent_column("reward", agent)] = trace.rewards
    return columns


def named_columns(log: Log) -> dict[str, pd.Series]:
    """Every column that an actor's input or output can be matched to, voltages first."""
    return _prefixed(log.voltages, "") | _prefixed(log.signals, "") | trace_columns(log)


def to_table(log: Log) -> pd.DataFrame:
    import pandas as pd

    columns = {name: log.steps[name] for name in STEP_COLUMNS if name in log.steps}
    for name, values in _prefixed(log.voltages, "").items():
        columns[name if BUS_COLUMN.fullmatch(name) else f"voltage:{name}"] = values
    columns |= trace_columns(log)
    columns |= _prefixed(log.undefended, "undefended:") | _prefixed(log.signals, "signal:")
    return pd.DataFrame(columns, copy=False)


def from_table(table: pd.DataFrame, notes: tuple[str, ...] = ()) -> Log:
    """The inverse of `to_table`."""
    import pandas as pd

    groups: dict[tuple[str, str], dict[str, pd.Series]] = defaultdict(dict)
    for column in table:
        if BUS_COLUMN.fullmatch(column):
            groups["voltage", ""][column] = table[column]
        elif found := PLACED_COLUMN.fullmatch(column):
            part, name, trace_part, agent, trace_name = found.groups()
            if trace_part:
                groups[trace_part.lower(), unquote(agent)][trace_name] = table[column]
            else:
                groups[part.lower(), ""][name] = table[column]

    def frame(part: str, agent: str = "") -> pd.DataFrame | None:
        columns = groups.get((part, agent))
        return pd.DataFrame(columns, copy=False) if columns else None

    rewards = {unquote(k): v.rename(None) for k, v in groups.get(("reward", ""), {}).items()}
    traces = {}
    for agent in dict.fromkeys(agent for _, agent in groups if agent):
        observations = frame("obs", agent)
        if observations is None:
            raise InputError(
                f"The log has actions of {agent} but no column {agent_column('obs', agent)}:… "
                "with what it saw. Put those columns back, or remove the agent's other columns."
            )
        traces[agent] = Trace(
            observations, frame("action", agent), frame("setpoint", agent), rewards.get(agent)
        )
    voltages = frame("voltage")
    return Log(
        table[[name for name in STEP_COLUMNS if name in table]],
        pd.DataFrame(index=table.index) if voltages is None else voltages,
        traces,
        frame("undefended"),
        frame("signal"),
        notes,
    )


def _prefixed(frame: pd.DataFrame | None, prefix: str) -> dict[str, pd.Series]:
    return {} if frame is None else {f"{prefix}{name}": frame[name] for name in frame}
