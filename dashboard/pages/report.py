"""Report: choose what the report on the Explain page's view holds."""

from typing import Any

from dash import Dash, Input, Output, State, ctx, dcc, html, no_update
from dash.development.base_component import Component
from werkzeug.utils import secure_filename

from core.errors import InputError
from core.report import wording
from core.report.document.wishes import SECTIONS, USUAL_SECTIONS
from core.report.explanation import Explanation, explain
from dashboard.catalog import Catalog
from dashboard.exchange import chosen
from dashboard.pages.page import Page
from dashboard.reporting import Choices, written

# These two are there whenever their own field is filled in.
_IMPLIED = ("comparison", "notes")
_BOTH = {"value": "both", "label": "Both agents side by side"}


def layout(catalog: Catalog) -> Component:
    sections = {name: title for name, title in SECTIONS.items() if name not in _IMPLIED}
    usual = [name for name in sections if name in USUAL_SECTIONS]
    fields = [
        html.H1(id="report-subject"),
        html.P([html.Span(id="report-domain"), html.A("Change the view", id="report-back")]),
        html.H2("Sections"),
        html.P("Page one and the provenance are always there.", className="hint"),
        dcc.Checklist(sections, usual, id="report-sections"),
        html.H2("Agents"),
        dcc.Checklist([], [], id="report-both"),
        html.Label("Compare with an earlier actor", htmlFor="report-against"),
        dcc.Dropdown(catalog.titles(), id="report-against", placeholder="No comparison"),
        html.Label("Your notes", htmlFor="report-notes"),
        dcc.Textarea(id="report-notes", value="", rows=4),
        html.Div(
            [
                html.Button("Download PDF", id="report-pdf"),
                html.Button("Download HTML", id="report-html"),
                html.Span("Checking, and writing the report…", id="report-busy", hidden=True),
            ],
            className="downloads",
        ),
        html.P(id="report-failure", className="caution", role="alert"),
        dcc.Download(id="report-file"),
    ]
    return html.Main(fields, id="report")


def register(app: Dash, catalog: Catalog) -> None:
    def shown_at(query: str | None) -> Explanation:
        return explain(*chosen(catalog, query or ""))

    @app.callback(
        Output("report-subject", "children"),
        Output("report-domain", "children"),
        Output("report-back", "href"),
        Output("report-both", "options"),
        Input("report", "id"),
        State("address", "search"),
    )
    def describe(_: str, query: str | None) -> tuple[str, str, str, list[dict[str, Any]]]:
        try:
            shown = shown_at(query)
        except InputError as error:
            return "There is nothing to report on.", f"{error} ", "/", []
        facts = [": ".join(each) for each in wording.domain_facts(shown.tree)]
        return (
            f"A report on {shown.view.agent}, in “{shown.study.title}”",
            f"{'; '.join(facts[:4] + ['…'] * (len(facts) > 4))}. ",
            f"/?{shown.view.to_query()}",
            [_BOTH | {"disabled": len(shown.study.actors) != 2}],
        )

    @app.callback(
        Output("report-file", "data"),
        Output("report-failure", "children"),
        Input("report-pdf", "n_clicks"),
        Input("report-html", "n_clicks"),
        State("address", "search"),
        *(State(f"report-{name}", "value") for name in ("sections", "both", "against", "notes")),
        running=[(Output("report-busy", "hidden"), False, True)],
        prevent_initial_call=True,
    )
    def download(*given: Any) -> tuple[Any, str]:
        query, sections, both, against, notes = given[2:]
        suffix = ".pdf" if ctx.triggered_id == "report-pdf" else ".html"
        choices = Choices(suffix, [*sections, *_IMPLIED], bool(both), against or "", notes or "")
        try:
            content = written(catalog, shown := shown_at(query), choices)
        except InputError as error:
            return no_update, str(error)
        return dcc.send_bytes(content, secure_filename(f"{shown.view.agent}-report{suffix}")), ""


PAGE = Page("/report", "Report", layout, register)
