"""Where a job's order, status and result lie, so that any server process can answer for it."""

import json
import pickle
import re
import shutil
from dataclasses import asdict
from pathlib import Path
from time import time
from typing import Any

from filelock import FileLock, Timeout

from dashboard.jobs.status import Status

_ID = re.compile(r"[0-9a-f]{32}")
_KEPT_SECONDS = 24 * 3600
# A new process takes its lock within this time, even on a busy machine.
_STARTING_SECONDS = 60
LOST = Status("failed", "The job's process stopped before it finished. Start it again.")
UNKNOWN = Status("failed", "This job is no longer known. Start it again.")


class Board:
    """A folder that only this user can read. Its pickles are Voltleaf's own, never uploads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def open(self, job: str, order: Any) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / job).mkdir()
        self.put(job, "order", order)

    def knows(self, job: object) -> bool:
        return isinstance(job, str) and bool(_ID.fullmatch(job)) and (self.folder / job).is_dir()

    def put(self, job: str, name: str, value: Any) -> None:
        self._write(job, name, pickle.dumps(value, protocol=5))

    def get(self, job: str, name: str) -> Any:
        return pickle.loads((self.folder / job / name).read_bytes())

    def post(self, job: str, status: Status) -> None:
        self._write(job, "status", json.dumps(asdict(status)).encode())

    def status(self, job: str) -> Status:
        if not self.knows(job):
            return UNKNOWN
        # In this order: a job takes its lock before it first posts, and posts its end under it.
        path = self.folder / job / "status"
        posted = path.exists()
        alive = posted and self._is_alive(job)
        status = Status(**json.loads(path.read_bytes())) if posted else None
        if status and status.ended:
            return status
        if self.is_marked(job, "cancel"):
            return Status("cancelled", "Cancelled.")
        young = time() - (self.folder / job).stat().st_mtime < _STARTING_SECONDS
        if status is None and young and not self.is_marked(job, "exited"):
            return Status("queued", "Starting…")
        return status if status and alive else LOST

    def mark(self, job: str, name: str) -> None:
        (self.folder / job / name).touch()

    def is_marked(self, job: str, name: str) -> bool:
        return (self.folder / job / name).exists()

    def life(self, job: str) -> FileLock:
        """Held by the job's process. The system lets go of it however that ends."""
        return FileLock(self.folder / job / "life")

    def unfinished(self) -> int:
        """Counts them, and sweeps away jobs that ended long ago."""
        count = 0
        for path in self.folder.glob("*/"):
            if not self.status(path.name).ended:
                count += 1
            elif time() - path.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(path, ignore_errors=True)
        return count

    def _is_alive(self, job: str) -> bool:
        try:
            with self.life(job).acquire(timeout=0):
                return False
        except Timeout:
            return True

    def _write(self, job: str, name: str, data: bytes) -> None:
        part = self.folder / job / f"{name}.part"
        part.write_bytes(data)
        part.replace(part.with_name(name))
