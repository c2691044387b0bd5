"""An Excel workbook: a plain export, or pandapower's OutputWriter."""

import warnings
from contextlib import closing
from datetime import datetime
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from core.errors import InputError, MissingOptions
from core.log.interpret import interpret
from core.log.model import Log
from core.log.names import listed
from core.log.numbers import TEXT, decimal_mark, is_number
from core.log.options import LogOptions
from core.log.readers.header import HEAD_ROWS, Header, find_header
from core.log.readers.pandapower import name_buses


def read(path: Path, options: LogOptions) -> Log:
    from openpyxl import load_workbook

    try:
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as file,
            closing(load_workbook(file, read_only=True, data_only=True)) as book,
        ):
            sheet, header = _data_sheet(book, options.sheet)
            rows = {
                number: row
                for number, row in enumerate(sheet.values, start=1)
                if number > header.start and any(map(_text, row))
            }
    except InputError:
        raise
    except Exception as error:  # a damaged file can trip zip, zlib, XML or openpyxl anywhere
        raise InputError(f"This is not a whole .xlsx workbook ({error}). Save it again.") from error
    texts = (c for row in islice(rows.values(), HEAD_ROWS) for c in row if isinstance(c, str))
    decimal = options.decimal or decimal_mark(map(str.strip, texts))
    columns = [_column(cells, decimal) for cells in zip_longest(*rows.values())]
    frame = pd.DataFrame(dict(enumerate(columns[: len(header.names)])))
    frame.columns, frame.index = pd.Index(header.names[: len(columns)]), pd.Index(list(rows))
    return interpret(name_buses(frame, path), options, header.notes, decimal)


def _data_sheet(book: Any, wanted: str | None) -> tuple[Any, Header]:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if wanted is not None and wanted not in sheets:
        raise InputError(f"There is no sheet {wanted!r}. Choose from {listed(sheets)}.")
    tables, refusals = {}, []
    for title in sheets if wanted is None else [wanted]:
        sheets[title].reset_dimensions()  # some programs state a wrong size
        head = [list(map(_text, row)) for row in islice(sheets[title].values, HEAD_ROWS)]
        try:
            header = find_header(head)
        except InputError as refusal:
            refusals.append(refusal)
            continue
        numeric_rows = sum(any(map(is_number, row)) for row in head[header.start :])
        tables[title] = (header, numeric_rows)
    if not tables:
        raise refusals[0] if refusals else InputError("The workbook has no sheet with cells.")
    # A cover sheet with a figure or two is no rival to the data.
    titles = [title for title, (_, rows) in tables.items() if rows > 2] or list(tables)
    if len(titles) > 1:
        raise MissingOptions(
            f"The sheets {listed(titles)} each hold a table. Choose one with the option sheet.",
            ("sheet",),
        )
    return sheets[titles[0]], tables[titles[0]][0]


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def _column(cells: tuple[Any, ...], decimal: str) -> pd.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {int, float}:
        return pd.Series(cells, dtype=float)
    if kinds == {datetime}:
        return pd.Series(cells, dtype="datetime64[us]")
    texts = [
        repr(cell).replace(".", decimal) if isinstance(cell, float) else _text(cell) or None
        for cell in cells
    ]
    return pd.Series(texts, dtype=TEXT)
