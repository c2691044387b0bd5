"""A tree's window as SVG, for the report and for the picture export."""

import re
from dataclasses import replace

from jinja2 import Environment, PackageLoader, StrictUndefined

from core.report import wording
from core.report.document.model import Drawing
from core.report.exports.about import one_line
from core.report.figures import style
from core.report.figures.tree_window import NODE_HEIGHT, NODE_WIDTH, WindowNode
from core.tree.model import Tree

TEMPLATES = Environment(
    loader=PackageLoader("core.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_LABEL_CHARACTERS = 24


def tree_drawing(window: list[WindowNode], name: str = "tree") -> Drawing:
    """`name` keeps the ids of two drawings in one page apart."""
    by_path = {node.path: node for node in window}
    left = min(node.x for node in window) - NODE_WIDTH / 2 - 4
    width = max(node.x for node in window) + NODE_WIDTH / 2 + 4 - left
    height = max(node.y for node in window) + NODE_HEIGHT + 8
    svg = TEMPLATES.get_template("tree.svg").render(
        name=name,
        style=style,
        frame=(left, -NODE_HEIGHT / 2 - 4, width, height),
        size=(NODE_WIDTH, NODE_HEIGHT),
        edges=[(by_path[node.path[:-1]], node) for node in window if node.path],
        nodes=[(node, _label_lines(node.label)) for node in window],
    )
    return Drawing(svg, width, height)


def titled(tree: Tree, box: WindowNode) -> WindowNode:
    """A leaf gets its rule's number, by which the reader finds it in a table."""
    if box.kind == "leaf":
        lines = [wording.node_title(tree, box.node), box.label]
    else:
        lines = box.label.split("\n", 1)
    return replace(box, label="\n".join(map(one_line, lines)))


def _label_lines(label: str) -> list[str]:
    """A test breaks before its comparison, and a long sum in its middle."""
    if len(label) > _LABEL_CHARACTERS and "\n" not in label:
        breaks = re.finditer(r" (?=[<>≤≥+−] )|(?<= by) |(?<=injects|absorbs) ", label)
        at = min((e.start() for e in breaks), key=lambda at: abs(2 * at - len(label)), default=0)
        label = f"{label[:at]}\n{label[at + 1 :]}" if at else label
    return [one_line(line) for line in label.split("\n")]
