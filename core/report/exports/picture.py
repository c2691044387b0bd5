"""What the pictures of a tree share: which nodes they show, their labels and their caption."""

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from typing import NamedTuple

from core.report import wording
from core.report.exports.about import about, wrapped
from core.report.figures.style import EXCLUDED_COLOUR, GRID, OPEN_COLOUR
from core.report.wording.cards import leaf_formula
from core.tree.model import ACTION, OPEN, OUTSIDE, SPLIT, Tree
from core.tree.survey import survey

_LABEL_WIDTH, _LABEL_LINES = 44, 12
_FILLS = {SPLIT: "#ffffff", ACTION: GRID, OPEN: OPEN_COLOUR, OUTSIDE: EXCLUDED_COLOUR}


class Box(NamedTuple):
    """`answer` labels the edge that leads here. A box that is neither test nor rule is dashed."""

    node: int
    lines: list[str]
    answer: str
    is_test: bool
    dashed: bool
    fill: str


def top(tree: Tree, most_ends: int, most_levels: int) -> list[Box]:
    """The top of the tree in preorder, with the largest branches opened first."""
    shares = survey(tree).shares
    answers, opened = {0: ""}, set[int]()
    waiting = [(0.0, 0)]
    while waiting and len(opened) + 1 < most_ends:
        _, node = heappop(waiting)
        if tree.kinds[node] == SPLIT and tree.depths[node] < most_levels:
            opened.add(node)
            for child, answer in zip(tree.children(node), ("no", "yes"), strict=True):
                answers[child] = answer
                heappush(waiting, (-shares[child], child))
    return [_box(tree, node, answers[node], node in opened) for node in sorted(answers)]


def _box(tree: Tree, node: int, answer: str, is_test: bool) -> Box:
    lines = wrapped([wording.test_text(tree, node)] if is_test else _end(tree, node), _LABEL_WIDTH)
    if len(lines) > _LABEL_LINES:
        lines[_LABEL_LINES - 1 :] = ["…"]
    kind = int(tree.kinds[node])
    return Box(node, lines, answer, is_test, not is_test and kind != ACTION, _FILLS[kind])


def _end(tree: Tree, node: int) -> Iterator[str]:
    yield wording.node_title(tree, node)
    if tree.kinds[node] == ACTION:
        yield from formulas(tree, node)
    elif tree.kinds[node] == SPLIT:
        outputs = tree.signature.outputs
        for index, output in enumerate(outputs):
            name = f"{output.name}: " if len(outputs) > 1 else ""
            yield name + wording.action_text(tree, node, index)


def formulas(tree: Tree, node: int) -> list[str]:
    """A rule's action, for each output."""
    if tree.signature.categories:
        return [wording.action_text(tree, node)]
    texts = (leaf_formula(tree, node, output) for output in range(len(tree.signature.outputs)))
    return [text.replace(" − 1)", "−1)") for text in texts]  # so that no line breaks in there


def caption(tree: Tree, nodes: Iterable[int]) -> list[str]:
    """For a picture that shows these nodes."""
    kinds = tree.kinds[list(nodes)]
    lines = about(tree)
    if len(kinds) < tree.node_count:
        shown = f"{int((kinds == ACTION).sum()):,} of {wording.counted(tree.leaf_count, 'rule')}"
        lines.insert(2, f"TOP OF THE TREE ONLY: it shows {shown}; the other branches are folded.")
    return [*lines, "Numbers are rounded and long labels cut short. The rule table has them all."]
