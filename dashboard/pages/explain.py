"""Explain: what does this agent do in this voltage range, and when did it do so?"""

from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, Output, html
from dash.development.base_component import Component
from flask import Response, abort, request

from dashboard import exchange
from dashboard.catalog import Catalog
from dashboard.pages.page import Page
from dashboard.panels import (
    bounds,
    chooser,
    exports,
    headline,
    region_map,
    response,
    rule_card,
    surface,
    time_series,
    tree,
)

CONTROLS = (*chooser.PARTS, *bounds.PARTS, *exports.PARTS)
RESULTS = tuple(
    part
    for panel in (headline, tree, rule_card, region_map, surface, response, time_series)
    for part in panel.PARTS
)


def layout(catalog: Catalog) -> Component:
    side = html.Aside([chooser.layout(catalog), bounds.layout(), rule_card.layout()])
    plots = [tree.layout(), region_map.layout(), surface.layout(), response.layout()]
    main = html.Main([headline.layout(), html.Div(plots, className="plots"), time_series.layout()])
    return html.Div([side, main], id="explain", className="starting")


def answer(catalog: Catalog, question: dict[str, Any]) -> dict[str, Any]:
    return exchange.answer(catalog, question, CONTROLS, RESULTS)


def register(app: Dash, catalog: Catalog) -> None:
    @app.server.post("/explain/answer")
    def answer_question() -> Response:
        question = request.get_json()
        shapes = {"query": str, "edits": list, "stamps": dict}
        if not isinstance(question, dict) or {k: type(v) for k, v in question.items()} != shapes:
            abort(400)
        return Response(exchange.as_json(answer(catalog, question)), mimetype="application/json")

    start = ClientsideFunction("gate", "start")
    app.clientside_callback(start, Output("explain", "className"), Input("explain", "id"))
    controls = Input({"do": ALL, "index": ALL, "as": ALL}, "value")
    app.clientside_callback(ClientsideFunction("controls", "changed"), controls)
    app.clientside_callback(ClientsideFunction("tree", "tapped"), Input("tree", "tapNodeData"))
    exports.register(app, catalog)


PAGE = Page("/", "Explain", layout, register, exports.layout)
