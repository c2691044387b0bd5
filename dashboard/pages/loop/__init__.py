"""Closed loop: on my grid, does the defender settle, hunt or leave the band?"""

import logging
from dataclasses import asdict
from typing import Any

import numpy as np
from dash import Dash, Input, Output, State, ctx, dcc, html, no_update, set_props
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from core.errors import InputError
from dashboard.catalog import Catalog
from dashboard.pages.lab import parts, sources
from dashboard.pages.loop import answers
from dashboard.pages.loop.question import (
    CONTROLLERS,
    NO_GRID,
    OWN,
    Question,
    analysis,
    defender_of,
    estimated,
)
from dashboard.pages.page import Page

_log = logging.getLogger(__name__)
_NAMES = tuple(asdict(Question()))
_MODES = {"stated": "As the actor states", "absolute": "Absolute", "incremental": "Incremental"}
_LOADS = {
    "all": "Every load of the year",
    "range": "A range of loads",
    "lightest": "Lightest",
    "median": "Median",
    "heaviest": "Heaviest",
    "time": "At a time",
}


def layout(catalog: Catalog) -> Component:
    return html.Div(html.P("Opening…", className="empty"), id="loop", className="bench")


def _defenders(catalog: Catalog, study: str) -> dict[str, str]:
    if study == NO_GRID:
        return {OWN: f"defender of {Question.study}"} | sources.actor_choices(catalog)
    return {OWN: "The study's own"} | CONTROLLERS | sources.actor_choices(catalog)


def _controls(catalog: Catalog, asked: Question) -> Component:
    def choice(name: str, label: str, choices: dict[str, str]) -> Component:
        value = getattr(asked, name)
        choices = choices | ({} if value in choices else {value: "Not in the Library"})
        return parts.labelled(
            label, parts.choice(f"loop-{name}", choices, value), id=f"loop-{name}-field"
        )

    def text(name: str, label: str, hint: str = "") -> Component:
        field = parts.text_field(f"loop-{name}", getattr(asked, name), hint)
        return parts.labelled(label, field, id=f"loop-{name}-field")

    grids = sources.runs(catalog) | {NO_GRID: "No grid model: enter dV/dQ"}
    fields = [
        choice("study", "Grid and loads", grids),
        choice("defender", "Defender", _defenders(catalog, asked.study)),
        choice("mode", "Its action is", _MODES),
        choice("load", "Load case", _LOADS),
        text("range", "Total load (MW)", "such as 1 to 2"),
        text("time", "Time", "such as 2017-05-01 12:00"),
        text("dv_dq", "dV/dQ (p.u. per Mvar injected)"),
        text("voltage", "Voltage at Q = 0 (p.u.)"),
        text("delay", "Delay (control steps)"),
        html.Div([text("low", "Band from (p.u.)"), text("high", "to (p.u.)")], className="two"),
    ]
    lab, library = html.A("Lab", href="/lab"), html.A("Library", href="/library")
    more: list[Any] = [
        "For your own grid, run it once in the ",
        lab,
        ". Add actors in the ",
        library,
        ".",
    ]
    return html.Aside(html.Section([*fields, html.P(more, className="small")]))


def _answer(catalog: Catalog, asked: Question, point: str) -> list[Component]:
    if asked.study == NO_GRID:
        return answers.without_grid(estimated(catalog, asked))
    with sources.GRID_LOCK:
        found = analysis(catalog, asked)
    chosen = defender_of(catalog, asked)
    return answers.with_grid(found, asked, chosen[:2] if chosen else None, point)


def register(app: Dash, catalog: Catalog) -> None:
    controls = [Input(f"loop-{name}", "value") for name in _NAMES]

    @app.callback(Output("loop", "children"), Input("loop", "id"), State("address", "search"))
    def open_page(_: str, query: str) -> Any:
        stated = parts.stated(query)
        asked = Question(**{name: stated[name] for name in _NAMES if name in stated})
        point = dcc.Store(id="loop-point", data=stated.get("point", ""))
        return [_controls(catalog, asked), html.Main(id="loop-result"), point]

    @app.callback(
        *(
            Output(f"loop-{name}-field", "hidden")
            for name in ("load", "range", "time", "dv_dq", "voltage", "delay")
        ),
        Output("loop-defender", "options"),
        Input("loop-study", "value"),
        Input("loop-load", "value"),
        State("loop-defender", "value"),
    )
    def show_fields(study: str, load: str, defender: str) -> Any:
        rough = study == NO_GRID
        choices = _defenders(catalog, study)
        choices.setdefault(defender, CONTROLLERS.get(defender, "Not in the Library"))
        loads = [rough, rough or load != "range", rough or load != "time"]
        return *loads, *[not rough] * 3, parts.options_of(choices)

    @app.callback(Output("loop-result", "children"), *controls, State("loop-point", "data"))
    def answer(*values: Any) -> Any:
        asked = Question(*(str(value or "") for value in values[:-1]))
        try:
            # The address's point belongs to the address's question.
            return _answer(catalog, asked, values[-1] if len(ctx.triggered_prop_ids) != 1 else "")
        except InputError as error:
            return parts.failure("No answer for these settings", error)
        except Exception:
            _log.exception("The Closed loop page failed on %r", asked)
            return parts.failure("No answer", "Voltleaf failed here; its terminal says why.")

    @app.callback(
        Output("loop-map", "figure"),
        Output("loop-cobweb", "figure"),
        Output("loop-case", "children"),
        Output("loop-reach", "figure"),
        Output("loop-reach-caption", "children"),
        Output("loop-case-replay", "children"),
        Output("loop-row", "value"),
        Output("loop-column", "value"),
        Input("loop-row", "value"),
        Input("loop-column", "value"),
        Input("loop-map", "clickData"),
        State("loop-asked", "data"),
    )
    def show_case(row: int, column: int, click: Any, asked: dict[str, str]) -> Any:
        if not asked:
            raise PreventUpdate
        try:
            with sources.GRID_LOCK:
                found = analysis(catalog, Question(**asked))
                totals = found.map.attacks.sum(axis=1)
                if click and ctx.triggered_id == "loop-map":
                    spot = click["points"][0]
                    row, column = round(spot["y"]), int(np.abs(totals - spot["x"]).argmin())
                row, column = row % len(found.map.cases), column % len(totals)
                shown = answers.chosen_case(found, row, column)
        except InputError as error:
            set_props("loop-result", {"children": parts.failure("No answer for this case", error)})
            return [no_update] * 8
        set_props("loop-point", {"data": f"{row}-{column}"})
        return *shown, row, column

    parts.keep_in_address(app, *controls, Input("loop-point", "data"))


PAGE = Page("/loop", "Closed loop", layout, register)
