"""The largest difference on cells with corners.

Without a squash it lies at a corner. With a tanh, the difference depends on the two values alone
and always changes with each, so it peaks on the rim of the polygon that a cell's values fill.
That rim is made of segments between corners, which are halved until a bound settles them.
"""

from time import perf_counter
from typing import NamedTuple

import numpy as np

from core.actor.network import Squash
from core.arrays import Floats, Ints
from core.proof.certificate.enclosure import tanh_bend
from core.proof.compare.overlay import Overlay, apart
from core.proof.compare.pair import Pair

GAP = 2e-7
_SEGMENTS_AT_ONCE = 100_000
_CANDIDATES = 16


class Peak(NamedTuple):
    """A bound, and the likeliest points, each with the middle of its cell."""

    bound: float
    points: Floats
    middles: Floats


class _Curve(NamedTuple):
    """One output's squash. A scale of 0 stands for none."""

    scale: float
    offset: float

    @classmethod
    def of(cls, squash: Squash, output: int) -> "_Curve":
        tanh = squash.kind == "tanh"
        return cls(squash.scale[output], squash.offset[output]) if tanh else cls(0.0, 0.0)

    def at(self, values: Floats) -> Floats:
        return self.offset + self.scale * np.tanh(values) if self.scale else values


def peak(pair: Pair, overlay: Overlay, output: int, deadline: float) -> Peak:
    leaves, offsets, points = overlay.corners
    if not len(points):
        return Peak(0.0, points, points)
    counts, outputs = np.diff(offsets), len(pair.signature.outputs)

    def block(index: int) -> Floats:
        maps = np.repeat(overlay.tree.maps[leaves, index * outputs + output], counts, axis=0)
        return np.einsum("vi,vi->v", maps[:, :-1], points) + maps[:, -1]

    curves = _Curve.of(pair.first.squash, output), _Curve.of(pair.second.squash, output)
    if pair.curved:
        values = np.array([block(0), block(1)])
        sizes = np.abs(curves[1].at(values[1]) - curves[0].at(values[0]))
    else:
        sizes = np.abs(block(2))
    near = np.argpartition(sizes, -min(_CANDIDATES, len(sizes)))[-_CANDIDATES:]
    bound, found = float(sizes.max()), points[near]
    if pair.curved:
        bound, between = _on_segments(curves, values, offsets, bound, deadline)
        if between:
            start, end, along = between
            near = np.append(near, start)
            found = np.vstack([found, points[start] + along * (points[end] - points[start])])
    cells = np.searchsorted(offsets, near, side="right") - 1
    return Peak(
        bound, found, np.array([points[offsets[c] : offsets[c + 1]].mean(0) for c in cells])
    )


def _on_segments(
    curves: tuple[_Curve, _Curve], values: Floats, offsets: Ints, best: float, deadline: float
) -> tuple[float, tuple[int, int, float] | None]:
    """The bound, and the two corners between which, and how far along, `best` was beaten."""
    spans = [
        curve.at(np.array([end.reduceat(row, offsets[:-1]) for end in (np.minimum, np.maximum)]))
        for curve, row in zip(curves, values, strict=True)
    ]
    loose, counts = apart(*spans), np.diff(offsets)
    bound, between = best, None
    for count in np.unique(counts[loose > best]).tolist():
        pairs = np.array(np.triu_indices(count, 1))
        group = np.flatnonzero((counts == count) & (loose > best))
        for cells in np.array_split(group, len(group) * count**2 // 2 // _SEGMENTS_AT_ONCE + 1):
            ends = (offsets[cells, None] + pairs[:, None]).reshape(2, -1)
            starts, width = np.zeros(ends.shape[1]), 1.0
            while len(starts):
                if perf_counter() > deadline:
                    return float(loose.max()), between
                along = np.array([starts, starts + width])
                at = values[:, None, ends[0]] * (1 - along) + values[:, None, ends[1]] * along
                sizes = np.abs(curves[1].at(at[1]) - curves[0].at(at[0]))
                side, segment = np.unravel_index(sizes.argmax(), sizes.shape)
                if sizes[side, segment] > best:
                    best = float(sizes[side, segment])
                    between = (ends[0, segment], ends[1, segment], along[side, segment])
                limits = sizes.max(axis=0) + _sag(curves, at[0], at[1])
                unsettled = limits > best + GAP
                bound = float(limits[~unsettled].max(initial=bound))
                width /= 2
                ends = np.tile(ends[:, unsettled], 2)
                starts = np.append(starts[unsettled], starts[unsettled] + width)
    return max(bound, best), between


def _sag(curves: tuple[_Curve, _Curve], ours: Floats, theirs: Floats) -> Floats:
    """How far the difference can leave its chord: an eighth of its second derivative."""
    bends = [tanh_bend(ends.min(axis=0), ends.max(axis=0)) for ends in (ours, theirs)]
    first = curves[0].scale * (ours[1] - ours[0]) ** 2
    second = curves[1].scale * (theirs[1] - theirs[0]) ** 2
    separate = bends[0] * first + bends[1] * second
    # Similar actors bend together; |tanh'''| is at most 2.
    together = 2 * np.abs(ours - theirs).max(axis=0) * first + bends[1] * np.abs(first - second)
    return np.asarray(np.minimum(separate, together) / 8)
