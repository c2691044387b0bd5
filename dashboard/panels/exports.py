"""The Export menu: the current view as a report, and its tree in every format."""

from dash import ClientsideFunction, Dash, Input, Output, html
from dash.development.base_component import Component

from core.report.explanation import Explanation
from dashboard import downloads
from dashboard.catalog import Catalog
from dashboard.jobs.queue import Jobs
from dashboard.panels.job import JobBar
from dashboard.panels.part import Part, Updates

_BAR = JobBar("export")


def progress() -> Component:
    """How a file is coming on. The Report page shows this too."""
    parts = [
        html.Strong(id="export-title"),
        html.Span(id="export-note", role="status"),
        _BAR.layout(),
        html.Button("Close", id="export-close"),
    ]
    return html.Div(parts, id="export-progress-box", hidden=True)


def layout() -> list[Component]:
    menu = html.Details([html.Summary("Export"), html.Div(id="export-menu")], className="exports")
    return [menu, progress()]


def _links(titles: dict[str, str]) -> list[Component]:
    """assets/exports.js adds the view to a link as it is used, and fetches the file."""
    return [html.A(title, href=f"/export/{name}") for name, title in titles.items()]


def _menu(shown: Explanation) -> Updates:
    items = [
        *(html.P(text, className="caution") for text in downloads.standing(shown).values()),
        *_links(downloads.REPORTS),
        html.A("Report with options…", href="/report"),
        *_links(downloads.TREES),
    ]
    return [("export-menu", {"children": items})]


def register(app: Dash, catalog: Catalog) -> None:
    downloads.register(app.server, catalog)
    _BAR.register(app, Jobs())
    resume, finish = (ClientsideFunction("exports", name) for name in ("resume", "finish"))
    app.clientside_callback(resume, Output(_BAR.job, "data"), Input("export-progress-box", "id"))
    app.clientside_callback(finish, Input(_BAR.done, "data"))


PARTS = (Part("exports", _menu, downloads.standing),)
