"""An agent's list of properties: the one it starts with, the one that is saved, and its results."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.actor.network import Actor
from core.actor.signature import Signature
from core.errors import InputError
from core.proof.claims import Claim
from core.proof.properties import Property, claim_of, completed, forms
from core.proof.result import Result
from core.report.attempts import Check
from core.report.ranges import Box, takes_voltages
from core.report.view import View, read_number

MOST_PROPERTIES = 30
_USUAL = ("never_injects", "never_absorbs", "never_rises")
_MOST_RANGES = 4


@dataclass(frozen=True)
class Checklist:
    """What is saved per agent. A property is only as good as its domain, so that is saved too."""

    box: Box
    conditions: tuple[str, ...]
    properties: tuple[Property, ...]

    def to_dict(self) -> dict[str, Any]:
        properties = [completed(each) for each in self.properties]
        return {"box": self.box, "conditions": self.conditions, "properties": properties}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Checklist":
        box = tuple((float(low), float(high)) for low, high in fields["box"])
        return cls(box, tuple(fields["conditions"]), tuple(fields["properties"]))


@dataclass(frozen=True, eq=False)
class Entry:
    """A property with its result, or with the `problem` for which it was not checked."""

    requirement: Property
    claim: Claim | None = None
    attempt: Check | None = None
    result: Result | None = None
    problem: str = ""

    @property
    def verdict(self) -> str:
        return "not checked" if self.result is None else self.result.verdict


def entry_of(actor: Actor, view: View, requirement: Property) -> Entry:
    try:
        claim = claim_of(requirement, actor.signature)
        attempt = Check(actor, view.box, view.conditions, completed(requirement))
        return Entry(requirement, claim, attempt, attempt.result())
    except InputError as error:
        return Entry(requirement, problem=str(error))


def form_of(signature: Signature, template: object) -> dict[str, Any]:
    for form in forms(signature):
        if form["template"] == template:
            return form
    raise InputError(f"There is no template {str(template)[:40]!r}. Choose one from the list.")


def suggested(signature: Signature, template: str) -> dict[str, Any]:
    """A template, filled in with its defaults."""
    fields = form_of(signature, template)["fields"]
    return {"template": template} | {each["name"]: each["default"] for each in fields}


def usual_properties(actor: Actor) -> tuple[Property, ...]:
    """The actuator's range, and what is asked of any voltage controller, as far as it applies.

    An actor that picks an action gets none: that its pick is in range would say nothing.
    """
    signature, listed = actor.signature, []
    if signature.categories:
        return ()
    for output, limits in zip(signature.outputs[:_MOST_RANGES], actor.limits, strict=False):
        low, high = output.range or limits.tolist()
        if np.isfinite([low, high]).all():
            listed.append({"template": "range", "low": low, "high": high, "output": output.name})
    if any(map(takes_voltages, signature.inputs)):
        usable = [each["template"] for each in forms(signature) if not each["refusal"]]
        listed += [suggested(signature, name) for name in _USUAL if name in usable]
    return tuple(map(completed, listed or [suggested(signature, "range")]))


def read_field(kind: str, text: str) -> Any:
    """A form's text as a value. What cannot be read stays as typed, for the check to point at."""
    try:
        if kind == "points":
            pairs = text.split(";") if ";" in text else text.split(",")
            return [[*map(read_number, pair.split(":"))] for pair in pairs if pair.strip()]
        return read_number(text) if kind in ("number", "size") else text
    except InputError:
        return text


def field_text(value: object) -> str:
    if isinstance(value, list | tuple):
        nested = any(isinstance(each, list | tuple) for each in value)
        return ("; " if nested else ":").join(map(field_text, value))
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def write_properties(properties: Sequence[Property]) -> str:
    return json.dumps(properties, separators=(",", ":"), ensure_ascii=False)


def read_properties(text: str) -> tuple[Property, ...]:
    """The inverse of `write_properties`. Each entry's values are for its check to judge."""
    try:
        listed = json.loads(text)
    except (ValueError, RecursionError):
        listed = None
    if not (isinstance(listed, list) and all(isinstance(each, dict) for each in listed)):
        raise InputError("The address has a wrong list of properties.")
    return limited([{"template": "formula"} | each for each in listed])


def limited(properties: Sequence[Property]) -> tuple[Property, ...]:
    if len(properties) > MOST_PROPERTIES:
        raise InputError(f"A list holds up to {MOST_PROPERTIES} properties. Remove one first.")
    return tuple(properties)
