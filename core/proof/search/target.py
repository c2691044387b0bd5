"""The set that a search looks for, and how bounds rule it out of a box."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.formula.logic import And, Atom, Formula, atoms
from core.proof.search.boxes import EPSILON, Boxes, Enclosure, Model, lowest
from core.proof.search.conditions import actions_between, on_values, sole_column, surely_holds
from core.proof.search.rational import Interval, Point, Script, float_above, linear
from core.proof.search.relaxation import relax_tanh


@dataclass(frozen=True)
class Remains:
    """Per part of an enclosure, the box in which the target may still lie.

    `atom` is the one nearest to ruling the part out, `lower` its bound and `line` its line.
    """

    possible: Bools
    low: Floats
    high: Floats
    lower: Floats
    atom: Ints
    line: Floats


class Target:
    def __init__(self, model: Model, inputs: int, formula: Formula) -> None:
        self.model, self.inputs, self.formula = model, inputs, formula
        self.tanh = model.squash.kind == "tanh"
        self.loose = on_values(formula, inputs, model.width, model.squash)
        self.atoms = list({id(atom): atom for atom in atoms(self.loose)}.values())
        self.places = {id(atom): place for place, atom in enumerate(self.atoms)}
        self.values = slice(inputs, inputs + model.width)
        self.rows = np.zeros((len(self.atoms) + 1, inputs + model.width * (1 + self.tanh) + 1))
        self.thresholds: dict[int, tuple[int, bool, float]] = {}
        for place, atom in enumerate(self.atoms):
            size = max(map(abs, atom.weights))
            # Far beyond any value that the bounds accept, so the cap changes no outcome.
            constant = max(min(atom.constant / size, Fraction(10**290)), -Fraction(10**290))
            self.rows[place] = [*(weight / size for weight in atom.weights), constant]
            if (column := sole_column(atom)) is not None:
                self.thresholds[place] = column, atom.weights[column] > 0, float_above(-constant)
        self.on_actions = np.asarray(self.rows[:, inputs:-1].any(axis=1))
        self.curved = bool(self.rows[:, self.values.stop : -1].any())

    def replay(self, point: Point) -> list[Interval] | None:
        """The actions at a point that is certainly in the target, by exact arithmetic."""
        values = self.model.exact_values(point)
        if values is None:
            return None
        actions = actions_between(values, self.model.squash)
        return actions if surely_holds(self.formula, [(x, x) for x in point] + actions) else None

    def _lines(self, bounds: Enclosure, boxes: Boxes) -> Floats:
        """Per atom and part, a line over the inputs that stays below the atom's left side."""
        count, acting = len(bounds.owners), np.flatnonzero(self.on_actions)
        lines = np.repeat(self.rows[:, None, [*range(self.inputs), -1]], count, axis=1)
        rows, parts = (
            np.repeat(self.rows[acting], count, axis=0),
            np.tile(range(count), len(acting)),
        )
        parts, weights, offset = parts.astype(np.int64), rows[:, self.values], np.zeros(len(rows))
        if self.curved:
            relaxation = relax_tanh(bounds.low, bounds.high)
            pulled, offset = relaxation.pull_back(rows[:, self.values.stop : -1], parts)
            weights = weights + pulled  # an atom has values or their tanh, never both
        below = bounds.lines(weights, parts)
        below[:, -1] += offset
        below = below.reshape(len(acting), count, self.inputs + 1)
        reach = np.column_stack([np.maximum(-boxes.low, boxes.high), np.ones(len(boxes))])
        size = np.abs(lines)
        size[acting] += np.abs(below)
        lines[acting] += below
        lines[..., -1] -= (size * reach[bounds.owners]).sum(axis=2) * 4 * EPSILON
        return lines

    def remains(self, bounds: Enclosure, boxes: Boxes) -> Remains:
        lines, parts = self._lines(bounds, boxes), np.arange(len(bounds.owners))
        ends = bounds.low, bounds.high

        def narrow(formula: Formula, low: Floats, high: Floats) -> tuple:
            if isinstance(formula, Atom):
                place = self.places[id(formula)]
                *box, lower = self._narrow(place, lines[place], ends, low, high)
                focus = lower if self.on_actions[place] else np.full(len(parts), -np.inf)
                return *box, focus, np.full(len(parts), place)
            every = isinstance(formula, And)
            possible, atom = np.full(len(parts), every), np.full(len(parts), -1)
            lower = np.full(len(parts), -np.inf if every else np.inf)
            hull = high, low
            for part in formula.parts:
                may, least, most, bound, place = narrow(part, low, high)
                if every:
                    possible, low, high, better = possible & may, least, most, bound > lower
                else:
                    possible, better, kept = possible | may, may & (bound < lower), may[:, None]
                    hull = (
                        np.where(kept, np.minimum(hull[0], least), hull[0]),
                        np.where(kept, np.maximum(hull[1], most), hull[1]),
                    )
                lower, atom = np.where(better, bound, lower), np.where(better, place, atom)
            if not every:
                low = np.where(possible[:, None], hull[0], low)
                high = np.where(possible[:, None], hull[1], high)
            return possible, low, high, lower, atom

        first = narrow(self.loose, boxes.low[bounds.owners], boxes.high[bounds.owners])
        possible, low, high, lower, atom = first
        if len(self.atoms) > 1 and possible.any():
            possible, low, high, lower, atom = narrow(self.loose, low, high)
        return Remains(possible & first[0], low, high, lower, atom, lines[atom, parts])

    def _narrow(
        self, place: int, line: Floats, ends: tuple[Floats, Floats], low: Floats, high: Floats
    ) -> tuple[Bools, Floats, Floats, Floats]:
        """Whether one atom can hold in each box, a smaller box where it can, and its bound."""
        possible, lower = np.ones(len(low), dtype=bool), np.zeros(len(low))
        column, rising, limit = self.thresholds.get(place, (-1, True, 0.0))
        if 0 <= column < self.values.stop:  # compared without any rounding
            least, most = (low, high) if column < self.inputs else ends
            index = column if column < self.inputs else column - self.inputs
            value = least[:, index] if rising else -most[:, index]
            possible = value < limit if self.atoms[place].strict else value <= limit
            if column < self.inputs:
                low, high = low.copy(), high.copy()
                cut = np.clip(limit if rising else -limit, low[:, index], high[:, index])
                (high if rising else low)[:, index] = cut
                return possible, low, high, lower
        lower, slopes = lowest(line, low, high), line[:, :-1]
        step = np.maximum(-lower, 0.0)[:, None] / np.maximum(np.abs(slopes), 1e-100)
        step[np.abs(slopes) < 1e-100] = np.inf
        step += (step + np.maximum(-low, high)) * 4 * EPSILON
        least = np.where(slopes < 0, np.maximum(low, high - step), low)
        most = np.where(slopes > 0, np.minimum(high, low + step), high)
        return possible & (lower <= 0), least, most, lower

    def encode(
        self, bounds: Enclosure, box: int, script: Script, inputs: list[str]
    ) -> tuple[list[str], str]:
        """Require that `inputs` may be in the target. Returns the values and the leaf there."""
        values, leaf = bounds.encode(box, script, inputs)
        names = inputs + values
        if self.tanh:
            own = bounds.owners == box
            lines = relax_tanh(
                bounds.low[own].min(axis=0)[None], bounds.high[own].max(axis=0)[None]
            )
            for value, line in zip(values, np.concatenate(lines).T.tolist(), strict=True):
                names.append(curve := script.variable())
                script.require(
                    f"(<= {linear(line[:2], [value])} {curve} {linear(line[2:], [value])})"
                )
                script.require(f"(< (- 1.0) {curve} 1.0)")
                script.require(f"(or (< 0.0 {curve} {value}) (< {value} {curve} 0.0) "
                               f"(= {value} {curve} 0.0))")  # fmt: skip
        script.require(as_smt(self.loose, names))
        return values, leaf


def as_smt(formula: Formula, names: list[str]) -> str:
    if isinstance(formula, Atom):
        side = linear((*formula.weights, formula.constant), names)
        return f"({'<' if formula.strict else '<='} {side} 0.0)"
    parts = " ".join(as_smt(part, names) for part in formula.parts)
    return f"(and true {parts})" if isinstance(formula, And) else f"(or false {parts})"
