"""A tree's tests in a form that an operator can read.

A test on voltages becomes a weighted mean whose weights add up to 1, so that its threshold is the
voltage at which it switches when they are equal: 0.62·V4 + 0.38·V5 > 0.982. Any other test is
scaled to its strongest input, with voltages written around 1.0. The tests of a simplified tree are
round already, and its error bound rests on them, so they are written as they are.
"""

from collections.abc import Sequence
from functools import cache
from math import floor, log10
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.report.wording.names import near_one
from core.report.wording.numbers import decimals_for, fixed, number, trimmed
from core.tree.model import Tree
from core.tree.rules import needed_tests
from core.tree.survey import survey

MOST_EXTRA_DIGITS = 6
TERMS_IN_A_NODE = 3
_SIGNS = {(True, True): ">", (True, False): "≤", (False, True): "<", (False, False): "≥"}


class _Table(NamedTuple):
    """Per split: weights · (x − centre) > threshold, or < where not `upward`.

    `rows` holds the weights and then the threshold, and `decimals` how to round each of them.
    """

    tests: Floats
    rows: Floats
    decimals: Ints
    upward: Bools
    centred: list[bool]
    widths: list[float]


_tables: WeakKeyDictionary[Tree, _Table] = WeakKeyDictionary()


def test_text(tree: Tree, node: int) -> str:
    """The question that a split asks, short enough for a node; yes is its true branch."""
    if tree not in _tables:
        _tables[tree] = _tabulate(tree, tree.tests)
    return _text(tree, _tables[tree], tree.slots[node], True, 0, TERMS_IN_A_NODE)


def test_texts(tree: Tree, nodes: Sequence[int]) -> list[str]:
    """As `test_text`, for splits that are shown together and need differ only from each other."""
    table = _tabulate(tree, tree.tests[tree.slots[list(nodes)]])
    return [_text(tree, table, slot, True, 0, TERMS_IN_A_NODE) for slot in range(len(nodes))]


def rule_conditions(tree: Tree, node: int, most_terms: int | None = None) -> list[str]:
    """What leads to `node`, without what is implied. A smaller region gets more digits."""
    terms, share = most_terms or len(tree.signature.inputs), max(survey(tree).shares[node], 1e-12)
    extra = 1 + min(floor(-log10(share) / max(tree.domain.dimension, 1) + 1e-9), MOST_EXTRA_DIGITS)
    steps = needed_tests(tree, node)
    table = _tabulate(tree, tree.tests[tree.slots[[split for split, _ in steps]]])
    return [_text(tree, table, i, taken, extra, terms) for i, (_, taken) in enumerate(steps)]


def _round_test(tree: Tree, row: Floats) -> tuple[str, str] | None:
    """Both sides of a test on one input, a mean or a difference, with every digit."""
    names, used = tree.signature.names, np.flatnonzero(row[:-1])
    weights = row[used]
    if len(used) == 2 and sorted(weights) == [-1, 1]:
        left = " − ".join(names[i] for i in used[np.argsort(-weights)])
    elif len(used) and np.allclose(weights, 1 / len(used), rtol=1e-12, atol=0):
        left = " + ".join(names[i] for i in used)
        left = f"({left})/{len(used)}" if len(used) > 1 else left
    else:
        return None
    return left, number(-row[-1], digits=12)


