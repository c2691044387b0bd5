"""Bounds on a tree: each box is sent down to every leaf that it may reach."""

from fractions import Fraction

import numpy as np

from core.actor.network import Squash
from core.arrays import Floats, Ints
from core.proof.search.boxes import EPSILON, TINY, Boxes, lowest
from core.proof.search.rational import Point, Script, exactly, linear, number
from core.tree.engine import layout
from core.tree.model import ACTION, OPEN, OUTSIDE, SPLIT, Tree

# Past this value, no number that can be typed tells a tanh from its limit.
_FLAT = 1000.0


def _value(row: Floats, point: Point) -> Fraction:
    return sum(
        (w * x for w, x in zip(exactly(row), (*point, Fraction(1)), strict=True)), Fraction(0)
    )


class Leaves:
    few_kinks = 10
    unknown = np.zeros((1, 0))

    def __init__(self, tree: Tree) -> None:
        self.tree, self.width = tree, len(tree.signature.outputs)
        self.squash = tree.squash if tree.squash.kind == "tanh" else Squash()
        self.jump = 2 * tree.tolerance / min(self.squash.scale, default=1.0)
        ends = np.moveaxis(tree.open_bounds, 2, 0)
        if self.squash.kind == "tanh":
            scale, offset = np.array(self.squash.scale), np.array(self.squash.offset)
            outward = np.reshape([-1e-12, 1e-12], (2, 1, 1)) * (1 + np.abs(offset) / scale)
            with np.errstate(divide="ignore"):
                ends = np.arctanh(np.clip((ends - offset) / scale + outward, -1, 1))
            ends = np.clip(ends, -_FLAT, _FLAT)
        self.open_ends = ends

    def values(self, points: Floats) -> Floats:
        leaves = self.tree.leaf_of(points)
        values, found = np.full((len(points), self.width), np.nan), leaves >= 0
        values[found] = layout.apply_maps(
            self.tree.maps, leaves[found].astype(np.int64), points[found]
        )
        return values

    def exact_values(self, point: Point) -> Point | None:
        tree, node = self.tree, 0
        while tree.kinds[node] == SPLIT:
            node = tree.children(node)[_value(tree.tests[tree.slots[node]], point) > 0]
        if tree.kinds[node] != ACTION:
            return None
        return tuple(_value(row, point) for row in tree.maps[tree.slots[node]])

    def region(self, point: Floats) -> tuple[Floats, Floats]:
        node = int(self.tree.node_of(point)[0])
        return self.tree.maps[self.tree.slots[node]], self.tree.walls(node)

    def enclose(self, boxes: Boxes) -> "LeafBounds":
        return LeafBounds(self, boxes)


class LeafBounds:
    def __init__(self, model: Leaves, boxes: Boxes) -> None:
        self.model, self.boxes, self.known = model, boxes, boxes.known
        tree = model.tree
        self.hardness: Ints = np.zeros(len(boxes), dtype=np.int64)
        self.crossings = np.zeros_like(boxes.low)
        self.owners, self.nodes = self._descend()
        self.unbuilt = tree.kinds[self.nodes] == OPEN
        slots = tree.slots[self.nodes]
        self.maps = np.zeros((len(slots), *tree.maps.shape[1:]))
        self.maps[~self.unbuilt] = tree.maps[slots[~self.unbuilt]]
        low, high = boxes.low[self.owners, None], boxes.high[self.owners, None]
        constant, offsets = ~self.maps[..., :-1].any(axis=2), self.maps[..., -1]
        self.low = np.where(constant, offsets, lowest(self.maps, low, high))
        self.high = np.where(constant, offsets, -lowest(-self.maps, low, high))
        self.low[self.unbuilt], self.high[self.unbuilt] = model.open_ends[:, slots[self.unbuilt]]
        self.size = (np.abs(self.maps[..., :-1]) * np.maximum(-low, high)).sum(axis=2)
        self.size += np.abs(offsets) + np.maximum(-self.low, self.high)

    def _descend(self) -> tuple[Ints, Ints]:
        tree, boxes = self.model.tree, self.boxes
        owners, nodes, reached = np.arange(len(boxes)), np.zeros(len(boxes), dtype=np.int64), []
        while len(nodes):
            splits = tree.kinds[nodes] == SPLIT
            reached.append(np.stack([owners, nodes])[:, ~splits & (tree.kinds[nodes] != OUTSIDE)])
            owners, nodes = owners[splits], nodes[splits]
            tests, low, high = tree.tests[tree.slots[nodes]], boxes.low[owners], boxes.high[owners]
            fails, passes = lowest(tests, low, high) <= 0, lowest(-tests, low, high) < 0
            both = fails & passes
            spread = (np.abs(tests[:, :-1]) * (high - low))[both]
            np.add.at(self.crossings, owners[both], spread / (spread.sum(axis=1)[:, None] + TINY))
            np.add.at(self.hardness, owners[both], 1)
            owners = np.concatenate([owners[fails], owners[passes]])
            nodes = np.concatenate([nodes[fails] + 1, tree.ends[nodes[passes] + 1]])
        owners, nodes = np.concatenate(reached, axis=1)
        return owners, nodes

    def lines(self, rows: Floats, parts: Ints) -> Floats:
        lines = np.einsum("ij,ijk->ik", rows, self.maps[parts])
        least = np.minimum(rows * self.low[parts], rows * self.high[parts]).sum(axis=1)
        slack = (np.abs(rows) * self.size[parts]).sum(axis=1) * (rows.shape[1] + 8) * EPSILON
        lines[:, -1] += least * self.unbuilt[parts] - slack
        return lines

    def blame(self, rows: Floats) -> Floats:
        return self.crossings[self.owners]

    def rates(self, direction: Floats) -> tuple[Floats, Floats]:
        slopes = self.maps[..., :-1]
        slack = np.abs(slopes) @ np.abs(direction) * (len(direction) + 4) * EPSILON
        slack[self.unbuilt] = np.inf
        return slopes @ direction - slack, slopes @ direction + slack

    def encode(self, box: int, script: Script, inputs: list[str]) -> tuple[list[str], str]:
        tree = self.model.tree
        values, leaf = [script.variable() for _ in range(self.model.width)], script.variable()
        reached = np.sort(self.nodes[self.owners == box])
        cases, pending = [], [(0, "true")]
        while pending:
            node, path = pending.pop()
            slot = tree.slots[node]
            first, last = np.searchsorted(reached, [node, tree.ends[node]])
            if first == last:
                continue
            if tree.kinds[node] == SPLIT:
                test, (no, yes) = linear(tree.tests[slot].tolist(), inputs), tree.children(node)
                pending += [(no, f"{path} (<= {test} 0.0)"), (yes, f"{path} (> {test} 0.0)")]
                continue
            if tree.kinds[node] == ACTION:
                rows = zip(values, tree.maps[slot].tolist(), strict=True)
                facts = [f"(= {leaf} {node}.0)", *(f"(= {v} {linear(r, inputs)})" for v, r in rows)]
            else:
                ends = zip(values, *self.model.open_ends[:, slot].tolist(), strict=True)
                facts = [
                    f"(< {leaf} 0.0)",
                    *(f"(<= {number(a)} {v} {number(b)})" for v, a, b in ends),
                ]
            cases.append(f"(and {path} {' '.join(facts)})")
        script.require(f"(or false {' '.join(cases)})")
        return values, leaf
