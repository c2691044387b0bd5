"""MIDAS' HDF5 store: one pandas table per simulator, whose column names are pickled attributes."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from core.errors import InputError
from core.log.interpret import interpret
from core.log.model import Log
from core.log.options import LogOptions
from core.log.table import check_cells
from core.pickles import read_pickle


def read(path: Path, options: LogOptions) -> Log:
    import h5py

    try:
        with h5py.File(path, "r", locking=False) as file:
            groups = {key: _own_member(file, key) for key in file}
            tables = {
                key: _own_member(group, "table")
                for key, group in groups.items()
                if isinstance(group, h5py.Group) and "table" in group.keys()  # noqa: SIM118
            }
            if not tables:
                raise InputError(
                    "This HDF5 file holds no pandas tables, as MIDAS writes them. "
                    "Export the log as CSV or Parquet."
                )
            check_cells(sum(table.size * table.dtype.itemsize // 8 for table in tables.values()))
            frames = [_frame(key, table) for key, table in tables.items()]
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(f"This is not a whole MIDAS HDF5 file ({error}).") from error
    if len({len(frame) for frame in frames}) > 1:
        raise InputError(
            "The simulators in this file logged different numbers of steps, so their rows cannot "
            "be paired. Run MIDAS with one step size, or let it write CSV."
        )
    frame = pd.concat(frames, axis=1)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return interpret(frame, options)


def _own_member(group: Any, key: str) -> Any:
    """HDF5 can link to other files, and keep a table's bytes in them."""
    import h5py

    if isinstance(group.get(key, getlink=True), h5py.HardLink):
        member = group[key]
        if not (isinstance(member, h5py.Dataset) and (member.external or member.is_virtual)):
            return member
    raise InputError(f"{key} is a link to data elsewhere, which Voltleaf does not follow.")


def _frame(simulator: str, table: Any) -> pd.DataFrame:
    rows, columns = table[:], {}
    if table.attrs.get("index_kind", b"").startswith(b"datetime"):
        raise InputError("This HDF5 table is not from MIDAS. Export it as CSV or Parquet.")
    for field in rows.dtype.names[1:]:
        names = read_pickle(bytes(table.attrs[f"{field}_kind"]))
        block = rows[field].reshape(len(rows), len(names))
        if block.dtype.kind == "S":
            block = np.char.decode(block, "utf-8")
        for name, values in zip(names, block.T, strict=True):
            uid = f"{simulator}.{name.replace('___', '.')}".replace("__", "-")
            columns[uid if "___" in name else name] = values
    return pd.DataFrame(columns)
