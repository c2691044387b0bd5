"""Sentences for hidden strategies, failed sensors and rows outside the domain."""

from collections.abc import Sequence

import numpy as np

from core.actor.signature import Signature
from core.arrays import Floats
from core.proof.findings.outside import OutsideRows, SensorFailure
from core.proof.findings.search import FAR_VOLTAGE, Finding, HiddenStrategies
from core.report.wording.names import amount, input_unit, output_name, sign_words
from core.report.wording.numbers import counted, listed, number, percent, span

_TITLES = {
    "wrong way": "Pushes the wrong way",
    "steep": "Extreme slope",
    "unlike the log": "Unlike the log",
}

REACH_WORDS = {
    "peak": "Within the grid's reach, on the linear model",
    "part": "The peak is out of the grid's reach, but not all of its rules, on the linear model",
    "none": "Out of the grid's reach, on the linear model",
}


def closed(text: str) -> str:
    """With one full stop, also after "p.u."."""
    return text.removesuffix(".") + "."


def finding_title(finding: Finding) -> str:
    return ", ".join([_TITLES[finding.kind], *(_TITLES[kind].lower() for kind in finding.also)])


def does(signature: Signature, low: float, high: float | None = None) -> str:
    """A verb phrase: "injects 1.5 Mvar", "outputs −0.2 to 0.4"."""
    low, high = float(low), float(low if high is None else high)
    if signature.categories:
        return f"chooses {listed(signature.categories[round(low) : round(high) + 1], 'or')}"
    text = amount(signature.meaning, low, high)
    has_verb = sign_words(signature.meaning) and not (low < 0 < high or low == high == 0)
    return text if has_verb else f"outputs {text}"


def _name(signature: Signature, axis: int) -> str:
    return signature.inputs[axis].label or signature.inputs[axis].name


def place_text(signature: Signature, point: Sequence[float] | Floats, most: int = 4) -> str:
    pairs = enumerate(zip(signature.inputs, point, strict=True))
    return listed(
        [f"{_name(signature, i)} at {number(v, input_unit(s))}" for i, (s, v) in pairs], most=most
    )


def finding_sentence(signature: Signature, finding: Finding) -> str:
    action, place = does(signature, finding.action), place_text(signature, finding.point)
    if finding.kind == "wrong way":
        side = "or above" if finding.usual > 1 else "or below"
        text = (
            f"With every voltage at {number(finding.usual, 'p.u.')} {side}, it {action} ({place})."
        )
    elif finding.kind == "steep":
        widths = np.ptp(finding.box, axis=1)
        axis = int(np.argmax(np.abs(finding.figure) * widths))
        per = input_unit(signature.inputs[axis]) or "unit"
        slope = number(finding.figure[axis], signature.meaning.unit, digits=3)
        swing = span(*finding.action_range, signature.meaning.unit)
        text = (
            f"Around {place}, the action spans {swing}"
            f" at a slope of {slope} per {per} of {_name(signature, axis)}, "
            f"{number(finding.usual, digits=2)} times the usual."
        )
    else:
        nearby = does(signature, finding.usual)
        text = f"With {place}, it {action}; at the nearest logged observation it {nearby}."
    if len(signature.outputs) > 1:
        text = f"{output_name(signature, finding.output)}: {text}"
    size = f"{counted(len(finding.nodes), 'rule')} on {percent(finding.share)} of the domain"
    return f"{text} This lies within {size}."


def far_note(signature: Signature) -> str:
    if any(each.kind == "voltage" for each in signature.inputs):
        return f"No logged step had all voltages within {FAR_VOLTAGE} p.u. of this point."
    return "No logged step came near this point."


def strategies_sentence(result: HiddenStrategies) -> str:
    if result.unsearched:
        return f"Hidden strategies were not searched for: {result.unsearched}."
    if result.log_is_everything:
        return (
            "The logged strategy is the whole strategy, proven: every rule and every action in "
            "this domain occurs in the log."
        )
    count = len(result.findings) + result.left_out
    areas = counted(count, "area") if count else "no area"
    if not result.logged_rows:
        return f"With no logged step in the domain to hold it against, {areas} stood out."
    unlogged = (
        f"Rules that the log never used cover {percent(result.unlogged_share)} of the domain."
    )
    return f"The search found {areas} of behaviour that the log never showed. {unlogged}"


def failure_sentence(signature: Signature, failure: SensorFailure, output: int = 0) -> str:
    others = " and the other inputs are as usual" if len(signature.inputs) > 1 else ""
    text = (
        f"If {_name(signature, failure.input)} reads 0{others}, it "
        f"{does(signature, failure.action[output])}, where it otherwise "
        f"{does(signature, failure.usual_action[output])}."
    )
    if failure.bounds is None or not others:
        return text
    scope = "" if failure.exact else " at most"
    return f"{text} Over all their bounds it{scope} {does(signature, *failure.bounds[output])}."


def actions_text(signature: Signature, actions: Sequence[float] | Floats) -> str:
    """A verb phrase for all outputs."""
    if len(actions) == 1:
        return does(signature, actions[0])
    return listed(
        [f"{does(signature, v)} ({output_name(signature, i)})" for i, v in enumerate(actions)]
    )


def point_sentence(
    signature: Signature, point: Sequence[float] | Floats, actions: Sequence[float] | Floats
) -> str:
    return f"With {place_text(signature, point)}, it {actions_text(signature, actions)}."


def outside_sentence(outside: OutsideRows) -> str:
    if not len(outside.rows):
        return "No logged step lies outside the domain."
    verb = "lies" if len(outside.rows) == 1 else "lie"
    steps = counted(len(outside.rows), "logged step")
    return f"{steps} {verb} outside the domain, where nothing is proven."
