"""A row for each leaf, with every digit, for CSV and Excel."""

from collections.abc import Iterator
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints
from core.errors import InputError
from core.report.exports.about import about, one_line
from core.report.exports.digits import number_lines
from core.tree.model import ACTION, OPEN, OUTSIDE, SPLIT, Tree
from core.tree.survey import survey

CELL_CHARACTERS = 32_767  # the most that Excel keeps
MOST_TERMS = 20_000_000
_TOUCHING = 1e-9
_KINDS = {ACTION: "rule", OPEN: "open", OUTSIDE: "outside"}


def notes(tree: Tree) -> list[str]:
    return [
        *about(tree),
        "A row applies where the inputs are in the domain and all of its conditions hold.",
        "A row of kind 'continued' holds further conditions of the row above it.",
        "Weights and constants are those of the formula; with a tanh, of its argument.",
    ]


def header(tree: Tree) -> list[str]:
    outputs = [each.name for each in tree.signature.outputs]
    terms = [*(f"weight of {each.name}" for each in tree.signature.inputs), "constant"]
    return [
        "kind",
        "rule",
        "if",
        *(f"then {name}" for name in outputs),
        "share" if survey(tree).exact else "estimated share",
        *(f"{name} {end}" for name in outputs for end in ("at least", "at most")),
        *(f"{name} {term}" for name in outputs for term in terms),
    ]


class Table(NamedTuple):
    """A row's texts, up to its formulas, and then its numbers. An empty number is not finite."""

    texts: list[list[str]]
    numbers: Floats


def table(tree: Tree) -> Table:
    """In the tree's order. Its texts end early in a row that continues another."""
    leaves, measured = np.flatnonzero(tree.kinds != SPLIT), survey(tree)
    conditions, formulas = _conditions(tree, leaves), _formulas(tree)
    unanswered = ["no answer"] * len(tree.signature.outputs)
    texts, places = list[list[str]](), list[int]()
    for kind, slot, (first, *others) in zip(
        tree.kinds[leaves].tolist(), tree.slots[leaves].tolist(), conditions, strict=True
    ):
        rule, then = (str(slot), formulas[slot]) if kind == ACTION else ("", unanswered)
        places.append(len(texts))
        texts.append([_KINDS[kind], rule, first, *then])
        for text in others:
            texts.append(["continued", rule, text])
    ranges = np.stack([measured.low, measured.high], axis=2).reshape(tree.node_count, -1)
    maps = np.full((tree.node_count, prod(tree.maps.shape[1:])), np.nan)
    maps[tree.kinds == ACTION] = tree.maps.reshape(-1, maps.shape[1])
    by_leaf = np.column_stack([measured.shares, ranges, maps])[leaves]
    numbers = np.full((len(texts), by_leaf.shape[1]), np.nan)
    numbers[places] = by_leaf
    return Table(texts, numbers)


def _affine(tree: Tree, rows: Floats) -> list[str]:
    *weights, constants = (number_lines(column[:, None]) for column in rows.T)
    terms = [
        [f"{text}*{each.name} + " if used else "" for text, used in zip(texts, uses, strict=True)]
        for each, texts, uses in zip(
            tree.signature.inputs, weights, (rows.T[:-1] != 0).tolist(), strict=True
        )
    ]
    return ["".join(parts).replace("+ -", "- ") for parts in zip(*terms, constants, strict=True)]


def _formulas(tree: Tree) -> list[tuple[str, ...]]:
    """Per rule, one for each output."""
    columns = []
    for index, output in enumerate(tree.signature.outputs):
        values = _affine(tree, tree.maps[:, index])
        if categories := tree.signature.categories:
            choices = tree.maps[:, index, -1].astype(int).tolist()
            values = [f"{choice} ({one_line(categories[choice])})" for choice in choices]
        elif tree.squash.kind == "tanh":
            factor = f"{tree.squash.offset[index]} + {tree.squash.scale[index]}"
            values = [f"{factor}*tanh({value})" for value in values]
        columns.append([f"{output.name} = {value}" for value in values])
    return list(zip(*columns, strict=True))


def _conditions(tree: Tree, leaves: Ints) -> Iterator[list[str]]:
    """Per leaf, its cells."""
    owners, outcomes = _bounding_steps(tree, leaves)
    # The brackets keep a leading minus from being read as a spreadsheet formula.
    texts = [f"({test} {side} 0)" for test in _affine(tree, tree.tests) for side in ("<=", ">")]
    steps = [texts[each] for each in outcomes.tolist()]
    for start, end in pairwise([0, *np.searchsorted(owners, leaves, "right").tolist()]):
        whole = " and ".join(steps[start:end]) or "anywhere in the domain"
        yield [whole] if len(whole) <= CELL_CHARACTERS else _in_cells(steps[start:end])


def _in_cells(conditions: list[str]) -> list[str]:
    cells = conditions[:1]
    for text in conditions[1:]:
        if len(joined := f"{cells[-1]} and {text}") <= CELL_CHARACTERS:
            cells[-1] = joined
        else:
            cells.append(text)
    return cells


def _bounding_steps(tree: Tree, leaves: Ints) -> tuple[Ints, Ints]:
    """The leaves' paths, without the tests that stay clear of their regions.

    Per step, its leaf and its outcome: twice the test's row, plus 1 where the test is true.
    Unlike `needed_tests`, this takes all leaves at once, and keeps a test that touches only a
    corner, since that test decides whose corner it is.
    """
    cells = survey(tree).regions
    if cells is None and int(tree.depths[leaves].sum()) * tree.tests.shape[1] > MOST_TERMS:
        raise InputError(
            f"The rule table would hold over {MOST_TERMS:,} numbers. Export the tree as JSON, "
            "Python or C, or build it on a smaller domain."
        )
    parents = _parents(tree)
    margins = _TOUCHING * np.abs(tree.tests) @ tree.domain.reach
    steps = [np.zeros((2, 0), dtype=int)]
    below: Ints = np.arange(tree.node_count)  # per leaf, how far up its path has been followed
    points, owners = (
        (cells.points, cells.nodes[cells.owners]) if cells else (tree.tests[:0], below[:0])
    )
    is_cornerless = np.bincount(owners, minlength=tree.node_count) == 0
    corners = np.column_stack([points, np.ones(len(points))])
    while len(leaves := leaves[below[leaves] > 0]):
        splits = parents[below]
        slots, taken = tree.slots[splits], below != splits + 1
        touches = is_cornerless.copy()
        if len(live := np.flatnonzero(below[owners] > 0)):
            corners, owners = corners.take(live, axis=0), owners[live]
            rows = slots[owners]
            values = np.einsum("ij,ij->i", tree.tests.take(rows, axis=0), corners)
            touches[owners[np.where(taken[owners], -values, values) > -margins[rows]]] = True
        kept = leaves[touches[leaves]]
        steps.append(np.array([kept, 2 * slots[kept] + taken[kept]]))
        below = splits
    found = np.concatenate(steps[::-1], axis=1)
    order = np.argsort(found[0], kind="stable")
    return found[0, order], found[1, order]


def _parents(tree: Tree) -> Ints:
    """The root is its own parent."""
    parents, splits = np.zeros(tree.node_count, dtype=int), np.flatnonzero(tree.kinds == SPLIT)
    parents[splits + 1] = parents[tree.ends[splits + 1]] = splits
    return parents
