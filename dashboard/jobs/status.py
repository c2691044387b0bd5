"""What a job tells the page."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from core.spread import Spread

State = Literal["queued", "running", "done", "failed", "cancelled"]


@dataclass(frozen=True)
class Status:
    """`message` says what the job is doing, or why it failed. `live` is JSON for the page.

    A failed job that is `unstored` still has the result of its work, and can store it again.
    """

    state: State
    message: str = ""
    share: float | None = None
    live: Any = None
    unstored: bool = False

    @property
    def ended(self) -> bool:
        return self.state not in ("queued", "running")


STARTING = Status("queued", "Starting…")
WORKING = Status("running", "Working…")
CANCELLED = Status("cancelled", "Cancelled.")
LOST = Status("failed", "The job's process stopped before it finished. Start it again.")
UNKNOWN = Status("failed", "This job is no longer known. Start it again.")


def without_ids(text: str) -> str:
    """For a log, since a job's id is all that it takes to fetch its result."""
    return re.sub(r"[0-9a-f]{32,}", "ID", text)


class Report(Protocol):
    """A job's first argument. It is cheap to call often; `share` is the part done, if known."""

    # None where there are no other machines, so that splitting the work would gain nothing.
    spread: Spread | None

    def __call__(self, message: str, share: float | None = None, live: Any = None) -> None: ...

    def each(self, work: Callable[..., Any], parts: Sequence[Any]) -> list[Any]:
        """`work(report, part)` for each part, in order. A part reports the share of itself."""
