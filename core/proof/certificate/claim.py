"""What has to be proved about a tree, worked out from its plain arrays and the actor."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from math import atanh
from typing import Literal, NamedTuple

import numpy as np

from core.actor.network import Actor
from core.arrays import Floats, Ints
from core.caching import cached_property
from core.errors import InputError
from core.formula.logic import And, Atom, Formula, Or, atoms, conjuncts, negate
from core.tree.model import ACTION, OPEN, OUTSIDE, SPLIT, Tree

EXACT_WITHIN = 1e-9
EXCLUDED = -1
_LEAST_ROUNDING = 1e-250  # above what the bounds add for underflow
# Shares of the sizes in a condition: typed decimals are not floats, so borders get some play.
_WALL_PLAY, _BORDER_PLAY = Fraction(1, 2**47), 2.0**-41

Verdict = Literal["holds", "differs", "partial", "unknown"]


class Outcome(NamedTuple):
    verdict: Verdict
    bound: float = np.inf
    point: Floats | None = None
    reason: str = ""


class Layout(NamedTuple):
    """Per node: its row among its kind, its true branch, and how many leaves come before it."""

    slots: Ints
    true_branches: list[int]
    leaves_before: Ints

    @classmethod
    def of(cls, tree: Tree) -> "Layout":
        kinds, waiting = tree.kinds.tolist(), []
        true_branches = [0] * len(kinds)
        for node, kind in enumerate(kinds):
            if kind == SPLIT:
                waiting.append(node)
            elif waiting and node + 1 < len(kinds):
                true_branches[waiting.pop()] = node + 1
            elif waiting or node + 1 < len(kinds):
                raise _malformed()
        slots, counts = np.zeros(len(kinds), np.int64), []
        for kind in (SPLIT, ACTION, OUTSIDE, OPEN):
            counts.append(np.count_nonzero(tree.kinds == kind))
            slots[tree.kinds == kind] = np.arange(counts[-1])
        columns = len(tree.domain.box) + 1
        if (
            sum(counts) != len(kinds)
            or sum(counts[1:]) != counts[0] + 1
            or tree.tests.shape != (counts[0], columns)
            or tree.maps.shape != (counts[1], len(tree.signature.outputs), columns)
            or not (np.isfinite(tree.tests).all() and np.isfinite(tree.maps).all())
        ):
            raise _malformed()
        return cls(slots, true_branches, np.cumsum(tree.kinds != SPLIT) - (tree.kinds != SPLIT))


def _malformed() -> InputError:
    return InputError("This tree's nodes, tests and leaves do not form a tree. Build it again.")


def reach_of(box: Floats) -> Floats:
    return np.append(np.abs(box).max(axis=1), 1.0)


def divided(formula: Formula, box: Floats) -> tuple[list[list[Fraction]], And]:
    """The plain inequalities on inputs as rows <= 0, each moved a hair outward, and the rest.

    The hair matters: the float 1.2 is less than 1.2, yet `V >= 1.2` means that face of the box.
    """
    walls, rest = [], []
    reach = [Fraction(size) for size in reach_of(box).tolist()]
    for part in conjuncts(formula):
        if isinstance(part, Atom) and not any(part.weights[len(box) :]):
            row = [*part.weights[: len(box)], part.constant]
            size = sum(abs(entry) * most for entry, most in zip(row, reach, strict=True))
            walls.append([*row[:-1], row[-1] - size * _WALL_PLAY])
        else:
            rest.append(part)
    return walls, And(tuple(rest))


def _rewritten(formula: Formula, change: Callable[[Atom], Formula]) -> Formula:
    if isinstance(formula, Atom):
        return change(formula)
    return type(formula)(tuple(_rewritten(part, change) for part in formula.parts))


def _truth(value: bool) -> Formula:
    return And(()) if value else Or(())


@dataclass(frozen=True, eq=False)
class Claim:
    actor: Actor
    tree: Tree
    layout: Layout

    @property
    def argmax(self) -> bool:
        return self.actor.squash.kind == "argmax"

    @property
    def steepness(self) -> float:
        """How far an action can move per unit of the value before the squash."""
        return max(self.actor.squash.scale) if self.actor.squash.kind == "tanh" else 1.0

    @cached_property
    def sizes(self) -> list[float]:
        """Per layer, the largest sum of absolute terms behind a neuron."""
        sizes, largest = reach_of(self.tree.domain.box)[:-1], []
        for layer in self.actor.layers:
            kinks = np.abs(np.nan_to_num([layer.low, layer.high], posinf=0.0, neginf=0.0))
            sizes = np.abs(layer.weight) @ sizes + np.abs(layer.bias) + kinks.max(axis=0)
            sizes *= np.maximum(np.abs(layer.leak), 1.0)
            largest.append(float(sizes.max()))
        return largest

    @cached_property
    def rounding(self) -> float:
        """What "exact" allows. The tree's own tolerance can only tighten this."""
        explicable = self.sizes[-1] * self.steepness * (len(self.sizes) + 1) * 2.0**-46
        stated = 4 * self.tree.tolerance
        if not np.isfinite(explicable + stated):
            return EXACT_WITHIN
        if self.argmax:  # its tree states 0, and scores have no unit: tiny ones decide as well
            return max(EXACT_WITHIN * min(self.sizes[-1], 1.0), explicable, _LEAST_ROUNDING)
        return max(EXACT_WITHIN, min(explicable, stated))

    @property
    def allowed(self) -> float:
        return self.tree.error_bound + self.rounding

    @cached_property
    def conditions(self) -> tuple[list[list[Fraction]], And]:
        return divided(self.tree.domain.formula, self.tree.domain.box)

    @property
    def restricts_actions(self) -> bool:
        inputs = self.actor.input_count
        return any(any(atom.weights[inputs:]) for atom in atoms(self.conditions[1]))

    @cached_property
    def roles(self) -> Ints:
        """Per node, its key in `demands`: EXCLUDED, an argmax leaf's index, or else 0."""
        roles = np.where(self.tree.kinds == ACTION, 0, EXCLUDED)
        if self.argmax:
            roles[self.tree.kinds == ACTION] = self.tree.maps[:, 0, -1]
        return roles

    @cached_property
    def demands(self) -> dict[int, Formula]:
        """What must be true all over a leaf, over the inputs and the values before the squash."""
        rest = self.conditions[1]
        if not self.argmax:
            admitted = _rewritten(rest, self._on_values)
            return {0: admitted, EXCLUDED: negate(admitted)}
        indices = range(self.actor.layers[-1].width)
        cases = [(self._wins(index), self._given(rest, index)) for index in indices]
        excluded = (
            Or(tuple(And((wins, negate(met))) for wins, met in cases))
            if self.restricts_actions
            else negate(cases[0][1])
        )
        return {**{index: And(cases[index]) for index in indices}, EXCLUDED: excluded}

    def play(self, atom: Atom) -> float:
        """How far past its border an atom may be: the rounding of the inputs and the values."""
        inputs, sizes = self.actor.input_count, np.abs(atom.row)
        on_inputs = np.append(sizes[:inputs], sizes[-1]) @ reach_of(self.tree.domain.box)
        on_values = sizes[inputs:-1].max() * self.rounding / self.steepness
        return float(on_inputs * _BORDER_PLAY + on_values)

    def _wins(self, index: int) -> Formula:
        inputs, width = self.actor.input_count, self.actor.layers[-1].width
        leads = np.eye(inputs + width, dtype=int)[inputs:]
        leads = (leads - leads[index]).tolist()
        others = (other for other in range(width) if other != index)
        return And(
            tuple(Atom(tuple(map(Fraction, leads[o])), Fraction(), o < index) for o in others)
        )

    def _given(self, formula: Formula, index: int) -> Formula:
        """The formula where an argmax action is `index`."""

        def substitute(atom: Atom) -> Formula:
            *weights, on_action = atom.weights
            constant = atom.constant + on_action * index
            if not any(weights):
                return _truth(constant < 0 if atom.strict else constant <= 0)
            return Atom(
                (*weights, *[Fraction()] * self.actor.layers[-1].width), constant, atom.strict
            )

        return _rewritten(formula, substitute)

    def _on_values(self, atom: Atom) -> Formula:
        """The same atom before a tanh, which keeps the order of values."""
        squash, inputs = self.actor.squash, self.actor.input_count
        used = [place for place, weight in enumerate(atom.weights) if weight]
        if squash.kind != "tanh" or not used or used[-1] < inputs:
            return atom
        if len(used) > 1:
            raise InputError(
                "A condition mixes a tanh action with other variables, so its border is curved "
                "and no tree can follow it. Compare the action with a number."
            )
        weight, output = atom.weights[used[0]], used[0] - inputs
        level = (float(-atom.constant / weight) - squash.offset[output]) / squash.scale[output]
        if not -1 < level < 1:
            return _truth((weight > 0) == (level > 0))
        return Atom(atom.weights, -weight * Fraction(atanh(level)), atom.strict)
