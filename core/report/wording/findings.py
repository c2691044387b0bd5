"""Sentences for hidden strategies, failed sensors and rows outside the domain."""

import numpy as np

from core.actor.signature import Signature
from core.arrays import Floats
from core.proof.findings.outside import SensorFailure
from core.proof.findings.search import FAR_VOLTAGE, Finding, HiddenStrategies
from core.report.wording.names import amount, input_unit, output_name, sign_words
from core.report.wording.numbers import counted, listed, number, percent, span

_TITLES = {
    "wrong way": "Pushes the wrong way",
    "steep": "Extreme slope",
    "unlike the log": "Unlike the log",
}


def finding_title(finding: Finding) -> str:
    return ", ".join([_TITLES[finding.kind], *(_TITLES[kind].lower() for kind in finding.also)])


def _does(signature: Signature, low: float, high: float | None = None) -> str:
    """A verb phrase: "injects 1.5 Mvar", "outputs −0.2 to 0.4"."""
    low, high = float(low), float(low if high is None else high)
    if signature.categories:
        return f"chooses {listed(signature.categories[round(low) : round(high) + 1], 'or')}"
    text = amount(signature.meaning, low, high)
    has_verb = sign_words(signature.meaning) and not (low < 0 < high or low == high == 0)
    return text if has_verb else f"outputs {text}"


def _name(signature: Signature, axis: int) -> str:
    return signature.inputs[axis].label or signature.inputs[axis].name


def _at(signature: Signature, point: Floats) -> str:
    pairs = enumerate(zip(signature.inputs, point, strict=True))
    return listed([f"{_name(signature, i)} at {number(v, input_unit(s))}" for i, (s, v) in pairs])


def finding_sentence(signature: Signature, finding: Finding) -> str:
    does, place = _does(signature, finding.action), _at(signature, finding.point)
    if finding.kind == "wrong way":
        side = "or above" if finding.usual > 1 else "or below"
        text = f"With every voltage at {number(finding.usual, 'p.u.')} {side}, it {does} ({place})."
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
        nearby = _does(signature, finding.usual)
        text = f"With {place}, it {does}; at the nearest logged observation it {nearby}."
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
        f"{_does(signature, failure.action[output])}, where it otherwise "
        f"{_does(signature, failure.usual_action[output])}."
    )
    if failure.bounds is None or not others:
        return text
    scope = "" if failure.exact else " at most"
    return f"{text} Over all their bounds it{scope} {_does(signature, *failure.bounds[output])}."
