"""Import a year of 1-minute data for 50 buses, beside pandas.read_csv.

Run as `python -m tests.benchmarks.logs [ROWS]`.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd

from core.log.load import load_log
from core.workspace import Workspace


def best_of_three(work):
    times = []
    for _ in range(3):
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return min(times)


def measure(path, rows, **spelling):
    values = np.random.default_rng(0).normal(1, 0.02, (rows, 50)).round(5)
    times = pd.date_range("2023-01-01", periods=rows, freq="min", name="time")
    pd.DataFrame(values, times).add_prefix("V").to_csv(path, **spelling)
    spelling.pop("date_format", None)
    peer = best_of_three(lambda: pd.read_csv(path, **spelling))
    print(f"{path.name}, {rows:,} rows: pandas.read_csv {peer:.2f} s")
    space = Workspace(path.with_suffix(""))
    for name, work in (
        ("load_log", lambda: load_log(path)),
        ("import into a workspace", lambda: space.import_files([path])),
    ):
        seconds = best_of_three(work)
        print(f"  {name}: {seconds:.2f} s, {seconds / peer:.2f} times pandas (target: at most 2)")
    print(
        f"  open from the workspace: {best_of_three(lambda: space.log(space.items()[0].id)):.2f} s"
    )


if __name__ == "__main__":
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 525_600
    with TemporaryDirectory() as folder:
        measure(Path(folder) / "plain.csv", rows)
        measure(
            Path(folder) / "german.csv", rows, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"
        )
