"""The exact convex region of each leaf, in the whole domain or in a plane through it."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.caching import cached_property
from core.errors import InputError
from core.tree.engine import polytope, tableau
from core.tree.engine.carve import Branches, Carved, carve
from core.tree.engine.sides import ROUNDING
from core.tree.frame import Frame
from core.tree.model import Tree


@dataclass(frozen=True, eq=False)
class Plane:
    """The points origin + coords @ directions, with each coordinate within its range."""

    origin: Floats
    directions: Floats  # (1 or 2, inputs)
    ranges: Floats  # (1 or 2, 2)

    def to_coords(self, points: Floats) -> Floats:
        return (points - self.origin) @ np.linalg.pinv(np.asarray(self.directions, dtype=float))

    def frame(self) -> Frame:
        directions, ranges = np.asarray(self.directions, float), np.asarray(self.ranges, float)
        halves = (ranges[:, 1] - ranges[:, 0]) / 2
        basis = (directions * halves[:, None])[halves > 0].T
        return Frame.of(
            self.origin + ranges.mean(axis=1) @ directions, basis, np.linalg.pinv(basis)
        )


@dataclass(frozen=True, eq=False)
class Regions:
    """Region i is leaf node `nodes[i]`, with the corners `points[offsets[i] : offsets[i + 1]]`.

    A polygon's corners are in order round it. A leaf without volume has no region.
    """

    nodes: Ints
    offsets: Ints
    points: Floats
    shares: Floats
    plane: Plane | None = None

    @cached_property
    def coords(self) -> Floats:
        """The corners in the plane's coordinates, or as inputs where there is no plane."""
        return self.plane.to_coords(self.points) if self.plane else self.points

    @cached_property
    def owners(self) -> Ints:
        """The region of each corner."""
        return np.repeat(np.arange(len(self.nodes)), np.diff(self.offsets))


def carved(tree: Tree, frame: Frame, corners: bool) -> tuple[Carved, bool]:
    """Cut the frame's set down the tree. Also says whether the cells kept their corners."""
    leaves, size = (tree.node_count + 1) // 2, frame.size
    for room in frame.rooms():
        rounding = tree.domain.reach * ROUNDING * room.extra_margin
        branches = Branches(
            tree.kinds, tree.ends, tree.slots, tree.tests, tree.maps, frame.lift, rounding
        )
        corner_room = int(leaves * 1.1 + 16) * 2**size if corners else 0
        while cells := frame.first_cell(room):
            out = Carved(
                np.empty(leaves, np.int64),
                np.empty(leaves),
                np.empty((leaves, size)),
                np.empty((leaves, tree.maps.shape[1], 2)),
                np.empty(leaves + 1, np.int64),
                np.empty((corner_room, size)),
            )
            count = carve(cells, branches, np.empty(room.slots, np.int64), np.empty(size + 1), out)
            if count < 0:
                break
            needed = out.offsets[count] if corners else 0
            if needed <= corner_room:
                lengths = (count, count, count, count, count + 1, needed)
                parts = (part[:length] for part, length in zip(out, lengths, strict=True))
                return Carved._make(parts), room.kind is not tableau
            corner_room = needed
    raise AssertionError("rooms never end")


def as_regions(cells: Carved, frame: Frame, plane: Plane | None = None) -> Regions:
    offsets, corners = cells.offsets, cells.corners
    if frame.dimension < 2:  # keep one side of the coordinates that only pad the cell
        kept = (corners[:, frame.dimension :] < 0).all(axis=1)
        offsets, corners = np.append(0, np.cumsum(kept))[offsets], corners[kept]
    shares = cells.volumes / max(cells.volumes.sum(), 1e-300)
    return Regions(cells.nodes, offsets, frame.to_inputs(corners), shares, plane)


def regions(tree: Tree, plane: Plane | None = None) -> Regions:
    """The regions of leaves of every kind. `shares` are exact up to four dimensions, else 0."""
    frame = plane.frame().within(tree.domain.all_walls()) if plane else tree.domain.frame
    if frame is None:
        no_points = np.empty((0, len(tree.domain.box)))
        return Regions(np.empty(0, np.int64), np.zeros(1, np.int64), no_points, np.empty(0), plane)
    if frame.size <= polytope.MAX_DIMENSION:
        cells, has_corners = carved(tree, frame, corners=True)
        if has_corners:
            return as_regions(cells, frame, plane)
    raise InputError("These regions have too many corners to list; take a plane through them.")
