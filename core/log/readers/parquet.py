"""A Parquet table."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from core.errors import InputError
from core.log.interpret import interpret
from core.log.model import Log
from core.log.numbers import TEXT
from core.log.options import LogOptions
from core.log.readers.pandapower import name_buses
from core.log.table import check_cells


def read(path: Path, options: LogOptions) -> Log:
    try:
        with pq.ParquetFile(path) as file:
            check_cells(file.metadata.num_rows * file.metadata.num_columns)
            table = file.read()
        flat = [field.name for field in table.schema if not pa.types.is_nested(field.type)]
        # Without pandas' metadata, an index of times is a column like any other.
        frame = table.select(flat).to_pandas(
            ignore_metadata=True, types_mapper={pa.string(): TEXT}.get
        )
    except InputError:
        raise
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise InputError(f"This is not a whole Parquet file ({error}). Export it again.") from error
    frame = frame.rename(columns={"__index_level_0__": "index"})
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return interpret(name_buses(frame, path), options, decimal=options.decimal or ".")
