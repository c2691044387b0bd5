"""A set of rules as it stands, as data: enough to start from it or review against it anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from core.actor.signature import Meaning
from core.proof.decide import DEFAULT_SECONDS
from core.proof.properties import Property, Requirement
from core.study.approval import review
from core.tree.model import Tree


@dataclass(frozen=True, eq=False)
class Basis:
    """`number` and `tree` are of the version in force; `properties` and `meaning` of the last.

    A set that is yet to be made has only its name.
    """

    name: str
    id: str | None = None
    number: int | None = None
    tree: Tree | None = None
    properties: Sequence[Property] = ()
    meaning: Meaning | None = None

    def review(
        self,
        candidate: Tree,
        properties: Sequence[Requirement] | None = None,
        seconds: float | None = DEFAULT_SECONDS,
    ) -> dict[str, Any]:
        """Proofs are slow, so they run outside the lock; `against` tells if that went stale."""
        asked = self.properties if properties is None else properties
        return review(candidate, self.tree, asked, seconds) | {"against": self.number}
