"""The cells on which both policies are affine before their squash, as one tree."""

from dataclasses import dataclass, replace
from time import perf_counter
from typing import NamedTuple

import numpy as np
import scipy

from core.actor.network import Actor, Layer, Squash
from core.actor.signature import Signature
from core.arrays import Floats, Ints
from core.formula.logic import And, Atom, Formula, conjuncts
from core.proof.certificate.claim import divided
from core.proof.certificate.polytope import MOST_INPUTS, Cell, whole
from core.proof.compare.pair import Pair, Side
from core.tree.build import build_tree
from core.tree.engine.polytope import MAX_VOLUME_DIMENSION
from core.tree.engine.sides import ROUNDING
from core.tree.gates import HAIR
from core.tree.model import ACTION, OPEN, OUTSIDE, SPLIT, Tree
from core.tree.regions import carved, regions

_MOST_CORNERS = 8_000_000
_PARTS = ("bias", "low", "high", "leak")


class Corners(NamedTuple):
    """Cell i is the overlay's leaf `leaves[i]`, with `points[offsets[i] : offsets[i + 1]]`."""

    leaves: Ints
    offsets: Ints
    points: Floats


@dataclass(frozen=True, eq=False)
class Overlay:
    """The tree's outputs are three blocks: the first policy's values, the second's, the change.

    `elsewhere` bounds the difference, per output, where there are no corners, and `error` is
    what rounding can add anywhere. `leads` are leaves without corners that may hold the peak.
    """

    tree: Tree
    corners: Corners
    elsewhere: Floats
    error: float
    leads: tuple[int, ...] = ()


def overlay(pair: Pair, max_leaves: int | None, deadline: float) -> Overlay:
    first, second = (side.policy for side in pair.sides)
    if isinstance(first, Actor) and isinstance(second, Actor) and not pair.argmax:
        return _of_continuous(pair, _stacked(pair, first, second), max_leaves, deadline)
    return _of_jumping(pair, max_leaves, deadline)


def _built(pair: Pair, actor: Actor, max_leaves: int | None, deadline: float) -> Tree:
    seconds = max((deadline - perf_counter()) / 2, 1e-3)
    domain, where = pair.asked, list(pair.asked.conditions)
    if domain.rest:
        # The builder can drop a face that two conditions only make together.
        where = [
            _as_text(part, domain.reach * HAIR * (part in domain.rest))
            for part in conjuncts(domain.formula)
        ]
    return build_tree(actor, domain.box, where, max_leaves, seconds)


def _as_text(formula: Formula, widening: Floats) -> str:
    """A condition on inputs, with each closed border moved outward by |row| · widening."""
    if isinstance(formula, Atom):
        row = np.append(formula.row[: len(widening) - 1], formula.row[-1])
        total = " + ".join(f"({w!r}) * obs_{i}" for i, w in enumerate(row[:-1].tolist()))
        if formula.strict:
            return f"{total} < {float(-row[-1])!r}"
        return f"{total} <= {float(np.abs(row) @ widening - row[-1])!r}"
    word, alone = (" and ", "0 < 1") if isinstance(formula, And) else (" or ", "1 < 0")
    return word.join(f"({_as_text(part, widening)})" for part in formula.parts) or alone


def _actor_on(pair: Pair, *layers: Layer) -> Actor:
    outputs = Signature.plain(0, layers[-1].width).outputs
    return Actor(layers, Squash(), Signature(pair.signature.inputs, outputs))


def _layers(side: Side, actor: Actor) -> list[Layer]:
    first = actor.layers[0]
    return [replace(first, weight=side.reordered(first.weight)), *actor.layers[1:]]


def _stacked(pair: Pair, first: Actor, second: Actor) -> Actor:
    """Both networks side by side."""
    stacks = [_layers(pair.first, first), _layers(pair.second, second)]
    same = np.eye(first.output_count)
    for stack in stacks:
        stack += [Layer.of(same)] * (max(map(len, stacks)) - len(stack))
    layers = []
    for depth, (ours, theirs) in enumerate(zip(*stacks, strict=True)):
        weights = ours.weight, theirs.weight
        rest = (np.append(*(vars(each)[part] for each in (ours, theirs))) for part in _PARTS)
        layers.append(
            Layer.of(scipy.linalg.block_diag(*weights) if depth else np.vstack(weights), *rest)
        )
    sign = pair.second.sign
    return _actor_on(pair, *layers, Layer.of(np.kron([[1, 0], [0, sign], [-1, sign]], same)))


