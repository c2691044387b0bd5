"""A tree from subtrees that other machines build. It is the tree that one machine builds."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from time import perf_counter
from typing import Literal

import numpy as np

from core.actor.network import Actor
from core.arrays import Floats
from core.spread import Spread
from core.tree import growth
from core.tree.domain import Domain
from core.tree.engine.layout import SPLIT, Nodes, index_nodes
from core.tree.grafting import joined, open_routes, path_to, pieces
from core.tree.growth import Budget, OverBudget, Route
from core.tree.walker import Branch, Cramped, Walker

# Subtrees differ much in size, so there are several for each worker.
_SUBTREES = 24
# A walk for the top is shared once its cells are this much smaller than the subtrees.
_WORTH_SHARING = 16

# Astray: another processor rounded a close call the other way, so the route leads elsewhere.
Answer = Branch | Literal["over budget", "cramped", "astray"]


@dataclass(frozen=True, eq=False)
class Subtree:
    """`tests` are those along the route, and `room` counts along the domain's rooms.

    With a `min_size`, cells up to that share of the domain stay open.
    """

    actor: Actor
    domain: Domain
    room: int
    compress: bool
    route: Route
    tests: Floats
    min_size: float
    leaves: int
    seconds: float


def build_subtree(report: Callable[[str], None], part: Subtree) -> Answer:
    def progress(leaves: int) -> None:
        report(f"{leaves:,} rules")

    room = next(islice(part.domain.frame.rooms(), part.room, None))
    budget = Budget(part.leaves, perf_counter() + part.seconds, growth.CORES, progress, part.leaves)
    try:
        walker = Walker(part.actor, part.domain, room, part.compress)
        return _build(walker, part, budget) if walker.meets(part.route, part.tests) else "astray"
    except Cramped:
        return "cramped"


def _build(walker: Walker, part: Subtree, budget: Budget) -> Answer:
    if not part.min_size:
        nodes = growth.whole(walker, part.route, budget)
        return Branch(nodes, np.empty(0), part.tests) if nodes else "over budget"
    try:
        return growth.down_to(walker, part.route, budget, part.min_size, from_root=True)
    except OverBudget:
        return "over budget"


class _Astray(Exception):
    pass


class Crown:
    """The first splits of a tree, whose open branches are the subtrees."""

    def __init__(
        self, actor: Actor, domain: Domain, walker: Walker, budget: Budget, spread: Spread
    ) -> None:
        self.walker, self.budget, self.spread = walker, budget, spread
        self.first = growth.top(walker, (), _SUBTREES, replace(budget, progress=None))
        nodes = self.first.nodes
        ends, slots = index_nodes(nodes.kinds)[0], np.cumsum(nodes.kinds == SPLIT) - 1
        room = next(place for place, each in enumerate(domain.frame.rooms()) if each == walker.room)
        same, rest = (actor, domain, room, walker.compress), (0.0, budget.leaves, budget.left)
        self.parts = {}
        for node, route in open_routes(nodes).items():
            tests = nodes.tests[slots[[split for split, _ in path_to(ends, node)]]]
            self.parts[node] = Subtree(*same, route, tests, *rest)

    def whole(self) -> Nodes | None:
        """As `growth.whole`, and None for the same trees."""
        try:
            return self._grafted(self.parts, *growth.allowance(self.walker, self.budget)).nodes
        except OverBudget:
            return None
        except _Astray:
            return growth.whole(self.walker, (), self.budget)

    def down_to(self, min_size: float) -> Branch:
        """As `growth.down_to`."""
        if min_size * _WORTH_SHARING < self.first.split_sizes.min(initial=1.0):
            parts = {node: replace(part, min_size=min_size) for node, part in self.parts.items()}
            with suppress(_Astray):
                return self._grafted(parts, np.inf, self.budget.deadline)
        return growth.down_to(self.walker, (), self.budget, min_size)

    def _grafted(self, parts: dict[int, Subtree], limit: float, deadline: float) -> Branch:
        def too_large(answers: list[Answer | None]) -> bool:
            if "cramped" in answers:
                raise Cramped
            if "astray" in answers:
                raise _Astray
            built = (each for each in (self.first, *answers) if isinstance(each, Branch))
            leaves = 1 + sum(len(each.nodes.tests) for each in built)
            if self.budget.progress:
                self.budget.progress(leaves)
            return "over budget" in answers or leaves > limit

        answers = self.spread(
            build_subtree,
            list(parts.values()),
            lambda so_far: too_large(so_far) or perf_counter() > deadline,
        )
        if too_large(answers) or None in answers:
            raise OverBudget
        runs = {node: [each.nodes] for node, each in zip(parts, answers, strict=True)}
        sizes = np.concatenate([each.split_sizes for each in (self.first, *answers)])
        return Branch(joined(pieces(self.first.nodes, runs)), sizes, self.first.route_tests)
