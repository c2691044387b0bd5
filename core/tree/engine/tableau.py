"""Cells in any dimension: a simplex tableau at one corner, inherited from the parent cell.

Each line of the table gives a slack, which is at least 0 in the cell, in terms of the slacks that
are 0 at the corner. The first `dimension` lines are u + 1, and also at most 2. Rounding builds up
over pivots, so the table only ever finds points; that a side is empty follows from the cuts
themselves, weighted by the table's multipliers.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints
from core.jit import inlined, subroutine
from core.tree.engine.sides import side_of_span

# Multipliers carry more rounding than corners do.
EXTRA_MARGIN = 16.0
_SMALLEST_PIVOT = 1e-11
_GIVE = 1e-14
_SHORTEST_STEP = 1e-7


class Tableaus(NamedTuple):
    dimension: int
    table: Floats  # (slots, dimension + 1, room): a column per tight slack, then the constants
    tight: Ints  # (slots, dimension): the line that each column stands for
    counts: Ints  # (slots,): lines in use; the next one holds the objective
    cuts: Floats  # (room, dimension + 1): shared, since a depth-first walk only appends
    signs: Floats  # (slots, room): which side of each cut the cell is on
    combined: Floats  # (dimension + 1,)


def start(dimension: int, slots: int, room: int) -> Tableaus:
    lines = dimension + 128 * room + 2
    cells = Tableaus(
        dimension,
        np.empty((slots, dimension + 1, lines)),
        np.empty((slots, dimension), np.int64),
        np.empty(slots, np.int64),
        np.empty((lines, dimension + 1)),
        np.empty((slots, lines)),
        np.empty(dimension + 1),
    )
    cells.table[0, :, :dimension] = np.eye(dimension + 1, dimension)
    cells.tight[0], cells.counts[0] = np.arange(dimension), dimension
    return cells


@inlined
def dimension(cells: Tableaus) -> int:
    return cells.dimension


@inlined
def corner_count(cells: Tableaus, slot: int) -> int:
    return 0


@inlined
def corner(cells: Tableaus, slot: int, index: int, axis: int) -> float:
    return cells.table[slot, cells.dimension, axis] - 1


@inlined
def _box_span(row: Floats, size: int) -> tuple[float, float]:
    reach = 0.0
    for axis in range(size):
        reach += abs(row[axis])
    return row[size] - reach, row[size] + reach


@inlined
def _set_objective(cells: Tableaus, slot: int, row: Floats) -> float:
    """Write the row in terms of the tight slacks, and return its value at the corner."""
    table, size, line = cells.table[slot], cells.dimension, cells.counts[slot]
    shift = row[size]
    for axis in range(size):
        shift -= row[axis]
    for column in range(size + 1):
        total = 0.0
        for axis in range(size):
            total += row[axis] * table[column, axis]
        table[column, line] = total
    table[size, line] += shift
    return table[size, line]


@inlined
def _blocking_line(table: Floats, column: int, size: int, count: int) -> int:
    """The slack that first meets a limit as this column grows."""
    found, room, rate = 0, 1.0, 0.0
    for line in range(count):
        slope, slack = table[column, line], table[size, line]
        rising = (slope > 0) & (line < size)
        # The little give makes the steepest of several ties win, which keeps pivots large.
        left = max(2 - slack if rising else slack, 0.0) + _GIVE
        speed = slope if rising else -slope
        if (speed > _SMALLEST_PIVOT) & (left * rate < room * speed):
            found, room, rate = line, left, speed
    return found if rate > 0 else -1


@inlined
def _pivot(table: Floats, column: int, line: int, size: int, count: int) -> None:
    slope = table[column, line]
    sign = -1.0 if slope > 0 else 1.0
    limit = 2.0 if slope > 0 else 0.0
    scale = sign / slope
    for each in range(count + 1):
        table[column, each] *= scale
    for other in range(size + 1):
        factor = sign * (table[other, line] - (limit if other == size else 0.0))
        if other != column and factor != 0:
            for each in range(count + 1):
                table[other, each] -= factor * table[column, each]
            table[other, line] = 0.0
    table[column, line], table[size, line] = sign, limit


@inlined
def _dual_bound(cells: Tableaus, slot: int, row: Floats, sign: float) -> float:
    size, combined = cells.dimension, cells.combined
    for axis in range(size + 1):
        combined[axis] = sign * row[axis]
    for column in range(size):
        line = cells.tight[slot, column]
        multiplier = -sign * cells.table[slot, column, cells.counts[slot]]
        if line >= size and multiplier > 0:
            weight = multiplier * cells.signs[slot, line]
            for axis in range(size + 1):
                combined[axis] += weight * cells.cuts[line, axis]
    return _box_span(combined, size)[1]


@subroutine
def _climb(cells: Tableaus, slot: int, row: Floats, sign: float, enough: float) -> float:
    """Raise sign · objective. Returns a value above `enough`, or else a bound on the maximum."""
    table, size, count = cells.table[slot], cells.dimension, cells.counts[slot]
    low, high = _box_span(row, size)
    flat = (high - low) * 1e-16
    for _ in range(50 * count):
        if sign * table[size, count] > enough:
            return sign * table[size, count]
        column, steepest = -1, flat
        for each in range(size):
            if sign * table[each, count] > steepest:
                column, steepest = each, sign * table[each, count]
        line = _blocking_line(table, column, size, count) if column >= 0 else -1
        if line < 0:
            break
        _pivot(table, column, line, size, count)
        cells.tight[slot, column] = line
    return _dual_bound(cells, slot, row, sign)


@inlined
def _reach(cells: Tableaus, slot: int, row: Floats, enough: float) -> tuple[float, float]:
    sign = 1.0 if _set_objective(cells, slot, row) > 0 else -1.0
    near = sign * _climb(cells, slot, row, sign, enough)
    far = -sign * _climb(cells, slot, row, -sign, enough)
    return (far, near) if sign > 0 else (near, far)


@subroutine
def span(cells: Tableaus, slot: int, row: Floats) -> tuple[float, float]:
    return _reach(cells, slot, row, np.inf)


@subroutine
def side_of(cells: Tableaus, slot: int, row: Floats, margin: float) -> int:
    low, high = _box_span(row, cells.dimension)
    if low < -margin and high > margin:
        low, high = _reach(cells, slot, row, margin)
    return side_of_span(low, high, margin)


@inlined
def spans(cells: Tableaus, slot: int, rows: Floats, count: int, low: Floats, high: Floats) -> None:
    """Over the whole box: a linear program per neuron would cost more than it saves."""
    for index in range(count):
        low[index] = high[index] = rows[cells.dimension, index]
    for axis in range(cells.dimension):
        for index in range(count):
            low[index] -= abs(rows[axis, index])
            high[index] += abs(rows[axis, index])


@subroutine
def copy(cells: Tableaus, source: int, target: int) -> None:
    count = cells.counts[target] = cells.counts[source]
    for column in range(cells.dimension + 1):
        for line in range(count + 1):
            cells.table[target, column, line] = cells.table[source, column, line]
    for column in range(cells.dimension):
        cells.tight[target, column] = cells.tight[source, column]
    for line in range(count):
        cells.signs[target, line] = cells.signs[source, line]


@subroutine
def cut(cells: Tableaus, slot: int, row: Floats, margin: float) -> bool:
    size, line = cells.dimension, cells.counts[slot]
    if line + 2 >= len(cells.cuts):
        return False
    low, high = _box_span(row, size)
    scale = 2 / (high - low)
    for axis in range(size + 1):
        cells.cuts[line, axis] = scale * row[axis]
    _set_objective(cells, slot, row)
    copy(cells, slot, slot + 1)
    for target in range(slot, slot + 2):
        sign = 1.0 if target == slot else -1.0
        _climb(cells, target, row, sign, margin)
        for column in range(size + 1):
            cells.table[target, column, line] *= sign * scale
        cells.signs[target, line] = sign
        cells.counts[target] += 1
    return True


@subroutine
def share_above(cells: Tableaus, slot: int, row: Floats) -> float:
    """An estimate: the more dimensions, the more of a cell lies near the middle of its span."""
    low, high = span(cells, slot, row)
    if low >= 0 or high <= 0:
        return 1.0 if high > 0 else 0.0
    return 1 / (1 + (-low / high) ** np.sqrt(0.5 * cells.dimension))


@inlined
def _average_far_corners(cells: Tableaus, slot: int, point: Floats) -> None:
    """Where more walls meet in the corner than it has columns: mix in the far side of each cut."""
    size = cells.dimension
    for line in range(size, cells.counts[slot]):
        _set_objective(cells, slot, cells.cuts[line])
        _climb(cells, slot, cells.cuts[line], cells.signs[slot, line], np.inf)
        for axis in range(size):
            point[axis] += (corner(cells, slot, 0, axis) - point[axis]) / (line - size + 2)


@subroutine
def inner_point(cells: Tableaus, slot: int, point: Floats) -> None:
    """From the corner, half way across the cell in the direction that leaves all tight walls."""
    table, size, count = cells.table[slot], cells.dimension, cells.counts[slot]
    step = np.inf
    for line in range(count):
        slope = 0.0
        for column in range(size):
            slope += table[column, line]
        if line < size:
            point[line] = slope
        if slope < 0 or (slope > 0 and line < size):
            step = min(step, ((2.0 if slope > 0 else 0.0) - table[size, line]) / slope)
    for axis in range(size):
        point[axis] = table[size, axis] - 1 + point[axis] * max(step, 0.0) / 2
    if step < _SHORTEST_STEP:
        _average_far_corners(cells, slot, point)


@inlined
def volume(cells: Tableaus, slot: int) -> float:
    return 0.0
