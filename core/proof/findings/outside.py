"""What an actor does outside its domain: when a sensor reads 0, and at logged rows out there."""

from dataclasses import dataclass

import numpy as np

from core.actor.network import Actor
from core.arrays import Floats, Ints
from core.tree.build import build_tree
from core.tree.model import Tree
from core.tree.survey import survey

_LEAVES_PER_FAILURE = 20_000
_MOST_INPUTS_FOR_RANGES = 5


@dataclass(frozen=True, eq=False)
class SensorFailure:
    """One input reads 0. `action` is for the others at `point`, a usual observation.

    `bounds`, shape (outputs, 2), hold for the others anywhere in the box, where they are known;
    they are attained if `exact`.
    """

    input: int
    point: Floats
    action: Floats
    usual_action: Floats
    bounds: Floats | None
    exact: bool


@dataclass(frozen=True, eq=False)
class OutsideRows:
    """Logged rows that the tree does not cover, the farthest from its box first."""

    rows: Ints
    points: Floats
    actions: Floats


def sensor_failures(actor: Actor, box: Floats, observations: Floats | None) -> list[SensorFailure]:
    """For each input whose bounds leave out 0. A usual observation is the log's median."""
    inputs, usual = actor.signature.inputs, box.mean(axis=1)
    if observations is not None and (whole := np.isfinite(observations).all(axis=1)).any():
        usual = np.median(observations[whole], axis=0)
    failures = []
    for axis in np.flatnonzero((box[:, 0] > 0) | (box[:, 1] < 0)).tolist():
        point, failed = usual.copy(), box.copy()
        point[axis] = failed[axis] = 0.0
        bounds, exact = None, False
        if len(inputs) <= _MOST_INPUTS_FOR_RANGES:
            tree = build_tree(actor, failed, max_leaves=_LEAVES_PER_FAILURE)
            found = survey(tree)
            bounds, exact = np.stack([found.low[0], found.high[0]], axis=1), tree.complete
        action, usual_action = actor.predict([point, usual])
        failures.append(SensorFailure(axis, point, action, usual_action, bounds, exact))
    return failures


def outside_rows(actor: Actor, tree: Tree, observations: Floats) -> OutsideRows:
    """Rows with a gap are neither inside nor outside, and are left out."""
    rows = np.flatnonzero(
        (tree.leaf_of(observations) == -1) & np.isfinite(observations).all(axis=1)
    )
    points = observations[rows]
    order = np.argsort(
        -np.abs(points - np.clip(points, *tree.domain.box.T)).max(axis=1), kind="stable"
    )
    return OutsideRows(rows[order], points[order], actor.predict(points[order]))
