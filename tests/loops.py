"""Defenders whose closed loop is known, and a plain simulation to hold results against."""

from dataclasses import replace
from functools import cache

import numpy as np

from core.actor.network import Actor, Layer
from core.actor.signature import Meaning
from core.grid.loop.linear import linearise
from core.grid.model import Grid
from core.grid.players import Player
from core.grid.scenario import load_scenario


@cache
def duel():
    """The duel's grid, and its model over all loads."""
    grid = Grid(load_scenario("duel"))
    return grid, linearise(grid)


@cache
def at_median_load():
    return linearise(duel()[0], "median")


def meaning(actor, mode="setpoint", sign="injects", unit="Mvar", **more):
    stated = Meaning(unit, sign, mode, **more)
    return replace(actor, signature=replace(actor.signature, meaning=stated))


def curve(points, outputs=1, **stated):
    """Straight between (mean voltage, action) points, and flat beyond them."""
    voltages, actions = np.transpose(points)
    ramps = Layer.of(np.full((len(points) - 1, 2), 0.5), -voltages[:-1], 0, np.diff(voltages))
    total = Layer.of(np.tile(np.diff(actions) / np.diff(voltages), (outputs, 1)), actions[0])
    return meaning(Actor.of(ramps, total), **stated)


def droop(slope, **stated):
    return curve([(0.8, 0.2 * slope), (1.2, -0.2 * slope)], **stated)


def played(grid, model, policy, cases, attacks, start):
    """The simulator's own player on the linear model. Each argument has a row per step."""
    player, q, setpoints, voltages = Player(grid, "defender", policy), start, [], []
    for case, attack in zip(cases, attacks, strict=True):
        voltages.append(model.voltages(case, attack, q))
        setpoints.append(q)
        q = np.clip(player.act(voltages[-1][:, model.sensors], q)[2], -1.5, 1.5)
    return np.array(setpoints), np.array(voltages)
