"""The files that a command reads and writes. An output never replaces an input."""

import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from core.errors import InputError
from dashboard.locations import STUDIES


def located(path: Path) -> Path:
    """The path, or else the bundled study of that name."""
    is_bundled = str(path).isalpha() and not path.exists() and (STUDIES / path).is_dir()
    return STUDIES / path if is_bundled else path


def check_output(
    path: Path, suffixes: Collection[str], inputs: Iterable[Path | str | None]
) -> None:
    """Refuse before the work, not after it. The files in an input folder are inputs too."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}: end its name in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
    for source in map(Path, filter(None, inputs)):
        for each in source.iterdir() if source.is_dir() else [source]:
            if path.exists() and each.exists() and path.samefile(each):
                raise InputError(f"Writing {path} would overwrite an input. Choose another name.")


def write_output(path: Path, write: Callable[[Path], object]) -> None:
    """Write beside the target first, so that a failure leaves an earlier file whole."""
    target = path.resolve()
    draft = target.with_name(f".{os.getpid()}.draft{path.suffix}")
    try:
        write(draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        if draft.exists():
            draft.unlink()
