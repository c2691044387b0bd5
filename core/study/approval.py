"""What an operator sees before approving rules, and what the approval is then good for."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from core.actor.network import Actor
from core.actor.signature import Signature
from core.errors import InputError
from core.formula.logic import conjuncts
from core.formula.parse import parse
from core.proof.check import check_all
from core.proof.claims import Holds
from core.proof.compare import compare
from core.proof.decide import DEFAULT_SECONDS
from core.proof.properties import Property, Requirement, claim_of, completed
from core.proof.result import overall
from core.tree.domain import Domain
from core.tree.model import Tree


def review(
    candidate: Tree,
    approved: Tree | None,
    properties: Sequence[Requirement],
    seconds: float | None = DEFAULT_SECONDS,
) -> dict[str, Any]:
    """The candidate's property results, and its difference from the approved rules, for JSON.

    `verdict` is "unchecked" without properties. `notes` say what the difference leaves out.
    """
    if not isinstance(candidate, Tree):
        raise InputError("A candidate is a Tree; make one with core.build_tree(...).")
    if not candidate.complete:
        raise InputError(
            "This tree is partial, so nobody can tell what its open branches do. Build it with a "
            "larger budget or on a smaller domain."
        )
    box = candidate.domain.box
    results = check_all(candidate, box, properties, (), seconds) if properties else []
    difference, notes = _difference(approved, candidate, seconds) if approved else (None, [])
    return {
        "verdict": overall(results) if results else "unchecked",
        "results": [
            {"property": completed(each)} | result.to_dict()
            for each, result in zip(properties, results, strict=True)
        ],
        "difference": difference,
        "notes": notes,
    }


def check_wording(properties: Iterable[Requirement], signature: Signature) -> None:
    """Refuse a mistake in a property before the long work of making the tree that it is for."""
    for each in properties:
        if isinstance(claim := claim_of(each, signature), Holds):
            parse(claim.formula, signature)


def distinct(properties: Iterable[Requirement]) -> list[Property]:
    found = {json.dumps(each, sort_keys=True): each for each in map(completed, properties)}
    return list(found.values())


def _difference(
    approved: Tree, candidate: Tree, seconds: float | None
) -> tuple[dict[str, Any] | None, list[str]]:
    old, new = approved.domain.box, candidate.domain.box
    names = [[each.name for each in tree.signature.inputs] for tree in (approved, candidate)]
    if len(old) != len(new):
        return None, ["Not compared: the approved rules have another number of inputs."]
    if set(names[0]) == set(names[1]):
        new = new[[names[1].index(name) for name in names[0]]]
    shared = np.column_stack([np.maximum(old, new)[:, 0], np.minimum(old, new)[:, 1]])
    if (shared[:, 0] > shared[:, 1]).any():
        return None, ["Not compared: the two domains do not meet."]
    try:
        found = compare(approved, candidate, shared, (), seconds)
    except InputError as error:  # a step against a setpoint, say, which may be the very change
        return None, [f"Not compared: {error}"]
    narrowed = ["The boxes differ, so the difference covers only what they share."]
    return found.to_dict(), [*found.notes, *narrowed * (not np.array_equal(old, new))]


def lapses(
    approved: Tree, actor: Actor, box: ArrayLike, where: str | Iterable[str] | None = ()
) -> list[str]:
    """Why an approval of this tree does not apply to that actor and domain; empty if it does."""
    reasons = []
    if actor.digest != approved.origin.digest:
        reasons.append("The actor is not the one that was approved.")
    if actor.signature.meaning != approved.signature.meaning:
        reasons.append("The stated meaning of the action has changed.")
    if actor.input_count != len(approved.domain.box):
        return [*reasons, "The actor has another number of inputs."]
    if _signals(actor.signature) != _signals(approved.signature):
        # The conditions may name what this actor lacks, so the domains cannot be compared.
        return [*reasons, "The inputs or outputs have other names, kinds or units."]
    asked, own = Domain.of(actor.signature, box, where), approved.domain
    same_conditions = set(conjuncts(asked.formula)) == set(conjuncts(own.formula))
    if not (same_conditions and np.array_equal(asked.box, own.box)):
        reasons.append("The domain is not the one that was approved.")
    return reasons


def _signals(signature: Signature) -> tuple[Any, ...]:
    """Labels are left out: calling a bus Hospital changes nothing that the rules do."""
    kinds = [(each.kind, each.unit) for each in signature.inputs]
    return signature.names, kinds, signature.categories
