"""A continuous tree as the largest of several minima of its own formulas, and that as ReLU layers.

On a convex domain, each leaf has a term: the minimum of the formulas that are nowhere below the
leaf's own in its region. The term equals the tree there, and exceeds it nowhere (Tarela and
Martínez, 1999). Both halves are measured here on every region, so a tree that jumps has no lattice.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from core.actor.network import Layer
from core.arrays import Bools, Floats
from core.tree.model import ACTION, Tree
from core.tree.regions import carved

# Formulas that meet within this share of their size count as meeting. The gap is still measured.
_MEETING = 2.0**-40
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


def lattice_of(tree: Tree, output: int) -> Lattice | None:
    """With few terms and few rows in each; None where the tree is no such function."""
    own = tree.maps[:, output]
    slack = float((np.abs(own) @ tree.domain.reach).max()) * _MEETING + 4 * tree.tolerance
    formulas = np.unique(own, axis=0)
    low, high = np.moveaxis(spans(tree, formulas[None] - own[:, None]), 2, 0)
    solid = ~np.isnan(low[:, 0])
    above, below = low >= -slack, high <= slack

    terms, gaps, waiting = [], [], solid.copy()
    while waiting.any():
        # Few formulas lie above a peak, so its term is short and tends to serve many leaves.
        leaf = int(np.argmin(np.where(waiting, above.sum(axis=1), np.inf)))
        shares = _staying_below(tree, formulas, own, above[leaf], below, solid, slack)
        if shares is None:
            return None
        terms.append(np.flatnonzero(shares.any(axis=0)))
        gaps.append(np.nanmax(spans(tree, (shares @ formulas - own)[:, None])[..., 1]))
        waiting &= ~above[:, terms[-1]].all(axis=1)

    kept = _cover(np.array([above[solid][:, term].all(axis=1) for term in terms]).T)
    short = -np.max([low[solid][:, terms[each]].min(axis=1) for each in kept], axis=0)
    gap = max(0.0, short.max(), *(gaps[each] for each in kept))
    return Lattice([formulas[terms[each]] for each in kept], float(gap))


def _cover(serves: Bools) -> list[int]:
    """Few columns that serve every row that any column serves, chosen greedily."""
    chosen: list[int] = []
    while serves.any():
        chosen.append(int(serves.sum(axis=0).argmax()))
        serves = serves[~serves[:, chosen[-1]]]
    return chosen


def _staying_below(
    tree: Tree,
    formulas: Floats,
    own: Floats,
    allowed: Bools,
    below: Bools,
    solid: Bools,
    slack: float,
) -> Floats | None:
    """Per leaf, a weighted mean of allowed formulas that stays below the leaf's own.

    A minimum is below any such mean, so the formulas with a share make a term that never
    exceeds the tree.
    """
    shares = np.zeros(below.shape)
    for formula in _cover(below & allowed):
        shares[below[:, formula] & ~shares.any(axis=1), formula] = 1.0
    for leaf in np.flatnonzero(solid & ~shares.any(axis=1)):
        for offered in (shares.any(axis=0), allowed):
            mean = _lowest_mean(tree, leaf, formulas[offered] - own[leaf], slack)
            if mean is not None:
                shares[leaf, offered] = mean
                break
        else:
            return None
    return shares


def _lowest_mean(tree: Tree, leaf: int, rows: Floats, slack: float) -> Floats | None:
    """The multipliers of the program that maximises the rows' minimum on the leaf's region."""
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
    if not solved.success or -solved.fun > slack:
        return None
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
