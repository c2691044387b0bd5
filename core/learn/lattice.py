"""A continuous tree as the largest of several minima of its own formulas, and that as ReLU layers.

On a convex domain, each leaf has a term: the minimum of the formulas that are nowhere below the
leaf's own in its region. The term equals the tree there, and exceeds it nowhere (Tarela and
Martínez, 1999), once the leaf is cut where other formulas cross its own. Few such cuts matter, so
they are made on demand. Both halves of the claim are measured on every region, so a tree that jumps
has no lattice.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from core.actor.network import Layer
from core.arrays import Bools, Floats, Ints
from core.tree.model import ACTION, SPLIT, Tree
from core.tree.regions import carved

# Formulas that meet within this share of their size count as meeting. The gap is still measured.
_MEETING = 2.0**-40
_MOST_CUTS = 600
_STRICT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


class Lattice(NamedTuple):
    """The largest of the `terms`, each the minimum of its rows over (x, 1).

    It is within `gap` of the tree's value, up to rounding, in every leaf that has a volume.
    """

    terms: list[Floats]
    gap: float


def spans(tree: Tree, rows: Floats) -> Floats:
    """The (low, high) of `rows[leaf, i]` on each leaf's region; NaN for a leaf without volume."""
    cells, _ = carved(replace(tree, maps=np.array(rows, order="C")), tree.domain.frame, False)
    acting = tree.kinds[cells.nodes] == ACTION
    found = np.full((*rows.shape[:2], 2), np.nan)
    found[tree.slots[cells.nodes[acting]]] = cells.ranges[acting]
    return found


class _Excess(Exception):
    """A term exceeds the formula of `leaf` at `point`, a row (x, 1), by `height`."""

    def __init__(self, leaf: int, point: Floats, height: float) -> None:
        self.leaf, self.point, self.height = leaf, point, height


class _Order:
    """Per leaf and formula, how the formula lies against the leaf's own in the leaf's region."""

    def __init__(self, tree: Tree, formulas: Floats, slack: float) -> None:
        self.tree, self.own, self.formulas, self.slack = tree, tree.maps[:, 0], formulas, slack
        self.low, self.high = np.moveaxis(spans(tree, formulas[None] - self.own[:, None]), 2, 0)
        self.solid = ~np.isnan(self.low[:, 0])
        self.above, self.below = self.low >= -slack, self.high <= slack

    def served(self, terms: list[Ints]) -> Bools:
        """Per leaf and term, whether the term reaches the leaf's formula in all of its region."""
        columns = [self.above[:, term].all(axis=1) for term in terms]
        return np.array(columns, dtype=bool).reshape(len(terms), len(self.own)).T


def lattice_of(tree: Tree, output: int) -> Lattice | None:
    """With few terms and few rows in each; None where the tree is no such function."""
    own = tree.maps[:, output]
    slack = float((np.abs(own) @ tree.domain.reach).max()) * _MEETING + 4 * tree.tolerance
    order = _Order(replace(tree, maps=own[:, None]), np.unique(own, axis=0), slack)
    terms: list[Ints] = []
    gaps = []
    waiting = order.solid.copy()
    while waiting.any():
        # Few formulas lie above a peak, so its term is short and tends to serve many leaves.
        leaf = int(np.argmin(np.where(waiting, order.above.sum(axis=1), np.inf)))
        try:
            shares = _staying_below(order, order.above[leaf])
        except _Excess as excess:
            finer = _cut(order, leaf, excess)
            if finer is None or finer.leaf_count > tree.leaf_count + _MOST_CUTS:
                return None
            order = _Order(finer, order.formulas, slack)
            waiting = order.solid & ~order.served(terms).any(axis=1)
            continue
        terms.append(np.flatnonzero(shares.any(axis=0)))
        means = shares @ order.formulas - order.own
        gaps.append(np.nanmax(spans(order.tree, means[:, None])[..., 1]))
        waiting &= ~order.served(terms[-1:])[:, 0]

    kept = _cover(order.served(terms))
    short = -np.max([order.low[order.solid][:, terms[each]].min(axis=1) for each in kept], axis=0)
    gap = max(0.0, short.max(), *(gaps[each] for each in kept))
    return Lattice([order.formulas[terms[each]] for each in kept], float(gap))


def _cut(order: _Order, leaf: int, excess: _Excess) -> Tree | None:
    """Split the leaf where a formula crosses its own that would hold the term down."""
    heights = (order.formulas - order.own[excess.leaf]) @ excess.point
    crossing = ~order.above[leaf] & ~order.below[leaf]
    useful = np.flatnonzero(crossing & (heights <= order.slack + 1e-6 * excess.height))
    if not len(useful):
        return None
    mostly_above = useful[np.argmax(order.high[leaf, useful] / -order.low[leaf, useful])]
    tree, test = order.tree, order.formulas[mostly_above] - order.own[leaf]
    node = tree.leaf_nodes[leaf]
    return replace(
        tree,
        kinds=np.insert(tree.kinds, node, [SPLIT, ACTION]),
        tests=np.insert(tree.tests, np.count_nonzero(tree.kinds[:node] == SPLIT), test, axis=0),
        maps=np.insert(tree.maps, leaf, tree.maps[leaf], axis=0),
    )


