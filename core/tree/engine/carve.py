"""Cutting a cell down a finished tree, to get the region of each leaf."""

from typing import NamedTuple

from core.arrays import Floats, Ints
from core.jit import as_int, bare_kernel, inlined
from core.tree.engine.cells import (
    Cells,
    copy,
    corner,
    corner_count,
    cut,
    dimension,
    inner_point,
    side_of,
    span,
    volume,
)
from core.tree.engine.layout import ACTION, SPLIT
from core.tree.engine.sides import ABOVE, ACROSS


class Branches(NamedTuple):
    """A tree's arrays, with the frame that turns its rows over x into rows over the cube."""

    kinds: Ints
    ends: Ints
    slots: Ints
    tests: Floats
    maps: Floats
    to_local: Floats  # (inputs + 1, dimension + 1)
    rounding: Floats  # (inputs + 1,): a row's margin is |row| · rounding


class Carved(NamedTuple):
    """One entry per leaf that is reached. `corners` may be empty, and is then left out."""

    nodes: Ints
    volumes: Floats
    inner: Floats  # (leaves, dimension)
    ranges: Floats  # (leaves, outputs, 2): an action leaf's values
    offsets: Ints
    corners: Floats  # (room, dimension)


@bare_kernel
def clip(cells: Cells, rows: Floats, margins: Floats) -> tuple[float, float, bool]:
    """Keep the part of the first cell below each row that crosses it.

    Returns the span that the last row had, and whether there was room.
    """
    slot, low, high = as_int(0), 0.0, 0.0
    for index in range(len(rows)):
        low, high = span(cells, slot, rows[index])
        if low < -margins[index] and high > margins[index]:
            if not cut(cells, slot, rows[index], margins[index] / 2):
                return low, high, False
            copy(cells, slot + 1, slot)
    return low, high, True


@bare_kernel
def middle_of(cells: Cells, point: Floats) -> None:
    """Write a point inside the first cell."""
    inner_point(cells, as_int(0), point)


@inlined
def _localise(row: Floats, tree: Branches, size: int, local: Floats) -> float:
    """Write the row over the cube's coordinates, and return its margin."""
    for axis in range(size + 1):
        total = 0.0
        for column in range(len(row)):
            total += row[column] * tree.to_local[column, axis]
        local[axis] = total
    margin = 0.0
    for column in range(len(row)):
        margin += abs(row[column]) * tree.rounding[column]
    return margin


@bare_kernel
def carve(cells: Cells, tree: Branches, waiting: Ints, row: Floats, out: Carved) -> int:
    """Returns the number of regions, or -1 where the cells had too little room.

    Corners that do not fit are counted in `offsets` but not written.
    """
    size, slot, count = dimension(cells), as_int(0), 0
    waiting[0] = out.offsets[0] = 0
    while slot >= 0:
        node = waiting[slot]
        if tree.kinds[node] == SPLIT:
            margin = _localise(tree.tests[tree.slots[node]], tree, size, row)
            side = side_of(cells, slot, row, margin)
            waiting[slot] = tree.ends[node + 1] if side in (ABOVE, ACROSS) else node + 1
            if side == ACROSS:
                if slot + 2 >= len(waiting) or not cut(cells, slot, row, margin / 2):
                    return -1
                slot += 1
                waiting[slot] = node + 1
            continue
        out.nodes[count], out.volumes[count] = node, volume(cells, slot)
        inner_point(cells, slot, out.inner[count])
        for output in range(out.ranges.shape[1] if tree.kinds[node] == ACTION else 0):
            _localise(tree.maps[tree.slots[node], output], tree, size, row)
            out.ranges[count, output, 0], out.ranges[count, output, 1] = span(cells, slot, row)
        first = out.offsets[count]
        out.offsets[count + 1] = first + corner_count(cells, slot)
        if out.offsets[count + 1] <= len(out.corners):
            for index in range(corner_count(cells, slot)):
                for axis in range(size):
                    out.corners[first + index, axis] = corner(cells, slot, index, axis)
        slot, count = slot - 1, count + 1
    return count
