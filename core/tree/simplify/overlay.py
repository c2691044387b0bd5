"""The proof: the exact tree's cells within one rule's region, and the rule's error on them.

On a cell the exact action is affine, or a tanh of that. The error of an affine rule so peaks at a
corner, or for tanh on an edge, where it has a closed form. Cells are closed, and the actor is
continuous, so the bound also covers the borders where the small tree jumps.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints
from core.errors import InputError
from core.jit import kernel
from core.tree.engine.layout import apply_maps
from core.tree.engine.sides import ROUNDING
from core.tree.regions import as_regions, carved
from core.tree.simplify.draft import Draft

# Covers the corners' rounding, slivers thinner than a test's margin, and evaluating a formula.
SLACK = 256 * ROUNDING
# tanh leaves a chord by at most max |tanh''| / 8 times the chord's run squared.
_BULGE = 0.0963


class Residual(NamedTuple):
    """The range of action − slopes · x on a region, and where each end is reached."""

    low: float
    high: float
    places: Floats


class Overlay:
    def __init__(self, draft: Draft) -> None:
        self.tree, frame = draft.source, draft.frame()
        tree = self.tree
        cells, has_corners = carved(tree, frame, corners=True)
        if not has_corners:
            raise InputError(
                "This tree's regions have too many corners to prove an error on. "
                "Hold some inputs at one value, or take a slice."
            )
        self.cells = as_regions(cells, frame)
        self.points, leaves = self.cells.points, tree.slots[cells.nodes].astype(np.int64)
        self.values = apply_maps(tree.maps, leaves[self.cells.owners], self.points)
        self.actions = tree.squash.apply(self.values)
        self.scales = tree.squash.scale or (0.0,) * self.values.shape[1]
        sizes = (np.abs(tree.maps[leaves]) @ tree.domain.reach).max(axis=0)
        sizes = sizes * np.where(self.scales, self.scales, 1.0) + np.abs(tree.squash.offset or 0.0)
        self.rounding = float(tree.tolerance + SLACK * sizes.max())
        self.inside = frame.to_inputs(cells.inner.mean(axis=0))

    def residual(self, output: int, slopes: Floats) -> Residual:
        rest = self.actions[:, output] - self.points @ slopes
        ends = np.array([rest.argmin(), rest.argmax()])
        extremes, places = rest[ends], self.points[ends]
        if scale := float(self.scales[output]):
            values = np.ascontiguousarray(self.values[:, output])
            _along_edges(self.points, self.cells.offsets, values, rest, scale, extremes, places)
        return Residual(float(extremes[0]), float(extremes[1]), places)

    def around(self, corners: Ints) -> Floats:
        """These corners, and points on the way from each to some other corners of its cell."""
        shares, found = np.linspace(0, 1, 5)[1:, None, None], [self.points[corners]]
        for corner in corners:
            start, stop = self.cells.offsets[self.cells.owners[corner] :][:2]
            others = self.points[start : stop : 1 + (stop - start) // 5]
            found += list(self.points[corner] + shares * (others - self.points[corner]))
        return np.vstack(found)


@kernel
def _along_edges(
    points: Floats,
    offsets: Ints,
    values: Floats,
    rest: Floats,
    scale: float,
    extremes: Floats,
    places: Floats,
) -> None:
    """Widen the extremes of scale · tanh(value) − affine by its turning points between corners.

    Every pair of a cell's corners is tried, which includes its edges.
    """
    for cell in range(len(offsets) - 1):
        for a in range(offsets[cell], offsets[cell + 1]):
            for b in range(offsets[cell], a):
                run = values[b] - values[a]
                bulge = _BULGE * scale * run * run
                low, high = min(rest[a], rest[b]) - bulge, max(rest[a], rest[b]) + bulge
                if run == 0 or (low >= extremes[0] and high <= extremes[1]):
                    continue
                start = np.tanh(values[a])
                rise = scale * (np.tanh(values[b]) - start) - (rest[b] - rest[a])
                steepness = rise / (scale * run)  # the tanh's own, where the error turns
                if not 0 < steepness <= 1:
                    continue
                turn = np.arccosh(1 / np.sqrt(steepness))
                for value in (turn, -turn):
                    share = (value - values[a]) / run
                    error = rest[a] + scale * (np.tanh(value) - start) - share * rise
                    if 0 < share < 1 and not extremes[0] <= error <= extremes[1]:
                        end = int(error > extremes[1])
                        extremes[end] = error
                        for axis in range(points.shape[1]):
                            step = points[b, axis] - points[a, axis]
                            places[end, axis] = points[a, axis] + share * step
