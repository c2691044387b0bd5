"""The closed loop's figures: the map of operating points, the cobweb, the reach and the band."""

from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.grid.loop.analysis import Analysis
from core.grid.loop.gridless import Estimate
from core.grid.loop.orbits import Behaviour
from core.grid.loop.portrait import LoadMap, Portrait, cobweb, path
from core.grid.loop.system import Loop
from core.report.explanation import Explanation, explain
from core.report.figures import marks, style
from core.report.figures.region_map import region_map
from core.report.figures.style import INK, MUTED, SELECTED, Figure, Trace, literal
from core.report.slices import DIFFERENCE, MEAN
from core.report.view import View
from core.report.wording.numbers import number
from core.study.model import Study

_ALARM, _CAUTION = "#b3261e", "#b7791f"
_BEHAVIOURS = {
    Behaviour.SETTLES: ("Settles", "#dde3ea"),
    Behaviour.SATURATES: ("Saturates", "#8a99ab"),
    Behaviour.UNDECIDED: ("Undecided", style.OPEN_COLOUR),
    Behaviour.HUNTS: ("Hunts", "#d1655c"),
}
_LEGEND = {
    "orientation": "h",
    "x": 0,
    "yref": "container",
    "y": 1,
    "yanchor": "top",
    "itemclick": False,
}
_AROUND_REACH = 0.01
_MOST_NAMED = 6


def _figure(data: list[Trace], across: dict, up: dict, **settings: object) -> Figure:
    legend = _LEGEND | {"itemdoubleclick": False, "bgcolor": "rgba(0,0,0,0)"}
    layout = style.layout(xaxis=across, yaxis=up, showlegend=True, legend=legend, **settings)
    return {"data": data, "layout": layout}


def _dots(points: Floats, name: str, symbol: str, colour: str, size: int = 9) -> Trace:
    marker = {
        "symbol": symbol,
        "color": colour,
        "size": size,
        "line": {"width": 1.5, "color": colour},
    }
    return marks.line(points, name, colour, 0, mode="markers", marker=marker)


def first_point(chart: LoadMap) -> tuple[int, int]:
    """The row and column to show first: the widest swing, with no attack if it hunts then."""
    quiet = int(np.abs(chart.attacks).sum(axis=1).argmin())
    if chart.swings[:, quiet].any():
        return int(chart.swings[:, quiet].argmax()), quiet
    if chart.swings.any():
        return divmod(int(chart.swings.argmax()), len(chart.attacks))
    return len(chart.cases) // 2, quiet


def operating_map(chart: LoadMap, row: int, column: int) -> Figure:
    """A cell for each sampled point. A click's y is its row, and its x the sum of its attack."""
    totals, rows = chart.attacks.sum(axis=1), np.arange(len(chart.cases))
    loads = [number(load, digits=3) for load in chart.load_mw]
    cells = {
        "type": "heatmap",
        "x": totals.tolist(),
        "y": rows.tolist(),
        "z": chart.behaviours.tolist(),
        "zmin": -0.5,
        "zmax": 3.5,
        "colorscale": [((b + end) / 4, c) for b, (_, c) in _BEHAVIOURS.items() for end in (0, 1)],
        "text": [
            [f"{_BEHAVIOURS[each][0]} at {load} MW" for each in line]
            for load, line in zip(loads, chart.behaviours, strict=True)
        ],
        "hovertemplate": "%{text}, attacker at %{x:.3~f} Mvar<extra></extra>",
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
    }
    keys = [
        _dots(np.full((1, 2), np.nan), word, "square", colour)
        for behaviour, (word, colour) in _BEHAVIOURS.items()
        if behaviour != Behaviour.UNDECIDED or (chart.behaviours == behaviour).any()
    ]
    chosen = _dots(np.array([[totals[column], row]]), "Chosen", "circle-open", SELECTED, 13)
    several = ", all actuators" * (chart.attacks.shape[1] > 1)
    half = np.ptp(totals) / max(2 * len(totals) - 2, 1) or 1.0
    fixed = {"showgrid": False, "fixedrange": True}
    return _figure(
        [cells, *keys, chosen | {"showlegend": False}],
        style.axis(
            f"Attacker's setpoint{several} (Mvar)",
            range=[totals.min() - half, totals.max() + half],
            **fixed,
        ),
        style.axis(
            "Load (MW)",
            tickvals=rows.tolist(),
            ticktext=loads,
            range=[-0.5, len(rows) - 0.5],
            **fixed,
        ),
    )


