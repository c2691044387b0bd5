"""Voltage quality in a log: time outside the band, the largest gradient, and swings."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.errors import InputError
from core.jit import kernel
from core.log.episodes import run_starts
from core.log.model import Log

Band = tuple[float, float]

EN_50160 = (0.9, 1.1)
MEAN_MINUTES, WEEK_MINUTES, NEEDED_SHARE = 10, 7 * 24 * 60, 0.95
# A defender's answer to one disturbance is two swings, and the daily load gives a few a day.
SWING_SIZE, ALARM_SWINGS, ALARM_MINUTES, ALARM_ROWS = 0.01, 8, 180, 12


@dataclass(frozen=True, eq=False)
class Week:
    """Seven days from a run's first row on. Per bus, shares of the whole week; the rest is gaps."""

    first_row: int
    inside: Floats
    outside: Floats

    @property
    def verdict(self) -> Literal["met", "missed", "incomplete"]:
        """Met or missed only if no value in the gaps could change that."""
        if (self.outside > 1 - NEEDED_SHARE + 1e-12).any():
            return "missed"
        return "met" if (self.inside >= NEEDED_SHARE - 1e-12).all() else "incomplete"


@dataclass(frozen=True, eq=False)
class Statistics:
    """Arrays have an entry for each of `buses`, and NaN for a bus with no values.

    `basis` says what was held against the band: 10-minute means, the rows of a coarser log, or
    rows without times. Then `gradient` is in % a step rather than a minute, and there are no weeks.
    It ends at `gradient_row`. `alarm` has an entry per row, and `swinging` one per bus.
    """

    buses: tuple[str, ...]
    band: Band
    basis: Literal["means", "rows", "untimed"]
    step_minutes: float | None
    outside_share: Floats
    weeks: tuple[Week, ...]
    gradient: Floats
    gradient_row: Ints
    swing_size: float
    alarm: Bools
    swinging: Bools

    @property
    def alarm_spans(self) -> Ints:
        """The first row of each alarm, and the row after its last."""
        return np.flatnonzero(np.diff(self.alarm, prepend=False, append=False)).reshape(-1, 2)


def checked_band(band: Band) -> Band:
    low, high = map(float, band)
    if not 0 < low < high < 2:
        raise InputError(f"The band is {low:g} to {high:g}; give it in p.u., such as 0.9 to 1.1.")
    return low, high


def log_statistics(
    log: Log,
    band: Band = EN_50160,
    swing_size: float = SWING_SIZE,
    step_minutes: float | None = None,
) -> Statistics:
    """Nothing is counted across two runs. `step_minutes` gives times to a log that has none."""
    band = checked_band(band)
    for name, value in (("swing size", swing_size), ("step", step_minutes)):
        if value is not None and not 0 < value < np.inf:
            raise InputError(f"The {name} is {value}; give a positive number.")
    voltages = log.voltages.to_numpy(float).T
    if not voltages.size:
        raise InputError("The log has no voltages. Name its voltage columns.")
    starts = run_starts(log.steps)
    minutes, step = _clock(log, starts, step_minutes)
    edges = [*np.flatnonzero(starts).tolist(), len(starts)]
    weeks: list[Week] = []
    inside, outside = np.zeros((2, len(voltages)))
    for first, end in pairwise(edges):
        heads, within, beyond, length = _count(
            voltages[:, first:end], minutes[first:end], step, band
        )
        inside, outside = inside + within.sum(axis=1), outside + beyond.sum(axis=1)
        if step:
            shares = (counts.T * length / WEEK_MINUTES for counts in (within, beyond))
            weeks += map(Week, (first + heads).tolist(), *shares)
    window = max(ALARM_MINUTES, ALARM_ROWS * step) if step else ALARM_ROWS
    alarm = np.zeros(len(starts), dtype=bool)
    scans = [
        _scan(np.ascontiguousarray(bus), minutes, starts, swing_size, float(window), alarm)
        for bus in voltages
    ]
    gradient, rows, swinging = map(np.array, zip(*scans, strict=True))
    return Statistics(
        tuple(map(str, log.voltages.columns)),
        band,
        "untimed" if step is None else "means" if step <= MEAN_MINUTES else "rows",
        step,
        outside / np.where(inside + outside > 0, inside + outside, np.nan),
        tuple(weeks),
        np.where(rows > 0, 100 * gradient, np.nan),
        rows,
        swing_size,
        alarm,
        swinging,
    )


