"""The loop's pictures as plain arrays: one operating point's cobweb, and the map of all of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Bools, Floats, Ints
from core.errors import InputError
from core.grid.loop.equilibria import Equilibria, observed, solve
from core.grid.loop.orbits import Behaviour, Orbits, run_points
from core.grid.loop.pieces import trace, values_on, wanted_at
from core.grid.loop.settling import Settling
from core.grid.loop.system import Loop

MAP_LOADS, MAP_ATTACKS = 11, 31
_MOST_CYCLES = 4
_CURVE_POINTS = 200


@dataclass(frozen=True, eq=False)
class Cycle:
    """A row per step, from the lowest setpoint. Period 0 does not repeat, and shows a stretch."""

    case: int
    attack: Floats
    period: int
    setpoints: Floats
    observations: Floats
    leaves: Ints

    @property
    def swing(self) -> float:
        return float(np.ptp(self.setpoints, axis=0).max())


@dataclass(frozen=True, eq=False)
class Portrait:
    """One load case and one constant attack.

    `curve` has rows of a setpoint and the next one, and `curve_leaves` the leaf of each row, so
    that a jump can be left undrawn. Both are empty unless the loop is exact.
    """

    case: int
    attack: Floats
    behaviour: Behaviour
    equilibria: Equilibria
    equilibrium_observations: Floats
    cycles: tuple[Cycle, ...]
    curve: Floats
    curve_leaves: Ints


@dataclass(frozen=True, eq=False)
class LoadMap:
    """`behaviours`, `swings` (Mvar) and `can_rest` are (loads, attacks), sampled at these points.

    A cell hunts if any start does; `can_rest` says that it has a stable equilibrium all the same.
    `equilibria.points` index the flattened map.
    """

    cases: Ints
    load_mw: Floats
    attacks: Floats
    behaviours: Ints
    swings: Floats
    can_rest: Bools
    equilibria: Equilibria

    def point(self, index: int) -> tuple[int, Floats]:
        """The load case and the attack at an index into the flattened map."""
        row, column = divmod(int(index), len(self.attacks))
        return int(self.cases[row]), self.attacks[column]


def portrait(loop: Loop, case: int, attack: ArrayLike) -> Portrait:
    """`attack` is in Mvar, for each of the attacker's actuators or for all."""
    cases, attacks = _checked(loop, case, attack)
    offsets = loop.model.undefended(cases, attacks)
    points, orbits = run_points(loop, cases, attacks, even=65)
    rests = _equilibria(loop, cases, offsets, points, orbits)
    seen = loop.observations(offsets[rests.points], (rests.setpoints + rests.up_to) / 2)
    cycles: list[Cycle] = []
    for run in np.argsort(-orbits.swings)[: np.count_nonzero(orbits.swings)]:
        period = int(orbits.periods[run])
        steps = orbits.tails[run, -period:]
        steps = np.roll(steps, -steps[:, 0].argmin(), axis=0) if period else steps
        observations = loop.observations(offsets, steps)
        leaves = loop.tree.leaf_of(observations)
        if not any(
            c.period == period and (not period or (c.leaves == leaves).all()) for c in cycles
        ):
            cycles.append(Cycle(case, attacks[0], period, steps, observations, leaves))
    behaviour = Behaviour(_behaviours(loop, cases, points, orbits)[0])
    curve, curve_leaves = _curve(loop, cases, offsets)
    found = tuple(cycles[:_MOST_CYCLES])
    return Portrait(case, attacks[0], behaviour, rests, seen, found, curve, curve_leaves)


def path(
    loop: Loop, case: int, attack: ArrayLike, start: ArrayLike = 0.0, steps: int = 30
) -> Floats:
    """The setpoints from `start` on, shape (steps + 1, actuators)."""
    cases, attacks = _checked(loop, case, attack)
    offsets = loop.model.undefended(cases, attacks)
    setpoints = [loop.model.defender.clip(cases, np.full((1, loop.actuators), start, float))]
    for _ in range(steps):
        setpoints.append(loop.step(cases, offsets, setpoints[-1]))
    return np.vstack(setpoints)


