"""The fast method: cut the domain down the tree exactly, and bound the actor on every cell."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from core.arrays import Floats
from core.proof.certificate.claim import Claim, Outcome
from core.proof.certificate.judge import (
    GUESS,
    PROVE,
    Batch,
    dimensions,
    misplaces_tie,
    witness_among,
)
from core.proof.certificate.polytope import Cell, whole
from core.tree.model import SPLIT

_BATCH_NUMBERS = 2**17
_BATCH_CORNERS = 4096
_MOST_CUTS = 2000
_SUSPECTS = 256
# A witness is sought from a corner towards the middle, since the corner may be another leaf's.
_INWARD = np.array([0.0, 1e-9, 1e-6, 1e-3, 0.3, 1.0])[:, None, None]

Piece = tuple[int, Cell, int]  # a leaf's node, a part of its cell, and the cuts that made it


def _leaves(claim: Claim, root: Cell) -> Iterator[Piece]:
    kinds, slots = claim.tree.kinds.tolist(), claim.layout.slots.tolist()
    waiting = [(0, root)]
    while waiting:
        node, cell = waiting.pop()
        if kinds[node] != SPLIT:
            yield node, cell, 0
            continue
        false, true = cell.split(whole(claim.tree.tests[slots[node]].tolist()))
        if true:
            waiting.append((claim.layout.true_branches[node], true))
        if false:
            waiting.append((node + 1, false))


class _Search:
    """Pieces wait in groups with equally many corners, so that numpy takes a group at once."""

    def __init__(self, claim: Claim, root: Cell) -> None:
        self.claim = claim
        self.dimension = dimensions(np.array(root.points())[:, None], claim.tree.domain.box)[0]
        self.groups: dict[int, list[Piece]] = defaultdict(list)
        self.bound = 0.0
        self.undecided: Floats | None = None
        widest = max(layer.width for layer in claim.actor.layers)
        self.room = min(_BATCH_NUMBERS // widest, _BATCH_CORNERS)

    def add(self, piece: Piece) -> bool:
        """Whether the piece's group now fills a batch."""
        count = len(piece[1].corners)
        self.groups[count].append(piece)
        return len(self.groups[count]) * count >= self.room

    def next_batch(self, at_least: int) -> list[Piece]:
        count = max(self.groups, key=lambda count: len(self.groups[count]) * count)
        group, size = self.groups[count], max(self.room // count, 1)
        if len(group) * count < at_least:
            return []
        self.groups[count] = group[:-size]
        return group[-size:]

    def settle(self, pieces: list[Piece]) -> Floats | None:
        """Prove each piece or cut it in two. Returns a witness, if one turns up."""
        points = np.array([cell.points() for _, cell, _ in pieces]).swapaxes(0, 1).copy()
        batch = Batch(self.claim, points, np.array([piece[0] for piece in pieces]))
        apart, admitted = batch.distances(PROVE), batch.admitted(PROVE, self.dimension)
        settled = (apart <= self.claim.allowed) & admitted
        self.bound = float(apart[settled].max(initial=self.bound))
        if settled.all():
            return None
        doubtful = np.flatnonzero(
            (batch.distances(GUESS) > self.claim.allowed) | ~batch.admitted(GUESS)
        )
        if len(doubtful):
            corners = points[:, doubtful[: max(_SUSPECTS // len(points), 1)]]
            tries = corners + _INWARD[..., None] * (corners.mean(axis=0) - corners)
            found = witness_among(self.claim, tries.reshape(-1, points.shape[2]))
            if found is not None:
                return found
        for index, row in zip(np.flatnonzero(~settled), batch.cuts(~settled).tolist(), strict=True):
            node, cell, cuts = pieces[index]
            false, true = cell.split(whole(row))
            if false and true and cuts < _MOST_CUTS:
                self.add((node, false, cuts + 1))
                self.add((node, true, cuts + 1))
                continue
            self.undecided = points[:, index].mean(axis=0)
            if not admitted[index] and misplaces_tie(self.claim, self.undecided):
                return self.undecided
        return None


def by_cells(claim: Claim, carry_on: Callable[[float], bool]) -> Outcome:
    """`carry_on` hears the share of leaves reached, and ends the search by returning False."""
    root = Cell.of(claim.tree.domain.box, map(whole, claim.conditions[0]))
    if root is None:
        return Outcome("unknown", reason="The tree's conditions leave no part of its box.")
    search, before = _Search(claim, root), claim.layout.leaves_before

    def work(share: float, at_least: int) -> Outcome | None:
        while pieces := search.next_batch(at_least):
            if not carry_on(share):
                return Outcome("unknown")
            if (found := search.settle(pieces)) is not None:
                return Outcome("differs", point=found)
        return None

    share = 0.0
    with np.errstate(all="ignore"):  # an overflow leaves NaN or inf, which settles nothing
        for piece in _leaves(claim, root):
            share = before[piece[0]] / (before[-1] + 1)
            if search.add(piece) and (ended := work(share, search.room)):
                return ended
        if ended := work(share, 1):
            return ended
    if search.undecided is not None:
        reason = f"Rounding leaves the comparison open near {search.undecided.tolist()}."
        return Outcome("unknown", reason=reason)
    return Outcome("holds", claim.allowed if claim.argmax else search.bound)
