"""A tree as a file. Each format is a module with `write(tree) -> bytes`, imported when used."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from core.tree.model import Tree


class Format(NamedTuple):
    suffix: str
    title: str
    mime: str
    module: str

    def write(self, tree: "Tree") -> bytes:
        """Raises InputError where the tree is too large for the format."""
        return bytes(import_module(f"{__name__}.{self.module}").write(tree))


_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

FORMATS = {
    each.suffix: each
    for each in (
        Format(".json", "Tree (JSON)", "application/json", "as_json"),
        Format(".py", "Python module", "text/x-python", "as_python"),
        Format(".c", "C99 source", "text/x-c", "as_c"),
        Format(".csv", "Rule table (CSV)", "text/csv", "as_csv"),
        Format(".xlsx", "Rule table (Excel)", _XLSX, "as_xlsx"),
        Format(".svg", "Picture (SVG)", "image/svg+xml", "as_svg"),
        Format(".dot", "Graphviz DOT", "text/vnd.graphviz", "as_dot"),
        Format(".tex", "LaTeX forest", "application/x-tex", "as_latex"),
        Format(".smt2", "SMT-LIB", "text/plain", "as_smtlib"),
    )
}
