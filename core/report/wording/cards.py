"""What is said about one node of a tree, and the small print about the whole."""

from dataclasses import dataclass
from math import ceil, floor, isclose, log10

import numpy as np

from core.actor.signature import Meaning
from core.arrays import Floats
from core.formula import printing
from core.report.wording.conditions import rule_conditions
from core.report.wording.names import (
    action_symbol,
    amount,
    input_unit,
    is_flipped,
    near_one,
    output_quantity,
    signed_span,
)
from core.report.wording.numbers import at_most, counted, listed, number, percent, span
from core.tree.model import ACTION, OPEN, OUTSIDE, SPLIT, Tree
from core.tree.survey import survey

ORDINARY_TOLERANCE = 1e-9
MOST_SLOPES = 6
_ROUNDING = 1e-13
# Rounding errs by half a step, so this keeps a formula within a thousandth.
_FORMULA_ERROR = 2e-3


@dataclass(frozen=True)
class Card:
    """If all `conditions` hold, then `formula`. `facts` are pairs of a label and a text."""

    title: str
    conditions: list[str]
    formula: str
    facts: list[tuple[str, str]]


def accuracy(tree: Tree) -> str:
    """How far a simplified tree is from its actor at most, rounded up."""
    bound = tree.error_bound
    if tree.signature.categories:
        return f"differs from the actor on at most {at_most(100 * bound, '%')} of the domain"
    return f"within {at_most(bound, tree.signature.meaning.unit)} of the actor"


def small_print(tree: Tree, seconds: float) -> str:
    open_branches = counted(tree.open_count, "open branch", "open branches")
    state = "Exact" if tree.complete else f"Partial, {open_branches}"
    if tree.approximation:
        state = f"Approximate, {accuracy(tree)}"
    elif tree.tolerance > ORDINARY_TOLERANCE:
        error = number(1.1 * tree.tolerance, tree.signature.meaning.unit, 2)
        state += f" (rounding error up to {error})"
    nodes = counted(tree.node_count, "node")
    if (
        tree.complete
        and not tree.approximation
        and tree.origin.uncompressed_nodes > tree.node_count
    ):
        nodes += f" instead of {_huge(tree.origin.uncompressed_nodes)} uncompressed"
    time = number(seconds, "s", 2) if seconds >= 1 else number(1000 * seconds, "ms", 2)
    rules = counted(tree.leaf_count, "rule")
    return f"{state} · {rules} · depth {tree.depth} · {nodes} · built in {time}"


def _huge(count: int) -> str:
    if count < 10**9:
        return f"{count:,}"
    power = floor(log10(count))
    raised = str(power).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{count / 10**power:.1f} × 10{raised}"


def rule_noun(tree: Tree) -> str:
    return "approximate rule" if tree.approximation else "rule"


def node_title(tree: Tree, node: int) -> str:
    """A rule goes by its leaf id, as `tree.leaf_of` gives it."""
    kind = tree.kinds[node]
    if kind == ACTION:
        return f"Rule {tree.slots[node]}" + " (approximate)" * bool(tree.approximation)
    if kind == SPLIT:
        rules = counted(len(tree.leaves_under(node)), rule_noun(tree))
        if _has_open(tree, node) and not tree.leaves_under(node):
            return f"{'Branch' if node else 'Whole tree'}, still open"
        state = ", partly open" if _has_open(tree, node) else ""
        return f"{'Branch' if node else 'Whole tree'} with {rules}{state}"
    return "Open branch" if kind == OPEN else "Outside the domain"


def _has_open(tree: Tree, node: int) -> bool:
    return not tree.complete and bool((tree.kinds[node : tree.ends[node]] == OPEN).any())


