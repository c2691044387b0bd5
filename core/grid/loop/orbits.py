"""Where the loop ends up from given starts: at rest, or in a sustained oscillation."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.grid.loop.pieces import trace
from core.grid.loop.system import Loop

# From the indices of the runs that are still moving, and their states, to their next states.
Advance = Callable[[Ints, Floats], Floats]

LEAST_SWING_MVAR = 1e-5
_AT_REST = 1e-9
_MOST_BORDERS = 48


class Behaviour(IntEnum):
    """In the order in which one start's result outranks another's."""

    SETTLES = 0
    SATURATES = 1
    UNDECIDED = 2
    HUNTS = 3


class Orbits(NamedTuple):
    """`tails` holds each run's last states, (runs, window, state). Period 0 does not repeat."""

    behaviours: Ints
    periods: Ints
    tails: Floats

    @property
    def swings(self) -> Floats:
        hunts = self.behaviours == Behaviour.HUNTS
        return np.where(hunts, np.ptp(self.tails, axis=1).max(axis=1), 0.0)


def follow(advance: Advance, starts: Floats, window: int = 32, rounds: int = 40) -> Orbits:
    """Iterate until each run rests or repeats. A swing that still decays is not hunting."""
    count = len(starts)
    behaviours, periods = np.full(count, Behaviour.UNDECIDED), np.zeros(count, dtype=int)
    tails = np.repeat(starts[:, None], window, axis=1)
    live, halfway = np.arange(count), np.zeros(count)
    for turn in range(rounds):
        state, tail = tails[live, -1], np.empty((len(live), *tails.shape[1:]))
        for step in range(window):
            tail[:, step] = state = advance(live, state)
        tails[live] = tail
        lags = range(1, window // 2 + 1)
        gaps = np.stack(
            [np.abs(tail[:, -2:] - tail[:, -2 - k : -k]).max(axis=(1, 2)) for k in lags]
        )
        repeats = gaps < _AT_REST
        swing = np.ptp(tail[:, window // 2 :], axis=1).max(axis=1)
        period = np.where(repeats.any(axis=0), repeats.argmax(axis=0) + 1, 0)
        last = np.abs(tail[:, -1] - tail[:, -2]).max(axis=1)
        rests = (period == 1) | ((period > 0) & (swing < LEAST_SWING_MVAR))
        cycles = (period > 1) & ~rests & (last >= LEAST_SWING_MVAR)
        behaviours[live[rests]], behaviours[live[cycles]] = Behaviour.SETTLES, Behaviour.HUNTS
        periods[live[cycles]] = period[cycles]
        for run in live[cycles]:  # so that the tail holds nothing of the approach
            tails[run] = tails[run, -periods[run] :][np.arange(-window, 0) % periods[run]]
        if turn == rounds // 2:
            halfway[live] = np.ptp(tail, axis=1).max(axis=1)
        live = live[~(rests | cycles | np.isnan(swing))]
        if not len(live):
            break
    behaviours[live[_wanders(tails[live], halfway[live])]] = Behaviour.HUNTS
    return Orbits(behaviours, periods, tails)


def _wanders(tails: Floats, earlier_swing: Floats) -> Bools:
    """An oscillation with no short period: it comes back after rising, and has not shrunk."""
    lowest_later = np.minimum.accumulate(tails[:, ::-1], axis=1)[:, ::-1]
    returns = (np.diff(tails, axis=1) > LEAST_SWING_MVAR) & (lowest_later[:, 1:] <= tails[:, :-1])
    # With one variable a return already implies a cycle. With more, a slow spiral returns too.
    kept = 0.5 if tails.shape[2] == 1 else 0.99
    return returns.any(axis=(1, 2)) & (np.ptp(tails, axis=1).max(axis=1) >= kept * earlier_swing)


def starts_for(loop: Loop, cases: Ints, offsets: Floats, even: int) -> tuple[Ints, Floats]:
    """Per operating point: setpoints spread over the range, and the tree's borders along it."""
    low, high = (ends[cases] for ends in loop.model.defender)
    shares = np.repeat(np.linspace(0, 1, even)[:, None], loop.actuators, axis=1)
    if loop.actuators > 1:
        shares = np.vstack([shares, np.random.default_rng(0).random((even, loop.actuators))])
    points = np.repeat(np.arange(len(cases)), len(shares))
    starts = (low[:, None] + shares * (high - low)[:, None]).reshape(len(points), -1)
    if not loop.exact:
        return points, starts
    pieces = trace(loop, offsets, low[:, 0], high[:, 0])
    rates = loop.tree.maps[pieces.leaves, 0, :-1] @ loop.directions[0] * loop.to_mvar
    order = np.lexsort((rates, pieces.lines))
    rank = np.arange(len(order)) - np.searchsorted(pieces.lines, pieces.lines)
    steepest = order[rank < _MOST_BORDERS]
    borders = np.r_[pieces.low[steepest], pieces.high[steepest]]
    both = np.unique(np.c_[np.tile(pieces.lines[steepest], 2), borders], axis=0)
    return np.r_[points, both[:, 0].astype(int)], np.vstack([starts, both[:, 1:]])


def run_points(loop: Loop, cases: Ints, attacks: Floats, even: int = 5) -> tuple[Ints, Orbits]:
    """Orbits from many starts at each operating point, and the point that each belongs to."""
    offsets = loop.model.undefended(cases, attacks)
    points, starts = starts_for(loop, cases, offsets, even)
    cases, offsets = cases[points], offsets[points]
    return points, follow(lambda live, q: loop.step(cases[live], offsets[live], q), starts)
