"""Exact numbers: enclosures of tanh and its inverse, and linear terms as SMT-LIB text."""

from collections.abc import Iterable, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from math import inf, nextafter

Point = tuple[Fraction, ...]
Interval = tuple[Fraction, Fraction]

_DECIMALS = Context(prec=60)  # its exp and ln are correctly rounded
_DOUBT = Fraction(1, 10**45)
_FLAT = 1000


def exactly(values: Iterable[float]) -> Point:
    return tuple(Fraction(float(value)) for value in values)


def float_above(value: Fraction) -> float:
    near = float(value)
    return near if near >= value else nextafter(near, inf)


def _decimal(value: Fraction) -> Decimal:
    return _DECIMALS.divide(value.numerator, value.denominator)


def tanh_between(value: Fraction) -> Interval:
    """tanh(value) lies strictly between the two numbers, unless they are equal."""
    if value == 0:
        return value, value
    decay = Fraction(_DECIMALS.exp(_decimal(-2 * min(abs(value), Fraction(_FLAT)))))
    most, least = decay * (1 + _DOUBT), decay * (1 - _DOUBT) * (abs(value) < _FLAT)
    low, high = (1 - most) / (1 + most), (1 - least) / (1 + least)
    return (low, high) if value > 0 else (-high, -low)


def atanh_between(level: Fraction) -> Interval:
    if level == 0:
        return level, level
    value = Fraction(_DECIMALS.ln(_decimal((1 + level) / (1 - level)))) / 2
    return value - _DOUBT, value + _DOUBT


def number(value: Fraction | float) -> str:
    top, bottom = value.as_integer_ratio()
    text = f"(/ {abs(top)}.0 {bottom}.0)"
    return f"(- {text})" if top < 0 else text


def linear(row: Iterable[Fraction | float], names: Sequence[str]) -> str:
    """row · (names, 1)."""
    *weights, constant = row
    terms = [f"(* {number(w)} {name})" for w, name in zip(weights, names, strict=True) if w]
    return f"(+ 0.0 {number(constant)} {' '.join(terms)})"


class Script:
    """Variables and assertions for Z3: numbers and generated names, never a user's text."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def variable(self, term: str = "") -> str:
        name = f"r{len(self.lines)}"
        self.lines.append(
            f"(define-fun {name} () Real {term})" if term else f"(declare-const {name} Real)"
        )
        return name

    def between(self, low: float, high: float) -> str:
        name = self.variable()
        self.require(f"(<= {number(low)} {name} {number(high)})")
        return name

    def require(self, condition: str) -> None:
        self.lines.append(f"(assert {condition})")


class Undecided(Exception):
    """Z3 ran out of time."""


class Solver:
    """Z3, loaded on first use. Each has its own context, so checks may run in threads."""

    def __init__(self) -> None:
        self.context = None

    def solve(self, script: Script, extra: str, wanted: list[str], seconds: float) -> Point | None:
        """The wanted variables in a solution, or None where there is provably none."""
        import z3

        self.context = self.context or z3.Context()
        solver = z3.SimpleSolver(ctx=self.context)
        solver.set(timeout=max(int(seconds * 1000), 1))
        solver.from_string("\n".join([*script.lines, f"(assert {extra})"]))
        answer = solver.check()
        if answer == z3.unsat:
            return None
        if answer != z3.sat:
            raise Undecided
        model = solver.model()
        return tuple(model.eval(z3.Real(name, self.context), True).as_fraction() for name in wanted)
