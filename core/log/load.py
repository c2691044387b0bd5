"""Open a log file of any kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from core.errors import InputError, MissingOptions
from core.limits import GB, LOG_BYTES, check_archive, check_file_size
from core.log.model import Log
from core.log.options import LogOptions

# Tables are read whole into memory; a store is read row by row.
TABLE_BYTES = 2 * GB
_BY_CONTENT = {b"SQLite format 3\0": "palaestrai", b"\x89HDF": "midas_hdf5", b"PAR1": "parquet"}
_BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), "text"),
    **dict.fromkeys((".xlsx", ".xlsm"), "spreadsheet"),
    **dict.fromkeys((".db", ".sqlite", ".sqlite3"), "palaestrai"),
    **dict.fromkeys((".hdf5", ".h5"), "midas_hdf5"),
    ".parquet": "parquet",
    ".json": "pandapower",
}
LOG_SUFFIXES = tuple(_BY_SUFFIX)


def load_log(path: str | Path, **options: Any) -> Log:
    """Read a log with all of its phases and episodes; `core.log.episodes.select` picks one.

    The keywords are the fields of `LogOptions`. Where the file is ambiguous,
    `MissingOptions.options` names those that settle it.
    """
    from core.log.readers.pandapower import voltage_file

    stated, path = LogOptions.of(options), Path(path)
    path = voltage_file(path) if path.is_dir() else path
    check_file_size(path, LOG_BYTES)
    with refusals_naming(path):
        reader = _reader_for(path)
        if reader is None:
            raise InputError(
                "This is no kind of log that Voltleaf reads. Save it as CSV, xlsx or Parquet."
            )
        if not path.stat().st_size:
            raise InputError("The file is empty. Export the log again.")
        if reader != "palaestrai":
            check_file_size(path, TABLE_BYTES)
        if reader == "spreadsheet":
            with ZipFile(path) as archive:
                check_archive(archive, TABLE_BYTES)
        return import_module(f"core.log.readers.{reader}").read(path, stated)


def is_log(path: Path) -> bool:
    """Whether `load_log` has a reader for this file or folder."""
    if path.is_dir():
        return True
    check_file_size(path)
    with refusals_naming(path):
        return _reader_for(path) is not None or path.suffix.lower() in (".xls", ".ods")


@contextmanager
def refusals_naming(path: Path) -> Iterator[None]:
    try:
        yield
    except MissingOptions as error:
        raise MissingOptions(f"{path.name}: {error}", error.options) from None
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    except (OSError, BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(f"{path.name} cannot be read ({error}). Save or copy it again.") from error


def _reader_for(path: Path) -> str | None:
    with path.open("rb") as file:
        head = file.read(16)
    known = (reader for start, reader in _BY_CONTENT.items() if head.startswith(start))
    return next(known, _BY_SUFFIX.get(path.suffix.lower()))
