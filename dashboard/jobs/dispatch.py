"""Handing a job, or its parts, to workers, and handing it out again when one of them stops."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from threading import Thread
from time import monotonic, sleep
from typing import Any

from core.errors import InputError
from core.spread import Enough
from dashboard.jobs import attending
from dashboard.jobs.attending import Cancelled, Reporter, insist, packed
from dashboard.jobs.redis_board import RedisBoard, connected
from dashboard.jobs.status import CANCELLED, LOST, STARTING, WORKING, Status

MOST_TRIES = 3
_POLL_SECONDS = 0.05
# After a restart of Redis, a worker that is still at the job gives a sign within this time.
_GRACE_SECONDS = 1.0
_REMINDER_SECONDS = 2.0


@dataclass
class _Errand:
    """An order that is followed until its result is here."""

    board: RedisBoard
    job: str
    order: bytes
    patience: float
    status: Status = STARTING
    result: bytes | None = None
    tries: int = 0
    _seen: float = 0.0
    _sent: float = 0.0

    def look(self) -> None:
        """Raises InputError if the work has failed."""
        try:
            self._look()
        except OSError:
            self._seen = monotonic()
            raise

    def _look(self) -> None:
        board, job = self.board, self.job
        status = board.status(job)
        if status.state == "done":
            self.result = board.read(job, "result")
        if self.result is not None or not status.ended:
            self.status, self._seen, self.tries = status, monotonic(), max(self.tries, 1)
        elif status.state == "failed" and status is not LOST:
            raise InputError(status.message)
        elif status is CANCELLED and self.tries:
            raise Cancelled
        else:
            board.write(job, "missed")  # if Redis is too full for beats, that is the news
            silent = monotonic() - self._seen > _GRACE_SECONDS
            if not self.tries or silent or board.has(job, "exited"):
                self._send()

    def _send(self) -> None:
        if self.tries == MOST_TRIES:
            raise InputError(
                f"A worker stopped on this job {MOST_TRIES} times. It may need more memory than "
                "the workers have; their logs say more."
            )
        self.board.write(self.job, "order", self.order)
        self.board.drop(self.job, "status", "exited", "cancel", "taken")
        self.status, self.tries, self._sent = STARTING, self.tries + 1, monotonic()
        self.board.send_ticket(self.job, self.patience)

    def remind(self) -> None:
        """A ticket is lost if its worker dies before claiming the job."""
        if monotonic() - self._sent > _REMINDER_SECONDS:
            self._sent = monotonic()
            if not self.board.has_tickets():
                self.board.send_ticket(self.job, self.patience)


def _trouble(report: Reporter, error: OSError) -> None:
    report.show(Status("queued", f"{error.strerror}. Trying again…", report.status.share))


def delegate(report: Reporter, patience: float) -> bytes:
    """On the web server: the result of the reporter's job, whose progress it passes on."""
    home, job, board = report.board, report.job, connected()
    errand = _Errand(board, job, home.read(job, "order") or b"", patience)

    def follow() -> None:
        errand.look()
        status = errand.status
        if status is STARTING and board.is_waiting(job):
            board.require_worker()
            errand.remind()
            status = Status("queued", "Waiting for a free worker…")
        elif status is not STARTING and not home.has(job, "begun"):
            with suppress(OSError):
                home.write(job, "begun")
        again = f" · Try {errand.tries} of {MOST_TRIES}, as one was cut off" * (errand.tries > 1)
        state = "running" if status.ended else status.state
        report.show(replace(status, state=state, message=status.message + again))

    while True:
        # Until a worker has begun, nothing is lost by giving up soon.
        waited = patience if home.has(job, "begun") else attending.PATIENCE
        insist(follow, waited, partial(_trouble, report))
        if errand.result is not None:
            return errand.result
        sleep(2 * _POLL_SECONDS)


def attend_on_worker(
    board: RedisBoard, job: str, patience: float, produce: Callable[[Reporter], bytes]
) -> None:
    report = Reporter(board, job)
    report.spread = _Spread(report, board, patience)
    attending.attend(report, produce, patience)


@dataclass
class _Spread:
    """While it waits, it does the parts that no worker has taken. So one worker is enough."""

    report: Reporter
    board: RedisBoard
    patience: float
    _calls: int = 0
    _hand: Thread | None = None

    def __call__(
        self, work: Callable[..., Any], parts: Sequence[Any], enough: Enough | None = None
    ) -> list[Any]:
        self._calls += 1
        errands = [self._errand(place, packed((work, (part,)))) for place, part in enumerate(parts)]
        results: list[Any] = [None] * len(errands)
        pending = dict(enumerate(errands))
        try:
            while True:
                advance = partial(self._advance, list(pending.values()))
                insist(advance, self.patience, partial(_trouble, self.report))
                for place, errand in list(pending.items()):
                    if errand.result is not None:
                        results[place] = pickle.loads(pending.pop(place).result or b"")
                if not enough:
                    self._sum_up(errands)
                if (enough and enough(results)) or not pending:
                    break
                self._pause()
        finally:
            with suppress(OSError):  # at the latest, they end with the job
                for errand in pending.values():
                    self.board.write(errand.job, "cancel")
        while self._is_working:  # two threads must not share Z3
            self._pause()
        with suppress(OSError):
            for errand in errands:
                self.board.drop(errand.job, "order", "result")
        return results

    @property
    def _is_working(self) -> bool:
        return bool(self._hand and self._hand.is_alive())

    def _errand(self, place: int, order: bytes) -> _Errand:
        """Named by its content, so that a job's next try finds the parts that are done."""
        name = hashlib.sha256(f"{self._calls} {place} ".encode() + order).hexdigest()[:32]
        return _Errand(self.board, f"{self.report.job}.{name}", order, self.patience)

    def _advance(self, errands: list[_Errand]) -> None:
        waiting = self.board.waiting(self.report.job)
        for errand in errands:
            if errand.result is None and not (errand.tries and errand.job in waiting):
                errand.look()
        if not self._is_working:
            untaken = (each.job for each in errands if each.status is STARTING)
            if job := next(filter(self.board.claim, untaken), None):
                arguments = (self.board, job, self.patience, attending.do_the_work)
                self._hand = Thread(target=attend_on_worker, args=arguments, daemon=True)
                self._hand.start()

    def _pause(self) -> None:
        if self._hand and self._is_working:
            self._hand.join(_POLL_SECONDS)
        else:
            sleep(_POLL_SECONDS)

    def _sum_up(self, errands: list[_Errand]) -> None:
        """The first part that runs speaks for all."""
        statuses = [each.status for each in errands]
        done = sum(each.state == "done" for each in statuses)
        first = next((each for each in statuses if each.state == "running"), WORKING)
        share = sum(each.share or 0 for each in statuses) / len(statuses)
        self.report(f"{first.message} ({done} of {len(statuses)} done)", share or None, first.live)
