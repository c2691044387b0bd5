"""Explain: what does this agent do in this voltage range, and when did it do so?"""

from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, Output, dcc, html
from dash.development.base_component import Component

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
    stores = [dcc.Store(id=name) for name in ("question", "answer", "asking")]
    return html.Div([side, main, *stores], id="explain", className="starting")


def answer(catalog: Catalog, question: dict[str, Any]) -> dict[str, Any]:
    return exchange.answer(catalog, question, CONTROLS, RESULTS)


def register(app: Dash, catalog: Catalog) -> None:
    app.callback(
        Output("answer", "data"),
        Input("question", "data"),
        running=[(Output("asking", "data"), True, False)],
        prevent_initial_call=True,
    )(lambda question: answer(catalog, question))
    start = ClientsideFunction("gate", "start")
    app.clientside_callback(start, Output("question", "data"), Input("explain", "id"))
    for namespace, name, watched in (
        ("gate", "answered", Input("answer", "data")),
        ("gate", "asking", Input("asking", "data")),
        ("controls", "changed", Input({"do": ALL, "index": ALL, "as": ALL}, "value")),
        ("tree", "tapped", Input("tree", "tapNodeData")),
    ):
        app.clientside_callback(ClientsideFunction(namespace, name), watched)
    exports.register(app, catalog)


PAGE = Page("/", "Explain", layout, register, exports.layout)