def action_text(tree: Tree, node: int, output: int = 0) -> str:
    """The action at a leaf, or the range of actions under a split."""
    kind, categories = tree.kinds[node], tree.signature.categories
    if kind == OPEN:
        return "open, not built yet"
    if kind == OUTSIDE:
        return "outside the domain"
    if categories:
        leaves = tree.leaves_under(node)
        chosen = np.unique(tree.maps[leaves.start : leaves.stop, 0, -1]).astype(int)
        names = [categories[index] for index in chosen] + ["open"] * _has_open(tree, node)
        return listed(names, "or", most=3) or "outside the domain"
    measured = survey(tree)
    ends = float(measured.low[node, output]), float(measured.high[node, output])
    if np.isnan(ends[0]):
        return "only on a border" if tree.leaves_under(node) else "outside the domain"
    low, high = (0.0 if abs(end) <= tree.tolerance else end for end in ends)
    return amount(tree.signature.meaning, low, high)


def card(
    tree: Tree,
    node: int,
    output: int = 0,
    hours: float | None = None,
    most_terms: int | None = None,
) -> Card:
    """`hours` is the time that the log spent in the node, where there is a log.

    With `most_terms`, a longer condition or formula keeps its strongest terms and ends in "+ …".
    """
    kind, measured = tree.kinds[node], survey(tree)
    title, conditions = node_title(tree, node), rule_conditions(tree, node, most_terms)
    if kind == OUTSIDE:
        return Card(title, conditions, "no action: a condition excludes this part", [])
    action = action_text(tree, node, output)
    facts = []
    if not tree.signature.categories:
        label = "Action" if tree.signature.meaning.stated else "Output"
        if _has_open(tree, node):
            ends = measured.low[node, output], measured.high[node, output]
            facts.append((f"{label}, outer bounds", signed_span(tree.signature.meaning, *ends)))
        else:
            facts.append((label, action + _limit_note(tree, node, output)))
    if kind == ACTION and not tree.signature.categories:
        action = leaf_formula(tree, node, output, most_terms)
        facts += _slopes(tree, node, output)
    if tree.approximation:
        facts.append(("Approximate", accuracy(tree).replace("differs", "the tree differs")))
    if hours is not None:
        facts.append(("In the log", number(hours, "h") if hours else "never"))
    facts.append(("Share of the domain", percent(measured.shares[node], measured.exact)))
    return Card(title, conditions, action, facts)


def _limit_note(tree: Tree, node: int, output: int) -> str:
    measured = survey(tree)
    ends = np.array([[measured.low[node, output]], [measured.high[node, output]]])
    at_limit = (np.abs(ends - tree.limits[output]) <= tree.tolerance).all(axis=0).any()
    return ", saturated" if at_limit and not tree.approximation else ""


def leaf_formula(tree: Tree, node: int, output: int = 0, most_terms: int | None = None) -> str:
    """The leaf's action, with voltages written around 1.0 p.u."""
    row = tree.maps[tree.slots[node], output]
    return map_formula(tree, row, output, _action_size(tree, node, output), most_terms)


def leaf_expression(tree: Tree, node: int, output: int) -> printing.Expression:
    """The right-hand side of `leaf_formula`."""
    row = tree.maps[tree.slots[node], output]
    return _expression(tree, row, output, _action_size(tree, node, output), None)[0]


def _action_size(tree: Tree, node: int, output: int) -> float:
    measured = survey(tree)
    return float(max(abs(measured.low[node, output]), abs(measured.high[node, output])))


def map_formula(tree: Tree, row: Floats, output: int, size: float, most_terms: int | None) -> str:
    expression, whole = _expression(tree, row, output, size, most_terms)
    formula = f"{action_symbol(tree.signature, output)} = {printing.as_text(expression)}"
    if not whole:
        return f"{formula[:-1]} + …)" if expression.tanh else f"{formula} + …"
    unit = tree.signature.meaning.unit
    return f"{formula} {unit}" if unit and expression.is_number else formula