def _clock(log: Log, starts: Bools, step: float | None) -> tuple[Floats, float | None]:
    """Each row's minutes from a midnight, and the usual step; without times, row numbers."""
    if "time" in log.steps and log.steps["time"].notna().all():
        times = log.steps["time"]
        minutes = (times - times.iloc[0].normalize()).dt.total_seconds().to_numpy() / 60
        advances = np.diff(minutes)[~starts[1:]]
        if (advances > 0).any():
            return minutes, round(float(np.median(advances[advances > 0])), 9)
    return np.arange(len(starts), dtype=float) * (step or 1), step


def _count(
    voltages: Floats, minutes: Floats, step: float | None, band: Band
) -> tuple[Ints, Ints, Ints, float]:
    """One run's weeks: first rows, values inside and outside the band, and a value's minutes."""
    heads = np.arange(len(minutes))
    if step and step <= MEAN_MINUTES:
        heads = np.flatnonzero(np.diff((minutes + 1e-6) // MEAN_MINUTES, prepend=-np.inf))
        known = np.isfinite(voltages)
        sums = np.add.reduceat(voltages if known.all() else np.where(known, voltages, 0), heads, 1)
        with np.errstate(invalid="ignore"):
            voltages = sums / np.add.reduceat(known, heads, axis=1, dtype=np.int32)
        minutes = (minutes[heads] + 1e-6) // MEAN_MINUTES * MEAN_MINUTES
    weeks = np.flatnonzero(np.diff((minutes - minutes[0]) // WEEK_MINUTES, prepend=-1))
    low, high = band[0] - 1e-12, band[1] + 1e-12  # the mean of values on a limit is on it
    sides = (voltages >= low) & (voltages <= high), (voltages < low) | (voltages > high)
    within, beyond = (np.add.reduceat(side, weeks, axis=1, dtype=np.int32) for side in sides)
    return heads[weeks], within, beyond, max(step or 0, MEAN_MINUTES)


@kernel
def _scan(
    voltages: Floats, minutes: Floats, starts: Bools, size: float, window: float, alarm: Bools
) -> tuple[float, int, bool]:
    """One bus's largest gradient and its row, and whether it swings. Marks those rows in `alarm`.

    A swing is a move by `size` against the one before, however many rows it takes.
    """
    steepest, steepest_row, marked = 0.0, 0, 0
    swings = np.zeros(ALARM_SWINGS, np.int64)
    count, direction, lowest, highest = 0, 0, np.inf, -np.inf
    for row in range(len(voltages)):
        value = voltages[row]
        if starts[row]:
            count, direction, lowest, highest = 0, 0, np.inf, -np.inf
        if np.isnan(value):
            continue
        if not starts[row] and minutes[row] > minutes[row - 1]:
            gradient = abs(value - voltages[row - 1]) / (minutes[row] - minutes[row - 1])
            if gradient > steepest or (gradient == 0 and steepest_row == 0):
                steepest, steepest_row = gradient, row
        lowest, highest = min(lowest, value), max(highest, value)
        rose = direction <= 0 and value - lowest >= size
        if rose or (direction >= 0 and highest - value >= size):
            direction, lowest, highest = (1 if rose else -1), value, value
            swings[count % ALARM_SWINGS] = row
            count += 1
            oldest = swings[count % ALARM_SWINGS]
            if count >= ALARM_SWINGS and minutes[row] - minutes[oldest] <= window:
                alarm[max(oldest, marked) : row + 1] = True
                marked = row + 1
    return steepest, steepest_row, marked > 0
