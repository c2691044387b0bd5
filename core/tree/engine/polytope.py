"""Cells in three to six dimensions: corners and edges, with a bit per facet at each corner.

A corner that lies in a cut counts as below it, as if the cut had been moved by a hair. Every
corner so stays on exactly `dimension` facets, and degenerate cuts need no case of their own.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from core.arrays import Floats, Ints
from core.jit import as_int, inlined, subroutine
from core.tree.engine.sides import side_of_span

MAX_DIMENSION = 6
MAX_VOLUME_DIMENSION = 4
_CORNER_ROOM = {3: 128, 4: 512, 5: 2048, 6: 4096}
_ABOVE, _BELOW, _NEW = range(3)
_ONE = np.uint64(1)

Masks = NDArray[np.uint64]


class Polytopes(NamedTuple):
    """Indices are unsigned, which spares numba a test for negative ones."""

    dimension: int
    corners: Floats  # (slots + 1, dimension, room); the last slot holds a cut's new corners
    facets: Masks  # (slots + 1, room)
    edges: NDArray[np.uint32]  # (slots + 1, edge room, 2); the last slot holds the cut edges
    counts: Ints  # (slots, 2): corners and edges
    values: Floats  # (room,)
    places: NDArray[np.uint32]  # (3, room): the corners above, those below, and their new numbers


@cache
def _cube(dimension: int) -> tuple[Floats, Ints, Ints]:
    numbers, axes = np.arange(2**dimension), np.arange(dimension)[:, None]
    bits = (numbers >> axes) & 1
    edges = [(n, n | 1 << axis) for axis in range(dimension) for n in numbers if not n >> axis & 1]
    return 2.0 * bits - 1, (1 << (2 * axes + bits)).sum(axis=0), np.array(edges)


def start(dimension: int, slots: int, room: int) -> Polytopes:
    room = room * _CORNER_ROOM[dimension] + 8  # + 8 keeps the axes out of each other's cache sets
    cells = Polytopes(
        dimension,
        np.empty((slots + 1, dimension, room)),
        np.empty((slots + 1, room), np.uint64),
        np.empty((slots + 1, room * dimension // 2 + 2, 2), np.uint32),
        np.empty((slots, 2), np.int64),
        np.empty(room),
        np.empty((3, room), np.uint32),
    )
    corners, facets, edges = _cube(dimension)
    cells.corners[0, :, : len(facets)], cells.facets[0, : len(facets)] = corners, facets
    cells.edges[0, : len(edges)], cells.counts[0] = edges, (len(facets), len(edges))
    return cells


def _population_count(_: Any, mask: Any) -> Any:
    return types.int64(mask), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


_bit_count: Any = intrinsic(_population_count)


@inlined
def dimension(cells: Polytopes) -> int:
    return cells.dimension


@inlined
def corner_count(cells: Polytopes, slot: int) -> int:
    return cells.counts[slot, 0]


@inlined
def corner(cells: Polytopes, slot: int, index: int, axis: int) -> float:
    return cells.corners[slot, axis, index]


@inlined
def _evaluate(cells: Polytopes, slot: int, row: Floats) -> tuple[float, float]:
    """Put the row's value at each corner into `values`, and return their range."""
    at, values, size = cells.corners[slot], cells.values, cells.dimension
    a, b, c, constant = row[0], row[1], row[2], row[size]
    # Axes past the dimension read the first one with no weight, so that one loop serves all.
    fourth, fifth, sixth = 3 * (size > 3), 4 * (size > 4), 5 * (size > 5)
    d, e, f = row[fourth] * (size > 3), row[fifth] * (size > 4), row[sixth] * (size > 5)
    low, high = np.inf, -np.inf
    for index in range(cells.counts[slot, 0]):
        value = constant + a * at[0, index] + b * at[1, index] + c * at[2, index]
        value += d * at[fourth, index] + e * at[fifth, index] + f * at[sixth, index]
        values[index] = value
        low, high = min(low, value), max(high, value)
    return low, high


@inlined
def span(cells: Polytopes, slot: int, row: Floats) -> tuple[float, float]:
    return _evaluate(cells, slot, row)


@inlined
def side_of(cells: Polytopes, slot: int, row: Floats, margin: float) -> int:
    low, high = _evaluate(cells, slot, row)
    return side_of_span(low, high, margin)


