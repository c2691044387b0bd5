"""A user's own profile: one calendar year of power, by the hour or the quarter hour."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.errors import InputError
from core.log.numbers import TEXT, decimal_mark, is_number, read_numbers
from core.log.times import is_date, read_times

MAX_PROFILE_BYTES = 50 * 2**20
DAYS_BY_LENGTH = {days * per_day: days for days in (365, 366) for per_day in (24, 96)}


def read_year(path: Path, column: str | None, decimal: str | None) -> Floats:
    """A row per day. With no `column` the file has one number a line; with it, it is a CSV."""
    try:
        if path.stat().st_size > MAX_PROFILE_BYTES:
            raise InputError(f"It is over {MAX_PROFILE_BYTES >> 20} MB. Keep one year of it.")
        lines = path.read_text(encoding="utf-8-sig").rstrip().splitlines()
        cells = _plain_cells(lines) if column is None else _column_cells(lines, column)
        return _days(cells.rename(column or "the heading"), decimal)
    except OSError as error:
        raise InputError(f"Cannot read the profile {path}: {error.strerror}.") from error
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"The profile {path.name} is not text. Save it as CSV UTF-8.") from error
    except InputError as error:
        raise InputError(f"The profile {path.name} cannot be used. {error}") from error


def _numbered(cells: list[str], first_line: int) -> pd.Series:
    return pd.Series([c.strip() for c in cells], first_line + np.arange(len(cells)), dtype=TEXT)


def _plain_cells(lines: list[str]) -> pd.Series:
    heading = int(bool(lines) and not is_number(lines[0].strip()))
    if heading and any(mark in lines[0] for mark in ",;\t"):
        raise InputError(f"It has the columns {lines[0][:200]!r}. Name one with column.")
    return _numbered(lines[heading:], heading + 1)


def _column_cells(lines: list[str], column: str) -> pd.Series:
    delimiter = next((mark for mark in ";\t," if mark in "".join(lines[:1])), ";")
    names, *rows = csv.reader(lines or [""], delimiter=delimiter)
    names = [name.strip() for name in names]
    if names.count(column) != 1:
        raise InputError(f"It needs one column {column!r}, and has: {', '.join(names[:20])}.")
    for line, row in enumerate(rows, start=2):
        if len(row) != len(names):
            raise InputError(f"Row {line} has {len(row)} cells for {len(names)} names. Repair it.")
    for index, cell in enumerate(rows[0] if rows else ()):
        if is_date(cell.strip()):
            _need_calendar_order(read_times(_numbered([row[index] for row in rows], 2), None))
    return _numbered([row[names.index(column)] for row in rows], 2)


def _need_calendar_order(times: pd.Series) -> None:
    if times.iloc[0].dayofyear != 1 or not times.dt.normalize().is_monotonic_increasing:
        raise InputError(f"It starts on {times.iloc[0]}. Give its rows in order from 1 January.")


def _days(cells: pd.Series, decimal: str | None) -> Floats:
    if len(cells) not in DAYS_BY_LENGTH:
        raise InputError(
            f"It has {len(cells)} values. Give one year: 8760 hours or 35040 quarter hours, "
            "or 8784 or 35136 for a leap year."
        )
    numbers = read_numbers(cells, decimal or decimal_mark(cells))
    values = np.full(len(cells), np.nan) if numbers is None else numbers.to_numpy(float)
    if not np.isfinite(values).all():
        raise InputError(f"Row {cells.index[np.isfinite(values).argmin()]} has no number. Fill it.")
    if values.max() <= 0:
        raise InputError("No value is above zero. Give load and generation as positive numbers.")
    return values.reshape(DAYS_BY_LENGTH[len(cells)], -1)
