"""What the ARL agent is told, and what it reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from core.errors import InputError
from core.proof.properties import Requirement
from core.study.basis import Basis
from core.tree.model import Override, Tree
from core.tree.own_action import each_action

MOST_LOAD_ERROR = 0.9


@dataclass(frozen=True)
class Settings:
    """`rules` are the first rules: a tree, a controller's name, or "none". None is the integral
    controller for an incremental defender, at half its gain against a strong attacker, and the
    droop for an absolute one.

    `properties` approve a candidate; None is `default_properties`. The first rules' overrides are
    laid over every candidate, and then `overrides`, which are pairs of a region and an action.
    `load_error` 0.1 makes the world model's loads 10 % too high. `memory` is the largest t of the
    trust equation. `behind` is a set of rules: its version in force is the first rules, and the
    run's `offer` is for it.
    """

    rules: Tree | str | None = None
    properties: Sequence[Requirement] | None = None
    overrides: Sequence[tuple[str, Any]] = ()
    band: tuple[float, float] = (0.97, 1.03)
    load_error: float = 0.0
    memory: int = 50
    behind: Basis | None = None

    def __post_init__(self) -> None:
        if not 0.5 < self.band[0] < 1 < self.band[1] < 1.5:
            raise InputError(f"The band is {self.band}; give p.u. around 1, such as 0.97 to 1.03.")
        if not abs(self.load_error) <= MOST_LOAD_ERROR:
            raise InputError(f"The load error is {self.load_error}; give a share, such as 0.1.")
        if not self.memory >= 1:
            raise InputError(f"The memory is {self.memory}; give at least 1 step.")
        if self.properties is not None and not self.properties:
            raise InputError("An empty property list would approve anything. Add a property.")
        if self.behind and self.behind.tree and self.rules:
            raise InputError(
                f"{self.behind.name} has approved rules to start from. Leave out the other ones."
            )

    @property
    def first_tree(self) -> Tree | None:
        """The first rules, unless they are a built-in controller or none."""
        if isinstance(self.rules, Tree):
            return self.rules
        return self.behind.tree if self.behind else None

    @property
    def all_overrides(self) -> list[Override]:
        own = self.first_tree.overrides if self.first_tree else ()
        listed = [Override(each.where, each.actions) for each in own]
        listed += [Override.typed(where, each_action(then)) for where, then in self.overrides]
        return list(dict.fromkeys(listed[::-1]))[::-1]  # of two equal ones, the later counts


class Step(NamedTuple):
    """One step of all parallel runs. A trust is None until its policy has proposed something.

    `acted` has a letter per run: A for the adaptive policy, R for the rules, and - for nobody.
    `outside` counts the runs that ended the step outside the band, or without voltages.
    """

    step: int
    adaptive_trust: float | None
    rules_trust: float | None
    acted: str
    adaptive_share: float
    outside: int
    reward: float | None


def origin_of(update: int) -> str:
    """The comment with which a candidate enters a set of rules."""
    return f"Extracted by the ARL agent at update {update:,}"


@dataclass(frozen=True)
class Candidate:
    """The rules extracted before `step`, with their `core.study.approval.review`."""

    update: int
    step: int
    tree: Tree
    review: dict[str, Any]

    @property
    def approved(self) -> bool:
        return bool(self.review["verdict"] == "proven")

    def to_dict(self) -> dict[str, Any]:
        own = {"update": self.update, "step": self.step, "approved": self.approved}
        return own | {"leaf_count": self.tree.leaf_count} | self.review
