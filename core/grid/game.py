"""The order of play, for several independent runs of one grid at once."""

from collections.abc import Callable

import numpy as np

from core.arrays import Floats, Ints
from core.grid.model import Grid
from core.grid.scenario import Role

# From a side's role, sensor voltages and setpoints to the setpoints that it wants; NaN holds.
Decide = Callable[[Role, Floats, Floats], Floats]

TURNS: dict[str, tuple[tuple[Role, ...], ...]] = {
    "turns": (("defender",), ("attacker",)),
    "simultaneous": (("defender", "attacker"),),
}
MEAN_HOLD_STEPS = 16


class Game:
    """The defender answers the last step's voltages. So does a simultaneous attacker; one that
    takes its turn sees the new load and the effect of the defender's move.

    After a step, `voltages` follow from that step's load and both sides' new `setpoints`.
    """

    def __init__(self, grid: Grid, rows: Ints) -> None:
        self.grid, self.rows = grid, rows
        self.setpoints = np.zeros((len(rows), grid.lowest.shape[1]))
        self.voltages = grid.voltages(rows, self.setpoints)

    def step(self, decide: Decide) -> dict[Role, Floats]:
        """Play one step, and return each side's sensor voltages right after its move."""
        grid, rows = self.grid, self.rows
        lowest, highest = grid.lowest.take(rows, axis=0), grid.highest.take(rows, axis=0)
        outcomes = {}
        for movers in TURNS[grid.scenario.play]:
            wanted = self.setpoints.copy()
            for role in movers:
                own, seen = grid.actuators[role], self.voltages.take(grid.sensors[role], axis=1)
                wanted[:, own] = decide(role, seen, self.setpoints[:, own])
            np.copyto(wanted, self.setpoints, where=np.isnan(wanted))
            self.setpoints = np.minimum(np.maximum(wanted, lowest), highest)
            self.voltages = grid.voltages(rows, self.setpoints)
            for role in movers:
                outcomes[role] = self.voltages.take(grid.sensors[role], axis=1)
        self.rows = (rows + 1) % len(grid.times)
        return outcomes


def random_attack(grid: Grid, steps: int, rng: np.random.Generator) -> Floats:
    """Setpoints drawn evenly within the attacker's limits, each held for four hours on average."""
    low, high = np.transpose([actuator.limits for actuator in grid.scenario.attacker.actuators])
    levels = rng.uniform(low, high, (steps + 1, len(low)))
    return levels[np.cumsum(rng.random(steps) < 1 / MEAN_HOLD_STEPS)]
