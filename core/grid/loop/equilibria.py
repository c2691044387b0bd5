"""The setpoints at which the loop can rest, and whether it returns to them."""

from typing import Any, NamedTuple

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.grid.loop.orbits import Behaviour, Orbits
from core.grid.loop.pieces import Pieces, trace, values_on, wanted_at
from core.grid.loop.system import Loop

_ZERO = 1e-11
_SAME = 1e-8
_TANH_PARTS = 16


class Equilibria(NamedTuple):
    """A row per equilibrium of the operating points `points`.

    A small disturbance is multiplied by `multipliers` at each step. In a dead band every setpoint
    from `setpoints` to `up_to` rests, and the multiplier is 1.
    """

    points: Ints
    setpoints: Floats
    up_to: Floats
    multipliers: Floats
    leaves: Ints
    saturated: Bools

    @property
    def stable(self) -> Bools:
        dead_band = (self.up_to > self.setpoints).any(axis=1)
        return (np.abs(self.multipliers) < 1 - 1e-9) | dead_band

    def taken(self, chosen: Bools | Ints) -> "Equilibria":
        parts: list[Any] = [part[chosen] for part in self]
        return Equilibria(*parts)


def solve(loop: Loop, cases: Ints, offsets: Floats) -> Equilibria:
    """All equilibria of an exact loop, unstable ones too, piece by piece."""
    low, high = (ends[cases, 0] for ends in loop.model.defender)
    pieces = trace(loop, offsets, low, high)
    if loop.tree.squash.kind == "tanh":  # a rising tanh can cross the diagonal thrice in one leaf
        knots = np.linspace(pieces.low, pieces.high, _TANH_PARTS + 1).T
        owners = (np.repeat(part, _TANH_PARTS) for part in pieces[:2])
        pieces = Pieces(next(owners), next(owners), knots[:, :-1].ravel(), knots[:, 1:].ravel())
    constant, rate = values_on(loop, offsets, pieces)

    def drift(at: Ints | slice, q: Floats) -> Floats:
        return wanted_at(loop, constant[at] + rate[at] * q, q) - q

    first, last = drift(slice(None), pieces.low), drift(slice(None), pieces.high)
    flat = (np.abs(first) <= _ZERO) & (np.abs(last) <= _ZERO) & (pieces.high - pieces.low > _SAME)
    crosses = (np.minimum(first, last) <= _ZERO) & (np.maximum(first, last) >= -_ZERO)
    at_low = (pieces.low <= low[pieces.lines]) & (first < -_ZERO)
    at_high = (pieces.high >= high[pieces.lines]) & (last > _ZERO)

    at = np.flatnonzero(crosses)
    left, right = pieces.low[at], pieces.high[at]
    for _ in range(52):
        middle = (left + right) / 2
        beyond = (drift(at, middle) > 0) == (first[at] > last[at])
        left, right = np.where(beyond, middle, left), np.where(beyond, right, middle)
    slopes = loop.action_slopes(
        pieces.leaves[at], constant[at] + rate[at] * left, loop.directions[0]
    )
    left = left.round(12) + 0.0
    held = np.r_[pieces.low[at_low], pieces.high[at_high]]
    starts = np.r_[np.where(flat[at], pieces.low[at], left), held]
    ends = np.r_[np.where(flat[at], pieces.high[at], left), held]
    slopes = np.r_[slopes + loop.incremental, np.zeros(len(held))]
    at = np.r_[at, np.flatnonzero(at_low), np.flatnonzero(at_high)]
    order = np.lexsort((ends, starts, pieces.lines[at]))
    at, starts, ends, slopes = (part[order] for part in (at, starts, ends, slopes))
    return _joined(loop, cases, pieces.lines[at], starts, ends, slopes, pieces.leaves[at])


def _joined(
    loop: Loop,
    cases: Ints,
    points: Ints,
    starts: Floats,
    ends: Floats,
    slopes: Floats,
    leaves: Ints,
) -> Equilibria:
    """An equilibrium on a border is found from both sides, which then decide together."""
    new = np.ones(len(points), dtype=bool)
    new[1:] = (points[1:] != points[:-1]) | (starts[1:] > ends[:-1] + _SAME)
    heads = np.flatnonzero(new)
    least, most = np.minimum.reduceat(slopes, heads), np.maximum.reduceat(slopes, heads)
    multipliers = np.where(most < 0, -np.sqrt(np.abs(least * most)), most)
    setpoints, up_to = starts[heads, None], np.maximum.reduceat(ends, heads)[:, None]
    up_to = np.where(up_to - setpoints > _SAME, up_to, setpoints)
    saturated = loop.saturated(cases[points[heads]], (setpoints + up_to) / 2)
    return Equilibria(points[heads], setpoints, up_to, multipliers, leaves[heads], saturated)


def observed(loop: Loop, cases: Ints, offsets: Floats, points: Ints, orbits: Orbits) -> Equilibria:
    """The equilibria in which simulated runs came to rest, for a loop that is not exact."""
    rested = np.flatnonzero(orbits.behaviours == Behaviour.SETTLES)
    places = np.c_[points[rested], orbits.tails[rested, -1].round(4)]
    rested = rested[np.unique(places, axis=0, return_index=True)[1]]
    points, q = points[rested], orbits.tails[rested, -1]
    cases, offsets, nudge = cases[points], offsets[points], 1e-6
    columns = [
        loop.step(cases, offsets, q + each) - loop.step(cases, offsets, q - each)
        for each in nudge * np.eye(loop.actuators)
    ]
    radii = np.abs(np.linalg.eigvals(np.stack(columns, axis=2) / (2 * nudge))).max(axis=1)
    leaves = loop.tree.leaf_of(loop.observations(offsets, q))
    return Equilibria(points, q, q, radii.round(7), leaves, loop.saturated(cases, q))
