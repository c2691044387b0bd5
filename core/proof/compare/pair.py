"""Two policies on common terms: the first one's order of inputs, its sign, and one domain."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from core.actor.network import Actor, Squash
from core.actor.signature import Input, Output, Signature
from core.arrays import Bools, Floats
from core.caching import cached_property
from core.errors import InputError
from core.formula.logic import And, Atom, holds
from core.tree.domain import Domain
from core.tree.model import Tree

Policy = Actor | Tree


@dataclass(frozen=True, eq=False)
class Side:
    """A policy whose input i is the pair's input `order[i]`, and whose action is times `sign`."""

    policy: Policy
    order: list[int]
    sign: float = 1.0

    @property
    def squash(self) -> Squash:
        """What follows the value times `sign`. tanh is odd, so only its offset changes."""
        squash = self.policy.squash
        return replace(squash, offset=tuple(self.sign * each for each in squash.offset))

    def predict(self, points: Floats) -> Floats:
        return self.sign * self.policy.predict(points[:, self.order])

    def reordered(self, rows: Floats) -> Floats:
        """Rows over the policy's inputs, and perhaps a constant, as rows over the pair's."""
        return rows[..., [*np.argsort(self.order), *range(len(self.order), rows.shape[-1])]]


@dataclass(frozen=True, eq=False)
class Pair:
    """`asked` is the domain as given; `domain` also has the walls of any tree."""

    first: Side
    second: Side
    asked: Domain
    notes: tuple[str, ...]

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.first, self.second

    @property
    def signature(self) -> Signature:
        return self.first.policy.signature

    @property
    def argmax(self) -> bool:
        return self.first.squash.kind == "argmax"

    @property
    def curved(self) -> bool:
        return any(side.squash.kind == "tanh" for side in self.sides)

    @cached_property
    def domain(self) -> Domain:
        walls, texts = [], list(self.asked.conditions)
        on_actions = [Fraction()] * len(self.signature.outputs)
        for side in self.sides:
            if isinstance(side.policy, Tree):
                texts += side.policy.domain.conditions
                for *weights, constant in side.reordered(side.policy.domain.walls).tolist():
                    walls.append(Atom((*map(Fraction, weights), *on_actions), Fraction(constant)))
        formula = And((self.asked.formula, *walls))
        return Domain(self.asked.box, tuple(dict.fromkeys(texts)), formula)

    def contains(self, points: Floats) -> Bools:
        """Whether each point is in the domain, and both policies answer there."""
        no_actions = np.zeros((len(points), len(self.signature.outputs)))
        with np.errstate(invalid="ignore"):
            inside = holds(And(tuple(self.asked.rest)), np.hstack([points, no_actions]))
        inside &= self.asked.contains(points)
        for side in self.sides:
            if isinstance(side.policy, Tree):
                inside &= side.policy.leaf_of(points[:, side.order]) >= 0
        return inside

    def change(self, points: Floats) -> Floats:
        """The second action less the first, NaN outside; for argmax 1 where they differ."""
        inside = self.contains(points)
        changes = np.full((len(points), len(self.signature.outputs)), np.nan)
        if inside.any():
            change = self.second.predict(points[inside]) - self.first.predict(points[inside])
            changes[inside] = change != 0 if self.argmax else change
        return changes


