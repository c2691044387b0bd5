"""Whether a claim is settled on a batch of cells, and if not, where to cut them."""

from collections.abc import Callable

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.caching import cached_property
from core.formula.logic import And, Atom, Formula, atoms, holds
from core.proof.certificate import enclosure
from core.proof.certificate.claim import EXCLUDED, Claim
from core.proof.certificate.enclosure import Enclosure, best_of, overhang

# Which way rounding errors count: against the tree, not at all, or in its favour.
PROVE, GUESS, REFUTE = 1, 0, -1
_HAIR = 1e-10
# A later layer's kink is flat only once the earlier ones are settled, so those are cut first.
_LATER_LAYER = 1e-4
_NARROWEST_TANH = 1e-7


def dimensions(points: Floats, box: Floats) -> Ints:
    """Per cell, in how many directions it is wider than a hair."""
    hair = np.maximum(np.ptp(box, axis=1) * _HAIR, np.abs(box).max(axis=1) * 2.0**-42) + 1e-290
    spread = np.swapaxes(points - points[0], 0, 1) / hair
    return np.asarray((np.linalg.svd(spread, compute_uv=False) > 1).sum(axis=1))


def _met(formula: Formula, count: int, test: Callable[[Atom], Bools]) -> Bools:
    if isinstance(formula, Atom):
        return test(formula)
    parts = np.array([_met(part, count, test) for part in formula.parts], dtype=bool)
    parts = parts.reshape(len(formula.parts), count)
    return np.asarray(parts.all(axis=0) if isinstance(formula, And) else parts.any(axis=0))


