"""Delimited text: Voltleaf's own CSV, MIDAS, pandapower's OutputWriter and plain exports."""

import csv
import re
from functools import reduce
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from core.errors import InputError, MissingOptions
from core.log.interpret import LABEL_COLUMNS, interpret
from core.log.model import Log
from core.log.names import listed
from core.log.numbers import GAP_WORDS, TEXT, decimal_mark, is_number
from core.log.options import LogOptions
from core.log.readers.header import HEAD_ROWS, find_header
from core.log.readers.pandapower import name_buses


def read(path: Path, options: LogOptions) -> Log:
    try:
        frame, notes, decimal = _read_table(path, options)
    except (UnicodeError, LookupError) as error:
        raise MissingOptions(
            f"This is not text in the encoding {options.encoding.removesuffix('-sig')}. Save it "
            "as CSV UTF-8, or state the option encoding, such as cp1252 or utf-16.",
            ("encoding",),
        ) from error
    except (csv.Error, pa.ArrowException) as error:
        raise InputError(f"This is not a table ({str(error)[:200]}). Export it again.") from error
    return interpret(name_buses(frame, path), options, notes, decimal)


def _read_table(path: Path, options: LogOptions) -> tuple[pd.DataFrame, list[str], str]:
    with path.open(encoding=options.encoding) as file:
        lines = list(islice(file, HEAD_ROWS))
    delimiter = max(";\t|,", key=lambda mark: _share_split_by(mark, lines) > 0.5 or mark == ",")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, line_ends = [], []
    for row in reader:
        rows.append([cell.strip() for cell in row])
        line_ends.append(reader.line_num)
    header = find_header(rows)
    body = [row for row in rows[header.start :] if any(row)]
    if not body:
        raise InputError("There are no rows of data. Export the log again.")
    decimal = options.decimal or decimal_mark(cell for row in body for cell in row)
    width = max(len(row) for row in body[:3])
    names = header.names[:width]
    _refuse_unnamed_numbers(header.names, body[0])

    # Arrow would turn times into UTC and labels such as 007 into numbers, so those stay text.
    textual = {
        str(index): pa.string()
        for index, name in enumerate(names)
        if name.lower() in LABEL_COLUMNS or _holds_text([row[index : index + 1] for row in body])
    }
    ragged: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip" if len(ragged) < 10_000 else "error"

    skipped = line_ends[header.start - 1]
    table = arrow_csv.read_csv(
        path,
        arrow_csv.ReadOptions(
            column_names=[str(index) for index in range(width)],
            skip_rows=skipped,
            encoding=options.encoding,
            use_threads=False,  # only then does Arrow know the number of a ragged row
            block_size=1 << 24,
        ),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(
            column_types=textual, decimal_point=decimal, null_values=[""], strings_can_be_null=True
        ),
    )
    notes = [*header.notes, *_ragged_notes(ragged, delimiter)]
    numbers = np.arange(table.num_rows + len(ragged)) + skipped + 1
    numbers = np.setdiff1d(numbers, [row.number for row in ragged], assume_unique=True)
    filled = reduce(pc.or_, map(_is_filled, table.columns)).to_numpy()
    frame = table.to_pandas(types_mapper={pa.string(): TEXT}.get, split_blocks=True)
    frame.columns, frame.index = pd.Index(names), pd.Index(numbers[: len(frame)])
    return frame if filled.all() else frame[filled], notes, decimal


def _share_split_by(mark: str, lines: list[str]) -> float:
    data = [line for line in lines if re.search(r"\d", line)] or lines or [""]
    return float(np.mean([mark in re.sub(r'"[^"]*"', "", line) for line in data]))


def _holds_text(cells: list[list[str]]) -> bool:
    given = (cell[0] for cell in cells if cell and cell[0].lower() not in GAP_WORDS)
    return not all(map(is_number, islice(given, 3)))


def _is_filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_string(column.type):
        return pc.not_equal(pc.utf8_trim_whitespace(column), "").fill_null(False)
    return column.is_valid()


def _refuse_unnamed_numbers(names: list[str], row: list[str]) -> None:
    """Decimal commas between commas split each number in two, which leaves columns unnamed."""
    last = max((index for index, cell in enumerate(row) if is_number(cell)), default=0)
    if last and names[last] == f"column {last + 1}":
        raise InputError(
            f"Column {last + 1} has numbers but no name. Name it; if the numbers have decimal "
            "commas, save the file with semicolons between the cells."
        )


def _ragged_notes(ragged: list[arrow_csv.InvalidRow], delimiter: str) -> list[str]:
    """Blank lines and remarks are left out; a row of data with too few or many cells is not."""
    remarks = []
    for row in ragged:
        cells = [cell.strip(' "\t') for cell in row.text.split(delimiter)]
        if cells[0][:1].isdigit() or (sum(map(is_number, cells)) and cells[0][:1] != "#"):
            raise InputError(
                f"Row {row.number} has {row.actual_columns} cells where the table has "
                f"{row.expected_columns}: {row.text[:60]!r}. Complete or remove that row."
            )
        if any(cells):
            remarks.append(str(row.number))
    return [f"Left out as a remark: row {listed(remarks)}."] if remarks else []
