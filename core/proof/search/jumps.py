"""A tree's jumps along a direction, found on its borders in exact integer arithmetic.

Two neighbouring points part at a test that is zero at one of them, p, and positive at the other,
p + ε·lean. So each test's border is cut down the tree twice: once for p, and once for the point
just beside it, which is on the true side of every zero test that rises along the lean.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from operator import mul

import numpy as np

from core.caching import cached_property
from core.formula.logic import And, Atom, Formula
from core.proof.certificate.polytope import MOST_INPUTS, Cell, Row, whole
from core.proof.search.branching import OUT_OF_TIME, TOO_CLOSE, UNBUILT, Budget, Witness
from core.proof.search.rational import Point, exactly
from core.proof.search.slopes import SlopeQuestion
from core.tree.model import OPEN, OUTSIDE, SPLIT, Tree

TOO_MANY_INPUTS = (
    f"A tree's jumps can be checked on at most {MOST_INPUTS} varying inputs. "
    "Hold some at one value, or check the actor."
)
_STEP_SHARES = (1.0, 2.0**-10, 2.0**-20, 2.0**-28)


def _opposite(row: Row) -> Row:
    return [-entry for entry in row]


def _sides(cell: Cell, row: Row, lean: Sequence[int]) -> tuple[Cell | None, Cell | None]:
    """The points p where the test is false at p + ε·lean, and those where it is true."""
    if sum(map(mul, row, lean)) <= 0:
        return cell.split(row)
    true, false = cell.split(_opposite(row))
    return false, true


class Jumps:
    """Iterating yields ever larger jumps. If it ends with no `doubt`, none is larger."""

    def __init__(self, tree: Tree, question: SlopeQuestion, budget: Budget) -> None:
        self.tree, self.question, self.budget, self.doubt = tree, question, budget, ""
        self.kinds, self.ends = tree.kinds.tolist(), tree.ends.tolist()
        self.direction = [int(each) for each in question.direction]
        self.largest = question.model.jump
        self._rows: dict[int, Row] = {}

    def __iter__(self) -> Iterator[Witness]:
        box = self.question.box
        if self.kinds[0] != SPLIT:
            return
        if np.count_nonzero(np.ptp(box, axis=1)) > MOST_INPUTS:
            self.doubt = TOO_MANY_INPUTS
            return
        for node, cell in self._below(0, Cell.of(box, ()), (), splits=True):
            if self.budget.left <= 0:
                self.doubt = OUT_OF_TIME
                return
            if self.budget.progress:
                self.budget.progress(node / len(self.kinds))
            yield from self._on_border(node, cell)

    def _row(self, node: int) -> Row:
        if node not in self._rows:
            self._rows[node] = whole(self.tree.tests[self.tree.slots[node]].tolist())
        return self._rows[node]

    def _below(
        self, node: int, cell: Cell | None, lean: Sequence[int], splits: bool = False
    ) -> Iterator[tuple[int, Cell]]:
        """The leaves, or else the splits, that parts of the cell reach from this node."""
        waiting = [(node, cell)]
        while waiting:
            node, cell = waiting.pop()
            if cell is None or self.kinds[node] == OUTSIDE:
                continue
            if (self.kinds[node] == SPLIT) == splits:
                yield node, cell
            if self.kinds[node] == SPLIT:
                false, true = _sides(cell, self._row(node), lean)
                waiting += [(self.ends[node + 1], true), (node + 1, false)]

    def _on_border(self, node: int, cell: Cell) -> Iterator[Witness]:
        row = self._row(node)
        pace = sum(map(mul, row, self.direction))
        if not pace:
            return
        way = 1 if pace > 0 else -1
        lean, false = [way * each for each in self.direction], cell.split(row)[0]
        for beside, part in self._below(0, false and false.split(_opposite(row))[0], lean):
            for leaf, piece in self._below(node + 1, part, ()):
                if OPEN in (self.kinds[leaf], self.kinds[beside]):
                    self.doubt = self.doubt or UNBUILT
                elif witness := self._between(leaf, beside, piece, way):
                    yield witness

    def _between(self, leaf: int, beside: int, piece: Cell, way: int) -> Witness | None:
        question, lean = self.question, [way * each for each in self.direction]
        maps = self.tree.maps[self.tree.slots[[leaf, beside]], question.output]
        *numbers, least = whole([*maps.ravel().tolist(), self.largest])
        ends = zip(numbers[: len(lean) + 1], numbers[len(lean) + 1 :], strict=True)
        gap = [way * question.sign * (after - before) for before, after in ends]
        larger = piece.split([*gap[:-1], gap[-1] - least])[1]
        for part in self._within(larger, self._domain, leaf, ()):
            for both in self._within(part, self._domain, beside, lean):
                corners = np.array([[Fraction(x, c[-1]) for x in c[:-1]] for c in both.corners])
                middle = corners.sum(axis=0) / len(corners)
                if witness := self._across(tuple(middle), way):
                    size = abs((maps[1] - maps[0]) @ np.append(middle, 1).astype(float))
                    self.largest = max(self.largest, float(size)) * 1.001
                    return witness
                self.doubt = self.doubt or TOO_CLOSE
        return None

    @cached_property
    def _domain(self) -> Formula:
        """The box and the conditions, over the inputs and the values."""
        target, faces = self.question.target, []
        for axis, (low, high) in enumerate(self.question.box):
            unit = [Fraction(column == axis) for column in range(target.values.stop)]
            faces += [
                Atom(tuple(unit), -Fraction(high)),
                Atom(tuple(-each for each in unit), Fraction(low)),
            ]
        return And((*faces, target.loose))

    def _within(
        self, cell: Cell | None, formula: Formula, leaf: int, lean: Sequence[int]
    ) -> Iterator[Cell]:
        """The parts of a cell where the formula may hold at p + ε·lean, which is in this leaf."""
        if cell is None:
            return
        if isinstance(formula, Atom):
            values = self.question.target.values
            if any(formula.weights[values.stop :]):  # curved, so left to the replay
                yield cell
                return
            row = np.array([*formula.weights[: values.start], formula.constant])
            maps = self.tree.maps[self.tree.slots[leaf]]
            for weight, form in zip(formula.weights[values], maps, strict=True):
                row = row + weight * np.array(exactly(form))
            sides = _sides(cell, whole(-row if formula.strict else row), lean)
            yield from filter(None, [sides[formula.strict]])
        elif isinstance(formula, And):
            parts = [cell]
            for each in formula.parts:
                parts = [kept for part in parts for kept in self._within(part, each, leaf, lean)]
            yield from parts
        else:
            for each in formula.parts:
                yield from self._within(cell, each, leaf, lean)

    def _across(self, point: Point, way: int) -> Witness | None:
        """A replayed pair around a point of a border. Floats first: users can replay those."""
        question, near = self.question, np.array(point, dtype=float)
        for share in _STEP_SHARES:
            move = question.step * share * question.direction
            for pair in ((near - move, near + move), (near, near + move), (near - move, near)):
                if witness := question.replayed(*map(exactly, pair)):
                    return witness
        step = way * Fraction(question.step) / 2**200
        beside = tuple(x + step * each for x, each in zip(point, self.direction, strict=True))
        return question.replayed(*(point, beside)[::way])
