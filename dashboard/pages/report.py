"""Report: choose what the report on the Explain page's view holds.

assets/exports.js keeps the choices in the address, and fetches the file.
"""

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html
from dash.development.base_component import Component

from core.errors import InputError
from core.report import wording
from core.report.document.wishes import MOST_NOTE_CHARACTERS, SECTIONS
from core.report.explanation import Explanation, explain
from dashboard.catalog import Catalog
from dashboard.downloads import standing
from dashboard.exchange import chosen
from dashboard.pages.page import Page
from dashboard.panels import exports
from dashboard.reporting import IMPLIED_SECTIONS, Choices

_MOST_FACTS = 4


def layout(catalog: Catalog) -> Component:
    form = html.Div(html.P("Loading…", className="hint"), id="report-form")
    return html.Main([form, exports.progress()], id="report")


def _heading(shown: Explanation) -> list[Component]:
    facts = [": ".join(each) for each in wording.domain_facts(shown.tree)]
    domain = "; ".join(facts[:_MOST_FACTS] + ["…"] * (len(facts) > _MOST_FACTS))
    return [
        html.H1(f"A report on {shown.view.agent}, in “{shown.study.title}”", id="report-subject"),
        html.P([f"{domain}. ", html.A("Change the view", href=f"/?{shown.view.to_query()}")]),
        *(html.P(text, className="caution") for text in standing(shown).values()),
    ]


def _group(title: str, *fields: Component) -> Component:
    return html.Fieldset([html.Legend(title), *fields])


def _form(catalog: Catalog, shown: Explanation, choices: Choices) -> list[Component]:
    sections = {name: title for name, title in SECTIONS.items() if name not in IMPLIED_SECTIONS}
    ticked = [name for name in sections if name in choices.sections]
    paired, titles = len(shown.study.actors) == 2, catalog.titles()
    both = {"value": "both", "label": "Both agents side by side", "disabled": not paired}
    against = choices.against if choices.against in titles else None
    gone = "The earlier actor in this address is no longer there. Choose another."
    notes = dcc.Textarea(
        id="report-notes",
        value="",
        rows=4,
        persistence=f"{shown.view.study}/{shown.view.agent}",
        persistence_type="session",
    )
    buttons = [
        html.Button(f"Download {kind}", id=f"report-{kind.lower()}", value=f"report.{kind.lower()}")
        for kind in ("PDF", "HTML")
    ]
    kept = f"Up to {MOST_NOTE_CHARACTERS:,} characters. They stay in this tab, not in the address."
    return [
        *_heading(shown),
        _group(
            "Sections",
            html.P("Page one and the provenance are always there.", className="hint"),
            dcc.Checklist(sections, ticked, id="report-sections"),
        ),
        _group(
            "Agents", dcc.Checklist([both], ["both"] * (choices.both and paired), id="report-both")
        ),
        html.Label("Compare with an earlier actor", htmlFor="report-against"),
        dcc.Dropdown(titles, against, id="report-against", placeholder="No comparison"),
        html.P(gone * bool(choices.against and not against), className="caution"),
        html.Label("Your notes", htmlFor="report-notes"),
        notes,
        html.P(kept, className="hint"),
        html.Div(buttons, className="downloads"),
    ]


def register(app: Dash, catalog: Catalog) -> None:
    @app.callback(
        Output("report-form", "children"), Input("report", "id"), State("address", "search")
    )
    def describe(_: str, query: str | None) -> list[Component]:
        try:
            return _form(catalog, explain(*chosen(catalog, query or "")), Choices.read(query or ""))
        except InputError as error:
            return [
                html.H1("There is nothing to report on.", id="report-subject"),
                html.P([f"{error} ", html.A("Choose a view", href="/")]),
            ]

    choices = (Input(f"report-{name}", "value") for name in ("sections", "both", "against"))
    app.clientside_callback(ClientsideFunction("exports", "choose"), *choices)


PAGE = Page("/report", "Report", layout, register)
