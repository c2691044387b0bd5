"""What inputs and actions are called. Until an action's meaning is stated, it is an output."""

import numpy as np

from core.actor.signature import Input, Meaning, Signature
from core.arrays import Bools
from core.report.wording.numbers import number, span
from core.tree.model import Tree


def input_unit(signal: Input) -> str:
    return signal.unit or ("p.u." if signal.kind == "voltage" else "")


def input_title(signal: Input) -> str:
    """As on an axis or a slider. It holds the name too, since the tree's tests use that."""
    named = signal.label not in ("", signal.name)
    title = f"{signal.label}, {signal.name}" if named else signal.name
    return f"{title} ({unit})" if (unit := input_unit(signal)) else title


def near_one(tree: Tree) -> Bools:
    """The inputs that read best around 1.0: voltages in p.u., and unknown ones in that range."""
    box = tree.domain.box
    in_range = (box[:, 0] >= 0.5) & (box[:, 1] <= 1.5)
    return np.array(
        [
            input_unit(each) == "p.u."
            if each.kind == "voltage"
            else each.kind == "unknown" and fits
            for each, fits in zip(tree.signature.inputs, in_range, strict=True)
        ]
    )


def sign_words(meaning: Meaning) -> tuple[str, str] | None:
    """The verbs for a negative and for a positive action, or None until its meaning is stated."""
    if not meaning.stated:
        return None
    down, up = ("lowers Q", "raises Q") if meaning.mode == "step" else ("absorbs", "injects")
    return (down, up) if meaning.sign == "injects" else (up, down)


def action_symbol(signature: Signature, output: int = 0) -> str:
    """The left side of a formula."""
    if not signature.meaning.stated or signature.categories:
        return "output" if len(signature.outputs) == 1 else signature.outputs[output].name
    symbol = "ΔQ" if signature.meaning.mode == "step" else "Q"
    return symbol if len(signature.outputs) == 1 else signature.outputs[output].name


def output_name(signature: Signature, output: int) -> str:
    return signature.outputs[output].label or signature.outputs[output].name


def action_title(signature: Signature, output: int = 0) -> str:
    """As on an axis: Q (Mvar), ΔQ (Mvar) or Output."""
    meaning, own = signature.meaning, signature.outputs[output]
    if signature.categories:
        return own.label or "Chosen action"
    title = ("ΔQ" if meaning.mode == "step" else "Q") if meaning.stated else "Output"
    if len(signature.outputs) > 1:
        title += f", {output_name(signature, output)}"
    # Readers take a positive Q to inject, so only the other convention needs saying.
    flipped = "+ absorbs" if meaning.stated and meaning.sign == "absorbs" else None
    notes = ", ".join(filter(None, [meaning.unit, flipped]))
    return f"{title} ({notes})" if notes else title


def amount(meaning: Meaning, low: float, high: float) -> str:
    """A range of actions: as in "absorbs 0.2 to 1.5 Mvar" where it has one sign and a meaning."""
    words = sign_words(meaning)
    if words is None or low < 0 < high or low == high == 0:
        prefix = "ΔQ " if words and meaning.mode == "step" else ""
        return prefix + span(low, high, meaning.unit)
    verb = words[high > 0] + (" by" if meaning.mode == "step" else "")
    least, most = sorted([abs(low), abs(high)])
    return f"{verb} {span(least, most, meaning.unit)}"


def meaning_facts(meaning: Meaning) -> list[tuple[str, str]]:
    """What has been stated about the action, and what has not."""
    modes = {"setpoint": "a setpoint", "step": "a step, added to the last setpoint"}
    words = sign_words(meaning)
    facts = [
        ("Unit", meaning.unit or "not stated"),
        ("A positive action", words[1] if words else meaning.sign or "not stated"),
        ("The action is", modes.get(meaning.mode or "", "not stated")),
    ]
    if meaning.step_limit is not None:
        facts.append(("Step limit", number(meaning.step_limit, meaning.unit)))
    if meaning.device_limit is not None:
        facts.append(("Device limit", span(*meaning.device_limit, meaning.unit)))
    return facts


def domain_facts(tree: Tree) -> list[tuple[str, str]]:
    """Each input's bounds, with every digit that was given, and then the conditions."""
    facts = [
        (input_title(each), " to ".join(dict.fromkeys(number(end, digits=12) for end in bounds)))
        for each, bounds in zip(tree.signature.inputs, tree.domain.box, strict=True)
    ]
    return facts + [("Only where", text) for text in tree.domain.conditions]
