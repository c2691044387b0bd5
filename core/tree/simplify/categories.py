"""Rules for an argmax actor, where the error is the share of the domain with another choice.

Splits are chosen on seeded points, but every share is the exact volume of the exact tree's cells.
"""

import heapq
from collections.abc import Sequence
from itertools import count

import numpy as np

from core.arrays import Floats, Ints
from core.tree.regions import carved
from core.tree.sampling import sample_frame
from core.tree.simplify.draft import Allowance, Draft, Rule, TooFine
from core.tree.simplify.natural import quantities, split_row
from core.tree.simplify.patches import round_steps

_POINTS, _FEWEST_POINTS = 8_000, 200
# The tree grows until this part of the tolerance, so that pruning has a choice.
_OVERGROWTH = 0.7
_MOST_SPLITS = 1_500


def fit_categories(pieces: Sequence[Draft], tolerance: float, allowance: Allowance) -> None:
    """Split the rule that is most wrong until the share is met, then keep the fewest that do."""
    total = sum(_choices(piece)[1].sum() for piece in pieces)
    weights, order = quantities(pieces[0].source), count()
    rules: dict[Draft, Rule] = {}
    waiting: list[tuple[float, int, Draft, Floats]] = []

    def add(draft: Draft, points: Floats) -> float:
        rules[draft] = rule = _majority(draft, total)
        heapq.heappush(waiting, (-rule.error, next(order), draft, points))
        return rule.error

    wrong = sum(add(piece, np.empty((0, weights.shape[1]))) for piece in pieces)
    for _ in range(min(2 * allowance.rules, _MOST_SPLITS)):
        if wrong <= _OVERGROWTH * tolerance or not waiting:
            break
        allowance.spend(0)
        *_, draft, points = heapq.heappop(waiting)
        if len(points) < _FEWEST_POINTS:
            points = sample_frame(draft.frame(), _POINTS if draft in pieces else _POINTS // 4)
        test = _purest_split(weights, points, _choices_at(draft, points))
        if test is not None:
            draft.test, draft.branches = test, draft.sides(test)
            above = points @ test[:-1] + test[-1] > 0
            wrong += add(draft.branches[0], points[~above]) + add(draft.branches[1], points[above])
            wrong -= rules[draft].error
    if wrong > tolerance:
        raise TooFine
    _prune(pieces, rules, tolerance - wrong)
    leaves = [draft for piece in pieces for draft in piece.preorder() if not draft.branches]
    allowance.spend(len(leaves) - len(pieces))
    for draft in leaves:
        draft.rule = rules[draft]


def _choices(draft: Draft) -> tuple[Ints, Floats, Floats]:
    """Per exact cell in the draft's region: its choice, its volume and a point inside."""
    tree, frame = draft.source, draft.frame()
    cells, measured = carved(tree, frame, corners=False)
    if not measured:
        raise TooFine
    volumes = cells.volumes * (frame.dimension == tree.domain.dimension)
    chosen = tree.maps[tree.slots[cells.nodes], 0, -1].astype(np.int64)
    return chosen, volumes, frame.to_inputs(cells.inner)


def _choices_at(draft: Draft, points: Floats) -> Ints:
    leaves = draft.source.leaf_of(points).clip(0)
    return draft.source.maps[leaves, 0, -1].astype(np.int64)


def _majority(draft: Draft, total: float) -> Rule:
    chosen, volumes, inner = _choices(draft)
    formula = np.zeros((1, inner.shape[1] + 1))
    formula[0, -1] = np.bincount(chosen, volumes).argmax()
    differing = volumes * (chosen != formula[0, -1])
    return Rule(formula, float(differing.sum() / total), inner[differing.argmax()])


def _purest_split(weights: Floats, points: Floats, chosen: Ints) -> Floats | None:
    """The round threshold with the least Gini impurity; the middle one among equals."""
    best, most, kinds = None, -np.inf, int(chosen.max()) + 1
    for row in weights:
        values = points @ row
        step, first, last = round_steps(values.min(), values.max())
        if last < first:
            continue
        thresholds = np.arange(first, last + 1) * step
        cells = np.searchsorted(thresholds, values) * kinds + chosen
        counts = np.bincount(cells, minlength=(len(thresholds) + 1) * kinds).reshape(-1, kinds)
        below = counts.cumsum(axis=0)[:-1]
        purity = -1e-6 * np.abs(below.sum(axis=1) / len(points) - 0.5)
        for side in (below, counts.sum(axis=0) - below):
            purity += (side**2).sum(axis=1) / side.sum(axis=1).clip(1)
        if purity.max() > most + 1e-6:
            best, most = split_row(row, thresholds[purity.argmax()]), purity.max()
    return best


def _prune(pieces: Sequence[Draft], rules: dict[Draft, Rule], spare: float) -> None:
    """Drop the subtrees that gain least per rule, while the spare share lasts."""
    while True:
        below: dict[Draft, tuple[float, int]] = {}
        options = []
        for draft in reversed([each for piece in pieces for each in piece.preorder()]):
            parts = [below[branch] for branch in draft.branches] or [(rules[draft].error, 1)]
            error, leaves = below[draft] = sum(p[0] for p in parts), sum(p[1] for p in parts)
            loss = rules[draft].error - error
            if draft.branches and loss < spare:
                options.append((loss / (leaves - 1), loss, draft))
        if not options:
            return
        _, loss, draft = min(options, key=lambda option: option[0])
        draft.test, draft.branches, spare = None, (), spare - loss
