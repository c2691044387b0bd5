"""Match a log's columns to an actor's inputs and outputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from core.actor.network import Actor
from core.actor.signature import Input, Output
from core.arrays import Bools, Floats
from core.errors import InputError, MissingOptions
from core.log.episodes import following
from core.log.model import Log, Trace
from core.log.names import MOSAIK_UID, bus_name, formula_name, listed, names_voltage
from core.log.table import named_columns
from core.study.model import Study

if TYPE_CHECKING:
    import pandas as pd

How = Literal["trace", "chosen", "name", "proposed"]
_REASONS = {
    "trace": "as the agent logged them",
    "chosen": "as you matched them",
    "name": "matched by name",
    "proposed": "proposed from the order of the columns; confirm or correct this",
}


@dataclass(frozen=True, eq=False)
class Linked:
    """One agent's side of a log, with a row per step and NaN for gaps.

    `observations` is in the actor's input order, and row k of `actions` answers its row k.
    `counted` is false on training rows.
    """

    observations: Floats
    actions: Floats | None
    columns: tuple[str, ...]
    action_columns: tuple[str, ...]
    how: How
    counted: Bools

    @property
    def confirmed(self) -> bool:
        """False for a mere proposal, which must be shown as one."""
        return self.how != "proposed"

    @property
    def sentence(self) -> str:
        return f"The inputs are {', '.join(self.columns)}, {_REASONS[self.how]}."


def link(study: Study, agent: str) -> Linked | None:
    """None without a log. Raises MissingOptions where no match can even be proposed."""
    if agent not in study.actors:
        known = ", ".join(study.actors) or "none"
        raise InputError(f"The study has no agent {agent!r}. Its agents: {known}.")
    if study.log is None:
        return None
    log, signature = study.log, study.actors[agent].signature
    trace = log.traces.get(agent)
    available = named_columns(log)
    columns, how = _match_inputs(signature.inputs, log, trace, study.matches.get(agent))
    seen = available | (dict(trace.observations.items()) if trace else {})
    answered = {} if trace is None or trace.actions is None else dict(trace.actions.items())

    action_columns = study.action_matches.get(agent)
    if action_columns is None:
        action_columns = _by_name(signature.outputs, list(answered or available)) or ()
        if not action_columns and len(answered) == len(signature.outputs):
            action_columns = tuple(answered)
    actions = None
    if action_columns:
        actions = _stack(available | answered, action_columns, len(signature.outputs), "outputs")
        # MIDAS logs the state of the grid, where a setpoint shows one row after it was chosen.
        if not answered and all(map(MOSAIK_UID.fullmatch, action_columns)):
            actions = following(log, actions)
    observations = _stack(seen, columns, len(signature.inputs), "inputs")
    counted = ~log.steps["training"].to_numpy(dtype=bool)
    return Linked(observations, actions, columns, tuple(action_columns), how, counted)


def with_input_names(study: Study) -> Study:
    """Give inputs that have no name or kind those of the columns they are certainly matched to."""
    return replace(study, actors={agent: _named(study, agent) for agent in study.actors})


def _named(study: Study, agent: str) -> Actor:
    actor = study.actors[agent]
    try:
        linked = link(study, agent)
    except MissingOptions:
        return actor
    if study.log is None or linked is None or not linked.confirmed:
        return actor
    inputs, taken = [], set(actor.signature.names)
    for index, (each, column) in enumerate(
        zip(actor.signature.inputs, linked.columns, strict=True)
    ):
        name = formula_name(column)
        is_free = name not in taken and not name.startswith(("obs_", "act_"))
        if each.name == f"obs_{index}" and is_free:
            each = replace(each, name=name, label=each.label or ("" if name == column else column))
            taken.add(name)
        if each.kind == "unknown" and column in study.log.voltages:
            each = replace(each, kind="voltage", unit="p.u.")
        inputs.append(each)
    return replace(actor, signature=replace(actor.signature, inputs=tuple(inputs)))


def _match_inputs(
    inputs: Sequence[Input], log: Log, trace: Trace | None, chosen: Sequence[str] | None
) -> tuple[tuple[str, ...], How]:
    if chosen:
        return tuple(chosen), "chosen"
    unnamed = all(each.name == f"obs_{index}" for index, each in enumerate(inputs))
    if trace is not None:
        logged = tuple(trace.observations)
        if named := _by_name(inputs, logged):
            return named, "trace"
        if len(logged) == len(inputs):
            # An input that was given a name of its own is still the one that was logged here.
            known = {*logged, *log.voltages}
            clash = any(
                each.name != column and each.name in known
                for each, column in zip(inputs, logged, strict=True)
            )
            return logged, "proposed" if clash else "trace"
    available = list(named_columns(log))
    if named := _by_name(inputs, available):
        return named, "name"
    voltages = tuple(log.voltages)
    could_be_voltages = all(each.kind != "other" for each in inputs)
    buses_differ = not unnamed and all(map(bus_name, [*voltages, *(i.name for i in inputs)]))
    if len(voltages) == len(inputs) and could_be_voltages and not buses_differ:
        return voltages, "proposed"
    raise MissingOptions(
        f"Which columns of the log are the inputs {', '.join(each.name for each in inputs)}? "
        f"State them in that order with the option columns. The log has {listed(available)}.",
        ("columns",),
    )


def _by_name(signals: Sequence[Input | Output], columns: Sequence[str]) -> tuple[str, ...] | None:
    """The column of each signal, if each has exactly one of its own."""
    matched = []
    for each in signals:
        aliases = {each.name.casefold()}
        if names_voltage(each.name) is not False and (bus := bus_name(each.name)):
            aliases.add(bus.casefold())
        fitting = [column for column in columns if column == each.name] or [
            column
            for column in columns
            if column == each.label or formula_name(column).casefold() in aliases
        ]
        if len(fitting) != 1 or fitting[0] in matched:
            return None
        matched.append(fitting[0])
    return tuple(matched)


def _stack(
    available: Mapping[str, pd.Series], columns: Sequence[str], count: int, what: str
) -> Floats:
    if len(columns) != count:
        raise InputError(
            f"The actor has {count} {what}, but {len(columns)} columns are matched to them. "
            "Name one column for each."
        )
    if unknown := [column for column in columns if column not in available]:
        raise InputError(f"The log has no column {unknown[0]!r}. Choose from {listed(available)}.")
    return np.column_stack([available[column].to_numpy(dtype=np.float64) for column in columns])
