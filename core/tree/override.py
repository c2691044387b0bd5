"""The operator's own rule on a region of a tree.

The region's tests go on top, and each of their branches keeps the part of the old tree that it can
reach. The result carries an `Approximation`, so nothing takes it for the actor's exact tree.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from core.arrays import Floats
from core.errors import InputError
from core.formula.logic import And, Atom, Formula
from core.formula.parse import parse
from core.tree.engine.carve import clip
from core.tree.frame import Frame, Walls
from core.tree.model import ACTION, OUTSIDE, SPLIT, Approximation, Override, Tree
from core.tree.own_action import Action, Pieces, each_action, read_action

MOST_LEAVES = 20_000


class _Split(NamedTuple):
    test: Floats
    false: "_Node"
    true: "_Node"


_Node = _Split | Floats | None  # a test, a leaf's map, or outside
_Grow = Callable[[Frame], _Node]


def override(tree: Tree, condition: str, action: Action | Sequence[Action]) -> Tree:
    """`tree`, but with `action` wherever `condition` holds in its domain.

    An action is a number, "inject 1.5", or a linear formula such as "30 * (1 - V4)", which
    saturates at the actuator's limits. Several outputs take one action each.
    """
    if not isinstance(tree, Tree):
        raise InputError("override takes a Tree; make one with core.build_tree(...).")
    if not tree.complete or tree.leaf_count > MOST_LEAVES:
        raise InputError(
            f"Only a complete tree of up to {MOST_LEAVES:,} rules can be edited. Simplify it, or "
            "build it on a smaller domain."
        )
    if not isinstance(condition, str) or not condition.strip():
        raise InputError('Give the region as text, such as "obs_0 < 0.95".')
    region = parse(condition, tree.signature)
    if not tree.domain.on_inputs(region):
        raise InputError("A region is a condition on inputs. Leave the action out of it.")
    edit = _Edit(tree, read_action(tree, action))
    root = edit.wire(region, edit.overridden, edit.kept, tree.domain.frame)
    if edit.worst is None:
        raise InputError(f"No input of the tree's domain meets {condition}. Check the numbers.")
    kinds, tests, maps = _flattened(root)
    overrides = (*tree.overrides, Override.typed(condition, each_action(action)))
    return replace(
        tree,
        kinds=np.array(kinds, dtype=np.int8),
        tests=np.array(tests).reshape(-1, tree.tests.shape[1]),
        maps=np.array(maps),
        approximation=replace(
            edit.approximation(), overrides=overrides, unlisted=tree.has_unlisted_overrides
        ),
    )


class _Edit:
    """`worst` is the largest change so far, with its cell and the row that rises towards it."""

    def __init__(self, tree: Tree, action: list[Pieces]) -> None:
        self._tree, self._action, self._leaves = tree, action, 0
        self.worst: tuple[float, Frame, Floats] | None = None

    def wire(self, formula: Formula, if_met: _Grow, if_not: _Grow, frame: Frame) -> _Node:
        if isinstance(formula, Atom):
            row = formula.row[[*range(len(self._tree.domain.box)), -1]]
            if formula.strict:
                return self._split(0.0 - row, if_not, if_met, frame)
            return self._split(row, if_met, if_not, frame)
        both = isinstance(formula, And)
        start = if_met if both else if_not
        for part in reversed(formula.parts):
            start = partial(self.wire, part, *((start, if_not) if both else (if_met, start)))
        return start(frame)

    def kept(self, frame: Frame) -> _Node:
        return self._copy(0, lambda old, _: old, frame)

    def overridden(self, frame: Frame, rows: tuple[Floats, ...] = ()) -> _Node:
        if len(rows) < len(self._action):
            return self._pieces(self._action[len(rows)], rows, frame)
        # The old tree is still walked: for the size of the change, and for what it excludes.
        return self._copy(0, partial(self._replaced, np.array(rows)), frame)

    def _pieces(self, pieces: Pieces, rows: tuple[Floats, ...], frame: Frame) -> _Node:
        tests, formulas = pieces
        if not len(tests):
            return self.overridden(frame, (*rows, formulas[0]))
        half = len(tests) // 2
        below = partial(self._pieces, Pieces(tests[:half], formulas[: half + 1]), rows)
        above = partial(self._pieces, Pieces(tests[half + 1 :], formulas[half + 1 :]), rows)
        return self._split(tests[half], below, above, frame)

    def _copy(self, node: int, leaf: Callable[[Floats, Frame], Floats], frame: Frame) -> _Node:
        tree, slot = self._tree, self._tree.slots[node]
        if tree.kinds[node] == SPLIT:
            false, true = (partial(self._copy, child, leaf) for child in tree.children(node))
            return self._split(tree.tests[slot], false, true, frame)
        self._leaves += 1
        if self._leaves > 4 * MOST_LEAVES:
            raise InputError("This region cuts the tree into too many rules. Use a simpler one.")
        return leaf(tree.maps[slot], frame) if tree.kinds[node] == ACTION else None

    def _split(self, test: Floats, false: _Grow, true: _Grow, frame: Frame) -> _Node:
        """A test, unless only one of its outcomes can occur or both end in the same leaf."""
        wall = Walls.closed(test[None], self._tree.domain.reach)
        below = frame.within(wall)
        above = frame.within(Walls(-wall.rows, wall.margins, ~wall.strict))
        if below is None or above is None:
            return (false if above is None else true)(frame)
        low, high = false(below), true(above)
        return low if low is high else _Split(test, low, high)

    def _replaced(self, new: Floats, old: Floats, frame: Frame) -> Floats:
        squash = self._tree.squash
        if squash.kind == "tanh":
            before, after = (squash.apply(_ranges(each, frame).T).T for each in (old, new))
            changes = after - before[:, ::-1]
        else:
            changes = _ranges(new - old, frame)
        output, end = np.unravel_index(np.abs(changes).argmax(), changes.shape)
        change = float(abs(changes[output, end]))
        if self.worst is None or change > self.worst[0]:
            self.worst = change, frame, (new - old)[output] * (1 if end else -1)
        return new

    def approximation(self) -> Approximation:
        from scipy.optimize import linprog

        assert self.worst is not None
        tree, (change, frame, rising) = self._tree, self.worst
        walls = frame.walls.rows.reshape(-1, frame.size + 1)
        corner = linprog(-(rising @ frame.lift)[:-1], walls[:, :-1], -walls[:, -1], bounds=(-1, 1))
        peak = frame.to_inputs(corner.x) if corner.success else frame.origin
        # The padding covers rounding, and keeps the bound above 0, which would read as exact.
        bound = (
            1.0 if tree.signature.categories else (tree.error_bound + change) * (1 + 1e-9) + 1e-9
        )
        return Approximation(bound, tuple(np.clip(peak, *tree.domain.box.T).tolist()), edited=True)


def _ranges(rows: Floats, frame: Frame) -> Floats:
    """The lowest and the highest value of each row · (x, 1) in the frame."""

    def ends(row: Floats) -> tuple[float, float]:
        for room in frame.rooms():
            if (cells := frame.first_cell(room)) is not None:
                low, high, fits = clip(cells, row[None], np.zeros(1))
                if fits:
                    return low, high
        raise AssertionError("rooms never end")

    return np.array([ends(row) for row in rows @ frame.lift])


def _flattened(root: _Node) -> tuple[list[int], list[Floats], list[Floats]]:
    kinds, tests, maps, waiting = [], [], [], [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, _Split):
            kinds.append(SPLIT)
            tests.append(node.test)
            waiting += [node.true, node.false]
        elif node is None:
            kinds.append(OUTSIDE)
        else:
            kinds.append(ACTION)
            maps.append(node)
    return kinds, tests, maps
