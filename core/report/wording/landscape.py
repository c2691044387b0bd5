"""Where one output of a tree lies above or below a level, from the corners of its cells.

Before the squash the output is affine on each cell, so the part of a cell beyond a level is the
hull of its corners there and of the points where lines between corners cross the level.
"""

from dataclasses import dataclass, field

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.caching import cached_property
from core.tree.engine.layout import apply_maps
from core.tree.model import ACTION, Tree
from core.tree.regions import Regions

MOST_CROSSINGS = 1_000_000
NOWHERE = (np.inf, -np.inf)


@dataclass(eq=False)
class Landscape:
    """One output over the action leaves among `regions`. Levels are in action units."""

    tree: Tree
    output: int
    regions: Regions
    _parts: dict[tuple[float, bool], tuple[Bools, Floats]] = field(default_factory=dict)
    _positions: dict[bytes, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        regions = self.regions
        acting = self.tree.kinds[regions.nodes] == ACTION
        self.has_holes = not acting.all()
        self.leaves = self.tree.slots[regions.nodes[acting]].astype(np.int64)
        self.shares = regions.shares[acting] / (regions.shares[acting].sum() or 1)
        self.sizes = np.diff(regions.offsets)[acting]
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.points = regions.points[acting[regions.owners]] if self.has_holes else regions.points
        owners = np.repeat(self.leaves, self.sizes)
        values = apply_maps(self.tree.maps, owners, self.points)[:, self.output]
        self.values = np.ascontiguousarray(values)

    @cached_property
    def cell_values(self) -> tuple[Floats, Floats]:
        """The lowest and the highest value of each cell, before the squash."""
        low = np.minimum.reduceat(self.values, self.starts)
        return low, np.maximum.reduceat(self.values, self.starts)

    def unsquashed(self, level: float) -> float:
        squash = self.tree.squash
        if squash.kind != "tanh":
            return level
        ratio = (level - squash.offset[self.output]) / squash.scale[self.output]
        return float(np.arctanh(ratio) if abs(ratio) < 1 else np.copysign(np.inf, ratio))

    def share_between(self, low: float, high: float) -> float:
        """The share of the cells that lie wholly between two levels."""
        lows, highs = self.cell_values
        inside = (lows >= self.unsquashed(low)) & (highs <= self.unsquashed(high))
        return float(self.shares[inside].sum())

    def positions(self, direction: Floats) -> Floats:
        """direction · x at each corner."""
        key = direction.tobytes()
        if key not in self._positions:
            self._positions[key] = self.points @ direction
        return self._positions[key]

    def extent(self, direction: Floats, level: float, above: bool) -> tuple[float, float]:
        """Bounds on direction · x where the action is above the level, or below; or NOWHERE."""
        if (level, above) not in self._parts:
            self._parts[level, above] = self._beyond(self.unsquashed(level), above)
        corners, crossings = self._parts[level, above]
        found = np.concatenate([self.positions(direction)[corners], crossings @ direction])
        return (float(found.min()), float(found.max())) if len(found) else NOWHERE

    def _beyond(self, level: float, above: bool) -> tuple[Bools, Floats]:
        corners = self.values > level if above else self.values < level
        lows, highs = self.cell_values
        is_cut = (lows <= level) & (level < highs) if above else (lows < level) & (level <= highs)
        cut = np.flatnonzero(is_cut)
        members = _runs(self.starts[cut], self.sizes[cut])
        cells = np.repeat(cut, self.sizes[cut])[corners[members]]
        if self.sizes[cells].sum() > MOST_CROSSINGS:
            # Whole cells give wider bounds, which keep every statement about the outside true.
            return corners, self.points[members]
        inner = np.repeat(members[corners[members]], self.sizes[cells])
        outer = _runs(self.starts[cells], self.sizes[cells])
        inner, outer = inner[~corners[outer]], outer[~corners[outer]]
        along = (level - self.values[inner]) / (self.values[outer] - self.values[inner])
        start = self.points[inner]
        return corners, start + along[:, None] * (self.points[outer] - start)


def _runs(starts: Ints, sizes: Ints) -> Ints:
    """The ranges of these starts and sizes, end to end."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
