"""Choosing the splits: try several at each node, finish each greedily, and keep the cheapest.

The search sees only patches of points. Each rule is then proven on the exact tree's cells; where
that fails, the points that show why join the patch, and the split above it is chosen again.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints
from core.tree.model import ACTION
from core.tree.regions import as_regions, carved
from core.tree.simplify import patches
from core.tree.simplify.draft import Allowance, Draft, Rule, TooFine
from core.tree.simplify.formulas import Formulas
from core.tree.simplify.natural import split_row
from core.tree.simplify.overlay import Overlay

# The search aims below the tolerance, since its points miss a little of the error.
SEARCH_LEVEL = 0.97
# Looking ahead costs many greedy runs, so a large tree does it only near its leaves.
# Per size of the greedy tree: the size of the largest subtree that looks ahead.
_LOOK_AHEAD = ((100, 100), (300, 12), (1_000, 4))
_POINTS_PER_AXIS = 600
_ATTEMPTS = 4
_DEEPEST = 200
_FINE_STEPS = 100
_FINE_PENALTY = 1.5


class Patch(NamedTuple):
    points: Floats
    facets: Ints


class Split(NamedTuple):
    quantity: int
    threshold: float
    penalty: float = 0.0


def fit_actions(pieces: Sequence[Draft], tolerance: float, allowance: Allowance) -> None:
    """Grow each piece into rules that are within the tolerance."""
    formulas = Formulas(pieces[0].source, tolerance)
    searches = [_Search(piece, formulas, allowance) for piece in pieces]
    # Looking ahead saves rules, but not half of them.
    total, most = 0.0, 2.0 * (allowance.rules + len(pieces))
    for search in searches:
        total += patches.greedy_cost(search.target, *search.start, most - total)
        if total > most:
            raise TooFine
    reach = next((subtree for size, subtree in _LOOK_AHEAD if total <= size), 0)
    for search, piece in zip(searches, pieces, strict=True):
        search.grow(piece, search.start, reach)


class _Search:
    def __init__(self, piece: Draft, formulas: Formulas, allowance: Allowance) -> None:
        tree, self.size = piece.source, formulas.size
        self.formulas, self.allowance = formulas, allowance
        self.lift = formulas.frame.lift[:, [*range(self.size), -1]]
        self.target = patches.Target(
            tree.ends,
            tree.slots,
            tree.tests @ self.lift,
            (tree.maps.reshape(-1, len(self.lift)) @ self.lift).reshape(*tree.maps.shape[:2], -1),
            np.column_stack([tree.squash.scale, tree.squash.offset]).astype(float),
            formulas.inner_limits,
            formulas.quantities @ self.lift[:-1],
            SEARCH_LEVEL * formulas.tolerance,
        )
        self.start = self._first_patch(piece)

    def grow(self, draft: Draft, patch: Patch, reach: int, depth: int = 0) -> None:
        """Make this draft a rule, or a split with rules below it."""
        patch = self._settled(draft, patch, patch)
        if draft.rule:
            return
        if depth > _DEEPEST:
            raise TooFine
        self.allowance.spend(1)
        for _ in range(_ATTEMPTS if reach else 1):
            split, known = self._choose(patch, reach), patch
            draft.test = split_row(self.formulas.quantities[split.quantity], split.threshold)
            draft.branches = draft.sides(draft.test)
            for branch, side in zip(draft.branches, self._sides(patch, split), strict=True):
                patch = self._settled(branch, side, patch)
            if patch is known:
                break
        for branch, side in zip(draft.branches, self._sides(patch, split), strict=True):
            self.grow(branch, side, reach, depth + 1)

    def _settled(self, draft: Draft, own: Patch, patch: Patch) -> Patch:
        """Give the draft its rule if it has one. Returns `patch`, plus points that refute it."""
        if draft.rule or not self._fits(own):
            return patch
        found = self.formulas.rule(Overlay(draft), own.points)
        if isinstance(found, Rule):
            draft.rule = found
            return patch
        points = np.vstack([patch.points, self._rows(self.formulas.local(found))])
        return Patch(points, patch.facets)

    def _fits(self, patch: Patch) -> bool:
        return patches.rule_cost(self.target, patch.points) < np.inf

    def _side(self, patch: Patch, split: Split, sign: float) -> Patch:
        return Patch(*patches.cut(self.target, *patch, split.quantity, split.threshold, sign))

    def _sides(self, patch: Patch, split: Split) -> tuple[Patch, Patch]:
        return self._side(patch, split, 1.0), self._side(patch, split, -1.0)

    def _choose(self, patch: Patch, reach: int) -> Split:
        thresholds, errors = patches.best_thresholds(self.target, patch.points, len(patch.facets))
        order = [index for index in np.argsort(errors).tolist() if errors[index] < np.inf]
        if not order:
            raise TooFine
        best = Split(order[0], thresholds[order[0]])
        least = self._cost(patch, best, reach)
        if least == np.inf:
            return best
        options = (each for i in order for each in self._options(patch, Split(i, thresholds[i])))
        for split in dict.fromkeys(options):
            if (cost := self._cost(patch, split, least)) < least - 1e-3:
                best, least = split, cost
        return best

    def _cost(self, patch: Patch, split: Split, most: float) -> float:
        cost = split.penalty
        for sign, to_come in ((1.0, 1.0), (-1.0, 0.0)):
            if cost + 1 + to_come > most:
                return np.inf
            side = self._side(patch, split, sign)
            cost += patches.greedy_cost(self.target, *side, most - cost - to_come)
        return cost

    def _options(self, patch: Patch, greedy: Split) -> Iterator[Split]:
        """Along one quantity: the greedy split, even ones, and the widest rule at each end."""
        quantity = greedy.quantity
        row = self.target.quantities[quantity]
        step, first, last = patches.steps_across(row, patch.points, len(patch.facets))
        thresholds = (np.arange(first, last + 1) * step).tolist()
        yield greedy
        for share in (0.5, 0.33, 0.67):
            yield Split(quantity, thresholds[int(share * len(thresholds))])
        for sign, inward in ((1.0, thresholds), (-1.0, thresholds[::-1])):
            if count := self._widest(patch, quantity, inward, sign):
                yield Split(quantity, inward[count - 1])
            if 0 < count < len(inward) and self._is_abrupt(patch, quantity, inward[count], sign):
                fine = np.linspace(inward[count - 1], inward[count], _FINE_STEPS + 1).tolist()
                count = self._widest(patch, quantity, fine, sign)
                yield Split(quantity, fine[max(count - 1, 0)], _FINE_PENALTY)

    def _widest(self, patch: Patch, quantity: int, inward: list[float], sign: float) -> int:
        """How many of these thresholds cut off a part that one rule fits."""
        return bisect_left(
            inward, True, key=lambda t: not self._fits(self._side(patch, Split(quantity, t), sign))
        )

    def _is_abrupt(self, patch: Patch, quantity: int, threshold: float, sign: float) -> bool:
        """Whether one step more takes in a narrow feature that finer steps could fence in."""
        lenient = self.target._replace(level=1.5 * self.target.level)
        side = self._side(patch, Split(quantity, threshold), sign)
        return patches.rule_cost(lenient, side.points) == np.inf

    def _rows(self, local: Floats) -> Floats:
        rows = np.empty((len(local), self.size + len(self.target.limits)))
        rows[:, : self.size] = local
        patches.fill_actions(self.target, rows, 0, len(rows))
        return rows

    def _first_patch(self, piece: Draft) -> Patch:
        """The piece's corners, seeded points in and around it, and the exact tree's corners."""
        tree, frame, rng = piece.source, piece.frame(), np.random.default_rng(0)
        whole = replace(tree, kinds=np.array([ACTION], dtype=np.int8))
        corners, kinks = (
            as_regions(carved(each, frame, corners=True)[0], frame).points for each in (whole, tree)
        )
        if not len(corners):
            raise TooFine
        walls = np.vstack([tree.domain.all_walls().rows, piece.walls]) @ self.lift
        scales = np.abs(walls[:, :-1]).sum(axis=1)
        walls = walls[scales > 1e-12 * np.abs(walls[:, -1])]
        walls /= np.abs(walls[:, :-1]).sum(axis=1, keepdims=True)
        corners = self.formulas.local(corners)
        touching = np.abs(corners @ walls[:, :-1].T + walls[:, -1]) < 1e-9
        touching = touching[:, touching.sum(axis=0) >= self.size][:, :63]
        facets = touching @ (1 << np.arange(touching.shape[1]))

        count = _POINTS_PER_AXIS * self.size
        shares = rng.uniform(-0.05, 1.05, (count, self.size)).clip(0, 1)
        spread = corners.min(axis=0) + shares * np.ptp(corners, axis=0)
        spread = spread[(spread @ walls[:, :-1].T + walls[:, -1] <= 1e-12).all(axis=1)]
        kinks = kinks[rng.choice(len(kinks), min(len(kinks), count // 3), replace=False)]
        return Patch(self._rows(np.vstack([corners, spread, self.formulas.local(kinks)])), facets)
