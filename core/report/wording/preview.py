"""What an actor does at three voltages, so that a wrong sign or scale shows before it is kept."""

from dataclasses import dataclass

import numpy as np

from core.actor.network import Actor
from core.actor.signature import Signature
from core.report.ranges import own_range, takes_voltages
from core.report.wording.names import amount, output_name, sign_words
from core.report.wording.numbers import listed, number

VOLTAGES = (0.95, 1.0, 1.05)


@dataclass(frozen=True)
class Preview:
    """`rows` pair a voltage with the action in words. `basis` says where the inputs stood."""

    rows: tuple[tuple[str, str], ...]
    basis: str
    caution: str = ""


def preview(actor: Actor) -> Preview:
    signature = actor.signature
    moved = [takes_voltages(each) for each in signature.inputs]
    if not any(moved):
        return Preview((), "No input is known to be a voltage, so there is no preview.")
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
    caution = ""
    if signature.categories:
        pass
    elif not signature.meaning.stated:
        basis += ". State the action's meaning to read this as reactive power"
    elif (np.diff(actions[[0, -1]], axis=0) * _injection(signature) > 0).any():
        caution = (
            "It gives more Q at 1.05 than at 0.95 p.u., which drives the voltage further off. "
            "Unless it is an attacker, check the sign."
        )
    return Preview(rows, f"{basis}.", caution)


def _injection(signature: Signature) -> int:
    return 1 if signature.meaning.sign == "injects" else -1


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
