"""Conditions that are not plain walls, as a diagram of tests for either engine."""

from math import atanh
from typing import NamedTuple

import numpy as np

from core.actor.network import Squash
from core.arrays import Floats
from core.errors import InputError
from core.formula.logic import And, Atom, Formula, Or, conjuncts
from core.tree.domain import Domain
from core.tree.engine.sides import ROUNDING
from core.tree.engine.state import EXCLUDED, INSIDE
from core.tree.frame import Frame, Walls

# Wider than the margin of any kind of cell, so that the walk tells its two sides apart.
HAIR = 64 * ROUNDING


class Diagram(NamedTuple):
    """Each test is row · (x, value, 1) > 0, where the value is the action before any tanh."""

    rows: list[Floats]
    branches: list[tuple[int, int]]  # where to go when false, and when true
    entry: int
    exit: int


def diagram(domain: Domain, squash: Squash) -> Diagram:
    """`entry` starts the conditions on inputs alone, and `exit` those that involve actions."""
    rows: list[Floats] = []
    branches: list[tuple[int, int]] = []

    def wire(formula: Formula, if_met: int, if_not: int) -> int:
        if isinstance(formula, Atom):
            row = _before_squash(formula.row, len(domain.box), squash)
            if formula in flat:
                row[-1] -= np.abs(_on_inputs(formula, domain)) @ domain.reach * HAIR
            rows.append(-row if formula.strict else row)
            branches.append((if_not, if_met) if formula.strict else (if_met, if_not))
            return len(rows) - 1
        both = isinstance(formula, And)
        start = if_met if both else if_not
        for part in reversed(formula.parts):
            start = wire(part, start, if_not) if both else wire(part, if_met, start)
        return start

    if not domain.rest:
        return Diagram(rows, branches, INSIDE, INSIDE)
    flat = _flat_atoms(And(tuple(domain.rest)), domain, domain.frame)
    early = And(tuple(part for part in domain.rest if domain.on_inputs(part)))
    late = And(tuple(part for part in domain.rest if not domain.on_inputs(part)))
    return Diagram(rows, branches, wire(early, INSIDE, EXCLUDED), wire(late, INSIDE, EXCLUDED))


def _on_inputs(atom: Atom, domain: Domain) -> Floats:
    return atom.row[[*range(len(domain.box)), -1]]


def _flat_atoms(formula: Formula, domain: Domain, frame: Frame) -> set[Atom]:
    """The borders of parts without volume, such as the face in "V <= 0.8 or V >= 1.1".

    The walk would drop such a part, unless these move outward by a hair.
    """
    parts = conjuncts(formula)
    closed = [p for p in parts if isinstance(p, Atom) and not p.strict and domain.on_inputs(p)]
    rows = np.array([_on_inputs(atom, domain) for atom in closed])
    within = frame.within(Walls.closed(rows, domain.reach)) if closed else frame
    if within is None:
        return set()
    options = [option for part in parts if isinstance(part, Or) for option in part.parts]
    own = set(closed if within.dimension < frame.dimension else ())
    return own.union(*(_flat_atoms(option, domain, within) for option in options))


def _before_squash(row: Floats, inputs: int, squash: Squash) -> Floats:
    """tanh is monotone, so a threshold on an action is a threshold on its value."""
    if squash.kind != "tanh" or not row[inputs:-1].any():
        return row
    if np.count_nonzero(row[:-1]) > 1:
        raise InputError(
            "This actor ends in tanh, so a condition that mixes an action with inputs or other "
            "actions has a curved border, which no tree can hold. Compare one action with a number."
        )
    output = int(np.flatnonzero(row[inputs:-1])[0])
    weight = row[inputs + output]
    level = (-row[-1] / weight - squash.offset[output]) / squash.scale[output]
    moved = np.zeros_like(row)
    if abs(level) >= 1:
        moved[-1] = -np.sign(weight * level)
    else:
        moved[inputs + output], moved[-1] = np.sign(weight), -np.sign(weight) * atanh(level)
    return moved
