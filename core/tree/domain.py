"""Where a tree answers: a box, and conditions on the inputs and actions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from core.actor.signature import Signature
from core.arrays import Bools, Floats, frozen
from core.caching import cached_property
from core.errors import InputError
from core.formula.logic import And, Atom, Formula, atoms, conjuncts
from core.formula.parse import parse
from core.tree.engine.sides import ROUNDING
from core.tree.frame import Frame, Walls

LARGEST_BOUND = 1e100
_ALWAYS = And(())


def checked_box(box: ArrayLike, signature: Signature) -> Floats:
    """One finite (low, high) per input, in order."""
    count = len(signature.inputs)
    try:
        bounds = frozen(box)
    except (TypeError, ValueError) as error:
        raise InputError(f"The box must be one (low, high) pair per input: {error}") from error
    if bounds.shape != (count, 2):
        raise InputError(
            f"The actor has {count} inputs, so the box needs {count} (low, high) pairs; "
            f"it has shape {bounds.shape}."
        )
    for each, (low, high) in zip(signature.inputs, bounds.tolist(), strict=True):
        name = each.label or each.name
        if not (abs(low) <= LARGEST_BOUND and abs(high) <= LARGEST_BOUND):
            raise InputError(f"The bounds of {name} are {low} and {high}; give two finite numbers.")
        if low > high:
            raise InputError(
                f"The bounds of {name} are reversed: {low} is above {high}. Swap them."
            )
    return bounds


@dataclass(frozen=True, eq=False)
class Domain:
    """`formula` is all of `conditions` together.

    Its plain inequalities on inputs are `walls`, which shape the first cell. The `rest` becomes
    tests in the tree, with leaves that are outside.
    """

    box: Floats
    conditions: tuple[str, ...] = ()
    formula: Formula = _ALWAYS

    @classmethod
    def of(
        cls, signature: Signature, box: ArrayLike, where: str | Iterable[str] | None = ()
    ) -> Self:
        several = isinstance(where, Iterable) and not isinstance(where, str)
        given: Any = where if several else () if where is None else (where,)
        texts = tuple(given)
        if not all(isinstance(text, str) for text in texts):
            raise InputError('Give each condition as text, such as "abs(obs_0 - obs_1) <= 0.01".')
        texts = tuple(text for text in texts if text.strip())
        formula = And(tuple(parse(text, signature) for text in texts))
        return cls(checked_box(box, signature), texts, formula)

    def on_inputs(self, formula: Formula) -> bool:
        return not any(any(atom.weights[len(self.box) :]) for atom in atoms(formula))

    @cached_property
    def _parts(self) -> tuple[list[Atom], list[Formula]]:
        walls: list[Atom] = []
        rest: list[Formula] = []
        for part in conjuncts(self.formula):
            if isinstance(part, Atom) and self.on_inputs(part):
                walls.append(part)
            else:
                rest.append(part)
        return walls, rest

    @property
    def rest(self) -> Sequence[Formula]:
        return self._parts[1]

    @cached_property
    def walls(self) -> Floats:
        """Rows with row · (x, 1) <= 0 in the domain."""
        columns = [*range(len(self.box)), -1]
        return np.array([atom.row[columns] for atom in self._parts[0]]).reshape(-1, len(columns))

    @cached_property
    def reach(self) -> Floats:
        """The largest size of each entry of (x, 1)."""
        return np.array([*(max(-low, high) for low, high in self.box.tolist()), 1.0])

    @cached_property
    def _walls(self) -> Walls:
        strict = np.array([atom.strict for atom in self._parts[0]], dtype=bool)
        return Walls(self.walls, np.abs(self.walls) @ self.reach * ROUNDING, strict)

    def all_walls(self) -> Walls:
        """The box's faces too, for cells that do not start as the box."""
        identity, low, high = np.eye(len(self.box)), self.box[:, :1], self.box[:, 1:]
        faces = np.block([[-identity, low], [identity, -high]])
        return self._walls.joined(Walls.closed(faces, self.reach))

    @cached_property
    def frame(self) -> Frame:
        frame = Frame.of_box(self.box)
        if self._parts[0]:
            fitted = frame.within(self._walls)
            if fitted is None:
                raise self.empty_error()
            return fitted
        return frame

    @property
    def dimension(self) -> int:
        """The number of inputs, less those that zero-width bounds or equalities fix."""
        return self.frame.dimension

    def empty_error(self) -> InputError:
        return InputError(
            f"The domain is empty: no part of the box meets {' and '.join(self.conditions)}. "
            "Widen the bounds or loosen the conditions."
        )

    def contains(self, points: Floats) -> Bools:
        """Whether each point is in the box and within the walls, up to their rounding."""
        inside = np.ones(len(points), dtype=bool)
        for column, (low, high) in zip(points.T, self.box, strict=True):
            inside &= (column >= low) & (column <= high)
        for row, margin, strict in zip(*self._walls, strict=True):
            with np.errstate(invalid="ignore"):
                value = points @ row[:-1] + row[-1]
            inside &= value < 0 if strict else value <= margin
        return inside
