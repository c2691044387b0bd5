"""Parses a typed condition into its normal form. The text is never evaluated."""

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from fractions import Fraction
from typing import Protocol

from core.formula.logic import And, Formula, Or, negate
from core.formula.piecewise import (
    Extreme,
    Linear,
    Quantity,
    added,
    below_zero,
    constant_of,
    joined,
    scaled,
    terms,
)
from core.formula.tokens import KEYWORDS, FormulaError, Token, tokenize

MAX_NESTING = 24
MAX_TERMS = 512
MAX_WORK = 8 * MAX_TERMS
MAX_DIGITS = 100

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_FUNCTIONS = ("abs", "min", "max")
_CLOSING = {"(": ")", "[": "]"}

Value = Quantity | Formula


class Named(Protocol):
    """What a formula needs of a `Signature`."""

    @property
    def inputs(self) -> Sequence[object]: ...

    @property
    def names(self) -> list[str]: ...


def parse(text: str, signature: Named) -> Formula:
    """The condition over the signature's inputs and then its outputs.

    A comparison without variables becomes the empty And (true) or the empty Or (false).
    """
    return _Parser(text, signature).whole()


class _Parser:
    """Recursive descent, with one method per level from the loosest binding to the tightest."""

    def __init__(self, text: str, signature: Named) -> None:
        self.text, self.tokens = text, tokenize(text)
        self.position = self.nesting = self.work = 0
        self.names, inputs = signature.names, len(signature.inputs)
        self.columns = {
            name: column
            for column, own in enumerate(self.names)
            for name in (own, f"obs_{column}" if column < inputs else f"act_{column - inputs}")
        }

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    def take(self, *wanted: str) -> Token | None:
        token = self.next
        if token.text.lower() not in wanted:
            return None
        self.position += 1
        return token

    def mistake(self, token: Token, problem: str) -> FormulaError:
        return FormulaError(self.text, token, problem)

    def nested(self, level: Callable[[], Value]) -> Value:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise self.mistake(self.next, f"it nests over {MAX_NESTING} levels deep; flatten it")
        value = level()
        self.nesting -= 1
        return value

    def condition(self, value: Value, token: Token) -> Formula:
        if isinstance(value, Quantity):
            raise self.mistake(token, "a quantity is not a condition; compare it, as in x <= 1.05")
        return value

    def quantity(self, value: Value, token: Token) -> Quantity:
        if not isinstance(value, Quantity):
            raise self.mistake(token, "this takes a quantity, not a condition")
        return value

    def whole(self) -> Formula:
        value = self.implication()
        if self.next.kind != "end":
            raise self.unexpected("the end")
        return self.condition(value, self.next)

    def unexpected(self, expected: str) -> FormulaError:
        token = self.next
        if token.text in _CLOSING.values():
            return self.mistake(token, "this bracket has no opening one to match")
        if token.text == ",":
            return self.mistake(token, "join conditions with the word and")
        if token.kind == "end":
            return self.mistake(token, f"{expected} is missing")
        advice = "write * to multiply, join conditions with and, and leave units out"
        return self.mistake(token, f"expected an operator or {expected}; {advice}")

    def implication(self) -> Value:
        value = self.series("or", Or, lambda: self.series("and", And, self.negation))
        if token := self.take("implies"):
            premise = self.condition(value, token)
            return joined(
                Or, [negate(premise), self.condition(self.nested(self.implication), token)]
            )
        return value

    def series(self, word: str, kind: type[And] | type[Or], level: Callable[[], Value]) -> Value:
        value = level()
        parts = []
        while token := self.take(word):
            parts.append(self.condition(value, token))
            value = self.condition(level(), token)
        return joined(kind, [*parts, self.condition(value, self.next)]) if parts else value

    def negation(self) -> Value:
        if token := self.take("not"):
            return negate(self.condition(self.nested(self.negation), token))
        return self.comparison()

    def comparison(self) -> Value:
        left = self.sum()
        links = []
        while token := self.take(*_COMPARISONS):
            right = self.sum()
            excess = self.combine(left, right, -1, token)
            strict = token.text in ("<", ">", "!=")
            sides = {"<": [1], ">": [-1]}.get(token.text[0], [1, -1])
            parts = [below_zero(scaled(excess, side), strict) for side in sides]
            links.append(joined(Or if token.text == "!=" else And, parts))
            left = right
        return joined(And, links) if links else left

    def sum(self) -> Value:
        value = self.product()
        while token := self.take("+", "-"):
            value = self.combine(value, self.product(), 1 if token.text == "+" else -1, token)
        return value

    def combine(self, left: Value, right: Value, sign: int, token: Token) -> Quantity:
        first, second = self.quantity(left, token), self.quantity(right, token)
        self.spend(len(terms(first)) * len(terms(second)), token)
        return self.in_range(added(first, scaled(second, sign)), token)

    def product(self) -> Value:
        value = self.signed()
        while token := self.take("*", "/"):
            left, right = self.quantity(value, token), self.quantity(self.signed(), token)
            if token.text == "*" and constant_of(right) is None:
                left, right = right, left
            factor = constant_of(right)
            if factor is None:
                raise self.mistake(token, "this is not linear; multiply and divide by numbers only")
            if token.text == "/" and factor == 0:
                raise self.mistake(token, "this divides by zero")
            self.spend(len(terms(left)), token)
            value = self.in_range(scaled(left, factor if token.text == "*" else 1 / factor), token)
        return value

    def signed(self) -> Value:
        if token := self.take("+", "-"):
            value = self.quantity(self.nested(self.signed), token)
            self.spend(len(terms(value)), token)
            return scaled(value, 1 if token.text == "+" else -1)
        return self.operand()

    def operand(self) -> Value:
        if opening := self.take(*_CLOSING):
            value = self.nested(self.implication)
            self.close(opening)
            return value
        token = self.next
        is_keyword = token.text.lower() in KEYWORDS and token.text not in self.columns
        if token.kind not in ("number", "name") or is_keyword:
            raise self.mistake(token, "expected a number, a name or an opening bracket")
        self.position += 1
        if token.kind == "number":
            return self.term(len(self.names), self.number(token))
        if token.text.lower() in _FUNCTIONS and (opening := self.take("(")):
            return self.call(token, opening)
        if token.text not in self.columns:
            raise self.mistake(token, self.advice_on_name(token.text))
        return self.term(self.columns[token.text], Fraction(1))

    def close(self, opening: Token) -> None:
        closing = _CLOSING[opening.text]
        if self.next.kind == "end":
            raise self.mistake(opening, f"this bracket is never closed; add {closing}")
        if not self.take(closing):
            raise self.unexpected(closing)

    def call(self, function: Token, opening: Token) -> Quantity:
        parts: list[Quantity] = []
        while not parts or self.take(","):
            parts.append(self.quantity(self.nested(self.implication), function))
        self.close(opening)
        name = function.text.lower()
        if (name == "abs") != (len(parts) == 1):
            count = "one value" if name == "abs" else "two or more values, with commas between"
            raise self.mistake(function, f"{name} takes {count}")
        if name == "abs":
            parts.append(scaled(parts[0], -1))
        value = Extreme(name != "min", tuple(parts))
        self.spend(len(terms(value)), function)
        constant = constant_of(value)
        return value if constant is None else self.term(len(self.names), constant)

    def term(self, column: int, value: Fraction) -> Linear:
        zero = (Fraction(0),)
        return Linear((*zero * column, value, *zero * (len(self.names) - column)))

    def number(self, token: Token) -> Fraction:
        digits, _, exponent = token.text.lower().partition("e")
        if len(token.text) > MAX_DIGITS or len(digits) + abs(int(exponent or 0)) > MAX_DIGITS:
            raise self.mistake(token, f"written out, a number may have {MAX_DIGITS} digits at most")
        return Fraction(token.text)

    def in_range(self, quantity: Quantity, token: Token) -> Quantity:
        """Keeps exact numbers cheap to work with, and within what a float can hold."""
        entries = (entry for term in terms(quantity) for entry in term.row if entry)
        if any(max(map(abs, entry.as_integer_ratio())).bit_length() > 900 for entry in entries):
            raise self.mistake(token, "the result has too many digits; use plainer numbers")
        return quantity

    def spend(self, count: int, token: Token) -> None:
        """Each abs, min or max in a sum multiplies its cases, so short text can explode."""
        self.work += count
        if count > MAX_TERMS or self.work > MAX_WORK:
            raise self.mistake(token, "it has too many cases; use fewer abs, min and max")

    def advice_on_name(self, name: str) -> str:
        if name.lower() in _FUNCTIONS:
            return f"{name} needs brackets, as in {name.lower()}(...)"
        if self.next.text == "(":
            return "the only functions are abs, min and max"
        by_lowercase = {known.lower(): known for known in self.columns}
        close = get_close_matches(name.lower(), by_lowercase, n=1, cutoff=0.5)
        guess = f" (did you mean {by_lowercase[close[0]]}?)" if close else ""
        listed = ", ".join(self.names[:12]) + ", …" * (len(self.names) > 12)
        return f"unknown name{guess}; the names are {listed}"
