"""How long work hands its parts to other machines, without knowing what carries them."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

Enough = Callable[[list[Any]], bool]


class Spread(Protocol):
    """Gives `work(report, part)` for each part, in order, or raises. `work` is a module's own.

    `enough` sees the results so far now and then, with None for the rest, and reports the progress
    itself. Once it is satisfied, they are returned as they are. A part calls its own `report`
    often, since that is where it is stopped.
    """

    def __call__(
        self, work: Callable[..., Any], parts: Sequence[Any], enough: Enough | None = None
    ) -> list[Any]: ...