def _steepness(pair: Pair) -> float:
    return sum(max(side.squash.scale, default=1.0) for side in pair.sides)


def _evaluation_error(pair: Pair, tree: Tree) -> float:
    """What rounding a corner, a leaf's formula and the squash can add up to."""
    size = (np.abs(tree.maps) @ tree.domain.reach).max(initial=0.0) + 1.0
    offsets = sum(max(map(abs, side.squash.offset), default=0.0) for side in pair.sides)
    return float(size * _steepness(pair) + offsets) * ROUNDING


def _no_corners(pair: Pair) -> Corners:
    return Corners(np.empty(0, np.int64), np.zeros(1, np.int64), np.empty((0, len(pair.asked.box))))


def _of_continuous(pair: Pair, both: Actor, max_leaves: int | None, deadline: float) -> Overlay:
    """Neither action jumps, so the builder's tolerance covers the slivers between its cells."""
    tree = _built(pair, both, max_leaves, deadline)
    error = 2 * tree.tolerance * _steepness(pair) + _evaluation_error(pair, tree)
    spans, nodes = tree.open_bounds, np.flatnonzero(tree.kinds == OPEN)
    frame = tree.domain.frame
    few = frame.size <= MAX_VOLUME_DIMENSION
    listable = few or tree.node_count << frame.size <= _MOST_CORNERS
    corners = _no_corners(pair)
    cells, has_corners = (None, True) if few else carved(tree, frame, corners=False)
    if listable and has_corners:
        found = regions(tree)
        acting, counts = tree.kinds[found.nodes] == ACTION, np.diff(found.offsets)
        offsets = np.append(0, np.cumsum(counts[acting]))
        points = found.points if acting.all() else found.points[np.repeat(acting, counts)]
        corners = Corners(tree.slots[found.nodes[acting]], offsets, points)
    elif cells is not None:
        acting = tree.kinds[cells.nodes] == ACTION
        spans = np.concatenate([spans, cells.ranges[acting]])
        nodes = np.append(nodes, cells.nodes[acting])
    bounds = _bounds_from_spans(pair, spans)
    leads = nodes[np.argsort(-bounds, axis=0)[:4]].ravel().tolist()
    return Overlay(tree, corners, bounds.max(axis=0, initial=0.0), error, tuple(set(leads)))


def _bounds_from_spans(pair: Pair, spans: Floats) -> Floats:
    """Per cell and output, from the (cells, three blocks, 2) spans of the overlay's outputs."""
    ours, theirs, change = np.split(np.moveaxis(spans, 2, 0), 3, axis=2)
    first, second = pair.first.squash, pair.second.squash
    bounds = apart(first.apply(ours), second.apply(theirs))
    if first.kind == second.kind:
        scale = np.array(first.scale or 1.0)
        unlike = np.abs(scale - (second.scale or 1.0)) + np.abs(
            np.subtract(first.offset or 0, second.offset or 0)
        )
        bounds = np.minimum(bounds, scale * np.abs(change).max(axis=0) + unlike)
    return bounds


def apart(first: Floats, second: Floats) -> Floats:
    """The furthest that two numbers can be apart, given a (low, high) for each."""
    return np.maximum(first[1] - second[0], second[1] - first[0])


def _as_tree(pair: Pair, side: Side, max_leaves: int | None, deadline: float) -> Tree:
    """The side's tree over the pair's inputs, with the pair's sign. Its domain is not used."""
    policy = side.policy
    if isinstance(policy, Actor):
        actor = Actor(tuple(_layers(side, policy)), policy.squash, pair.signature)
        tree = _built(pair, actor, max_leaves, deadline)
    else:
        tests, maps = side.reordered(policy.tests), side.reordered(policy.maps)
        tree = replace(policy, tests=tests, maps=maps, tolerance=0.0)
    bounds = np.sort(side.sign * tree.open_bounds)
    return replace(tree, maps=side.sign * tree.maps, open_bounds=bounds, squash=side.squash)


