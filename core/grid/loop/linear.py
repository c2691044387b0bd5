"""The grid's linear model, and how far the AC power flow strays from it."""

import re
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.errors import InputError
from core.grid.model import Grid

Load = Literal["all", "lightest", "median", "heaviest"] | str

SAFETY = 1.25
_NUDGE_MVAR = 0.01
_MOST_VOLTAGES = 4_000_000
_LEAST_MARGIN = 1e-6
_LOAD_RANGE = re.compile(r"(\d+(?:[.,]\d+)?) *to *(\d+(?:[.,]\d+)?)(?: *MW)?")


class Limits(NamedTuple):
    """Mvar injected, with a row per load case and a column per actuator."""

    low: Floats
    high: Floats

    @property
    def widest(self) -> tuple[Floats, Floats]:
        return self.low.min(axis=0), self.high.max(axis=0)

    def clip(self, cases: Ints, setpoints: Floats) -> Floats:
        return np.clip(setpoints, self.low[cases], self.high[cases])


@dataclass(frozen=True, eq=False)
class LinearModel:
    """voltages = base[case] + attack @ per_attack + setpoints @ per_setpoint, a column per bus.

    Load cases run from the lightest to the heaviest; `rows` are their places in the grid's times.
    `base` is the AC flow with no action, and the slopes are its tangent at the median case.
    `errors` are samples of AC minus linear, times SAFETY. `sensors` are the defender's columns.
    `every_load` is false if load cases were thinned out. `failed` counts flows that diverged.
    `largest_step` is the most that the load moves the sensors' mean voltage in one step.
    """

    base: Floats
    per_attack: Floats
    per_setpoint: Floats
    attacker: Limits
    defender: Limits
    sensors: Ints
    errors: Floats
    rows: Ints
    load_mw: Floats
    every_load: bool = True
    failed: int = 0
    largest_step: float = np.inf

    def of_cases(self, cases: Ints) -> "LinearModel":
        attacker, defender = (
            Limits(s.low[cases], s.high[cases]) for s in (self.attacker, self.defender)
        )
        own = {name: getattr(self, name)[cases] for name in ("base", "rows", "load_mw")}
        return replace(self, attacker=attacker, defender=defender, **own)

    def voltages(self, cases: Ints, attacks: Floats, setpoints: Floats) -> Floats:
        return self.base[cases] + attacks @ self.per_attack + setpoints @ self.per_setpoint

    def undefended(self, cases: Ints, attacks: Floats) -> Floats:
        """The sensors' voltages with the defender at 0."""
        return self.base[:, self.sensors][cases] + attacks @ self.per_attack[:, self.sensors]

    @property
    def margins(self) -> tuple[Floats, Floats]:
        """Per bus, how far the AC voltage may lie below the model's, and above it."""
        return (
            np.maximum(-self.errors.min(axis=0), _LEAST_MARGIN),
            np.maximum(self.errors.max(axis=0), _LEAST_MARGIN),
        )

    def attacks_at(self, shares: Floats) -> Floats:
        """All of the attacker's actuators at one share of their limits, from −1 to 1."""
        low, high = self.attacker.widest
        return np.abs(shares)[:, None] * np.where(shares[:, None] > 0, high, low)

    def spread_cases(self, count: int) -> Ints:
        """Cases at even steps of load, or of rank where only generation varies."""
        ranks = np.arange(len(self.base), dtype=float)
        scale = self.load_mw if np.ptp(self.load_mw) > 0 else ranks
        nearest = np.abs(scale - np.linspace(scale[0], scale[-1], count)[:, None]).argmin(axis=1)
        return np.union1d(nearest, self.extreme_cases(self.sensors))

    def extreme_cases(self, columns: Ints) -> Ints:
        return np.union1d(self.base[:, columns].argmin(0), self.base[:, columns].argmax(0))

    def extent(self, directions: Floats, defended: bool = True) -> Floats:
        """The largest direction · sensor voltages, over all loads and setpoints."""
        sides = [(self.per_attack, self.attacker), (self.per_setpoint, self.defender)]
        reached = self.base[:, self.sensors] @ directions.T
        for slopes, limits in sides[: 1 + defended]:
            effect = slopes[:, self.sensors] @ directions.T
            reached += limits.high @ np.maximum(effect, 0) + limits.low @ np.minimum(effect, 0)
        return reached.max(axis=0)

    def axes(self) -> Floats:
        """Orthonormal rows in the sensors' space: along the defender's effect, then across it."""
        along = self.per_setpoint[:, self.sensors].sum(axis=0)
        spread = np.vstack([self.base - self.base.mean(axis=0), self.per_attack])[:, self.sensors]
        principal = np.linalg.eigh(spread.T @ spread)[1][:, ::-1]
        axes = np.linalg.qr(np.column_stack([along, principal[:, 1:], principal[:, 0]]))[0].T
        return axes * np.where(axes @ along < 0, -1, 1)[:, None]


