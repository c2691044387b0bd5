"""Who acts: the world model, the choice between two proposals, and trust (paper, section II)."""

from copy import copy
from typing import NamedTuple

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.grid.flow import Flow
from core.grid.model import Grid
from core.grid.rewards import REWARD_SCALE, reward
from core.learn.arl.records import Settings

# The share of the band that is kept for the model's own error.
RESERVE = 0.2


class Proposal(NamedTuple):
    """Per run, the setpoints that a policy wants (NaN for none) and the reward that it expects."""

    setpoints: Floats
    expected: Floats


class Forecast(NamedTuple):
    """Sensor voltages per proposal and run: with the attack as it is, and after its worst reply."""

    voltages: Floats
    lowest: Floats
    highest: Floats


def pt1(y: float, u: float, t: int) -> float:
    """Equation 1: the trust y moves towards the modelled reward u."""
    return u if t == 0 else y + (u - y) / t


def excursion(voltages: Floats, band: tuple[float, float]) -> Floats:
    """How far the worst sensor is outside the band; infinite without voltages."""
    beyond = np.maximum(np.maximum(band[0] - voltages, voltages - band[1]), 0).max(axis=-1)
    return np.where(np.isnan(beyond), np.inf, beyond)


class _OtherLoads:
    def __init__(self, flow: Flow, loads: int, factor: float) -> None:
        self.name, self._flow, self._loads, self._factor = flow.name, flow, loads, factor

    def solve(self, factors: Floats, setpoints: Floats) -> Floats:
        scaled = factors.copy()
        scaled[:, : self._loads] *= self._factor
        return self._flow.solve(scaled, setpoints)


class WorldModel:
    """The operator's grid and load forecast. It is told nothing of the attacker.

    What it cannot explain of the measured voltages, it takes for an attack that may come again.
    """

    def __init__(self, grid: Grid, load_error: float) -> None:
        self._grid = copy(grid)
        self._grid.flow = _OtherLoads(grid.flow, len(grid.net.load), 1 + load_error)
        self._least = self._most = np.zeros(len(grid.sensors["defender"]))

    def delivered(self, rows: Ints, own: Floats, wanted: Floats) -> Floats:
        """The setpoints that the actuators can give; NaN holds the last ones."""
        grid, at = self._grid, (rows, self._grid.actuators["defender"])
        return np.clip(np.where(np.isnan(wanted), own, wanted), grid.lowest[at], grid.highest[at])

    def predict(self, rows: Ints, measured: Floats, own: Floats, wanted: Floats) -> Forecast:
        """What follows from `wanted`, of shape (proposals, runs, actuators).

        The model gives only the change since the last step, and the measurement the level.
        """
        grid, columns = self._grid, self._grid.actuators["defender"]
        possible = self.delivered(rows, own, wanted)
        times = np.concatenate([(rows - 1) % len(grid.times), *[rows] * len(wanted)])
        setpoints = np.zeros((len(times), grid.lowest.shape[1]))
        setpoints[:, columns] = np.concatenate([own, *possible])
        voltages = grid.voltages(times, setpoints)[:, grid.sensors["defender"]]
        before, *after = voltages.reshape(-1, *measured.shape)
        unexplained, unattacked = measured - before, np.array(after)
        self._least = np.fmin(self._least, np.fmin.reduce(unexplained))
        self._most = np.fmax(self._most, np.fmax.reduce(unexplained))
        return Forecast(unattacked + unexplained, unattacked + self._least, unattacked + self._most)


class Discriminator:
    """Arrays over policies hold the adaptive one first, then the rules."""

    def __init__(self, reward_kind: str, settings: Settings) -> None:
        self._kind, self._memory = reward_kind, settings.memory
        low, high = (1 + (1 - RESERVE) * (end - 1) for end in settings.band)
        self._safe = low, high
        self.trust, self._scored = np.full(2, np.nan), [0, 0]

    def choose(self, adaptive: Proposal, rules: Proposal, model: Forecast) -> tuple[Bools, Floats]:
        """Per run whether the rules act, and the modelled rewards."""
        offered = np.asarray(~np.isnan([adaptive.setpoints, rules.setpoints]).any(axis=2))
        modelled = np.where(offered, reward(self._kind, "defender", model.voltages), np.nan)
        harm = np.maximum(excursion(model.lowest, self._safe), excursion(model.highest, self._safe))
        miss = np.abs(np.array([adaptive.expected, rules.expected]) - modelled)
        lead = self.trust[1] - self.trust[0]
        if abs(lead) > REWARD_SCALE[self._kind]:
            preferred = np.full(len(miss[0]), lead > 0)
        else:
            preferred = ~(miss[0] < miss[1])
        by_rules = offered[1] & np.where(harm.any(axis=0), harm[1] <= harm[0], preferred)
        for policy, rewards in enumerate(modelled):
            if np.isfinite(rewards).any():
                t = min(self._scored[policy], self._memory)
                self.trust[policy] = pt1(self.trust[policy], float(np.nanmean(rewards)), t)
                self._scored[policy] += 1
        return by_rules, modelled
