"""The files that training leaves beside a study's actors, log and grid."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from core.errors import InputError

_KEPT = ("scenario.toml", "training.csv", "checkpoints/*.onnx", "arl.csv", "arl*.json")
# Safe to join to a folder, for whoever writes them out again.
_NAME = re.compile(r"(\w[\w-]*/)?\w[\w .()+-]*")


def is_extra(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in _KEPT)


def folder_extras(folder: Path) -> dict[str, bytes]:
    """By their path inside the folder. Links that lead out of it are left out."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for pattern in _KEPT
        for path in sorted(folder.glob(pattern))
        if path.is_file() and path.resolve().is_relative_to(folder.resolve())
    }


def checked_extras(extras: Mapping[str, bytes]) -> dict[str, bytes]:
    for name in extras:
        if not _NAME.fullmatch(name):
            raise InputError(
                f"{name!r} cannot name a study's file. Use letters, digits, spaces, - and _."
            )
    return dict(extras)
