"""Properties as plain dicts, such as {"template": "slope", "limit": 50}, and their files."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from numbers import Real
from pathlib import Path
from typing import Any

import tomlkit

from core.actor.signature import Signature
from core.errors import InputError
from core.limits import check_file_size
from core.proof.claims import Claim
from core.proof.phrases import Phrases
from core.proof.templates import IEEE_1547, TEMPLATES, Field

Property = Mapping[str, Any]
Requirement = str | Property

MAX_BYTES = 1_000_000
MAX_POINTS = 12


def _number(field: Field, value: Any) -> float:
    if isinstance(value, bool) or not (isinstance(value, Real) and value < 1e50) or value <= -1e50:
        raise InputError(f"{field.name} is {value!r}; give a number with a decimal point.")
    if field.kind == "size" and float(value) < 0:
        raise InputError(f"{field.name} is {value}; give zero or more.")
    return float(value) + 0.0


def _checked(field: Field, value: Any) -> Any:
    if value is None:
        raise InputError(f"{field.name} is missing; give it a value.")
    if field.kind in ("number", "size"):
        return _number(field, value)
    if field.kind == "points":
        listed = isinstance(value, list | tuple) and 2 <= len(value) <= MAX_POINTS
        if not (listed and all(isinstance(p, list | tuple) and len(p) == 2 for p in value)):
            raise InputError(f"Give points as 2 to {MAX_POINTS} pairs: [[0.95, 1], [1.05, -1]].")
        return [[_number(field, each) for each in pair] for pair in value]
    if not isinstance(value, str):
        raise InputError(f"{field.name} is {value!r}; give it as text.")
    return value


def completed(requirement: Requirement) -> dict[str, Any]:
    """The property with checked values and every default filled in. Text is a typed formula."""
    if isinstance(requirement, str):
        requirement = {"formula": requirement}
    if not isinstance(requirement, Mapping):
        raise InputError('Give a requirement as a formula, such as "act_0 <= 1.2", or a property.')
    given = dict(requirement)
    name = given.pop("template", "formula" if "formula" in given else None)
    if not isinstance(name, str) or name not in TEMPLATES:
        raise InputError(f"template is {name!r}; choose one of {', '.join(TEMPLATES)}.")
    fields = {field.name: field for field in TEMPLATES[name].fields}
    if unknown := [key for key in given if key not in fields]:
        raise InputError(f"{name} has no field {unknown[0]!r}; it has {', '.join(fields)}.")
    values = {key: _checked(field, given.get(key, field.default)) for key, field in fields.items()}
    return {"template": name, **values}


def _choices(field: Field, signature: Signature) -> list[str]:
    signals = {"voltage": signature.inputs, "output": signature.outputs}.get(field.kind, ())
    return [*field.choices, *(each.name for each in signals)]  # type: ignore[attr-defined]


def claim_of(requirement: Requirement, signature: Signature) -> Claim:
    """What the property says about this policy. Its `sentence` says so in words."""
    values = completed(requirement)
    name = values.pop("template")
    if signature.categories and name not in ("range", "formula"):
        raise InputError(
            "This policy picks one of several choices, which have no size or direction. "
            "Type a formula on the choice's index, such as act_0 != 2."
        )
    for field in TEMPLATES[name].fields:
        choices = _choices(field, signature)
        prefix = "obs" if field.kind == "voltage" else "act"
        standard = [f"{prefix}_{i}" for i in range(len(choices) - len(field.choices))]
        if choices and values[field.name] not in choices + standard:
            raise InputError(
                f"{field.name} is {values[field.name]!r}; choose {', '.join(choices)}."
            )
    chosen = values.pop("output", "act_0")
    output = next(
        i for i, each in enumerate(signature.outputs) if chosen in (each.name, f"act_{i}")
    )
    return TEMPLATES[name].claim(Phrases(signature, output, values.pop("voltage", "")), **values)


def forms(signature: Signature) -> list[dict[str, Any]]:
    """Per template, all that a form needs; `refusal` says why it does not suit this policy."""
    meaning = signature.meaning
    low, high = signature.outputs[0].range or (-1.0, 1.0)
    rated = max(map(abs, meaning.device_limit or (low, high)))
    points = [[voltage, round(share * rated, 9)] for voltage, share in IEEE_1547]
    suggested = {"low": low, "high": high, "rated": rated, "points": points}
    suggested["formula"] = f"{signature.outputs[0].name} <= {high}"
    described = []
    for name, template in TEMPLATES.items():
        fields = []
        for field in template.fields:
            default = suggested[field.name] if field.default is None else field.default
            fields.append(
                asdict(field)
                | {
                    "unit": field.unit.format(action=meaning.unit or "output"),
                    "default": signature.outputs[0].name if field.kind == "output" else default,
                    "choices": _choices(field, signature),
                }
            )
        try:
            claim_of(
                {"template": name, **{str(f["name"]): f["default"] for f in fields}}, signature
            )
            refusal = ""
        except InputError as error:
            refusal = str(error)
        title = (meaning.mode == "step" and template.step_title) or template.title
        described.append({"template": name, "title": title, "fields": fields, "refusal": refusal})
    return described


def properties_to_toml(properties: Sequence[Requirement]) -> str:
    return tomlkit.dumps({"property": [completed(each) for each in properties]})


def properties_from_toml(text: str) -> list[dict[str, Any]]:
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"The property list is not valid TOML: {error}.") from error
    entries = document.pop("property", None)
    if document or not isinstance(entries, list):
        raise InputError("A property list holds only tables that each start with [[property]].")
    properties = []
    for place, entry in enumerate(entries, start=1):
        try:
            properties.append(completed(entry))
        except InputError as error:
            raise InputError(f"Property {place}: {error}") from error
    return properties


def save_properties(properties: Sequence[Requirement], path: str | Path) -> None:
    Path(path).write_text(properties_to_toml(properties), encoding="utf-8")


def load_properties(path: str | Path) -> list[dict[str, Any]]:
    check_file_size(path, MAX_BYTES)
    return properties_from_toml(Path(path).read_text(encoding="utf-8-sig", errors="replace"))
