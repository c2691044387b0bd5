"""Where a job's order, status and result lie, so that any process can answer for it."""

import json
from abc import ABC, abstractmethod

from dashboard.jobs.status import CANCELLED, LOST, STARTING, Status


class Board(ABC):
    """Named bytes for each job. `read` gives only what a process of Voltleaf's own has written.

    A board that is full or out of reach raises OSError, whose `strerror` is fit for a page.
    """

    @abstractmethod
    def write(self, job: str, name: str, data: bytes = b"") -> None: ...

    @abstractmethod
    def read(self, job: str, name: str) -> bytes | None: ...

    @abstractmethod
    def has(self, job: str, name: str) -> bool: ...

    @abstractmethod
    def drop(self, job: str, *names: str) -> None: ...

    @abstractmethod
    def beat(self, job: str) -> None:
        """Give a sign of life."""

    @abstractmethod
    def is_alive(self, job: str) -> bool: ...

    @abstractmethod
    def is_waiting(self, job: str) -> bool:
        """Whether a process may still come to take the job."""

    def is_cancelled(self, job: str) -> bool:
        return self.has(job, "cancel")

    def stores(self, job: str) -> bool:
        """Whether the job has a `keep` to run here."""
        return False

    def close(self, job: str) -> bool:
        """Rule out a cancel from now on. False if one came first."""
        return True

    def post(self, job: str, status: Status) -> None:
        self.write(job, "status", json.dumps(vars(status)).encode())

    def posted(self, job: str) -> Status | None:
        data = self.read(job, "status")
        return Status(**json.loads(data)) if data else None

    def status(self, job: str) -> Status:
        """What the job last posted, unless it was cancelled or its process is gone."""
        # In this order: a job is alive before it first posts, and until it has posted its end.
        status = self.posted(job)
        alive = status is None and self.is_waiting(job)
        if not (status and status.ended):
            alive = alive or self.is_alive(job)
            status = status if alive else self.posted(job)
        if status and status.ended:
            return status
        if self.is_cancelled(job):
            return CANCELLED
        return (status or STARTING) if alive else LOST
