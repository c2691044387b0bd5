"""The report's drawing of the tree as a file of its own, with a caption and the rules' formulas."""

from dataclasses import replace
from typing import cast
from unicodedata import east_asian_width

from markupsafe import Markup

from core.actor.network import Actor
from core.report import wording
from core.report.document.drawing import titled, tree_drawing
from core.report.explanation import Explanation
from core.report.exports.about import wrapped
from core.report.exports.picture import caption, formulas
from core.report.exports.program import TEMPLATES
from core.report.figures import style
from core.report.figures.tree_window import NODE_WIDTH, WindowNode, tree_window
from core.report.view import MOST_SPREAD, View
from core.study.model import Study
from core.tree.model import Tree

_SPREAD_OF_A_LARGE_TREE = 1
_LINE_HEIGHT, _LETTER_WIDTH, _MARGIN = 14, 6.5, 12
_PITCH = NODE_WIDTH + 10


def write(tree: Tree) -> bytes:
    window = _window(tree)
    above = caption(tree, (box.node for box in window))
    if len(tree.signature.outputs) > 1:
        above.append(f"Colours and ranges are those of {tree.signature.outputs[0].name}.")
    below = [
        f"{wording.node_title(tree, node)}: {formula}"
        for node in sorted(box.node for box in window if box.kind == "leaf")
        for formula in formulas(tree, node)
    ]
    bold, above, below = len(wrapped(above[:2])), wrapped(above), wrapped(below)
    drawing = tree_drawing([titled(tree, box) for box in _spread_out(window)])
    return (
        TEMPLATES.get_template("tree.svg.jinja")
        .render(
            above=above,
            bold=bold,
            below=below,
            figure=Markup(drawing.svg),
            figure_size=(drawing.width, drawing.height),
            text_width=_LETTER_WIDTH * max(map(_letters, above + below)),
            line=_LINE_HEIGHT,
            margin=_MARGIN,
            style=style,
        )
        .encode()
    )


def _window(tree: Tree) -> list[WindowNode]:
    """The narrowest layout that holds the whole tree, or else its top."""
    # With no log and no selection, the layout reads nothing but the tree.
    alone = Explanation(Study("", {}), View(), cast(Actor, None), tree, 0.0, None)
    for spread in range(MOST_SPREAD + 1):
        if len(window := tree_window(alone, spread)) == tree.node_count:
            return window
    return tree_window(alone, _SPREAD_OF_A_LARGE_TREE)


def _spread_out(window: list[WindowNode]) -> list[WindowNode]:
    """Each test midway above its branches. A file, unlike a page, may be as wide as that takes."""
    paths = {box.path for box in window}

    def placed(path: str) -> dict[str, float]:
        if f"{path}n" not in paths:
            return {path: 0.0}
        no, yes = placed(f"{path}n"), placed(f"{path}y")
        overlap = max(no[a] - yes[b] for a in no for b in yes if len(a) == len(b))
        half = (overlap + _PITCH) / 2
        left = {each: x - half for each, x in no.items()}
        return {path: 0.0} | left | {each: x + half for each, x in yes.items()}

    places = placed("")
    return [replace(box, x=places[box.path]) for box in window]


def _letters(line: str) -> int:
    return sum(1 + (east_asian_width(sign) in "WF") for sign in line)
