"""The quantities that a rule may test: one input, a mean, or a difference."""

from itertools import combinations

import numpy as np

from core.actor.signature import Signature
from core.arrays import Bools, Floats
from core.tree.model import Tree

# Inputs of unknown kind are alike if their ranges overlap and differ in width by at most this.
ALIKE_WIDTHS = 4.0


def around_one(signature: Signature, box: Floats) -> Bools:
    """The inputs that are, or look like, voltages in p.u."""
    in_range = (box[:, 0] >= 0.5) & (box[:, 1] <= 1.5)
    return np.array(
        [
            each.unit in (None, "", "p.u.")
            if each.kind == "voltage"
            else each.kind == "unknown" and fits
            for each, fits in zip(signature.inputs, in_range, strict=True)
        ]
    )


def quantities(tree: Tree) -> Floats:
    """One row of weights per quantity that varies in the domain, the most natural first."""
    box, frame = tree.domain.box, tree.domain.frame
    unit, free = np.eye(len(box)), np.flatnonzero(box[:, 1] > box[:, 0]).tolist()
    groups = [group for group in _groups(tree, free) if len(group) > 1]
    rows = np.array(
        [
            *(unit[group].mean(axis=0) for group in groups),
            *unit[free],
            *(unit[a] - unit[b] for group in groups for a, b in combinations(group, 2)),
        ]
    )
    basis = frame.lift[:-1, :-1]
    return rows[np.abs(rows @ basis).sum(axis=1) > 1e-9 * (np.abs(rows) @ np.ptp(box, axis=1))]


def _groups(tree: Tree, free: list[int]) -> list[list[int]]:
    inputs, box, per_unit = (
        tree.signature.inputs,
        tree.domain.box,
        around_one(tree.signature, tree.domain.box),
    )

    def alike(a: int, b: int) -> bool:
        if inputs[a].kind != inputs[b].kind or inputs[a].kind == "other":
            return False
        if inputs[a].kind == "voltage":
            return bool(per_unit[a] == per_unit[b])
        pair = box[[a, b]]
        narrow, wide = np.sort(np.ptp(pair, axis=1))
        similar = pair[:, 0].max() < pair[:, 1].min() and wide <= ALIKE_WIDTHS * narrow
        return inputs[a].unit == inputs[b].unit and bool(similar or per_unit[[a, b]].all())

    groups: list[list[int]] = []
    for index in free:
        group = next((each for each in groups if all(alike(index, b) for b in each)), None)
        if group is None:
            groups.append([index])
        else:
            group.append(index)
    return groups


def split_row(weights: Floats, threshold: float) -> Floats:
    """The test weights · x > threshold, without the noise that multiplying a step leaves."""
    return np.append(weights, -float(f"{threshold:.14g}")) + 0.0
