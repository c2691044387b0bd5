"""Starting, watching and cancelling jobs. Nothing here waits for Redis."""

import logging
import os
import secrets
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from threading import Thread
from time import sleep
from typing import Any

from filelock import Timeout
from platformdirs import user_cache_path

from core.errors import InputError
from dashboard.jobs import attending
from dashboard.jobs.attending import Reporter, packed, unpacked
from dashboard.jobs.folder import FolderBoard
from dashboard.jobs.settings import edition, job_limit, redis_url
from dashboard.jobs.status import LOST, STARTING, UNKNOWN, Status
from dashboard.visitor import visitor

MOST_UNFINISHED = 24
_PATROL_SECONDS = 2.0
_INTERRUPTED = attending.unstored("Voltleaf stopped meanwhile; look in the Library first.")
_log = logging.getLogger(__name__)


class Jobs:
    """Whoever has a job's id can follow it, but only the visitor who started it can cancel it.

    VOLTLEAF_JOBS is how many run at once; the rest wait. With REDIS_URL they run on workers.
    """

    def __init__(self, folder: Path | None = None, limit: int | None = None) -> None:
        # One level down, since the board keeps its folder private, and sweeps it.
        place = os.environ.get("VOLTLEAF_JOB_FOLDER") or user_cache_path("voltleaf")
        self._board = FolderBoard(folder or Path(place, "jobs"))
        self._limit = limit

    def start(
        self, work: Callable[..., Any], *arguments: Any, keep: Callable[[Any], Any] | None = None
    ) -> str:
        """Run `work(report, *arguments)`, a module's own function, maybe twice and elsewhere.

        `keep` then runs once on this machine, with what `work` returned, and gives the result.
        """
        if self._unfinished() >= MOST_UNFINISHED:
            raise InputError(f"{MOST_UNFINISHED} jobs are already under way. Try again later.")
        job, remote, limit = secrets.token_hex(16), bool(redis_url()), self._limit or job_limit()
        entries = {"order": packed((work, arguments)), "owner": visitor().encode()}
        if keep:
            entries["keep"] = packed(keep)
        if remote:
            entries["remote"] = b""
        try:
            self._board.open(job, **entries)
            self._adopt(job) if remote else self._launch(job, limit)
        except OSError as error:
            self.cancel(job)
            reason = f"The job could not start: {error.strerror}. Check the server's job folder."
            raise InputError(reason) from error
        return job

    def status(self, job: str) -> Status:
        board = self._board
        if not board.knows(job):
            return UNKNOWN
        status, remote = board.status(job), redis_url() and board.has(job, "remote")
        if status is not LOST:
            # Not while it is attended to, or it would be missed in Redis and handed out again.
            left = status.ended and remote and not board.is_alive(job)
            if left and board.move(job, "remote", "released"):
                Thread(target=_release, args=(job,), daemon=True).start()
            return status
        if board.has(job, "open") and (remote or board.has(job, "result")):
            self._adopt(job)
            return STARTING
        return _INTERRUPTED if board.stores(job) and board.has(job, "result") else LOST

    def result(self, job: str) -> Any:
        """What `keep` returned, or else the work. Results are kept for a day."""
        if (status := self.status(job)).state != "done":
            raise InputError(status.message if status.ended else "The job has not finished yet.")
        return unpacked(self._board, job, "kept" if self._board.stores(job) else "result")

    def is_mine(self, job: str) -> bool:
        return self._board.knows(job) and self._board.read(job, "owner") == visitor().encode()

    def cancel(self, job: str) -> None:
        """Ignored for another visitor's job, and for one that is already storing its result."""
        if self.is_mine(job):
            self._board.move(job, "open", "cancel")
            self.status(job)  # tells the workers, if no other thread will

    def store_again(self, job: str) -> None:
        """Give an `unstored` job's `keep` another try."""
        if self.status(job).unstored:
            with suppress(Timeout), self._board.life(job).acquire(timeout=1):
                if self._board.has(job, "result") and self._board.move(job, "closed", "open"):
                    self._board.post(job, STARTING)
            self._adopt(job)

    def resume(self) -> None:
        """From now on, take over the workers' jobs of any server process that stops.

        The log says whenever the workers go out of reach, and when they are back.
        """
        if redis_url():
            edition()
            _start_patrol(self._board.folder)

    def _unfinished(self) -> int:
        """Counts them, and sweeps away those that ended long ago."""
        count = 0
        for job in self._board.jobs():
            if self.status(job).ended:
                self._board.sweep(job)
            else:
                count += 1
        return count

    def _launch(self, job: str, limit: int) -> None:
        arguments = [str(self._board.folder), job, str(limit)]
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "dashboard.jobs.runner", *arguments],
            stdin=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )

        def exits(seconds: float) -> bool:
            with suppress(subprocess.TimeoutExpired):
                process.wait(seconds)
            return process.returncode is not None

        watch = (self._board, job, exits, process.kill)
        Thread(target=attending.supervise, args=watch, daemon=True).start()

    def _adopt(self, job: str) -> None:
        Thread(target=self._attend, args=(job,), daemon=True).start()

    def _attend(self, job: str) -> None:
        """For a job that needs no process here: its work is done, or is a worker's."""
        board = self._board
        patience = attending.patience_for(board, job)

        def fetch(report: Reporter) -> bytes:
            if (result := board.read(job, "result")) is not None:
                return result
            report.show(STARTING)
            from dashboard.jobs.dispatch import delegate

            return delegate(report, patience)

        # Those who only look hold the lock for a moment. Whoever holds it longer has the job.
        with suppress(Timeout), board.life(job).acquire(timeout=0.5):
            if board.has(job, "open"):
                attending.attend(Reporter(board, job), fetch, patience)
        if not board.has(job, "open"):
            self.status(job)  # tells the workers


def _release(job: str) -> None:
    """Stop what the workers still do for a job that has ended, and free its room in Redis."""
    from dashboard.jobs.redis_board import connected

    with suppress(OSError, InputError):
        attending.insist(partial(connected().release, job), attending.PATIENCE_TO_KEEP)


def _hindrance() -> str:
    """Why no worker could take a job now, if so."""
    from dashboard.jobs.redis_board import connected

    try:
        connected().require_worker()
    except OSError as error:
        return f"Jobs cannot run: {error.strerror}."
    except InputError as error:
        return f"Jobs cannot run: {error}"
    return ""


@cache
def _start_patrol(folder: Path) -> None:
    def patrol() -> None:
        said = ""
        sleep(_PATROL_SECONDS)  # a worker that starts with the server has joined by then
        while redis_url():
            with suppress(OSError):
                for mark in folder.glob("*/remote"):
                    Jobs(folder).status(mark.parent.name)
            if (news := _hindrance()) != said:
                _log.warning(news or "Jobs can run: a worker is in reach.")
                said = news
            sleep(_PATROL_SECONDS)

    Thread(target=patrol, daemon=True).start()
