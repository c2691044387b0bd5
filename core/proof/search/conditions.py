"""Formulas over inputs and actions: how their numbers are read, and whether they hold exactly."""

from collections.abc import Callable
from fractions import Fraction

from core.actor.network import Squash
from core.arrays import Floats
from core.formula.logic import And, Atom, Formula, Or
from core.proof.search.rational import Interval, Point, atanh_between, tanh_between

TRUE, FALSE = And(()), Or(())
_ZERO = Fraction(0)


def rewritten(formula: Formula, change: Callable[[Atom], Formula]) -> Formula:
    """The formula with each atom changed, flattened, and with constant parts folded away."""
    if isinstance(formula, Atom):
        new = change(formula)
        if isinstance(new, Atom) and not any(new.weights):
            return TRUE if new.constant < 0 or (new.constant == 0 and not new.strict) else FALSE
        return new
    kind, decisive = type(formula), FALSE if isinstance(formula, And) else TRUE
    parts = [rewritten(part, change) for part in formula.parts]
    if decisive in parts:
        return decisive
    flat = [each for part in parts for each in (part.parts if isinstance(part, kind) else [part])]
    return flat[0] if len(flat) == 1 else kind(tuple(flat))


def sole_column(atom: Atom) -> int | None:
    columns = [column for column, weight in enumerate(atom.weights) if weight]
    return columns[0] if len(columns) == 1 else None


def as_stored(formula: Formula, inputs: int, squash: Squash) -> Formula:
    """A number compared with one variable means the nearest float, as box ends and limits do."""

    def snap(atom: Atom) -> Atom:
        column = sole_column(atom)
        if column is None:
            return atom
        threshold = -atom.constant / atom.weights[column]
        if abs(threshold) > 1e300:
            return atom
        stored = Fraction(float(threshold))
        if squash.kind == "tanh" and column >= inputs:
            scale, offset = (Fraction(p[column - inputs]) for p in (squash.scale, squash.offset))
            ends = (offset - scale, offset + scale)
            stored = next((end for end in ends if float(end) == stored), stored)
        return Atom(atom.weights, -stored * atom.weights[column], atom.strict)

    return rewritten(formula, snap)


def through_corners(formula: Formula, box: Floats) -> Formula:
    """A border that touches the box in decimals, as in V4 + V5 <= 1.6, touches its floats too."""

    def snap(atom: Atom) -> Atom:
        if any(atom.weights[len(box) :]):
            return atom
        terms = [(w, ends) for w, ends in zip(atom.weights, box.tolist(), strict=False) if w]
        for highest in (False, True):
            corner = [(w, ends[(w > 0) == highest]) for w, ends in terms]
            if sum(w * Fraction(repr(end)) for w, end in corner) == -atom.constant:
                stored = sum((w * Fraction(end) for w, end in corner), _ZERO)
                return Atom(atom.weights, -stored, atom.strict)
        return atom

    return rewritten(formula, snap)


def past_limits(formula: Formula, inputs: int, limits: Floats, rounding: float) -> Formula:
    """The formula over a tree's leaf values, which `predict` reads as the limit just past it."""

    def moved(atom: Atom) -> Atom:
        column = sole_column(atom)
        if column is None or column < inputs:
            return atom
        weight = atom.weights[column]
        # Strict or not, the border lies just above the threshold or just below it.
        above = (weight > 0) != atom.strict
        threshold, limit = -atom.constant / weight, float(limits[column - inputs, int(above)])
        far = limit + rounding if above else limit - rounding
        if threshold != limit:
            return atom
        return Atom(atom.weights, -weight * Fraction(far), atom.strict)

    return rewritten(formula, moved)


def actions_between(values: Point, squash: Squash) -> list[Interval]:
    """Each action exactly, or for tanh strictly between two very close numbers."""
    if squash.kind == "argmax":
        values = (Fraction(values.index(max(values))),)
    if squash.kind != "tanh":
        return [(value, value) for value in values]
    parts = zip(map(tanh_between, values), squash.scale, squash.offset, strict=True)
    return [
        (Fraction(offset) + Fraction(scale) * low, Fraction(offset) + Fraction(scale) * high)
        for (low, high), scale, offset in parts
    ]


def surely_holds(formula: Formula, variables: list[Interval]) -> bool:
    if not isinstance(formula, Atom):
        parts = (surely_holds(part, variables) for part in formula.parts)
        return all(parts) if isinstance(formula, And) else any(parts)
    terms = [(w, ends) for w, ends in zip(formula.weights, variables, strict=True) if w]
    most = formula.constant + sum(w * ends[w > 0] for w, ends in terms)
    reached = all(low == high for _, (low, high) in terms)
    return most < 0 if formula.strict and reached else most <= 0


def on_values(formula: Formula, inputs: int, width: int, squash: Squash) -> Formula:
    """A formula that holds wherever this one does, over inputs, values and tanh of the values.

    The two differ only where a threshold passes through atanh, which is rounded outward.
    """
    if squash.kind == "tanh":
        return rewritten(formula, lambda atom: _through_tanh(atom, inputs, squash))
    if squash.kind == "none":
        return rewritten(formula, lambda atom: atom)

    def chosen(index: int) -> Formula:
        def fixed(atom: Atom) -> Atom:
            constant = atom.constant + atom.weights[inputs] * index
            return Atom(atom.weights[:inputs] + (_ZERO,) * width, constant, atom.strict)

        def beats(other: int) -> Atom:
            signs = (Fraction((k == other) - (k == index)) for k in range(width))
            return Atom((*(_ZERO,) * inputs, *signs), _ZERO, strict=other < index)

        return And((rewritten(formula, fixed), *(beats(k) for k in range(width) if k != index)))

    return rewritten(Or(tuple(map(chosen, range(width)))), lambda atom: atom)


def _through_tanh(atom: Atom, inputs: int, squash: Squash) -> Formula:
    actions = atom.weights[inputs:]
    constant = atom.constant + sum(
        w * Fraction(offset) for w, offset in zip(actions, squash.offset, strict=True)
    )
    scaled = tuple(w * Fraction(scale) for w, scale in zip(actions, squash.scale, strict=True))
    zeros, column = (_ZERO,) * len(actions), sole_column(atom)
    if column is None or column < inputs:
        return Atom(atom.weights[:inputs] + zeros + scaled, constant, atom.strict)
    size = sum(map(abs, scaled))
    level = -constant / size
    if abs(level) >= 1:
        return TRUE if level > 0 else FALSE
    signs = tuple(weight / size for weight in scaled)
    return Atom(atom.weights[:inputs] + signs + zeros, -atanh_between(level)[1], atom.strict)