def _cover(serves: Bools) -> list[int]:
    """Few columns that serve every row that any column serves, chosen greedily."""
    chosen: list[int] = []
    while serves.any():
        chosen.append(int(serves.sum(axis=0).argmax()))
        serves = serves[~serves[:, chosen[-1]]]
    return chosen


def _staying_below(order: _Order, allowed: Bools) -> Floats:
    """Per leaf, a weighted mean of allowed formulas that stays below the leaf's own.

    A minimum is below any such mean, so the formulas with a share make a term that never
    exceeds the tree. Raises _Excess where there is none.
    """
    shares = np.zeros(order.below.shape)
    for formula in _cover(order.below & allowed):
        shares[order.below[:, formula] & ~shares.any(axis=1), formula] = 1.0
    for leaf in np.flatnonzero(order.solid & ~shares.any(axis=1)).tolist():
        used = np.asarray(shares.any(axis=0))
        try:
            shares[leaf, used] = _lowest_mean(order, leaf, used)
        except _Excess:
            shares[leaf, allowed] = _lowest_mean(order, leaf, allowed)
    return shares


def _lowest_mean(order: _Order, leaf: int, offered: Bools) -> Floats:
    """The multipliers of the program that maximises these formulas' minimum on a leaf's region."""
    tree, rows = order.tree, order.formulas[offered] - order.own[leaf]
    frame = tree.domain.frame
    walls = tree.walls(tree.leaf_nodes[leaf]) @ frame.lift
    walls = np.vstack([walls, frame.walls.rows.reshape(-1, frame.size + 1)])
    walls /= np.maximum(np.abs(walls).max(axis=1, keepdims=True), 1e-300)
    limits = np.vstack([-rows @ frame.lift, walls])
    height = np.arange(len(limits)) < len(rows)
    solved = linprog(
        [0.0] * frame.size + [-1.0],
        np.column_stack([limits[:, :-1], height]),
        -limits[:, -1],
        bounds=[(-1, 1)] * frame.size + [(None, None)],
        options=_STRICT,
    )
    if not solved.success:  # no point, so no cut is tried
        raise _Excess(leaf, np.full(len(frame.lift), np.nan), np.nan)
    if -solved.fun > order.slack:
        raise _Excess(leaf, frame.lift @ np.append(solved.x[:-1], 1.0), -solved.fun)
    weights = np.maximum(-solved.ineqlin.marginals[: len(rows)], 0.0)
    return weights / weights.sum()


def as_layers(lattices: list[Lattice], box: Floats) -> tuple[list[Layer], float]:
    """ReLU layers and a linear one, with an output per lattice, and the size of their values.

    max(a, b) is a + relu(b − a), and likewise min. All values are lifted above zero on the box,
    so that a ReLU passes `a` on unchanged and adds no kink.
    """
    rows = np.vstack([term for each in lattices for term in each.terms])
    middles = rows[:, :-1] @ box.mean(axis=1) + rows[:, -1]
    lowest = (middles - np.abs(rows[:, :-1]) @ np.ptp(box, axis=1) / 2).min()
    lift = np.ceil(1.25 * max(-lowest, 0.0) + 1)
    constant = np.eye(rows.shape[1])[-1]

    layers: list[Layer] = []
    terms = [term + lift * constant for each in lattices for term in each.terms]
    minima = _reduced(terms, -1.0, layers)
    borders = np.cumsum([len(each.terms) for each in lattices])[:-1]
    values = _reduced(np.split(minima, borders), 1.0, layers)
    layers.append(Layer.of(values[:, :-1], values[:, -1] - lift))
    reach = np.append(np.abs(box).max(axis=1), 1.0)
    return layers, float((np.abs(rows) @ reach).max() + lift)


def _reduced(groups: list[Floats], sign: float, layers: list[Layer]) -> Floats:
    """Add layers until each group is one row: its maximum, or its minimum for `sign` −1."""
    while max(map(len, groups)) > 1:
        neurons: dict[bytes, int] = {}
        sums = []
        for group in groups:
            for start in range(0, len(group), 2):
                first, *second = group[start : start + 2]
                parts = [(first, 1.0), *((sign * (each - first), sign) for each in second)]
                sums.append(
                    [(neurons.setdefault(row.tobytes(), len(neurons)), by) for row, by in parts]
                )
        weights = np.array([np.frombuffer(row) for row in neurons])
        layers.append(Layer.of(weights[:, :-1], weights[:, -1], low=0))
        halved = np.zeros((len(sums), len(neurons) + 1))
        for row, entries in zip(halved, sums, strict=True):
            for neuron, by in entries:
                row[neuron] += by
        groups = np.split(halved, np.cumsum([(len(group) + 1) // 2 for group in groups])[:-1])
    return np.vstack(groups)
