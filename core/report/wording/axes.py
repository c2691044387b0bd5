"""The quantities that a sentence can give thresholds on: the mean voltage, or one input."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.arrays import Bools, Floats
from core.report.wording.landscape import Landscape
from core.report.wording.names import input_unit, near_one
from core.report.wording.numbers import decimals_for, fixed, round_down, round_up, with_unit
from core.tree.model import Tree
from core.tree.regions import Plane, regions


class Ends(NamedTuple):
    """Something holds everywhere below one threshold, and something above another; or None."""

    below: float | None
    above: float | None


@dataclass(frozen=True, eq=False)
class Axis:
    """direction · x, which runs from `low` to `high` over the landscape."""

    landscape: Landscape
    direction: Floats
    name: str
    unit: str
    is_voltage: bool
    low: float
    high: float

    @property
    def is_mean(self) -> bool:
        return bool(np.count_nonzero(self.direction) > 1)

    @property
    def decimals(self) -> int:
        return max(decimals_for(self.high - self.low), 3 if self.unit == "p.u." else 0)

    def text(self, value: float, unit: bool = True) -> str:
        return with_unit(fixed(value, self.decimals), self.unit if unit else "")

    def between(self, start: float, stop: float) -> str:
        return f"between {self.text(start, unit=False)} and {self.text(stop)}"

    def covered(self, ends: Ends) -> float:
        """The share of the axis that lies beyond these ends."""
        start = self.low if ends.below is None else ends.below
        stop = self.high if ends.above is None else ends.above
        return 1 - (stop - start) / (self.high - self.low)

    def extent(self, level: float, above: bool) -> tuple[float, float]:
        return self.landscape.extent(self.direction, level, above)

    def outside(self, *extents: tuple[float, float]) -> Ends:
        """The ends of the axis that all these extents leave free, rounded to stay free."""
        first, last = min(each[0] for each in extents), max(each[1] for each in extents)
        if first > last:
            return Ends(None, None)
        below, above = round_down(first, self.decimals), round_up(last, self.decimals)
        margin = 1e-6 * (self.high - self.low)
        return Ends(
            below if below > self.low + margin else None,
            above if above < self.high - margin else None,
        )

    def always(self, level: float, above: bool) -> Ends:
        """The ends of the axis where the action is always at or above the level, or at or below."""
        first, last = self.extent(level, not above)
        if self.landscape.has_holes:
            # A threshold beyond a hole would be true, but would seem to speak of the hole too.
            start, stop = self.extent(level, above)
            if start > stop or first > last:
                return Ends(None, None)
            first, last = min(first, stop), max(last, start)
        return self.outside((first, last))


def thresholds(axis: Axis, verbs: tuple[str, str], ends: Ends, named: bool = True) -> str:
    """As in: injects wherever V4 is below 0.98 p.u. and absorbs above 1.02 p.u."""
    claims: list[str] = []
    for verb, side, end in zip(verbs, ("below", "above"), ends, strict=True):
        if end is not None:
            where = f"wherever {axis.name} is " if named and not claims else ""
            repeated = claims and verbs[0] == verbs[1]
            claims.append(f"{'' if repeated else verb + ' '}{where}{side} {axis.text(end)}")
    return " and ".join(claims)


def voltage_inputs(tree: Tree) -> Bools:
    """The inputs to average: the voltages, or if none is known, those that look like them."""
    known = np.array([each.kind == "voltage" for each in tree.signature.inputs])
    return near_one(tree) & known if known.any() else near_one(tree)


def axis_on(landscape: Landscape, inputs: Bools) -> Axis | None:
    """The mean of these inputs, or None where it cannot vary."""
    if not inputs.any() or not len(landscape.points):
        return None
    direction = inputs / inputs.sum()
    positions = landscape.positions(direction)
    low, high = float(positions.min()), float(positions.max())
    if high - low <= 1e-12 * abs(high):
        return None
    signals = [landscape.tree.signature.inputs[i] for i in np.flatnonzero(inputs)]
    is_voltage = signals[0].kind == "voltage"
    if len(signals) == 1:
        name = input_phrase(landscape.tree, int(inputs.argmax()))
    elif is_voltage:
        name = "the mean voltage"
    else:
        own = ", ".join(each.name for each in signals)
        name = "the mean input" if inputs.all() else f"the mean of {own}"
    return Axis(landscape, direction, name, input_unit(signals[0]), is_voltage, low, high)


def input_phrase(tree: Tree, index: int) -> str:
    """An input's name within a sentence."""
    signal = tree.signature.inputs[index]
    if signal.label in ("", signal.name):
        return signal.name
    return f"{signal.name} ({signal.label})"


def equal_voltages(tree: Tree, output: int) -> Axis | None:
    """The voltage on the part of the domain where all voltages are equal, whatever else is."""
    box, voltages = tree.domain.box, voltage_inputs(tree)
    others = np.flatnonzero(~voltages & (box[:, 1] > box[:, 0]))
    if voltages.sum() < 2 or len(others) > 1:
        return None
    shared = box[voltages, 0].max(), box[voltages, 1].min()
    if shared[0] >= shared[1]:
        return None
    directions = np.vstack([voltages, np.eye(len(box))[others]])
    origin = np.where(directions.any(axis=0), 0.0, box[:, 0])
    cells = regions(tree, Plane(origin, directions, np.vstack([shared, box[others]])))
    return axis_on(Landscape(tree, output, cells), voltages)


def candidate_axes(landscape: Landscape, strengths: Floats, most: int = 2) -> list[Axis]:
    """The mean voltage, and then the strongest single inputs."""
    voltages = voltage_inputs(landscape.tree)
    singles = np.eye(len(voltages), dtype=bool)[np.argsort(-strengths, kind="stable")[:most]]
    choices = [voltages, *(each for each in singles if (each != voltages).any())]
    return [axis for inputs in choices if (axis := axis_on(landscape, inputs))]
