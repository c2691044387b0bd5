"""Put a log's rows in the order of time, one run after another, with a row for each missing step.

Tables here have the flat layout of `core.log.table`, and their index numbers the file's rows.
"""

from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from core.arrays import Bools, Floats
from core.errors import InputError, MissingOptions
from core.log.episodes import run_starts
from core.log.table import STEP_COLUMNS

HOUR = 3600.0
MOST_ADDED_CELLS = 20_000_000


def in_order(
    table: pd.DataFrame, clock: str | None, timezone: str | None, notes: list[str]
) -> pd.DataFrame:
    """`clock` is the column of times or step numbers. The result is numbered from 0."""
    run = table.groupby(["phase", "episode"], sort=False).ngroup().to_numpy()
    if (np.diff(run) < 0).any():
        table = table.iloc[np.argsort(run, kind="stable")]
    if clock is not None:
        advances = _advances(table, clock)
        if (advances < 0).sum() > (advances > 0).sum():
            table = table.iloc[np.lexsort((-np.arange(len(table)), np.sort(run)))]
            notes.append("The rows run backwards in time, and were turned round.")
        if clock == "time":
            table = table.copy(deep=False)
            table["time"] = _steady_times(table, timezone, notes)
        table = _with_gap_rows(_rising(table, clock, notes), clock, notes)
    return table.set_axis(pd.RangeIndex(len(table)), copy=False)


def _advances(table: pd.DataFrame, clock: str) -> Floats:
    """How far the clock moved to reach each row, in seconds or steps; NaN where a run starts."""
    moved = table[clock].diff()
    return np.where(
        run_starts(table), np.nan, moved.dt.total_seconds() if clock == "time" else moved
    )


def _steady_times(table: pd.DataFrame, timezone: str | None, notes: list[str]) -> pd.Series:
    """Times without a zone, on a clock that keeps the first row's offset from UTC."""
    times = table["time"]
    if timezone is not None:
        try:
            zone = ZoneInfo(timezone)
        except (KeyError, ValueError, OSError) as error:
            raise InputError(
                f"There is no timezone {timezone!r}; name one like Europe/Berlin or UTC."
            ) from error
        try:
            if times.dt.tz is None:
                times = times.dt.tz_localize(zone, ambiguous="infer")
        except Exception as error:  # pandas raises pytz's classes here, and its own from 3.0
            raise InputError(
                f"The times do not follow the clock changes of {timezone} ({error}). "
                "If the logger's clock never changes, state the timezone UTC."
            ) from error
        times = times.dt.tz_convert(zone)
    if times.dt.tz is None:
        _refuse_clock_change(times, _advances(table, "time"))
        return times
    first = times.iloc[0]
    notes.append(f"All times are shown at the first row's offset, UTC{first:%z}.")
    return times.dt.tz_convert(None) + first.utcoffset()


def _refuse_clock_change(times: pd.Series, advances: Floats) -> None:
    forward = advances[advances > 0]
    step = np.median(forward) if len(forward) else HOUR
    back = (advances <= 0) & (advances > -HOUR) & (np.abs(advances - step + HOUR) < HOUR / 2)
    for position in np.flatnonzero(back | ((advances == step + HOUR) & (step <= HOUR))):
        time = times.iloc[position]
        months = (4, 10, 11) if back[position] else (3, 9, 10)
        on_the_hour = time.minute * 60 + time.second < max(step, 60) or back[position]
        if time.day_name() == "Sunday" and time.month in months and time.hour <= 4 and on_the_hour:
            raise MissingOptions(
                f"An hour is {'repeated' if back[position] else 'missing'} at {time} (row "
                f"{times.index[position]}), as at a clock change. State the log's time zone with "
                "the option timezone: Europe/Berlin, say, or UTC if its clock never changes.",
                ("timezone",),
            )


def _rising(table: pd.DataFrame, clock: str, notes: list[str]) -> pd.DataFrame:
    advances = _advances(table, clock)
    if not (advances <= 0).any():
        return table
    restarts = (advances < 0) & (table[clock] == table[clock].iloc[0]).to_numpy()
    if restarts.sum() == (advances <= 0).sum() and run_starts(table).sum() == 1:
        notes.append(
            f"The clock starts again, so the log was split into {restarts.sum() + 1} episodes."
        )
        return table.assign(episode=table["episode"] + np.cumsum(restarts))
    copies = table.duplicated()
    if copies.any():
        notes.append(f"Rows that repeat an earlier row exactly were left out: {copies.sum()}.")
        table = table[~copies]
    clashes = table.duplicated(["phase", "episode", clock])
    if clashes.any():
        row = clashes.idxmax()
        raise InputError(
            f"Row {row} repeats {table[clock][row]} with other values. Remove one of the two rows, "
            "or tell the runs apart in a column named episode."
        )
    if (_advances(table, clock) < 0).any():
        notes.append("The rows were not in the order of time, and were sorted.")
    return table.iloc[np.lexsort((table[clock].to_numpy(), np.cumsum(run_starts(table))))]


def _with_gap_rows(table: pd.DataFrame, clock: str, notes: list[str]) -> pd.DataFrame:
    advances = _advances(table, clock)
    known = advances[~np.isnan(advances)]
    if len(known) < 2:
        return table
    step = np.quantile(known, 0.5, method="lower")
    steps = np.nan_to_num(advances / step, nan=1.0)
    regular = np.mean(np.abs(known / step - np.round(known / step)) < 0.1) > 0.9
    missing = np.where(steps > (1.5 if regular else 10), np.round(steps) - 1, 0)
    if not missing.any():
        return table
    if not regular or missing.sum() * table.shape[1] > MOST_ADDED_CELLS:
        # One empty row is enough to break the line; one that is there already will do.
        empty = _empty_rows(table, clock)
        missing = (missing > 0) & ~empty & ~np.roll(empty, 1)
    notes.append(f"Steps are missing in {np.count_nonzero(missing)} places, and stay gaps.")
    places = np.arange(len(table)) + np.cumsum(missing.astype(np.int64))
    filled = table.set_axis(places, copy=False).reindex(np.arange(places[-1] + 1))
    before = np.searchsorted(places, filled.index, side="right") - 1
    for name in {clock, *STEP_COLUMNS} & set(table):
        filled[name] = table[name].to_numpy()[before]
    ahead = (filled.index.to_numpy() - places[before]) * step
    filled[clock] += pd.to_timedelta(ahead, unit="s").to_numpy() if clock == "time" else ahead
    return filled


def _empty_rows(table: pd.DataFrame, clock: str) -> Bools:
    values = table.drop(columns=[clock, *STEP_COLUMNS], errors="ignore")
    return values.isna().all(axis=1).to_numpy()
