import warnings

import numpy as np
import pandas as pd
import pytest

from core.errors import InputError
from core.grid.profiles import profile_shape
from core.grid.scenario import Profile

HOURS = pd.date_range("2023", periods=8760, freq="h")
POWER = 1.5 + np.arange(8760)


def year(number):
    return pd.date_range(str(number), str(number + 1), freq="15min", inclusive="left")


def shape(path, text, column=None, number=2017):
    path.write_text(text, encoding="utf-8")
    return profile_shape(Profile(elements="*", file=path, column=column), year(number))


def table(times=HOURS, **options):
    return pd.DataFrame({"time": times, "P": POWER}).to_csv(index=False, **options)


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("\n".join(map(str, POWER)), None),
        ("kW\r\n" + "\r\n".join(map(str, POWER)).replace(".", ",") + "\r\n\r\n", None),
        (table(), "P"),
        ("\ufeff" + table(sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"), "P"),
    ],
    ids=["plain", "decimal commas", "csv", "german excel"],
)
def test_files_as_users_save_them_give_one_profile(text, column, tmp_path):
    assert shape(tmp_path / "p.csv", text, column) == pytest.approx(POWER.repeat(4) / POWER.max())


def test_a_leap_year_repeats_the_28th_of_february(tmp_path):
    days = shape(tmp_path / "p.csv", table(), "P", 2024).reshape(366, 96)
    assert (days[59] == days[58]).all()
    assert days[-1, -1] == 1


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("", None, "0 values"),
        ("1\n2\n", None, "2 values"),
        (table(), None, "Name one with column"),
        (table(), "Q", "has: time, P"),
        (table(HOURS.shift(2400)), "P", "from 1 January"),
        (table().replace(",3.5\n", ",\n"), "P", "Row 4 has no number"),
        ("0\n" * 8760, None, "above zero"),
    ],
    ids=range(7),
)
def test_a_doubtful_file_is_refused(text, column, message, tmp_path):
    with pytest.raises(InputError, match=message):
        shape(tmp_path / "p.csv", text, column)


def test_the_doe_hospital_is_read(specimens):
    path = specimens / "public" / "load_profiles" / "crb8760_norm_Seattle_Hospital.dat"
    expected = np.loadtxt(path)
    found = profile_shape(Profile(elements="*", file=path), year(2017))
    assert found[::4] == pytest.approx(expected / expected.max())


def test_an_office_rests_at_night_and_warnings_stay_warnings():
    filters = list(warnings.filters)
    office = pd.Series(profile_shape(Profile(elements="*", standard="g1"), year(2018)), year(2018))
    assert office["2018-05-02 03:00"] < 0.2 < 0.7 < office["2018-05-02 10:00"]
    assert ("error", None, Warning, None, 0) not in [
        f for f in warnings.filters if f not in filters
    ]
