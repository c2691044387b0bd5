"""Reads VNN-LIB: linear assertions over X_i and Y_j that describe what must not happen."""

import re
from fractions import Fraction
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from core.arrays import Floats
from core.errors import InputError
from core.formula.logic import And, Atom, Formula, Or, atoms, conjuncts, negate
from core.formula.piecewise import Linear, Quantity, added, below_zero, constant_of, scaled

MAX_BYTES = 2_000_000
MAX_NESTING = 32
MAX_CASES = 1000

_NUMBER = re.compile(r"[-+]?([0-9]{1,50}\.?[0-9]{0,50}|\.[0-9]{1,50})([eE][-+]?0?[0-9]{1,2})?")
_COMPARISONS = {"<=": [1], "<": [1], ">=": [-1], ">": [-1], "=": [1, -1]}


class Unsafe(NamedTuple):
    """The property is broken by any input in `box` at which `formula` holds."""

    box: Floats
    formula: Formula


def parse_vnnlib(text: str, inputs: int, outputs: int) -> list[Unsafe]:
    """One entry per input box that is not empty. Its ends are the floats nearest to the file's."""
    names = [f"X_{i}" for i in range(inputs)] + [f"Y_{j}" for j in range(outputs)]
    reader, parts = _Reader(names), []
    for line, command in _commands(text):
        try:
            match command:
                case ["declare-const", str(name), "Real"]:
                    reader.declare(name)
                case ["assert", condition]:
                    parts.append(reader.condition(condition))
                case _:
                    raise InputError("expected (declare-const NAME Real) or (assert ...)")
        except InputError as error:
            raise InputError(f"VNN-LIB, line {line}: {error}.") from None
    if missing := [name for name in names if name not in reader.declared]:
        raise InputError(
            f"The property does not declare {missing[0]}, but the network has {inputs} inputs and "
            f"{outputs} outputs. Check that the two files belong together."
        )
    cases = [_boxed(case, inputs) for case in _cases(And(tuple(parts)), inputs)]
    if not (cases := [case for case in cases if (case.box[:, 0] <= case.box[:, 1]).all()]):
        raise InputError("No input meets the property's bounds; check them for a reversed pair.")
    return cases


def _commands(text: str) -> list[tuple[int, list[Any]]]:
    commands: list[tuple[int, list[Any]]] = []
    stack: list[list[Any]] = []
    for number, line in enumerate(text.splitlines(), start=1):
        for token in re.findall(r"[()]|[^\s()]+", line.partition(";")[0]):
            if token == "(" and len(stack) < MAX_NESTING:
                opened: list[Any] = []
                if stack:
                    stack[-1].append(opened)
                else:
                    commands.append((number, opened))
                stack.append(opened)
            elif token == "(" or not stack:
                problem = "nests too deeply" if stack else "stands outside any command"
                raise InputError(f"VNN-LIB, line {number}: {token[:30]!r} {problem}.")
            elif token == ")":
                stack.pop()
            else:
                stack[-1].append(token)
    if stack:
        raise InputError(f"VNN-LIB, line {commands[-1][0]}: this bracket is never closed.")
    return commands


class _Reader:
    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.declared: set[str] = set()

    def declare(self, name: str) -> None:
        if name not in self.names:
            raise InputError(
                f"the network has no {name[:30]}; check that the files belong together"
            )
        self.declared.add(name)

    def condition(self, item: Any) -> Formula:
        match item:
            case ["and" | "or" as word, *parts] if parts:
                return (And if word == "and" else Or)(tuple(map(self.condition, parts)))
            case ["not", part]:
                return negate(self.condition(part))
            case [str(sign), left, right] if sign in _COMPARISONS:
                excess = added(self.quantity(left), scaled(self.quantity(right), -1))
                sides = (scaled(excess, side) for side in _COMPARISONS[sign])
                return And(tuple(below_zero(side, "=" not in sign) for side in sides))
        raise InputError("expected and, or, not, or a comparison of two terms")

    def quantity(self, item: Any) -> Quantity:
        match item:
            case str() if item in self.declared:
                return Linear(tuple(Fraction(name == item) for name in [*self.names, ""]))
            case str() if _NUMBER.fullmatch(item):
                return Linear((*(Fraction(0),) * len(self.names), Fraction(item)))
            case str():
                raise InputError(f"{item[:30]!r} is neither a declared name nor a plain number")
            case ["-", only]:
                return scaled(self.quantity(only), -1)
            case ["+" | "-" as sign, first, *rest]:
                total = self.quantity(first)
                for each in rest:
                    total = added(total, scaled(self.quantity(each), 1 if sign == "+" else -1))
                return total
            case ["*", left, right]:
                pair = self.quantity(left), self.quantity(right)
                for one, other in (pair, pair[::-1]):
                    factor = constant_of(one)
                    if factor is not None and (not factor or 1e-100 < abs(factor) < 1e100):
                        return scaled(other, factor)
        raise InputError("expected a linear term, made with +, - and * by a number")


def _cases(formula: Formula, inputs: int) -> list[list[Formula]]:
    """Conjunctions in which no `or` involves an input."""
    choices = []
    for part in conjuncts(formula):
        if isinstance(part, Or) and any(any(atom.weights[:inputs]) for atom in atoms(part)):
            choices.append([case for option in part.parts for case in _cases(option, inputs)])
        else:
            choices.append([[part]])
    if prod(map(len, choices)) > MAX_CASES:
        raise InputError(f"The property has over {MAX_CASES:,} input boxes; split the file.")
    return [[part for choice in case for part in choice] for case in product(*choices)]


def _boxed(parts: list[Formula], inputs: int) -> Unsafe:
    box, rest = np.tile([-np.inf, np.inf], (inputs, 1)), []
    for part in parts:
        used = [i for i, w in enumerate(part.weights) if w] if isinstance(part, Atom) else []
        if isinstance(part, Atom) and len(used) == 1 and used[0] < inputs:
            weight, ends = part.weights[used[0]], box[used[0]]
            end = float(max(min(-part.constant / weight, Fraction(1e300)), Fraction(-1e300)))
            ends[int(weight > 0)] = min(ends[1], end) if weight > 0 else max(ends[0], end)
            if not part.strict:
                continue
        rest.append(part)
    if np.isinf(box).any():
        unbounded = np.isinf(box).any(axis=1).argmax()
        raise InputError(f"The property must give X_{unbounded} a lower and an upper bound.")
    return Unsafe(box, And(tuple(rest)))
