"""Splits a typed formula into numbers, names and signs, and points at mistakes in it."""

import re
from typing import NamedTuple

from core.errors import InputError

MAX_CHARACTERS = 5000

_PASTED = str.maketrans(
    {"≤": "<=", "⩽": "<=", "≥": ">=", "⩾": ">=", "≠": "!=", "−": "-", "–": "-"}
    | {"×": "*", "·": "*", "⋅": "*", "∧": "and", "∨": "or", "¬": "not", "⇒": "implies"}
)
_TOKEN = re.compile(
    r"(?P<comma>[0-9]+,[0-9]+)"
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)"
    r"|(?P<sign>p\.u\.?|\*\*|&&|\|\||=>|=<|->|<>|[<>=!]=)"
    r"|(?P<name>[^\W\d]\w*)"
    r"|\S"
)
_GRAMMAR = {"+", "-", "*", "/", "(", ")", "[", "]", ",", "<", "<=", ">", ">=", "==", "!="}
KEYWORDS = {"and", "or", "not", "implies"}
_ADVICE = {
    sign: advice
    for signs, advice in {
        "=": "write == to compare two quantities",
        "=<": "write <=",
        "=>": "write >= to compare, or the word implies",
        "->": "write the word implies",
        "<>": "write !=",
        "& && ;": "join conditions with the word and",
        "||": "join conditions with the word or",
        "|": "write abs(...) for a magnitude, or join conditions with the word or",
        "! ~": "write the word not",
        "^ **": "powers are not linear; use + - * /, abs, min and max",
        "%": "write a plain number, such as 0.05 for 5 %",
        "±": "write a range as 0.95 <= x <= 1.05, or as abs(x - 1) <= 0.05",
        "p.u p.u.": "leave the unit out",
    }.items()
    for sign in signs.split()
}


class Token(NamedTuple):
    """`kind` is number, name, sign or end; `start` and `stop` give its place in the typed text."""

    kind: str
    text: str
    start: int
    stop: int


class FormulaError(InputError):
    """A mistake in a formula, at the characters from `start` up to `stop`."""

    def __init__(self, text: str, token: Token, problem: str) -> None:
        self.start, self.stop = token.start, token.stop
        first, last = max(token.start - 40, 0), token.start + 40
        excerpt = "…" * (first > 0) + " ".join(text[first:last].split()) + "…" * (last < len(text))
        typed = text[token.start : token.stop][:30]
        place = f"{typed!r} (character {token.start + 1})" if typed else "the end"
        super().__init__(f"In {excerpt!r}, at {place}: {problem}.")


def tokenize(text: str) -> list[Token]:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The formula has {len(text):,} characters; keep to {MAX_CHARACTERS:,}.")
    if not text.strip():
        raise InputError("The formula is empty; write a comparison, such as obs_0 <= 1.05.")
    tokens = []
    for match in _TOKEN.finditer(text):
        token = Token(match.lastgroup or "sign", match[0].translate(_PASTED), *match.span())
        if token.kind == "comma":
            # Inside min(...) or max(...) this could be one number or two, so it is never guessed.
            advice = f"write {token.text[:30].replace(',', '.')} with a decimal point"
            raise FormulaError(text, token, f"{advice}, or a space after a comma between values")
        if token.kind == "sign" and token.text not in _GRAMMAR | KEYWORDS:
            advice = _ADVICE.get(token.text, "this sign has no meaning in a formula")
            raise FormulaError(text, token, advice)
        tokens.append(token)
    return [*tokens, Token("end", "", len(text), len(text))]
