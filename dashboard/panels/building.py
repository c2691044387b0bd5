"""Under a partial tree: a long build in the background, with its progress and a cancel."""

from dash import ClientsideFunction, Dash, Input, html
from dash.development.base_component import Component
from flask import Response, abort, jsonify, request

from core.errors import InputError
from core.report import trees
from core.report.explanation import Explanation
from core.report.trees import Order
from dashboard import long_build
from dashboard.catalog import Catalog
from dashboard.exchange import chosen
from dashboard.jobs.queue import Jobs
from dashboard.panels.job import JobBar
from dashboard.panels.part import Part, Updates, tree_basis
from dashboard.panels.widgets import button

_BAR = JobBar("long-build")


def layout() -> Component:
    offer = [
        html.Span(id="build-note", className="small"),
        button("Close branches", "close", {"id": "close-branches"}),
        html.Button("Build further", id="build-further"),
    ]
    return html.Div([html.Div(offer, id="build-offer", hidden=True), _BAR.layout()], id="building")


def _render(shown: Explanation) -> Updates:
    order, long = Order.of(shown.actor, shown.view), trees.kept(shown.view.build)
    is_long, most = bool(long and long[0] == order), long_build.budget(order)
    note = f"A long build tries up to {most:,} rules."
    if is_long:
        note = "Too large even for a long build. Narrow the domain."
    return [
        ("build-offer", {"hidden": shown.tree.complete}),
        ("build-note", {"children": note}),
        ("build-further", {"hidden": is_long}),
        ("close-branches", {"hidden": not shown.view.opened}),
    ]


def register(app: Dash, catalog: Catalog) -> None:
    @app.server.post("/explain/build")
    def start_long_build() -> Response:
        query = request.get_json()
        if not isinstance(query, str):
            abort(400)
        try:
            return jsonify(job=long_build.start(*chosen(catalog, query)))
        except InputError as error:
            return jsonify(notice=str(error))

    _BAR.register(app, Jobs())
    app.clientside_callback(ClientsideFunction("gate", "built"), Input(_BAR.done, "data"))


PARTS = (Part("building", _render, tree_basis),)
