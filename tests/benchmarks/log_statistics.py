"""A year of minutes at 50 buses: python -m tests.benchmarks.log_statistics"""

from time import perf_counter

import numpy as np
import pandas as pd

from core.grid.statistics import log_statistics
from core.log.model import Log

if __name__ == "__main__":
    voltages = pd.DataFrame(np.random.default_rng(0).normal(1, 0.003, (50, 525_600)).T)
    times = pd.date_range("2023", periods=len(voltages), freq="min")
    steps = pd.DataFrame({"phase": "test", "episode": 0, "training": False, "time": times})
    log_statistics(Log(steps[:100], voltages[:100]))
    started = perf_counter()
    found = log_statistics(Log(steps, voltages))
    print(f"{len(found.weeks)} weeks at 50 buses: {perf_counter() - started:.2f} s (target 1 s)")
