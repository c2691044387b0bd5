"""A Python module that needs only the standard library."""

from core.report.exports.about import about, wrapped
from core.report.exports.program import TEMPLATES, tables
from core.tree.model import Tree


def write(tree: Tree) -> bytes:
    template = TEMPLATES.get_template("tree.py.jinja")
    return template.render(tables(tree, " "), comment=wrapped(about(tree)), literal=repr).encode()
