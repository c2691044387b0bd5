"""Cells in two dimensions: convex polygons, with their corners in order."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints
from core.jit import inlined, subroutine
from core.tree.engine.sides import side_of_span


class Polygons(NamedTuple):
    corners: Floats  # (slots + 1, room, 2); the last slot is scratch
    counts: Ints


def start(dimension: int, slots: int, room: int) -> Polygons:
    cells = Polygons(np.empty((slots + 1, 64 * room, dimension)), np.empty(slots + 1, np.int64))
    cells.corners[0, :4] = ((-1, -1), (1, -1), (1, 1), (-1, 1))
    cells.counts[0] = 4
    return cells


@inlined
def dimension(cells: Polygons) -> int:
    return 2


@inlined
def corner_count(cells: Polygons, slot: int) -> int:
    return cells.counts[slot]


@inlined
def corner(cells: Polygons, slot: int, index: int, axis: int) -> float:
    return cells.corners[slot, index, axis]


@inlined
def _value(cells: Polygons, slot: int, index: int, row: Floats) -> float:
    return row[0] * cells.corners[slot, index, 0] + row[1] * cells.corners[slot, index, 1] + row[2]


@inlined
def span(cells: Polygons, slot: int, row: Floats) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    last = cells.counts[slot] - 1
    # Four at a time, repeating the last: most polygons then take one turn, with no branch to miss.
    for first in range(0, last + 1, 4):
        for step in range(4):
            value = _value(cells, slot, min(first + step, last), row)
            low, high = min(low, value), max(high, value)
    return low, high


@inlined
def side_of(cells: Polygons, slot: int, row: Floats, margin: float) -> int:
    low, high = span(cells, slot, row)
    return side_of_span(low, high, margin)


@inlined
def spans(cells: Polygons, slot: int, rows: Floats, count: int, low: Floats, high: Floats) -> None:
    corners, last = cells.corners[slot], cells.counts[slot] - 1
    for index in range(count):
        low[index], high[index] = np.inf, -np.inf
    for first in range(0, last + 1, 3):
        second, third = min(first + 1, last), min(first + 2, last)
        x0, x1, x2 = corners[first, 0], corners[second, 0], corners[third, 0]
        y0, y1, y2 = corners[first, 1], corners[second, 1], corners[third, 1]
        for index in range(count):
            a, b, c = rows[0, index], rows[1, index], rows[2, index]
            v0, v1, v2 = a * x0 + b * y0 + c, a * x1 + b * y1 + c, a * x2 + b * y2 + c
            low[index] = min(min(low[index], v0), min(v1, v2))
            high[index] = max(max(high[index], v0), max(v1, v2))


@inlined
def copy(cells: Polygons, source: int, target: int) -> None:
    cells.counts[target] = cells.counts[source]
    for index in range(cells.counts[source]):
        cells.corners[target, index, 0] = cells.corners[source, index, 0]
        cells.corners[target, index, 1] = cells.corners[source, index, 1]


@inlined
def cut(cells: Polygons, slot: int, row: Floats, margin: float) -> bool:
    corners, count, whole = cells.corners, cells.counts[slot], len(cells.counts) - 1
    if 2 * count >= corners.shape[1]:
        return False
    copy(cells, slot, whole)
    above = below = 0
    x0, y0 = corners[whole, count - 1, 0], corners[whole, count - 1, 1]
    before = _value(cells, whole, count - 1, row)
    for index in range(count):
        x, y = corners[whole, index, 0], corners[whole, index, 1]
        value = _value(cells, whole, index, row)
        if min(before, value) < -margin and max(before, value) > margin:
            along = before / (before - value)
            corners[slot, above, 0] = corners[slot + 1, below, 0] = x0 + along * (x - x0)
            corners[slot, above, 1] = corners[slot + 1, below, 1] = y0 + along * (y - y0)
            above, below = above + 1, below + 1
        corners[slot, above, 0] = corners[slot + 1, below, 0] = x
        corners[slot, above, 1] = corners[slot + 1, below, 1] = y
        above += value >= -margin
        below += value <= margin
        x0, y0, before = x, y, value
    cells.counts[slot], cells.counts[slot + 1] = above, below
    return True


@inlined
def _fan_area(corners: Floats, index: int) -> float:
    """The area of the triangle between the first corner, this one and the one before it."""
    ax, ay = corners[index - 1, 0] - corners[0, 0], corners[index - 1, 1] - corners[0, 1]
    bx, by = corners[index, 0] - corners[0, 0], corners[index, 1] - corners[0, 1]
    return abs(ax * by - ay * bx) / 2


@subroutine
def volume(cells: Polygons, slot: int) -> float:
    area = 0.0
    for index in range(2, cells.counts[slot]):
        area += _fan_area(cells.corners[slot], index)
    return area


@subroutine
def share_above(cells: Polygons, slot: int, row: Floats) -> float:
    above, first = 0.0, _value(cells, slot, 0, row)
    for index in range(2, cells.counts[slot]):
        second, third = _value(cells, slot, index - 1, row), _value(cells, slot, index, row)
        above += _fan_area(cells.corners[slot], index) * _triangle_above(first, second, third)
    return above / max(volume(cells, slot), 1e-300)


@inlined
def _triangle_above(first: float, second: float, third: float) -> float:
    """The share of a triangle where an affine function with these corner values is positive."""
    low, high = min(first, second, third), max(first, second, third)
    middle = max(min(first, second), min(max(first, second), third))
    if high <= 0 or low >= 0:
        return 1.0 if high > 0 else 0.0
    if middle <= 0:
        return high / (high - low) * (high / (high - middle))
    return 1 - low / (low - high) * (low / (low - middle))


@subroutine
def inner_point(cells: Polygons, slot: int, point: Floats) -> None:
    for axis in range(2):
        total = 0.0
        for index in range(cells.counts[slot]):
            total += cells.corners[slot, index, axis]
        point[axis] = total / cells.counts[slot]
