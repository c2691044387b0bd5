"""The loop without a grid model: V = base + dV/dQ · Q at every sensor, seen after a delay."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal

import numpy as np

from core.actor.network import Actor
from core.arrays import Floats, Ints
from core.errors import InputError
from core.grid.loop.equilibria import solve
from core.grid.loop.linear import Limits, LinearModel
from core.grid.loop.orbits import Behaviour, follow, starts_for
from core.grid.loop.system import Loop, in_mode, mvar_per_action
from core.grid.statistics import EN_50160, Band, checked_band
from core.tree.model import Tree

MOST_DELAY = 50
VOLTAGE_SPAN = 0.2


@dataclass(frozen=True)
class Rest:
    """An equilibrium. `loop_gain` is −slope · dV/dQ; in a dead band it reaches `up_to`.

    `gain_margin` is the factor on that gain at which the equilibrium turns unstable: below 1 it
    already is, and it is infinite at a limit or in a dead band.
    """

    setpoint: float
    up_to: float
    voltage: float
    leaf: int
    saturated: bool
    stable: bool
    loop_gain: float
    gain_margin: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """`run` is the end of the worst of `starts` simulated runs, in Mvar; `voltages` go with it."""

    loop: Loop
    delay: int
    band: Band
    equilibria: tuple[Rest, ...]
    behaviour: Behaviour
    starts: int
    run: Floats
    voltages: Floats
    notes: tuple[str, ...]

    @property
    def leaves_band(self) -> bool:
        ends = np.array([rest.voltage for rest in self.equilibria if rest.stable])
        return bool(((ends < self.band[0]) | (ends > self.band[1])).any())

    @property
    def verdict(self) -> Literal["holds", "violated", "undecided"]:
        if self.behaviour == Behaviour.HUNTS or self.leaves_band:
            return "violated"
        return "undecided" if self.behaviour == Behaviour.UNDECIDED else "holds"


def estimate(
    policy: Actor | Tree,
    dv_dq: float,
    voltage: float = 1.0,
    delay: int = 0,
    mode: str | None = None,
    band: Band = EN_50160,
) -> Estimate:
    """`dv_dq` is in p.u. per Mvar injected, and `voltage` is that with the defender at 0.

    With `delay` 0 the defender sees the result of its last setpoint; with 1, of the one before.
    """
    policy, band = in_mode(policy, mode), checked_band(band)
    _check(policy, dv_dq, voltage, delay)
    meaning = policy.signature.meaning
    mode = "incremental" if meaning.mode == "step" else "absolute"
    loop = Loop.of(_model(policy, dv_dq, voltage), policy, mode)
    if not loop.exact:
        low, high = loop.reach.box[0]
        raise InputError(
            f"The tree does not cover the voltages from {low:.3f} to {high:.3f} p.u. Build it on "
            "a domain that holds them, or state the device limit."
        )
    cases, offsets, sensors = np.zeros(1, dtype=int), loop.model.base, len(loop.model.sensors)
    found = solve(loop, cases, offsets)
    rests = tuple(
        _rest(loop, float(q), float(up_to), float(slope), int(leaf), bool(saturated), delay)
        for (q,), (up_to,), slope, leaf, saturated in zip(*found[1:], strict=True)
    )

    def advance(live: Ints, history: Floats) -> Floats:
        seen = loop.observations(offsets, history[:, :1])
        seen[:, :sensors] = loop.observations(offsets, history[:, -1:])[:, :sensors]
        return np.c_[loop.answer(cases, seen, history[:, :1]), history[:, :-1]]

    starts = np.repeat(starts_for(loop, cases, offsets, 33)[1], delay + 1, axis=1)
    orbits = follow(advance, starts, window=32 + 12 * delay)
    worst = np.lexsort((orbits.swings, orbits.behaviours))[-1]
    run, notes = orbits.tails[worst, :, 0], []
    if not (meaning.sign and meaning.unit):
        notes.append(
            f"Taken as {meaning.unit or 'Mvar'}; a positive output {meaning.sign or 'injects'}."
        )
    if not meaning.device_limit and loop.incremental:
        notes.append(
            f"No device limit is stated, so Q may move the voltage by up to {VOLTAGE_SPAN} p.u."
        )
    behaviour, voltages = Behaviour(orbits.behaviours[worst]), voltage + dv_dq * run
    return Estimate(loop, delay, band, rests, behaviour, len(starts), run, voltages, tuple(notes))


def _check(policy: Actor | Tree, dv_dq: float, voltage: float, delay: int) -> None:
    signature = policy.signature
    if not 1e-6 <= dv_dq <= 100:
        raise InputError(f"dV/dQ is {dv_dq}; give p.u. per Mvar injected, such as 0.015.")
    if not 0.5 <= voltage <= 1.5:
        raise InputError(f"The base voltage is {voltage}; give it in p.u., such as 0.98.")
    if not (isinstance(delay, Integral) and 0 <= delay <= MOST_DELAY):
        raise InputError(f"The delay is {delay}; give whole control steps, from 0 to {MOST_DELAY}.")
    if signature.meaning.mode is None:
        raise InputError("The defender does not state its mode. Give it: absolute or incremental.")
    if len(signature.outputs) > 1 or signature.categories:
        raise InputError("One dV/dQ describes one reactive power output. Use a scenario instead.")
    for each in signature.inputs[: _sensors(policy)]:
        if each.kind == "other":
            raise InputError(
                f"The input {each.name} is not a voltage, so dV/dQ says nothing about it. "
                "Use a defender that sees voltages and its last setpoint only."
            )


def _sensors(policy: Actor | Tree) -> int:
    inputs = policy.signature.inputs
    return len(inputs) - (len(inputs) > 1 and inputs[-1].name == "Q_last")


def _model(policy: Actor | Tree, dv_dq: float, voltage: float) -> LinearModel:
    meaning, span = policy.signature.meaning, VOLTAGE_SPAN / dv_dq
    own = meaning.device_limit or (
        policy.limits[0] if meaning.mode == "setpoint" else (-np.inf, np.inf)
    )
    low, high = np.nan_to_num(
        np.sort(np.multiply(own, mvar_per_action(policy))), False, 0, span, -span
    )
    ones, none = np.ones((1, _sensors(policy))), np.zeros((1, 1))
    limits = Limits(none, none), Limits(none + low, none + high)
    sensors, rows = np.arange(ones.size), np.zeros(1, dtype=int)
    return LinearModel(
        voltage * ones, 0 * ones, dv_dq * ones, *limits, sensors, 0 * ones, rows, none[0]
    )


def _rest(
    loop: Loop, q: float, up_to: float, slope: float, leaf: int, saturated: bool, delay: int
) -> Rest:
    """Near it, q[k + 1] = memory · q[k] − gain · q[k − delay]."""
    model, sensors = loop.model, len(loop.model.sensors)
    weights = loop.tree.maps[leaf, 0, :-1] * loop.directions[0]
    own_share = weights[sensors:].sum() / weights.sum() if weights.sum() else 0.0
    clipped = slope == 0 and saturated
    memory = 0.0 if clipped else loop.incremental + own_share * (slope - loop.incremental)
    gain = memory - slope
    margin = np.inf if abs(gain) < 1e-12 else _critical_gain(memory, gain, delay) / abs(gain)
    stable = up_to > q or _radius(memory, gain, delay) < 1 - 1e-9
    voltage = float(model.base[0, 0] + model.per_setpoint[0, 0] * (q + up_to) / 2)
    return Rest(q, up_to, voltage, leaf, saturated, bool(stable), float(gain), float(margin))


def _radius(memory: float, gain: float, delay: int) -> float:
    coefficients = np.r_[1.0, -memory, np.zeros(delay)]
    coefficients[-1] += gain
    return float(np.abs(np.roots(coefficients)).max())


def _critical_gain(memory: float, gain: float, delay: int) -> float:
    """The largest stable size of a gain of this sign. The stable gains are one interval."""
    low, high = abs(gain) * (_radius(memory, gain, delay) < 1), 2 + abs(memory)
    for _ in range(40):
        middle = (low + high) / 2
        stable = _radius(memory, np.sign(gain) * middle, delay) < 1
        low, high = (middle, high) if stable else (low, middle)
    return low
