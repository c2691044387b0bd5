"""The Closed loop page's headline and panels, with a grid and without one."""

from copy import deepcopy
from dataclasses import asdict
from functools import lru_cache
from math import isinf
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from core.actor.network import Actor
from core.errors import InputError
from core.grid.loop.analysis import Analysis
from core.grid.loop.gridless import Estimate, Rest
from core.grid.loop.portrait import portrait
from core.grid.loop.replay import Replayed, Replayer
from core.report.figures import loop as figures
from core.report.wording import loop as words
from core.report.wording.numbers import fixed, number, round_down, span
from core.study.model import Study
from dashboard.pages.lab import parts
from dashboard.pages.loop.question import Question
from dashboard.panels.widgets import BLANK, SLIDER

_BADGES = {
    "settles": (f"Settles {words.LABEL}", ""),
    "hunts": ("Hunts", "alarm"),
    "holds": (f"Band holds {words.LABEL}", ""),
    "broken": ("Band broken", "alarm"),
    "undecided": ("Undecided", "caution"),
}
_MOST_ROWS = 200


def _headed(title: str) -> list[Component]:
    return [html.H2(title), html.Span(words.LABEL, className="hint")]


def _verdict(kind: str, text: Component) -> Component:
    word, tone = _BADGES[kind]
    return html.Div([html.Span(word, className=f"badge {tone}"), text], className="verdict")


def _slider(id: str, label: str, count: int, value: int) -> Component:
    settings: Any = SLIDER | {"updatemode": "mouseup"}
    slider = dcc.Slider(id=id, min=0, max=max(count - 1, 1), step=1, value=value, **settings)
    return parts.labelled(label, slider, hidden=count < 2)


def with_grid(
    found: Analysis, asked: Question, source: tuple[str, str] | None, point: str
) -> list[Component]:
    """`source` is the defender's study and agent. `point` is a row and a column of the map."""
    chart = found.map
    known = {f"{r}-{c}": (r, c) for r in range(len(chart.cases)) for c in range(len(chart.attacks))}
    row, column = known.get(point) or figures.first_point(chart)
    headline = [
        _verdict(found.dynamics, parts.sentence(words.dynamics_text(found))),
        _verdict(found.band_verdict, html.P(words.band_text(found))),
        *(html.P(note, className="caution") for note in found.notes),
    ]
    sliders = [
        _slider("loop-row", "Load", len(chart.cases), row),
        _slider("loop-column", "Attack", len(chart.attacks), column),
    ]
    reach: list[Component] = [html.H2("Reachable voltages"), html.Span(className="hint")]
    if source:
        query = figures.reachable_view(found.loop, *source).to_query()
        reach.append(html.A("Use as invariant in Explain", href=f"/?{query}"))
    replays = [found.attack] if found.band_verdict == "broken" else []
    replays = list(dict.fromkeys([*found.cycles, *replays, *found.equilibria, found.attack]))
    case = html.P(id="loop-case", role="status")
    return [
        html.Div(headline, id="loop-answer"),
        parts.card(
            "loop-map-panel",
            [html.H2("Load against attack"), html.Span("Click a case", className="hint")],
            parts.plot("loop-map"),
            html.Div(sliders, className="pick"),
            html.P(words.map_text(found), className="small"),
        ),
        parts.card(
            "loop-cobweb-panel",
            "Cobweb of the chosen case" if found.loop.exact else "A run in the chosen case",
            parts.plot("loop-cobweb"),
            case,
        ),
        parts.card(
            "loop-reach-panel",
            reach,
            parts.plot("loop-reach"),
            html.P(id="loop-reach-caption", className="small"),
        ),
        parts.card(
            "loop-band-panel",
            _headed("Band under every attack"),
            parts.plot("loop-band", figures.band_plot(found)),
        ),
        parts.card("loop-leaves-panel", _headed("Equilibria per leaf"), _leaves(found)),
        parts.card(
            "loop-replay-panel",
            "Replayed in the AC power flow",
            html.Div(
                [html.Div(id="loop-case-replay"), *(_replay(found, each) for each in replays)],
                className="rows",
                tabIndex=0,
            ),
        ),
        html.P(words.model_text(found), id="loop-model", className="small"),
        dcc.Store(id="loop-asked", data=asdict(asked)),
    ]


def _stability(stable: bool, saturated: bool) -> Component:
    word = ("Stable" if stable else "Unstable") + ", saturated" * saturated
    return html.Span(word, className="" if stable else "alarm")