def _rests(points: Floats, stable: np.ndarray) -> list[Trace]:
    kinds = ((stable, "Stable", "circle", INK), (~stable, "Unstable", "circle-open", _ALARM))
    return [
        _dots(points[at], name, symbol, colour) for at, name, symbol, colour in kinds if at.any()
    ]


def cobweb_plot(loop: Loop, point: Portrait) -> Figure:
    """Each setpoint against the next. With several actuators, their setpoints step by step."""
    low, high = (ends[point.case] for ends in loop.model.defender)
    if not loop.exact:
        start = point.cycles[0].setpoints[0] if point.cycles else 0.0
        return _steps(path(loop, point.case, point.attack, start))
    rests, curve = point.equilibria, point.curve
    # From the far limit, so that the approach shows.
    start = high if len(rests.setpoints) and rests.setpoints[0] < (low + high) / 2 else low
    jumps = (np.diff(point.curve_leaves) != 0) & (np.abs(np.diff(curve[:, 1])) > 1e-6)
    curve = np.insert(curve, np.flatnonzero(jumps) + 1, np.nan, axis=0)
    data = [
        marks.line(np.array([[low[0]] * 2, [high[0]] * 2]), "", "#b8c0ca", 1, showlegend=False),
        marks.line(curve, "Defender", INK, 1.8),
        marks.line(cobweb(path(loop, point.case, point.attack, start)), "A run", SELECTED, 1),
    ]
    for index, cycle in enumerate(point.cycles):
        steps = np.vstack([cycle.setpoints, cycle.setpoints[: bool(cycle.period)]])
        data.append(marks.line(cobweb(steps), "Cycle", _ALARM, 2, showlegend=not index))
    data += _rests(np.tile((rests.setpoints + rests.up_to) / 2, 2), rests.stable)
    reach = style.padded([low[0], high[0]])
    titles = ("Q now (Mvar injected)", "Q in the next step (Mvar)")
    return _figure(data, *(style.axis(title, range=reach) for title in titles))


def _steps(setpoints: Floats) -> Figure:
    colours = (INK, SELECTED, MUTED, "#17707c")
    data = [
        marks.line(
            np.c_[np.arange(len(q)), q],
            f"Actuator {i + 1}",
            colours[i % 4],
            1.5,
            showlegend=setpoints.shape[1] > 1,
        )
        for i, q in enumerate(setpoints.T)
    ]
    return _figure(data, style.axis("Step"), style.axis("Q (Mvar injected)"))


def estimated_run(found: Estimate) -> Figure:
    """Where the worst simulated run ends up, on the scale of the device."""
    figure = _steps(found.run[:, None])
    low, high = found.loop.model.defender.widest
    figure["layout"]["yaxis"]["range"] = style.padded([low[0], high[0]])
    return figure


def reachable_view(loop: Loop, key: str, agent: str) -> View:
    """The domain of the loop's own tree, so that Explain's rule numbers are these leaves'."""
    box = tuple((low, high) for low, high in loop.tree.domain.box.tolist())
    conditions = tuple(loop.reach.conditions(loop.policy.signature))
    axes = (MEAN, DIFFERENCE) if len(loop.model.sensors) > 1 else ()
    return View(key, agent, box, conditions, axes=axes)


