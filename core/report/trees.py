"""The tree that a view shows: built within a second, opened further, or simplified."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from time import perf_counter
from typing import NamedTuple

import numpy as np

from core.actor.network import Actor
from core.actor.signature import Signature
from core.errors import InputError
from core.report.ranges import Box
from core.report.view import Opening, View
from core.tree import growth
from core.tree.build import _finished, build_tree, expand
from core.tree.domain import Domain
from core.tree.grafting import joined, pieces
from core.tree.model import OPEN, Tree
from core.tree.walker import Cramped, Walker

# Per number of free inputs: the leaves that can be measured and described within a second, and
# the microseconds that a small actor's leaf takes to build.
_LEAVES = {2: 100_000, 3: 80_000, 4: 60_000, 5: 25_000, 6: 25_000}
_MICROSECONDS = {2: 0.5, 3: 0.7, 4: 1.0, 5: 2.0, 6: 4.0}
_LEAVES_OF_MANY_INPUTS = 6_000
_BUILD_MICROSECONDS, _BACKSTOP_SECONDS = 150_000, 20
_FEWEST_LEAVES, _TOP_LEAVES = 8, 64
# The builder's try for a whole tree is never cut short before about this many leaves.
_SHORTEST_TRY = 300
_LONG_BUILDS_KEPT = 2


class Built(NamedTuple):
    tree: Tree
    seconds: float


def leaf_budget(inputs: int, neurons: int = 512) -> int:
    """The most leaves of a tree that is built while the user waits."""
    if inputs in _LEAVES or inputs < 2:
        inputs = max(inputs, 2)
        most, cost = _LEAVES[inputs], _MICROSECONDS[inputs] * max(1, (inputs - 2) * neurons / 400)
    else:
        most, cost = _LEAVES_OF_MANY_INPUTS, 0.002 * inputs**1.6 * max(neurons, 1) ** 1.3
    return int(np.clip(_BUILD_MICROSECONDS / cost, _FEWEST_LEAVES, most))


@dataclass(frozen=True)
class Order:
    """A tree to build. Equal orders give equal trees, whichever object holds the weights."""

    digest: str
    signature: Signature
    box: Box
    conditions: tuple[str, ...]
    actor: Actor = field(compare=False)

    @classmethod
    def of(cls, actor: Actor, view: View) -> "Order":
        return cls(actor.digest, actor.signature, view.box, view.conditions, actor)

    @property
    def budget(self) -> int:
        neurons = sum(layer.width for layer in self.actor.layers[:-1])
        return leaf_budget(sum(low < high for low, high in self.box), neurons)


class _TooLarge(Exception):
    pass


def _timed(build: Callable[[], Tree], before: float = 0.0) -> Built:
    start = perf_counter()
    return Built(build(), before + perf_counter() - start)


def _top(actor: Actor, domain: Domain, route: growth.Route, leaves: int) -> Tree:
    """The top of a branch, without the try for all of it that `build_tree` starts with."""
    budget = growth.Budget(leaves, np.inf, 1, None)
    for room in domain.frame.rooms():
        try:
            walker = Walker(actor, domain, room, True)
            return _finished(actor, domain, growth.top(walker, route, budget), walker.margins, True)
        except Cramped:
            continue
    raise AssertionError("rooms never end")


def _whole_or_top(order: Order) -> Tree:
    """A large partial tree takes longer than a whole one and tells no more than its top."""
    actor, budget = order.actor, order.budget

    def watch(leaves: int) -> None:
        if leaves > budget:
            raise _TooLarge

    if budget >= _SHORTEST_TRY:
        try:
            limits = 1000 * budget, _BACKSTOP_SECONDS
            return build_tree(actor, order.box, order.conditions, *limits, progress=watch)
        except _TooLarge:
            pass
    domain = Domain.of(actor.signature, order.box, order.conditions)
    tree = _top(actor, domain, (), min(budget, _TOP_LEAVES))
    if not (tree.leaf_count or tree.open_count):
        raise domain.empty_error()
    return tree


@lru_cache(maxsize=6)
def _first(order: Order, max_leaves: int | None) -> Built:
    if max_leaves is None:
        return _timed(lambda: _whole_or_top(order))
    domain = order.box, order.conditions
    return _timed(lambda: build_tree(order.actor, *domain, max_leaves, _BACKSTOP_SECONDS))


def _expanded(order: Order, tree: Tree, node: int) -> Tree:
    if order.budget >= 10 * _SHORTEST_TRY:
        return expand(order.actor, tree, node, 4 * _TOP_LEAVES)
    route = tuple(outcome for _, outcome in tree.path(node))
    branch = _top(order.actor, tree.domain, route, min(order.budget, _TOP_LEAVES) // 2)
    nodes = joined(pieces(tree.nodes, {node: [branch.nodes]}))
    return replace(tree, **nodes._asdict(), tolerance=max(tree.tolerance, branch.tolerance))


@lru_cache(maxsize=48)
def _opened_at(order: Order, built: Built, node: int) -> Built:
    return _timed(lambda: _expanded(order, built.tree, node), built.seconds)


def _opened(order: Order, built: Built, opening: Opening) -> Built:
    depth, point = opening
    for _ in range(depth + 1):
        node = int(built.tree.node_of(point)[0])
        if node < 0 or built.tree.kinds[node] != OPEN or built.tree.depths[node] > depth:
            break
        built = _opened_at(order, built, node)
    return built


_long_builds: dict[str, tuple[Order, Built]] = {}


def keep(name: str, order: Order, built: Built) -> None:
    """Offer a long build's tree to the views whose `build` is `name`."""
    _long_builds[name] = order, built
    for old in list(_long_builds)[:-_LONG_BUILDS_KEPT]:
        _long_builds.pop(old, None)


def kept(name: str) -> tuple[Order, Built] | None:
    return _long_builds.get(name)


def exact_tree(actor: Actor, view: View, max_leaves: int | None = None) -> Built:
    order, long = Order.of(actor, view), kept(view.build)
    built = long[1] if long and long[0] == order else _first(order, max_leaves)
    for opening in view.opened:
        built = _opened(order, built, opening)
    return built


@lru_cache(maxsize=8)
def simplified(built: Built, within: float) -> tuple[Built, str]:
    """Rules within this error; or else the same tree, and the reason."""
    from core.tree.simplify import simplify

    try:
        short = _timed(lambda: simplify(built.tree, within), built.seconds)
    except InputError as error:
        return built, f"Not simplified. {error}"
    if not short.tree.approximation:
        return built, "Not simplified: no shorter tree was found this close. Allow more error."
    return short, ""
