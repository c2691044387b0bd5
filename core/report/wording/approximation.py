"""What a simplified tree's rules say about the actor, and what an edited tree does itself."""

import numpy as np

from core.report.wording.cards import accuracy, action_text, leaf_formula
from core.report.wording.conditions import rule_conditions
from core.report.wording.names import amount
from core.report.wording.numbers import at_most, counted, percent
from core.tree.model import Tree
from core.tree.survey import survey

BLURRED = " (only approximately, since the tree was simplified afterwards)"


def unlisted_note(tree: Tree) -> str:
    if tree.overrides:
        return "It may hold older overrides, whose texts were not kept with it."
    return "The texts of its overrides were not kept with it."


def by_rules(tree: Tree, output: int, subject: str) -> list[str]:
    """The number of rules, and the largest one, with its range widened by the error bound.

    An edited tree is meant to differ from its actor, so its rule is given as it stands.
    """
    measured, rules = survey(tree), counted(tree.leaf_count, "rule")
    if tree.edited:
        near = "" if tree.signature.categories else f", {accuracy(tree)}"
        opening = f"Edited by an operator: a tree of {rules}{near}."
    elif tree.signature.categories:
        opening = f"Approximate: a tree of {rules} {accuracy(tree)}."
    else:
        opening = (
            f"Approximate: {rules} {'stays' if tree.leaf_count == 1 else 'stay'} {accuracy(tree)}."
        )
    node = int(tree.leaf_nodes[measured.shares[tree.leaf_nodes].argmax()])
    conditions = " and ".join(rule_conditions(tree, node))
    share = percent(measured.shares[node], measured.exact)
    where = f"where {conditions} ({share} of the domain)" if conditions else "everywhere"
    if tree.signature.categories:
        return [opening, f"Its largest rule picks {action_text(tree, node)} {where}."]
    if tree.edited:
        return [opening, f"Its largest rule gives {leaf_formula(tree, node, output)} {where}."]
    if tree.maps[tree.slots[node], output, :-1].any():
        error = at_most(tree.error_bound, tree.signature.meaning.unit)
        formula = leaf_formula(tree, node, output)
        return [opening, f"{where[0].upper()}{where[1:]}, {formula}, give or take {error}."]
    ends = np.array([measured.low[node, output], measured.high[node, output]])
    low, high = np.clip(ends + tree.error_bound * np.array([-1, 1]), *tree.limits[output]).tolist()
    does = amount(tree.signature.meaning, low, high)
    does = does if does[0].islower() else f"outputs {does}"
    return [opening, f"{subject} {does} {where}."]
