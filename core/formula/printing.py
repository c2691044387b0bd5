"""A leaf's formula as a sympy expression, printed as text or LaTeX.

Expressions are built from symbols and numbers, never from text. Importing this module loads sympy,
so import it where it is first needed.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sympy import Add, Expr, Float, Integer, Mul, Symbol, latex, tanh
from sympy.printing.str import StrPrinter

DIGITS = 5


class Term(NamedTuple):
    """slope · (name − centre)."""

    slope: float
    name: str
    centre: int = 0


def affine(constant: float, terms: Sequence[Term], digits: int = DIGITS) -> Expr:
    """constant + the terms, kept in this order and around their centres."""
    parts = [
        _times(_number(term.slope, digits), _around(term.name, term.centre))
        for term in terms
        if term.slope
    ]
    return _plus(_number(constant, digits), parts)


def squashed(value: Expr, scale: float, offset: float) -> Expr:
    """offset + scale · tanh(value)."""
    return _plus(_number(offset), [_times(_number(scale), tanh(value, evaluate=False))])


def as_text(expression: Expr) -> str:
    printer = StrPrinter({"order": "none", "full_prec": False, "min": -6, "max": 9})
    return str(printer.doprint(expression)).replace("*", "·").replace("-", "−")


def as_latex(expression: Expr) -> str:
    return str(latex(expression, order="none", min=-6, max=9))


def _number(value: float, digits: int = DIGITS) -> Expr:
    short = float(f"{value:.{digits}g}")
    return Integer(int(short)) if short.is_integer() and abs(short) < 1e9 else Float(short)


def _around(name: str, centre: int) -> Expr:
    return Add(Symbol(name), Integer(-centre), evaluate=False) if centre else Symbol(name)


def _times(coefficient: Expr, expression: Expr) -> Expr:
    if coefficient == 1 and not expression.is_Add:
        return expression
    return Mul(coefficient, expression, evaluate=False)


def _plus(constant: Expr, parts: list[Expr]) -> Expr:
    return Add(*[constant] * bool(constant), *parts, evaluate=False)
