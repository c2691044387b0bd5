"""Whether any sequence of attacks can drive a bus out of the band."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints
from core.grid.loop.linear import LinearModel
from core.grid.loop.pieces import BINS, Envelope, envelope
from core.grid.loop.system import Loop

_GROUPS, _CELLS = 16, 128
_EDGE = 1e-10
_MOST_STEPS = 400
_MOST_STATES = 4_000

# From load cases, attacks and the defender's setpoints to every bus's voltage.
Voltages = Callable[[Ints, Floats, Floats], Floats]


class Bounds(NamedTuple):
    """Per bus, the voltages that no attack sequence can pass, with the model's margin included.

    `setpoints` is (2, actuators): how far the defender can be driven from 0.
    """

    lowest: Floats
    highest: Floats
    setpoints: Floats


class Attack(NamedTuple):
    """At one load case: the attacker's setpoint in each step, from a start with both sides at 0.

    `clearance` is how far the last step's voltage in `column` stays inside the band.
    """

    case: int
    setpoints: Floats
    column: int
    clearance: float


def bounds(loop: Loop) -> Bounds:
    """Sound for any attack, while the load moves no faster than it ever does in the scenario."""
    model = loop.model
    widest = [np.broadcast_to(end, model.defender.low.shape) for end in model.defender.widest]
    own = [np.clip(end, *model.defender) for end in (_driven(loop) if loop.exact else widest)]
    lowest, highest = model.base.copy(), model.base.copy()
    for slopes, (low, high) in ((model.per_attack, model.attacker), (model.per_setpoint, own)):
        rising, falling = np.maximum(slopes, 0), np.minimum(slopes, 0)
        lowest += low @ rising + high @ falling
        highest += high @ rising + low @ falling
    below, above = model.margins
    setpoints = np.array([own[0].min(axis=0), own[1].max(axis=0)])
    return Bounds(lowest.min(axis=0) - below, highest.max(axis=0) + above, setpoints)


def _driven(loop: Loop) -> list[Floats]:
    """Each load case's lowest and highest setpoint: grown from 0 until the map adds nothing.

    Like loads form a group, which hands its setpoints on to those within one step of load.
    """
    model = loop.model
    levels = model.base[:, model.sensors].mean(axis=1)
    borders = np.linspace(levels.min(), levels.max(), _GROUPS + 1)[1:-1]
    group_of = np.unique(np.digitize(levels, borders), return_inverse=True)[1]
    groups = [np.flatnonzero(group_of == group) for group in range(group_of.max() + 1)]
    first, last = np.transpose([(levels[cases].min(), levels[cases].max()) for cases in groups])
    near = np.maximum(first[:, None] - last, first - last[:, None]) <= model.largest_step + 1e-9
    cells = [_cells(loop, model.of_cases(cases), _CELLS // len(groups)) for cases in groups]
    least = np.array([each.low.min(axis=0) for each in cells])
    most = np.array([each.high.max(axis=0) for each in cells])
    edges, bin_of, bins = cells[0].edges, cells[0].bin_of, np.arange(BINS)
    low, high = np.zeros((2, len(groups)))
    for _ in range(2 * BINS * len(groups)):
        within = (bins >= bin_of(low)[:, None]) & (bins <= bin_of(high)[:, None])
        # Rounding at a bin's edge must not count as a step into the next bin.
        down = np.where(within, least, np.inf).min(axis=1) + _EDGE
        up = np.where(within, most, -np.inf).max(axis=1) - _EDGE
        lower = np.minimum(low, np.where(near, down, np.inf).min(axis=1))
        higher = np.maximum(high, np.where(near, up, -np.inf).max(axis=1))
        if (lower == low).all() and (higher == high).all():
            break
        low, high = lower, higher
    return [
        np.clip(end, edges[0], edges[-1])[group_of, None] for end in (low - _EDGE, high + _EDGE)
    ]


def _cells(loop: Loop, model: LinearModel, count: int) -> Envelope:
    """The map's bounds over these loads, all attacks and the model's error."""
    axes = loop.model.axes()
    errors = np.vstack([model.errors[:, model.sensors] @ axes.T, np.zeros(len(axes))])
    upper = model.extent(axes, defended=False) + errors.max(axis=0)
    lower = errors.min(axis=0) - model.extent(-axes, defended=False)
    radii = (upper - lower) / 2
    radii[0] /= count
    centres = np.tile((upper + lower) / 2, (count, 1))
    centres[:, 0] = np.linspace(lower[0] + radii[0], upper[0] - radii[0], count)
    return envelope(loop, centres @ axes, radii[:, None] * axes)


def worst_attack(loop: Loop, band: tuple[float, float], step_limit: float | None) -> Attack:
    """The worst sequence that a search finds. `step_limit` is that of an incremental attacker."""
    model, limit = loop.model, bounds(loop)
    nearest = np.argsort(np.minimum(limit.lowest - band[0], band[1] - limit.highest))[:3]
    cases = np.union1d(model.extreme_cases(nearest), model.spread_cases(3))
    found = [attack_at(loop, int(case), band, step_limit, model.voltages) for case in cases]
    return min(found, key=lambda attack: attack.clearance)


def _levels(loop: Loop, case: int, step_limit: float | None) -> Floats:
    model = loop.model
    low, high = model.attacker.low[case], model.attacker.high[case]
    steps = np.ceil(np.maximum(-low, high).max() / step_limit) if step_limit else 1
    half = int(min(steps * np.ceil((8 if step_limit else 40) / steps), 100)) if steps else 1
    levels = model.attacks_at(np.linspace(-1, 1, 2 * half + 1))
    if 1 < len(low) <= 4:
        levels = np.vstack([levels, list(product(*zip(low, high, strict=True)))])
    return np.unique(np.clip(levels, low, high), axis=0)


def attack_at(
    loop: Loop, case: int, band: tuple[float, float], step_limit: float | None, flow: Voltages
) -> Attack:
    """Breadth first over the defender's setpoints, so that the sequence is short."""
    model, levels = loop.model, _levels(loop, case, step_limit)
    allowed = np.abs(levels[:, None] - levels).max(axis=2) <= (step_limit or np.inf) + 1e-12
    grain = np.maximum(np.ptp(model.defender.widest, axis=0), 1e-9) / (200 / loop.actuators**2 + 4)
    q = np.zeros((1, loop.actuators))
    level: Ints = np.abs(levels).sum(axis=1).argmin(keepdims=True)
    history: list[tuple[Ints, Ints, Floats]] = []
    seen: set[tuple[float, ...]] = set()
    best = (np.inf, 0, 0, 0)
    voltages = flow(np.array([case]), levels[level], q)
    for step in range(_MOST_STEPS):
        cases = np.full(len(q), case)
        q = loop.step(cases, (voltages - q @ model.per_setpoint)[:, model.sensors], q)
        keys = np.c_[np.round(q / grain), loop.saturated(cases, q), level * bool(step_limit)]
        distinct = np.unique(keys, axis=0, return_index=True)[1]
        fresh = [index for index in distinct if tuple(keys[index]) not in seen]
        # The outermost always go on, or a defender that creeps would never leave its bin.
        record = history[-1][2] if history else np.array([[np.inf], [-np.inf]])
        fresh += q.argmin(axis=0)[q.min(axis=0) < record[0] - 1e-7].tolist()
        fresh += q.argmax(axis=0)[q.max(axis=0) > record[1] + 1e-7].tolist()
        if not fresh:
            break
        seen.update(map(tuple, keys[distinct]))
        record = np.array([np.minimum(record[0], q.min(0)), np.maximum(record[1], q.max(0))])
        kept = np.unique(fresh)[:: len(seen) // _MOST_STATES * len(fresh) // 8 + 1]
        parents, level = np.nonzero(allowed[level[kept]])
        q = q[kept[parents]]
        history.append((kept[parents], level, record))
        voltages = flow(np.full(len(q), case), levels[level], q)
        clearances = np.minimum(voltages - band[0], band[1] - voltages)
        state, column = np.unravel_index(clearances.argmin(), clearances.shape)
        if clearances[state, column] < best[0] - 1e-5:
            best = (float(clearances[state, column]), step, int(state), int(column))
    clearance, step, index, bus = best
    sequence = []
    for before, chosen, _ in history[step::-1]:
        sequence.append(levels[chosen[index]])
        index = before[index]
    return Attack(case, np.array(sequence[::-1]), bus, clearance)
