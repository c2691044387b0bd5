"""A scenario's files, for a browser that must not name a path on the server.

A file is kept under the hash of its content, and a form holds only that reference.
"""

import hashlib
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from time import time
from typing import Any
from uuid import uuid4

import tomlkit

from core.errors import InputError
from core.grid.networks import MAX_GRID_BYTES
from core.grid.scenario import ROLES, Scenario, parse_scenario

SCENARIO, INPUTS = "scenario.toml", "inputs/"
MAX_SCENARIO_BYTES = 100_000
_REFERENCE = re.compile(r"[0-9a-f]{32}/\w[\w .()+-]{0,99}")
_FILE_KEYS = ("file", "start_from")
_KEPT_SECONDS = 30 * 24 * 3600


def with_files(fields: Any, change: Callable[[str], str]) -> Any:
    """A scenario's plain fields, with every file name changed."""
    if isinstance(fields, list):
        return [with_files(each, change) for each in fields]
    if not isinstance(fields, dict):
        return fields
    return {
        key: change(str(value)) if key in _FILE_KEYS else with_files(value, change)
        for key, value in fields.items()
    }


def read_fields(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_SCENARIO_BYTES:
        raise InputError(f"A scenario may have {MAX_SCENARIO_BYTES:,} bytes. Choose a TOML file.")
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"The scenario is not TOML in UTF-8: {error}.") from error


def portable(scenario: Scenario) -> tuple[str, dict[str, Path]]:
    """The scenario as TOML that names its files without a folder, and those files by name."""
    files: dict[str, Path] = {}

    def name_of(file: str) -> str:
        name = Path(file).name
        while files.setdefault(name, Path(file)) != Path(file):
            name = f"other-{name}"
        return name

    return tomlkit.dumps(with_files(scenario.to_dict(), name_of)), files


def packed(scenario: Scenario) -> dict[str, bytes]:
    """The scenario and all that it reads, to keep with a study."""
    text, files = portable(scenario)
    return {SCENARIO: text.encode()} | {INPUTS + n: path.read_bytes() for n, path in files.items()}


@contextmanager
def laid_out(kept: Mapping[str, bytes]) -> Iterator[Scenario]:
    """A `packed` scenario on any machine. Its files last as long as the block."""
    with TemporaryDirectory(prefix="voltleaf-") as folder:
        yield Shelf(Path(folder)).unpacked(kept)


class Shelf:
    """A cache of files. One that has not been used for 30 days is removed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, name: str, data: bytes) -> str:
        if len(data) > MAX_GRID_BYTES:
            raise InputError(f"{name[:80]} is over {MAX_GRID_BYTES >> 20} MB. Use a smaller file.")
        name = re.sub(r"^\W|[^\w .()+-]", "_", PureWindowsPath(name).name[-60:] or "file")
        reference = f"{hashlib.sha256(data).hexdigest()[:32]}/{name}"
        path = self.folder / reference
        try:
            if not path.is_file():
                self._sweep()
                path.parent.mkdir(parents=True, exist_ok=True)
                part = path.with_name(f".{uuid4().hex}")
                part.write_bytes(data)
                part.replace(path)
        except OSError as error:
            raise InputError(f"{name} cannot be kept: {error.strerror}.") from error
        return reference

    def path(self, reference: str) -> Path:
        if not (_REFERENCE.fullmatch(reference) and (self.folder / reference).is_file()):
            raise InputError("choose a file from the list, or upload it again")
        (self.folder / reference).touch()
        return self.folder / reference

    def references(self, kept: Mapping[str, bytes]) -> dict[str, Any]:
        """The fields of a `packed` scenario. A file that did not come with it is left empty."""

        def shelved(name: str) -> str:
            return self.put(name, kept[INPUTS + name]) if INPUTS + name in kept else ""

        return dict(with_files(read_fields(kept[SCENARIO]), shelved))

    def unpacked(self, kept: Mapping[str, bytes]) -> Scenario:
        def path_of(reference: str) -> str:
            if not reference:
                raise InputError(
                    "This study's scenario reads a file that is not kept with it. Open the study "
                    "in the Lab, upload the file there, and run it again."
                )
            return str(self.path(reference))

        fields = self.references(kept)
        for side in (fields.get(role, {}) for role in ROLES):
            if side.get("start_from") == "":  # a finished run's grid does without it
                del side["start_from"]
        return parse_scenario(with_files(fields, path_of))

    def _sweep(self) -> None:
        for path in self.folder.glob("*/*"):
            with suppress(OSError):
                if time() - path.stat().st_mtime > _KEPT_SECONDS:
                    path.unlink()
                    path.parent.rmdir()
