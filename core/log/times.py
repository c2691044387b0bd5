"""Dates and times as people and programs write them."""

import re
from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from core.errors import InputError, MissingOptions
from core.log.numbers import TEXT

_DATE = (
    r"\d{1,4}[-./]\d{1,2}[-./]\d{1,4}|\d{1,2}\.?[- ][A-Za-z]{3,9}\.?[- ]\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d{1,2},? \d{4}"
)
_STAMP = rf"^(?P<date>{_DATE})(?:(?:T|,? +)(?P<clock>\d{{1,2}}:\d\d.*))?$"
_CLOCK = re.compile(
    r"(?P<hour>\d{1,2}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))? ?"
    r"(?P<half>[AP]M)? ?(?P<zone>Z|UTC|GMT|CES?T|MES?Z|[-+]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2}
_PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_ORDERED_DATES = {"day-first": ("%d %m %Y", "%d %m %y"), "month-first": ("%m %d %Y", "%m %d %y")}


def is_date(text: str) -> bool:
    return re.match(_STAMP, text) is not None


def is_clock(text: str) -> bool:
    return _CLOCK.fullmatch(text) is not None


def read_times(column: pd.Series, order: str | None) -> pd.Series:
    """Times, in UTC plus the first row's offset where the text has offsets.

    The index numbers the file's rows. Dates and clock times repeat, so each is parsed only once.
    """
    text = column.astype(TEXT).fillna("").str.strip()
    parts = pc.extract_regex(pa.array(text), _STAMP)
    _refuse(text, parts.is_null().to_numpy(zero_copy_only=False))
    date_codes, dates = pd.factorize(pc.struct_field(parts, "date").to_pandas())
    clock_codes, clocks = pd.factorize(pc.struct_field(parts, "clock").to_pandas())
    days = _days(list(dates), order).to_numpy()[date_codes]
    seconds, offsets = np.array([_clock(clock) for clock in clocks]).T[:, clock_codes]
    zoned = ~np.isnan(offsets)
    _refuse(text, np.isnat(days) | np.isnan(seconds) | (zoned != zoned[0]))
    shift = np.round((seconds - np.nan_to_num(offsets)) * 1e6).astype("timedelta64[us]")
    times = pd.Series(days + shift, index=column.index, dtype="datetime64[ns]")
    return times.dt.tz_localize("UTC").dt.tz_convert(int(offsets[0])) if zoned[0] else times


def counted_times(values: pd.Series) -> tuple[pd.Series, str] | None:
    """The times that these numbers stand for, and how they were read; None for a counter."""
    low, high = values.min(), values.max()
    digits = f"{low:.0f}"
    # 2024013100 is no Unix time.
    if re.fullmatch(r"(199|20\d)\d[01]\d[0-3]\d(\d\d){0,3}", digits) and not (values % 1).any():
        layout = "%Y%m%d%H%M%S"[: len(digits) - 2]
        times = pd.to_datetime(values.map("{:.0f}".format), format=layout, errors="coerce")
        _refuse(values.map("{:.0f}".format), times.isna().to_numpy())
        return times, "dates without separators"
    for unit, per_second in (("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9)):
        # Only the years 1990 to 2039 count.
        if low >= 6.3e8 * per_second and high <= 2.2e9 * per_second:
            return pd.to_datetime(values, unit=unit, utc=True).dt.round("us"), "Unix times"
    if low >= 32874 and high <= 51136 and 0 < values.diff().abs().median() < 1:
        days = pd.to_datetime(values, unit="D", origin="1899-12-30")
        return days.dt.round("s"), "spreadsheet day numbers, counted from 1900"
    return None


def clock_seconds(column: pd.Series) -> pd.Series | None:
    """Seconds since the first midnight, if all cells are clock times without a date."""
    text = column.astype(TEXT).fillna("").str.strip()
    seconds = text.map({clock: _clock(clock)[0] for clock in text.unique() if clock}).astype(float)
    if seconds.hasnans:
        return None
    moved = seconds.diff()
    direction = -1 if (moved < 0).sum() > (moved > 0).sum() else 1
    return seconds + direction * 86400 * (direction * moved < -43200).cumsum()


def _refuse(text: pd.Series, wrong: np.ndarray) -> None:
    if wrong.any():
        row = text.index[wrong.argmax()]
        raise InputError(
            f"Row {row} has {text[row][:40]!r} under {text.name}, which is not a date and time "
            "like the others. Write it like 2024-01-31 14:15, or remove the row."
        )


def _clock(text: str) -> tuple[float, float]:
    """Seconds since midnight (NaN if unreadable), and the offset from UTC (NaN if unstated)."""
    found = _CLOCK.fullmatch(text or "0:00")
    if not found or int(found["hour"]) > (12 if found["half"] else 24):
        return np.nan, np.nan
    hour, zone = int(found["hour"]), (found["zone"] or "").upper().replace(":", "")
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].upper() == "PM")
    second = float((found["second"] or "0").replace(",", "."))
    if zone[:1] in ("+", "-"):
        offset = int(zone[:3]) * 3600 + int(zone[0] + (zone[3:] or "0")) * 60.0
    else:
        offset = _ZONE_HOURS.get(zone, np.nan) * 3600
    seconds = hour * 3600 + int(found["minute"]) * 60 + second
    return np.nan if abs(offset) >= 86400 else seconds, offset


def _days(dates: list[str], order: str | None) -> pd.DatetimeIndex:
    """Each date as a day, or NaT; one order of day and month holds for all of them."""
    ordered = re.fullmatch(r"\d{1,2}([-./])\d{1,2}[-./](\d+)", dates[0])
    if not ordered:
        return _parsed(dates, _PLAIN_DATES)
    if order or ordered[1] == ".":
        return _parsed(dates, _ORDERED_DATES[order or "day-first"])
    one, other = sorted(
        (_parsed(dates, formats) for formats in _ORDERED_DATES.values()),
        key=lambda days: days.isna().sum(),
    )
    # With a year of two digits, even the year's place is open.
    if len(ordered[2]) < 4 or not (other.hasnans or one.equals(other)):
        raise MissingOptions(
            f"The date {dates[0]} could have the day or the month first. "
            "State day-first or month-first with the option dates.",
            ("dates",),
        )
    return one


def _parsed(dates: list[str], formats: tuple[str, ...]) -> pd.DatetimeIndex:
    def day(date: str) -> datetime | None:
        for layout in formats:
            with suppress(ValueError):
                parsed = datetime.strptime(re.sub(r"[-./, ]+", " ", date), layout)
                return parsed if 1700 < parsed.year < 2200 else None
        return None

    return pd.DatetimeIndex([day(date) for date in dates])
