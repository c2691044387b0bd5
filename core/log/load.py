"""Open a log file."""

from pathlib import Path
from typing import Any

import pandas as pd

from core.log.model import Log
from core.log.table import from_table
from core.log.writer import unguarded

LOG_SUFFIXES = (".csv",)


def load_log(path: str | Path, **options: Any) -> Log:
    table = pd.read_csv(path, float_precision="round_trip", dtype={"phase": str, "period": str})
    if "time" in table:
        table["time"] = pd.to_datetime(table["time"])
    for name in {"phase", "period"} & set(table):
        table[name] = unguarded(table[name].fillna(""))
    return from_table(table)
