"""`compare`: bound the difference on the overlay, then reach that bound with a real input."""

from collections.abc import Iterable

import numpy as np
import scipy
from numpy.typing import ArrayLike

from core.actor.network import Actor
from core.arrays import Floats
from core.proof.compare.comparison import TIGHT_WITHIN, Comparison, Difference
from core.proof.compare.overlay import Overlay, overlay
from core.proof.compare.pair import Pair, Policy, paired
from core.proof.compare.peaks import peak
from core.tree.build import DEFAULT_SECONDS, deadline_after
from core.tree.model import ACTION
from core.tree.sampling import sample_frame

# A corner may belong to a neighbouring leaf, so points are also tried towards the cell's middle.
_INWARD = np.array([0.0, 1e-13, 1e-11, 1e-9, 1e-7, 1e-4, 1.0])[:, None, None]
_SAMPLES, _STEPS, _TRIES = 4000, 60, 64


def compare(
    a: Policy,
    b: Policy,
    box: ArrayLike,
    where: str | Iterable[str] | None = (),
    seconds: float | None = DEFAULT_SECONDS,
    max_leaves: int | None = None,
) -> Comparison:
    """The largest difference between two actors or trees, where it lies, and a proven bound.

    `box` and `where` speak of the inputs of `a`. Past `max_leaves` cells or `seconds` the bound
    still holds, but may not be `tight`.
    """
    deadline, pair = deadline_after(seconds), paired(a, b, box, where)
    cells = overlay(pair, max_leaves, deadline)
    outputs = range(len(pair.signature.outputs))
    return Comparison(
        tuple(_difference(pair, cells, each, deadline) for each in outputs), pair, cells
    )


def _difference(pair: Pair, cells: Overlay, output: int, deadline: float) -> Difference:
    found = peak(pair, cells, output, deadline)
    bound = max(found.bound, float(cells.elsewhere[output])) + cells.error
    if _is_one_actor(pair):
        bound = 0.0
    tries = found.points + _INWARD * (found.middles - found.points)
    size, point = _best(pair, output, tries.reshape(-1, len(pair.asked.box)))
    if size < bound - TIGHT_WITHIN:
        size, point = _searched(pair, cells, output, point)
    if size < 0:
        raise pair.domain.empty_error()
    first, second = (float(side.predict(point)[0, output]) for side in pair.sides)
    size = float(first != second) if pair.argmax else abs(second - first)
    name = pair.signature.outputs[output].name
    return Difference(name, size, max(bound, size), point[0].tolist(), first, second)


def _is_one_actor(pair: Pair) -> bool:
    first, second = pair.sides
    return (
        isinstance(first.policy, Actor)
        and isinstance(second.policy, Actor)
        and first.policy.digest == second.policy.digest
        and (first.order, first.sign) == (second.order, second.sign)
    )


def _best(pair: Pair, output: int, points: Floats) -> tuple[float, Floats]:
    """The largest difference among these points, or -1, and its point as a row."""
    points = np.clip(points, *pair.asked.box.T)
    if not len(points):
        return -1.0, points
    sizes = np.nan_to_num(np.abs(pair.change(points)[:, output]), nan=-1.0)
    return float(sizes.max()), points[[sizes.argmax()]]


def _searched(pair: Pair, cells: Overlay, output: int, start: Floats) -> tuple[float, Floats]:
    """Where no corner reaches the bound: samples, linear programs, and then a local climb."""
    samples, rng = sample_frame(pair.domain.frame, _SAMPLES), np.random.default_rng(0)
    _, offsets, corners = cells.corners
    some = rng.permutation(len(offsets) - 1)[:_SAMPLES]
    middles = [corners[offsets[cell] : offsets[cell + 1]].mean(axis=0) for cell in some]
    solved = [point for node in cells.leads for point in _extremes(pair, cells, node, output)]
    size, point = _best(pair, output, np.vstack([start, samples, *middles, *solved]))
    for step in np.geomspace(1.0, 1e-5, _STEPS):
        moves = np.subtract(*rng.choice(samples, (2, _TRIES)))  # these stay within equalities
        size, point = _best(pair, output, np.vstack([point, point + step * moves]))
    return size, point


def _extremes(pair: Pair, cells: Overlay, node: int, output: int) -> list[Floats]:
    """Where a leaf's change, before any squash, is lowest and highest."""
    tree = cells.tree
    if tree.kinds[node] != ACTION:
        return []
    slopes = tree.maps[tree.slots[node], 2 * len(pair.signature.outputs) + output, :-1]
    walls = np.vstack([tree.walls(node), tree.domain.walls])
    solved = (
        scipy.optimize.linprog(s, walls[:, :-1], -walls[:, -1], bounds=tree.domain.box)
        for s in (slopes, -slopes)
    )
    return [each.x for each in solved if each.success]
