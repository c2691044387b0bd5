"""The question "does the action rise faster than a limit along a direction?".

Any segment in the domain is a chain of pieces that each lie in one closed box of the search,
so it is enough to rule out pairs of points within each box. In a tree, these are pairs within one
leaf; `jumps` covers the borders.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from core.arrays import Floats
from core.formula.logic import Formula
from core.proof.search.boxes import TINY, Boxes, Enclosure, Model
from core.proof.search.branching import Budget, Witness
from core.proof.search.points import Gauge, solve_piece
from core.proof.search.rational import Point, Script, Undecided, exactly, linear
from core.proof.search.target import Remains, Target

_OUTWARD = 1 + 1e-12


class SlopeQuestion:
    """The excess is the slope of sign·action along `direction`, whose entries are 0 or 1, less
    `limit`."""

    def __init__(
        self,
        model: Model,
        box: Floats,
        given: Formula,
        direction: Floats,
        output: int,
        sign: int,
        limit: float,
    ) -> None:
        self.model, self.box, self.direction = model, box, direction
        self.output, self.sign, self.limit, self.level = output, sign, limit, 0.0
        # A pair of points squares the cases.
        self.few_kinks, self.close_kinks = (
            max(model.few_kinks // 2, 1),
            max(model.few_kinks // 2, 3),
        )
        self.target, self.gauge = Target(model, len(box), given), Gauge(given, [])
        self.scale = model.squash.scale[output] if self.target.tanh else 1.0
        # A power of two, so that all moved inputs mostly move by exactly the same amount.
        self.step = 2.0 ** (np.frexp((box[:, 1] - box[:, 0])[direction > 0].min())[1] - 20)

    def set_level(self, level: float) -> None:
        self.level = level

    def _allowed(self, low: Floats, high: Floats) -> Floats:
        """A slope of the value, between `low` and `high`, that keeps the action's within bounds."""
        limit = self.limit + self.level
        if not self.target.tanh or limit == 0:
            return np.full(len(low), limit)
        if limit < 0:  # met only in the search for the worst case; the flattest place decides
            with np.errstate(over="ignore"):
                flattest = np.cosh(np.maximum(-low, high)) ** 2
                return np.maximum(limit * flattest / self.scale * _OUTWARD, -1e300)
        return limit * np.cosh(np.clip(np.maximum(low, -high), 0, 30)) ** 2 / self.scale / _OUTWARD

    def remains(self, bounds: Enclosure, boxes: Boxes) -> Remains:
        remains, (least, most) = self.target.remains(bounds, boxes), bounds.rates(self.direction)
        steepest = (most if self.sign > 0 else -least)[:, self.output]
        spare = self._allowed(bounds.low[:, self.output], bounds.high[:, self.output]) - steepest
        return replace(remains, possible=remains.possible & ~(spare >= 0), lower=spare)

    def replayed(self, first: Point, second: Point) -> Witness | None:
        moves = [b - a for a, b in zip(first, second, strict=True)]
        run = max(moves)
        ranges = zip(first, second, self.box.tolist(), strict=True)
        if run <= 0 or moves != [run * int(each) for each in self.direction]:
            return None
        if not all(low <= a <= b <= high for a, b, (low, high) in ranges):
            return None
        before, after = self.target.replay(first), self.target.replay(second)
        if before is None or after is None:
            return None
        start, end = before[self.output], after[self.output]
        rise = end[0] - start[1] if self.sign > 0 else start[0] - end[1]
        if rise <= Fraction(self.limit + self.level) * run:
            return None
        actions = tuple(tuple(float(low) for low, _ in each) for each in (before, after))
        return Witness((first, second), actions, max(float(rise / run) - self.limit, self.level))

    def _pairs(self, points: Floats) -> Floats:
        move = self.step * self.direction
        starts = np.maximum(np.minimum(points, self.box[:, 1] - move), self.box[:, 0])
        return np.concatenate([starts, np.minimum(starts + move, self.box[:, 1])])

    def scores(self, points: Floats) -> Floats:
        """By how much the slope over a short step from each point passes the level."""
        both = self._pairs(points)
        actions = self.model.squash.apply(self.model.values(both))
        inside = (self.gauge.depth(np.hstack([both, actions])) > 0).reshape(2, -1).all(axis=0)
        before, after = actions[:, self.output].reshape(2, -1)
        rise = self.sign * (after - before) - self.model.jump * self.scale
        scores = rise / self.step - self.limit - self.level
        return np.where(inside & ~np.isnan(scores), scores, -np.inf)

    def attack(self, points: Floats) -> tuple[Witness | None, Floats]:
        scores = self.scores(points)
        best = int(scores.argmax())
        if scores[best] <= TINY:
            return None, scores
        return self.replayed(*map(exactly, self._pairs(points[best : best + 1]))), scores

    def settle(self, bounds: Enclosure, index: int, box: Boxes, budget: Budget) -> Witness | None:
        script, ends = Script(), (box.low[0].tolist(), box.high[0].tolist())
        first, run = list(map(script.between, *ends)), script.variable()
        second = list(map(script.between, *ends))
        for start, end, moves in zip(first, second, self.direction.tolist(), strict=True):
            script.require(f"(= {end} {linear([1, moves, 0], [start, run])})")
        before, leaf = self.target.encode(bounds, index, script, first)
        after, next_leaf = self.target.encode(bounds, index, script, second)
        own = bounds.owners == index
        allowed = self._allowed(bounds.low[own, self.output], bounds.high[own, self.output]).min()
        names = [after[self.output], before[self.output], run]
        excess = linear([self.sign, -self.sign, -float(allowed), 0], names)
        steep = f"(and (= {leaf} {next_leaf}) (> {excess} 0.0))"
        unbuilt = f"(< {leaf} 0.0) (< {next_leaf} 0.0)"
        script.require(f"(and (> {run} 0.0) (or {steep} {unbuilt}))")
        found = solve_piece(script, "true", [leaf, next_leaf], first + second, budget)
        if found is None:
            return None
        for pair in (exactly(map(float, found)), found):
            if witness := self.replayed(pair[: len(first)], pair[len(first) :]):
                return witness
        raise Undecided

    def improved(self, witness: Witness) -> Witness:
        return witness