@inlined
def spans(cells: Polytopes, slot: int, rows: Floats, count: int, low: Floats, high: Floats) -> None:
    at, size = cells.corners[slot], cells.dimension
    fourth, fifth, sixth = 3 * (size > 3), 4 * (size > 4), 5 * (size > 5)
    for index in range(count):
        low[index], high[index] = np.inf, -np.inf
    for point in range(cells.counts[slot, 0]):
        a, b, c = at[0, point], at[1, point], at[2, point]
        d, e = at[fourth, point] * (size > 3), at[fifth, point] * (size > 4)
        f = at[sixth, point] * (size > 5)
        for index in range(count):
            value = rows[size, index] + a * rows[0, index] + b * rows[1, index] + c * rows[2, index]
            value += d * rows[fourth, index] + e * rows[fifth, index] + f * rows[sixth, index]
            low[index], high[index] = min(low[index], value), max(high[index], value)


@subroutine
def copy(cells: Polytopes, source: int, target: int) -> None:
    for index in range(cells.counts[source, 0]):
        cells.facets[target, index] = cells.facets[source, index]
        for axis in range(cells.dimension):
            cells.corners[target, axis, index] = cells.corners[source, axis, index]
    for end in range(2):
        cells.counts[target, end] = cells.counts[source, end]
        for edge in range(cells.counts[source, 1]):
            cells.edges[target, edge, end] = cells.edges[source, edge, end]


@inlined
def _sort_corners(cells: Polytopes, slot: int, margin: float) -> tuple[int, int, np.uint64]:
    """List the corners on each side. Returns their counts, and a bit that no facet uses."""
    places, above, below, used = cells.places, 0, 0, np.uint64(0)
    for index in range(cells.counts[slot, 0]):
        is_above = cells.values[index] > margin
        places[_ABOVE, np.uint64(above)] = places[_BELOW, np.uint64(below)] = index
        places[_NEW, index] = above if is_above else below
        above, below = above + is_above, below + (not is_above)
        used |= cells.facets[slot, index]
    return above, below, ~used & (used + _ONE)


@inlined
def _sort_edges(cells: Polytopes, slot: int, margin: float) -> tuple[int, int, int]:
    """Hand each edge to its side, or to the list of cut ones, without a branch to mispredict."""
    upper, lower, crossing = cells.edges[slot], cells.edges[slot + 1], cells.edges[-1]
    above = below = across = 0
    for edge in range(cells.counts[slot, 1]):
        tail, head = upper[edge, 0], upper[edge, 1]
        tail_above, head_above = cells.values[tail] > margin, cells.values[head] > margin
        up, down, over = np.uint64(above), np.uint64(below), np.uint64(across)
        upper[up, 0] = lower[down, 0] = cells.places[_NEW, tail]
        upper[up, 1] = lower[down, 1] = cells.places[_NEW, head]
        crossing[over, 0] = tail if tail_above else head
        crossing[over, 1] = head if tail_above else tail
        above += tail_above & head_above
        below += not (tail_above | head_above)
        across += tail_above ^ head_above
    return above, below, across


@inlined
def _place_new_corners(cells: Polytopes, slot: int, count: int, facet: np.uint64) -> None:
    at, new, crossing = cells.corners[slot], cells.corners[-1], cells.edges[-1]
    for index in range(count):
        upper, lower = crossing[index, 0], crossing[index, 1]
        depth = min(cells.values[lower], 0.0)
        along = depth / (depth - cells.values[upper])
        for axis in range(cells.dimension):
            new[axis, index] = at[axis, lower] + along * (at[axis, upper] - at[axis, lower])
        cells.facets[-1, index] = cells.facets[slot, upper] & cells.facets[slot, lower] | facet


@inlined
def _assemble(cells: Polytopes, slot: int, side: int, kept: int, new: int, edge_count: int) -> None:
    """Give one side its old corners, the new ones, and the stumps of the cut edges."""
    target = slot + side
    for index in range(kept):
        source = cells.places[side, index]
        cells.facets[target, index] = cells.facets[slot, source]
        for axis in range(cells.dimension):
            cells.corners[target, axis, index] = cells.corners[slot, axis, source]
    for index in range(new):
        place, edge = np.uint64(kept + index), np.uint64(edge_count + index)
        cells.facets[target, place] = cells.facets[-1, index]
        for axis in range(cells.dimension):
            cells.corners[target, axis, place] = cells.corners[-1, axis, index]
        cells.edges[target, edge, 0] = cells.places[_NEW, cells.edges[-1, index, side]]
        cells.edges[target, edge, 1] = place
    cells.counts[target, 0], cells.counts[target, 1] = kept + new, edge_count + new


