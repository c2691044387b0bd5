"""Save the current view under a name, and open a saved one."""

from typing import Any
from urllib.parse import urlencode

from dash import Dash, Input, Output, State, ctx, dcc, html, no_update
from dash.development.base_component import Component

from core.errors import InputError
from core.workspace import Item, Workspace
from dashboard.catalog import OPENED, Catalog
from dashboard.panels.part import Part, view_without
from dashboard.panels.widgets import named


def layout() -> Component:
    name = dcc.Input(id="saved-views-name", placeholder="Name this view", autoComplete="off")
    form = [
        named("Name of the view", name),
        html.Button("Save", id="saved-views-save"),
    ]
    content = [
        html.Summary("Saved views", id="saved-views-title"),
        html.Ul(id="saved-views-list"),
        html.Div(form, className="saving"),
        html.P(id="saved-views-notice", role="status", className="small"),
    ]
    stores = [dcc.Store(id="saved-views-study"), dcc.Store(id="saved-views-query")]
    return html.Section([html.Details(content), *stores], className="saved-views")


def view_link(space: Workspace, view: Item) -> Component:
    query = space.view(view.id).get("query") or urlencode({"study": view.uses[0]})
    return html.A(view.name, href=f"/?{query}")


def register(app: Dash, catalog: Catalog) -> None:
    @app.callback(
        Output("saved-views-title", "children"),
        Output("saved-views-list", "children"),
        Output("saved-views-notice", "children"),
        Output("saved-views-name", "value"),
        Input("saved-views-study", "data"),
        Input("saved-views-save", "n_clicks"),
        Input("saved-views-name", "n_submit"),
        State("saved-views-name", "value"),
        State("saved-views-query", "data"),
        prevent_initial_call=True,
    )
    def save_and_list(key: str | None, _: int, __: int, name: str, query: str) -> tuple[Any, ...]:
        if key is None:
            return (no_update,) * 4
        if key == OPENED:  # next time, this key stands for other files
            keep = html.A("keep these files in the Library", href=f"/library?item={OPENED}")
            return "Saved views", [], ["To save views, ", keep, " first."], no_update
        try:
            space, notice = catalog.workspace, ""
            if ctx.triggered_id != "saved-views-study":
                catalog.study(key)  # refuses one that was deleted meanwhile
                notice = f"Saved as {space.save_view(key, name, {'query': query}).name}."
            links = [html.Li(view_link(space, view)) for view in space.views(key)]
        except InputError as error:
            return no_update, no_update, html.Span(str(error), className="caution"), no_update
        return f"Saved views ({len(links)})" if links else "Saved views", links, notice, ""


PARTS: tuple[Part[Any], ...] = (
    Part("saved views", lambda source: [("saved-views-study", {"data": source.view.study})]),
    Part(
        "view to save",
        lambda source: [("saved-views-query", {"data": source.view.to_query()})],
        view_without(),
        waits=True,
    ),
)
