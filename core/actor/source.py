"""What every reader is given (a `Source`) and what it returns (a `Reading`)."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self
from zipfile import ZipFile

from core.actor.chain import Chain
from core.actor.signature import Range, Signature
from core.errors import InputError
from core.limits import ACTOR_BYTES, check_archive, check_file_size


def not_the_actor(what: str) -> InputError:
    return InputError(f"This is {what}, not the policy. Open the actor's own file.")


@dataclass(frozen=True)
class Source:
    """A file's bytes, and the only way to the files beside it: a folder, or other uploads."""

    name: str
    data: bytes = b""
    folder: Path | None = None
    uploads: Mapping[str, bytes] = field(default_factory=dict)

    @classmethod
    def from_path(cls, path: str | Path) -> Self:
        path = Path(path)
        try:
            check_file_size(path, ACTOR_BYTES)
            return cls(path.name, path.read_bytes(), path.parent)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from error

    @property
    def stem(self) -> str:
        return Path(self.name).stem

    def archive(self) -> ZipFile:
        archive = ZipFile(io.BytesIO(self.data))
        check_archive(archive, ACTOR_BYTES)
        return archive

    def neighbours(self, pattern: str) -> list[str]:
        """The names of the files beside this one that match a glob pattern. None is opened."""
        if self.folder is None:
            return sorted(name for name in self.uploads if Path(name).match(pattern))
        return sorted(str(path.relative_to(self.folder)) for path in self.folder.glob(pattern))

    def companion(self, name: str) -> bytes | None:
        """The bytes of a file directly beside this one, or None if there is none."""
        if any(sign in name for sign in "/\\:\0") or name.startswith("."):
            raise InputError(
                f"The file refers to {name!r}, which is not a file directly beside it. "
                "Export the actor as a single file."
            )
        if self.folder is None:
            return self.uploads.get(name)
        path = self.folder / name
        if path.is_symlink():
            raise InputError(f"{name} is a link, which is not followed. Put the file itself there.")
        return Source.from_path(path).data if path.exists() else None


@dataclass(frozen=True)
class Reading:
    """A file's function, as far as the file holds it.

    `silent` maps each option that must be stated to the reason. With `whole`, the library that
    wrote the file is known to use this output as it is, so no option may add to it.
    """

    chain: Chain
    silent: Mapping[str, str] = field(default_factory=dict)
    whole: bool = False
    input_ranges: tuple[Range | None, ...] = ()
    signature: Signature | None = None

    def asking(self, option: str, reason: str) -> Self:
        return replace(self, silent={**self.silent, option: reason})
