"""The list of properties, each with its verdict, and what is known about the chosen one."""

from dataclasses import replace

from dash import dcc, html
from dash.development.base_component import Component

from core.errors import InputError
from core.proof.claims import Holds
from core.proof.properties import forms
from core.report.checklist import Entry, form_of
from core.report.wording import proofs
from dashboard.pages.verify.model import Verification, checklist
from dashboard.panels.part import Part, Updates
from dashboard.panels.verdicts import badge, row_button
from dashboard.panels.widgets import button, control, named, panel
from dashboard.proving import State, explain_link

DOWNLOAD = "/verify/properties.toml"
_MOST_STEPS = 3


def layout() -> Component:
    adding = dcc.Dropdown(
        id=control("add"),
        placeholder="Add a property…",
        clearable=False,
        searchable=False,
        maxHeight=340,
    )
    heading = [
        html.H2("Properties"),
        html.Span(id="verify-saved", className="hint", role="status"),
        html.Div(named("Add a property", adding), className="adding"),
        button("Save", "save", {"id": "verify-save", "title": "Save the list and the domain"}),
        button("Revert", "revert", {"id": "verify-revert"}),
        html.A("TOML", id="verify-download", title="Download the list", className="download"),
    ]
    return panel("verify-properties", heading, html.Ol(id="verify-list", className="rows answer"))


def _templates(state: State) -> Updates:
    options = [
        {
            "label": each["title"] + " (does not apply)" * bool(each["refusal"]),
            "value": each["template"],
        }
        for each in forms(state.study.actors[state.view.agent].signature)
    ]
    return [(control("add"), {"options": options})]


def _saving(state: State) -> Updates:
    saved = state.saved
    try:
        now = checklist(state).to_dict()
    except InputError:
        now = None
    same = saved is not None and saved.to_dict() == now
    words = "Saved with the study" if same else "Changed since saved" if saved else "Not saved"
    return [
        (control("add"), {"value": None}),
        ("verify-saved", {"children": words}),
        ("verify-revert", {"disabled": same or not (saved or "properties" in state.own)}),
        (
            "verify-download",
            {"href": f"{DOWNLOAD}?{state.query}", "hidden": not (now and now["properties"])},
        ),
    ]


def _title(worked: Verification, entry: Entry) -> str:
    if entry.claim:
        return entry.claim.sentence
    try:
        return str(form_of(worked.plain.actor.signature, entry.requirement["template"])["title"])
    except InputError:
        return "An unknown template"


def _links(worked: Verification, entry: Entry) -> list[Component]:
    view = worked.view.selecting()
    links: list[Component] = []
    if entry.result and entry.result.worst:
        at = explain_link(view.selecting(point=entry.result.worst.input))
        links.append(html.A("Explain this case", href=at))
    if isinstance(entry.claim, Holds):
        formula = " ".join(entry.claim.formula.split())
        kept = {"Explain only where it holds": formula}
        if entry.verdict == "violated":
            kept["only where it is violated"] = f"not ({formula})"
        for words, text in kept.items():
            narrowed = replace(view, conditions=(*view.conditions, text), held=(), zoom=())
            links.append(html.A(words, href=explain_link(narrowed)))
    return links


def _extent(worked: Verification) -> list[Component]:
    breach, record = worked.breach, worked.plain.record
    if breach is None:
        return []
    logged = 0 if record is None else len(record.seen)
    text = proofs.extent_sentence(
        breach.share, breach.cells is not None, len(breach.places), logged
    )
    view = replace(worked.view, held=(), zoom=())
    steps = [
        html.A(record.when(place), href=explain_link(view.selecting(step=int(record.rows[place]))))
        for place in breach.places[:_MOST_STEPS]
        if record
    ]
    more = ["…"] * (len(breach.places) > _MOST_STEPS)
    return [html.P([text, *steps, *more], className="links")]


def _row(worked: Verification, place: int, entry: Entry) -> Component:
    signature, chosen = worked.plain.actor.signature, place == worked.focus
    margin, notes = "", [entry.problem]
    if entry.claim and entry.result:
        margin = proofs.margin_text(signature, entry.claim, entry.result)
        notes = [proofs.worst_sentence(signature, entry.claim, entry.result), entry.result.reason]
    head = [
        badge(entry.verdict),
        html.Span(_title(worked, entry)),
        html.Span(margin, className="margin"),
    ]
    body: list[Component] = [
        html.P(" ".join(filter(None, notes)), className="problem" if entry.problem else "")
    ]
    if chosen:
        body += [*_extent(worked), html.P(_links(worked, entry), className="links")]
    choose = row_button(head, "focus", place, chosen)
    return html.Li([choose, *body], className="chosen" * chosen)


def _rows(worked: Verification) -> Updates:
    rows = [_row(worked, *each) for each in enumerate(worked.entries)]
    return [
        ("verify-list", {"children": rows or html.Li("The list is empty. Add a property above.")})
    ]


CONTROLS = (Part("templates", _templates), Part("saving", _saving, stamped=False))
RESULTS = (Part("properties", _rows, lambda worked: worked.basis),)
