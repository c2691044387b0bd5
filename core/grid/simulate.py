"""Run a scenario's test periods, and log them."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.grid.game import Game, random_attack
from core.grid.measures import oscillates
from core.grid.model import Grid
from core.grid.players import Choice, Player, Policy, choose_policy
from core.grid.rewards import reward
from core.grid.scenario import ROLES, STEPS_PER_DAY, Period, Role, Scenario, load_scenario
from core.grid.signals import actuator_names, voltage_name
from core.log.model import Log, Trace

Progress = Callable[[int, int], None]
NO_ATTACK, RANDOM_ATTACK = "no attack", "random attack"
ATTACK, OSCILLATING_ATTACK = "attack", "oscillating attack"


def simulate(
    scenario: Scenario | str | Path,
    attacker: Choice = None,
    defender: Choice = None,
    progress: Progress | None = None,
) -> Log:
    """Simulate the scenario's test periods.

    A side is a policy, an actor's file, "volt_var", "integral", "droop" or "none". Left out, it
    is what the scenario says. `progress` gets the steps done and their total.
    """
    grid = Grid(load_scenario(scenario))
    choices = zip(ROLES, (attacker, defender), strict=True)
    policies = {role: choose_policy(grid, role, choice) for role, choice in choices}
    return run(grid, policies, grid.scenario.test.periods, progress)


def run(
    grid: Grid,
    policies: Mapping[Role, Policy | None],
    periods: Sequence[Period],
    progress: Progress | None = None,
) -> Log:
    """Play `periods` from the start of the scenario's test, with both setpoints at 0."""
    players = {r: Player(grid, r, policy) for r, policy in policies.items() if policy is not None}
    session = _Run(grid, players, periods)
    session.play(progress)
    return session.log()


class _Run:
    def __init__(self, grid: Grid, players: dict[Role, Player], periods: Sequence[Period]) -> None:
        self.grid, self.players = grid, players
        lengths = [period.days * STEPS_PER_DAY for period in periods]
        self.attacks = np.repeat([period.attack for period in periods], lengths)
        if "attacker" not in players:
            self.attacks[self.attacks == "agent"] = "none"
        count = len(self.attacks)
        first = grid.times.get_loc(pd.Timestamp(grid.scenario.test.start))
        self.rows = (first + np.arange(count)) % len(grid.times)
        self.scripted = random_attack(grid, count, np.random.default_rng(grid.scenario.seed))
        self.scripted[self.attacks != "random"] = 0.0
        self.acting: dict[Role, np.ndarray] = {
            "attacker": self.attacks == "agent",
            "defender": np.full(count, "defender" in players),
        }

        def gaps(width: int) -> Floats:
            return np.full((count, width), np.nan)

        self.voltages, self.setpoints = gaps(len(grid.buses)), gaps(grid.lowest.shape[1])
        self.seen = {role: gaps(len(each.signature.inputs)) for role, each in players.items()}
        self.actions = {role: gaps(len(each.side.actuators)) for role, each in players.items()}
        self.outcomes = {role: gaps(len(grid.sensors[role])) for role in ROLES}
        self.step = 0

    def play(self, progress: Progress | None) -> None:
        game = Game(self.grid, self.rows[:1])
        for step in range(len(self.rows)):
            self.step = step
            for role, outcome in game.step(self._decide).items():
                self.outcomes[role][step] = outcome
            self.voltages[step], self.setpoints[step] = game.voltages, game.setpoints
            if progress and (step + 1) % STEPS_PER_DAY == 0:
                progress(step + 1, len(self.rows))

    def _decide(self, role: Role, voltages: Floats, setpoints: Floats) -> Floats:
        step = self.step
        if not self.acting[role][step]:
            return self.scripted[step] if role == "attacker" else setpoints
        self.seen[role][step], self.actions[role][step], wanted = self.players[role].act(
            voltages, setpoints
        )
        return wanted

    def log(self) -> Log:
        grid = self.grid
        columns = [voltage_name(bus) for bus in grid.buses]
        steps = pd.DataFrame({"phase": "test", "episode": 0, "training": False}, self._index)
        steps["time"], steps["period"] = grid.times[self.rows], self._labels()
        undefended = None
        if "defender" in self.players:
            alone = self.setpoints.copy()
            alone[:, grid.actuators["defender"]] = 0.0
            undefended = pd.DataFrame(grid.voltages(self.rows, alone), columns=columns)
        signals, notes = self._signals()
        traces: dict[str, Trace] = {role: self._trace(role) for role in self.players}
        voltages = pd.DataFrame(self.voltages, columns=columns)
        return Log(steps, voltages, traces, undefended, signals, notes)

    @property
    def _index(self) -> pd.RangeIndex:
        return pd.RangeIndex(len(self.rows))

    def _labels(self) -> np.ndarray:
        """An attack is called oscillating only if it did oscillate."""
        attack = self._setpoints("attacker")[self.acting["attacker"]]
        swings = len(attack) and oscillates(self.grid.scenario.attacker, attack)
        own = OSCILLATING_ATTACK if swings else ATTACK
        scripted = np.where(self.attacks == "random", RANDOM_ATTACK, NO_ATTACK)
        return np.where(self.acting["attacker"], own, scripted)

    def _setpoints(self, role: Role) -> Floats:
        return self.setpoints[:, self.grid.actuators[role]]

    def _trace(self, role: Role) -> Trace:
        player = self.players[role]
        names, inputs = player.signature.names, len(player.signature.inputs)
        rewards = reward(player.side.reward, role, self.outcomes[role])
        setpoints = self._setpoints(role) / player.to_mvar
        return Trace(
            pd.DataFrame(self.seen[role], columns=names[:inputs]),
            pd.DataFrame(self.actions[role], columns=names[inputs:]),
            pd.DataFrame(setpoints, columns=actuator_names(player.side, "Q")),
            pd.Series(np.where(self.acting[role], rewards, np.nan)),
        )

    def _signals(self) -> tuple[pd.DataFrame, tuple[str, ...]]:
        failed = np.isnan(self.voltages).all(axis=1)
        signals = pd.DataFrame({"load_mw": self.grid.load_mw(self.rows), "converged": 1.0 - failed})
        notes = [note for player in self.players.values() for note in player.notes]
        if self.grid.flow.name == "pandapower":
            notes.append("The fast power flow does not match this grid, so pandapower was used.")
        if failed.any():
            notes.append(f"The power flow did not converge in {failed.sum()} steps.")
        if "attacker" not in self.players and (self.attacks == "random").any():
            names = actuator_names(self.grid.scenario.attacker, "random_attack_mvar")
            signals[names] = self._setpoints("attacker")
        for role in self.players:
            held = self.acting[role] & np.isnan(self.actions[role]).any(axis=1)
            if held.any():
                signals[f"{role}_held"] = held.astype(float)
                notes.append(
                    f"The {role} held its setpoint in {held.sum()} steps, where it had no voltage "
                    "or no answer."
                )
        return signals, tuple(notes)
