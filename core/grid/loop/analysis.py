"""The whole answer for one defender on one scenario."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from core.actor.network import Actor
from core.errors import InputError
from core.grid.loop import band as bands
from core.grid.loop.linear import LinearModel, Load, linearise
from core.grid.loop.orbits import Behaviour
from core.grid.loop.portrait import LoadMap, load_map, portrait
from core.grid.loop.replay import Replayed, Replayer
from core.grid.loop.settling import decide
from core.grid.loop.system import Loop, in_mode
from core.grid.model import Grid
from core.grid.players import Choice, Player, choose_policy
from core.grid.scenario import Scenario, load_scenario
from core.grid.statistics import EN_50160, Band, checked_band
from core.tree.model import Tree

_CYCLES_TRIED = 4


class LeafRest(NamedTuple):
    """The equilibria of the map's points that lie in one leaf and are alike."""

    leaf: int
    stable: bool
    saturated: bool
    points: int
    setpoints: tuple[float, float]
    multiplier: float


@dataclass(frozen=True, eq=False)
class Analysis:
    """`dynamics` and `band_verdict` are for the linear model; a bad one was also replayed in AC.

    "settles" covers every load case of the model, every constant attack and every start.
    "holds" covers every attack sequence from rest, with the model's margin.
    """

    grid: Grid
    loop: Loop
    map: LoadMap
    dynamics: Literal["settles", "hunts", "undecided"]
    cycles: tuple[Replayed, ...]
    equilibria: tuple[Replayed, ...]
    band: Band
    band_verdict: Literal["holds", "broken", "undecided"]
    bounds: bands.Bounds
    attack: Replayed
    notes: tuple[str, ...]

    @property
    def verdict(self) -> Literal["holds", "violated", "undecided"]:
        if self.dynamics == "hunts" or self.band_verdict == "broken":
            return "violated"
        return "undecided" if "undecided" in (self.dynamics, self.band_verdict) else "holds"

    @property
    def clearance(self) -> float:
        """How far the bounds stay inside the band, in p.u., after the margin."""
        below, above = self.bounds.lowest - self.band[0], self.band[1] - self.bounds.highest
        return float(min(below.min(), above.min()))

    def by_leaf(self) -> list[LeafRest]:
        rests = self.map.equilibria
        kinds = np.c_[rests.leaves, rests.stable, rests.saturated]
        rows = []
        for kind in np.unique(kinds, axis=0):
            own = rests.taken((kinds == kind).all(axis=1))
            span = float(own.setpoints.min()), float(own.up_to.max())
            worst = float(own.multipliers[np.abs(own.multipliers).argmax()])
            rows.append(
                LeafRest(int(kind[0]), bool(kind[1]), bool(kind[2]), len(own.points), span, worst)
            )
        return sorted(rows, key=lambda row: -row.points)


def close_loop(
    grid: Grid, defender: Choice = None, mode: str | None = None, load: Load | LinearModel = "all"
) -> Loop:
    """Join a defender to the grid's linear model. Pass a model as `load` to use it again."""
    policy = choose_policy(grid, "defender", defender)
    if not isinstance(policy, Actor | Tree):
        raise InputError(
            "The loop needs a defender: an actor, a tree, volt_var, droop or integral."
        )
    policy = in_mode(policy, mode)
    side = Player(grid, "defender", policy).side
    model = load if isinstance(load, LinearModel) else linearise(grid, load)
    return Loop.of(model, policy, side.mode, side.step_limit)


def analyse(
    scenario: Grid | Scenario | str | Path,
    defender: Choice = None,
    mode: str | None = None,
    load: Load | LinearModel = "all",
    band: Band = EN_50160,
) -> Analysis:
    """Does this defender settle under every constant attack, and hold the band under any?"""
    band = checked_band(band)
    grid = scenario if isinstance(scenario, Grid) else Grid(load_scenario(scenario))
    loop = close_loop(grid, defender, mode, load)
    replayer, settling = Replayer(grid, loop), decide(loop)
    chart = load_map(loop, settling)
    cycles = _cycles(loop, chart, replayer)
    equilibria = _equilibria(loop, chart, replayer)
    whole = loop.model.every_load and not loop.model.failed

    attacker = grid.scenario.attacker
    step_limit = attacker.step_limit if attacker.mode == "incremental" else None
    limit = bands.bounds(loop)
    inside = (limit.lowest >= band[0]).all() and (limit.highest <= band[1]).all()
    worst = bands.worst_attack(loop, band, step_limit)
    attack = replayer.attack(worst, band)
    if not (inside or attack.confirmed) and np.isfinite(attack.ac.voltages).all():
        attack = replayer.attack(replayer.sharpened(worst, band, step_limit), band)
    # The margin is sampled, so an AC run beyond the bounds, or a diverged one, refutes it.
    replayed = attack.ac.voltages
    holds = whole and inside and ((limit.lowest <= replayed) & (replayed <= limit.highest)).all()
    settles = whole and settling.certain and not cycles and all(e.confirmed for e in equilibria)
    return Analysis(
        grid,
        loop,
        chart,
        "hunts" if any(c.confirmed for c in cycles) else "settles" if settles else "undecided",
        cycles,
        equilibria,
        band,
        "broken" if attack.confirmed else "holds" if holds else "undecided",
        limit,
        attack,
        replayer.player.notes,
    )


def _cycles(loop: Loop, chart: LoadMap, replayer: Replayer) -> tuple[Replayed, ...]:
    """The widest cycle with no attack, if there is one, and the widest of all."""
    swings = chart.swings.ravel()
    quiet = np.where(chart.attacks.any(axis=1), 0.0, chart.swings).ravel()
    widest = np.argsort(-swings, kind="stable")[: min(_CYCLES_TRIED, np.count_nonzero(swings))]
    found: list[Replayed] = []
    for index in dict.fromkeys([*([quiet.argmax()] if quiet.any() else []), *widest]):
        found += map(replayer.cycle, portrait(loop, *chart.point(int(index))).cycles[:1])
        if index in widest and any(each.confirmed for each in found):
            break
    if not any(each.confirmed for each in found):
        found = [*found[:1], *filter(None, [replayer.unpredicted_cycle()])]
    return tuple(sorted(found, key=lambda each: not each.confirmed))


def _equilibria(loop: Loop, chart: LoadMap, replayer: Replayer) -> tuple[Replayed, ...]:
    """With no attack and at the attacker's limits, at the heaviest load."""
    rests, columns = chart.equilibria, len(chart.attacks)
    quiet = int(np.abs(chart.attacks).sum(axis=1).argmin())
    found = []
    for column in dict.fromkeys((quiet, 0, columns - 1)):
        point = chart.swings.size - columns + column
        case, attack = chart.point(point)
        attack = loop.model.attacker.clip(np.array([case]), attack)[0]
        settled = chart.behaviours.flat[point] < Behaviour.UNDECIDED
        usable = (rests.points == point) & (rests.stable | (settled and not loop.exact))
        for row in np.flatnonzero(usable)[:2]:
            middle = (rests.setpoints[row] + rests.up_to[row]) / 2
            found.append(replayer.equilibrium(case, attack, middle, int(rests.leaves[row])))
    return tuple(found)
