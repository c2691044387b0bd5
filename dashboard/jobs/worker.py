"""A Celery worker. Each job gets a process of its own, forked with the kernels loaded."""

import logging
import os
import re
import select
import signal
from contextlib import suppress
from importlib import import_module
from threading import Thread
from time import sleep

from celery.platforms import set_pdeathsig

from core.errors import InputError
from core.tree.warmup import warm_up
from dashboard.jobs import attending, settings
from dashboard.jobs.attending import Reporter
from dashboard.jobs.dispatch import attend_on_worker
from dashboard.jobs.redis_board import LEASE_SECONDS, TASK, RedisBoard, connected

_JOB = re.compile(r"[0-9a-f]{32}(\.[0-9a-f]{32})*")
# Imported once, and not by each part of each job.
_USUAL_WORK = ("dashboard.long_build", "core.report.attempts")
_log = logging.getLogger(__name__)


def join() -> RedisBoard:
    """Tell the servers of this worker, from now on. Their jobs wait while it warms up."""
    board = connected()
    try:
        board.announce_worker()
    except OSError as error:
        raise InputError(f"{error.strerror}. Check that address, and that Redis runs.") from None

    def announce() -> None:
        while True:
            sleep(LEASE_SECONDS / 6)
            with suppress(OSError):
                board.announce_worker()

    Thread(target=announce, daemon=True).start()
    return board


def run(board: RedisBoard, concurrency: int) -> None:
    """Until SIGTERM or Ctrl+C, after which the running jobs are finished first."""
    warm_up()
    for name in _USUAL_WORK:
        import_module(name)

    @board.celery.task(name=TASK)
    def take(job: str, patience: float) -> None:
        with suppress(OSError):  # then a new ticket will come
            if _JOB.fullmatch(job) and board.claim(job):
                _attend_in_own_process(board, job, min(patience, attending.PATIENCE_TO_KEEP))

    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    board.celery.worker_main(["--quiet", "worker", f"--concurrency={concurrency}", *alone])


def _work_unless_upgraded(report: Reporter) -> bytes:
    # Modules load when first needed, so new files would mix with the old code.
    if settings.edition_on_disk() != settings.edition():
        raise InputError("Voltleaf was changed on a worker since that started. Restart it.")
    return attending.do_the_work(report)


def _attend_in_own_process(board: RedisBoard, job: str, patience: float) -> None:
    ended, held = os.pipe()
    if not (child := os.fork()):
        try:
            set_pdeathsig("SIGKILL")
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            attend_on_worker(board, job, patience, _work_unless_upgraded)
        finally:
            os._exit(0)
    os.close(held)
    try:
        attending.supervise(
            board,
            job,
            exits=lambda seconds: bool(select.select([ended], [], [], seconds)[0]),
            kill=lambda: os.kill(child, signal.SIGKILL),
        )
    finally:
        os.close(ended)
        os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status and not board.is_cancelled(job):
        _log.warning("The process of job %s ended with status %s", job[:8], status)
