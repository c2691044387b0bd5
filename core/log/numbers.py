"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from core.errors import InputError, MissingOptions

TEXT = pd.StringDtype("pyarrow")
GAP_WORDS = (
    *("", "-", "--", "–", "—", "nan", "na", "n/a", "n.a.", "null", "none"),
    *("#n/a", "#nv", "#div/0!", "#value!", "#wert!", "#ref!", "#num!", "#name?", "#null!"),
)
_SPACES = " \u00a0\u202f'’"
_COULD_BE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def _pattern(decimal: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{',' if decimal == '.' else '.'}{_SPACES}][0-9]{{3}})+"
    digits = rf"(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return rf"[-+−]?(?:{digits}(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))"


_NUMBER = {decimal: re.compile(_pattern(decimal)) for decimal in ".,"}


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def decimal_mark(cells: Iterable[str]) -> str:
    """The mark that these cells show to be the decimal one."""
    votes, doubtful = {".": 0, ",": 0}, []
    for cell in cells:
        fitting = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
        if len(fitting) == 1:
            votes[fitting[0]] += 1
        elif _COULD_BE_THOUSANDS.fullmatch(cell):
            doubtful.append(cell)
    with_comma = [cell for cell in doubtful if "," in cell]
    if with_comma and not any(votes.values()):
        raise MissingOptions(
            f"The comma in {with_comma[0]} could mark decimals or thousands. "
            "State the decimal mark with the option decimal.",
            ("decimal",),
        )
    return "," if votes[","] > votes["."] else "."


def read_numbers(column: pd.Series, decimal: str) -> pd.Series | None:
    """Floats, with NaN for gaps; None for a column of words. The index numbers the file's rows."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(np.float64, copy=False)
    if pd.api.types.is_datetime64_any_dtype(column):
        return None
    text = column.astype(TEXT).str.strip()
    text = text.mask(text.str.lower().isin(GAP_WORDS))
    wrong = ~text.str.fullmatch(f"(?:{_pattern(decimal)})").fillna(True)
    if wrong.any():
        other = text.str.fullmatch(f"(?:{_pattern(',' if decimal == '.' else '.')})")
        if (wrong & ~other.fillna(True)).sum() > text.count() / 2:
            return None
        row = wrong.idxmax()
        raise InputError(
            f"Row {row} has {text[row][:40]!r} under {column.name}, which is not a number with "
            f"the decimal mark {decimal!r}. Correct or empty that cell, or use the option decimal."
        )
    thousands = f"[{',' if decimal == '.' else '.'}{_SPACES}+]"
    plain = text.str.replace(thousands, "", regex=True).str.replace(",", ".").str.replace("−", "-")
    values = pc.cast(pa.array(plain), pa.float64()).to_numpy(zero_copy_only=False)
    return pd.Series(values, index=column.index, name=column.name)
