"""Findings on the linear model, played again by the policy itself in the AC power flow.

The fast flow brings a run to where it ends up. Every voltage that is reported is pandapower's.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.arrays import Floats, Ints
from core.grid.flow import ReferenceFlow
from core.grid.loop.band import Attack, attack_at
from core.grid.loop.orbits import Behaviour, Orbits, follow
from core.grid.loop.portrait import Cycle, Portrait
from core.grid.loop.system import Loop
from core.grid.model import Grid
from core.grid.players import Player

# A search of attacks takes tens of thousands of power flows.
_MOST_BUSES_SEARCHED = 64


@dataclass(frozen=True, eq=False)
class Steps:
    """A row per step: both sides' Mvar, and the voltage of each bus; NaN if the flow diverged."""

    attacks: Floats
    setpoints: Floats
    voltages: Floats


@dataclass(frozen=True, eq=False)
class Replayed:
    """A prediction beside the AC run. `confirmed`: that run cycles, rests or breaks the band too.

    `predicted` is None for a cycle that only the AC flow shows. A narrow cycle may lie at a
    slightly different attack in AC, so each run has its own.
    """

    kind: Literal["cycle", "equilibrium", "attack"]
    case: int
    predicted: Steps | None
    ac: Steps
    confirmed: bool
    leaves: Ints
    period: int = 0


