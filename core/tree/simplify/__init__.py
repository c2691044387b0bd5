"""A few readable rules in place of an exact tree, with a proven error."""

from core.tree.simplify.assemble import simplify

__all__ = ["simplify"]
