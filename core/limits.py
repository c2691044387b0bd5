"""How large a user's file may be. Each check is quick, and comes before the work it guards."""

from math import prod
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from core.errors import InputError

GB = 10**9
LOG_BYTES = 32 * GB
ACTOR_BYTES = 1 * GB
UNPACKED_BYTES = 4 * GB
ARCHIVE_MEMBERS = 20_000
PARAMETERS = 20_000_000
GRAPH_STEPS = 10_000
PICKLE_STEPS = 1_000_000


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{name} is too large: {size / 1e6:,.0f} MB, where the limit is {limit / 1e6:,.0f} MB. "
            "Save only the part that you need."
        )


def check_file_size(path: str | Path, limit: int = LOG_BYTES) -> None:
    """Refuse a path that is not a regular file of at most `limit` bytes."""
    path = Path(path)
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}; check the path.")
    check_size(path.name, path.stat().st_size, limit)


def check_archive(archive: ZipFile, limit: int = UNPACKED_BYTES) -> None:
    """Refuse a zip by its directory; `zipfile` never yields more than that declares."""
    members = archive.infolist()
    if len(members) > ARCHIVE_MEMBERS:
        raise InputError(
            f"The archive holds {len(members):,} files, where the limit is {ARCHIVE_MEMBERS:,}. "
            "Unpack it and open the file that you need."
        )
    # zipfile unpacks the other methods without any bound on memory.
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        raise InputError("The archive uses an unusual compression; pack it as an ordinary zip.")
    check_size("The unpacked archive", sum(member.file_size for member in members), limit)


def check_parameters(*shape: int) -> None:
    """Refuse a count of numbers, or a tensor's shape, before memory is spent on it."""
    if min(shape, default=0) < 0:
        raise InputError(f"A tensor has the impossible shape {shape}; save the file again.")
    if prod(max(int(size), 1) for size in shape) > PARAMETERS:
        raise InputError(
            f"The network is too large: the limit is {PARAMETERS:,} parameters. "
            "Open a smaller actor."
        )
