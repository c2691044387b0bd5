"""Proves or refutes a requirement on an actor or a tree."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from core.actor.network import Actor
from core.arrays import Floats
from core.errors import InputError
from core.formula.logic import And, Formula, conjuncts, negate
from core.formula.parse import parse
from core.proof.claims import Claim, Holds, SlopeLimit
from core.proof.decide import (
    DEFAULT_SECONDS,
    Progress,
    budget_of,
    decide,
    decide_with_jumps,
    first_witness,
)
from core.proof.properties import Requirement, claim_of
from core.proof.result import Result
from core.proof.search.boxes import Model
from core.proof.search.branching import Budget, Question
from core.proof.search.conditions import TRUE, as_stored, past_limits, rewritten, through_corners
from core.proof.search.leaves import Leaves
from core.proof.search.network import Network
from core.proof.search.points import PointQuestion
from core.proof.search.slopes import SlopeQuestion
from core.tree.domain import Domain
from core.tree.model import Tree

Policy = Actor | Tree
Where = str | Iterable[str] | None
Decide = Callable[[Sequence[Question], str, Budget, float], Result]

WORST_SECONDS = 3.0
_PREMISE_SECONDS = 3.0
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Subject:
    """A policy on a domain. `given` is the domain's conditions, with a tree's own."""

    policy: Policy
    model: Model
    domain: Domain
    given: Formula

    @classmethod
    def of(cls, policy: Policy, box: ArrayLike, where: Where) -> Self:
        if not isinstance(policy, Actor | Tree):
            raise InputError(
                "A check takes an Actor or a Tree; make one with core.load_actor(...)."
            )
        domain = Domain.of(policy.signature, box, where)
        parts = [domain.formula]
        if isinstance(policy, Tree):
            own = policy.domain
            if (domain.box[:, 0] < own.box[:, 0]).any() or (domain.box[:, 1] > own.box[:, 1]).any():
                raise InputError(
                    f"The box reaches outside the tree's own, {own.box.tolist()}, where the tree "
                    "has no answer. Narrow the box, or check the actor."
                )
            parts += [part for part in conjuncts(own.formula) if own.on_inputs(part)]
        model = Leaves(policy) if isinstance(policy, Tree) else Network(policy)
        return cls(policy, model, domain, _as_read(And(tuple(parts)), policy, model, domain.box))

    def breach(self, claim: Holds) -> Formula:
        formula = parse(claim.formula, self.policy.signature)
        return _as_read(negate(formula), self.policy, self.model, self.domain.box)

    def questions(self, claim: Claim, box: Floats) -> Sequence[Question]:
        """What would refute the claim within `box`, which is the domain's or a part of it."""
        if isinstance(claim, Holds):
            return [PointQuestion(self.model, box, self.given, self.breach(claim))]
        return self.slope_questions(claim, box)

    def slope_questions(self, claim: SlopeLimit, box: Floats | None = None) -> list[SlopeQuestion]:
        box = self.domain.box if box is None else box
        free = [group for group in claim.groups if np.diff(box[list(group)]).all()]
        if not free:
            raise _immovable()
        directions = [np.isin(np.arange(len(box)), group).astype(float) for group in free]
        return [
            SlopeQuestion(self.model, box, self.given, direction, claim.output, sign, claim.limit)
            for direction in directions
            for sign in claim.signs
        ]


def _as_read(formula: Formula, policy: Policy, model: Model, box: Floats) -> Formula:
    formula = as_stored(through_corners(formula, box), len(box), model.squash)
    if isinstance(policy, Tree) and policy.squash.kind == "none":
        return past_limits(formula, len(box), policy.limits, policy.tolerance)
    return formula


def check(
    policy: Policy,
    box: ArrayLike,
    requirement: Requirement,
    where: Where = (),
    seconds: float | None = DEFAULT_SECONDS,
    progress: Progress | None = None,
) -> Result:
    """Whether a formula or a property holds at every input of the box that meets `where`.

    `progress` hears the share that is done now and then, and cancels the check by raising.
    """
    return check_all(policy, box, [requirement], where, seconds, progress)[0]


