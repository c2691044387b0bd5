"""What a property claims about one policy, once its template is filled in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Holds:
    """A formula holds at every input."""

    sentence: str
    formula: str


@dataclass(frozen=True)
class SlopeLimit:
    """sign·action never rises faster than `limit`, for each sign and each group of inputs.

    The inputs of a group rise together, by the same amount.
    """

    sentence: str
    output: int
    groups: tuple[tuple[int, ...], ...]
    signs: tuple[int, ...]
    limit: float


Claim = Holds | SlopeLimit