class Replayer:
    def __init__(self, grid: Grid, loop: Loop) -> None:
        self.grid, self.loop, self.model = grid, loop, loop.model
        self.player = Player(grid, "defender", loop.policy)
        self.reference = ReferenceFlow(grid.net)
        self.fast = grid.flow.name != "pandapower"

    def cycle(self, cycle: Cycle) -> Replayed:
        """At the predicted attack, or else at the nearest one within the model's error."""
        tried, count = cycle.attack[None], len(cycle.setpoints)
        orbits = self._follow(np.array([cycle.case]), tried, cycle.setpoints[:1])
        if not orbits.swings.any():
            tried = self._attacks_near(cycle)
            starts = np.repeat(cycle.setpoints[:1], len(tried), axis=0)
            orbits = self._follow(np.full(len(tried), cycle.case), tried, starts)
        run = int(np.argmax(orbits.swings > 0))
        predicted = self._linear(cycle.case, np.tile(cycle.attack, (count, 1)), cycle.setpoints)
        ac, confirmed = self._ending(cycle.case, tried[run], orbits, run)
        return Replayed("cycle", cycle.case, predicted, ac, confirmed, cycle.leaves, cycle.period)

    def equilibrium(self, case: int, attack: Floats, setpoints: Floats, leaf: int) -> Replayed:
        orbits = self._follow(np.array([case]), attack[None], setpoints[None])
        ac, _ = self._ending(case, attack, orbits, 0)
        rests = bool(np.ptp(ac.setpoints, axis=0).max() < 1e-3 and np.isfinite(ac.voltages).all())
        predicted = self._linear(case, attack[None], setpoints[None])
        return Replayed("equilibrium", case, predicted, ac, rests, np.array([leaf]))

    def at(self, point: Portrait) -> list[Replayed]:
        """One operating point's widest cycle, and its first stable equilibrium."""
        rests = point.equilibria
        middles = (rests.setpoints + rests.up_to) / 2
        return [self.cycle(cycle) for cycle in point.cycles[:1]] + [
            self.equilibrium(point.case, point.attack, middles[row], int(rests.leaves[row]))
            for row in np.flatnonzero(rests.stable)[:1]
        ]

    def attack(self, attack: Attack, band: tuple[float, float]) -> Replayed:
        """From rest, with both sides at 0, which is the first row."""
        loop, cases = self.loop, np.array([attack.case])
        attacks = np.vstack([np.zeros_like(attack.setpoints[0]), attack.setpoints])
        offsets = self.model.undefended(cases, attacks)
        setpoints = np.zeros((len(attacks), loop.actuators))
        for step in range(len(attacks) - 1):
            setpoints[step + 1] = loop.step(cases, offsets[[step]], setpoints[[step]])
        ac = self._in_pandapower(attack.case, attacks, setpoints[0])
        breaks = bool(((ac.voltages < band[0]) | (ac.voltages > band[1])).any())
        leaves = loop.tree.leaf_of(loop.observations(offsets, setpoints))
        predicted = self._linear(attack.case, attacks, setpoints)
        return Replayed("attack", attack.case, predicted, ac, breaks, leaves)

    def sharpened(
        self, attack: Attack, band: tuple[float, float], step_limit: float | None
    ) -> Attack:
        """Searched again in the fast AC flow, where the defender answers a little differently."""
        if not self.fast or len(self.grid.buses) > _MOST_BUSES_SEARCHED:
            return attack

        def flow(cases: Ints, attacks: Floats, q: Floats) -> Floats:
            ac = self.grid.voltages(self.model.rows[cases], np.c_[attacks, q])
            return np.where(np.isnan(ac), self.model.voltages(cases, attacks, q), ac)

        return attack_at(self.loop, attack.case, band, step_limit, flow)

    def unpredicted_cycle(self) -> Replayed | None:
        """dV/dQ rises as the voltage falls, so the AC grid can hunt where its tangent does not."""
        model = self.model
        loads, levels = (model.spread_cases(4), 21) if self.fast else (np.array([-1]), 2)
        shares = np.repeat(np.linspace(-1, 1, levels), 2)
        cases = np.repeat(loads % len(model.base), len(shares))
        attacks = model.attacker.clip(cases, model.attacks_at(np.tile(shares, len(loads))))
        even = np.arange(len(cases))[:, None] % 2 == 0
        starts = np.where(even, model.defender.low[cases], model.defender.high[cases])
        orbits = self._follow(cases, attacks, starts)
        run = int(orbits.swings.argmax())
        if not orbits.swings[run]:
            return None
        case = int(cases[run])
        ac, confirmed = self._ending(case, attacks[run], orbits, run)
        no_leaves = np.empty(0, dtype=int)
        return Replayed("cycle", case, None, ac, confirmed, no_leaves, int(orbits.periods[run]))

    def _attacks_near(self, cycle: Cycle) -> Floats:
        """The attack that gives the predicted voltage in AC, then others around it."""
        model, cases = self.model, np.array([cycle.case])
        effect = model.per_attack[:, model.sensors].mean(axis=1)
        per_volt = effect / max(effect @ effect, 1e-18)
        middle, attack = cycle.setpoints.mean(axis=0, keepdims=True), cycle.attack[None]
        aim = model.voltages(cases, attack, middle)
        for _ in range(4):
            reached = self.grid.voltages(model.rows[cases], np.c_[attack, middle])
            attack = attack + np.nan_to_num((aim - reached)[:, model.sensors].mean()) * per_volt
        shifts = np.linspace(0, 1, 40 if self.fast else 1) ** 2 * np.max(model.margins)
        nearby = attack + np.c_[shifts, -shifts].reshape(-1, 1)[1:] * per_volt
        return model.attacker.clip(cases, nearby)

    def _answer(self, cases: Ints, voltages: Floats, setpoints: Floats) -> Floats:
        wanted = self.player.act(voltages[:, self.model.sensors], setpoints)[2]
        return self.model.defender.clip(cases, np.where(np.isnan(wanted), setpoints, wanted))

    def _follow(self, cases: Ints, attacks: Floats, starts: Floats) -> Orbits:
        def advance(live: Ints, q: Floats) -> Floats:
            voltages = self.grid.voltages(self.model.rows[cases[live]], np.c_[attacks[live], q])
            return self._answer(cases[live], voltages, q)

        return follow(advance, starts, *((32, 16) if self.fast else (12, 4)))

    def _ending(self, case: int, attack: Floats, orbits: Orbits, run: int) -> tuple[Steps, bool]:
        """One period and the step that closes it, and whether pandapower hunts too."""
        hunts, period = orbits.behaviours[run] == Behaviour.HUNTS, int(orbits.periods[run])
        tail = orbits.tails[run, -period:]
        start = tail[tail[:, 0].argmin() if hunts else -1]
        count = (period or 8) + 1 if hunts else 2
        ac = self._in_pandapower(case, np.tile(attack, (count, 1)), start)
        swings = np.ptp(ac.setpoints, axis=0).max() > orbits.swings[run] / 4
        return ac, bool(hunts and swings and np.isfinite(ac.voltages).all())

    def _in_pandapower(self, case: int, attacks: Floats, start: Floats) -> Steps:
        cases, grid = np.array([case]), self.grid
        factors = grid.factors(self.model.rows[cases])
        columns = grid.net.bus.index.get_indexer(grid.buses)
        setpoints, voltages = [start[None]], []
        for attack in attacks:
            voltages.append(
                self.reference.solve(factors, np.c_[attack[None], setpoints[-1]])[:, columns]
            )
            setpoints.append(self._answer(cases, voltages[-1], setpoints[-1]))
        return Steps(attacks, np.vstack(setpoints[:-1]), np.vstack(voltages))

    def _linear(self, case: int, attacks: Floats, setpoints: Floats) -> Steps:
        return Steps(attacks, setpoints, self.model.voltages(np.array([case]), attacks, setpoints))