def check_all(
    policy: Policy,
    box: ArrayLike,
    requirements: Sequence[Requirement],
    where: Where = (),
    seconds: float | None = DEFAULT_SECONDS,
    progress: Progress | None = None,
    decide: Decide = decide,
) -> list[Result]:
    """A result for each, with `seconds` for each. A mistake in any is refused before the first."""
    subject = Subject.of(policy, box, where)
    if isinstance(requirements, str) or not requirements:
        raise InputError("There is no list of properties to check; add at least one.")
    claims = [claim_of(each, policy.signature) for each in requirements]
    deciders = [_decider(subject, claim, decide) for claim in claims]
    _refuse_empty(subject, budget_of(seconds, None))
    results = []
    for done, (claim, decider) in enumerate(zip(claims, deciders, strict=True)):
        report = progress and partial(_report, progress, done, len(claims))
        worst_seconds = 0 if policy.signature.categories else WORST_SECONDS
        result = decider(claim.sentence, budget_of(seconds, report), worst_seconds)
        remarks = result.reason or _remark(subject, claim, result), _about_tree(policy, result)
        results.append(replace(result, reason=" ".join(filter(None, remarks))))
    return results


def _report(progress: Progress, done: int, count: int, share: float) -> None:
    progress((done + share) / count)


def _decider(
    subject: Subject, claim: Claim, decide: Decide
) -> Callable[[str, Budget, float], Result]:
    if isinstance(claim, SlopeLimit) and isinstance(subject.policy, Tree):
        return partial(decide_with_jumps, subject.policy, subject.slope_questions(claim))
    return partial(decide, subject.questions(claim, subject.domain.box))


def _refuse_empty(subject: Subject, budget: Budget) -> None:
    """Everything holds on an empty domain, which is never what the user meant."""
    if subject.given == TRUE and isinstance(subject.policy, Actor):
        return
    anywhere = PointQuestion(subject.model, subject.domain.box, subject.given, TRUE)
    if first_witness([anywhere], budget) == (None, ""):
        own = subject.policy.domain.conditions if isinstance(subject.policy, Tree) else ()
        raise replace(subject.domain, conditions=subject.domain.conditions + own).empty_error()


def _immovable() -> InputError:
    return InputError(
        "The voltage cannot move that way in this domain, so there is no slope to check. "
        'Widen the bounds, or choose voltage = "together" where the voltages are tied.'
    )


def _is_vacuous(subject: Subject, claim: Holds) -> bool:
    """Whether the requirement holds in the domain whatever the action is."""
    breach, domain = subject.breach(claim), subject.domain
    premise = rewritten(breach, lambda atom: atom if domain.on_inputs(atom) else TRUE)
    met = PointQuestion(subject.model, domain.box, subject.given, premise)
    return first_witness([met], budget_of(_PREMISE_SECONDS, None)) == (None, "")


def _remark(subject: Subject, claim: Claim, result: Result) -> str:
    """What a reader could otherwise misread in a decided result."""
    nothing_to_check = result.worst is None and result.worst_is_exact
    if result.verdict == "violated":
        if result.worst and result.worst.fractions:
            return "The counterexample lies between floats; its exact value is given in fractions."
        if result.margin is not None and result.worst_is_exact and 0 < -result.margin < _ROUNDING:
            return "It is broken by less than 1e-6, which may be the rounding of stored numbers."
        return ""
    if isinstance(claim, Holds):
        if subject.policy.signature.categories:  # no worst case was sought
            nothing_to_check = _is_vacuous(subject, claim)
        return "No input in the domain meets the premise, so nothing is tested." * nothing_to_check
    if nothing_to_check:
        raise _immovable()
    remarks = []
    if subject.domain.rest or (isinstance(subject.policy, Tree) and subject.policy.domain.rest):
        remarks.append("Points are compared along lines that stay inside the domain.")
    if isinstance(subject.policy, Tree) and subject.policy.tolerance:
        remarks.append(f"Jumps up to {2 * subject.policy.tolerance:.1e} count as rounding.")
    return " ".join(remarks)


def _about_tree(policy: Policy, result: Result) -> str:
    """Where a verdict on a tree may not be its actor's."""
    if isinstance(policy, Actor) or result.verdict == "unknown":
        return ""
    if policy.approximation:
        rules = "edited" if policy.edited else "simplified"
        return f"This is about the {rules} rules; the actor itself may differ."
    if result.verdict == "violated" and result.margin is not None:
        return "This may be the tree's rounding; check the actor." * (
            -result.margin <= policy.tolerance
        )
    return ""
