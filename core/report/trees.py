"""The tree that a view shows: built within a second, opened further, or simplified."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from time import perf_counter
from typing import NamedTuple

import numpy as np

from core.actor.network import Actor
from core.actor.signature import Signature
from core.errors import InputError
from core.report.ranges import Box
from core.report.view import Opening, View
from core.tree.build import build_tree, expand
from core.tree.model import OPEN, Tree

# Per number of free inputs: the leaves that can be measured and described within a second, and
# the microseconds that a small actor's leaf takes to build.
_LEAVES = {2: 100_000, 3: 80_000, 4: 60_000, 5: 25_000, 6: 25_000}
_MICROSECONDS = {2: 0.5, 3: 0.7, 4: 1.0, 5: 2.0, 6: 4.0}
_LEAVES_OF_MANY_INPUTS = 6_000
_BUILD_MICROSECONDS, _BACKSTOP_SECONDS = 150_000, 20
_FEWEST_LEAVES, _TOP_LEAVES = 8, 64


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


def _timed(build: Callable[[], Tree], before: float = 0.0) -> Built:
    start = perf_counter()
    return Built(build(), before + perf_counter() - start)


@lru_cache(maxsize=6)
def _first(order: Order, max_leaves: int | None) -> Built:
    """A large partial tree takes longer than a whole one and tells no more than its top."""
    most, top = (order.budget, _TOP_LEAVES) if max_leaves is None else (max_leaves, None)
    asked = order.actor, order.box, order.conditions, most, _BACKSTOP_SECONDS
    return _timed(lambda: build_tree(*asked, top_leaves=top))


@lru_cache(maxsize=48)
def _opened_at(order: Order, built: Built, node: int) -> Built:
    budget = order.budget
    leaves = 4 * _TOP_LEAVES if budget >= 50 * _TOP_LEAVES else min(budget, _TOP_LEAVES) // 2
    return _timed(lambda: expand(order.actor, built.tree, node, leaves), built.seconds)


def _opened(order: Order, built: Built, opening: Opening) -> Built:
    depth, point = opening
    for _ in range(depth + 1):
        node = int(built.tree.node_of(point)[0])
        if node < 0 or built.tree.kinds[node] != OPEN or built.tree.depths[node] > depth:
            break
        built = _opened_at(order, built, node)
    return built


LongBuild = tuple[Order, Built]
# Each gives the long build of a name, or raises InputError. The dashboard adds that of its jobs.
long_build_sources: list[Callable[[str], LongBuild]] = []


def kept(name: str) -> LongBuild | None:
    """The long build of the views whose `build` is `name`, whichever process has made it."""
    for source in long_build_sources if name else ():
        with suppress(InputError):
            return source(name)
    return None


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
