"""What a trained study says about itself, and the views that it opens on. All from its log."""

from collections.abc import Mapping, Sequence
from math import ceil, floor
from typing import Any

import numpy as np

from core.actor.network import Actor
from core.arrays import Bools, Floats
from core.grid.measures import at_buses, mean_deviation, oscillates
from core.grid.model import Grid
from core.grid.players import Player
from core.grid.scenario import Role
from core.grid.simulate import ATTACK, NO_ATTACK, OSCILLATING_ATTACK
from core.log.model import Log
from core.tree.model import Tree

Sides = Mapping[Role, Actor | Tree]

NORMAL_BOX, THESIS_BOX = (0.95, 1.05), (0.92, 1.02)
ROWS_BEFORE, ROWS_AFTER = 8, 16


def tell_story(grid: Grid, actors: Sides, log: Log) -> str:
    """Two sentences: who acts where, and what happens to the voltage."""
    return f"{_cast(grid, actors)} {_plot(grid, actors, log)}"


def _cast(grid: Grid, actors: Sides) -> str:
    scenario = grid.scenario
    sides = [f"the {role} at {_places(grid, scenario.side(role).buses)}" for role in sorted(actors)]
    verb = "sets" if len(sides) == 1 else "set"
    watched = {scenario.side(role).sensors for role in actors}
    sensors = _places(grid, watched.pop()) if len(watched) == 1 else "their own sensors"
    return f"T{' and '.join(sides)[1:]} {verb} reactive power from the voltage at {sensors}."


def _places(grid: Grid, buses: Sequence[int]) -> str:
    labels = grid.scenario.grid.labels
    *first, last = (f"{labels[b]} (bus {b})" if b in labels else f"bus {b}" for b in buses)
    return f"{', '.join(first)} and {last}" if first else last


def _plot(grid: Grid, actors: Sides, log: Log) -> str:
    period = log.steps["period"].to_numpy()
    calm, swinging, attacked = period == NO_ATTACK, period == OSCILLATING_ATTACK, period == ATTACK
    setpoints = _setpoints(grid, actors, log)

    def outcome(rows: Bools) -> str:
        voltages = at_buses(log.voltages[rows], grid.scenario.defender.sensors)
        if not voltages.size:
            return "the power flow does not converge."
        return f"the voltage moves between {voltages.min():.3f} and {voltages.max():.3f} p.u."

    if _hunts(grid, setpoints, calm):
        return (
            "The defender hunts: with no attack at all it keeps reversing its own setpoint, and "
            + outcome(calm)
        )
    if swinging.any():
        if _exploits_integration(grid, actors, log):
            return (
                "The attacker exploits the defender's integration: it reverses once the defender "
                f"has stepped against it, so that their moves add up and {outcome(swinging)}"
            )
        return f"The attacker keeps reversing its setpoint, and {outcome(swinging)}"
    if attacked.any():
        held = [
            f"the {role} stays at {q[attacked].max():+.3g} Mvar".replace("-", "−")
            for role, q in setpoints.items()
            if np.ptp(q[attacked]) == 0
        ]
        lead = " and ".join(held) or "the attacker does not oscillate"
        return f"Under attack {lead}, and {outcome(attacked)}"
    return f"In the test {outcome(np.full(len(period), True))}"


def _setpoints(grid: Grid, actors: Sides, log: Log) -> dict[Role, Floats]:
    """In Mvar injected, whatever the actor's own unit and sign."""
    return {
        role: np.asarray(log.traces[role].setpoints) * Player(grid, role, actor).to_mvar
        for role, actor in actors.items()
    }


def _hunts(grid: Grid, setpoints: Mapping[Role, Floats], calm: Bools) -> bool:
    if "defender" not in setpoints or not calm.any():
        return False
    return oscillates(grid.scenario.defender, setpoints["defender"][calm])


def _exploits_integration(grid: Grid, actors: Sides, log: Log) -> bool:
    """Whether the defender integrates, and the same attack would do less harm without it."""
    if log.undefended is None or actors["defender"].signature.meaning.mode != "step":
        return False
    rows, sensors = log.steps["period"] == OSCILLATING_ATTACK, grid.scenario.defender.sensors
    defended, alone = (
        mean_deviation(at_buses(each[rows], sensors)) for each in (log.voltages, log.undefended)
    )
    return defended is not None and alone is not None and defended > alone


def opening_views(grid: Grid, actors: Sides, log: Log) -> dict[str, dict[str, Any]]:
    """The defender opens first, unless it never moves. An oscillation is zoomed in on."""
    setpoints = _setpoints(grid, actors, log)
    moves = {role: bool(np.ptp(q, axis=0).any()) for role, q in setpoints.items()}
    start = _start_of_swings(grid, setpoints, log)
    views: dict[str, dict[str, Any]] = {}
    for role in sorted(actors, reverse=moves.get("defender", False)):
        side, inputs = grid.scenario.side(role), actors[role].signature.inputs
        sensors, seen = len(side.sensors), log.observations(role).to_numpy()
        box = [_around(seen[:, :sensors], NORMAL_BOX if moves[role] else THESIS_BOX)] * sensors
        for index in range(sensors, len(inputs)):
            box.append(_around(seen[:, index], inputs[index].range or (0.0, 0.0)))
        view: dict[str, Any] = {"box": box}
        if len(inputs) > sensors:
            view["axes"] = ["mean" if sensors > 1 else inputs[0].name, inputs[sensors].name]
        elif sensors > 1:
            view["axes"] = [each.name for each in inputs[:2]]
        if start is not None:
            view["window"] = [max(start - ROWS_BEFORE, 0), min(start + ROWS_AFTER, len(seen) - 1)]
            # The defender's last answer before the swings shows it regulating, not at its limit.
            view["step"] = start if role == "defender" else start + 1
        views[role] = view
    return views


def _around(values: Floats, at_least: tuple[float, float]) -> list[float]:
    """A range in whole hundredths that holds the values."""
    low, high = np.nanmin(values, initial=at_least[0]), np.nanmax(values, initial=at_least[1])
    return [floor(round(100 * low, 9)) / 100, ceil(round(100 * high, 9)) / 100]


def _start_of_swings(grid: Grid, setpoints: Mapping[Role, Floats], log: Log) -> int | None:
    period = log.steps["period"].to_numpy()
    calm, swinging = period == NO_ATTACK, period == OSCILLATING_ATTACK
    if _hunts(grid, setpoints, calm):
        moved = np.abs(np.diff(setpoints["defender"], axis=0)).max(axis=1) * calm[1:]
        return int(np.argmax(moved >= moved.max() / 2))
    return int(swinging.argmax()) if swinging.any() else None
