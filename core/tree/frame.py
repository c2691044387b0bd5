"""The engine's coordinates: a convex set as the cube [-1, 1]^dimension, less some walls.

Inputs differ in units, and logged voltages lie within thousandths of each other, so cells are
kept in coordinates scaled to the set, and in the set's own dimension.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import NamedTuple, Self

import numpy as np

from core.arrays import Bools, Floats
from core.tree.engine import tableau
from core.tree.engine.carve import clip
from core.tree.engine.cells import Cells, kinds_for
from core.tree.engine.sides import ROUNDING

SLOTS = 64


class Walls(NamedTuple):
    """row · (x, 1) <= 0, or < 0 where strict; within its margin a row counts as zero."""

    rows: Floats
    margins: Floats
    strict: Bools

    @classmethod
    def closed(cls, rows: Floats, reach: Floats) -> "Walls":
        return cls(rows, np.abs(rows) @ reach * ROUNDING, np.zeros(len(rows), dtype=bool))

    def joined(self, other: "Walls") -> "Walls":
        return Walls._make(map(np.concatenate, zip(self, other, strict=True)))


class Room(NamedTuple):
    """A kind of cell, and how much space its stack gets."""

    kind: ModuleType
    factor: int

    @property
    def slots(self) -> int:
        return SLOTS * self.factor

    @property
    def extra_margin(self) -> float:
        return tableau.EXTRA_MARGIN if self.kind is tableau else 1.0


_NO_WALLS = Walls(np.empty((0, 0)), np.empty(0), np.empty(0, dtype=bool))


@dataclass(frozen=True, eq=False)
class Frame:
    """(x, 1) = lift @ (u, 1) and u = inverse @ (x - origin). `walls` are over u.

    Cells have at least two coordinates. Those past `dimension` have no effect on x.
    """

    lift: Floats
    inverse: Floats
    dimension: int
    walls: Walls = _NO_WALLS

    @classmethod
    def of(cls, origin: Floats, basis: Floats, inverse: Floats) -> Self:
        inputs, dimension = basis.shape
        lift = np.zeros((inputs + 1, max(dimension, 2) + 1))
        lift[:-1, :dimension], lift[:-1, -1], lift[-1, -1] = basis, origin, 1.0
        padded = np.zeros((max(dimension, 2), inputs))
        padded[:dimension] = inverse
        return cls(lift, padded, dimension)

    @classmethod
    def of_box(cls, box: Floats) -> Self:
        free = [(axis, (b - a) / 2) for axis, (a, b) in enumerate(box.tolist()) if b - a > 1e-200]
        basis, inverse = np.zeros((len(box), len(free))), np.zeros((len(free), len(box)))
        for column, (axis, half) in enumerate(free):
            basis[axis, column], inverse[column, axis] = half, 1 / half
        return cls.of((box[:, 0] + box[:, 1]) / 2, basis, inverse)

    @property
    def size(self) -> int:
        """The number of coordinates that cells have."""
        return len(self.inverse)

    @property
    def origin(self) -> Floats:
        return self.lift[:-1, -1]

    def to_inputs(self, local: Floats) -> Floats:
        points = local @ np.ascontiguousarray(self.lift[:-1, :-1].T)
        points += self.origin
        return points

    def rooms(self) -> Iterator[Room]:
        """What to try in turn, until a walk has enough room."""
        return (Room(*each) for each in kinds_for(self.size))

    def first_cell(self, room: Room) -> Cells | None:
        """A stack with the whole set in its first slot, or None if that needs more room."""
        cells, (rows, margins, _) = self._cube(room), self.walls
        return cells if not len(rows) or clip(cells, rows, margins * room.extra_margin)[2] else None

    def _cube(self, room: Room) -> Cells:
        cells: Cells = room.kind.start(self.size, room.slots, room.factor)
        return cells

    def within(self, walls: Walls) -> "Frame | None":
        """The part of this set within further walls over x, or None if there is none."""
        local = Walls(walls.rows @ self.lift, walls.margins, walls.strict)
        return self._fitted(self.walls.joined(local) if len(self.walls.rows) else local)

    def _fitted(self, walls: Walls) -> "Frame | None":
        highest = np.abs(walls.rows[:, :-1]).sum(axis=1) + walls.rows[:, -1]
        walls = Walls(*(part[(highest > walls.margins) | walls.strict] for part in walls))
        for room in self.rooms():
            cells = self._cube(room)
            for index, (row, margin, strict) in enumerate(zip(*walls, strict=True)):
                margin *= room.extra_margin
                low, high, fits = clip(cells, row[None], np.array([margin]))
                if not fits:
                    break
                if low > margin or (strict and low >= -margin):
                    return None
                if low >= -margin and high > margin:
                    return self._flattened(walls, index)
            else:
                return Frame(self.lift, self.inverse, self.dimension, walls)
        raise AssertionError("rooms never end")

    def _flattened(self, walls: Walls, index: int) -> "Frame | None":
        """The set only touches this wall, so it lies in it: solve for one coordinate."""
        row = walls.rows[index]
        solved = int(np.argmax(np.abs(row[:-1])))
        kept = [axis for axis in range(self.dimension) if axis != solved]
        substitute = np.zeros((self.size + 1, max(len(kept), 2) + 1))
        substitute[kept, range(len(kept))], substitute[-1, -1] = 1.0, 1.0
        substitute[solved] = -(row @ substitute) / row[solved]
        faces = np.zeros((2, self.size + 1))
        faces[:, solved], faces[:, -1] = (1, -1), -1
        blur = walls.margins[index] / abs(row[solved])
        walls = walls.joined(Walls(faces, np.full(2, ROUNDING), np.zeros(2, dtype=bool)))
        margins = walls.margins + blur * np.abs(walls.rows[:, solved])
        lift = self.lift @ substitute
        flat = Frame.of(lift[:-1, -1], lift[:-1, : len(kept)], self.inverse[kept])
        return flat._fitted(Walls(walls.rows @ substitute, margins, walls.strict))