def paired(a: Policy, b: Policy, box: ArrayLike, where: str | Iterable[str] | None) -> Pair:
    if not all(isinstance(each, Actor | Tree) for each in (a, b)):
        raise InputError("compare takes two actors or trees; load them with core.load_actor(...).")
    ours, theirs = a.signature, b.signature
    _check_sizes(a, b)
    order = _matched(ours.inputs, theirs.inputs, "obs", "inputs")
    notes = [] if order == sorted(order) else ["The inputs were matched by name."]
    outputs = len(ours.outputs)
    if outputs > 1 and _matched(ours.outputs, theirs.outputs, "act", "outputs") != [
        *range(outputs)
    ]:
        raise InputError("The policies list their outputs in different orders; export them alike.")
    for place, each in zip(order, theirs.inputs, strict=True):
        _check_same(f"unit of {each.name}", ours.inputs[place].unit, each.unit)
        kinds = (one.kind.replace("unknown", "") for one in (ours.inputs[place], each))
        _check_same(f"kind of {each.name}", *kinds)
    _check_same("action's unit", ours.meaning.unit, theirs.meaning.unit)
    _check_same("action's mode", ours.meaning.mode, theirs.meaning.mode)
    flipped = {ours.meaning.sign, theirs.meaning.sign} == {"injects", "absorbs"}
    if flipped and a.squash.kind == "argmax":
        raise InputError("The policies' choices have opposite signs, so they cannot be matched.")
    if flipped:
        notes.append("The policies have opposite signs, so the second one's action was negated.")
    for word in ("unit", "sign", "mode"):
        if (getattr(ours.meaning, word) is None) != (getattr(theirs.meaning, word) is None):
            notes.append(f"Only one policy states its action's {word}; both are taken to share it.")
    if _is_named(ours.inputs, "obs") != _is_named(theirs.inputs, "obs"):
        notes.append("Only one policy names its inputs, so they were matched by position.")
    domain = Domain.of(ours, box, where)
    if not domain.on_inputs(domain.formula):
        raise InputError(
            "A condition on an action is ambiguous between two policies; use conditions on inputs."
        )
    sides = Side(a, sorted(order)), Side(b, order, -1.0 if flipped else 1.0)
    for side in sides:
        if isinstance(side.policy, Tree):
            _check_tree(side.policy, domain.box[side.order])
            if side.policy.domain.conditions:
                kept = " and ".join(side.policy.domain.conditions)
                notes.append(f"A tree answers only where {kept}, so the rest is left out.")
    return Pair(*sides, domain, tuple(dict.fromkeys(notes)))


def _check_sizes(a: Policy, b: Policy) -> None:
    def described(policy: Policy) -> str:
        signature = policy.signature
        answer = f"{len(signature.outputs)} outputs"
        if policy.squash.kind == "argmax":
            answer = f"a choice among {len(signature.categories)}"
        return f"{len(signature.inputs)} inputs and {answer}"

    if described(a) != described(b):
        raise InputError(
            f"The first policy has {described(a)}, and the second {described(b)}. "
            "Compare policies for the same task."
        )
    plain = Signature.plain(0, 0, len(a.signature.categories)).categories
    choices = ("" if p.signature.categories == plain else p.signature.categories for p in (a, b))
    _check_same("list of choices", *choices)


def _is_named(signals: Sequence[Input | Output], prefix: str) -> bool:
    return any(each.name != f"{prefix}_{place}" for place, each in enumerate(signals))


def _matched(
    ours: Sequence[Input | Output], theirs: Sequence[Input | Output], prefix: str, what: str
) -> list[int]:
    """For each of their signals, its place among ours."""
    if not (_is_named(ours, prefix) and _is_named(theirs, prefix)):
        return list(range(len(ours)))
    names, others = [each.name for each in ours], [each.name for each in theirs]
    if set(names) != set(others):
        raise InputError(
            f"The first policy's {what} are {', '.join(names)}, and the second's are "
            f"{', '.join(others)}. If these are the same signals, give them the same names."
        )
    return [names.index(name) for name in others]


def _check_same(what: str, ours: object, theirs: object) -> None:
    if ours and theirs and ours != theirs:
        raise InputError(
            f"The {what} is {ours} in the first policy and {theirs} in the second, so their "
            "numbers cannot be compared. If one is stated wrongly, correct it."
        )


def _check_tree(tree: Tree, box: Floats) -> None:
    if not tree.complete:
        raise InputError("A partial tree has no answer in its open branches; compare its actor.")
    own = tree.domain.box
    if (box[:, 0] < own[:, 0]).any() or (box[:, 1] > own[:, 1]).any():
        raise InputError(
            f"A tree answers only on {own.tolist()}, which does not cover {box.tolist()}. "
            "Narrow the box, or build the tree on it."
        )
