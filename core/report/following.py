"""Where the log has been, and which inputs matter. Neither needs the whole tree."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from core.arrays import Floats
from core.errors import InputError
from core.report import wording
from core.report.explanation import Explanation
from core.report.rule_list import MOST_ROWS, time_in_log
from core.report.trees import Order
from core.report.wording.cards import Card, map_formula, slope_facts, slope_unit
from core.report.wording.names import amount, input_unit, is_flipped, output_quantity
from core.tree.model import ACTION, Tree
from core.tree.usage import Slopes, followed_leaves, input_slopes

_MOST_POINTS = 3_000
# A rule on more inputs than the first keeps only its strongest terms.
_MOST_TERMS, _FEW_TERMS = 6, 4


class Visit(NamedTuple):
    """An exact leaf that the log falls in. `row` is its first step."""

    row: int
    time: str
    share: str
    action: str
    first: str
    selected: bool


class Influence(NamedTuple):
    """`strength` is the size of the slope times the input's spread, against the strongest."""

    name: str
    title: str
    strength: float
    size: str
    slope: str


def _does(shown: Explanation, actions: Floats) -> str:
    signature = shown.tree.signature
    if signature.categories:
        return signature.categories[int(actions[0])]
    return amount(signature.meaning, float(actions.min()), float(actions.max()))


def visits(shown: Explanation) -> tuple[str, list[Visit]]:
    """A sentence, and the exact leaves that the log's steps fall in, the longest stay first."""
    record, inside = shown.record, np.flatnonzero(shown.step_nodes >= 0)
    if record is None or record.observations is None or not len(inside):
        return "No logged step lies in this domain. Widen the bounds.", []
    seen = record.observations[inside]
    nodes = shown.exact.node_of(seen) if shown.tree.approximation else shown.step_nodes[inside]
    leaves = nodes
    if not shown.exact.complete:
        leaves = np.where(shown.exact.kinds[nodes] == ACTION, nodes, -1 - shown.step_leaves[inside])
    _, firsts, groups, counts = np.unique(leaves, True, True, True)
    found = []
    for group in np.lexsort((firsts, -counts))[:MOST_ROWS]:
        places, first = inside[groups == group], int(inside[firsts[group]])
        actions = shown.actor.predict(record.observations[places])[:, shown.view.output]
        is_leaf = shown.node is not None and shown.view.depth is None
        if shown.tree.approximation:
            selected = shown.view.step in record.rows[places]
        else:
            selected = is_leaf and bool(shown.lit_steps[first])
        time, share = (
            time_in_log(shown, len(places)),
            wording.percent(len(places) / len(record.seen)),
        )
        row = int(record.rows[first])
        found.append(Visit(row, time, share, _does(shown, actions), record.when(first), selected))
    steps, rules = wording.counted(len(inside), "step"), wording.counted(len(counts), "exact rule")
    note = f"The log spends {steps} of this domain in {rules}."
    return note + f" These are the {MOST_ROWS} most used." * (len(counts) > MOST_ROWS), found


def selected_card(shown: Explanation, node: int) -> Card:
    """The card of the selected node; beside an approximate rule, the actor's own answer."""
    output, terms = shown.view.output, None if len(shown.view.box) <= _MOST_TERMS else _FEW_TERMS
    if shown.in_unbuilt_leaf:
        return _unbuilt_card(shown, terms)
    card = wording.card(shown.tree, node, output, shown.hours, terms)
    if shown.hours is None and (logged := time_in_log(shown, int(shown.lit_steps.sum()))):
        card.facts.append(("In the log", logged))
    if shown.tree.approximation and shown.point is not None and shown.view.depth is None:
        for name, policy in (("Rule", shown.tree), ("Actor", shown.actor)):
            card.facts.append(
                (f"{name} at this point", _does(shown, policy.predict(shown.point)[:, output]))
            )
    return card


def _unbuilt_card(shown: Explanation, terms: int | None) -> Card:
    """The exact rule at the selected point, where the tree is open."""
    assert shown.point is not None
    tree, actor, output, point = shown.tree, shown.actor, shown.view.output, shown.point[None]
    action = actor.predict(point)[:, output]
    formula, facts = _does(shown, action), []
    if not tree.signature.categories:
        (leaf,) = followed_leaves(actor, point).leaves
        row, gains = leaf.formula[output], np.ones(1)
        if tree.squash.kind == "tanh":
            gains = tree.squash.scale[output] * (1 - np.tanh(actor.values(point)[:, output]) ** 2)
        facts = [("At this point", formula), *slope_facts(tree, row[:-1], gains)]
        formula = map_formula(tree, row, output, abs(action[0]), terms)
    if logged := time_in_log(shown, int(shown.lit_steps.sum())):
        facts.append(("In the log", logged))
    where = ["in this point's region, which lies in an open branch"]
    return Card("Exact rule at this point", where, formula, facts)


def weighs_by_log(shown: Explanation) -> bool:
    return "weights" not in dict(shown.view.tabs) and bool((shown.step_nodes >= 0).any())


@lru_cache(maxsize=2)
def _over_domain(order: Order, tree: Tree) -> Slopes:
    return input_slopes(order.actor, tree)


def _mean_slopes(shown: Explanation) -> tuple[Slopes, Floats, str]:
    """The slopes, each input's spread, and what both were taken over."""
    record = shown.record
    if record is None or record.observations is None or not weighs_by_log(shown):
        slopes = _over_domain(Order.of(shown.actor, shown.view), shown.exact)
        basis = f"the domain ({'exact' if slopes.exact else 'estimated from random points'})"
        return slopes, np.ptp(shown.tree.domain.box, axis=1), f"{basis}. Effect: size × range."
    points = record.observations[shown.step_nodes >= 0]
    basis, spread = wording.counted(len(points), "logged step"), points.std(axis=0)
    if len(points) > _MOST_POINTS:
        points = np.random.default_rng(0).choice(points, _MOST_POINTS, replace=False)
        basis = f"a sample of {_MOST_POINTS:,} of {basis}"
    return input_slopes(shown.actor, points), spread, f"{basis}. Effect: size × logged deviation."


def influences(shown: Explanation) -> tuple[str, list[Influence]]:
    """A sentence, and the inputs by their effect on the shown output, the strongest first."""
    signature, output = shown.tree.signature, shown.view.output
    if signature.categories:
        return "A choice has no slope. Tick Output before the limit for each action's score.", []
    try:
        slopes, spread, basis = _mean_slopes(shown)
    except InputError as error:
        return str(error), []
    sizes, means = slopes.absolute[output], slopes.signed[output]
    effects = sizes * spread
    found = []
    for index in np.argsort(-effects, kind="stable")[:MOST_ROWS].tolist():
        each = signature.inputs[index]
        unit = slope_unit(signature.meaning, input_unit(each))
        size, mean = (wording.number(value[index], unit, 3) for value in (sizes, means))
        strength = float(effects[index] / (effects.max() or 1))
        found.append(Influence(each.name, wording.input_title(each), strength, size, mean))
    note = f"The actor's slopes, averaged over {basis}"
    if is_flipped(signature.meaning):
        note += f" Signs are those of its output, {output_quantity(signature.meaning)}."
    return note + f" The {MOST_ROWS} strongest inputs." * (len(effects) > MOST_ROWS), found
