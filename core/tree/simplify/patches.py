"""The search's picture of a region: its corners and some points in it, with the exact actions.

A patch is `points`, with rows (coordinates, actions), and `facets`. Its first len(facets) points
are the corners, each with a bit per facet that it lies on. Patches only guide the search; the
proof is in `overlay`. These kernels share a file because numba's cache watches only one.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints
from core.jit import kernel

_TOUCHING = 1e-12
_MOST_CORNERS = 1_000
_POINTS_PER_AXIS = 16
_STEEPEST = 1e5
_FEWEST_STEPS = 12


class Target(NamedTuple):
    """The exact tree over the frame's coordinates, and what the rules must achieve."""

    ends: Ints
    slots: Ints
    tests: Floats
    maps: Floats
    tanh: Floats  # (outputs, 2): scale and offset; no rows without a tanh
    limits: Floats
    quantities: Floats  # rows over (coordinates, 1)
    level: float


@kernel
def _value(row: Floats, points: Floats, index: int) -> float:
    total = row[-1]
    for axis in range(len(row) - 1):
        total += row[axis] * points[index, axis]
    return total


@kernel
def fill_actions(target: Target, points: Floats, start: int, stop: int) -> None:
    size = target.maps.shape[2] - 1
    for index in range(start, stop):
        node = 0
        while target.ends[node] > node + 1:
            above = _value(target.tests[target.slots[node]], points, index) > 0
            node = target.ends[node + 1] if above else node + 1
        for output in range(target.maps.shape[1]):
            value = _value(target.maps[target.slots[node], output], points, index)
            if len(target.tanh):
                value = target.tanh[output, 0] * np.tanh(value) + target.tanh[output, 1]
            points[index, size + output] = value


@kernel
def _blend(points: Floats, a: int, b: int, share: float, out: Floats, place: int) -> None:
    for column in range(points.shape[1]):
        out[place, column] = points[a, column] + share * (points[b, column] - points[a, column])


@kernel
def _share_an_edge(common: int, size: int) -> bool:
    for _ in range(size - 2):
        common &= common - 1
    return size == 1 or common != 0


