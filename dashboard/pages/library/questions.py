"""The options that settle what a file leaves open, as fields. None is answered in advance."""

import re
from collections.abc import Sequence
from typing import Any

from dash.development.base_component import Component

from core.errors import InputError
from core.workspace.intake import Role
from dashboard.pages.library.forms import Form, number_in, parts_of, range_in

_OPTIONS: dict[str, tuple[str, ...]] = {
    "actor": ("activation", "slope", "squash", "action_range", "normalizer"),
    "store": ("normalizer",),
    "log": (
        *("nominal_kv", "voltage_columns", "dates", "timezone"),
        *("decimal", "sheet", "encoding", "gap_value"),
    ),
}
# A label, and either the choices or an example.
_FIELDS: dict[str, tuple[str, dict[str, str] | str]] = {
    "activation": (
        "Activation of the hidden layers",
        {
            "relu": "ReLU",
            "leaky_relu": "LeakyReLU",
            "prelu": "PReLU",
            "relu6": "ReLU6",
            "hardtanh": "Hardtanh",
            "tanh": "Tanh, or another smooth one",
        },
    ),
    "slope": ("Slope of LeakyReLU", "torch's default is 0.01"),
    "squash": (
        "After the last layer",
        {
            "none": "Nothing: the plain output",
            "tanh": "tanh, scaled to the action range",
            "clip": "A clip to the action range",
            "argmax": "argmax: a choice of actions",
        },
    ),
    "action_range": ("Action range", "such as -1.5 to 1.5; several with ;"),
    "normalizer": ("Normaliser of the inputs", {"none": "None: trained on raw inputs"}),
    "nominal_kv": ("Nominal voltage in kV", "such as 20, or V0 = 110; V4 = 20"),
    "voltage_columns": ("Columns that are voltages", "such as North; South"),
    "dates": (
        "Order of dates",
        {"day-first": "Day first: 01/02 is 1 February", "month-first": "Month first: 2 January"},
    ),
    "timezone": ("Time zone", "such as Europe/Berlin, or UTC"),
    "decimal": ("Decimal mark", {",": "Comma: 1,020 is about one", ".": "Point: 1,020 is 1020"}),
    "sheet": ("Sheet", "its name"),
    "encoding": ("Text encoding", "such as cp1252 or utf-16"),
    "gap_value": ("Number that marks a gap", "such as -9999"),
}


def option_fields(form: Form, role: Role, normalizers: Sequence[str]) -> dict[str, Component]:
    found = {}
    for name in _OPTIONS.get(role, ()):
        label, choices = _FIELDS[name]
        if isinstance(choices, str):
            found[name] = form.text(name, label, hint=choices)
        else:
            files = {each: each for each in normalizers if name == "normalizer"}
            found[name] = form.choice(name, label, {"": "Not stated"} | files | choices)
    return found


def asked(form: Form, role: Role, missing: Sequence[str]) -> dict[str, bool]:
    """Whether each field shows without "More options": it is needed, or has been answered."""
    shown = {name: name in missing or bool(form.get(name)) for name in _OPTIONS.get(role, ())}
    if role == "actor":
        shown["slope"] = form.get("activation") == "leaky_relu"
    return shown


def stated_options(form: Form, role: Role) -> dict[str, Any]:
    """As `read_actor`, `load_log` or `load_store` takes them."""
    stated: dict[str, Any] = {n: form.get(n) for n in _OPTIONS.get(role, ()) if form.get(n)}
    slope = stated.pop("slope", "")
    if stated.get("activation") == "leaky_relu":
        if not slope:
            raise InputError("State the slope of LeakyReLU. Unless training set one, it is 0.01.")
        stated["activation"] += f":{number_in('Slope', slope)}"
    if text := stated.get("action_range"):
        stated["action_range"] = [range_in("Action range", each) for each in parts_of(text)]
    if text := stated.get("voltage_columns"):
        stated["voltage_columns"] = parts_of(text)
    if text := stated.get("gap_value"):
        stated["gap_value"] = number_in("Gap", text)
    if text := stated.get("nominal_kv"):
        pairs = (each.rpartition("=") for each in parts_of(text))
        levels = {column.strip(): number_in("Nominal voltage", kv) for column, _, kv in pairs}
        if "" in levels and len(parts_of(text)) > 1:
            raise InputError("Nominal voltage: name each column, as in V0 = 110; V4 = 20.")
        stated["nominal_kv"] = levels.get("", levels)
    return stated


def in_form_words(message: str) -> str:
    """A reader's question without the options' spelling in Python and on the command line."""
    message = re.sub(r"(State \w+ \(--[\w-]+\)): [^;]*;", r"\n\1:", message)
    message = re.sub(r" with the option \w+", " here", message)
    for name, (label, _) in _FIELDS.items():
        message = re.sub(rf"\b{name} \(--[\w-]+\)", f"“{label}”", message)
        if "_" in name:
            message = re.sub(rf"\b{name}\b", f"“{label}”", message)
    return message
