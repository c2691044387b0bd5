"""What a walk can ask of a cell, whatever its kind.

Cells are convex parts of the cube [-1, 1]^dimension, kept in the numbered slots of a stack.
A row is an affine function: its weights, then its constant.
"""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

from numba.extending import overload

from core.jit import INLINED
from core.tree.engine import polygon, polytope, tableau

Cells = polygon.Polygons | polytope.Polytopes | tableau.Tableaus

_KINDS = {polygon.Polygons: polygon, polytope.Polytopes: polytope, tableau.Tableaus: tableau}


def kinds_for(dimension: int) -> Iterator[tuple[ModuleType, int]]:
    """The kinds of cell to try in turn, each with a factor on its room, until a walk fits."""
    room = 1
    if 2 < dimension <= polytope.MAX_DIMENSION:
        yield from ((polytope, 1), (polytope, 4))
    while True:
        yield (polygon if dimension == 2 else tableau), room
        room *= 2


def _operation(name: str) -> Any:
    """A function that compiles to the one of this name in the module of its first argument."""

    def operation(*arguments: Any) -> Any:
        raise NotImplementedError(f"{name} runs only inside a kernel")

    @overload(operation, jit_options=INLINED, strict=False)
    def choose(cells: Any, *_: Any) -> Any:
        function = getattr(_KINDS[cells.instance_class], name)
        return lambda cells, *arguments: function(cells, *arguments)

    return operation


# (cells) -> int
dimension = _operation("dimension")
# (cells, slot, row, margin) -> BELOW, ABOVE or ACROSS
side_of = _operation("side_of")
# (cells, slot, row) -> the row's lowest and highest value in the cell
span = _operation("span")
# (cells, slot, rows, count, low, high): bounds on many rows at once, which are columns of `rows`
spans = _operation("spans")
# (cells, slot, row, margin) -> whether there was room. Above stays in `slot`; below is the next.
cut = _operation("cut")
# (cells, source, target)
copy = _operation("copy")
# (cells, slot, row) -> the share of the cell where the row is positive; exact for polygons
share_above = _operation("share_above")
# (cells, slot) -> the volume, or 0 where this kind cannot tell
volume = _operation("volume")
# (cells, slot, point): writes a point inside the cell
inner_point = _operation("inner_point")
# (cells, slot) -> 0 where this kind keeps no corners; and (cells, slot, index, axis) -> float
corner_count = _operation("corner_count")
corner = _operation("corner")
