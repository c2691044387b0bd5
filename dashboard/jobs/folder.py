"""The board on the web server's machine. Every job is on it, wherever its work runs."""

import json
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import time

from filelock import BaseFileLock, FileLock, Timeout

from dashboard.jobs.board import Board
from dashboard.jobs.status import Status

ID = re.compile(r"[0-9a-f]{32}")
KEPT_SECONDS = 24 * 3600
# A new process takes its lock within this time, even on a busy machine.
_STARTING_SECONDS = 30
_SPARE_BYTES = 4096


class FolderBoard(Board):
    """A folder that only this user can read. Its pickles are Voltleaf's own, never uploads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def open(self, job: str, **entries: bytes) -> None:
        """Others see the job whole or not at all."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self.folder / f"new-{job}"
        try:
            draft.mkdir()
            for name, data in (entries | {"open": b"", "spare": b" " * _SPARE_BYTES}).items():
                (draft / name).write_bytes(data)
            draft.rename(self.folder / job)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def knows(self, job: object) -> bool:
        return isinstance(job, str) and bool(ID.fullmatch(job)) and (self.folder / job).is_dir()

    def jobs(self) -> list[str]:
        return [path.name for path in self.folder.glob("*/") if ID.fullmatch(path.name)]

    def sweep(self, job: str) -> None:
        """Remove a job that has ended, if that was long ago."""
        with suppress(FileNotFoundError):
            if time() - (self.folder / job).stat().st_mtime > KEPT_SECONDS:
                shutil.rmtree(self.folder / job, ignore_errors=True)

    def write(self, job: str, name: str, data: bytes = b"") -> None:
        part = self.folder / job / f"{name}.part"
        try:
            part.write_bytes(data)
            part.replace(part.with_name(name))
        finally:
            part.unlink(missing_ok=True)

    def read(self, job: str, name: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return (self.folder / job / name).read_bytes()
        return None

    def has(self, job: str, name: str) -> bool:
        return (self.folder / job / name).exists()

    def drop(self, job: str, *names: str) -> None:
        for name in names:
            (self.folder / job / name).unlink(missing_ok=True)

    def move(self, job: str, name: str, new_name: str) -> bool:
        """Of all who try, one succeeds. It needs no room on the disk."""
        with suppress(FileNotFoundError):
            (self.folder / job / name).rename(self.folder / job / new_name)
            return True
        return False

    def stores(self, job: str) -> bool:
        return self.has(job, "keep")

    def close(self, job: str) -> bool:
        return self.move(job, "open", "closed")

    def post(self, job: str, status: Status) -> None:
        """On a full disk the status goes into the room that `open` set aside."""
        text = ""
        try:
            super().post(job, status)
        except OSError:
            text = json.dumps(vars(replace(status, message=status.message[:300], live=None)))
        with (self.folder / job / "spare").open("r+b") as spare:
            spare.write(text.encode().ljust(_SPARE_BYTES))

    def posted(self, job: str) -> Status | None:
        try:
            return Status(**json.loads(self.read(job, "spare") or b""))
        except ValueError:
            return super().posted(job)

    def life(self, job: str) -> BaseFileLock:
        """Held by whoever attends to the job. The system lets go of it however that ends."""
        return FileLock(self.folder / job / "life")

    def beat(self, job: str) -> None:
        """The lock is sign enough."""

    def is_alive(self, job: str) -> bool:
        try:
            with self.life(job).acquire(timeout=0):
                return False
        except Timeout:
            return True
        except OSError:
            return False

    def is_waiting(self, job: str) -> bool:
        with suppress(FileNotFoundError):
            opened = (self.folder / job / "open").stat().st_mtime
            return time() - opened < _STARTING_SECONDS and not self.has(job, "exited")
        return False