def around_reach(loop: Loop, study: Study, agent: str, point: Portrait) -> Explanation:
    """The defender on a box a little wider than its reach, sliced through this point."""
    view, sensors = reachable_view(loop, "", agent), len(loop.model.sensors)
    wider = tuple((low - _AROUND_REACH, high + _AROUND_REACH) for low, high in view.box[:sensors])
    shown = explain(study, replace(view, box=wider + view.box[sensors:], conditions=()))
    seen = np.vstack([point.equilibrium_observations, *(c.observations for c in point.cycles)])
    if len(seen):
        held = tuple((axis.name, axis.at(seen[0])) for axis, _ in shown.slice.held)
        shown = replace(shown, view=replace(shown.view, held=held))
    corners = loop.reach.outline(shown.slice.plane)
    if sensors > 1 and len(corners):
        ends = style.padded([corners[:, 1].min(), corners[:, 1].max()], 0.4)
        shown = replace(shown, view=replace(shown.view, zoom=((DIFFERENCE, (ends[0], ends[1])),)))
    return shown


def reach_map(loop: Loop, shown: Explanation, point: Portrait) -> Figure | None:
    """The region map, with the reachable voltages, the equilibria and the cycles' paths."""
    figure, cut = region_map(shown), shown.slice
    if figure is None:
        return None
    corners, flat = loop.reach.outline(cut.plane), len(cut.axes) == 1

    def placed(seen: Floats) -> Floats:
        return (
            np.c_[cut.coords(seen), loop.policy.predict(seen)[:, 0]] if flat else cut.coords(seen)
        )

    if flat and len(corners):
        low, high = figure["layout"]["yaxis"]["range"]
        corners = np.c_[corners[[0, -1, -1, 0], 0], [low, low, high, high]]
    data = [marks.line(marks.ring(corners), "Reachable", SELECTED, 2)] if len(corners) else []
    if len(point.equilibrium_observations):
        data += _rests(placed(point.equilibrium_observations), point.equilibria.stable)
    for cycle in point.cycles:
        steps = placed(np.vstack([cycle.observations, cycle.observations[: bool(cycle.period)]]))
        names = [f"leaf {leaf}" for leaf in cycle.leaves if len(cycle.leaves) <= _MOST_NAMED]
        text = {"text": names, "textposition": "top center", "textfont": {"color": INK}}
        data.append(marks.line(steps, "Cycle", _ALARM, 2, mode="lines+markers+text", **text))
    return figure | {"data": [*figure["data"], *data]}


def band_plot(found: Analysis) -> Figure:
    """Per bus, the bound under every attack, and the extremes of the worst one found in AC."""
    places, limits, run = np.arange(len(found.grid.buses)), found.bounds, found.attack.ac.voltages
    gap = np.full(len(places), np.nan)
    bars = np.c_[np.repeat(places, 3), np.c_[limits.lowest, limits.highest, gap].ravel()]
    reached = np.c_[np.tile(places, 2), np.r_[np.fmin.reduce(run), np.fmax.reduce(run)]]
    outside = (reached[:, 1] < found.band[0]) | (reached[:, 1] > found.band[1])
    ends = [-0.5, len(places) - 0.5]
    band = np.c_[np.tile([*ends, np.nan], 2), np.repeat(found.band, 3)]
    data = [
        marks.line(band, "Band", _CAUTION, 1.5, showlegend=False),
        marks.line(bars, "Bound", "#aab6c3", 9 if len(places) <= 20 else 2),
        _dots(reached[~outside], "Worst, in AC", "circle", INK, 4),
    ]
    if outside.any():
        data.append(_dots(reached[outside], "Outside", "x-thin", _ALARM, 7))
    named = places[:: len(places) // 16 + 1].tolist()
    buses = [found.grid.buses[place] for place in named]
    names = [literal(found.grid.scenario.grid.labels.get(bus, str(bus))) for bus in buses]
    across = style.axis("Bus", tickvals=named, ticktext=names, range=ends, showgrid=False)
    return _figure(data, across, style.axis("Voltage (p.u.)"))
