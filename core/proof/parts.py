"""A check whose domain is shared among machines.

The parts are closed boxes that cover the domain's box, so each border lies in both neighbours.
That also settles an actor's slopes: it is continuous, and a segment is a chain of pieces that
each lie in one part. A tree can jump, so its slopes are never split.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Floats
from core.proof.check import Policy, Subject, Where, check_all
from core.proof.decide import (
    Finding,
    Progress,
    budget_of,
    decide,
    first_witness,
)
from core.proof.properties import Requirement, claim_of
from core.proof.result import Result
from core.proof.search.branching import OUT_OF_TIME, TOO_CLOSE, Budget, Question, Search, Witness
from core.proof.search.slopes import SlopeQuestion
from core.spread import Spread

_HALVINGS = 4
# With more inputs, halving may cost more than it saves, so the whole box races its parts.
_FEW_INPUTS = 5


@dataclass(frozen=True, eq=False)
class Part:
    """Formulas are read on the whole `box`, as by one machine. Only the search stays `within`."""

    policy: Policy
    box: Floats
    where: tuple[str, ...]
    requirement: Requirement
    within: Floats
    seconds: float | None


def check_in_parts(
    policy: Policy,
    box: ArrayLike,
    requirement: Requirement,
    where: Where,
    seconds: float | None,
    progress: Progress | None,
    spread: Spread,
) -> Result:
    """As `check`. It is proven only if the answers cover the whole box, and leave no doubt.

    The worst case is then sought here, on the whole box.
    """
    domain = Subject.of(policy, box, where).domain
    whole = Part(policy, domain.box, domain.conditions, requirement, domain.box, seconds)
    in_parts = partial(decide, find=partial(_find, whole, spread))
    return check_all(policy, box, [requirement], whole.where, seconds, progress, in_parts)[0]


def search_part(report: Callable[[str, float], None], part: Part) -> Finding:
    subject = Subject.of(part.policy, part.box, part.where)
    questions = subject.questions(claim_of(part.requirement, part.policy.signature), part.within)
    return first_witness(questions, budget_of(part.seconds, partial(report, "Searching…")))


def cover(box: Floats) -> list[Floats]:
    """The box, halved along its free inputs in turn."""
    boxes, free = [box], np.flatnonzero(box[:, 0] < box[:, 1])
    for axis in np.resize(free, _HALVINGS * bool(len(free))).tolist():
        boxes = [half for each in boxes for half in _halves(each, axis)]
    return boxes


def _halves(box: Floats, axis: int) -> list[Floats]:
    low, high = box[axis]
    if not low < (middle := (low + high) / 2) < high:
        return [box]
    lower, upper = box.copy(), box.copy()
    lower[axis, 1] = upper[axis, 0] = middle
    return [lower, upper]


def _replays(question: Question, witness: Witness) -> bool:
    if isinstance(question, SlopeQuestion):
        return question.replayed(*witness.points) is not None
    (point,) = witness.points
    inside = all(a <= x <= b for x, (a, b) in zip(point, question.box.tolist(), strict=True))
    return inside and question.target.replay(point) is not None


def _find(whole: Part, spread: Spread, questions: Sequence[Question], budget: Budget) -> Finding:
    for question in questions:  # most violations need no other machine
        if witness := next(Search(question, budget).sample(), None):
            return witness, ""
    racing = int((whole.box[:, 0] < whole.box[:, 1]).sum() > _FEW_INPUTS)
    parts = [whole] * racing + [replace(whole, within=each) for each in cover(whole.box)]

    def witnesses(findings: list[Finding | None]) -> list[Witness]:
        found = (each[0] for each in findings if each and each[0])
        return [each for each in found if any(_replays(asked, each) for asked in questions)]

    def proven(findings: list[Finding | None]) -> bool:
        clear = [each == (None, "") for _, each in zip(parts, findings, strict=True)]
        return any(clear[:racing]) or all(clear[racing:])

    def enough(findings: list[Finding | None]) -> bool:
        if budget.progress:
            budget.progress(1 - findings.count(None) / len(parts))
        return bool(witnesses(findings)) or proven(findings) or budget.left <= 0

    findings = spread(search_part, parts, enough)
    if found := witnesses(findings):
        return found[0], ""
    doubts = [(each[1] or TOO_CLOSE * bool(each[0])) if each else OUT_OF_TIME for each in findings]
    return None, "" if proven(findings) else next(filter(None, doubts))
