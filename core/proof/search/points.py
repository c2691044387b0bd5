"""The question "is there an input that breaks the requirement?"."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from core.arrays import Floats
from core.formula.logic import And, Atom, Formula, atoms
from core.proof.search.boxes import Boxes, Enclosure, Model
from core.proof.search.branching import CLOSE, Budget, Unbuilt, Witness
from core.proof.search.conditions import on_values, rewritten
from core.proof.search.rational import Point, Script, Undecided, exactly
from core.proof.search.target import Remains, Target

_RETREATS = np.array([0, 1e-15, 1e-13, 1e-11, 1e-9, 1e-7, 1e-4, 0.1, 0.5])


class Gauge:
    """How deep points lie in a formula's set, in floating point. It only ever guides the search.

    Atoms that are not `measured` count as plainly true or false.
    """

    def __init__(self, formula: Formula, measured: list[Atom]) -> None:
        self.formula, graded = formula, set(map(id, measured))
        self.rows = {id(atom): (atom.row, id(atom) in graded) for atom in atoms(formula)}

    def depth(self, variables: Floats, formula: Formula | None = None) -> Floats:
        formula = formula or self.formula
        if isinstance(formula, Atom):
            row, graded = self.rows[id(formula)]
            depth = -(variables @ row[:-1] + row[-1])
            met = depth > 0 if formula.strict else depth >= 0
            return depth if graded else np.where(met, np.inf, -np.inf)
        every = isinstance(formula, And)
        depth = np.full(len(variables), np.inf if every else -np.inf)
        for part in formula.parts:
            depth = (np.minimum if every else np.maximum)(depth, self.depth(variables, part))
        return depth

    def branch(self, variables: Floats, formula: Formula) -> list[tuple[Floats, bool]]:
        """The atoms of the conjunction that one point meets best."""
        if isinstance(formula, Atom):
            return [self.rows[id(formula)]]
        parts = formula.parts
        if parts and not isinstance(formula, And):
            parts = (max(parts, key=lambda part: self.depth(variables, part)[0]),)
        return [row for part in parts for row in self.branch(variables, part)]


def solve_piece(
    script: Script, extra: str, leaves: list[str], wanted: list[str], budget: Budget
) -> Point | None:
    """A solution outside open branches; raises Unbuilt where only those hold one."""
    found = budget.solver.solve(script, extra, wanted + leaves, budget.piece)
    if found is not None and min(found[len(wanted) :]) < 0:
        built = " ".join(f"(>= {leaf} 0.0)" for leaf in leaves)
        found = budget.solver.solve(script, f"(and {extra} {built})", wanted, budget.piece)
        if found is None:
            raise Unbuilt
    return found and found[: len(wanted)]


class PointQuestion:
    """The excess is how far `bad`'s comparisons of actions are passed, in the action's unit."""

    def __init__(self, model: Model, box: Floats, given: Formula, bad: Formula) -> None:
        self.model, self.box, self.given = model, box, given
        self.few_kinks, self.close_kinks = model.few_kinks, max(model.few_kinks, 8)
        inputs = len(box)
        self.first = inputs * any(any(atom.weights[inputs:]) for atom in atoms(bad))
        self.bad = rewritten(bad, self._normalised)
        whole: Formula = And((given, self.bad))
        self.graded = model.squash.kind != "argmax"
        if self.graded:
            measured = [atom for atom in atoms(self.bad) if any(atom.weights[self.first :])]
        else:
            whole = on_values(whole, inputs, model.width, model.squash)
            measured = [atom for atom in atoms(whole) if any(atom.weights[inputs:])]
        self.gauge = Gauge(whole, measured)
        self.set_level(0.0)

    def _normalised(self, atom: Atom) -> Atom:
        size = max(map(abs, atom.weights[self.first :])) or Fraction(1)
        return Atom(tuple(w / size for w in atom.weights), atom.constant / size, atom.strict)

    def set_level(self, level: float) -> None:
        def shifted(atom: Atom) -> Atom:
            shift = Fraction(level) * any(atom.weights[self.first :])
            return Atom(atom.weights, atom.constant + shift, atom.strict)

        self.level = level
        formula = And((self.given, rewritten(self.bad, shifted)))
        self.target = Target(self.model, len(self.box), formula)

    def remains(self, bounds: Enclosure, boxes: Boxes) -> Remains:
        return self.target.remains(bounds, boxes)

    def _variables(self, points: Floats) -> Floats:
        values = self.model.values(points)
        return np.hstack([points, self.model.squash.apply(values) if self.graded else values])

    def _excess(self, points: Floats) -> Floats:
        variables = self._variables(points)
        return np.where(np.isnan(variables).any(axis=1), -np.inf, self.gauge.depth(variables))

    def _replayed(self, point: Point) -> Witness | None:
        inside = all(a <= x <= b for x, (a, b) in zip(point, self.box.tolist(), strict=True))
        actions = self.target.replay(point) if inside else None
        if actions is None:
            return None
        action = tuple(float(low) for low, _ in actions)
        excess = 0.0
        if self.graded:
            excess = self.gauge.depth(np.array([[*point, *action]], dtype=float), self.bad)[0]
        return Witness((point,), (action,), max(float(excess), self.level))

    def attack(self, points: Floats) -> tuple[Witness | None, Floats]:
        scores = self._excess(points) - self.level
        tries = (
            self._replayed(exactly(points[i])) for i in np.argsort(-scores)[:2] if scores[i] >= 0
        )
        return next(filter(None, tries), None), scores

    def _nearby(self, point: Point) -> Iterator[Point]:
        """Floats first, since users can replay those."""
        near = np.array(point, dtype=float)
        yield exactly(near)
        steps = np.random.default_rng(0).integers(-2, 3, (12, len(near))) * np.spacing(near)
        yield from map(exactly, near + steps)
        yield point

    def settle(self, bounds: Enclosure, index: int, box: Boxes, budget: Budget) -> Witness | None:
        script = Script()
        inputs = list(map(script.between, box.low[0].tolist(), box.high[0].tolist()))
        _, leaf = self.target.encode(bounds, index, script, inputs)
        point = solve_piece(script, "true", [leaf], inputs, budget)
        if point is None:
            return None
        if self._replayed(point):
            return next(filter(None, map(self._replayed, self._nearby(point))))
        raise Undecided

    def improved(self, witness: Witness) -> Witness:
        """Climb to the worst corner of the witness' linear region."""
        from scipy.optimize import linprog

        start = np.array(witness.points[0], dtype=float)
        variables = self._variables(start[None])
        if np.isnan(variables).any() or not np.isfinite(witness.excess):
            return witness
        forms, walls = self.model.region(start)
        if self.target.tanh:
            rates = self.model.squash.scale * (1 - np.tanh(forms @ [*start, 1.0]) ** 2)
            forms = forms * rates[:, None]
            forms[:, -1] = variables[0, len(start) :] - forms[:, :-1] @ start
        unit = np.eye(len(start) + 1)
        lifted = np.concatenate([unit[:-1], forms, unit[-1:]])
        branch = self.gauge.branch(variables, self.gauge.formula)
        rows = np.array([*walls, *(row @ lifted for row, _ in branch)]).reshape(-1, len(unit))
        graded = np.array([False] * len(walls) + [measured for _, measured in branch])
        matrix, bounds = np.column_stack([rows[:, :-1], graded]), [*self.box, (None, None)]
        with suppress(ValueError):
            corner = linprog(-unit[-1], matrix, -rows[:, -1], bounds=bounds).x
            if corner is not None:
                points = np.clip(
                    corner[:-1] + np.outer(_RETREATS, start - corner[:-1]), *self.box.T
                )
                scores = self._excess(points)
                for row in np.argsort(-scores, kind="stable")[:4]:
                    better = scores[row] > witness.excess + CLOSE**2
                    if better and (found := self._replayed(exactly(points[row]))):
                        return max(witness, found, key=lambda each: each.excess)
        return witness
