"""Which of a log's series are plotted, and which of them share an axis."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import cycle

import numpy as np
import pandas as pd

from core.actor.signature import Meaning
from core.arrays import Floats
from core.report import wording
from core.report.record import Record, record_of
from core.report.wording.names import output_quantity
from core.study.model import Study

VOLTAGE = "Voltage\n(p.u.)"
_MOST_NAMED, _MOST_OTHERS = 4, 4
_DASHES = ("solid", "dot", "dash", "dashdot")
_BUS_COLOURS = ("#d3a3c3", "#1f2933", "#7a5ea8", "#8a8f3c")
_AGENT_COLOURS = ("#9a6b3f", "#23707e", "#5b7c3a", "#a8557f")
_FAINT = "#cdd3da"


@dataclass(frozen=True, eq=False)
class Series:
    """`values` has a place for each step of the record. None stands for a computed action.

    The series of one `group` share an entry in the legend.
    """

    name: str
    values: Floats | None
    colour: str
    dash: str = "solid"
    group: str = ""
    width: float = 1.0


@dataclass(frozen=True)
class Lane:
    """One y axis. A `held` value stays as it is until the next step."""

    title: str
    held: bool = False
    series: list[Series] = field(default_factory=list)


@lru_cache(maxsize=4)
def lanes_of(study: Study, agent: str, record: Record) -> list[Lane]:
    """Voltages, then setpoints, steps and rewards, as far as the log has them."""
    lanes = {VOLTAGE: Lane(VOLTAGE, series=_voltages(study, record))}
    rewards = Lane("Reward")
    for who, colour in zip(
        dict.fromkeys([*study.actors, *record.log.traces]), cycle(_AGENT_COLOURS)
    ):
        name, trace = who[:1].upper() + who[1:], record.log.traces.get(who)
        for title, table in _actions(study, who, record).items():
            series = lanes.setdefault(title, Lane(title, held=True)).series
            if table is None:
                if who == agent and record.linked is not None:
                    series.append(Series("Computed, not measured", None, colour))
                continue
            for (label, values), dash in zip(table.items(), _DASHES, strict=False):
                own = f"{name}, {label}" if len(table) > 1 else name
                series.append(Series(own, values, colour, dash))
        if trace is not None and trace.rewards is not None:
            rewards.series.append(Series(name, trace.rewards.to_numpy(float)[record.rows], colour))
    steps_last = sorted(lanes.values(), key=lambda lane: "ΔQ" in lane.title)
    return [lane for lane in (*steps_last, rewards) if lane.series]


def _actions(study: Study, who: str, record: Record) -> dict[str, dict[str, Floats] | None]:
    """An agent's setpoints and actions by the title of their lane; None where not logged."""
    trace, actor = record.log.traces.get(who), study.actors.get(who)
    meaning = Meaning() if actor is None else actor.signature.meaning
    own = None if actor is None else record_of(study, who, record.run)

    def columns(table: pd.DataFrame) -> dict[str, Floats]:
        return {str(name): each.to_numpy(float)[record.rows] for name, each in table.items()}

    actions = None
    if own is not None and own.linked is not None and own.actions is not None:
        actions = dict(zip(own.linked.action_columns, own.actions.T, strict=True))
    elif trace is not None and trace.actions is not None:
        actions = columns(trace.actions)
    tables = {}
    if trace is not None and trace.setpoints is not None and meaning.stated:
        tables[_title(meaning, steps=False)] = columns(trace.setpoints)
    return {_title(meaning, meaning.mode == "step"): actions} | tables


def _title(meaning: Meaning, steps: bool) -> str:
    unit = f" ({meaning.unit})" if meaning.unit else ""
    if not meaning.stated:
        return f"Output{unit}"
    if steps and (words := wording.sign_words(meaning)):
        return f"{output_quantity(meaning)}{unit}\n+ {words[1]}"
    return f"{output_quantity(replace(meaning, mode='setpoint'))}{unit}\n+ {meaning.sign}"


def _voltages(study: Study, record: Record) -> list[Series]:
    """The agent's own buses in front; behind them the others, or their envelope if many."""
    log, watched = record.log, () if record.linked is None else record.linked.columns
    buses = ([bus for bus in log.voltages if bus in watched] or list(log.voltages))[:_MOST_NAMED]
    others = [bus for bus in log.voltages if bus not in buses]

    def drawn(table: pd.DataFrame, bus: str, colour: str, note: str = "") -> Series:
        name = study.bus_labels.get(bus, bus) + note
        return Series(name, table[bus].to_numpy(float)[record.rows], colour)

    if len(others) > _MOST_OTHERS:
        series = _envelope(log.voltages, record)
    else:
        series = [replace(drawn(log.voltages, bus, _FAINT), group="Other buses") for bus in others]
    if log.undefended is not None and (same := [bus for bus in buses if bus in log.undefended]):
        # One trace is enough beside the real ones: that of the bus that strays furthest.
        bus = (log.undefended[same] - 1).abs().max().fillna(0).idxmax()
        series.append(replace(drawn(log.undefended, bus, "#6b7684", ", no defender"), dash="dot"))
    own = [drawn(log.voltages, *each) for each in zip(buses, _BUS_COLOURS, strict=False)]
    # Neighbouring buses lie on one another, so the one beneath is wider.
    return series + [replace(e, width=2.8) if e is own[0] and own[1:] else e for e in own]


def _envelope(voltages: pd.DataFrame, record: Record) -> list[Series]:
    table, count = voltages.to_numpy(float), len(voltages.columns)
    return [
        Series(f"{word} of {count} buses", pick.reduce(table, axis=1)[record.rows], _FAINT)
        for word, pick in (("Highest", np.fmax), ("Lowest", np.fmin))
    ]
