"""A leaf's formula, printed as text or, through sympy, as LaTeX.

Text is written directly, since every card and report needs it and sympy takes long to load.
Expressions for sympy are built from symbols and numbers, never from text.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

DIGITS = 5


class Term(NamedTuple):
    """slope · (name − centre)."""

    slope: float
    name: str
    centre: int = 0


class Expression(NamedTuple):
    """constant + the terms; with a `tanh` of (scale, offset), offset + scale · tanh of that."""

    constant: float
    terms: tuple[Term, ...]
    tanh: tuple[float, float] | None = None

    @property
    def is_number(self) -> bool:
        return not self.terms and self.tanh is None


def affine(constant: float, terms: Sequence[Term], digits: int = DIGITS) -> Expression:
    """constant + the terms, kept in this order and around their centres."""
    kept = (term._replace(slope=_short(term.slope, digits)) for term in terms if term.slope)
    return Expression(_short(constant, digits), tuple(kept))


def squashed(value: Expression, scale: float, offset: float) -> Expression:
    """offset + scale · tanh(value)."""
    return value._replace(tanh=(_short(scale), _short(offset)))


def as_text(expression: Expression) -> str:
    factors = [
        (term.slope, f"({term.name} − {term.centre})" if term.centre else term.name)
        for term in expression.terms
    ]
    text = _sum(expression.constant, factors)
    if expression.tanh:
        scale, offset = expression.tanh
        text = _sum(offset, [(scale, f"tanh({text})")])
    return text


def as_latex(expression: Expression, typeset: Callable[[str], str]) -> str:
    """For math mode. `typeset` gives the LaTeX of an input's name."""
    from sympy import Add, Float, Integer, Mul, Symbol, latex, tanh

    def number(value: float) -> Any:
        return Integer(int(value)) if _is_whole(value) else Float(value)

    def total(constant: float, factors: list[tuple[float, Any]]) -> Any:
        parts = [
            each if weight == 1 and not each.is_Add else Mul(number(weight), each, evaluate=False)
            for weight, each in factors
        ]
        return Add(*[number(constant)] * bool(constant), *parts, evaluate=False)

    def around(term: Term) -> Any:
        symbol = Symbol(term.name)
        return Add(symbol, Integer(-term.centre), evaluate=False) if term.centre else symbol

    value = total(expression.constant, [(term.slope, around(term)) for term in expression.terms])
    if expression.tanh:
        scale, offset = expression.tanh
        value = total(offset, [(scale, tanh(value, evaluate=False))])
    names = {Symbol(term.name): typeset(term.name) for term in expression.terms}
    return str(latex(value, order="none", min=-6, max=9, symbol_names=names, mul_symbol="dot"))


def _short(value: float, digits: int = DIGITS) -> float:
    return float(f"{value:.{digits}g}")


def _is_whole(value: float) -> bool:
    return value.is_integer() and abs(value) < 1e9


def _size(value: float) -> str:
    if _is_whole(value) or 1e-5 <= abs(value) < 1e9:
        return np.format_float_positional(abs(value), trim="-")
    return np.format_float_scientific(abs(value), trim="0", exp_digits=1).replace("-", "−")


def _sum(constant: float, factors: list[tuple[float, str]]) -> str:
    parts = [(constant, _size(constant))] * bool(constant or not factors)
    parts += [(w, name if abs(w) == 1 else f"{_size(w)}·{name}") for w, name in factors]
    (lead, text), *others = parts
    return "−" * (lead < 0) + text + "".join(f" {'+−'[w < 0]} {each}" for w, each in others)