def _action_span(tree: Tree, box: Floats) -> Floats:
    """A loose (low, high) per output: every leaf's formula, over the whole box."""
    middle = tree.maps[..., :-1] @ box.mean(axis=1) + tree.maps[..., -1]
    radius = np.abs(tree.maps[..., :-1]) @ np.ptp(box, axis=1) / 2
    ends = np.concatenate([middle - radius, middle + radius])
    ends = tree.squash.apply(ends) if tree.squash.kind == "tanh" else ends
    ends = np.concatenate([ends, *np.moveaxis(tree.open_bounds, 2, 0)])
    return np.array([ends.min(axis=0), ends.max(axis=0)])


def _of_jumping(pair: Pair, max_leaves: int | None, deadline: float) -> Overlay:
    """Where actions jump, a face or a sliver can hold the peak, so the cells are cut exactly."""
    box, outputs = pair.asked.box, len(pair.signature.outputs)
    conditions = _built(
        pair, _actor_on(pair, Layer.of(np.zeros((3 * outputs, len(box))))), None, np.inf
    )
    ours, theirs = (_as_tree(pair, side, max_leaves, deadline) for side in pair.sides)
    kinds, tests, cells = _walk(pair, [conditions, ours, theirs], max_leaves or np.inf, deadline)
    leaves = np.array([leaves for leaves, _ in cells], dtype=np.int64).reshape(-1, 3)
    before, after = ours.maps[leaves[:, 1]], theirs.maps[leaves[:, 2]]
    change = (after != before).astype(float) if pair.argmax else after - before
    tree = replace(
        conditions,
        kinds=np.array(kinds, dtype=np.int8),
        tests=np.array(tests).reshape(-1, len(box) + 1),
        maps=np.concatenate([before, after, change], axis=1),
        open_bounds=np.tile([-np.inf, np.inf], (kinds.count(OPEN), 3 * outputs, 1)),
        domain=pair.domain,
    )
    offsets = np.cumsum([0, *(len(points) for _, points in cells)])
    points = np.array([point for _, points in cells for point in points]).reshape(-1, len(box))
    corners = Corners(np.arange(len(cells)), offsets, points)
    error = ours.tolerance + theirs.tolerance + _evaluation_error(pair, tree)
    elsewhere = np.zeros(outputs)
    if not tree.complete:
        elsewhere = apart(_action_span(ours, box), _action_span(theirs, box))
        error += _evaluation_error(pair, ours) + _evaluation_error(pair, theirs)
    if pair.argmax:
        return Overlay(tree, corners, np.minimum(elsewhere, 1.0), 0.0)
    return Overlay(tree, corners, elsewhere, error)


def _walk(
    pair: Pair, trees: list[Tree], most: float, deadline: float
) -> tuple[list[int], list[Floats], list[tuple[tuple[int, ...], list[list[float]]]]]:
    """Cut the domain down each tree in turn, for kinds, tests, and each leaf's ids and corners."""
    box = pair.asked.box
    if np.count_nonzero(np.ptp(box, axis=1)) > MOST_INPUTS:
        return [OPEN], [], []
    root = Cell.of(box, map(whole, divided(pair.domain.formula, box)[0]))
    if root is None:
        raise pair.domain.empty_error()
    layouts = [(each.kinds.tolist(), each.slots.tolist(), each.ends.tolist()) for each in trees]
    rows: dict[tuple[int, int], list[int]] = {}
    kinds, tests, cells = [], [], []
    waiting: list[tuple[tuple[int, ...], int, Cell]] = [((), 0, root)]
    while waiting:
        leaves, node, cell = waiting.pop()
        if len(leaves) == len(trees):
            kinds.append(ACTION)
            cells.append((leaves, cell.points()))
            continue
        own_kinds, slots, ends = layouts[len(leaves)]
        if len(cells) >= most or perf_counter() > deadline:
            kinds.append(OPEN)
        elif own_kinds[node] in (OPEN, OUTSIDE):
            kinds.append(own_kinds[node])
        elif own_kinds[node] == ACTION:
            waiting.append(((*leaves, slots[node]), 0, cell))
        else:
            key, own_tests = (len(leaves), slots[node]), trees[len(leaves)].tests
            if key not in rows:
                rows[key] = whole(own_tests[key[1]].tolist())
            false, true = cell.split(rows[key])
            if true:
                waiting.append((leaves, ends[node + 1], true))
            if false:
                waiting.append((leaves, node + 1, false))
            if true and false:
                kinds.append(SPLIT)
                tests.append(own_tests[key[1]])
    return kinds, tests, cells
