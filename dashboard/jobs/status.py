"""What a job tells the page."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

State = Literal["queued", "running", "done", "failed", "cancelled"]


@dataclass(frozen=True)
class Status:
    """`message` says what the job is doing, or why it failed. `live` is JSON for the page."""

    state: State
    message: str = ""
    share: float | None = None
    live: Any = None

    @property
    def ended(self) -> bool:
        return self.state not in ("queued", "running")


class Report(Protocol):
    """A job's first argument. It is cheap to call often; `share` is the part done, if known."""

    def __call__(self, message: str, share: float | None = None, live: Any = None) -> None: ...
