"""Seeing a job through, on either board: its progress, its result, and what went wrong."""

import logging
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from threading import Event, Thread
from time import monotonic, sleep
from typing import Any

from core.errors import InputError
from core.spread import Spread
from dashboard.jobs.board import Board
from dashboard.jobs.status import WORKING, Report, Status

BEAT_SECONDS = 0.15
# How long a job waits for a full disk or for Redis: far longer if its result is to be stored.
PATIENCE, PATIENCE_TO_KEEP = 20.0, 3600.0
_RETRY_SECONDS = 0.5


class Cancelled(BaseException):
    """Raised by a cancelled job's `report`."""


class _InTurn:
    spread: Spread | None = None

    def each(self: Any, work: Callable[..., Any], parts: Sequence[Any]) -> list[Any]:
        parts = list(parts)
        if self.spread and len(parts) > 1:
            return self.spread(work, parts)
        return [work(_Part(self, done, len(parts)), part) for done, part in enumerate(parts)]


@dataclass
class _Part(_InTurn):
    whole: Report
    done: int
    count: int

    def __post_init__(self) -> None:
        self.spread = self.whole.spread

    def __call__(self, message: str, share: float | None = None, live: Any = None) -> None:
        self.whole(message, (self.done + (share or 0)) / self.count or share, live)


class Reporter(_InTurn):
    """Posts the newest status from a thread. `on_cancel` may end the process from there."""

    def __init__(self, board: Board, job: str, on_cancel: Callable[[], Any] = lambda: 0) -> None:
        self.board, self.job, self.status = board, job, WORKING
        self._on_cancel, self._cancelled = on_cancel, False
        self._finished, self._thread = Event(), Thread(target=self._run, daemon=True)

    def __call__(self, message: str, share: float | None = None, live: Any = None) -> None:
        self.show(Status("running", message, share, live))

    def show(self, status: Status) -> None:
        if self._cancelled:
            raise Cancelled
        self.status = replace(status, live=self.status.live) if status.live is None else status

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *error: object) -> None:
        self._finished.set()
        self._thread.join()

    def _run(self) -> None:
        posted = None
        while not self._finished.wait(BEAT_SECONDS):
            with suppress(OSError):  # the work goes on while the board is away
                if self.board.is_cancelled(self.job):
                    self._cancelled = True
                    self._on_cancel()
                self.board.beat(self.job)
                if posted is not (status := self.status) or not self.board.has(self.job, "status"):
                    self.board.post(self.job, status)
                    posted = status


def packed(value: Any) -> bytes:
    return pickle.dumps(value, protocol=5)


def unpacked(board: Board, job: str, name: str) -> Any:
    if (data := board.read(job, name)) is None:
        raise InputError(f"The job's {name} is gone. Start it again.")
    return pickle.loads(data)


def patience_for(board: Board, job: str) -> float:
    return PATIENCE_TO_KEEP if board.stores(job) else PATIENCE


def do_the_work(report: Reporter) -> bytes:
    work, arguments = unpacked(report.board, report.job, "order")
    return packed(work(report, *arguments))


def attend(report: Reporter, produce: Callable[[Reporter], bytes], patience: float) -> None:
    """Put what `produce` gives on the board, store it if the job says how, and post the end."""
    board, job = report.board, report.job

    def holding(error: OSError) -> None:
        report(f"The result is ready, but cannot be put away: {error.strerror}. Trying again…", 1.0)

    def hand_in() -> None:
        result = produce(report)
        insist(lambda: board.write(job, "result", result), patience, holding)

    def keep() -> None:
        board.post(job, replace(report.status, state="running", message="Storing…"))
        kept = packed(unpacked(board, job, "keep")(unpacked(board, job, "result")))
        board.drop(job, "result", "order")
        insist(lambda: board.write(job, "kept", kept), patience)

    with suppress(Cancelled):
        with report:
            failure = _failure_of(job, hand_in)
        if not board.close(job):
            return
        end = Status("failed", failure) if failure else Status("done", "Done.", 1.0)
        if not failure and board.stores(job) and (failure := _failure_of(job, keep)):
            end = unstored(failure)
        with suppress(OSError):  # then the job shows as lost
            insist(lambda: board.post(job, replace(end, live=report.status.live)), patience)


def unstored(reason: str) -> Status:
    message = f"The work finished, but was not stored. {reason} Its result is held for a day."
    return Status("failed", message, unstored=True)


def insist(
    action: Callable[[], None], patience: float, refused: Callable[[OSError], None] = lambda _: None
) -> None:
    deadline = monotonic() + patience
    while True:
        try:
            return action()
        except OSError as error:
            if monotonic() > deadline:
                raise
            refused(error)
        sleep(_RETRY_SECONDS)


def _failure_of(job: str, step: Callable[[], None]) -> str:
    try:
        step()
    except InputError as error:
        return str(error)
    except MemoryError:
        return "The job ran out of memory."
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            return f"{error.strerror}."
        logging.exception("Job %s failed", job[:8])
        return "Voltleaf failed on this job; the log of the server or worker says why."
    return ""


def supervise(
    board: Board, job: str, exits: Callable[[float], bool], kill: Callable[[], None]
) -> None:
    """Watch a job's process from outside, where nothing that the work does can delay a cancel.

    `exits` waits for the process for at most so many seconds.
    """
    while not exits(BEAT_SECONDS):
        with suppress(OSError):
            if board.is_cancelled(job):
                kill()
            board.beat(job)
    with suppress(OSError):
        board.write(job, "exited")
