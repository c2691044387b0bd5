"""The one-line diagram, with the agents' buses marked and each bus coloured by its voltage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from core.arrays import Floats, Ints
from core.grid.one_line import OneLine, one_line
from core.grid.scenario import ROLES, Scenario
from core.grid.statistics import EN_50160
from core.report.explanation import Explanation
from core.report.figures import style
from core.report.figures.style import INK, MUTED, Figure, Trace, literal
from core.report.record import Record
from core.report.view import Rows
from core.report.wording.numbers import fixed, round_up

Agents = Mapping[str, Sequence[int]]

# ColorBrewer's BrBG (Cynthia Brewer): purple and green already mean reactive power.
_VOLTAGE_COLOURS = [(0, "#8c6d3f"), (0.5, "#f5f5f5"), (1, "#1f7f77")]
_MOST_LABELLED, _MOST_WITH_VALUES = 20, 8
_MARKS = ("diamond-open", "square-open", "hexagon-open")


@dataclass(frozen=True, eq=False)
class Readings:
    """Per bus: its voltage (NaN if not logged), and the row at which it is furthest from 1."""

    voltages: Floats
    worst_rows: Ints
    reach: float


def grid_diagram(shown: Explanation) -> Figure | None:
    """At the selected step; without one, each bus where it is furthest from 1 p.u."""
    if shown.study.grid_json is None:
        return None
    study, grid = shown.study, one_line(shown.study.grid_json)
    # An agent acts at the static generators that bear its name.
    names = sorted({*ROLES, *study.actors} & grid.generators.keys())
    sensors = {each.name for actor in study.actors.values() for each in actor.signature.inputs}
    agents = {name: grid.generators[name] for name in names}
    return _diagram(grid, agents, sensors, study.bus_labels, _readings(shown))


def scenario_diagram(grid: OneLine, scenario: Scenario) -> Figure:
    """Where a scenario puts its actuators and sensors, before it has run."""
    agents = {str(role): scenario.side(role).buses for role in ROLES}
    sensors = {f"V{bus}" for role in ROLES for bus in scenario.side(role).sensors}
    labels = {f"V{bus}": label for bus, label in scenario.grid.labels.items()}
    return _diagram(grid, agents, sensors, labels, None)


def grid_caption(shown: Explanation) -> str:
    readings, record = _readings(shown), shown.record
    if readings is None or record is None:
        return "The log has no voltages for these buses."
    if shown.view.step is not None and shown.chosen_places is not None:
        when = f"Voltages at {record.when(shown.chosen_places.start)}."
    else:
        stretch = "run" if shown.chosen_places is None else "selected time range"
        when = f"Each bus at its furthest from 1 p.u. in the {stretch}."
    return f"{when} Bold: a sensor. Dotted: open. Click a bus for its worst time."


def _readings(shown: Explanation) -> Readings | None:
    record, text, chosen = shown.record, shown.study.grid_json, shown.chosen_places
    if record is None or text is None:
        return None
    grid = one_line(text)
    voltages, whole = _voltages(record, grid), _furthest(record, grid, None)
    if np.isnan(whole.voltages).all():
        return None
    if chosen is None:
        return whole
    if shown.view.step is not None:
        return Readings(voltages[chosen.start], whole.worst_rows, whole.reach)
    part = _furthest(record, grid, shown.view.span)
    return Readings(part.voltages, part.worst_rows, whole.reach)


@lru_cache(maxsize=2)
def _voltages(record: Record, grid: OneLine) -> Floats:
    """A column per bus, from the log's V4 for bus 4, or from a column of the bus's own name."""
    logged, names = record.log.voltages, list(grid.names.values())
    columns = [
        name if name in logged and names.count(name) == 1 else f"V{bus}"
        for bus, name in grid.names.items()
    ]
    return np.asarray(logged.iloc[record.rows].reindex(columns=columns), float)


@lru_cache(maxsize=8)
def _furthest(record: Record, grid: OneLine, span: Rows | None) -> Readings:
    places = record.places(span)
    voltages = _voltages(record, grid)[places]
    deviations = np.nan_to_num(np.abs(voltages - 1), nan=-1)
    worst = deviations.argmax(axis=0)
    reach = round_up(float(np.clip(deviations.max(), 0.05, 0.2)), 2)
    return Readings(voltages[worst, np.arange(len(worst))], record.rows[places][worst], reach)


def _diagram(
    grid: OneLine,
    agents: Agents,
    sensors: set[str],
    labels: Mapping[str, str],
    readings: Readings | None,
) -> Figure:
    """A bus with a voltage carries the row of its furthest value, for a click to go to."""
    data = [*_branches(grid), *_agents(grid, agents), *_buses(grid, sensors, labels, readings)]
    corners = np.array(list(grid.places.values())).reshape(-1, 2)
    across, up = (
        {"visible": False, "fixedrange": True, "range": style.padded([v.min(), v.max()], share)}
        for v, share in zip(corners.T, (0.1, 0.12), strict=True)
    )
    legend = {"orientation": "h", "x": 0, "y": 0, "yanchor": "top", "itemclick": False}
    margin = {"l": 6, "r": 6 if readings is None else 44, "t": 8, "b": 4}
    settings = {"showlegend": True, "legend": legend | {"itemdoubleclick": False}, "margin": margin}
    return {"data": data, "layout": style.layout(xaxis=across, yaxis=up, **settings)}


def _scatter(points: Sequence[Floats | None], name: str, **settings: object) -> Trace:
    x, y = ([None if p is None else float(p[k]) for p in points] for k in (0, 1))
    plain = {"mode": "markers", "hoverinfo": "skip", "cliponaxis": False}
    return {"type": "scatter", "x": x, "y": y, "name": name, **plain, **settings}


def _branches(grid: OneLine) -> list[Trace]:
    at, traces = grid.places, []
    for closed, dash in ((True, "solid"), (False, "dot")):
        chosen = [each for each in grid.branches if each.closed == closed]
        points = [p for each in chosen for p in (at[each.first], at[each.second], None)]
        line = {"color": MUTED, "width": 1.3, "dash": dash}
        name = "Closed" if closed else "Open"
        traces.append(_scatter(points, name, mode="lines", line=line, showlegend=False))
    middles = [(at[b.first] + at[b.second]) / 2 for b in grid.branches if b.transformer]
    marker = {"symbol": "circle-x", "color": "#fff", "size": 8, "line": {"color": INK, "width": 1}}
    return [*traces, _scatter(middles, "Transformer", marker=marker, showlegend=False)]


def _agents(grid: OneLine, agents: Agents) -> list[Trace]:
    return [
        _scatter(
            [grid.places.get(bus) for bus in agents[agent]],
            literal(agent[:1].upper() + agent[1:]),
            marker={
                "symbol": _MARKS[index % 3],
                "size": 19 if len(grid.names) <= _MOST_WITH_VALUES else 15,
                "color": INK,
                "line": {"width": 1.5},
            },
        )
        for index, agent in enumerate(agents)
    ]


def _buses(
    grid: OneLine, seen: set[str], given: Mapping[str, str], readings: Readings | None
) -> list[Trace]:
    values = np.full(len(grid.names), np.nan) if readings is None else readings.voltages
    outside = (values < EN_50160[0]) | (values > EN_50160[1])
    labels, hovers = [], []
    for (bus, name), value, alarm in zip(grid.names.items(), values, outside, strict=True):
        label = literal(given.get(f"V{bus}", ""))
        voltage = "" if np.isnan(value) else fixed(value, 3)
        roles = ["slack"] * (bus in grid.slacks) + ["sensor"] * (f"V{bus}" in seen)
        title = ", ".join(
            filter(None, dict.fromkeys([f"Bus {bus}", label or literal(name), *roles]))
        )
        state = f"{voltage} p.u." + ", outside EN 50160" * bool(alarm) if voltage else "no voltage"
        hovers.append(f"{title}<br>{state}")
        text = f"<b>{label or bus}</b>" if "sensor" in roles else label or str(bus)
        text += f"<br>{voltage}" * bool(voltage and len(values) <= _MOST_WITH_VALUES)
        text += " outside" * bool(alarm)
        labels.append(text if len(values) <= _MOST_LABELLED or label or roles else "")
    marker: dict[str, object] = {
        "size": 12 if len(values) <= _MOST_WITH_VALUES else 9,
        "color": "#ffffff",
        "line": {"color": np.where(outside, "#b3261e", MUTED).tolist(), "width": 1.2},
    }
    clicks = {}
    if readings is not None:
        known = np.isfinite(values).tolist()
        bar = {"title": {"text": "p.u."}, "thickness": 7, "outlinewidth": 0, "xpad": 2}
        marker |= {
            "color": [v if k else None for v, k in zip(values.tolist(), known, strict=True)],
            "symbol": ["circle" if k else "circle-open" for k in known],
            "colorscale": _VOLTAGE_COLOURS,
            "cmin": 1 - readings.reach,
            "cmax": 1 + readings.reach,
            "colorbar": bar,
        }
        rows = zip(readings.worst_rows.tolist(), known, strict=True)
        clicks = {"customdata": [row if k else None for row, k in rows]}
    places = [grid.places[bus] for bus in grid.names]
    buses = _scatter(places, "Buses", marker=marker, hovertext=hovers, hoverinfo="text", **clicks)
    # Text keeps clear of its own marker, so an unseen one keeps it clear of the agents' marks.
    captions = _scatter(
        places,
        "Labels",
        mode="markers+text",
        marker={"size": 20 if len(values) <= _MOST_WITH_VALUES else 14, "color": "rgba(0,0,0,0)"},
        text=labels,
        textposition="top center" if len(values) <= _MOST_WITH_VALUES else "middle right",
        textfont={"color": INK, "size": 10},
    )
    return [each | {"showlegend": False} for each in (captions, buses)]
