"""What a trained study says about itself, and the views that it opens on. All from its log."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from core.actor.network import Actor
from core.grid.measures import at_buses, mean_deviation, oscillates
from core.grid.model import Grid
from core.grid.scenario import Role
from core.grid.simulate import ATTACK, NO_ATTACK, OSCILLATING_ATTACK
from core.log.model import Log

NORMAL_BOX, WIDE_BOX = [0.95, 1.05], [0.92, 1.02]
ROWS_BEFORE, ROWS_AFTER = 8, 16


def tell_story(grid: Grid, actors: Mapping[Role, Actor], log: Log) -> str:
    """Two sentences: who acts where, and what happens to the voltage."""
    return f"{_cast(grid, actors)} {_plot(grid, actors, log)}"


def _cast(grid: Grid, actors: Mapping[Role, Actor]) -> str:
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


def _plot(grid: Grid, actors: Mapping[Role, Actor], log: Log) -> str:
    defender, period = grid.scenario.defender, log.steps["period"]

    def span(rows: Any) -> str:
        voltages = at_buses(log.voltages[rows], defender.sensors)
        if not voltages.size:
            return "has no solution in the power flow"
        return f"moves between {voltages.min():.3f} and {voltages.max():.3f} p.u."

    calm, swinging = period == NO_ATTACK, period == OSCILLATING_ATTACK
    if _hunts(grid, log):
        return f"The defender hunts: it swings with no attack at all, and the voltage {span(calm)}"
    if swinging.any():
        if _exploits_integration(grid, actors, log):
            return (
                "The defender adds up steps, and the attacker exploits this by reversing once they "
                f"have built up, so that both push the same way and the voltage {span(swinging)}"
            )
        return f"The attacker keeps reversing its setpoint, and the voltage {span(swinging)}"
    attacked = period == ATTACK
    if attacked.any():
        held = [
            f"the {role} stays at {values.iloc[0, 0]:+.3g} Mvar".replace("-", "−")
            for role, trace in log.traces.items()
            if trace.setpoints is not None and trace.setpoints.shape[1] == 1
            if (values := trace.setpoints[attacked]).nunique().item() == 1
            if grid.scenario.side(role).controller != "actor"  # type: ignore[arg-type]
        ]
        lead = " and ".join(held) or "the attacker does not oscillate"
        return f"In the test {lead}, and the voltage {span(attacked)}"
    return f"In the test the voltage {span(period.notna())}"


def _hunts(grid: Grid, log: Log) -> bool:
    calm, trace = log.steps["period"] == NO_ATTACK, log.traces.get("defender")
    if trace is None or trace.setpoints is None or not calm.any():
        return False
    return oscillates(grid.scenario.defender, trace.setpoints[calm].to_numpy())


def _exploits_integration(grid: Grid, actors: Mapping[Role, Actor], log: Log) -> bool:
    """Whether the defender integrates, and the same attack would do less harm without it."""
    if log.undefended is None or actors["defender"].signature.meaning.mode != "step":
        return False
    rows, sensors = log.steps["period"] == OSCILLATING_ATTACK, grid.scenario.defender.sensors
    defended, alone = (
        mean_deviation(at_buses(each[rows], sensors)) for each in (log.voltages, log.undefended)
    )
    return defended is not None and alone is not None and defended > alone


def opening_views(grid: Grid, actors: Mapping[Role, Actor], log: Log) -> dict[str, dict[str, Any]]:
    """The defender opens first, unless it never moves. An oscillation is zoomed in on."""
    swinging = np.flatnonzero(log.steps["period"] == OSCILLATING_ATTACK)
    views: dict[str, dict[str, Any]] = {}
    moving = {role: _moves(log, role) for role in actors}
    for role in sorted(actors, key=lambda role: (role == "attacker") == moving.get("defender")):
        inputs, sensors = actors[role].signature.inputs, len(grid.sensors[role])
        seen = log.observations(role).to_numpy()[:, :sensors]
        low, high = NORMAL_BOX if moving[role] else WIDE_BOX
        voltages = [
            float(np.floor(100 * np.nanmin(seen, initial=low) + 1e-9) / 100),
            float(np.ceil(100 * np.nanmax(seen, initial=high) - 1e-9) / 100),
        ]
        own = zip(inputs[sensors:], grid.scenario.side(role).actuators, strict=False)
        box = [voltages] * sensors + [list(each.range or unit.limits) for each, unit in own]
        view: dict[str, Any] = {"box": box}
        if len(inputs) > sensors:
            view["axes"] = ["mean" if sensors > 1 else inputs[0].name, inputs[sensors].name]
        elif sensors > 1:
            view["axes"] = [each.name for each in inputs[:2]]
        if len(swinging):
            start = int(swinging[0])
            view["window"] = [max(start - ROWS_BEFORE, 0), start + ROWS_AFTER]
            # The defender's last answer before the attack shows it regulating, not at its limit.
            view["step"] = start if role == "defender" else start + 1
        views[role] = view
    return views


def _moves(log: Log, role: Role) -> bool:
    actions = log.actions(role)
    return actions is not None and bool((actions.nunique() > 1).any())
