"""The fields of the chosen property."""

from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from core.errors import InputError
from core.report.checklist import field_text, form_of
from dashboard.pages.verify.model import Verification
from dashboard.panels.part import Part, Updates
from dashboard.panels.verdicts import labelled
from dashboard.panels.widgets import button, control

_VOLTAGES = {
    "all": "every voltage",
    "any": "any voltage",
    "mean": "the mean voltage",
    "each": "each on its own",
    "together": "all together",
}


def layout() -> Component:
    return html.Section(id="verify-form", className="result")


def _form(worked: Verification) -> dict[str, Any] | None:
    """The template's form, with each field's id and present value, less those with no choice."""
    entry, signature = worked.entry, worked.plain.actor.signature
    if entry is None:
        return None
    try:
        form = form_of(signature, entry.requirement["template"])
    except InputError:
        return {"title": "An unknown template", "template": "", "fields": []}
    own = {f"act_{i}": each.name for i, each in enumerate(signature.outputs)}
    own |= {f"obs_{i}": each.name for i, each in enumerate(signature.inputs)}
    fields = []
    for each in form["fields"]:
        text = field_text(entry.requirement.get(each["name"], each["default"]))
        value = own.get(text, text) if each["choices"] else text
        if len(each["choices"]) != 1:
            fields.append(
                each | {"id": control("fill", f"{worked.focus}:{each['name']}"), "value": value}
            )
    return form | {"fields": fields}


def _field(field: dict[str, Any]) -> Component:
    label = field["label"] + f" ({field['unit']})" * bool(field["unit"])
    given = {"id": field["id"], "value": field["value"]}
    if field["choices"]:
        options = [{"label": _VOLTAGES.get(each, each), "value": each} for each in field["choices"]]
        return labelled(label, dcc.Dropdown(options, clearable=False, searchable=False, **given))
    made = labelled(label, dcc.Input(debounce=True, autoComplete="off", spellCheck=False, **given))
    return html.Div(made, className="wide") if field["kind"] in ("text", "points") else made


def _render(worked: Verification) -> Updates:
    form = _form(worked)
    if form is None:
        return [
            (
                "verify-form",
                {"children": html.P("Choose a property to change it.", className="small")},
            )
        ]
    names = ", ".join(worked.plain.actor.signature.names)
    hints = {
        "formula": f"Use {names}, with and, or, not and implies. Enter checks it.",
        "curve": "Write each point as voltage:Q, parted by semicolons.",
    }
    heading = html.Div(
        [html.H2(form["title"]), button("Remove", "remove", value=worked.focus)],
        className="heading",
    )
    hint = html.P(hints.get(form["template"]), className="small")
    return [("verify-form", {"children": [heading, *map(_field, form["fields"]), hint]})]


def _values(worked: Verification) -> Updates:
    return [
        (each["id"], {"value": each["value"]}) for each in (_form(worked) or {}).get("fields", ())
    ]


def _basis(worked: Verification) -> object:
    return worked.focus, worked.entry and worked.entry.requirement["template"]


RESULTS = (Part("form", _render, _basis), Part("form values", _values, stamped=False))
