"""Sentences for checked properties and for certificates."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from core.actor.signature import Signature
from core.formula.logic import atoms
from core.formula.parse import parse
from core.proof.certificate import Certificate
from core.proof.claims import Claim, SlopeLimit
from core.proof.result import Result
from core.report.wording.findings import actions_text, place_text, point_sentence
from core.report.wording.names import input_unit
from core.report.wording.numbers import (
    counted,
    listed,
    number,
    percent,
    round_down,
    significant_decimals,
)

_COUNTEREXAMPLE_INPUTS = 12


def subject(agent: str) -> str:
    return f"the {agent}" if agent in ("attacker", "defender") else f"the actor {agent}"


def verdicts_sentence(agent: str, verdicts: Sequence[str]) -> str:
    """`verdicts` may also hold "not checked", which counts against "all proven"."""
    counts, total = Counter(verdicts), len(verdicts)
    if not total:
        return f"Nothing was checked for {subject(agent)}: the list of properties is empty."
    if counts["proven"] == total:
        every = {1: "The property is", 2: "Both properties are"}.get(total)
        return (
            f"{every or f'All {total} properties are'} proven for {subject(agent)} in this domain."
        )
    among = f"of {counted(total, 'property', 'properties')}"
    lead = next(word for word in ("violated", "unknown", "not checked") if counts[word])
    first, *others = [
        (count, f"{'is' if count == 1 else 'are'} {word}")
        for word in dict.fromkeys((lead, "unknown", "not checked", "proven"))
        if (count := counts[word])
    ]
    rest = f" {listed([f'{count} {words}' for count, words in others])}." if others else ""
    return f"For {subject(agent)}, {first[0]} {among} {first[1]} in this domain.{rest}"


def _margin_unit(signature: Signature, claim: Claim) -> str:
    unit = signature.meaning.unit or ""
    if isinstance(claim, SlopeLimit):
        return f"{unit} per {input_unit(signature.inputs[claim.groups[0][0]]) or 'unit'}".strip()
    parts = atoms(parse(claim.formula, signature))
    return unit if any(any(each.weights[len(signature.inputs) :]) for each in parts) else ""


def margin_text(signature: Signature, claim: Claim, result: Result) -> str:
    """Where the worst case is not exact, the true margin can only be worse, and this says so."""
    if result.margin is None:
        return ""
    size = number(abs(result.margin), _margin_unit(signature, claim))
    if result.verdict == "violated":
        if not result.margin:
            return "Broken at the limit itself"
        if result.worst_is_exact:
            return f"Broken by {size}"
        least = round_down(-result.margin, significant_decimals(result.margin, 4))
        return f"Broken by at least {number(least, _margin_unit(signature, claim))}"
    if result.verdict == "unknown" or not result.worst_is_exact:
        return f"Least margin found: {number(result.margin, _margin_unit(signature, claim))}"
    return f"Margin {size}"


def worst_sentence(signature: Signature, claim: Claim, result: Result) -> str:
    case = result.worst
    if case is None:
        return ""
    label = "Counterexample" if result.verdict == "violated" else "Worst case"
    label += " found" * (result.verdict != "violated" and not result.worst_is_exact)
    most = _COUNTEREXAMPLE_INPUTS if result.verdict == "violated" else 4
    place, action = place_text(signature, case.input, most), actions_text(signature, case.action)
    text = f"{label}: with {place}, it {action}"
    if case.next_input is None or case.next_action is None:
        return f"{text}."
    moves = np.subtract(case.next_input, case.input)
    moved = [each for each, move in zip(signature.inputs, moves, strict=True) if move]
    if not moved or case.fractions:
        return f"{text}."
    slopes = np.subtract(case.next_action, case.action) / max(moves, key=abs)
    slope = slopes[claim.output if isinstance(claim, SlopeLimit) else 0]
    names = listed([each.label or each.name for each in moved]) + " together" * (len(moved) > 1)
    size = f"{'+' * int(slope > 0)}{number(slope, signature.meaning.unit)}"
    return f"{text}, at a slope of {size} per {input_unit(moved[0]) or 'unit'} of {names}."


def extent_sentence(share: float, exact: bool, steps: int, logged: int) -> str:
    """How much of the domain and of `logged` steps violates a property."""
    if share:
        text = f"Violated on {percent(share, exact)} of the domain."
    elif exact:
        text = "Violated on a part of the domain with no volume."
    else:
        text = "Violated on a part of the domain that is too small for sampling to measure."
    if not logged:
        return text
    inside = f"{steps:,} of {counted(logged, 'logged step')}" if steps else "No logged step"
    return f"{text} {inside} {'lie' if steps > 1 else 'lies'} there."


def certificate_sentence(signature: Signature, certificate: Certificate) -> str:
    if certificate.tolerance is not None:
        # Up by a digit, so that the rounded number is still a bound.
        bound = f"{1.05 * certificate.tolerance:.1e}" if certificate.tolerance else "0"
        unit = "" if signature.categories else signature.meaning.unit or ""
        return (
            f"Proven: the tree of {counted(certificate.leaves, 'rule')} covers the domain and "
            f"equals the actor within {f'{bound} {unit}'.strip()}."
        )
    lead = {"differs": "Violated: the tree is not the actor.", "partial": "Unknown."}
    text = f"{lead.get(certificate.verdict, 'Unknown.')} {certificate.reason}"
    if witness := certificate.witness:
        text += f" The actor: {point_sentence(signature, witness.at, witness.actor_action)}"
    return text


def certificate_facts(certificate: Certificate) -> list[tuple[str, str]]:
    return [
        ("Method", certificate.method),
        ("Actor's SHA-256", certificate.actor_hash),
        ("Tree's SHA-256", certificate.tree_hash),
    ]
