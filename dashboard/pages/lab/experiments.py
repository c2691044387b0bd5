"""The Lab's other two runs: the self-explaining (ARL) agent, and the architecture search."""

import json
from io import BytesIO
from typing import Any

import pandas as pd
from dash import Dash, Input, Output, State, ctx, dcc, html, no_update
from dash.development.base_component import Component

from core.actor.load import read_actor
from core.errors import InputError
from core.grid.scenario import Scenario
from core.learn import evolve
from core.learn.arl import Settings
from core.learn.arl.records import MOST_LOAD_ERROR
from core.learn.arl.run import CANDIDATES, STEPS
from core.learn.distill import check_count
from core.learn.train import learners
from core.report import experiments
from core.report.view import read_number
from dashboard.catalog import Catalog
from dashboard.jobs.queue import Jobs
from dashboard.pages.lab import parts, work
from dashboard.panels.widgets import BLANK

# Each field's label and first value, by its name in the address.
FIELDS = {
    "error": ("World model's load error (%)", 0),
    "generations": ("Generations", evolve.GENERATIONS),
    "population": ("Networks in each", evolve.POPULATION),
    "updates": ("Updates per network", evolve.UPDATES),
}
_MOST = {"generations": 20, "population": 20, "updates": 200_000}


def sections(asked: dict[str, str]) -> list[Component]:
    def section(title: str, about: str, names: list[str], button: Component) -> Component:
        fields = [
            parts.labelled(label, parts.text_field(f"lab-{name}", asked.get(name, ""), str(first)))
            for name, (label, first) in FIELDS.items()
            if name in names
        ]
        body = [html.P(about, className="small"), *fields, html.Div(button, className="actions")]
        return html.Details([html.Summary(title), html.Div(body)], className="experiment")

    return [
        section(
            "Self-explaining agent",
            "The defender below learns, while checked rules act wherever they look safer.",
            ["error"],
            html.Button("Start the agent", id="lab-run-arl"),
        ),
        section(
            "Architecture search",
            "Tries widths and depths for the learner below, for a high reward and few rules.",
            list(_MOST),
            html.Button("Start the search", id="lab-run-search"),
        ),
    ]


def panels(asked: dict[str, str]) -> list[Component]:
    tools = [
        parts.labelled("Network", parts.choice("lab-network", {}, None)),
        html.Button("Keep in the Library", id="lab-keep"),
        html.Button("Close", id="lab-close"),
        html.Span(id="lab-kept", role="status"),
    ]
    search = [
        html.Div(id="lab-search-answer"),
        html.Div(tools, className="actions"),
        parts.plot("lab-front"),
        dcc.Store(id="lab-search", data=asked.get("search")),
    ]
    heading = [html.H2("Trust, and who acted"), html.A(id="lab-candidates")]
    trust = parts.card("lab-arl-panel", heading, parts.plot("lab-trust"))
    trust.hidden = True  # type: ignore[attr-defined]
    return [trust, html.Section(search, id="lab-search-panel", className="panel", hidden=True)]


def job_of(button: str, scenario: Scenario, typed: dict[str, str], catalog: Catalog) -> Any:
    """The work that a button starts, and its arguments."""

    def value(name: str) -> float:
        label, first = FIELDS[name]
        try:
            return read_number((typed[name] or "").strip() or first)
        except InputError as error:
            raise InputError(f"{label}: {error}") from error

    if button == "lab-run-arl":
        if abs(share := value("error") / 100) > MOST_LOAD_ERROR:
            raise InputError(f"The load error may be up to {100 * MOST_LOAD_ERROR:g} %.")
        return work.run_agent, scenario, Settings(load_error=share), catalog.workspace.folder
    if button != "lab-run-search":
        return work.run_scenario, scenario, catalog.workspace.folder
    if not learners(scenario):
        raise InputError("The search needs a side whose controller is Learner.")
    budget: dict[str, Any] = {n: int(v) if (v := value(n)) % 1 == 0 else v for n in _MOST}
    for name, count in budget.items():
        check_count(FIELDS[name][0], count, 1, _MOST[name])
    return work.run_search, scenario, budget


def _search_of(jobs: Jobs, job: str) -> dict[str, Any]:
    found = jobs.result(job)
    if not (isinstance(found, dict) and "networks" in found):
        raise InputError("That job was no architecture search. Start one.")
    return found


def register(app: Dash, catalog: Catalog, jobs: Jobs) -> None:
    @app.callback(
        Output("lab-arl-panel", "hidden"),
        Output("lab-trust", "figure"),
        Output("lab-candidates", "children"),
        Output("lab-candidates", "href"),
        Input("lab-study", "value"),
    )
    def show_trust(key: str) -> Any:
        try:
            kept = catalog.extras(key)
        except InputError:
            kept = {}  # the headline says why
        if STEPS not in kept:
            return True, BLANK, "", ""
        candidates = json.loads(kept[CANDIDATES])["candidates"]
        series = experiments.trust_series(pd.read_csv(BytesIO(kept[STEPS])))
        figure = experiments.trust_figure(series, [c["step"] for c in candidates if c["approved"]])
        return False, figure, "Review its extracted rules in the Library", f"/library?item={key}"

    @app.callback(
        Output("lab-search-panel", "hidden"),
        Output("lab-search-answer", "children"),
        Output("lab-front", "figure"),
        Output("lab-network", "options"),
        Output("lab-network", "value"),
        Output("lab-kept", "children"),
        Input("lab-search", "data"),
        Input("lab-network", "value"),
        Input("lab-front", "clickData"),
    )
    def show_search(job: str | None, chosen: str | None, clicked: Any) -> Any:
        if not job:
            return True, "", BLANK, [], None, ""
        try:
            search = _search_of(jobs, job)["search"]
        except InputError as error:
            return False, parts.failure("This search cannot be shown", error), BLANK, [], None, ""
        titles = {
            str(place): experiments.network_title(each) + " (front)" * (place in search["front"])
            for place, each in enumerate(search["candidates"])
        }
        if ctx.triggered_id == "lab-front" and clicked:
            chosen = str(clicked["points"][0].get("customdata"))
        if chosen not in titles:
            chosen = str((search["front"] or [0])[-1])
        answer = parts.sentence(experiments.search_sentence(search))
        figure = experiments.front_figure(search, int(chosen))
        return False, answer, figure, parts.options_of(titles), chosen, ""

    @app.callback(
        Output("lab-kept", "children", allow_duplicate=True),
        Input("lab-keep", "n_clicks"),
        State("lab-search", "data"),
        State("lab-network", "value"),
        prevent_initial_call=True,
    )
    def keep(_: int, job: str | None, chosen: str | None) -> Any:
        try:
            networks = _search_of(jobs, job or "")["networks"]
            if chosen not in networks:
                return no_update
            name, data = networks[chosen]
            item = catalog.workspace.add_actor(read_actor(data, "actor.onnx"), name)
        except InputError as error:
            return f"Nothing was kept. {error}"
        return ["Kept as ", html.A(item.name, href=f"/library?item={item.id}"), "."]

    closed = Output("lab-search", "data", allow_duplicate=True), Input("lab-close", "n_clicks")
    app.callback(*closed, prevent_initial_call=True)(lambda _: None)
