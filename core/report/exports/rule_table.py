"""A row for each leaf, with every digit, for CSV and Excel."""

from collections.abc import Iterator
from functools import cache
from math import isfinite

import numpy as np

from core.arrays import Ints
from core.errors import InputError
from core.report.exports.about import about, one_line
from core.tree.model import ACTION, OPEN, OUTSIDE, SPLIT, Tree
from core.tree.survey import survey

Cell = str | float | None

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


def rows(tree: Tree) -> Iterator[list[Cell]]:
    """In the tree's order. A row ends early where the rest of it is empty."""
    measured, names = survey(tree), [each.name for each in tree.signature.inputs]
    ranges = np.stack([measured.low, measured.high], axis=2).reshape(tree.node_count, -1)

    @cache
    def tested(split: int) -> str:
        return _affine(tree.tests[tree.slots[split]].tolist(), names)

    for node, steps in _bounding_steps(tree).items():
        kind, slot = int(tree.kinds[node]), int(tree.slots[node])
        # The brackets keep a leading minus from being read as a spreadsheet formula.
        tests = [f"({tested(split)} {'>' if taken else '<='} 0)" for split, taken in steps]
        first, *others = _in_cells(tests or ["anywhere in the domain"])
        rule, maps = (slot, tree.maps[slot].tolist()) if kind == ACTION else (None, [])
        formulas = [_formula(tree, output, row, names) for output, row in enumerate(maps)]
        yield [
            _KINDS[kind],
            rule,
            first,
            *(formulas or ["no answer"] * len(tree.signature.outputs)),
            float(measured.shares[node]),
            *(end if isfinite(end) else None for end in ranges[node].tolist()),
            *(weight for row in maps for weight in row),
        ]
        for text in others:
            yield ["continued", rule, text]


def _affine(row: list[float], names: list[str]) -> str:
    terms = [f"{weight!r}*{name}" for weight, name in zip(row, names, strict=False) if weight]
    return " + ".join([*terms, repr(row[-1])]).replace("+ -", "- ")


def _formula(tree: Tree, output: int, row: list[float], names: list[str]) -> str:
    value = _affine(row, names)
    if categories := tree.signature.categories:
        value = f"{int(row[-1])} ({one_line(categories[int(row[-1])])})"
    elif tree.squash.kind == "tanh":
        value = f"{tree.squash.offset[output]} + {tree.squash.scale[output]}*tanh({value})"
    return f"{tree.signature.outputs[output].name} = {value}"


def _in_cells(conditions: list[str]) -> list[str]:
    cells = conditions[:1]
    for text in conditions[1:]:
        if len(joined := f"{cells[-1]} and {text}") <= CELL_CHARACTERS:
            cells[-1] = joined
        else:
            cells.append(text)
    return cells


def _bounding_steps(tree: Tree) -> dict[int, list[tuple[int, bool]]]:
    """Per leaf, its path without the tests that stay clear of its region.

    Unlike `needed_tests`, this takes all leaves at once, and keeps a test that touches only a
    corner, since that test decides whose corner it is.
    """
    leaves, cells = np.flatnonzero(tree.kinds != SPLIT), survey(tree).regions
    if cells is None and int(tree.depths[leaves].sum()) * tree.tests.shape[1] > MOST_TERMS:
        raise InputError(
            f"The rule table would hold over {MOST_TERMS:,} numbers. Export the tree as JSON, "
            "Python or C, or build it on a smaller domain."
        )
    parents = _parents(tree)
    margins = _TOUCHING * np.abs(tree.tests) @ tree.domain.reach
    steps: dict[int, list[tuple[int, bool]]] = {leaf: [] for leaf in leaves.tolist()}
    below: Ints = np.arange(tree.node_count)  # per leaf, how far up its path has been followed
    while len(leaves := leaves[below[leaves] > 0]):
        splits = parents[below]
        taken = below != splits + 1
        touches = np.ones(tree.node_count, dtype=bool)
        if cells is not None and len(cells.nodes):
            slots = tree.slots[splits[cells.nodes]]
            tests = tree.tests[slots] * np.where(taken[cells.nodes], -1, 1)[:, None]
            at_corners = tests[cells.owners]
            values = np.einsum("ij,ij->i", at_corners[:, :-1], cells.points) + at_corners[:, -1]
            touches[cells.nodes] = np.maximum.reduceat(values, cells.offsets[:-1]) > -margins[slots]
        kept = leaves[touches[leaves]]
        for leaf, split, side in zip(
            *(a.tolist() for a in (kept, splits[kept], taken[kept])), strict=True
        ):
            steps[leaf].append((split, side))
        below = splits
    return {leaf: path[::-1] for leaf, path in steps.items()}


def _parents(tree: Tree) -> Ints:
    """The root is its own parent."""
    parents, splits = np.zeros(tree.node_count, dtype=int), np.flatnonzero(tree.kinds == SPLIT)
    parents[splits + 1] = parents[tree.ends[splits + 1]] = splits
    return parents
