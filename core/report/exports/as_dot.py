"""The tree, or its top, for Graphviz."""

from core.report.exports.about import wrapped
from core.report.exports.picture import caption, top
from core.tree.model import Tree

MOST_ENDS, MOST_LEVELS = 128, 64
# Graphviz reads entities such as &lt; in plain labels too.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def write(tree: Tree) -> bytes:
    boxes = top(tree, MOST_ENDS, MOST_LEVELS)
    text = _label(wrapped(caption(tree, (box.node for box in boxes))), "\\l", "\n    + ")
    lines = [
        "digraph tree {",
        f"  label={text};",
        '  graph [labelloc=t, labeljust=l, ordering=out, fontname="Helvetica", fontsize=11];',
        '  node [shape=box, fontname="Helvetica", fontsize=10];',
        '  edge [fontname="Helvetica", fontsize=9];',
    ]
    for box in boxes:
        style = "filled" + ",rounded" * box.is_test + ",dashed" * box.dashed
        label = _label(box.lines, "\\n", " + ")
        lines.append(f'  n{box.node} [label={label}, style="{style}", fillcolor="{box.fill}"];')
        if box.is_test:
            for child, answer in zip(tree.children(box.node), ("no", "yes"), strict=True):
                lines.append(f'  n{box.node} -> n{child} [label=" {answer}"];')
    return "\n".join([*lines, "}\n"]).encode()


def _label(lines: list[str], ending: str, joint: str) -> str:
    """A string for each line, since Graphviz refuses one that is longer than 16 kB."""
    return joint.join(f'"{line.translate(_ESCAPES)}{ending}"' for line in lines)
