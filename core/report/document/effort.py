"""Whether a report is written in a moment, and which of its proofs are done already."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from core.errors import InputError
from core.proof.properties import completed
from core.report.attempts import Attempt, Certify, Check
from core.report.checklist import entry_of
from core.report.document.subject import Subject
from core.report.document.wishes import Wishes
from core.report.explanation import Explanation

_MOST_LEAVES, _MOST_WEIGHTS, _MOST_INPUTS = 1_000, 2_000, 3
_MOST_STEPS, _MOST_PROPERTIES = 50_000, 8


def _is_small(subject: Subject) -> bool:
    shown, log = subject.shown, subject.shown.study.log
    return (
        shown.exact.complete
        and shown.exact.leaf_count <= _MOST_LEAVES
        and shown.actor.input_count <= _MOST_INPUTS
        and sum(layer.weight.size for layer in shown.actor.layers) <= _MOST_WEIGHTS
        and (log is None or len(log.steps) <= _MOST_STEPS)
        and len(subject.requirements) <= _MOST_PROPERTIES
    )


def is_quick(agents: Sequence[Explanation], wishes: Wishes) -> bool:
    """A small actor can have a hard property, so each gets its brief try, whose result is kept."""
    subjects = [Subject(shown, wishes) for shown in agents]
    if wishes.against or wishes.scenario or not all(map(_is_small, subjects)):
        return False
    return "properties" not in wishes.sections or all(
        entry_of(each.shown.actor, each.shown.view, requirement).verdict != "unknown"
        for each in subjects
        for requirement in each.requirements
    )


def known_results(agents: Sequence[Explanation], wishes: Wishes) -> dict[tuple[str, str], Any]:
    """For `attempts.remember` in another process. Some took minutes on the Verify page."""
    tried: list[Attempt] = []
    for shown in agents:
        tried.append(Certify(shown.actor, shown.exact))
        domain = shown.view.box, shown.view.conditions
        for requirement in Subject(shown, wishes).requirements:
            with suppress(InputError):
                tried.append(Check(shown.actor, *domain, completed(requirement)))
    return {
        (each.shelf, each.key): known
        for each in tried
        if (known := each.known) is not None and known.verdict != "unknown"
    }
