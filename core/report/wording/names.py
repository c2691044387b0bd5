"""What inputs and actions are called. Until an action's meaning is stated, it is an output."""

from core.actor.signature import Input, Meaning, Signature
from core.arrays import Bools
from core.report.wording.numbers import number, span
from core.tree.model import Tree
from core.tree.simplify.natural import around_one


def input_unit(signal: Input) -> str:
    return signal.unit or ("p.u." if signal.kind == "voltage" else "")


def input_title(signal: Input) -> str:
    """As on an axis or a slider. It holds the name too, since the tree's tests use that."""
    named = signal.label not in ("", signal.name)
    title = f"{signal.label}, {signal.name}" if named else signal.name
    return f"{title} ({unit})" if (unit := input_unit(signal)) else title


def near_one(tree: Tree) -> Bools:
    """The inputs that read best around 1.0: voltages in p.u., and unknown ones in that range."""
    return around_one(tree.signature, tree.domain.box)


def sign_words(meaning: Meaning) -> tuple[str, str] | None:
    """The verbs for a negative and for a positive action, or None until its meaning is stated."""
    if not meaning.stated:
        return None
    down, up = ("lowers Q", "raises Q") if meaning.mode == "step" else ("absorbs", "injects")
    return (down, up) if meaning.sign == "injects" else (up, down)


def is_flipped(meaning: Meaning) -> bool:
    """Q is what is injected, so the output of an actor that counts absorption is −Q, or −ΔQ."""
    return meaning.stated and meaning.sign == "absorbs"


def _quantity(meaning: Meaning) -> str:
    return "ΔQ" if meaning.mode == "step" else "Q"


def output_quantity(meaning: Meaning) -> str:
    """What the output is on the grid, once its meaning is stated."""
    return "−" * is_flipped(meaning) + _quantity(meaning)


def signed_span(meaning: Meaning, low: float, high: float) -> str:
    """A range of actions without a verb. Readers take a positive number to inject."""
    if is_flipped(meaning):
        return f"{_quantity(meaning)} {span(0.0 - high, 0.0 - low, meaning.unit)}"
    return span(low, high, meaning.unit)


def action_symbol(signature: Signature, output: int = 0) -> str:
    """The left side of a formula."""
    if not signature.meaning.stated or signature.categories:
        return "output" if len(signature.outputs) == 1 else signature.outputs[output].name
    symbol = output_quantity(signature.meaning)
    if len(signature.outputs) == 1:
        return symbol
    name = signature.outputs[output].name
    return f"{name} = {symbol}" if is_flipped(signature.meaning) else name


def output_name(signature: Signature, output: int) -> str:
    return signature.outputs[output].label or signature.outputs[output].name


def action_title(signature: Signature, output: int = 0) -> str:
    """As on an axis: Q (Mvar), ΔQ (Mvar) or Output."""
    meaning, own = signature.meaning, signature.outputs[output]
    if signature.categories:
        return own.label or "Chosen action"
    title = output_quantity(meaning) if meaning.stated else "Output"
    if len(signature.outputs) > 1:
        title += f", {output_name(signature, output)}"
    # Readers take a positive Q to inject, so only the other convention needs saying.
    words = sign_words(meaning)
    flipped = f"+ {words[1]}" if words and is_flipped(meaning) else None
    notes = ", ".join(filter(None, [meaning.unit, flipped]))
    return f"{title} ({notes})" if notes else title


def amount(meaning: Meaning, low: float, high: float) -> str:
    """A range of actions: as in "absorbs 0.2 to 1.5 Mvar" where it has one sign and a meaning."""
    words = sign_words(meaning)
    if words is None or low < 0 < high or low == high == 0:
        prefix = "ΔQ " if words and meaning.mode == "step" and not is_flipped(meaning) else ""
        return prefix + signed_span(meaning, low, high)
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
