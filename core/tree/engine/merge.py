"""Lossless compression of a finished tree: a split with two equal subtrees gives way to one."""

import numpy as np

from core.arrays import Floats, Ints
from core.jit import kernel
from core.tree.engine.layout import ACTION, OPEN, SPLIT, Nodes
from core.tree.engine.sides import ROUNDING

# Where a subtree starts in each array.
_NODE, _TEST, _MAP = range(3)


@kernel
def _difference(nodes: Nodes, first: Ints, second: Ints, reach: Floats, margins: Floats) -> float:
    """How far the leaves of two neighbouring subtrees differ, in margins; inf if their tests do."""
    for step in range(second[_NODE] - first[_NODE]):
        kind = nodes.kinds[first[_NODE] + step]
        if kind == OPEN or kind != nodes.kinds[second[_NODE] + step]:
            return np.inf
    worst = 0.0
    for step in range(second[_MAP] - first[_MAP]):
        for output in range(len(margins)):
            apart = 0.0
            for axis in range(len(reach)):
                left = nodes.maps[first[_MAP] + step, output, axis]
                apart += abs(left - nodes.maps[second[_MAP] + step, output, axis]) * reach[axis]
            if apart > margins[output]:
                return np.inf
            worst = max(worst, apart / margins[output] if apart else 0.0)
    for step in range(second[_TEST] - first[_TEST]):
        apart = size = 0.0
        for axis in range(len(reach)):
            left = nodes.tests[first[_TEST] + step, axis]
            apart += abs(left - nodes.tests[second[_TEST] + step, axis]) * reach[axis]
            size += abs(left) * reach[axis]
        if apart > size * ROUNDING / 4:
            return np.inf
    return worst


@kernel
def merge_equal(
    nodes: Nodes, reach: Floats, margins: Floats, depth: int
) -> tuple[int, int, int, float]:
    """Merge in place. `reach` is the largest |(x, 1)|, and maps are equal within `margins`.

    Returns the counts of nodes, tests and maps, and how far merging moved any leaf, in margins.
    """
    kinds, tests, maps = nodes.kinds, nodes.tests, nodes.maps
    # Per unfinished split: where its two subtrees start, and how far the first has moved.
    starts, drifts = np.empty((depth + 1, 2, 3), np.int64), np.empty(depth + 1)
    level = node_count = test_count = map_count = next_test = next_map = 0
    drift = 0.0
    for node in range(len(kinds)):
        kind = kinds[node_count] = kinds[node]
        node_count += 1
        if kind == SPLIT:
            for axis in range(len(reach) if test_count < next_test else 0):
                tests[test_count, axis] = tests[next_test, axis]
            test_count, next_test = test_count + 1, next_test + 1
            starts[level, 0, _NODE], starts[level, 1, _NODE] = node_count, -1
            starts[level, 0, _TEST], starts[level, 0, _MAP] = test_count, map_count
            level += 1
            continue
        if kind == ACTION:
            for output in range(len(margins) if map_count < next_map else 0):
                for axis in range(len(reach)):
                    maps[map_count, output, axis] = maps[next_map, output, axis]
            map_count, next_map = map_count + 1, next_map + 1
        drift = 0.0
        while level > 0 and starts[level - 1, 1, _NODE] >= 0:
            level -= 1
            first, second, apart = starts[level, 0, _NODE], starts[level, 1, _NODE], np.inf
            if second - first == node_count - second:
                apart = _difference(nodes, starts[level, 0], starts[level, 1], reach, margins)
            if apart < np.inf:
                drift += apart
                node_count, test_count = second - 1, starts[level, 1, _TEST] - 1
                map_count = starts[level, 1, _MAP]
                for each in range(first - 1, node_count):
                    kinds[each] = kinds[each + 1]
                for each in range(starts[level, 0, _TEST] - 1, test_count):
                    for axis in range(len(reach)):
                        tests[each, axis] = tests[each + 1, axis]
            drift = max(drift, drifts[level])
        if level > 0:
            starts[level - 1, 1, _NODE], starts[level - 1, 1, _TEST] = node_count, test_count
            starts[level - 1, 1, _MAP], drifts[level - 1] = map_count, drift
    return node_count, test_count, map_count, drift
