"""A whole tree from subtrees that other machines build. It is the tree that one machine builds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from time import perf_counter
from typing import Literal

from core.actor.network import Actor
from core.arrays import Floats
from core.spread import Spread
from core.tree import growth
from core.tree.domain import Domain
from core.tree.engine.layout import Nodes
from core.tree.grafting import joined, open_routes, pieces
from core.tree.growth import Budget, Route
from core.tree.walker import Cramped, Walker

# Subtrees differ much in size, so there are several for each worker.
_SUBTREES = 24

# Astray: another processor rounded a close call the other way, so the route leads elsewhere.
Answer = Nodes | Literal["too large", "cramped", "astray"]


@dataclass(frozen=True, eq=False)
class Subtree:
    """`tests` are those along the route, and `room` counts along the domain's rooms."""

    actor: Actor
    domain: Domain
    room: int
    compress: bool
    route: Route
    tests: Floats
    leaves: int
    top_leaves: int
    seconds: float


def build_subtree(report: Callable[[str], None], part: Subtree) -> Answer:
    def progress(leaves: int) -> None:
        report(f"{leaves:,} rules")

    room = next(islice(part.domain.frame.rooms(), part.room, None))
    deadline = perf_counter() + part.seconds
    budget = Budget(part.leaves, deadline, growth.CORES, progress, part.top_leaves)
    try:
        walker = Walker(part.actor, part.domain, room, part.compress)
        if not walker.meets(part.route, part.tests):
            return "astray"
        return growth.whole(walker, part.route, budget) or "too large"
    except Cramped:
        return "cramped"


def whole(
    actor: Actor, domain: Domain, walker: Walker, budget: Budget, spread: Spread
) -> Nodes | None:
    """As `growth.whole`, and None for the same trees."""
    limit, deadline = growth.allowance(walker, budget)
    crown = growth.top(walker, (), _SUBTREES, replace(budget, progress=None))
    routes = open_routes(crown)
    room = next(place for place, each in enumerate(domain.frame.rooms()) if each == walker.room)
    same = actor, domain, room, walker.compress
    share = budget.leaves, budget.top_leaves, budget.left
    parts = [Subtree(*same, route, walker.tests_on(route), *share) for route in routes.values()]

    def too_large(answers: list[Answer | None]) -> bool:
        words = [each for each in answers if isinstance(each, str)]
        if "cramped" in words:
            raise Cramped
        leaves = 1 + sum(len(each.tests) for each in (crown, *answers) if isinstance(each, Nodes))
        if budget.progress:
            budget.progress(leaves)
        return "too large" in words or leaves > limit

    answers = spread(
        build_subtree, parts, lambda so_far: too_large(so_far) or perf_counter() > deadline
    )
    for place, route in enumerate(routes.values()):
        if isinstance(answers[place], str) and not too_large(answers):
            answers[place] = growth.whole(walker, route, replace(budget, progress=None))
    if too_large(answers) or any(each is None for each in answers):
        return None
    return joined(pieces(crown, {n: [each] for n, each in zip(routes, answers, strict=True)}))
