"""The part of a tree that fits on a screen, laid out from the top down."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from core.report import wording
from core.report.explanation import Explanation
from core.report.figures.style import EXCLUDED_COLOUR, OPEN_COLOUR, Scale, scale_of
from core.report.wording.names import is_flipped, signed_span
from core.tree.model import ACTION, OPEN, OUTSIDE, SPLIT, Tree

NODE_WIDTH, NODE_HEIGHT = 124, 32
_COLUMN, _LEVEL = NODE_WIDTH + 6, NODE_HEIGHT + 20
_LEVELS_IN_PLACE_OF_A_LOG = 5
_LINE = 20
# Per spread: how many tests open side by side, and how many levels down.
_OPENINGS = ((2, 7), (4, 10), (8, 13), (12, 16))

Kind = Literal["test", "folded", "leaf", "open", "outside"]
_LEAF_KINDS: dict[int, Kind] = {ACTION: "leaf", OPEN: "open", OUTSIDE: "outside"}


@dataclass(frozen=True)
class WindowNode:
    """A box of NODE_WIDTH by NODE_HEIGHT pixels, centred on x and y.

    `path` has a letter for each test above it, y or n, so its parent's is `path[:-1]`.
    `label` is plain text with at most one line break. `colours` are those of its lowest and
    highest action, and `middle` that of the action half way between. `lit` is true on the way to
    the selection and beneath it.
    """

    node: int
    path: str
    kind: Kind
    label: str
    x: float
    y: float
    colours: tuple[str, str]
    lit: bool
    selected: bool
    middle: str


def node_at(tree: Tree, path: str) -> int:
    """The node that a `WindowNode.path` leads to, or the leaf at which it ends early."""
    node = 0
    for letter in path:
        if tree.kinds[node] == SPLIT:
            node = tree.children(node)[letter == "y"]
    return node


def path_of(tree: Tree, node: int) -> str:
    return "".join("ny"[taken] for _, taken in tree.path(node))


def tree_window(shown: Explanation, spread: int | None = None) -> list[WindowNode]:
    """Parents first. The selection's path is always open, then the largest branches."""
    tree, scale = shown.tree, scale_of(shown)
    abreast, levels = _OPENINGS[shown.view.spread if spread is None else spread]
    if shown.record is None:
        levels += _LEVELS_IN_PLACE_OF_A_LOG
    window: list[WindowNode] = []
    level = [(0, "", 0.0)]
    while level:
        depth = len(level[0][1])
        splits = [node for node, _, _ in level if tree.kinds[node] == SPLIT]
        splits.sort(key=lambda node: _urgency(shown, node), reverse=True)
        places = _spaced([x for _, _, x in level], (abreast - 0.5) * _COLUMN)
        if abreast == 2:
            # One test in each half keeps every pair of branches right beneath its test.
            is_left = {node: x < 0 for (node, _, _), x in zip(level, places, strict=True)}
            splits = list({is_left[node]: node for node in reversed(splits)}.values())
        opened = {n for n in splits[:abreast] if depth < levels or _leads_to_selection(shown, n)}
        below = []
        for (node, path, _), x in zip(level, places, strict=True):
            window.append(_drawn(shown, scale, node, path, x, node in opened))
            if node in opened:
                no, yes = tree.children(node)
                reach = _COLUMN * max(abreast / 2 ** (depth + 1), 0.5)
                x = float(np.sign(x)) * _COLUMN if abreast == 2 else x
                below += [(no, path + "n", x - reach), (yes, path + "y", x + reach)]
        level = below
    splits = [each.node for each in window if each.kind == "test"]
    tests = dict(zip(splits, wording.test_texts(tree, splits), strict=True))
    return [replace(e, label=_fitted(tests[e.node])) if e.kind == "test" else e for e in window]