class Batch:
    """Cells with equally many corners, `points` (corners, cells, inputs), in the leaves `nodes`."""

    def __init__(self, claim: Claim, points: Floats, nodes: Ints) -> None:
        self.claim, self.points, self.nodes = claim, points, nodes
        self.roles = claim.roles[nodes]
        self.inputs = Enclosure.of(points)
        self.sums, self.values = enclosure.through(claim.actor, self.inputs)

    @cached_property
    def _acting(self) -> Bools:
        return (self.roles != EXCLUDED) & (not self.claim.argmax)

    @cached_property
    def _leaf_values(self) -> Enclosure:
        tree = self.claim.tree
        maps = np.zeros((len(self.nodes), *tree.maps.shape[1:]))
        maps[self._acting] = tree.maps[self.claim.layout.slots[self.nodes[self._acting]]]
        return enclosure.affine_per_cell(self.inputs, maps)

    def distances(self, doubt: int) -> Floats:
        """Per cell, how far the leaf's action is from the actor's."""
        if self.claim.argmax:
            return np.zeros(len(self.nodes))
        ours, theirs = self.claim.actor.squash, self.claim.tree.squash
        actions = enclosure.squashed(self.values, ours)
        apart = enclosure.distance(actions, enclosure.squashed(self._leaf_values, theirs), doubt)
        if ours.kind == "tanh" and ours == theirs:
            before = enclosure.distance(self.values, self._leaf_values, doubt)
            apart = np.minimum(apart, before * ours.scale)
        return np.where(self._acting, apart.max(axis=1), 0.0)

    def _span(self, atom: Atom, chosen: Bools) -> tuple[Floats, Floats, Floats]:
        """An atom's lowest and highest value at the corners, and its error."""
        corners, error = self.inputs.beside(self.values)
        row = atom.row
        span = enclosure.affine(
            Enclosure(corners[:, chosen], error[chosen]), row[None, :-1], row[-1:]
        )
        return span.corners.min(axis=0)[:, 0], span.corners.max(axis=0)[:, 0], span.error[:, 0]

    def admitted(self, doubt: int, dimension: int = 0) -> Bools:
        """Per cell, whether the leaf's demand is met. `dimension` is that of the domain."""
        met = np.zeros(len(self.nodes), dtype=bool)
        for role in np.unique(self.roles).tolist():
            chosen = self.roles == role

            def test(atom: Atom, chosen: Bools = chosen) -> Bools:
                low, high, error = self._span(atom, chosen)
                within = high + doubt * error <= self.claim.play(atom)
                if atom.strict and doubt == PROVE:
                    # A whole area on the border, such as a saturated one, is not rounding.
                    level = np.flatnonzero(within & ~(low + 2 * error < 0))
                    points = self.points[:, chosen][:, level]
                    within[level] = dimensions(points, self.claim.tree.domain.box) < dimension
                return within

            met[chosen] = _met(self.claim.demands[role], int(chosen.sum()), test)
        return met

    def cuts(self, chosen: Bools) -> Floats:
        """Per chosen cell, a row to cut along, or zeros. Any cut is sound; good ones end soon."""
        rows = np.zeros((len(self.nodes), self.points.shape[2] + 1))
        straight = self.values.error.max(axis=1) * self.claim.steepness < self.claim.rounding / 8
        self._cut_kinks(rows, chosen & ~straight)
        for cut in (self._cut_borders, self._cut_tanh, self._cut_kinks):
            if (left := chosen & ~rows.any(axis=1)).any():
                cut(rows, left)
        return np.nan_to_num(rows[chosen], posinf=0.0, neginf=0.0)

    def _slopes(self, cells: Ints, depth: int, weights: Floats) -> Floats:
        middles = [sums.corners[:, cells].mean(axis=0) for sums in self.sums[:depth]]
        return enclosure.slopes_of(self.claim.actor, middles, depth, weights)

    def _write(self, rows: Floats, cells: Ints, slopes: Floats, at_middle: Floats | float) -> None:
        rows[cells, :-1] = slopes
        rows[cells, -1] = at_middle - (slopes * self.points[:, cells].mean(axis=0)).sum(axis=1)

    def _cut_kinks(self, rows: Floats, chosen: Bools) -> None:
        actor, cells = self.claim.actor, np.flatnonzero(chosen)
        best = np.zeros(len(cells))
        for depth, influence in enumerate(enclosure.influences(actor) if len(cells) else ()):
            layer, corners = actor.layers[depth], self.sums[depth].corners[:, cells]
            low, high = corners.min(axis=0), corners.max(axis=0)
            for kinks in (layer.low, layer.high):
                past = overhang(low, high, kinks)
                past *= past > 4 * self.sums[depth].error[cells]
                neurons, scores = best_of(past * influence * _LATER_LAYER**depth)
                better = np.flatnonzero(scores > best)
                best[better], neurons = scores[better], neurons[better]
                slopes = self._slopes(cells[better], depth, layer.weight[neurons])
                at_middle = corners[:, better, neurons].mean(axis=0) - kinks[neurons]
                self._write(rows, cells[better], slopes, at_middle)

    def _cut_borders(self, rows: Floats, chosen: Bools) -> None:
        inputs, depth = self.points.shape[2], len(self.sums)
        middles = self.inputs.beside(self.values).corners.mean(axis=0)
        for role in np.unique(self.roles[chosen]).tolist():
            group = chosen & (self.roles == role)
            for atom in atoms(self.claim.demands[role]):
                low, high, error = self._span(atom, group)
                crossed = (low < -4 * error) & (high > 4 * error)
                cells = np.flatnonzero(group)[crossed & (high + error > self.claim.play(atom))]
                row = atom.row
                slopes = self._slopes(cells, depth, np.tile(row[inputs:-1], (len(cells), 1)))
                self._write(rows, cells, slopes + row[:inputs], middles[cells] @ row[:-1] + row[-1])

    def _cut_tanh(self, rows: Floats, chosen: Bools) -> None:
        """Halve the widest span that goes into a tanh, the actor's or the leaf's."""
        claim, width = self.claim, self.values.error.shape[1]
        curved = [each.squash.kind == "tanh" for each in (claim.actor, claim.tree)]
        if not any(curved):
            return
        spans = np.ptp(self.values.beside(self._leaf_values).corners, axis=0)
        signals, widest = best_of(spans * np.repeat(curved, width))
        apart = self.distances(PROVE) > claim.allowed
        cells = np.flatnonzero(chosen & apart & (widest > _NARROWEST_TANH))
        outputs = signals[cells] % width
        of_actor = self._slopes(cells, len(self.sums), np.eye(width)[outputs])
        of_leaf = claim.tree.maps[claim.layout.slots[self.nodes[cells]], outputs, :-1]
        self._write(rows, cells, np.where(signals[cells, None] < width, of_actor, of_leaf), 0.0)


def witness_among(claim: Claim, points: Floats) -> Floats | None:
    """The point where the tree, as users run it, is most surely wrong, if there is any."""
    points = np.clip(points, *claim.tree.domain.box.T)
    nodes = claim.tree.node_of(points)
    points, nodes = points[nodes >= 0], nodes[nodes >= 0]
    if not len(points):
        return None
    batch = Batch(claim, points[None], nodes)
    apart = batch.distances(REFUTE)
    wrong = (apart > claim.allowed) | ~batch.admitted(REFUTE)
    wrong &= np.isfinite(batch.values.error).all(axis=1)
    return points[np.argmax(np.where(wrong, apart, -np.inf))] if wrong.any() else None


def misplaces_tie(claim: Claim, point: Floats) -> bool:
    """Whether a plain run shows the wrong side of a tie at this point."""
    node, action = int(claim.tree.node_of(point[None])[0]), claim.actor.predict(point[None])
    if node < 0:
        return False
    role = claim.roles[node]
    if holds(claim.conditions[1], np.hstack([point[None], action]))[0] == (role == EXCLUDED):
        return True
    return bool(claim.argmax and role not in (EXCLUDED, action[0, 0]))