def _text(tree: Tree, table: _Table, slot: int, outcome: bool, extra: int, most_terms: int) -> str:
    if tree.approximation and (sides := _round_test(tree, table.tests[slot])):
        return f" {_SIGNS[True, outcome]} ".join(sides)
    *exact, threshold = table.rows[slot].tolist()
    *decimals, threshold_decimals = (table.decimals[slot] + extra).tolist()
    weights = [round(weight, places) for weight, places in zip(exact, decimals, strict=True)]
    by_effect = sorted(range(len(exact)), key=lambda i: -abs(exact[i]) * table.widths[i])

    voltages = [i for i in by_effect if table.centred[i]]
    if abs(sum(exact[i] for i in voltages) - 1) < 1e-9:
        weights[voltages[0]] += 1 - sum(weights[i] for i in voltages)
    total = sum(weights[i] for i in voltages)
    plain = min(abs(total), abs(total - 1)) < 1e-9

    used = [i for i in by_effect if weights[i]]
    shown = sorted(used[: most_terms - (len(used) > most_terms)], key=lambda i: (weights[i] < 0, i))
    left = ""
    for i in shown:
        name = tree.signature.inputs[i].name
        size = trimmed(abs(weights[i]), decimals[i])
        left += " − " if weights[i] < 0 else " + "
        left += "" if size == "1" else f"{size}·"
        left += f"({name} − 1)" if table.centred[i] and not plain else name
    left = left.removeprefix(" + ").strip() + " + …" * (len(used) > len(shown))
    right = fixed(threshold + total * plain, threshold_decimals)
    return f"{left or 0} {_SIGNS[bool(table.upward[slot]), outcome]} {right}"


def _tabulate(tree: Tree, tests: Floats) -> _Table:
    box, centred = tree.domain.box, near_one(tree)
    widths = box[:, 1] - box[:, 0]
    centred &= widths > 0
    centre = np.where(widths > 0, centred, box[:, 0])
    weights = tests[:, :-1] * (widths > 0)
    at_centre = tests[:, :-1] @ centre + tests[:, -1]

    effects = np.abs(weights) * widths
    strongest = effects.argmax(axis=1)
    each = np.arange(len(weights))
    voltage_sum, voltage_width = weights @ centred, widths[centred].max(initial=0)
    as_mean = np.abs(voltage_sum) * voltage_width > 0.2 * effects[each, strongest]
    scale = np.where(as_mean, voltage_sum, weights[each, strongest])
    scale[scale == 0] = 1
    rows = np.column_stack([weights, -at_centre]) / scale[:, None]

    places = np.array([decimals_for(width) for width in widths])
    places[centred] = max(3, decimals_for(voltage_width))
    threshold_places = places[np.where(as_mean, centred.argmax(), strongest)]
    # A weight's rounding moves the border by about one unit of the threshold's last digit at most.
    reach = np.abs(box - centre[:, None]).max(axis=1)
    offsets = np.ceil(np.log10(np.where(reach > 0, reach, 1) / 2) - 1e-9).astype(int)
    offsets[centred] = offsets[centred].max(initial=-1)
    decimals = threshold_places[:, None] + np.append(offsets, 0)
    # The weight that was scaled to 1 must survive the rounding.
    decimals[:, :-1] = np.maximum(decimals[:, :-1], 0)
    decimals += _digits_to_differ(rows * 10.0**decimals)[:, None]
    return _Table(tests, rows, decimals, scale > 0, centred.tolist(), widths.tolist())


@cache
def _mixers(count: int) -> Ints:
    return np.random.default_rng(0).integers(1, 2**62, count)


def _digits_to_differ(rows: Floats) -> Ints:
    """Per row, the further digits that it needs to read unlike every other row.

    The rows are in units of their last digit. They are compared through a hash, where a chance
    collision only costs a digit.
    """
    mixers = _mixers(rows.shape[1])

    def readings(some: Floats, extra: int) -> Ints:
        return np.rint(some * 10.0**extra).clip(-(2.0**62), 2.0**62).astype(np.int64) @ mixers

    _, firsts, copies = np.unique(
        readings(rows, MOST_EXTRA_DIGITS), return_index=True, return_inverse=True
    )
    extras, alike = np.zeros(len(firsts), dtype=int), np.arange(len(firsts))
    for extra in range(MOST_EXTRA_DIGITS):
        _, groups, sizes = np.unique(
            readings(rows[firsts[alike]], extra), return_inverse=True, return_counts=True
        )
        alike = alike[sizes[groups] > 1]
        if not len(alike):
            break
        extras[alike] += 1
    return extras[copies]
