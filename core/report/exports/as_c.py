"""C99 with no allocation, recursion or state."""

import re

from core.report.exports.about import about, wrapped
from core.report.exports.program import TEMPLATES, tables
from core.tree.model import Tree

# Inside the pairs that open or close a comment, or start a trigraph.
_IN_A_TOKEN = re.compile(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)")


def write(tree: Tree) -> bytes:
    comment = [_IN_A_TOKEN.sub(" ", line) for line in wrapped(about(tree))]
    return (
        TEMPLATES.get_template("tree.c.jinja").render(tables(tree, ", "), comment=comment).encode()
    )
