"""The form for what an actor's inputs and actions mean, and the preview that checks it."""

from dataclasses import replace
from typing import Any

from dash import html
from dash.development.base_component import Component

from core.actor.load import load_actor
from core.actor.network import Actor
from core.actor.signature import Meaning, Signature
from core.errors import InputError
from core.report.wording.preview import preview
from dashboard.pages.library.forms import Form, action, fields, number_in, range_in

_MODES = {"": "Not stated", "setpoint": "A setpoint for Q", "step": "A step from the last Q"}
_SIGNS = {
    "": "Not stated",
    "injects": "Injects, or is added to Q",
    "absorbs": "Absorbs, or is subtracted from Q",
}
_KINDS = {"unknown": "Not stated", "voltage": "A voltage", "other": "Not a voltage"}


def signal_fields(form: Form, signature: Signature) -> list[Component]:
    held = _meaning_texts(signature.meaning)
    meaning = fields(
        form.choice("mode", "The action is", _MODES, held["mode"]),
        form.choice("sign", "A positive action", _SIGNS, held["sign"]),
        form.text("unit", "Unit of the action", held["unit"], "such as Mvar"),
        form.text("step_limit", "Step limit, which clips it", held["step_limit"], "none"),
        form.text("device_limit", "Device limit", held["device_limit"], "such as -2 to 2"),
    )
    rows = []
    for index, each in enumerate(signature.inputs):
        own, which = form.under(f"in{index}"), f"Input {index + 1}"
        rows.append(
            fields(
                own.text("name", f"{which}: name in formulas", each.name),
                own.text("label", f"{which}: label", each.label, "such as Hospital"),
                own.choice("kind", f"{which}: kind", _KINDS, each.kind),
                own.text("unit", f"{which}: unit", each.unit),
            )
        )
    outputs = [
        form.under(f"out{index}").text("name", f"Output {index + 1}: name in formulas", each.name)
        for index, each in enumerate(signature.outputs)
    ]
    heading = [html.H3("Inputs and outputs"), action("All inputs are voltages in p.u.", "voltages")]
    return [
        *([] if signature.categories else [html.H3("What the action means"), meaning]),
        html.Div(heading, className="heading"),
        html.Div([*rows, fields(*outputs)], className="signals"),
    ]


def stated_signature(form: Form, signature: Signature) -> Signature:
    """`signature` with what the form holds; fields that were never shown change nothing."""

    def edited(signal: Any, own: Form, standard: str, names: tuple[str, ...]) -> Any:
        texts = {name: own.get(name, getattr(signal, name)) for name in names}
        return replace(signal, **texts | {"name": texts["name"] or standard})

    inputs = tuple(
        edited(each, form.under(f"in{index}"), f"obs_{index}", ("name", "label", "kind", "unit"))
        for index, each in enumerate(signature.inputs)
    )
    outputs = tuple(
        edited(each, form.under(f"out{index}"), f"act_{index}", ("name",))
        for index, each in enumerate(signature.outputs)
    )
    return replace(signature, inputs=inputs, outputs=outputs, meaning=_meaning(form, signature))


def stated_actor(form: Form, actor: Actor) -> Actor:
    """The actor as it is imported: unlike the rest of the form, a step limit changes it."""
    meaning = _meaning(form, actor.signature)
    actor = load_actor(actor, step_limit=meaning.step_limit) if meaning.step_limit else actor
    return replace(actor, signature=stated_signature(form, actor.signature))


def preview_of(actor: Actor, name: str) -> Component:
    shown = preview(actor, name)
    rows = [html.Div([html.Dt(voltage), html.Dd(does)]) for voltage, does in shown.rows]
    notes = [html.P(shown.basis, className="small"), html.P(shown.caution, className="caution")]
    return html.Div([html.Dl(rows), *notes], className="preview")


def _meaning_texts(meaning: Meaning) -> dict[str, str]:
    """With every digit, so that an untouched field reads back to the same number."""
    return {
        "unit": meaning.unit or "",
        "sign": meaning.sign or "",
        "mode": meaning.mode or "",
        "step_limit": str(meaning.step_limit or ""),
        "device_limit": " to ".join(map(str, meaning.device_limit or ())),
    }


def _meaning(form: Form, signature: Signature) -> Meaning:
    if signature.categories:  # the form has no such fields, but may remember earlier answers
        return signature.meaning
    held = _meaning_texts(signature.meaning)
    stated: dict[str, Any] = {name: form.get(name, text) or None for name, text in held.items()}
    if stated["step_limit"]:
        if stated["mode"] == "setpoint":
            raise InputError("A setpoint has no step limit. Choose a step, or clear the limit.")
        stated.update(step_limit=number_in("Step limit", stated["step_limit"]), mode="step")
    if stated["device_limit"]:
        stated["device_limit"] = range_in("Device limit", stated["device_limit"])
    return Meaning(**stated)