def cobweb(setpoints: Floats) -> Floats:
    """The corners of the staircase between the diagonal and the curve, for one actuator's path."""
    twice = np.repeat(setpoints[:, 0], 2)
    return np.c_[twice[:-1], twice[1:]]


def load_map(loop: Loop, settling: Settling) -> LoadMap:
    """An even grid, plus the point at which the search found a cycle."""
    model = loop.model
    loads, shares = model.spread_cases(MAP_LOADS), np.linspace(-1, 1, MAP_ATTACKS)
    if settling.hunts_at:
        case, share = settling.hunts_at
        loads, shares = np.union1d(loads, [case]), np.union1d(shares, [share])
    levels = model.attacks_at(shares)
    levels = levels[np.sort(np.unique(levels, axis=0, return_index=True)[1])]
    shape, cases = (len(loads), len(levels)), np.repeat(loads, len(levels))
    attacks = model.attacker.clip(cases, np.tile(levels, (len(loads), 1)))
    points, orbits = run_points(loop, cases, attacks, even=17 if settling.hunts_at else 5)
    rests = _equilibria(loop, cases, model.undefended(cases, attacks), points, orbits)
    behaviours = _behaviours(loop, cases, points, orbits)
    if settling.certain:  # a run that was merely slow does settle
        behaviours[behaviours == Behaviour.UNDECIDED] = Behaviour.SETTLES
    swings = np.zeros(len(cases))
    np.maximum.at(swings, points, orbits.swings)
    can_rest = np.isin(np.arange(len(cases)), rests.points[rests.stable])
    cells = behaviours.reshape(shape), swings.reshape(shape), can_rest.reshape(shape)
    return LoadMap(loads, model.load_mw[loads], levels, *cells, rests)


def _checked(loop: Loop, case: int, attack: ArrayLike) -> tuple[Ints, Floats]:
    model = loop.model
    if not 0 <= case < len(model.base):
        raise InputError(f"There is no load case {case}; choose 0 to {len(model.base) - 1}.")
    low, high = model.attacker.widest
    asked = np.asarray(attack, dtype=float).ravel()
    if len(asked) not in (1, len(low)) or not ((asked >= low) & (asked <= high)).all():
        raise InputError(
            f"The attack {asked.tolist()} is beyond the attacker. Give Mvar from {low.tolist()} "
            f"to {high.tolist()}."
        )
    cases = np.array([case])
    return cases, model.attacker.clip(cases, asked[None])


def _equilibria(
    loop: Loop, cases: Ints, offsets: Floats, points: Ints, orbits: Orbits
) -> Equilibria:
    if loop.exact:
        return solve(loop, cases, offsets)
    return observed(loop, cases, offsets, points, orbits)


def _behaviours(loop: Loop, cases: Ints, points: Ints, orbits: Orbits) -> Ints:
    ends, each = orbits.tails[:, -1], orbits.behaviours.copy()
    each[(each == Behaviour.SETTLES) & loop.saturated(cases[points], ends)] = Behaviour.SATURATES
    worst = np.zeros(len(cases), dtype=int)
    np.maximum.at(worst, points, each)
    return worst


def _curve(loop: Loop, cases: Ints, offsets: Floats) -> tuple[Floats, Ints]:
    if not loop.exact:
        return np.empty((0, 2)), np.empty(0, dtype=int)
    low, high = (ends[cases, 0] for ends in loop.model.defender)
    pieces = trace(loop, offsets, low, high)
    even, own = np.linspace(low[0], high[0], _CURVE_POINTS), np.arange(len(pieces.low))
    piece = np.r_[own, own, np.searchsorted(pieces.low, even, side="right") - 1]
    q = np.r_[pieces.low, pieces.high, even]
    order = np.lexsort((q, piece))
    piece, q = piece[order], q[order]
    constant, rate = values_on(loop, offsets, pieces)
    following = np.clip(wanted_at(loop, constant[piece] + rate[piece] * q, q), low, high)
    return np.c_[q, following], pieces.leaves[piece]