def linearise(grid: Grid, load: Load = "all") -> LinearModel:
    """The model over all of the scenario's loads, a range of them, a named case or a time."""
    fast = grid.flow.name != "pandapower"
    rows = _rows(grid, load)
    most = _MOST_VOLTAGES // len(grid.buses) if fast else 24
    every_load = len(rows) <= most
    if not every_load:
        rows = rows[np.linspace(0, len(rows) - 1, most).astype(int)]
    actuators = grid.lowest.shape[1]
    base = grid.voltages(rows, np.zeros((len(rows), actuators)))
    solved = np.isfinite(base).all(axis=1)
    if not solved.any():
        raise InputError("The power flow does not converge at this load. Choose a lighter one.")
    levels = base[np.argsort(rows)][:, grid.sensors["defender"]].mean(axis=1)
    steps = np.abs(levels - np.roll(levels, 1))
    largest_step = float(steps.max()) if every_load and solved.all() else np.inf
    traits = np.column_stack([base, grid.lowest[rows], grid.highest[rows]]).round(10)
    kept = solved & ~pd.DataFrame(traits).duplicated().to_numpy()
    rows, base = rows[kept], base[kept]

    nudges = _NUDGE_MVAR * np.vstack([np.eye(actuators), -np.eye(actuators)])
    up, down = np.split(grid.voltages(np.repeat(rows[len(rows) // 2], len(nudges)), nudges), 2)
    slopes = (up - down) / (2 * _NUDGE_MVAR)
    if not np.isfinite(slopes).all():
        raise InputError("The grid is at the edge of collapse at this load. Choose a lighter one.")
    attacker, defender = grid.actuators["attacker"], grid.actuators["defender"]
    model = LinearModel(
        base,
        slopes[attacker],
        slopes[defender],
        Limits(grid.lowest[rows, attacker], grid.highest[rows, attacker]),
        Limits(grid.lowest[rows, defender], grid.highest[rows, defender]),
        grid.sensors["defender"],
        np.zeros_like(base[:1]),
        rows,
        grid.load_mw(rows),
        every_load,
    )
    cases, setpoints = _samples(grid, model, fast)
    errors = grid.voltages(rows[cases], setpoints) - base[cases] - setpoints @ slopes
    converged = np.isfinite(errors).all(axis=1)
    failed = int((~solved).sum() + (~converged).sum())
    return replace(
        model, errors=SAFETY * errors[converged], failed=failed, largest_step=largest_step
    )


def _rows(grid: Grid, load: Load) -> Ints:
    ranked = np.argsort(grid.load_mw(np.arange(len(grid.times))), kind="stable")
    named = {"lightest": 0, "median": len(ranked) // 2, "heaviest": -1}
    if load == "all":
        return ranked
    if load in named:
        return ranked[[named[load]]]
    if ends := _LOAD_RANGE.fullmatch(load.strip()):
        low, high = (float(end.replace(",", ".")) for end in ends.groups())
        demand = grid.load_mw(ranked)
        if not (within := (low <= demand) & (demand <= high)).any():
            raise InputError(
                f"The scenario has no load from {low:g} to {high:g} MW. Its loads run from "
                f"{demand[0]:.4g} to {demand[-1]:.4g} MW."
            )
        return ranked[within]
    time = pd.to_datetime(load, format="ISO8601", errors="coerce")
    if pd.isna(time) or time.tz is not None or time not in grid.times:
        raise InputError(
            f"The load {load!r} is not in the scenario. Give all, lightest, median, heaviest, "
            "a range such as 1 to 2 MW, or "
            f"a quarter hour from {grid.times[0].isoformat()} to {grid.times[-1].isoformat()}."
        )
    return np.array([grid.times.get_loc(time)])


def _samples(grid: Grid, model: LinearModel, fast: bool) -> tuple[Ints, Floats]:
    """The error is about quadratic in Q, so it peaks at the limits and at the extreme loads."""
    actuators = grid.lowest.shape[1]
    if actuators <= (4 if fast else 2):
        shares = np.array(list(product((-1.0, 0.0, 1.0), repeat=actuators)))
    else:
        drawn = np.random.default_rng(0).choice((-1.0, 1.0), (64 if fast else 6, actuators))
        shares = np.vstack([drawn, np.outer((-1, 0, 1), np.ones(actuators))])
    cases = model.spread_cases(16 if fast else 2)
    if fast:
        shares = np.vstack([shares, shares / 2, shares / 16])
        cases = np.union1d(cases, model.extreme_cases(np.arange(len(grid.buses))))
    cases, shares = np.repeat(cases, len(shares)), np.tile(shares, (len(cases), 1))
    rows = model.rows[cases]
    return cases, np.abs(shares) * np.where(shares > 0, grid.highest[rows], grid.lowest[rows])
