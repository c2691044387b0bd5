"""What an actor does at three voltages, so that a wrong sign or scale shows before it is kept."""

import re
from dataclasses import dataclass

import numpy as np

from core.actor.network import Actor
from core.actor.signature import Input, Signature
from core.report.ranges import own_range
from core.report.wording.names import amount, input_unit, output_name, sign_words
from core.report.wording.numbers import listed, number

VOLTAGES = (0.95, 1.0, 1.05)
_BACKWARDS = "It gives more Q at 1.05 than at 0.95 p.u., which drives the voltage further off."


@dataclass(frozen=True)
class Preview:
    """`rows` pair a voltage with the action in words. `basis` says where the inputs stood."""

    rows: tuple[tuple[str, str], ...]
    basis: str
    caution: str = ""


def preview(actor: Actor, name: str = "") -> Preview:
    """An actor whose `name` says that it attacks is meant to drive the voltage off."""
    signature = actor.signature
    moved = [_may_be_per_unit(each) for each in signature.inputs]
    if not any(moved):
        return Preview((), "No input is known to be a voltage in p.u., so there is no preview.")
    middle = [sum(own_range(each)) / 2 for each in signature.inputs]
    actions = actor.predict([np.where(moved, voltage, middle) for voltage in VOLTAGES])
    rows = tuple(
        (f"At {voltage:.2f} p.u.", _does(signature, action.tolist()))
        for voltage, action in zip(VOLTAGES, actions, strict=True)
    )
    inputs = list(zip(signature.inputs, moved, middle, strict=True))
    basis = f"With {listed([each.name for each, moves, _ in inputs if moves])} at that voltage"
    if held := [
        f"{each.name} = {number(at, each.unit)}" for each, moves, at in inputs if not moves
    ]:
        basis += f", and {listed(held)}"
    if any(moves and each.kind == "unknown" for each, moves, _ in inputs):
        basis += ". Inputs of no stated kind are taken for voltages here"
    if signature.categories:
        return Preview(rows, f"{basis}.")
    if not signature.meaning.stated:
        return Preview(rows, f"{basis}. The action's meaning is not stated.")
    rise = (actions[-1] - actions[0]) * (1 if signature.meaning.sign == "injects" else -1)
    role = re.search("attack|defen", name.lower())
    if not (rise > 0).any() or (role and role[0] == "attack"):
        return Preview(rows, f"{basis}.")
    advice = "Check the sign." if role else "Unless it is an attacker, check the sign."
    return Preview(rows, f"{basis}.", f"{_BACKWARDS} {advice}")


def _may_be_per_unit(each: Input) -> bool:
    low, high = own_range(each)
    fits = each.kind == "unknown" and 0 <= low <= VOLTAGES[0] and high >= VOLTAGES[-1]
    return (each.kind == "voltage" or fits) and input_unit(each) in ("", "p.u.", "pu")


def _does(signature: Signature, action: list[float]) -> str:
    if signature.categories:
        return f"chooses {signature.categories[int(action[0])]}"
    meaning = signature.meaning
    texts = [
        amount(meaning, value, value)
        if sign_words(meaning)
        else f"output {number(value, meaning.unit)}"
        for value in action
    ]
    if len(texts) == 1:
        return texts[0]
    return "; ".join(f"{output_name(signature, i)}: {text}" for i, text in enumerate(texts))