def _leaves(found: Analysis) -> Component:
    every = found.by_leaf()
    rows: list[Any] = [
        [
            row.leaf if row.leaf >= 0 else "none",
            _stability(row.stable, row.saturated),
            span(*row.setpoints),
            html.Span(
                fixed(row.multiplier, 2),
                title="A disturbance is multiplied by up to this in a step",
            ),
            row.points,
        ]
        for row in every[:_MOST_ROWS]
    ]
    if len(every) > _MOST_ROWS or not every:
        text = f"And {len(every) - _MOST_ROWS:,} rarer ones." if every else "No run came to rest."
        rows.append(html.Tr(html.Td(text, colSpan=5)))
    return parts.table(["Leaf", "Stability", "Q (Mvar)", "Factor a step", "Cases"], rows)


def _replay(found: Analysis, replayed: Replayed, lead: str = "") -> Component:
    title, bus, rows = words.replay_table(found, replayed)
    names = ["", "Attacker (Mvar)", "Defender (Mvar)", f"{bus} (p.u.)"]
    labels = {"linear model": words.LABEL.capitalize(), "pandapower": "AC, pandapower"}
    head = html.Tr([html.Th(name, scope="col") for name in names])
    body = [html.Tr([html.Td(cell) for cell in (labels[name], *cells)]) for name, *cells in rows]
    table = [html.Caption([html.Strong(lead), title]), html.Thead(head), html.Tbody(body)]
    return html.Table(table)


@lru_cache(maxsize=64)
def chosen_case(found: Analysis, row: int, column: int) -> tuple[Any, ...]:
    """The map, the cobweb, its sentence, the reach, its caption, and the case's AC replay."""
    loop, chart = found.loop, found.map
    point = portrait(loop, int(chart.cases[row]), chart.attacks[column])
    assert isinstance(loop.policy, Actor)
    caption = (
        f"Blue: reachable {words.LABEL}, margin included. Dots and red paths: the chosen case."
    )
    try:
        shown = figures.around_reach(loop, Study("", {"defender": loop.policy}), "defender", point)
        reach = figures.reach_map(loop, shown, point)
        caption += f" A slice at {shown.slice.held_text}." if shown.slice.held else ""
    except InputError as error:
        reach, caption = None, str(error)
    replayer = Replayer(deepcopy(found.grid), loop)  # other requests use the same analysis
    return (
        figures.operating_map(chart, row, column),
        figures.cobweb_plot(loop, point),
        words.point_text(found, point),
        reach or BLANK,
        caption,
        [_replay(found, each, "Chosen case: ") for each in replayer.at(point)],
    )


def _rest_row(rest: Rest) -> list[Any]:
    margin = "no limit" if isinf(rest.gain_margin) else number(round_down(rest.gain_margin, 2))
    q = span(rest.setpoint, rest.up_to) if rest.up_to > rest.setpoint else fixed(rest.setpoint, 3)
    stability = _stability(rest.stable, rest.saturated)
    return [q, fixed(rest.voltage, 4), stability, number(rest.loop_gain, digits=3), margin]


def without_grid(found: Estimate) -> list[Component]:
    first, *lines = words.estimate_lines(found)
    count = len(found.equilibria)
    kind = found.behaviour.name.lower().replace("saturates", "settles")
    headline = [
        _verdict(kind, parts.sentence(" ".join([first, *lines[: min(count, 3)]]))),
        *(html.P(line, className="small") for line in lines[count:]),
    ]
    names = ["Q (Mvar)", "Voltage (p.u.)", "Stability", "Loop gain", "Gain margin"]
    rests = parts.table(names, [_rest_row(rest) for rest in found.equilibria[:_MOST_ROWS]])
    run = parts.plot("loop-run", figures.estimated_run(found))
    panels = [
        html.Div(headline, id="loop-answer"),
        parts.card("loop-rests-panel", _headed("Equilibria and gain margins"), rests),
        parts.card("loop-run-panel", _headed("End of the worst simulated run"), run),
    ]
    if not found.delay:  # with a delay, the next setpoint is no function of the present one
        figure = figures.cobweb_plot(found.loop, portrait(found.loop, 0, 0.0))
        panels.append(
            parts.card("loop-web-panel", _headed("Cobweb"), parts.plot("loop-web", figure))
        )
    return panels
