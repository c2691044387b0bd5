"""A local job's own process: python -m dashboard.jobs.runner FOLDER JOB LIMIT"""

import os
import sys
from contextlib import suppress
from pathlib import Path
from time import sleep

from filelock import FileLock, Timeout

from dashboard.jobs.attending import BEAT_SECONDS, Reporter, attend, do_the_work, patience_for
from dashboard.jobs.folder import FolderBoard
from dashboard.jobs.status import WORKING, Status


def main(folder: str, job: str, limit: str) -> None:
    board = FolderBoard(Path(folder))

    def work_in_turn(report: Reporter) -> bytes:
        while True:
            for place in range(int(limit)):
                lock = FileLock(board.folder / f"place-{place}")
                with suppress(Timeout):
                    lock.acquire(timeout=0)
                if lock.is_locked:
                    try:
                        report.show(WORKING)
                        return do_the_work(report)
                    finally:
                        lock.release()
            report.show(Status("queued", "Waiting for another job to finish…"))
            sleep(BEAT_SECONDS)

    with board.life(job):
        # The server that would end this process on a cancel may be gone by then.
        attend(Reporter(board, job, lambda: os._exit(0)), work_in_turn, patience_for(board, job))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):  # Ctrl+C in the server's terminal reaches its jobs too
        main(*sys.argv[1:])
