"""A version of the rules repository, in words."""

from typing import Any

import numpy as np

from core.report import wording
from core.report.rule_list import MOST_ROWS
from core.report.wording.approximation import BLURRED, unlisted_note
from core.report.wording.cards import leaf_formula
from core.report.wording.conditions import TERMS_IN_A_NODE
from core.report.wording.numbers import at_most, counted, number
from core.tree.model import Tree
from core.tree.survey import survey

Version = dict[str, Any]

STATES = {
    "candidate": "is a candidate that waits for your decision",
    "approved": "is approved and in force",
    "superseded": "was approved, and is no longer in force",
    "rejected": "is rejected",
}
KINDS = {"exact": "Exact", "approximate": "Simplified", "edited": "Edited"}


def when(time: str) -> str:
    return f"{time[:19].replace('T', ' ')} UTC"


def makeup(version: Version, tree: Tree) -> str:
    size = counted(tree.leaf_count, "rule")
    if version["kind"] == "exact":
        return f"It has {size}, and is the actor's exact tree."
    return f"It has {size}, {KINDS[version['kind']].lower()}: {wording.accuracy(tree)}."


def own_rules(tree: Tree, label: str) -> list[str]:
    """A line for each override, oldest first."""
    return [unlisted_note(tree)] * tree.has_unlisted_overrides + [
        f"{label}: where {each.where}, {' and '.join(map(str, each.actions))}"
        + BLURRED * each.simplified
        for each in tree.overrides
    ]


def tally(review: dict[str, Any]) -> str:
    verdicts = [each["verdict"] for each in review["results"]]
    counts = [
        f"{verdicts.count(each)} {each}"
        for each in ("violated", "unknown", "proven")
        if each in verdicts
    ]
    return ", ".join(counts) or "none checked"


def point_text(tree: Tree, point: list[float]) -> str:
    pairs = zip(tree.signature.inputs, point, strict=True)
    return ", ".join(f"{each.name} = {number(value, each.unit, 6)}" for each, value in pairs)


def change_sentence(review: dict[str, Any], approved: Tree | None, other: str = "") -> str:
    """`approved` is the tree that the review was against, whose inputs name the place."""
    change, other = review["difference"], other or f"version {review['against']}"
    if approved is None:
        return "No rules were in force at its review, so there is no difference to show."
    if not change:
        return f"It could not be compared with {other}."
    if change["upper_bound"] == 0:
        return f"It acts as {other} does."
    if not change["max_difference"]:
        return f"No difference from {other} was found, but none is ruled out."
    place, unit = point_text(approved, change["at"]), approved.signature.meaning.unit
    if approved.signature.categories:
        return f"It chooses otherwise than {other}, for example at {place}."
    size = f"{number(change['max_difference'], unit)}, at {place}"
    if change["tight"]:
        return f"The largest change from {other} is {size}.".replace("p.u..", "p.u.")
    bound = change["upper_bound"]
    is_bounded = bound is not None and np.isfinite(bound)
    limit = f"None exceeds {at_most(bound, unit)}" if is_bounded else "A larger one may exist"
    return f"The largest change found from {other} is {size}. {limit}.".replace("p.u..", "p.u.")


def rule_rows(tree: Tree) -> list[tuple[list[str], list[str], str]]:
    """The largest rules: their conditions, their actions, and their share of the domain."""
    measured, leaves, terms = survey(tree), tree.leaf_nodes, TERMS_IN_A_NODE + 1
    outputs = tree.signature.outputs

    def actions(node: int) -> list[str]:
        if tree.signature.categories:
            return [wording.action_text(tree, node)]
        lines = []
        for index, output in enumerate(outputs):
            name = f"{output.name}: " * (len(outputs) > 1)
            lines.append(name + wording.action_text(tree, node, index))
            if measured.low[node, index] != measured.high[node, index]:
                lines.append(leaf_formula(tree, node, index, terms))
        return lines

    return [
        (
            wording.rule_conditions(tree, node, terms) or ["everywhere"],
            actions(node),
            "≈ " * (not measured.exact) + wording.percent(measured.shares[node]),
        )
        for node in leaves[np.argsort(-measured.shares[leaves], kind="stable")[:MOST_ROWS]].tolist()
    ]
