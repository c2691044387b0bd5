"""The answer to a check."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

Verdict = Literal["proven", "violated", "unknown"]
Numbers = tuple[float, ...]


@dataclass(frozen=True)
class Case:
    """An input and the action there. For a slope, `next_input` is the second point of the pair.

    Where the point is not a float, `fractions` holds it exactly and `input` is the nearest float.
    """

    input: Numbers
    action: Numbers
    next_input: Numbers | None = None
    next_action: Numbers | None = None
    fractions: tuple[tuple[str, ...], ...] | None = None


@dataclass(frozen=True)
class Result:
    """`worst` is the case nearest to breaking the requirement, or furthest past it.

    `margin` is the room left there, in the action's unit (per input unit for a slope), and negative
    where the requirement is broken. With `worst_is_exact`, no case is worse by more than 1e-6,
    relative to margins above 1; otherwise it is only the worst found.
    `reason` says why the verdict is unknown, or what else the reader must know about it.
    """

    verdict: Verdict
    sentence: str
    worst: Case | None = None
    margin: float | None = None
    worst_is_exact: bool = False
    reason: str = ""

    @property
    def counterexample(self) -> Numbers | None:
        """An input in the domain that was replayed exactly, and breaks the requirement."""
        return self.worst.input if self.worst and self.verdict == "violated" else None

    @property
    def action(self) -> Numbers | None:
        """The action at the counterexample."""
        return self.worst.action if self.worst and self.verdict == "violated" else None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"counterexample": self.counterexample, "action": self.action}


def overall(results: list[Result]) -> Verdict:
    """The verdict of a list: proven only if every one is, and if there is one."""
    verdicts = {result.verdict for result in results}
    if "violated" in verdicts:
        return "violated"
    return "proven" if verdicts == {"proven"} else "unknown"
