"""A tree as a file. Each format is a module with `write(tree) -> bytes`, imported when used."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from core.tree.model import Tree


class Format(NamedTuple):
    suffix: str
    title: str
    module: str

    def write(self, tree: "Tree") -> bytes:
        """Raises InputError where the tree is too large for the format."""
        return bytes(import_module(f"{__name__}.{self.module}").write(tree))


FORMATS = {
    each.suffix: each
    for each in (
        Format(".json", "Tree (JSON)", "as_json"),
        Format(".py", "Python module", "as_python"),
        Format(".c", "C99 source", "as_c"),
        Format(".csv", "Rule table (CSV)", "as_csv"),
        Format(".xlsx", "Rule table (Excel)", "as_xlsx"),
        Format(".svg", "Picture (SVG)", "as_svg"),
        Format(".dot", "Graphviz DOT", "as_dot"),
        Format(".tex", "LaTeX forest", "as_latex"),
        Format(".smt2", "SMT-LIB", "as_smtlib"),
    )
}
