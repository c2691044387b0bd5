"""Piecewise linear quantities, as nested maxima and minima of exact linear terms."""

from dataclasses import dataclass
from fractions import Fraction

from core.formula.logic import And, Atom, Formula, Or


@dataclass(frozen=True)
class Linear:
    """row · (variables, 1)."""

    row: tuple[Fraction, ...]


@dataclass(frozen=True)
class Extreme:
    """The largest of its parts, or the smallest."""

    largest: bool
    parts: tuple["Quantity", ...]


Quantity = Linear | Extreme


def terms(quantity: Quantity) -> list[Linear]:
    if isinstance(quantity, Linear):
        return [quantity]
    return [term for part in quantity.parts for term in terms(part)]


def constant_of(quantity: Quantity) -> Fraction | None:
    """The quantity's value, if it depends on no variable."""
    if isinstance(quantity, Linear):
        return None if any(quantity.row[:-1]) else quantity.row[-1]
    values = [value for value in map(constant_of, quantity.parts) if value is not None]
    if len(values) < len(quantity.parts):
        return None
    return max(values) if quantity.largest else min(values)


def scaled(quantity: Quantity, factor: Fraction | int) -> Quantity:
    if isinstance(quantity, Linear):
        return Linear(tuple(factor * entry if entry else entry for entry in quantity.row))
    parts = tuple(scaled(part, factor) for part in quantity.parts)
    return Extreme(quantity.largest == (factor >= 0), parts)


def added(left: Quantity, right: Quantity) -> Quantity:
    """The sum, which has as many terms as the product of the two counts."""
    if isinstance(left, Extreme):
        return Extreme(left.largest, tuple(added(part, right) for part in left.parts))
    if isinstance(right, Extreme):
        return added(right, left)
    return Linear(tuple(a + b if b else a for a, b in zip(left.row, right.row, strict=True)))


def joined(kind: type[And] | type[Or], parts: list[Formula]) -> Formula:
    """An And or Or of the parts, flattened and without repeats."""
    flat = [each for part in parts for each in (part.parts if isinstance(part, kind) else [part])]
    unique = tuple(dict.fromkeys(flat))
    return unique[0] if len(unique) == 1 else kind(unique)


def below_zero(quantity: Quantity, strict: bool) -> Formula:
    """quantity <= 0, or < 0. A maximum becomes an And, so convex forms stay conjunctions."""
    if isinstance(quantity, Extreme):
        parts = [below_zero(part, strict) for part in quantity.parts]
        return joined(And if quantity.largest else Or, parts)
    value = constant_of(quantity)
    if value is None:
        return Atom(quantity.row[:-1], quantity.row[-1], strict)
    return And(()) if value < 0 or (value == 0 and not strict) else Or(())
