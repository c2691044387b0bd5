"""The Dash app: a navigation bar, and the page that the address names."""

from pathlib import Path

from dash import Dash, Input, Output, dcc, html
from dash.development.base_component import Component
from flask import Response

from core.study.model import Study
from dashboard import visitor
from dashboard.access import login
from dashboard.catalog import Catalog
from dashboard.locations import ASSETS
from dashboard.pages import PAGES

# The browser itself then refuses any request to another host. plotly.js needs eval for WebGL.
_CONTENT_POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'"


def create_app(opened: Study | None = None, workspace: Path | None = None) -> Dash:
    """`opened` is the study of the files named on the command line, and opens first."""
    catalog = Catalog(opened, workspace)
    app = Dash(
        __name__,
        title="Voltleaf",
        update_title="",
        assets_folder=str(ASSETS),
        suppress_callback_exceptions=True,
    )
    app.layout = html.Div([dcc.Location(id="address"), html.Div(id="page")])

    @app.callback(Output("page", "children"), Input("address", "pathname"))
    def show_page(path: str) -> list[Component]:
        page = next((each for each in PAGES if each.path == path), None)
        links = [
            html.A(each.title, href=each.path, className="current" if each is page else "")
            for each in PAGES
        ]
        tools = [] if page is None else page.tools()
        if login.is_required():
            sign_out = html.Button("Sign out", id="sign-out", type="submit")
            tools = [*tools, html.Form(sign_out, action=login.LOGOUT, method="post")]
        bar = html.Header([html.Strong("Voltleaf"), html.Nav(links), *tools], className="bar")
        missing = html.P("There is no such page. Choose one above.", className="empty")
        return [bar, missing if page is None else page.layout(catalog)]

    @app.server.after_request
    def confine(response: Response) -> Response:
        response.headers.setdefault("Content-Security-Policy", _CONTENT_POLICY)
        return response

    visitor.register(app.server)
    for page in PAGES:
        page.register(app, catalog)
    return app