@inlined
def _join_new_corners(cells: Polytopes, slot: int, count: int) -> bool:
    """Two corners of the new facet share an edge where they differ in one facet each."""
    facets, pairs, found = cells.facets[-1], cells.edges[-1], 0
    most = count * (cells.dimension - 1) // 2
    for first in range(count):
        for second in range(first):
            pairs[np.uint64(found), 0], pairs[np.uint64(found), 1] = first, second
            found += _bit_count(facets[first] ^ facets[second]) == 2
        if found > most:  # rounding has left the polytope no longer convex
            return False
    for target in range(slot, slot + 2):
        first_new, first_edge = cells.counts[target, 0] - count, cells.counts[target, 1]
        for pair in range(found):
            cells.edges[target, np.uint64(first_edge + pair), 0] = first_new + pairs[pair, 0]
            cells.edges[target, np.uint64(first_edge + pair), 1] = first_new + pairs[pair, 1]
        cells.counts[target, 1] += found
    return found == most


@subroutine
def cut(cells: Polytopes, slot: int, row: Floats, margin: float) -> bool:
    _evaluate(cells, slot, row)
    above, below, facet = _sort_corners(cells, slot, margin)
    edges_above, edges_below, new = _sort_edges(cells, slot, margin)
    if facet == 0 or max(above, below) + 2 * new >= len(cells.values):
        return False
    _place_new_corners(cells, slot, new, facet)
    _assemble(cells, slot, as_int(_BELOW), below, new, edges_below)
    _assemble(cells, slot, as_int(_ABOVE), above, new, edges_above)
    return _join_new_corners(cells, slot, new)


@subroutine
def share_above(cells: Polytopes, slot: int, row: Floats) -> float:
    """An estimate: the corners' weight above the cut."""
    _evaluate(cells, slot, row)
    above, whole = 0.0, 1e-300
    for index in range(cells.counts[slot, 0]):
        above += max(cells.values[index], 0.0)
        whole += abs(cells.values[index])
    return above / whole


@subroutine
def inner_point(cells: Polytopes, slot: int, point: Floats) -> None:
    for axis in range(cells.dimension):
        total = 0.0
        for index in range(cells.counts[slot, 0]):
            total += cells.corners[slot, axis, index]
        point[axis] = total / cells.counts[slot, 0]


@inlined
def _first_corner_on(cells: Polytopes, slot: int, face: np.uint64) -> int:
    index = 0
    while cells.facets[slot, index] & face != face:
        index += 1
    return index


@inlined
def _from_first(cells: Polytopes, slot: int, index: int) -> tuple[float, float, float, float]:
    at = cells.corners[slot]
    fourth = at[3, index] - at[3, 0] if cells.dimension > 3 else 0.0
    return at[0, index] - at[0, 0], at[1, index] - at[1, 0], at[2, index] - at[2, 0], fourth


@inlined
def _determinant(a: Any, b: Any, c: Any, d: Any) -> float:
    return (
        (a[0] * b[1] - a[1] * b[0]) * (c[2] * d[3] - c[3] * d[2])
        - (a[0] * b[2] - a[2] * b[0]) * (c[1] * d[3] - c[3] * d[1])
        + (a[0] * b[3] - a[3] * b[0]) * (c[1] * d[2] - c[2] * d[1])
        + (a[1] * b[2] - a[2] * b[1]) * (c[0] * d[3] - c[3] * d[0])
        - (a[1] * b[3] - a[3] * b[1]) * (c[0] * d[2] - c[2] * d[0])
        + (a[2] * b[3] - a[3] * b[2]) * (c[0] * d[1] - c[1] * d[0])
    )


@subroutine
def volume(cells: Polytopes, slot: int) -> float:
    """Exact up to four dimensions, and 0 beyond.

    Each chain facet, 2-face, edge spans a simplex with the first corner of each of these faces.
    """
    if cells.dimension > MAX_VOLUME_DIMENSION:
        return 0.0
    total = 0.0
    for edge in range(cells.counts[slot, 1]):
        tail, head = as_int(cells.edges[slot, edge, 0]), as_int(cells.edges[slot, edge, 1])
        shared = cells.facets[slot, tail] & cells.facets[slot, head]
        a, b = _from_first(cells, slot, tail), _from_first(cells, slot, head)
        candidates = shared & ~cells.facets[slot, 0]
        while candidates:
            facet = candidates & ~(candidates - _ONE)
            candidates ^= facet
            apex = _first_corner_on(cells, slot, facet)
            c = _from_first(cells, slot, apex)
            if cells.dimension == 3:
                total += abs(_determinant(a, b, c, (0.0, 0.0, 0.0, 1.0))) / 6
            others = shared & ~cells.facets[slot, apex] if cells.dimension == 4 else np.uint64(0)
            while others:
                other = others & ~(others - _ONE)
                others ^= other
                d = _from_first(cells, slot, _first_corner_on(cells, slot, facet | other))
                total += abs(_determinant(a, b, c, d)) / 24
    return total
