"""Conditions in normal form: and and or over linear inequalities."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from core.arrays import Bools, Floats


@dataclass(frozen=True)
class Atom:
    """weights · variables + constant <= 0, or < 0 where `strict`.

    The variables are a policy's inputs and then its outputs. Numbers are exact, as typed.
    """

    weights: tuple[Fraction, ...]
    constant: Fraction
    strict: bool = False

    @property
    def row(self) -> Floats:
        """The weights and then the constant, as floats."""
        return np.array([*self.weights, self.constant], dtype=np.float64)


@dataclass(frozen=True)
class And:
    """True where every part is; with no parts, everywhere."""

    parts: tuple["Formula", ...]


@dataclass(frozen=True)
class Or:
    """True where some part is; with no parts, nowhere."""

    parts: tuple["Formula", ...]


Formula = Atom | And | Or


def negate(formula: Formula) -> Formula:
    if isinstance(formula, Atom):
        return Atom(tuple(-w for w in formula.weights), -formula.constant, not formula.strict)
    parts = tuple(map(negate, formula.parts))
    return Or(parts) if isinstance(formula, And) else And(parts)


def atoms(formula: Formula) -> list[Atom]:
    if isinstance(formula, Atom):
        return [formula]
    return [atom for part in formula.parts for atom in atoms(part)]


def conjuncts(formula: Formula) -> list[Formula]:
    """The parts that must all hold, with nested ands flattened."""
    if isinstance(formula, And) or (isinstance(formula, Or) and len(formula.parts) == 1):
        return [each for part in formula.parts for each in conjuncts(part)]
    return [formula]


def holds(formula: Formula, variables: Floats) -> Bools:
    """Evaluate in floating point, for each row of inputs and outputs."""
    if isinstance(formula, Atom):
        value = variables @ formula.row[:-1] + formula.row[-1]
        return value < 0 if formula.strict else value <= 0
    parts = np.array([holds(part, variables) for part in formula.parts], dtype=bool)
    parts = parts.reshape(len(formula.parts), len(variables))
    return np.asarray(parts.all(axis=0) if isinstance(formula, And) else parts.any(axis=0))
