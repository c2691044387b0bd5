"""Putting subtrees in the place of open leaves."""

from collections.abc import Mapping

import numpy as np

from core.arrays import Ints
from core.tree.engine.layout import ACTION, OPEN, SPLIT, Nodes, index_nodes


def path_to(ends: Ints, node: int) -> list[tuple[int, bool]]:
    """The splits from the root down to `node`, each with the outcome that leads on."""
    steps, current = [], 0
    while current != node:
        second = int(ends[current + 1])
        steps.append((current, bool(node >= second)))
        current = second if node >= second else current + 1
    return steps


def open_routes(nodes: Nodes) -> dict[int, tuple[bool, ...]]:
    """The outcomes that lead to each open leaf."""
    ends = index_nodes(nodes.kinds)[0]
    opens = np.flatnonzero(nodes.kinds == OPEN).tolist()
    return {node: tuple(outcome for _, outcome in path_to(ends, node)) for node in opens}


def pieces(nodes: Nodes, subtrees: Mapping[int, list[Nodes]]) -> list[Nodes]:
    """The tree as runs of nodes, with those of a subtree for each of these open leaves."""
    runs, starts = [], [0, 0, 0, 0]
    for node in sorted(subtrees):
        counts = np.bincount(nodes.kinds[starts[0] : node], minlength=4)
        stops = [node, *(starts[1:] + counts[[SPLIT, ACTION, OPEN]])]
        runs.append(Nodes._make(part[a:b] for part, a, b in zip(nodes, starts, stops, strict=True)))
        runs += subtrees[node]
        starts = [node + 1, stops[1], stops[2], stops[3] + 1]
    return [*runs, Nodes._make(part[start:] for part, start in zip(nodes, starts, strict=True))]


def joined(runs: list[Nodes]) -> Nodes:
    return Nodes(*map(np.concatenate, zip(*runs, strict=True)))
