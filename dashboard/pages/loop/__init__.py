"""Closed loop: on my grid, does the defender settle, hunt or leave the band?"""

import logging
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np
from dash import Dash, Input, Output, State, ctx, dcc, html, no_update, set_props
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from core.errors import InputError
from dashboard.catalog import Catalog
from dashboard.jobs.queue import Jobs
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
    is_quick,
    work_for,
    work_out,
)
from dashboard.pages.page import Page
from dashboard.panels.job import JobBar

_log = logging.getLogger(__name__)
_BAR = JobBar("loop")
_WAITING = html.P(
    "Your own grid, or a large actor, is analysed in the background. The answer appears here.",
    id="loop-waiting",
)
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


@lru_cache(maxsize=8)
def _result(jobs: Jobs, job: str) -> Any:
    return jobs.result(job)


def _found(catalog: Catalog, jobs: Jobs, asked: Question, job: str | None) -> Any:
    """The analysis or the estimate; None if that takes a job, and `job` does not have it."""
    if is_quick(catalog, asked):
        return (estimated if asked.study == NO_GRID else analysis)(catalog, asked)
    if not job or jobs.status(job).state != "done":
        return None
    answered, found = _result(jobs, job)
    return found if answered == asked else None


def answer_to(
    catalog: Catalog, jobs: Jobs, asked: Question, point: str, job: str | None
) -> tuple[Any, str | None]:
    """What to show, and the job that the page follows from now on."""
    try:
        if (found := _found(catalog, jobs, asked, job)) is None:
            return _WAITING, jobs.start(work_out, asked, work_for(catalog, asked))
        job = None if is_quick(catalog, asked) else job
        if asked.study == NO_GRID:
            return answers.without_grid(found), job
        chosen = defender_of(catalog, asked)
        return answers.with_grid(found, asked, chosen[:2] if chosen else None, point), job
    except InputError as error:
        return parts.failure("No answer for these settings", error), None
    except Exception:
        _log.exception("The Closed loop page failed on %r", asked)
        return parts.failure("No answer", "Voltleaf failed here; its terminal says why."), None


def register(app: Dash, catalog: Catalog) -> None:
    jobs = Jobs()
    _BAR.register(app, jobs)
    controls = [Input(f"loop-{name}", "value") for name in _NAMES]

    @app.callback(Output("loop", "children"), Input("loop", "id"), State("address", "search"))
    def open_page(_: str, query: str) -> Any:
        stated = parts.stated(query)
        asked = Question(**{name: stated[name] for name in _NAMES if name in stated})
        point = dcc.Store(id="loop-point", data=stated.get("point", ""))
        main = html.Main([_BAR.layout(), html.Div(id="loop-result")])
        return [_controls(catalog, asked), main, point]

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

    @app.callback(
        Output("loop-result", "children"),
        *controls,
        Input(_BAR.done, "data"),
        State(_BAR.job, "data"),
        State("loop-point", "data"),
    )
    def answer(*values: Any) -> Any:
        *stated, _, job, point = values
        asked = Question(*(str(value or "") for value in stated))
        # The address's point belongs to the address's question.
        if len(ctx.triggered_prop_ids) == 1 and ctx.triggered_id != _BAR.done:
            set_props("loop-point", {"data": (point := "")})
        shown, followed = answer_to(catalog, jobs, asked, point, job)
        if followed != job:
            jobs.cancel(job or "")
            set_props(_BAR.job, {"data": followed})
        return shown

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
        State(_BAR.job, "data"),
    )
    def show_case(row: int, column: int, click: Any, asked: dict[str, str], job: str | None) -> Any:
        if not asked:
            raise PreventUpdate
        try:
            if (found := _found(catalog, jobs, Question(**asked), job)) is None:
                raise InputError("This analysis is no longer kept. Reload the page.")
            totals = found.map.attacks.sum(axis=1)
            if clicked := click and ctx.triggered_id == "loop-map":
                spot = click["points"][0]
                row, column = round(spot["y"]), int(np.abs(totals - spot["x"]).argmin())
            row, column = row % len(found.map.cases), column % len(totals)
            shown = answers.chosen_case(found, row, column)
        except InputError as error:
            set_props("loop-result", {"children": parts.failure("No answer for this case", error)})
            return [no_update] * 8
        set_props("loop-point", {"data": f"{row}-{column}"})
        # A slider may have moved on meanwhile, and must not be put back.
        return *shown, *((row, column) if clicked else (no_update, no_update))

    parts.keep_in_address(app, *controls, Input("loop-point", "data"))


PAGE = Page("/loop", "Closed loop", layout, register)