def _fitted(test: str) -> str:
    """On at most two lines: broken before the comparison, or else near its middle."""
    test = test.replace(" − 1)", "−1)")
    if len(test) <= _LINE:
        return test
    signs = "<>≤≥" if len(test) <= _LINE + 8 else "<>≤≥+−"
    breaks = [each.start() for each in re.finditer(f" [{signs}] ", test)]
    place = min(breaks, key=lambda place: abs(2 * place - len(test)))
    return f"{test[:place]}\n{test[place + 1 :]}"


def _leads_to_selection(shown: Explanation, node: int) -> bool:
    return shown.node is not None and bool(node <= shown.node < shown.tree.ends[node])


def _is_lit(shown: Explanation, node: int) -> bool:
    ends = shown.tree.ends
    if shown.node is not None:
        return _leads_to_selection(shown, node) or bool(shown.node <= node < ends[shown.node])
    first, last = np.searchsorted(shown.marked_nodes, [node, ends[node]])
    return bool(last > first)


def _urgency(shown: Explanation, node: int) -> tuple[bool, float]:
    return _is_lit(shown, node), float(shown.survey.shares[node])


def _spaced(wishes: list[float], edge: float) -> list[float]:
    """Places in the same order, a column apart and within ±edge, each near its wish."""
    offsets = np.arange(len(wishes)) * _COLUMN
    starts = np.array(wishes) - offsets
    balanced = (np.maximum.accumulate(starts) + np.minimum.accumulate(starts[::-1])[::-1]) / 2
    return list(map(float, np.clip(balanced, -edge, edge - offsets[-1]) + offsets))


def _drawn(
    shown: Explanation, scale: Scale, node: int, path: str, x: float, opened: bool
) -> WindowNode:
    tree, output = shown.tree, shown.view.output
    kind = _LEAF_KINDS.get(int(tree.kinds[node]), "test" if opened else "folded")
    low, high = shown.survey.low[node, output], shown.survey.high[node, output]
    unbuilt = _open_under(tree, node) > 0 and kind != "test"
    first = middle = last = OPEN_COLOUR if unbuilt else EXCLUDED_COLOUR
    one_colour = not scale.categories or low == high
    if kind in ("leaf", "folded") and np.isfinite([low, high]).all() and one_colour and not unbuilt:
        ends = (high, low) if is_flipped(tree.signature.meaning) else (low, high)
        first, middle, last = map(scale.colour, (ends[0], (low + high) / 2, ends[1]))
    label, y = _label(shown, node, kind), len(path) * _LEVEL
    lit, selected = _is_lit(shown, node), node == shown.node
    return WindowNode(node, path, kind, label, x, y, (first, last), lit, selected, middle)


def _label(shown: Explanation, node: int, kind: Kind) -> str:
    tree, output = shown.tree, shown.view.output
    if kind == "test":
        return ""
    ends = shown.survey.low[node, output], shown.survey.high[node, output]
    if kind == "open" and not tree.signature.categories:
        return f"open, bounds\n{signed_span(tree.signature.meaning, *ends)}"
    text, about = wording.action_text(tree, node, output), "≈ " * bool(tree.approximation)
    if kind != "folded":
        return about * (kind == "leaf") + text
    if len(text) > _LINE and not tree.signature.categories:
        text = signed_span(tree.signature.meaning, *ends)
    elif len(text) > _LINE + 4 and ends[0] < ends[1]:
        text = "several actions"
    return f"▸ {_contents(tree, node)}\n{about}{text}"


def _open_under(tree: Tree, node: int) -> int:
    return 0 if tree.complete else int((tree.kinds[node : tree.ends[node]] == OPEN).sum())


def _contents(tree: Tree, node: int) -> str:
    unbuilt = _open_under(tree, node)
    counted = wording.counted(len(tree.leaves_under(node)), "rule")
    if unbuilt and not tree.leaves_under(node):
        return f"{unbuilt:,} open"
    return f"{counted}, {unbuilt:,} open" if unbuilt else counted
