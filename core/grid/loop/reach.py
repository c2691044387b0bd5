"""The voltages that a grid can show to its defender, as a convex polytope."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from core.actor.network import Actor, Layer
from core.actor.signature import Signature
from core.arrays import Bools, Floats
from core.errors import InputError
from core.grid.loop.linear import LinearModel
from core.tree.build import build_tree
from core.tree.frame import Frame, Walls
from core.tree.model import Tree
from core.tree.regions import Plane, carved, regions

_DECIMALS = 6
_SLANTS = np.pi * np.array([1, 2, 3, 5, 6, 7]) / 8


@dataclass(frozen=True, eq=False)
class Reach:
    """An outer bound on the sensors' voltages, on the linear model and with its margin.

    `walls` are rows with row · (V, 1) <= 0. What lies outside cannot occur; what lies inside may.
    Inputs after the sensors, such as a last setpoint, are not restricted.
    """

    walls: Floats
    box: Floats

    def conditions(self, signature: Signature | None = None) -> list[str]:
        """The walls as invariants for `build_tree`."""
        names = signature.names if signature else [f"obs_{i}" for i in range(len(self.box))]
        return [_inequality(row, names) for row in self.walls]

    def contains(self, points: ArrayLike) -> Bools:
        """Whether each observation is reachable."""
        rows = np.atleast_2d(np.asarray(points, dtype=float))
        return (np.c_[rows, np.ones(len(rows))] @ self._walls_for(rows.shape[1]).T <= 0).all(axis=1)

    def nodes(self, tree: Tree) -> Bools:
        """Per node of any tree over these sensors, whether some of its region is reachable."""
        domain = tree.domain
        own = Walls.closed(self._walls_for(len(domain.box)), domain.reach)
        frame = Frame.of_box(domain.box).within(domain.all_walls().joined(own))
        met = np.zeros(tree.node_count + 1, dtype=int)
        if frame is not None:
            met[carved(tree, frame, corners=False)[0].nodes + 1] = 1
        before = np.cumsum(met)
        return before[tree.ends] > before[:-1]

    def outline(self, plane: Plane | None = None) -> Floats:
        """The corners, in order round a polygon; in a plane's coordinates if one is given."""
        inputs = len(plane.origin) if plane else len(self.box)
        box = list(self.box)
        if plane:
            sizes = np.abs(plane.origin) + np.abs(plane.ranges).max(1) @ np.abs(plane.directions)
            box += [(-size - 1, size + 1) for size in sizes[len(box) :]]
        flat = Actor.of(Layer.of(np.zeros((1, inputs))))
        return regions(build_tree(flat, box, self.conditions()), plane).coords

    def _walls_for(self, inputs: int) -> Floats:
        sensors = len(self.box)
        if inputs < sensors:
            raise InputError(f"The defender has {sensors} sensors; give a voltage for each.")
        return np.insert(self.walls, [sensors] * (inputs - sensors), 0.0, axis=1)


def reach(model: LinearModel) -> Reach:
    """What any load, attack and setpoint can give, whatever the defender's policy."""
    directions = wall_directions(model)
    strays = np.maximum((model.errors[:, model.sensors] @ directions.T).max(axis=0), 0)
    bounds = np.ceil((model.extent(directions) + strays) * 10**_DECIMALS + 1) / 10**_DECIMALS
    upper, lower = (half[: len(model.sensors)] for half in np.split(bounds, 2))
    return Reach(np.c_[directions, -bounds], np.c_[-lower, upper])


def wall_directions(model: LinearModel) -> Floats:
    """The sensors' own axes, then a fan that fits a thin diagonal, then their opposites."""
    axes = model.axes()
    widths = np.maximum(model.extent(axes) + model.extent(-axes), 1e-4)
    along, *across = axes / widths[:, None]
    fan = [np.cos(a) * along + np.sin(a) * each for each in across[:2] for a in _SLANTS]
    rows = np.array([*np.eye(len(axes)), *(axes if across else ()), *fan])
    rows = (rows / np.abs(rows).max(axis=1, keepdims=True)).round(4)
    rows = rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]
    return np.vstack([rows, -rows])


def _inequality(row: Floats, names: Sequence[str]) -> str:
    terms = [
        f"{'-' if weight < 0 else '+'} {f'{abs(weight):g} * ' * int(abs(weight) != 1)}{name}"
        for weight, name in zip(row[:-1], names, strict=False)
        if weight
    ]
    return f"{' '.join(terms).removeprefix('+ ')} <= {-row[-1]:.{_DECIMALS}f}"
