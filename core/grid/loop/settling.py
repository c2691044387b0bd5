"""Whether a one-actuator loop settles at every load and every constant attack.

A continuous map of an interval with no cycle of two steps settles from every start (Coppel's
theorem). Such a cycle needs setpoints q1 < q2 with f(q1) >= q2 and f(q2) <= q1, and so a slope of
−1 or less between them. Loads and attacks only shift the sensors' voltages, so the set of shifts
is halved until each cell rules that out. The cells that remain say where to look for a cycle.
"""

from typing import NamedTuple

import numpy as np

from core.actor.network import Actor
from core.arrays import Bools, Floats, Ints
from core.grid.loop.orbits import run_points
from core.grid.loop.pieces import BINS, Envelope, envelope, trace
from core.grid.loop.reach import wall_directions
from core.grid.loop.system import Loop
from core.tree.model import ACTION
from core.tree.survey import survey

MOST_CELLS = 8_000
_MOST_LEVELS = 40
_TRIED_PER_LEVEL = 8
_BATCH = 128


class Settling(NamedTuple):
    """`certain`: no cycle anywhere. `hunts_at`: a load case and a share of the attack limits."""

    certain: bool
    hunts_at: tuple[int, float] | None = None


def decide(loop: Loop) -> Settling:
    if not loop.exact:
        return Settling(False)
    model, jumps = loop.model, has_jumps(loop)
    axes, walls = model.axes(), wall_directions(model)
    bounds = model.extent(walls, defended=False)
    upper, lower = model.extent(axes, defended=False), -model.extent(-axes, defended=False)
    centres, radii = ((upper + lower) / 2 @ axes)[None], np.maximum(upper - lower, 0) / 2
    # Across the line, a shift matters only as far as the policy depends on it.
    gradients = np.abs(loop.tree.maps[:, 0, : len(axes)] @ axes.T).max(axis=0)
    weights = np.maximum(gradients, gradients.max() * 0.05 + 1e-12)
    spent = 0
    for _ in range(_MOST_LEVELS):
        spread = radii[:, None] * axes
        nearest = centres @ walls.T - np.abs(walls @ spread.T).sum(axis=1)
        centres = centres[(nearest <= bounds + 1e-12).all(axis=1)]
        batches = np.array_split(centres, len(centres) // _BATCH + 1)
        doubts = [_may_cycle(envelope(loop, each, spread), jumps) for each in batches if len(each)]
        spent += len(centres)
        centres = centres[np.concatenate([np.zeros(0, bool), *doubts])]
        if not len(centres):
            return Settling(True)
        if place := _cycle_near(loop, centres):
            return Settling(False, place)
        if spent + 2 * len(centres) > MOST_CELLS or radii.max() < 1e-9:
            break
        axis = np.argmax(radii * weights)
        radii[axis] /= 2
        centres = np.vstack([centres + side * radii[axis] * axes[axis] for side in (-1, 1)])
    return Settling(False)


def has_jumps(loop: Loop) -> bool:
    """Whether leaves disagree at a corner that they share, as in simplified and edited trees."""
    if isinstance(loop.policy, Actor):
        return False
    tree, cells = loop.tree, survey(loop.tree).regions
    if cells is None:
        return True
    acting = tree.kinds[cells.nodes[cells.owners]] == ACTION
    corners, own = cells.points[acting], tree.slots[cells.nodes[cells.owners[acting]]]
    zeros = np.zeros(len(corners))
    met = trace(loop, corners, zeros, zeros, 1e-11 * np.eye(corners.shape[1]))
    at = corners[met.lines]
    gaps = tree.actions_at(met.leaves, at) - tree.actions_at(own[met.lines], at)
    return bool((np.abs(gaps * loop.to_mvar) > 1e-7).any())


def _may_cycle(bounds: Envelope, jumps: bool) -> Bools:
    """Per line, whether a bin can map up to a second and back, with a steep bin between."""
    bins = np.arange(BINS)
    next_steep = np.minimum.accumulate(np.where(bounds.steep, bins, BINS)[:, ::-1], axis=1)[:, ::-1]
    farthest = bounds.bin_of(bounds.high)
    lines, first = np.nonzero(next_steep <= farthest)
    back = _lowest_between(bounds.low, lines, next_steep[lines, first], farthest[lines, first])
    doubt = np.zeros(len(bounds.low), dtype=bool)
    doubt[lines[back <= bounds.edges[first + 1]]] = True
    if jumps:  # the theorem then holds only if the runs end up clear of all borders
        inside = np.ones_like(bounds.steep)
        for _ in range(64):
            low = bounds.bin_of(np.where(inside, bounds.low, np.inf).min(axis=1, keepdims=True))
            high = bounds.bin_of(np.where(inside, bounds.high, -np.inf).max(axis=1, keepdims=True))
            inside = (bins >= low) & (bins <= high)
        doubt |= (inside & bounds.border).any(axis=1)
    return doubt


def _lowest_between(values: Floats, lines: Ints, first: Ints, last: Ints) -> Floats:
    """The minimum of values[line, first : last + 1], from minima over doubling widths."""
    lowest, width = np.empty(len(lines)), 1
    while width <= BINS:
        at = np.flatnonzero((last - first + 1) // width == 1)
        ends = values[lines[at], first[at]], values[lines[at], last[at] - width + 1]
        lowest[at] = np.minimum(*ends)
        values, width = np.minimum(values[:, :-width], values[:, width:]), 2 * width
    return lowest


def _cycle_near(loop: Loop, centres: Floats) -> tuple[int, float] | None:
    """Simulate the real loads and attacks that come closest to some of these shifts."""
    model, along = loop.model, loop.model.axes()[0]
    base, every = model.base[:, model.sensors], np.arange(len(model.base))
    knots = np.array([-1.0, 0.0, 1.0])
    effects = model.attacks_at(knots) @ model.per_attack[:, model.sensors] @ along
    rising = np.argsort(effects, kind="stable")
    tried = []
    for centre in np.random.default_rng(0).permutation(centres)[:_TRIED_PER_LEVEL]:
        shares = np.interp((centre - base) @ along, effects[rising], knots[rising])
        reached = model.undefended(every, model.attacker.clip(every, model.attacks_at(shares)))
        case = int(np.linalg.norm(reached - centre, axis=1).argmin())
        tried.append((case, float(shares[case])))
    cases, shares = map(np.array, zip(*tried, strict=True))
    attacks = model.attacker.clip(cases, model.attacks_at(shares))
    points, orbits = run_points(loop, cases, attacks, even=17)
    return tried[points[orbits.swings.argmax()]] if orbits.swings.any() else None
