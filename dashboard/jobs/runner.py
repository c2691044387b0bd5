"""A job's own process: python -m dashboard.jobs.runner FOLDER JOB LIMIT"""

import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from time import sleep
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from core.errors import InputError
from dashboard.jobs.board import Board
from dashboard.jobs.status import Status

_BEAT_SECONDS = 0.15


class _Reporter(Thread):
    """Posts the newest status, and ends the process on a cancel, whatever the work is doing."""

    def __init__(self, board: Board, job: str) -> None:
        super().__init__(daemon=True)
        self.board, self.job, self.finished = board, job, Event()
        self.status = Status("queued", "Waiting for another job to finish…")

    def __call__(self, message: str, share: float | None = None, live: Any = None) -> None:
        self.status = Status("running", message, share, self.status.live if live is None else live)

    def run(self) -> None:
        posted = None
        while not self.finished.wait(_BEAT_SECONDS):
            if self.board.is_marked(self.job, "cancel"):
                os._exit(0)
            if posted is not (posted := self.status):
                with suppress(OSError):  # a full disk is reported by the job's end
                    self.board.post(self.job, posted)


def _take_turn(folder: Path, limit: int) -> BaseFileLock:
    while True:
        for place in range(limit):
            lock = FileLock(folder / f"place-{place}")
            with suppress(Timeout):
                lock.acquire(timeout=0)
                return lock
        sleep(_BEAT_SECONDS)


def _outcome(board: Board, job: str, report: _Reporter) -> Status:
    try:
        report("Working…")
        work, arguments = board.get(job, "order")
        board.put(job, "result", work(report, *arguments))
    except InputError as error:
        return Status("failed", str(error))
    except (OSError, MemoryError) as error:
        return Status("failed", f"The job failed: {getattr(error, 'strerror', 'out of memory')}.")
    except Exception:
        logging.exception("Job %s failed", job[:8])
        return Status("failed", "Voltleaf failed on this job; its terminal says why.")
    return Status("done", "Done.", 1.0, report.status.live)


def main(folder: str, job: str, limit: str) -> None:
    board = Board(Path(folder))
    with board.life(job):
        report = _Reporter(board, job)
        report.start()
        with _take_turn(board.folder, int(limit)):
            outcome = _outcome(board, job, report)
        report.finished.set()
        report.join()
        board.post(job, outcome)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):  # Ctrl+C in the server's terminal reaches its jobs too
        main(*sys.argv[1:])
