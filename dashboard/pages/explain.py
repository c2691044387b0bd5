"""Explain: what does this agent do in this voltage range, and when did it do so?"""

from contextlib import suppress
from functools import partial
from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, html
from dash.development.base_component import Component

from core.errors import InputError
from core.report.view import study_key
from dashboard import exchange
from dashboard.catalog import Catalog
from dashboard.pages.page import Page
from dashboard.panels import (
    bounds,
    building,
    chooser,
    corner,
    detail,
    exports,
    headline,
    listings,
    region_map,
    replay,
    response,
    rule_card,
    saved_views,
    time_series,
    tree,
)
from dashboard.panels.widgets import control

CONTROLS = (*chooser.PARTS, *bounds.PARTS, *replay.PARTS, *saved_views.PARTS)
_WORDS = (headline, detail, tree, listings, building, rule_card, exports)
RESULTS = tuple(
    part for panel in (*_WORDS, region_map, corner, response, time_series) for part in panel.PARTS
)


def layout(catalog: Catalog) -> Component:
    controls = [chooser.layout(catalog), bounds.layout(), detail.layout()]
    side = html.Aside([*controls, replay.layout(), rule_card.layout(), saved_views.layout()])
    plots = [
        tree.layout(building.layout()),
        region_map.layout(),
        corner.layout(),
        response.layout(),
    ]
    main = html.Main([headline.layout(), html.Div(plots, className="plots"), time_series.layout()])
    return html.Div([side, main], id="explain", className="starting")


def answer(catalog: Catalog, question: dict[str, Any]) -> dict[str, Any]:
    reply = exchange.answer(catalog, question, CONTROLS, RESULTS)
    key = study_key(reply["query"]) or catalog.first()
    with suppress(InputError):
        if reply["failure"] and not (study := catalog.study(key)).actors:
            updates = [(control("study"), {"value": key}), *time_series.alone(study)]
            reply["parts"] = {"log alone": {"stamp": "", "updates": updates}}
    return reply


def register(app: Dash, catalog: Catalog) -> None:
    exchange.register(app, "explain", partial(answer, catalog))
    controls = Input({"do": ALL, "index": ALL, "as": ALL}, "value")
    app.clientside_callback(ClientsideFunction("controls", "changed"), controls)
    app.clientside_callback(ClientsideFunction("tree", "tapped"), Input("tree", "tapNodeData"))
    for panel in (exports, building, saved_views):
        panel.register(app, catalog)


PAGE = Page("/", "Explain", layout, register, exports.layout)