def _expression(
    tree: Tree, row: Floats, output: int, size: float, most_terms: int | None
) -> tuple[printing.Expression, bool]:
    """One output's map, with the digits that keep an action of this `size` right to a thousandth.

    A simplified tree's numbers are round already, and its error bound rests on them. An edited
    tree mixes round numbers, which stay as they were typed, with the actor's own. The second
    result is whether it has all its terms.
    """
    box, curved = tree.domain.box, tree.squash.kind == "tanh"
    free, centred = box[:, 1] > box[:, 0], near_one(tree)
    constant = float(row[:-1] @ np.where(free, centred, box[:, 0]) + row[-1])
    reach = np.abs(box - centred[:, None]).max(axis=1)
    used = np.flatnonzero(free & (row[:-1] != 0))
    size = 1 / max(tree.squash.scale[output], 1) if curved else min(size, 1.0)
    step = _FORMULA_ERROR * size / (len(used[:most_terms]) + 1) if size > 0 else 0.0
    if (tree.approximation and not tree.edited) or not step:
        step = _ROUNDING * 10 * float(np.abs(row).max())

    if tree.edited and curved and not len(used):  # the operator typed the action, not its atanh
        constant = float(tree.squash.apply(np.full(len(tree.limits), constant))[output])
        curved = False

    def rounded(value: float, reach: float = 1.0) -> float:
        if tree.edited and isclose(short := float(f"{value:.6g}"), value, rel_tol=1e-11):
            return short
        return round(float(value), ceil(log10(reach / step))) if step else float(value)

    strongest = used[np.argsort(-np.abs(row[used]) * reach[used], kind="stable")[:most_terms]]
    terms = [
        printing.Term(rounded(row[i], reach[i]), tree.signature.inputs[i].name, int(centred[i]))
        for i in sorted(strongest)
    ]
    expression = printing.affine(rounded(constant), terms, 14)
    if curved:
        scale, offset = tree.squash.scale[output], tree.squash.offset[output]
        expression = printing.squashed(expression, scale, offset)
    return expression, len(strongest) == len(used)


def _slopes(tree: Tree, node: int, output: int) -> list[tuple[str, str]]:
    gains = _tanh_gains(tree, node, output) if tree.squash.kind == "tanh" else np.ones(2)
    return slope_facts(tree, tree.maps[tree.slots[node], output, :-1], gains)


def slope_unit(meaning: Meaning, per: str) -> str | None:
    unit = meaning.unit
    return (f"{unit}/{per}" if unit else f"per {per}") if per else unit and f"{unit} per unit"


def slope_facts(tree: Tree, slopes: Floats, gains: Floats) -> list[tuple[str, str]]:
    """The strongest slopes. `gains` are the least and the most that a squash multiplies them by."""
    box, inputs = tree.domain.box, tree.signature.inputs
    slopes = slopes * (box[:, 1] > box[:, 0])
    if not slopes.any():
        return [("Slope", "0, constant")]

    def text(slope: float, per: str) -> str:
        ratio = slope_unit(tree.signature.meaning, per)
        return span((slope * gains).min(), (slope * gains).max(), ratio)

    meaning = tree.signature.meaning
    label = f"Slope of {output_quantity(meaning)}" if is_flipped(meaning) else "Slope"
    strongest = np.argsort(-np.abs(slopes) * (box[:, 1] - box[:, 0]))[:MOST_SLOPES]
    facts = [
        (f"{label}, {inputs[i].label or inputs[i].name}", text(slopes[i], input_unit(inputs[i])))
        for i in sorted(strongest)
        if box[i, 1] > box[i, 0]
    ]
    voltages = (
        near_one(tree) & [each.kind == "voltage" for each in inputs] & (box[:, 1] > box[:, 0])
    )
    if voltages.sum() > 1:
        total = slopes[voltages].sum()
        total *= abs(total) > _ROUNDING * np.abs(slopes).max()
        facts.insert(0, (f"{label}, voltages together", text(total, "p.u.")))
    return facts


def _tanh_gains(tree: Tree, node: int, output: int) -> Floats:
    """The least and the most that the squash multiplies a slope by, within a leaf."""
    measured, scale = survey(tree), tree.squash.scale[output]
    ends = np.array([measured.low[node, output], measured.high[node, output]])
    ends = (ends - tree.squash.offset[output]) / scale
    return scale * (1 - np.array([np.abs(ends).max(), np.clip(0, *ends)]).clip(-1, 1) ** 2)
