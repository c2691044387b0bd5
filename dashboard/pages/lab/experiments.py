"""What the Lab shows of its other runs: a sweep, the ARL agent, and the architecture search."""

import json
from io import BytesIO
from typing import Any

import pandas as pd
from dash import Dash, Input, Output, State, ctx, dcc, html, no_update
from dash.development.base_component import Component

from core.actor.load import read_actor
from core.errors import InputError
from core.learn.arl.run import CANDIDATES, STEPS
from core.report import experiments
from core.report.sweeps import sweep_sentence, sweep_table
from dashboard.catalog import Catalog
from dashboard.jobs.queue import Jobs
from dashboard.pages.lab import parts, sources
from dashboard.pages.lab.keeping import STARTED_FROM, SWEEP
from dashboard.panels.widgets import BLANK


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
    sweep = parts.card("lab-sweep-panel", "Seeds compared", html.Div(id="lab-sweep"))
    trust.hidden = sweep.hidden = True  # type: ignore[attr-defined]
    return [
        trust,
        sweep,
        html.Section(search, id="lab-search-panel", className="panel", hidden=True),
    ]


def _offer_link(catalog: Catalog, key: str, kept: dict[str, bytes]) -> tuple[str, str]:
    origin = json.loads(kept.get(STARTED_FROM, b"{}"))
    names = {each.id: each.name for each in catalog.workspace.items("rules")}
    if (id := origin.get("rules")) not in names:
        return "Review its extracted rules in the Library", f"/library?item={key}"
    start = f"It started from version {origin['from']} of {names[id]}."
    if number := origin.get("version"):
        link = f"/library?rules={id}&version={number}"
        return f"{start} Review the proposed version {number}", link
    return f"{start} No candidate passed; review them in the Library", f"/library?item={key}"


def _sweep(catalog: Catalog, sweep: dict[str, Any]) -> list[Component]:
    (names, lines), studies = (
        sweep_table(sweep["rows"]),
        sources.sweep_studies(catalog, sweep["id"]),
    )

    def seed(row: int, text: str) -> Any:
        if row == sweep["own"]:
            return html.Strong(f"{text} (shown)")
        return html.A(text, href=f"/lab?study={studies[row]}") if row in studies else text

    rows = [[seed(row, line[0]), *line[1:]] for row, line in enumerate(lines)]
    return [html.P(sweep_sentence(sweep["rows"])), parts.table(names, rows, "Seeds")]


def _search_of(jobs: Jobs, job: str) -> dict[str, Any]:
    found = jobs.result(job)
    if not (isinstance(found, dict) and "networks" in found):
        raise InputError("That job was no architecture search. Start one.")
    return found


def register(app: Dash, catalog: Catalog, jobs: Jobs) -> None:
    @app.callback(
        Output("lab-sweep-panel", "hidden"),
        Output("lab-sweep", "children"),
        Output("lab-arl-panel", "hidden"),
        Output("lab-trust", "figure"),
        Output("lab-candidates", "children"),
        Output("lab-candidates", "href"),
        Input("lab-study", "value"),
    )
    def show_kind_of_run(key: str) -> Any:
        try:
            kept = catalog.extras(key)
        except InputError:
            kept = {}  # the headline says why
        sweep = _sweep(catalog, json.loads(kept[SWEEP])) if SWEEP in kept else []
        if STEPS not in kept:
            return not sweep, sweep, True, BLANK, "", ""
        candidates = json.loads(kept[CANDIDATES])["candidates"]
        series = experiments.trust_series(pd.read_csv(BytesIO(kept[STEPS])))
        figure = experiments.trust_figure(series, [c["step"] for c in candidates if c["approved"]])
        return not sweep, sweep, False, figure, *_offer_link(catalog, key, kept)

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
