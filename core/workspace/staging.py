"""Uploaded files, while they wait to be understood and kept."""

import hashlib
import re
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from uuid import uuid4

from core.errors import InputError
from core.limits import ACTOR_BYTES, LOG_BYTES, check_size
from core.log.load import LOG_SUFFIXES, TABLE_BYTES

MOST_FILES = 200
KEPT_SECONDS = 24 * 3600
STORE_SIDE_FILE = re.compile(r"-(wal|shm|journal)$")
_STORE = re.compile(r"\.(db|sqlite3?)$|-(wal|journal)$", re.IGNORECASE)
_CHUNK = 1 << 20


@dataclass(frozen=True)
class Upload:
    """`name` is the browser's, and is only ever shown or compared. `id` is its digest."""

    id: str
    name: str
    path: Path
    size: int
    written: int

    def read(self) -> bytes:
        check_size(self.name, self.size, ACTOR_BYTES)
        return self.path.read_bytes()


class Companions(Mapping[str, bytes]):
    """Uploads as an actor's reader takes them. `used` are the names of those that it opened."""

    def __init__(self, uploads: tuple[Upload, ...]) -> None:
        self._uploads = {each.name: each for each in uploads}
        self.used: set[str] = set()

    def __getitem__(self, name: str) -> bytes:
        data = self._uploads[name].read()
        self.used.add(name)
        return data

    def __iter__(self) -> Iterator[str]:
        return iter(self._uploads)

    def __len__(self) -> int:
        return len(self._uploads)


class Batch:
    """The files of one import. `token` is a random number that the browser drew for it."""

    def __init__(self, workspace: Path, token: str) -> None:
        if not re.fullmatch(r"[0-9a-f]{32}", token):
            raise InputError("The address names no import. Choose the files again.")
        self._folder = workspace / "incoming" / token

    def uploads(self) -> tuple[Upload, ...]:
        """In the order of their arrival."""
        found = []
        for label in self._folder.glob("names/*"):
            with suppress(FileNotFoundError):  # removed just now
                name = label.read_text("utf-8")
                path = self._path(name)
                status = path.stat()
                found.append(Upload(label.name, name, path, status.st_size, status.st_mtime_ns))
        return tuple(sorted(found, key=lambda each: (each.written, each.name)))

    def check_room(self, name: str, size: int) -> None:
        """Refuse a file by its name and size, before any of it is sent."""
        if not (0 < len(name) <= 255 and name.isprintable()):
            raise InputError("The file's name is too long or cannot be shown. Rename the file.")
        is_table = name.lower().endswith(LOG_SUFFIXES)
        limit = LOG_BYTES if _STORE.search(name) else TABLE_BYTES if is_table else ACTOR_BYTES
        check_size(name, size, limit)
        waiting = [each.name for each in self.uploads()]
        if name in waiting:
            raise InputError("A file of this name is waiting already. Keep or remove that first.")
        if len(waiting) >= MOST_FILES:
            raise InputError(f"An import takes {MOST_FILES} files. Keep or remove those first.")
        disk = next(folder for folder in self._folder.parents if folder.exists())
        if size > shutil.disk_usage(disk).free:
            raise InputError("The workspace's disk has too little room for it. Free some space.")

    def receive(self, name: str, size: int, stream: IO[bytes]) -> None:
        """A file that does not arrive whole leaves nothing behind."""
        self.check_room(name, size)
        part = self._folder / f"{uuid4().hex}.part"
        try:
            (self._folder / "names").mkdir(parents=True, exist_ok=True)
            with part.open("wb") as file:
                while chunk := stream.read(min(_CHUNK, size - file.tell())):
                    file.write(chunk)
                if file.tell() < size:
                    raise InputError("The upload broke off. Add the file again.")
            (self._folder / "names" / _digest(name)).write_text(name, "utf-8")
            part.replace(self._path(name))
        except OSError as error:
            raise InputError(
                f"The file cannot be stored: {error.strerror}. "
                "Check the workspace's permissions and the free space."
            ) from error
        finally:
            with suppress(OSError):
                part.unlink()

    def remove(self, id: str) -> None:
        for each in self.uploads():
            if each.id == id:
                each.path.unlink(missing_ok=True)

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, name: str) -> Path:
        """A digest, and the words of the name: a log's reader goes by .csv, or by vm_pu.

        A store's side file gets the store's path with its own ending, as SQLite needs it.
        """
        main = STORE_SIDE_FILE.sub("", name)
        words = "-".join(re.findall(r"[a-z0-9_]+", main.lower()))[-80:]
        suffix = re.search(r"\.[a-z0-9]{1,8}$", main.lower())
        ending = (suffix[0] if suffix else "") + name[len(main) :]
        return self._folder / f"{_digest(main)}-{words}{ending}"


def sweep(workspace: Path) -> None:
    """Delete the imports to which nothing was added for a day."""
    for folder in workspace.glob("incoming/" + "[0-9a-f]" * 32):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > KEPT_SECONDS:
                shutil.rmtree(folder)


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:16]
