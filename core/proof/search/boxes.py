"""Batches of boxes, and what bounds on a policy over them must offer."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from core.actor.network import Squash
from core.arrays import Bools, Floats, Ints
from core.proof.search.rational import Point, Script

# A sum of n products is off by under n·2^-53 times the sum of their sizes; this has room to spare.
EPSILON = 2.0**-51
# Covers underflow, as long as no size exceeds HUGE.
TINY, HUGE = 1e-150, 1e120


class Overflow(Exception):
    """The numbers are too large for the rounding terms to hold."""


@dataclass(frozen=True)
class Boxes:
    """Closed boxes. `known` holds bounds that a box inherits from its parent, in any layout."""

    low: Floats
    high: Floats
    depth: Ints
    known: Floats

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        return type(self)(*(part[rows] for part in vars(self).values()))

    def followed_by(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))

    def halved(self, axes: Ints) -> Self:
        rows = np.arange(len(self))
        middle = (self.low[rows, axes] + self.high[rows, axes]) / 2
        halves = self[np.repeat(rows, 2)]
        halves.high[2 * rows, axes] = halves.low[2 * rows + 1, axes] = middle
        halves.depth[:] += 1
        return halves


def lowest(lines: Floats, low: Floats, high: Floats) -> Floats:
    """A lower bound of each line · (x, 1) on its box, rounding included."""
    slopes, constant = lines[..., :-1], lines[..., -1]
    size = (np.abs(slopes) * np.maximum(-low, high)).sum(axis=-1) + np.abs(constant)
    if not (size < HUGE).all():
        raise Overflow
    value = np.minimum(slopes * low, slopes * high).sum(axis=-1) + constant
    return value - size * (lines.shape[-1] + 4) * EPSILON - TINY


class Enclosure(Protocol):
    """Bounds on a policy's values, before any squash, over the parts of some boxes.

    A network has one part per box, and a tree one per leaf that the box may reach.
    """

    owners: Ints  # the box of each part
    low: Floats  # (parts, values)
    high: Floats
    known: Floats  # for the boxes' children
    hardness: Ints  # per box, the kinks or tests that may be crossed in it
    unbuilt: Bools  # per part, whether it is an open branch

    def lines(self, rows: Floats, parts: Ints) -> Floats:
        """Lines with line · (x, 1) <= row · values on each part."""

    def blame(self, rows: Floats) -> Floats:
        """Per part and input, how much its width loosens the line for that part's row."""

    def rates(self, direction: Floats) -> tuple[Floats, Floats]:
        """Bounds on the values' slopes along a direction, on each part."""

    def encode(self, box: int, script: Script, inputs: list[str]) -> tuple[list[str], str]:
        """Terms for the exact values in a box, and for the leaf: negative in an open branch."""


class Model(Protocol):
    """An actor or a tree, as the search sees it."""

    squash: Squash
    width: int
    jump: float  # jumps of the values up to this size are rounding
    few_kinks: int  # with no more than these in a box, halving it gains less than Z3 does
    unknown: Floats  # `known` for a first box

    def values(self, points: Floats) -> Floats:
        """In floating point; NaN where there is no answer."""

    def exact_values(self, point: Point) -> Point | None: ...

    def region(self, point: Floats) -> tuple[Floats, Floats]:
        """The values' affine map around a point, and rows with row · (x, 1) <= 0 where it holds."""

    def enclose(self, boxes: Boxes) -> Enclosure: ...
