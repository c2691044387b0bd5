"""A tree's rules as a short table, in the order that the reader chooses."""

from typing import NamedTuple

import numpy as np

from core.report import wording
from core.report.explanation import Explanation
from core.report.wording.cards import leaf_formula
from core.report.wording.conditions import TERMS_IN_A_NODE

MOST_ROWS = 40
# Each order's first direction: whether the largest comes first. A leading "-" reverses it.
ORDERS = {"rule": False, "action": True, "share": True, "log": True}


class Row(NamedTuple):
    node: int
    number: int
    conditions: list[str]
    formula: str
    action: str
    share: str
    logged: str


def ordering(shown: Explanation) -> tuple[str, bool]:
    """The column that the table is sorted by, and whether it descends."""
    key = shown.view.sort.removeprefix("-")
    if key not in ORDERS:
        return "share", True
    return key, ORDERS[key] != shown.view.sort.startswith("-")


def time_in_log(shown: Explanation, steps: int) -> str:
    """In hours where the log has times; "" without a log of this agent."""
    if shown.record is None or shown.record.linked is None:
        return ""
    if not steps:
        return "never"
    hours = shown.record.hours(steps)
    return wording.counted(steps, "step") if hours is None else wording.number(hours, "h")


def rule_list(shown: Explanation) -> list[Row]:
    """The first rules in the view's order. The selected one is always among them."""
    tree, measured, output, leaves = (
        shown.tree,
        shown.survey,
        shown.view.output,
        shown.tree.leaf_nodes,
    )
    steps = np.bincount(shown.step_nodes[shown.step_nodes >= 0], minlength=tree.node_count)
    key, descending = ordering(shown)
    values = {
        "rule": np.arange(tree.node_count),
        "action": measured.low[:, output] + measured.high[:, output],
        "share": measured.shares,
        "log": steps,
    }[key][leaves]
    nodes = leaves[
        np.argsort(-values if descending else values, kind="stable")[:MOST_ROWS]
    ].tolist()
    if shown.node is not None and shown.node not in nodes and shown.node in leaves:
        nodes[-1] = shown.node
    terms = TERMS_IN_A_NODE + 1
    return [
        Row(
            node,
            int(tree.slots[node]),
            wording.rule_conditions(tree, node, terms),
            "" if tree.signature.categories else leaf_formula(tree, node, output, terms),
            wording.action_text(tree, node, output),
            "≈ " * (not measured.exact) + wording.percent(measured.shares[node]),
            time_in_log(shown, int(steps[node])),
        )
        for node in nodes
    ]
