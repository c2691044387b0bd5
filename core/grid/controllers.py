"""Conventional controllers on the mean of the sensors.

They are piecewise linear, so they are written as actors and have trees like any other.
"""

import numpy as np

from core.actor.network import Actor, Layer, Squash
from core.errors import InputError
from core.grid.model import Grid
from core.grid.scenario import Role, Side
from core.grid.signals import action_ranges, side_signature

# An absolute controller settles while slope · dV/dQ stays below 1.
DROOP_LOOP_GAIN = 0.75


def volt_var(grid: Grid, role: Role) -> Actor:
    """The side's `curve`: straight between its points, and flat beyond them."""
    side = _as(grid, role, "absolute")
    voltages, shares = np.transpose(side.curve)
    low, high = np.transpose(action_ranges(side))[:, :, None]
    q = np.where(shares > 0, shares * high, -shares * low)
    mean = np.full((len(voltages) - 1, len(side.sensors)), 1 / len(side.sensors))
    segments = Layer.of(mean, -voltages[:-1], low=0, high=np.diff(voltages))
    total = Layer.of(np.diff(q) / np.diff(voltages), q[:, 0], low[:, 0], high[:, 0])
    return Actor((segments, total), Squash(), side_signature(grid, side))


def integral(grid: Grid, role: Role) -> Actor:
    """q ← clip(q − gain·(V − 1)). Without a stated gain, it cancels an error in one step."""
    side = _as(grid, role, "incremental")
    return _proportional(grid, side, side.gain or _deadbeat_gain(grid, role))


def droop(grid: Grid, role: Role) -> Actor:
    """q = clip(−gain·(V − 1)), about as steep as still settles."""
    gain = DROOP_LOOP_GAIN * _deadbeat_gain(grid, role)
    return _proportional(grid, _as(grid, role, "absolute"), gain)


def _as(grid: Grid, role: Role, mode: str) -> Side:
    return grid.scenario.side(role).model_copy(update={"mode": mode, "sees_own_setpoint": False})


def _deadbeat_gain(grid: Grid, role: Role) -> float:
    sensitivity = grid.sensitivity(role)
    if not sensitivity > 1e-9:
        raise InputError(
            f"The {role}'s actuators do not raise the voltage at its sensors. Move them to the "
            "same feeder, away from the slack bus."
        )
    return 1 / sensitivity


def _proportional(grid: Grid, side: Side, gain: float) -> Actor:
    weight = np.full((len(side.actuators), len(side.sensors)), -gain / len(side.sensors))
    layer = Layer.of(weight, gain, *np.transpose(action_ranges(side)))
    return Actor((layer,), Squash(), side_signature(grid, side))


CONTROLLERS = {"volt_var": volt_var, "integral": integral, "droop": droop}
