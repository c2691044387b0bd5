"""Write a log as Voltleaf's own CSV, which `load_log` reads back without loss."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from core.log.model import Log
from core.log.table import to_table

if TYPE_CHECKING:
    import pandas as pd

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe precedes it.
_FORMULA_START = r"'*[=+\-@\t\r]"


def write_log(log: Log, path: str | Path) -> None:
    """Numbers get the fewest digits that read back exactly; a gap is an empty cell."""
    table = to_table(log)
    for name in {"phase", "period"} & set(table):
        table[name] = table[name].str.replace(f"^(?={_FORMULA_START})", "'", regex=True)
    table.to_csv(path, index=False, lineterminator="\n", encoding="utf-8")


def unguarded(labels: pd.Series) -> pd.Series:
    """Labels without the apostrophe that `write_log` put before them."""
    return labels.map({v: re.sub(f"^'(?={_FORMULA_START})", "", v) for v in labels.unique()})
