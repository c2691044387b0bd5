"""A small tree while it grows, and the parts of the exact tree that it stands for."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import NamedTuple

import numpy as np

from core.arrays import Floats
from core.errors import InputError
from core.tree.frame import Frame, Walls
from core.tree.model import OUTSIDE, SPLIT, Tree

SECONDS = 60.0


class TooFine(Exception):
    """The tolerance takes more rules than are worth having."""


@dataclass
class Allowance:
    """The rules that may still be made. Seconds are only a backstop."""

    rules: int
    deadline: float = field(default_factory=lambda: perf_counter() + SECONDS)

    def spend(self, rules: int) -> None:
        self.rules -= rules
        if self.rules < 0:
            raise TooFine
        if perf_counter() > self.deadline:
            raise InputError(
                f"No rules within this tolerance were found in {SECONDS:.0f} s. "
                "Give a larger tolerance or a smaller domain."
            )


class Rule(NamedTuple):
    """A leaf's map, its proven error, and a point of the leaf where that is reached."""

    formula: Floats
    error: float
    peak: Floats


@dataclass(eq=False)
class Draft:
    """A node over the region `walls` of `source`: a split, a rule, or else outside the domain."""

    source: Tree
    walls: Floats
    test: Floats | None = None
    branches: tuple["Draft", ...] = ()
    rule: Rule | None = None

    def sides(self, test: Floats) -> tuple["Draft", ...]:
        """The false and the true branch that this test would have."""
        return tuple(Draft(self.source, np.vstack([self.walls, row])) for row in (test, -test))

    def frame(self) -> Frame:
        domain = self.source.domain
        frame = domain.frame.within(Walls.closed(self.walls, domain.reach))
        if frame is None:  # thinner than rounding
            raise TooFine
        return frame

    def preorder(self) -> Iterator["Draft"]:
        waiting = [self]
        while waiting:
            draft = waiting.pop()
            yield draft
            waiting += draft.branches[::-1]


def outline(tree: Tree) -> tuple[Draft, list[Draft]]:
    """The tests that set the outside leaves apart, and the convex pieces that they leave."""
    outside = np.append(0, np.cumsum(tree.kinds == OUTSIDE))
    root = Draft(tree, np.empty((0, tree.tests.shape[1])))
    pieces, waiting = [], [(0, root)]
    while waiting:
        node, draft = waiting.pop()
        if outside[tree.ends[node]] == outside[node]:
            draft.source = _subtree(tree, node)
            pieces.append(draft)
        elif tree.leaves_under(node):
            draft.test = tree.tests[tree.slots[node]]
            draft.branches = draft.sides(draft.test)
            waiting += zip(tree.children(node), draft.branches, strict=True)
    return root, pieces


def _subtree(tree: Tree, node: int) -> Tree:
    kinds, leaves = tree.kinds[node : tree.ends[node]], tree.leaves_under(node)
    first = tree.slots[node] if kinds[0] == SPLIT else 0
    tests = tree.tests[first : first + len(leaves) - 1]
    return replace(tree, kinds=kinds, tests=tests, maps=tree.maps[leaves.start : leaves.stop])
