"""Figures that describe a run."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.grid.scenario import STEPS_PER_DAY, Side
from core.grid.signals import voltage_name

# Following the daily load takes a few reversals a day; one an hour is something else.
OSCILLATING_SWINGS_PER_DAY = 24
SWING_SHARE = 0.25


def at_buses(voltages: pd.DataFrame, buses: Sequence[int]) -> Floats:
    """The voltages at these buses, in the steps that converged."""
    return voltages[[voltage_name(bus) for bus in buses]].dropna().to_numpy()


def mean_deviation(voltages: Floats) -> float | None:
    return float(np.abs(voltages - 1).mean()) if voltages.size else None


def swings_per_day(side: Side, setpoints: Floats) -> float:
    """How often the busiest actuator turns round and moves by a quarter of its range."""
    spans = [high - low for low, high in (actuator.limits for actuator in side.actuators)]
    counts = [_swings(q, SWING_SHARE * span) for q, span in zip(setpoints.T, spans, strict=True)]
    return max(counts) * STEPS_PER_DAY / len(setpoints)


def oscillates(side: Side, setpoints: Floats) -> bool:
    return swings_per_day(side, setpoints) >= OSCILLATING_SWINGS_PER_DAY


def _swings(values: Floats, size: float) -> int:
    count, direction, lowest, highest = 0, 0, values[0], values[0]
    for value in values.tolist():
        lowest, highest = min(lowest, value), max(highest, value)
        rose, fell = value - lowest >= size, highest - value >= size
        if (rose and direction <= 0) or (fell and direction >= 0):
            count += direction != 0
            direction = -direction or (1 if rose else -1)
            lowest = highest = value
    return count
