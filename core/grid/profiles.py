"""Load and generation over time, as a share of the peak."""

import warnings
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.errors import InputError
from core.grid.profile_file import read_year
from core.grid.scenario import Profile

LATITUDE = np.radians(52.0)


def driven_by(profile: Profile, names: Sequence[str]) -> list[int]:
    """The places of the loads' and static generators' names that the profile matches."""
    pattern = profile.elements.casefold().replace("[", "[[]")
    matches = [k for k, name in enumerate(names) if fnmatchcase(name.casefold(), pattern)]
    if not matches:
        raise InputError(
            f"No load or static generator is named {profile.elements!r}. Use * for all, "
            f"or one of: {', '.join(filter(None, names[:20]))}."
        )
    return matches


def profile_shape(profile: Profile, times: pd.DatetimeIndex) -> Floats:
    """The profile at `times`, which are whole calendar years. Its peak is 1."""
    if profile.file is not None:
        values = _on_calendar(read_year(profile.file, profile.column, profile.decimal), times)
    elif profile.standard == "solar":
        values = _clear_sky(times)
    else:
        years = [_bdew_year(year)[profile.standard] for year in times.year.unique()]
        values = np.concatenate(years)
    return values / np.abs(values).max()


def _on_calendar(days: Floats, times: pd.DatetimeIndex) -> Floats:
    """Match by month and day. Where the file has no 29 February, the 28th is repeated."""
    day = times.dayofyear.to_numpy() - 1
    extra_days = len(days) - 365 - times.is_leap_year.astype(int)
    day = day + np.where(day >= 31 + 28, extra_days, 0)
    minute = (times.hour * 60 + times.minute).to_numpy()
    return days[day, minute * days.shape[1] // (24 * 60)]


@cache
def _bdew_year(year: int) -> pd.DataFrame:
    from demandlib.bdew import ElecSlp

    with warnings.catch_warnings():  # demandlib turns every later warning into an error
        return ElecSlp(year).get_profiles()


def _clear_sky(times: pd.DatetimeIndex) -> Floats:
    """The sine of the sun's height, with noon at 12:00."""
    declination = np.radians(23.45) * np.sin(2 * np.pi * (times.dayofyear.to_numpy() - 81) / 365)
    hour_angle = np.pi * ((times.hour + times.minute / 60).to_numpy() / 12 - 1)
    height = np.sin(LATITUDE) * np.sin(declination)
    height += np.cos(LATITUDE) * np.cos(declination) * np.cos(hour_angle)
    return np.maximum(height, 0.0)
