"""Starting, watching and cancelling jobs."""

import os
import secrets
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

from platformdirs import user_cache_path

from core.errors import InputError
from dashboard.jobs.board import Board
from dashboard.jobs.status import Status

MOST_UNFINISHED = 24


class Jobs:
    """A job's id cannot be guessed, so only the browser that started it can see or cancel it.

    VOLTLEAF_JOBS is how many run at once; the rest wait.
    """

    def __init__(self, folder: Path | None = None, limit: int | None = None) -> None:
        self._board = Board(folder or user_cache_path("voltleaf") / "jobs")
        self._limit = limit or max(int(os.environ.get("VOLTLEAF_JOBS", 2)), 1)

    def start(self, work: Callable[..., Any], *arguments: Any) -> str:
        """Run `work(report, *arguments)`, a module's own function, in a process of its own."""
        if self._board.unfinished() >= MOST_UNFINISHED:
            raise InputError(f"{MOST_UNFINISHED} jobs are already under way. Try again later.")
        job, folder = secrets.token_hex(16), self._board.folder
        command = [sys.executable, "-P", "-m", "dashboard.jobs.runner"]
        try:
            self._board.open(job, (work, arguments))
            process = subprocess.Popen(
                [*command, folder, job, str(self._limit)],
                stdin=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            )
        except OSError as error:
            raise InputError(f"The job could not start: {error.strerror}.") from error
        Thread(target=self._await_exit, args=(process, job), daemon=True).start()
        return job

    def _await_exit(self, process: "subprocess.Popen[bytes]", job: str) -> None:
        process.wait()
        with suppress(OSError):
            self._board.mark(job, "exited")

    def status(self, job: str) -> Status:
        return self._board.status(job)

    def result(self, job: str) -> Any:
        """What the work returned. Results are kept for a day."""
        if (status := self.status(job)).state != "done":
            raise InputError(status.message if status.ended else "The job has not finished yet.")
        return self._board.get(job, "result")

    def cancel(self, job: str) -> None:
        if self._board.knows(job):
            self._board.mark(job, "cancel")
