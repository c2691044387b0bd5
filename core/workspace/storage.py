"""The workspace's folder: an index, and files that are named by the hash of their content.

A change writes new files first and then replaces the index in one step, so that a kill at any
moment leaves the old state or the new one. The next change sweeps up unlisted files.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from core.errors import InputError

FORMAT = 1
INDEX = "workspace.json"
LOCK_SECONDS = 60
_STORED = re.compile(r"[0-9a-f]{64}\.[a-z]+")

Entries = dict[str, dict[str, Any]]


class Storage:
    """An entry of the index names its file, if any, under "file", and others under "extras"."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._files = folder, folder / "files"

    def entries(self) -> Entries:
        """The items by id. This needs no lock, since the index is replaced whole."""
        try:
            index = json.loads((self.folder / INDEX).read_bytes())
            if index["format"] <= FORMAT:
                return dict(index["items"])
        except FileNotFoundError:
            if not any(map(_STORED.fullmatch, self._file_names())):
                return {}
            # Another process may have made the index, and then a file, just now.
            if (self.folder / INDEX).exists():
                return self.entries()
            raise self._damaged(f"{INDEX} is missing") from None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise self._damaged(f"{INDEX} cannot be read: {error}") from error
        raise InputError(
            f"The workspace {self.folder} has format {index['format']}, and this Voltleaf reads "
            f"up to {FORMAT}. Update Voltleaf, or choose another workspace. Nothing was changed."
        )

    @contextmanager
    def locked(self) -> Iterator[Entries]:
        """The entries, whose files stay in place until the block ends."""
        try:
            self._files.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "workspace.lock", timeout=LOCK_SECONDS):
                yield self.entries()
        except Timeout as error:
            raise InputError("Another Voltleaf is busy with this workspace. Try again.") from error
        except OSError as error:
            raise InputError(
                f"The workspace {self.folder} cannot be used: {error.strerror}. "
                "Check its permissions and the free space."
            ) from error

    @contextmanager
    def changing(self) -> Iterator[Entries]:
        """Changes to the entries are saved together, or not at all if the block raises."""
        with self.locked() as entries:
            if not (self.folder / INDEX).exists():
                self._save(entries)
            yield entries
            self._save(entries)
            listed = {entry.get("file") for entry in entries.values()}
            listed.update(*(entry.get("extras", {}).values() for entry in entries.values()))
            for name in set(self._file_names()) - listed:
                if _STORED.fullmatch(name.removesuffix(".part")):
                    with suppress(OSError):
                        (self._files / name).unlink()

    def put(self, data: bytes, suffix: str) -> str:
        """Store a file during `changing`, and return its name."""
        name = f"{hashlib.sha256(data).hexdigest()}.{suffix}"
        _replace(self._files / name, data)
        return name

    def get(self, name: str) -> bytes:
        """A stored file's bytes, during `locked`."""
        with suppress(FileNotFoundError):
            data = (self._files / name).read_bytes() if _STORED.fullmatch(name) else b""
            if hashlib.sha256(data).hexdigest() == name.partition(".")[0]:
                return data
        raise self._damaged(f"the file {name[:12]}… is missing or was changed")

    def _file_names(self) -> list[str]:
        return [path.name for path in self._files.glob("*")]

    def _save(self, entries: Entries) -> None:
        text = json.dumps({"format": FORMAT, "items": entries}, indent=1)
        _replace(self.folder / INDEX, f"{text}\n".encode())

    def _damaged(self, cause: str) -> InputError:
        return InputError(
            f"The workspace {self.folder} is damaged: {cause}. Restore it from a backup, "
            "or choose another workspace."
        )


def _replace(path: Path, data: bytes) -> None:
    part = path.with_name(f"{path.name}.part")
    with part.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    part.replace(path)
    if os.name == "posix":  # so that after a power cut, no index outlasts a file that it lists
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
