"""Convex cells in exact integer arithmetic, so that no face, tie or sliver is ever lost."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce
from itertools import product
from math import gcd, lcm
from operator import and_, mul
from typing import NamedTuple

from core.arrays import Floats

# A box has 2^n corners, and a cut looks at pairs of them.
MOST_INPUTS = 8

Row = Sequence[int]


def whole(numbers: Iterable[float | Fraction]) -> list[int]:
    """The same numbers, times the one positive factor that makes them all integers."""
    ratios = [number.as_integer_ratio() for number in numbers]
    common = lcm(*[below for _, below in ratios])
    return [above * (common // below) for above, below in ratios]


class Cell(NamedTuple):
    """The hull of its corners, less the walls that are open. It is never empty.

    A corner is a positive multiple of (x, 1). Its mask has a bit for each wall that it lies on.
    """

    corners: list[Row]
    masks: list[int]
    next_bit: int
    open_walls: int
    free_inputs: int

    @classmethod
    def of(cls, box: Floats, walls: Iterable[Row]) -> "Cell | None":
        """The part of the box where row · (x, 1) <= 0 for every wall."""
        ends = [
            [(low, 1 << 2 * axis), (high, 2 << 2 * axis)] if low < high else [(low, 0)]
            for axis, (low, high) in enumerate(box.tolist())
        ]
        picks = list(product(*ends))
        cell: Cell | None = cls(
            [whole([*(end for end, _ in pick), 1.0]) for pick in picks],
            [sum(bit for _, bit in pick) for pick in picks],
            1 << 2 * len(box),
            0,
            len(picks).bit_length() - 1,
        )
        for wall in walls:
            cell = cell and cell.split(wall)[0]
        return cell

    def points(self) -> list[list[float]]:
        """The corners, each coordinate rounded to the nearest float."""
        return [[entry / corner[-1] for entry in corner[:-1]] for corner in self.corners]

    def split(self, row: Row) -> tuple["Cell | None", "Cell | None"]:
        """The parts where row · (x, 1) <= 0 and where it is > 0."""
        corners, masks, bit, open_walls, free = self
        values = [sum(map(mul, row, corner)) for corner in corners]
        if max(values) <= 0:
            return self, None
        if min(values) > 0:
            return None, self
        above = [index for index, value in enumerate(values) if value > 0]
        below = [index for index, value in enumerate(values) if value < 0]
        border = [corners[index] for index, value in enumerate(values) if value == 0]
        border_masks = [masks[index] | bit for index, value in enumerate(values) if value == 0]
        for high, low in product(above, below):
            shared = masks[high] & masks[low]
            # Two corners span an edge if no third one lies on all the walls that they share.
            if shared.bit_count() >= free - 1 and [m & shared for m in masks].count(shared) == 2:
                up, down = values[high], values[low]
                met = [up * b - down * a for a, b in zip(corners[high], corners[low], strict=True)]
                factor = gcd(*met)
                border.append([entry // factor for entry in met])
                border_masks.append(shared | bit)

        def part(kept: list[int], opened: int) -> Cell:
            kept_masks = [masks[index] for index in kept] + border_masks
            return Cell([corners[i] for i in kept] + border, kept_masks, bit << 1, opened, free)

        in_open_wall = not below and reduce(and_, border_masks) & open_walls
        return None if in_open_wall else part(below, open_walls), part(above, open_walls | bit)
