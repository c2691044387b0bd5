"""Proofs that are tried briefly while the user waits, and at length in a job.

A result is kept under a hash of all that it depends on, so it can never answer other inputs.
"""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from hashlib import blake2s
from time import perf_counter
from typing import Any, ClassVar

from core.actor.network import Actor
from core.caching import cached_property
from core.proof.certificate import Certificate, certify
from core.proof.certificate.issue import tree_hash
from core.proof.check import check
from core.proof.compare import Comparison, compare
from core.proof.decide import Progress
from core.proof.parts import check_in_parts
from core.proof.properties import Property
from core.proof.result import Result
from core.report.explanation import leaf_budget
from core.report.ranges import Box
from core.spread import Spread
from core.tree.model import Tree

BRIEF_SECONDS, LONG_SECONDS = 0.7, 120.0


@dataclass
class _Slot:
    result: Any = None
    final: bool = False


_SHELVES = {
    name: lru_cache(maxsize=size)(lambda key: _Slot())
    for name, size in (("small", 1024), ("large", 4))
}


def fingerprint(*parts: object) -> str:
    def content(part: object) -> object:
        if isinstance(part, Tree):
            return tree_hash(part)
        return (part.digest, part.signature) if isinstance(part, Actor) else part

    return blake2s(repr([*map(content, parts)]).encode(), digest_size=16).hexdigest()


@dataclass(frozen=True, eq=False)
class Attempt:
    doing: ClassVar[str]
    shelf: ClassVar[str] = "small"

    @cached_property
    def key(self) -> str:
        return fingerprint(self.doing, *(getattr(self, each.name) for each in fields(self)))

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Attempt) and other.key == self.key

    @property
    def _slot(self) -> _Slot:
        return _SHELVES[self.shelf](self.key)

    @property
    def known(self) -> Any:
        """The result so far, or None."""
        return self._slot.result

    @property
    def unfinished(self) -> bool:
        """Whether more time could improve on the result so far."""
        return not self._slot.final and self.known is not None and not self.settles(self.known)

    def result(self) -> Any:
        """The best result known, after a brief try if there is none."""
        slot = self._slot
        if slot.result is None:
            start = perf_counter()
            slot.result = self.run(True, None)
            slot.final = self.gave_up(slot.result, perf_counter() - start)
        return slot.result

    def run(self, brief: bool, progress: Progress | None) -> Any:
        raise NotImplementedError

    def run_in_parts(self, progress: Progress, spread: Spread) -> Any:
        """The long run, where other machines can help."""
        return self.run(False, progress)

    def settles(self, result: Any) -> bool:
        return True

    def gave_up(self, result: Any, seconds: float) -> bool:
        """Whether a brief try of this length ended for another reason than its budget."""
        return False


@dataclass(frozen=True, eq=False)
class Check(Attempt):
    doing = "Checking at length"
    actor: Actor
    box: Box
    conditions: tuple[str, ...]
    requirement: Property

    def run(self, brief: bool, progress: Progress | None) -> Result:
        seconds = BRIEF_SECONDS if brief else LONG_SECONDS
        return check(self.actor, self.box, self.requirement, self.conditions, seconds, progress)

    def run_in_parts(self, progress: Progress, spread: Spread) -> Result:
        asked = self.actor, self.box, self.requirement, self.conditions
        return check_in_parts(*asked, LONG_SECONDS, progress, spread)

    def settles(self, result: Result) -> bool:
        no_margin = bool(self.actor.signature.categories)
        return result.verdict != "unknown" and (result.worst_is_exact or no_margin)

    def gave_up(self, result: Result, seconds: float) -> bool:
        return result.verdict != "unknown" and seconds < 0.9 * BRIEF_SECONDS


@dataclass(frozen=True, eq=False)
class Compare(Attempt):
    doing, shelf = "Tightening the bound", "large"
    before: Actor
    after: Actor
    box: Box
    conditions: tuple[str, ...]

    def run(self, brief: bool, progress: Progress | None) -> Comparison:
        seconds = 4 * BRIEF_SECONDS if brief else LONG_SECONDS / 2
        leaves = (3 if brief else 60) * leaf_budget(sum(low < high for low, high in self.box))
        return compare(self.before, self.after, self.box, self.conditions, seconds, leaves)

    def settles(self, result: Comparison) -> bool:
        return result.tight and result.complete


@dataclass(frozen=True, eq=False)
class Certify(Attempt):
    doing = "Certifying"
    actor: Actor
    tree: Tree

    def run(self, brief: bool, progress: Progress | None) -> Certificate:
        return certify(self.actor, self.tree, progress)


def at_length(report: Callable[..., None], attempts: Sequence[Attempt]) -> dict[Any, Any]:
    """A job's work. `remember` takes what it returns."""
    spread: Spread | None = getattr(report, "spread", None)
    if spread and len(attempts) > 1:
        return dict(ChainMap(*spread(at_length, [[each] for each in attempts])))
    results = {}
    for done, attempt in enumerate(attempts):
        count = f", {done + 1} of {len(attempts)}" * (len(attempts) > 1)

        def progress(share: float, done: int = done, doing: str = attempt.doing + count) -> None:
            report(f"{doing}…", (done + share) / len(attempts) or None)

        progress(0.0)
        result = attempt.run_in_parts(progress, spread) if spread else attempt.run(False, progress)
        results[attempt.shelf, attempt.key] = result
    return results


def remember(results: Mapping[tuple[str, str], Any]) -> None:
    for (shelf, key), result in results.items():
        slot = _SHELVES[shelf](key)
        slot.result, slot.final = result, True


def joint_key(attempts: Iterable[Attempt]) -> str:
    return fingerprint(*(each.key for each in attempts))[:12]
