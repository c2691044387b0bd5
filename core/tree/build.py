"""From an actor and a domain to its exact tree."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral, Real
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from core.actor.network import Actor
from core.arrays import Floats
from core.errors import InputError
from core.spread import Spread
from core.tree import growth
from core.tree.compiling import compile_once
from core.tree.domain import Domain
from core.tree.engine import polygon
from core.tree.engine.layout import OPEN, Nodes
from core.tree.engine.merge import merge_equal
from core.tree.grafting import joined, pieces
from core.tree.growth import Budget, Route
from core.tree.model import Origin, Tree
from core.tree.packing import pack
from core.tree.subtrees import Crown
from core.tree.walker import Cramped, Walker

DEFAULT_SECONDS = 60.0
_MOST_LEAVES = 2_000_000
_MOST_BYTES = 400_000_000

_compiled: set[Any] = set()


def build_tree(
    actor: Actor,
    box: ArrayLike,
    where: str | Iterable[str] | None = (),
    max_leaves: int | None = None,
    seconds: float | None = DEFAULT_SECONDS,
    engine: str = "fast",
    *,
    compress: bool = True,
    threads: int | None = None,
    progress: Callable[[int], None] | None = None,
    top_leaves: int | None = None,
    spread: Spread | None = None,
) -> Tree:
    """The decision tree that equals `actor` on the box, where all conditions in `where` hold.

    Past `max_leaves` or `seconds` the result is partial: the top of the tree, with open branches.
    `engine="z3"` is the paper's method, for small actors. `compress=False` keeps one leaf per
    activation pattern. Long builds use all cores unless `threads` says otherwise. `progress` hears
    the number of leaves now and then, and cancels the build by raising. `top_leaves` gives a
    partial tree fewer leaves than `max_leaves`. `spread` has other machines build the subtrees.
    """
    if not isinstance(actor, Actor):
        raise InputError("build_tree takes an Actor; make one with core.load_actor(...).")
    if engine not in ("fast", "z3"):
        raise InputError(f'Unknown engine {engine!r}; choose "fast" or "z3".')
    domain = Domain.of(actor.signature, box, where)
    budget = _budget(actor, max_leaves, seconds, threads, progress, top_leaves)
    if engine == "fast":
        tree = _grow(actor, domain, (), budget, compress, spread=spread)
    else:
        from core.tree.reference import reference_nodes

        margins = pack(actor, compress).margins(domain.reach)
        nodes = reference_nodes(actor, domain, budget, compress)
        tree = _finished(actor, domain, nodes, margins, compress)
    if not (tree.leaf_count or tree.open_count):
        raise domain.empty_error()
    return tree


def expand(
    actor: Actor,
    tree: Tree,
    node: int,
    max_leaves: int | None = None,
    seconds: float | None = DEFAULT_SECONDS,
) -> Tree:
    """The same tree, with the open branch at `node` built to at most `max_leaves` leaves."""
    if not 0 <= node < tree.node_count or tree.kinds[node] != OPEN:
        raise InputError(f"Node {node} is not an open branch of this tree.")
    if actor.digest != tree.origin.digest:
        raise InputError("This tree was built from another actor; expand it with that one.")
    path = tree.path(node)
    route = tuple(outcome for _, outcome in path)
    tests = tree.tests[[tree.slots[split] for split, _ in path]]
    budget = _budget(actor, max_leaves, seconds, None, None)
    branch = _grow(actor, tree.domain, route, budget, True, tests)
    nodes = joined(pieces(tree.nodes, {node: [branch.nodes]}))
    return replace(tree, **nodes._asdict(), tolerance=max(tree.tolerance, branch.tolerance))


def _budget(
    actor: Actor,
    leaves: int | None,
    seconds: float | None,
    threads: int | None,
    progress: Callable[[int], None] | None,
    top: int | None = None,
) -> Budget:
    if leaves is None:
        leaf_bytes = 8 * (actor.input_count + 1) * (actor.output_count + 1)
        leaves = min(_MOST_LEAVES, _MOST_BYTES // leaf_bytes)
    if threads is None:
        threads = growth.CORES
    top = leaves if top is None else top
    for name, count in (("max_leaves", leaves), ("threads", threads), ("top_leaves", top)):
        if not isinstance(count, int | Integral) or count < 1:
            raise InputError(f"{name} is {count!r}; give a whole number of at least 1.")
    return Budget(
        int(leaves), deadline_after(seconds), int(threads), progress, int(min(top, leaves))
    )


def deadline_after(seconds: float | None) -> float:
    """The `perf_counter` time at which a budget of seconds ends; None is no limit."""
    if seconds is not None and not (isinstance(seconds, float | Real) and seconds > 0):
        raise InputError(f"seconds is {seconds!r}; give a positive number.")
    return perf_counter() + float(seconds or np.inf)


def _grow(
    actor: Actor,
    domain: Domain,
    route: Route,
    budget: Budget,
    compress: bool,
    route_tests: Floats | None = None,
    spread: Spread | None = None,
) -> Tree:
    for room in domain.frame.rooms():
        try:
            started = perf_counter()
            if first := room.kind not in _compiled:
                compile_once(plane_only=room.kind is polygon)
            walker = Walker(actor, domain, room, compress)
            if first:  # compiling does not count against the budget
                walker.run(min_size=1.0)
                _compiled.add(room.kind)
                budget = replace(budget, deadline=budget.deadline + perf_counter() - started)
            if route_tests is not None and not walker.meets(route, route_tests):
                raise InputError(
                    "This tree's tests are not the fast engine's; build it again to expand it."
                )
            crown = Crown(actor, domain, walker, budget, spread) if spread else None
            if nodes := crown.whole() if crown else growth.whole(walker, route, budget):
                tree = _finished(actor, domain, nodes, walker.margins, compress)
                if (tree.node_count + 1) // 2 <= budget.leaves:
                    return tree
            shared = crown.down_to if crown else None
            nodes = growth.top(walker, route, budget.top_leaves, budget, shared).nodes
            return _finished(actor, domain, nodes, walker.margins, compress)
        except Cramped:
            continue
    raise AssertionError("rooms never end")


def _finished(actor: Actor, domain: Domain, nodes: Nodes, margins: Floats, compress: bool) -> Tree:
    """Merge, and work out how far rounding can have moved the action."""
    packed, squash, limits = pack(actor, compress), actor.squash, actor.limits
    argmax = squash.kind == "argmax"
    errors = np.zeros(1) if argmax else margins[-1, : actor.output_count].copy()
    drift = 0.0
    if compress:
        depth = len(nodes.tests) if domain.rest else packed.kinks
        *counts, drift = merge_equal(nodes, domain.reach, errors / 4, depth)
        nodes = Nodes._make(
            part[:count] for part, count in zip(nodes, [*counts, None], strict=True)
        )
    # Each layer may decide a neuron wrongly by its margin; the rest is plain rounding and merging.
    errors *= len(margins) + drift / 4
    bounds = nodes.open_bounds
    if len(bounds) and not argmax:
        values = np.moveaxis(bounds + errors[:, None] * (-1, 1), 1, 2)
        actions = np.moveaxis(squash.apply(values), 1, 2)
        bounds = np.clip(actions, limits[:, :1], limits[:, 1:])
    if squash.kind == "tanh":
        errors = errors * squash.scale + np.abs(limits).max(axis=1) * 2.0**-50
    origin = Origin(actor.digest, actor.shape, packed.kinks)
    tolerance = max(errors.tolist())
    return Tree(*nodes[:3], bounds, domain, actor.signature, squash, limits, tolerance, origin)
