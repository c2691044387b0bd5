"""The tree along many parallel lines at once: the pieces of a one-actuator loop's map.

A line may be thick, which stands for a whole cell of loads and attacks. Its pieces then overlap,
and bound every line within it.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.grid.loop.system import Loop
from core.tree.engine.layout import ACTION, SPLIT

BINS = 512
_ROUNDING = 1e-12


class Pieces(NamedTuple):
    """Line `lines[i]` is in leaf `leaves[i]` for setpoints from `low[i]` to `high[i]`."""

    lines: Ints
    leaves: Ints
    low: Floats
    high: Floats


class Envelope(NamedTuple):
    """Per line and bin of setpoints: bounds on the next setpoint, and what the map may do there.

    `steep` is a slope of −1 or less. `border` is more than one leaf.
    """

    edges: Floats
    low: Floats
    high: Floats
    steep: Bools
    border: Bools

    def bin_of(self, setpoints: Floats) -> Ints:
        return np.clip(np.searchsorted(self.edges, setpoints, side="right") - 1, 0, BINS - 1)


def trace(
    loop: Loop, offsets: Floats, low: Floats, high: Floats, spread: Floats | None = None
) -> Pieces:
    """The pieces between `low` and `high`. Each offset varies by ± each row of `spread`."""
    tree, origins = loop.tree, loop.padded(offsets)
    weights = tree.tests[:, :-1]
    rates = weights @ loop.directions[0]
    slacks = _slack(loop, tree.tests, spread)
    lines, nodes = np.arange(len(offsets)), np.zeros(len(offsets), dtype=int)
    found = []
    while len(lines):
        kinds, slots = tree.kinds[nodes], tree.slots[nodes]
        found.append([part[kinds == ACTION] for part in (lines, slots, low, high)])
        lines, nodes, slots, low, high = (
            p[kinds == SPLIT] for p in (lines, nodes, slots, low, high)
        )
        values = np.einsum("ij,ij->i", weights[slots], origins[lines]) + tree.tests[slots, -1]
        # Both branches ask rate · q <= room: the false one first.
        rate = np.r_[rates[slots], -rates[slots]]
        room = np.r_[slacks[slots] - values, slacks[slots] + values]
        border = np.divide(room, rate, out=np.zeros_like(room), where=rate != 0)
        lines, low, high = (np.tile(part, 2) for part in (lines, low, high))
        low = np.where(rate < 0, np.maximum(low, border), low)
        high = np.where(rate > 0, np.minimum(high, border), high)
        kept = (low <= high) & ((rate != 0) | (room >= 0))
        kept[len(slots) :] &= (rates[slots] != 0) | (room[len(slots) :] > 0)
        nodes = np.r_[nodes + 1, tree.ends[nodes + 1]]
        lines, nodes, low, high = (part[kept] for part in (lines, nodes, low, high))
    pieces = Pieces(*map(np.concatenate, zip(*found, strict=True)))
    order = np.lexsort((pieces.high, pieces.low, pieces.lines))
    return Pieces(pieces.lines[order], pieces.leaves[order], pieces.low[order], pieces.high[order])


def values_on(loop: Loop, offsets: Floats, pieces: Pieces) -> tuple[Floats, Floats]:
    """Each piece's value before the squash, as a constant and a rate per Mvar."""
    maps = loop.tree.maps[pieces.leaves, 0]
    constant = np.einsum("ij,ij->i", maps[:, :-1], loop.padded(offsets)[pieces.lines])
    return constant + maps[:, -1], maps[:, :-1] @ loop.directions[0]


def wanted_at(loop: Loop, values: Floats, setpoints: Floats) -> Floats:
    return loop.wanted(loop.tree.squash.apply(values[:, None])[:, 0], setpoints)


def envelope(loop: Loop, offsets: Floats, spread: Floats) -> Envelope:
    """Sound bounds on the map, for all offsets within ± `spread` and every load case's limits."""
    (lowest,), (highest,) = loop.model.defender.widest
    edges = np.linspace(lowest, highest, BINS + 1)
    shape = (len(offsets), BINS)
    low, high = np.full(shape, np.inf), np.full(shape, -np.inf)
    out = Envelope(edges, low, high, np.zeros(shape, bool), np.zeros(shape, bool))
    pieces = trace(loop, offsets, np.full(shape[0], lowest), np.full(shape[0], highest), spread)
    constant, rate = values_on(loop, offsets, pieces)
    slack = _slack(loop, loop.tree.maps[:, 0], spread)[pieces.leaves]

    first = out.bin_of(pieces.low)
    counts = out.bin_of(pieces.high) - first + 1
    piece = np.repeat(np.arange(len(counts)), counts)
    bins = np.arange(len(piece)) + (first - np.cumsum(counts) + counts)[piece]
    left = np.maximum(edges[bins], pieces.low[piece])
    right = np.minimum(edges[bins + 1], pieces.high[piece])
    middle = constant[piece] + rate[piece] * (left + right) / 2
    radius = slack[piece] + np.abs(rate[piece]) * (right - left) / 2
    down, up = middle - np.sign(loop.to_mvar) * radius, middle + np.sign(loop.to_mvar) * radius
    least, most = wanted_at(loop, down, left), wanted_at(loop, up, right)

    steepest_at = np.clip(0.0, middle - radius, middle + radius)
    slopes = loop.action_slopes(pieces.leaves[piece], steepest_at, loop.directions[0])
    steep = (slopes + loop.incremental <= -1 + 1e-9) & (least < highest) & (most > lowest)
    if loop.incremental:
        steep &= (least - left < loop.step_limit - 1e-12) & (most - right > 1e-12 - loop.step_limit)

    places, limits = pieces.lines[piece] * BINS + bins, loop.model.defender
    np.minimum.at(low.ravel(), places, np.clip(least, lowest, limits.high.min()))
    np.maximum.at(high.ravel(), places, np.clip(most, limits.low.max(), highest))
    out.steep.ravel()[places[steep]] = True
    out.border.ravel()[:] = np.bincount(places, minlength=low.size) > 1
    return out


def _slack(loop: Loop, rows: Floats, spread: Floats | None) -> Floats:
    if spread is None:
        return np.zeros(len(rows))
    rounding = _ROUNDING * np.abs(rows) @ loop.tree.domain.reach
    return np.abs(rows[:, :-1] @ loop.padded(spread).T).sum(axis=1) + rounding
