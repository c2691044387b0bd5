"""Logs as the workspace keeps them: Parquet, in the flat layout, with the notes as metadata."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

from core.log.model import Log
from core.log.table import STEP_COLUMNS, from_table, to_table


def log_bytes(log: Log) -> bytes:
    table = pa.Table.from_pandas(to_table(log), preserve_index=False)
    sink = pa.BufferOutputStream()
    # Measured values hardly compress, and trying costs more time than the rest of the write.
    labels = [name for name in STEP_COLUMNS if name in table.column_names and name != "time"]
    pq.write_table(
        table.replace_schema_metadata({"notes": json.dumps(log.notes)}),
        sink,
        compression="none",
        use_dictionary=labels,
        write_statistics=False,
    )
    return sink.getvalue().to_pybytes()


def log_from_bytes(data: bytes) -> Log:
    table = pq.ParquetFile(pa.BufferReader(data)).read()
    notes = tuple(json.loads(table.schema.metadata[b"notes"]))
    return from_table(table.to_pandas(split_blocks=True), notes)
