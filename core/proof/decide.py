"""From questions to a result: first the verdict, and then the worst case."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import isfinite
from time import perf_counter

import numpy as np

from core.proof.result import Case, Result
from core.proof.search.branching import Budget, Question, Search, Witness
from core.proof.search.jumps import Jumps
from core.proof.search.slopes import SlopeQuestion
from core.tree.build import deadline_after
from core.tree.model import Tree

DEFAULT_SECONDS = 60.0
TOLERANCE = 1e-6
NO_LEVEL = -1e60
_MOST_IMPROVEMENTS = 60

Progress = Callable[[float], None]
Finding = tuple[Witness | None, str]


def budget_of(seconds: float | None, progress: Progress | None) -> Budget:
    return Budget(deadline_after(seconds), progress)


def first_witness(questions: Sequence[Question], budget: Budget) -> Finding:
    """A witness to any question; otherwise the doubt, which is empty where there is none."""
    doubt = ""
    for question in questions[1:]:  # lest a hard first question hide an easy violation
        if budget.left > 0 and (witness := next(Search(question, budget).sample(), None)):
            return witness, ""
    for done, question in enumerate(questions):
        search = Search(question, _share_of(budget, done, len(questions)))
        if witness := next(iter(search), None):
            return witness, ""
        doubt = doubt or search.doubt
    return None, doubt


def _share_of(budget: Budget, done: int, count: int) -> Budget:
    report = budget.progress
    return replace(budget, progress=report and (lambda share: report((done + share) / count)))


def worst_witness(
    questions: Sequence[Question], best: Witness | None, budget: Budget
) -> tuple[Witness | None, bool]:
    """The witness with the largest excess, and whether a search has ruled out larger ones."""

    def level() -> float:
        return best.excess + TOLERANCE * max(1.0, abs(best.excess)) if best else NO_LEVEL

    for question in questions[1:]:
        question.set_level(level())
        for witness in Search(question, budget).sample():
            best = witness
            question.set_level(level())
    exact = True
    for question in questions:
        if best and not isfinite(best.excess):
            break
        if best:
            question.set_level(best.excess)
            best = question.improved(best)
        question.set_level(level())
        search = Search(question, budget)
        for count, witness in enumerate(search):
            best = question.improved(witness)
            if count == _MOST_IMPROVEMENTS or not abs(best.excess) < -NO_LEVEL:
                return best, False
            question.set_level(level())
        exact &= not search.doubt
    return best, exact


def case_of(witness: Witness) -> Case:
    inputs = [tuple(map(float, point)) for point in witness.points]
    exact = tuple(tuple(map(str, point)) for point in witness.points)
    case = Case(
        inputs[0], witness.actions[0], fractions=None if inputs == [*witness.points] else exact
    )
    if len(inputs) == 1:
        return case
    return replace(case, next_input=inputs[1], next_action=witness.actions[1])


def decide(
    questions: Sequence[Question],
    sentence: str,
    budget: Budget,
    worst_seconds: float,
    find: Callable[[Sequence[Question], Budget], Finding] = first_witness,
) -> Result:
    """With no `worst_seconds`, only the verdict and its counterexample are sought."""
    witness, doubt = find(questions, budget)
    result = Result(
        "violated" if witness else "unknown" if doubt else "proven", sentence, reason=doubt
    )
    if not worst_seconds:
        return replace(result, worst=case_of(witness) if witness else None)
    report = budget.progress
    # An unknown verdict has used up the time, but still gets the worst case of a short look.
    deadline = perf_counter() + min(worst_seconds, max(budget.left, 0.1))
    rest = Budget(deadline, report and (lambda _: report(1.0)), budget.solver)
    best, exact = worst_witness(questions, witness, rest)
    if best is None:
        return replace(result, worst_is_exact=exact)
    if doubt and best.excess > 0:
        for question in questions:
            question.set_level(0.0)
            if found := question.attack(np.array(best.points[:1], dtype=float))[0]:
                return Result("violated", sentence, case_of(found), -found.excess)
    margin = 0.0 - best.excess if isfinite(best.excess) else None
    if margin is not None and result.verdict == "proven":
        margin = max(margin, 0.0)  # it can be below only by the rounding of this float
    return replace(result, worst=case_of(best), margin=margin, worst_is_exact=exact)


def decide_with_jumps(
    tree: Tree,
    questions: Sequence[SlopeQuestion],
    sentence: str,
    budget: Budget,
    worst_seconds: float,
) -> Result:
    """The slopes within a tree's leaves, and then its borders, where a jump passes any limit."""
    stages = len(questions) + 1
    result = decide(questions, sentence, _share_of(budget, 0, stages), worst_seconds)
    found: list[Witness] = []
    doubt, deadline = "", budget.deadline
    if result.verdict == "violated":
        deadline = min(deadline, perf_counter() + worst_seconds)
    for stage, question in enumerate(questions, start=1):
        question.set_level(0.0)
        jumps = Jumps(tree, question, replace(_share_of(budget, stage, stages), deadline=deadline))
        for witness in jumps:
            found.append(witness)
            jumps.budget.deadline = deadline = min(deadline, perf_counter() + worst_seconds)
        doubt = doubt or jumps.doubt
    if found:
        before, after = np.array([each.actions for each in found])[..., questions[0].output].T
        sizes = np.abs(after - before)
        reason = f"The action jumps by {sizes.max():.2g} at a border between two rules."
        return Result("violated", sentence, case_of(found[sizes.argmax()]), reason=reason)
    if doubt and result.verdict == "proven":
        result = replace(result, verdict="unknown", reason=doubt)
    return replace(result, worst_is_exact=result.worst_is_exact and not doubt)
