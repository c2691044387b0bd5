"""The search itself: rule boxes out by bounds, halve the rest, and give small ones to Z3."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from time import perf_counter
from typing import Protocol

import numpy as np

from core.arrays import Floats, Ints
from core.proof.search.boxes import TINY, Boxes, Enclosure, Model, Overflow
from core.proof.search.kinks import MAX_NEURONS, branch_on_kinks
from core.proof.search.network import Network
from core.proof.search.rational import Point, Solver, Undecided
from core.proof.search.target import Remains, Target

CLOSE = 1e-9
_BATCH_NUMBERS = 30_000
_MOST_HALVINGS = 60
_PIECE_SECONDS = 2.0
_RIVAL_AFTER = 1000

OUT_OF_TIME = "The time ran out. Allow more seconds, or narrow the domain."
TOO_CLOSE = "The action comes too close to the limit to tell. Move the limit a little."
TOO_LARGE = "The numbers are too large to bound safely. Narrow the domain."
UNBUILT = "The answer lies in an open branch of this partial tree. Check the actor instead."


@dataclass(frozen=True)
class Witness:
    """One input, or two for a slope, replayed exactly. `excess` says how far they go."""

    points: tuple[Point, ...]
    actions: tuple[tuple[float, ...], ...]
    excess: float


@dataclass
class Budget:
    deadline: float
    progress: Callable[[float], None] | None = None
    solver: Solver = field(default_factory=Solver)

    @property
    def left(self) -> float:
        return self.deadline - perf_counter()

    @property
    def piece(self) -> float:
        return min(self.left, _PIECE_SECONDS)


class Unbuilt(Exception):
    """Only an open branch keeps a box from being ruled out."""


class Question(Protocol):
    """Is there a witness whose excess passes the level? The level may only be raised."""

    model: Model
    box: Floats
    target: Target
    # Z3 gets a box with no more kinks than these: in any case, and where the call is close.
    few_kinks: int
    close_kinks: int

    def set_level(self, level: float) -> None: ...

    def remains(self, bounds: Enclosure, boxes: Boxes) -> Remains: ...

    def attack(self, points: Floats) -> tuple[Witness | None, Floats]:
        """A witness among the points, if any, and by how much each passes the level."""

    def settle(self, bounds: Enclosure, index: int, box: Boxes, budget: Budget) -> Witness | None:
        """Decide one box exactly, or raise Undecided or Unbuilt."""

    def improved(self, witness: Witness) -> Witness: ...


class Search:
    """Iterating yields witnesses. If it ends with no `doubt`, none is left above the last level."""

    def __init__(self, question: Question, budget: Budget) -> None:
        self.question, self.budget, self.doubt = question, budget, ""
        low, high = question.box.T
        self.span = np.where(high > low, high - low, 1.0)
        self.dimension = max(int((high > low).sum()), 1)
        unknown = question.model.unknown
        self.stack = [Boxes(low[None], high[None], np.zeros(1, dtype=np.int64), unknown)]
        self.batch = int(np.clip(_BATCH_NUMBERS // max(unknown.shape[-1], 1), 8, 128))

    def __iter__(self) -> Iterator[Witness]:
        try:
            yield from self._run()
        except Overflow:
            self.doubt = TOO_LARGE

    def _run(self) -> Iterator[Witness]:
        rival = self._by_kinks(self.stack[0])
        examined = 0
        while self.stack:
            if self.budget.left <= 0:
                self.doubt = OUT_OF_TIME
                return
            batch = self._next_batch()
            yield from self._examine(batch)
            if self.stack and not examined:
                yield from self.sample()
            examined += len(batch)
            if self.stack and examined > _RIVAL_AFTER:
                yield from filter(None, islice(rival, 2 * max(self.dimension - 5, 0)))
            if self.budget.progress:
                self.budget.progress(1 - sum(float((0.5**b.depth).sum()) for b in self.stack))

    def _by_kinks(self, box: Boxes) -> Iterator[Witness | None]:
        """With many inputs, a search over neurons takes turns with this one; either may finish."""
        question, model = self.question, self.question.model
        if not isinstance(model, Network) or box.known.shape[-1] > MAX_NEURONS:
            return
        bounds, target = model.enclose(box), None
        while target is not question.target:  # a raised level makes a new, smaller target
            target = question.target
            steps = branch_on_kinks(model, bounds, box, target)
            try:
                while target is question.target:
                    yield question.attack(next(steps)[None])[0]
            except StopIteration as end:
                if end.value:
                    self.stack.clear()
                    self.doubt = ""
                return

    def _next_batch(self) -> Boxes:
        boxes = self.stack.pop()
        while self.stack and len(boxes) < self.batch:
            boxes = self.stack.pop().followed_by(boxes)
        if len(boxes) > self.batch:
            self.stack.append(boxes[: -self.batch])
        return boxes[-self.batch :]

    def sample(self) -> Iterator[Witness]:
        """Seeded samples that close in on the best so far: most violations end here."""
        rng, (low, high) = np.random.default_rng(0), self.question.box.T
        centres = ((low + high) / 2)[None]
        for radius in 0.7 * 0.5 ** np.arange(7):
            points = np.repeat(centres, 256 // len(centres), axis=0)
            points = np.clip(
                points + rng.uniform(-radius, radius, points.shape) * self.span, low, high
            )
            witness, scores = self.question.attack(points)
            if witness:
                yield witness
            centres = points[np.argsort(-scores)[:8]]

    def _examine(self, boxes: Boxes) -> Iterator[Witness]:
        question = self.question
        bounds = question.model.enclose(boxes)
        remains = question.remains(bounds, boxes)
        parts = np.flatnonzero(remains.possible)
        if not len(parts):
            return
        owners, low, high = bounds.owners[parts], remains.low[parts], remains.high[parts]
        middle, slopes = (low + high) / 2, remains.line[parts, :-1]
        corners = np.where(slopes > 0, low, np.where(slopes < 0, high, middle))
        witness, scores = question.attack(np.concatenate([corners, middle]))
        scores = scores.reshape(2, -1).max(axis=0)

        def per_box(merge: np.ufunc, start: float, values: Floats) -> Floats:
            merged = np.full((len(boxes), *values.shape[1:]), start)
            merge.at(merged, owners, values)
            return merged

        hulls = per_box(np.minimum, np.inf, low), per_box(np.maximum, -np.inf, high)
        boxes = replace(boxes, low=hulls[0], high=hulls[1], known=bounds.known)
        left = np.unique(owners)
        if witness:
            yield witness
            scores = np.full_like(scores, -np.inf)  # they were measured against the old level
        best = per_box(np.maximum, -np.inf, scores)
        close = (best > -CLOSE) | (per_box(np.minimum, np.inf, remains.lower[parts]) > -CLOSE)
        halvings = boxes.depth / self.dimension
        few = np.where(close, question.close_kinks, question.few_kinks)
        small = bounds.hardness <= np.maximum(few, halvings - 3)
        if question.target.curved:
            small &= close | (halvings > 10)
        unbuilt = per_box(np.minimum, 1.0, bounds.unbuilt[parts].astype(float)) > 0
        rows = question.target.rows[remains.atom][:, question.target.values]
        blame = per_box(np.add, 0.0, bounds.blame(rows)[parts])
        pull = per_box(np.add, 0.0, np.abs(slopes) * (high - low))

        unsettled = []
        for index in left[np.argsort(best[left], kind="stable")]:
            if unbuilt[index] and bounds.hardness[index] == 0:
                self.doubt = UNBUILT
            elif not small[index] or not (
                yield from self._settle(bounds, index, boxes[index : index + 1])
            ):
                unsettled.append(index)
        if unsettled:
            self._halve(boxes[np.array(unsettled)], blame[unsettled], pull[unsettled])

    def _settle(self, bounds: Enclosure, index: int, box: Boxes) -> Generator[Witness, None, bool]:
        """Yields the box's witnesses, and returns whether the box is done with."""
        try:
            while self.budget.left > 0:
                witness = self.question.settle(bounds, index, box, self.budget)
                if witness is None:
                    return True
                yield witness
        except Unbuilt:
            self.doubt = UNBUILT
            return True
        except Undecided:
            pass
        return False

    def _halve(self, boxes: Boxes, blame: Floats, pull: Floats) -> None:
        middle = (boxes.low + boxes.high) / 2
        wide = (boxes.low < middle) & (middle < boxes.high)
        able = wide.any(axis=1) & (boxes.depth < _MOST_HALVINGS * self.dimension)
        if not able.all():
            self.doubt = self.doubt or TOO_CLOSE
        widths = (boxes.high - boxes.low) / self.span
        scores = _shares(blame) + 0.2 * _shares(pull) + 0.2 * _shares(widths)
        axes: Ints = np.where(wide, scores, -1.0).argmax(axis=1)
        if able.any():
            self.stack.append(boxes[able].halved(axes[able]))


def _shares(scores: Floats) -> Floats:
    return scores / (scores.sum(axis=1, keepdims=True) + TINY)