@kernel
def cut(
    target: Target, points: Floats, facets: Ints, quantity: int, threshold: float, sign: float
) -> tuple[Floats, Ints]:
    """The part of a patch below the threshold, or above it where `sign` is -1."""
    size, corners = target.maps.shape[2] - 1, len(facets)
    heights, row = np.empty(len(points)), target.quantities[quantity]
    for index in range(len(points)):
        heights[index] = sign * (_value(row, points, index) - threshold)
    touching, used = _TOUCHING * abs(threshold), 0
    for corner in range(corners):
        used |= facets[corner]
    bit, room = ~used & (used + 1), min(corners * corners // 4, _MOST_CORNERS)
    kept = np.empty((len(points) + room + _POINTS_PER_AXIS * size, points.shape[1]))
    masks, count = np.empty(corners + room, np.int64), 0
    for a in range(corners):
        for b in range(corners if heights[a] < -touching else 0):
            common = facets[a] & facets[b]
            if heights[b] > touching and count < room and _share_an_edge(common, size):
                _blend(points, a, b, heights[a] / (heights[a] - heights[b]), kept, count)
                masks[count], count = common | bit, count + 1
    fill_actions(target, kept, 0, count)
    corners = count
    for index in range(len(points)):
        if heights[index] <= touching:
            _blend(points, index, index, 0.0, kept, count)
            if index < len(facets):
                masks[count] = facets[index] | (bit if heights[index] >= -touching else 0)
                corners += 1
            count += 1
    # A small patch gets more points, spread between its corners and the points that it has.
    enough = max(count, corners + _POINTS_PER_AXIS * size)
    for place in range(count, enough):
        other = int((place * 0.7548776662) % 1 * place)
        _blend(kept, place % corners, other, 0.2 + 0.6 * ((place * 0.618034) % 1), kept, place)
    fill_actions(target, kept, count, enough)
    return kept[:enough], masks[:corners]


@kernel
def _pivot(inverse: Floats, prices: Floats, row: Floats, unknowns: Floats, excess: float) -> int:
    """A step of the dual simplex method, which makes `row` tight. Returns the row it replaces."""
    count, leaving, best = len(row), -1, np.inf
    shares = np.zeros(count)
    for column in range(count):
        for axis in range(count):
            shares[column] += row[axis] * inverse[column, axis]
        if shares[column] > 1e-11 and prices[column] / shares[column] < best:
            leaving, best = column, prices[column] / shares[column]
    if leaving < 0:
        return leaving
    for axis in range(count):
        inverse[leaving, axis] /= shares[leaving]
        unknowns[axis] -= excess * inverse[leaving, axis]
    for column in range(count):
        if column != leaving:
            prices[column] -= shares[column] * best
            for axis in range(count):
                inverse[column, axis] -= shares[column] * inverse[leaving, axis]
    prices[leaving] = best
    return leaving


@kernel
def _span(points: Floats, column: int) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for index in range(len(points)):
        low, high = min(low, points[index, column]), max(high, points[index, column])
    return low, high


@kernel
def minimax(
    points: Floats, size: int, column: int, limits: Floats, level: float
) -> tuple[float, Floats, Ints]:
    """The affine function within `limits` whose largest error on this column is least.

    Returns that error, the slopes, and the points that decide them. Stops once above `level`.
    """
    count = size + 2  # the unknowns: slopes, constant and error, scaled to the points' extent
    middles, halves = np.empty(size + 1), np.empty(size + 1)
    for axis in range(size + 1):
        low, high = _span(points, axis if axis < size else column)
        middles[axis], halves[axis] = (low + high) / 2, max((high - low) / 2, 1e-100)
    inverse, prices, unknowns = np.zeros((count, count)), np.ones(count), np.zeros(count)
    for axis in range(count):
        inverse[axis, axis] = -1.0
        if axis <= size:  # tiny unequal prices keep the method from cycling
            prices[axis], unknowns[axis] = 1e-10 * np.sqrt(axis + 2.0), -_STEEPEST * halves[size]
    unknowns[size] += middles[size]
    deciding, row, fitted = np.zeros(count, np.int64), np.empty(count), np.empty(size + 1)
    lowest, highest = limits[0], limits[1]
    for _ in range(40 * count):
        fitted[size], error = unknowns[size], unknowns[-1]
        for axis in range(size):
            fitted[axis] = unknowns[axis] / halves[axis]
            fitted[size] -= fitted[axis] * middles[axis]
        excess, worst = 1e-4 * level, -1
        for index in range(len(points) if error <= level else 0):
            value = _value(fitted, points, index)
            miss = max(abs(value - points[index, column]) - error, value - highest, lowest - value)
            if miss > excess:
                excess, worst = miss, index
        if worst < 0:
            return error, fitted[:size], deciding
        value = _value(fitted, points, worst)
        if max(value - highest, lowest - value) >= abs(value - points[worst, column]) - error:
            row[size], row[-1] = (1.0 if value > highest else -1.0), 0.0
        else:
            row[size], row[-1] = (1.0 if value > points[worst, column] else -1.0), -1.0
        for axis in range(size):
            row[axis] = row[size] * (points[worst, axis] - middles[axis]) / halves[axis]
        leaving = _pivot(inverse, prices, row, unknowns, excess)
        if leaving < 0:
            break
        deciding[leaving] = worst
    return np.inf, fitted[:size], deciding


@kernel
def rule_cost(target: Target, points: Floats) -> float:
    """About 1 if a single rule fits, a little less for a constant or a close one; else infinite."""
    size, cost = target.maps.shape[2] - 1, 1.0
    for output in range(len(target.limits)):
        low, high = _span(points, size + output)
        error = (high - low) / 2
        if error > target.level:
            error = minimax(points, size, size + output, target.limits[output], target.level)[0]
            cost = max(cost, 1.05)
        if error > target.level:
            return np.inf
        cost += 0.03 * error / target.level / len(target.limits)
    return cost


@kernel
def round_steps(low: float, high: float) -> tuple[float, int, int]:
    """A round step for thresholds strictly between two values, and its first and last multiple."""
    if high - low <= 1e-10 * max(abs(low), abs(high), 1e-100):
        return 1.0, 1, 0
    step = 10.0 ** np.floor(np.log10((high - low) / _FEWEST_STEPS))
    if 5 * step * _FEWEST_STEPS <= high - low:
        step *= 5
    return step, int(np.floor(low / step + 0.01)) + 1, int(np.ceil(high / step - 0.01)) - 1


@kernel
def steps_across(row: Floats, points: Floats, corners: int) -> tuple[float, int, int]:
    low, high = np.inf, -np.inf
    for corner in range(corners):
        low, high = min(low, _value(row, points, corner)), max(high, _value(row, points, corner))
    return round_steps(low, high)


@kernel
def _squared_error(moments: Floats, size: int) -> float:
    """What least squares leaves, from the moments of (1, coordinates, actions). Overwrites them."""
    total, floor = 0.0, 1e-24 * moments[0, 0]
    for pivot in range(len(moments)):
        if pivot > size:
            total += max(moments[pivot, pivot], 0.0)
        elif moments[pivot, pivot] > floor:
            for a in range(pivot + 1, len(moments)):
                factor = moments[a, pivot] / moments[pivot, pivot]
                for b in range(pivot + 1, a + 1):
                    moments[a, b] -= factor * moments[b, pivot]
    return total


@kernel
def best_thresholds(target: Target, points: Floats, corners: int) -> tuple[Floats, Floats]:
    """Per quantity, the round threshold that suits least squares best, and the error left."""
    size, width = target.maps.shape[2] - 1, points.shape[1] + 1
    thresholds, errors = np.zeros(len(target.quantities)), np.full(len(target.quantities), np.inf)
    terms, part = np.ones(width), np.empty((width, width))
    for quantity in range(len(thresholds)):
        row = target.quantities[quantity]
        step, first, last = steps_across(row, points, corners)
        bins = max(last - first + 2, 1)
        moments = np.zeros((bins, width, width))
        for index in range(len(points)):
            place = int(min(max(_value(row, points, index) / step - first + 1, 0.0), bins - 1.0))
            for a in range(width):
                terms[a] = points[index, a - 1] - points[0, a - 1] if a else 1.0
                for b in range(a + 1):
                    moments[place, a, b] += terms[a] * terms[b]
        for place in range(1, bins):
            for a in range(width):
                for b in range(a + 1):
                    moments[place, a, b] += moments[place - 1, a, b]
        for place in range(bins - 1):
            error = 0.0
            for upper in range(2):
                for a in range(width):
                    for b in range(a + 1):
                        below = moments[place, a, b]
                        part[a, b] = moments[bins - 1, a, b] - below if upper else below
                error += _squared_error(part, size)
            # The small term breaks ties towards the middle.
            error += (target.level * 0.01 * (place + 1 - bins / 2) / bins) ** 2
            if error < errors[quantity]:
                thresholds[quantity], errors[quantity] = (first + place) * step, error
    return thresholds, errors


@kernel
def greedy_cost(target: Target, points: Floats, facets: Ints, most: float) -> float:
    """The cost of the rules that greedy splits give this patch; infinite once above `most`."""
    waiting, total = [(points, facets)], 0.0
    while len(waiting):
        if total + len(waiting) > most:
            return np.inf
        points, facets = waiting.pop()
        cost = rule_cost(target, points)
        if cost < np.inf:
            total += cost
            continue
        thresholds, errors = best_thresholds(target, points, len(facets))
        best = int(np.argmin(errors))
        if errors[best] == np.inf:
            return np.inf
        for sign in (1.0, -1.0):
            waiting.append(cut(target, points, facets, best, thresholds[best], sign))
    return total
