"""Library: my actors, logs, studies and saved views."""

from dash import ClientsideFunction, Dash, Input, Output, html
from dash.development.base_component import Component
from flask import Response, abort, request

from dashboard import uploads
from dashboard.catalog import Catalog
from dashboard.exchange import as_json
from dashboard.jobs.queue import Jobs
from dashboard.pages.library.approving import download
from dashboard.pages.library.exchange import JOB, Question, answer
from dashboard.pages.library.forms import action
from dashboard.pages.page import Page
from dashboard.panels import exports


def layout(catalog: Catalog) -> Component:
    drop = [html.P("Drop actors and logs anywhere, or"), action("Choose files…", "choose")]
    side = html.Aside([html.Div(drop, className="drop"), html.Nav(id="library-shelf")])
    main = [
        html.P(id="library-notice", role="alert"),
        JOB.layout(),
        html.Div(html.P("Opening the workspace…"), id="library-main"),
        html.P("Working…", id="library-busy"),
    ]
    return html.Div([side, html.Main(main)], id="library")


def register(app: Dash, catalog: Catalog) -> None:
    @app.server.post("/library/answer", endpoint="library_answer")
    def answer_question() -> Response:
        try:
            question = Question(**request.get_json())
        except TypeError:
            abort(400)
        return Response(as_json(answer(catalog, question)), mimetype="application/json")

    @app.server.route("/library/rules/<id>/<int:number>/<suffix>", methods=["GET", "POST"])
    def download_version(id: str, number: int, suffix: str) -> Response:
        return download(catalog.workspace, id, number, suffix)

    start = ClientsideFunction("library", "start")
    app.clientside_callback(start, Output("library", "className"), Input("library", "id"))
    JOB.register(app, Jobs())
    app.clientside_callback(ClientsideFunction("library", "finished"), Input(JOB.done, "data"))
    uploads.register(app, catalog)


PAGE = Page("/library", "Library", layout, register, lambda: [exports.progress()])
