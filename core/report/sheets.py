"""What a figure draws on one slice: the tree's cells, or the slice's own where it is partial."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from core.actor.signature import Input
from core.arrays import Floats, Ints
from core.caching import cached_property
from core.errors import InputError
from core.report.slices import Slice
from core.report.trees import Order, leaf_budget
from core.tree.domain import Domain
from core.tree.model import ACTION, Tree
from core.tree.regions import Regions, regions
from core.tree.slices import NamedPlane, slice_tree
from core.tree.survey import survey

COORDINATES = ("slice_across", "slice_up")


def actions_by_node(tree: Tree, output: int, points: Floats, nodes: Ints) -> Floats:
    """One output at each point, by its node's formula; NaN where the node has none."""
    known = (nodes >= 0) & (tree.kinds[nodes] == ACTION)
    if not known.any():
        return np.full(len(points), np.nan)
    every = tree.actions_at(np.where(known, tree.slots[nodes], 0), np.ascontiguousarray(points))
    return np.where(known, every[:, output], np.nan)


@dataclass(frozen=True)
class _Cutting:
    """Equal where the domain and the plane are, so that a new selection builds nothing."""

    order: Order
    numbers: tuple[bytes, ...]
    domain: Domain = field(compare=False)
    plane: NamedPlane = field(compare=False)


@lru_cache(maxsize=6)
def _built(cutting: _Cutting) -> Tree | None:
    try:
        return slice_tree(cutting.order.actor, cutting.domain, cutting.plane, leaf_budget(2))
    except InputError:
        return None


def own_tree(order: Order, domain: Domain, cut: Slice) -> Tree | None:
    """The actor's exact tree over a slice's coordinates; None where the slice misses the domain."""
    if not cut.axes:
        return None
    axes = tuple(
        Input(name, kind="voltage" if axis.unit == "p.u." else "other", unit=axis.unit)
        for name, axis in zip(COORDINATES, cut.axes, strict=False)
    )
    parts = cut.plane.origin, cut.plane.directions, cut.ranges
    numbers = tuple(each.tobytes() for each in parts)
    return _built(_Cutting(order, numbers, domain, NamedPlane(*parts, axes)))


@dataclass(frozen=True, eq=False)
class Sheet:
    """Nodes are those of `tree`. Where `own`, its inputs are the slice's coordinates."""

    cut: Slice
    tree: Tree
    own: bool
    output: int

    def _inputs(self, coords: Floats) -> Floats:
        return np.ascontiguousarray(coords if self.own else self.cut.points(coords))

    def nodes_at(self, coords: Floats) -> Ints:
        return self.tree.node_of(self._inputs(coords))

    def actions(self, coords: Floats, nodes: Ints) -> Floats:
        return actions_by_node(self.tree, self.output, self._inputs(coords), nodes)

    def sampled(self, coords: Floats) -> tuple[Ints, Floats]:
        """The node and the action at each of these coordinates."""
        inputs = self._inputs(coords)
        nodes = self.tree.node_of(inputs)
        return nodes, actions_by_node(self.tree, self.output, inputs, nodes)

    @cached_property
    def regions(self) -> Regions:
        if self.own:
            return survey(self.tree).regions or regions(self.tree)
        plane, whole, box = self.cut.plane, survey(self.tree).regions, self.tree.domain.box
        is_whole = np.array_equal(plane.directions, np.eye(2)) and np.array_equal(plane.ranges, box)
        if is_whole and whole is not None and self.tree.domain.dimension == 2:
            return whole
        return regions(self.tree, plane)

    def corners(self, node: int) -> Floats:
        """Of a leaf's cell."""
        cells = self.regions
        return cells.coords[(cells.nodes == node)[cells.owners]]
