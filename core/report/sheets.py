"""What a figure draws on one slice: the tree's cells, or the slice's own where it is partial."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from core.actor.network import Actor, Layer
from core.actor.signature import Input
from core.arrays import Floats, Ints
from core.errors import InputError
from core.formula.logic import And, Atom, Formula
from core.report.ranges import Box
from core.report.slices import Slice
from core.report.trees import Order
from core.report.view import View
from core.tree.build import build_tree
from core.tree.domain import Domain
from core.tree.model import ACTION, Tree
from core.tree.regions import Regions, regions
from core.tree.survey import survey

COORDINATES = ("slice_across", "slice_up")
_ROUNDING = 1e-12


def actions_by_node(tree: Tree, output: int, points: Floats, nodes: Ints) -> Floats:
    """One output at each point, by its node's formula; NaN where the node has none."""
    known = (nodes >= 0) & (tree.kinds[nodes] == ACTION)
    if not known.any():
        return np.full(len(points), np.nan)
    every = tree.actions_at(np.where(known, tree.slots[nodes], 0), np.ascontiguousarray(points))
    return np.where(known, every[:, output], np.nan)


def slice_tree(actor: Actor, domain: Domain, cut: Slice) -> Tree | None:
    """The actor's exact tree over a slice's coordinates; None where the slice misses the domain."""
    if not cut.axes:
        return None
    plane, first = cut.plane, actor.layers[0]
    lift = np.block([[plane.directions.T, plane.origin[:, None]], [np.zeros(len(cut.axes)), 1]])
    rows = np.column_stack([first.weight, first.bias]) @ lift
    layer = Layer.of(rows[:, :-1], rows[:, -1], first.low, first.high, first.leak)
    inputs = tuple(
        Input(name, kind="voltage" if axis.unit == "p.u." else "other", unit=axis.unit)
        for name, axis in zip(COORDINATES, cut.axes, strict=False)
    )
    sliced = Actor(
        (layer, *actor.layers[1:]), actor.squash, replace(actor.signature, inputs=inputs)
    )
    walls = domain.all_walls()
    local = walls.rows @ lift
    highest = (local[:, :-1, None] * cut.ranges).max(axis=2).sum(axis=1) + local[:, -1]
    cutting = highest > _ROUNDING * np.abs(walls.rows) @ domain.reach
    where = [f"{_sum(row, sliced)} <= 0" for row in local[cutting]]
    where += [_written(part, lift, sliced) for part in domain.rest]
    try:
        return _built(Order.of(sliced, View(box=_box(cut), conditions=tuple(where))))
    except InputError:
        return None


def _box(cut: Slice) -> Box:
    return tuple((low, high) for low, high in cut.ranges.tolist())


def _sum(row: Floats, sliced: Actor) -> str:
    pairs = zip(row[:-1].tolist(), sliced.signature.names, strict=False)
    return " + ".join([*(f"({w!r})*{name}" for w, name in pairs if w), f"({float(row[-1])!r})"])


def _written(formula: Formula, lift: Floats, sliced: Actor) -> str:
    """A condition on the inputs and actions, as text in the slice's coordinates."""
    if isinstance(formula, Atom):
        count = len(lift) - 1
        local = np.append(formula.row[:count], formula.row[-1]) @ lift
        row = np.insert(local, -1, formula.row[count:-1])
        return f"{_sum(row, sliced)} {'<' if formula.strict else '<='} 0"
    joint, otherwise = (" and ", "0 <= 1") if isinstance(formula, And) else (" or ", "1 <= 0")
    return joint.join(f"({_written(part, lift, sliced)})" for part in formula.parts) or otherwise


@lru_cache(maxsize=6)
def _built(order: Order) -> Tree:
    return build_tree(order.actor, order.box, order.conditions, order.budget)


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
