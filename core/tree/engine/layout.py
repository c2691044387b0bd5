"""The flat form of a tree: node kinds in preorder, and the lookups on them."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints
from core.jit import kernel

SPLIT, ACTION, OUTSIDE, OPEN = range(4)


class Nodes(NamedTuple):
    """A tree's arrays, as `core.tree.model.Tree` describes them."""

    kinds: Ints
    tests: Floats
    maps: Floats
    open_bounds: Floats


@kernel
def index_nodes(kinds: Ints) -> tuple[Ints, Ints, Ints]:
    """Per node: the end of its subtree, its place among its kind, and its depth."""
    count = len(kinds)
    ends, slots = np.empty(count, np.int32), np.empty(count, np.int32)
    depths = np.zeros(count, np.int32)
    for node in range(count - 1, -1, -1):
        ends[node] = ends[ends[node + 1]] if kinds[node] == SPLIT else node + 1
    seen = np.zeros(4, np.int32)
    for node in range(count):
        slots[node] = seen[kinds[node]]
        seen[kinds[node]] += 1
        if kinds[node] == SPLIT:
            depths[node + 1] = depths[ends[node + 1]] = depths[node] + 1
    return ends, slots, depths


@kernel
def descend(kinds: Ints, ends: Ints, slots: Ints, tests: Floats, points: Floats) -> Ints:
    """The leaf node that each point reaches."""
    inputs = points.shape[1]
    reached = np.empty(len(points), np.int64)
    for point in range(len(points)):
        node = 0
        while kinds[node] == SPLIT:
            value = 0.0
            for axis in range(inputs):
                value += tests[slots[node], axis] * points[point, axis]
            node = ends[node + 1] if value + tests[slots[node], inputs] > 0 else node + 1
        reached[point] = node
    return reached


@kernel
def apply_maps(maps: Floats, leaves: Ints, points: Floats) -> Floats:
    """Each point through the affine map of its leaf."""
    inputs = points.shape[1]
    values = np.empty((len(points), maps.shape[1]))
    for point in range(len(points)):
        for output in range(maps.shape[1]):
            value = 0.0
            for axis in range(inputs):
                value += maps[leaves[point], output, axis] * points[point, axis]
            values[point, output] = value + maps[leaves[point], output, inputs]
    return values


@kernel
def change_coordinates(rows: Floats, inverse: Floats, origin: Floats) -> None:
    """Rewrite, in place, rows over u = inverse @ (x - origin) as rows over x."""
    dimension, inputs = inverse.shape
    local = np.empty(dimension)
    for row in range(len(rows)):
        constant = rows[row, dimension]
        for axis in range(dimension):
            local[axis] = rows[row, axis]
        for column in range(inputs):
            weight = 0.0
            for axis in range(dimension):
                weight += local[axis] * inverse[axis, column]
            rows[row, column] = weight
            constant -= weight * origin[column]
        rows[row, inputs] = constant


@kernel
def gather_upwards(kinds: Ints, ends: Ints, shares: Floats, low: Floats, high: Floats) -> None:
    """Fill in each split's share and range from those of its leaves. NaN is no range."""
    for node in range(len(kinds) - 1, -1, -1):
        if kinds[node] == SPLIT:
            first, second = node + 1, ends[node + 1]
            shares[node] = shares[first] + shares[second]
            for output in range(low.shape[1]):
                low[node, output] = np.fmin(low[first, output], low[second, output])
                high[node, output] = np.fmax(high[first, output], high[second, output])
