import json

import numpy as np
import pandas as pd
import pytest

from core.errors import InputError, MissingOptions
from core.log.coverage import coverage, describe
from core.log.episodes import default_run, runs, select
from core.log.load import load_log
from core.log.writer import write_log
from tests.logs import assert_same_log, traced_log
from tests.nets import random_actor

CLEAN = """time,V4,V5,P
2024-01-31 23:30,0.9812,1.012,1234.5
2024-01-31 23:45,0.9934,1.003,987.25
2024-02-01 00:00,1.0056,0.994,-12.5
2024-02-01 00:15,1.0178,0.985,2000.0
"""
HEAD, *BODY = CLEAN.splitlines(keepends=True)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def dated(january, february):
    return CLEAN.replace("2024-01-31", january).replace("2024-02-01", february)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "log.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_log(tmp_path / "log.csv", **options)

    return read


def test_own_csv_round_trips_exactly(tmp_path):
    log = traced_log(random_actor([2, 4, 1]), agent="a:b%")
    write_log(log, tmp_path / "log.csv")
    assert_same_log(load_log(tmp_path / "log.csv"), log)
    assert ",=1+1" not in (tmp_path / "log.csv").read_text()


def test_clean_file_gives_its_values(read):
    log = read(CLEAN)
    assert log.voltages.to_dict("list") == {
        "V4": [0.9812, 0.9934, 1.0056, 1.0178],
        "V5": [1.012, 1.003, 0.994, 0.985],
    }
    assert log.signals["P"].tolist() == [1234.5, 987.25, -12.5, 2000]
    assert log.steps["time"][2] == pd.Timestamp(2024, 2, 1)


SAVED_FORMS = {
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234,5", "1.234,5"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title rows": "Feeder 7, export\nInterval,15\n\n" + CLEAN,
    "units row": HEAD + ",p.u.,p.u.,-\n" + "".join(BODY),
    "row of dashes": HEAD + ",-,-,-\n" + "".join(BODY),
    "empty rows": HEAD + BODY[0] + "\n  \n,,,\n" + "".join(BODY[1:]) + "End of export\n",
    "total row": CLEAN + "Total,3.998,3.994,4209.25\n",
    "other bus names": CLEAN.replace("V4,V5", "Bus 4 [p.u.],vm_pu_5"),
    "dotted dates": dated("31.01.2024", "01.02.2024"),
    "day first": dated("31/01/2024", "01/02/2024"),
    "month first": dated("1/31/2024", "2/1/2024"),
    "month names": dated("31 Jan 2024", "1 Feb 2024"),
    "twelve hours": CLEAN.replace("23:30", "11:30 PM").replace("00:15", "12:15 AM"),
    "midnight as 24:00": CLEAN.replace("02-01 00:00", "01-31 24:00"),
    "date and time apart": "date," + CLEAN.replace(" ", ","),
    "newest first": HEAD + "".join(reversed(BODY)),
    "row pasted twice": CLEAN + BODY[1],
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_file_as_people_save_it_reads_like_the_clean_one(read, form):
    assert_same_log(read(SAVED_FORMS[form]), read(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.9934", "about 1"), "Row 3 has 'about 1' under V4"),
        ("Title\n\n" + CLEAN.replace("\n2", "\n\n2").replace("0.994", "x"), "Row 9 has 'x'"),
        (CLEAN.replace("0.9934", "-9999"), "Row 3 gives V4 as -9999"),
        (CLEAN + "2024-02-01 00:30,1.0", "Row 6 has 2 cells"),
        (CLEAN.replace("2024-02-01 00:00", "2024-02-30 00:00"), "Row 4 has '2024-02-30"),
        (CLEAN.replace("00:15", "00:00"), "Row 5 repeats"),
        (CLEAN.replace("V5", "V4"), "Two columns are named 'V4'"),
        (CLEAN.replace(".", ","), "decimal commas"),
        ("V4\n0,98\n1,01\n", "decimal commas"),
        ("V4\nabout 0.98\n1.01\n1.02\n", "Row 2 has 'about 0.98'"),
        ("".join(BODY), "no names"),
        ("bus,vm_pu\n4,0.98\n5,1.01\n", "different buses"),
        (HEAD, "no table"),
        ("", "empty"),
    ],
)
def test_bad_file_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "options", "voltages"),
    [
        ("time,V4\n01/02/2024,0.98\n01/03/2024,1.01\n", {"dates": "month-first"}, [0.98, 1.01]),
        ("V4;V5\n1,012;1,003\n1,020;1,004\n", {"decimal": ","}, [1.012, 1.02]),
        ("V4\n19.6\n20.2\n", {"nominal_kv": 20}, [0.98, 1.01]),
        ("V4 [V]\n392\n404\n", {"nominal_kv": {"V4": 0.4}}, [0.98, 1.01]),
        ("V4 [kV]\n0.98\n1.01\n", {"nominal_kv": 1.0}, [0.98, 1.01]),
        ("V4,Süd\n0.98,5\n1.01,6\n".encode("cp1252"), {"encoding": "cp1252"}, [0.98, 1.01]),
        ("V4\n0.98\n1.01\n".encode("utf-16"), {"encoding": "utf-16"}, [0.98, 1.01]),
    ],
)
def test_ambiguous_file_asks_for_the_option_that_settles_it(read, text, options, voltages):
    with pytest.raises(MissingOptions) as asked:
        read(text)
    assert set(options) <= set(asked.value.options)
    assert read(text, **options).voltages["V4"].tolist() == pytest.approx(voltages)


def test_wrong_nominal_voltage_is_refused(read):
    with pytest.raises(InputError, match="does not fit a nominal voltage of 20"):
        read("V4\n11.5\n11.6\n", nominal_kv=20)


def test_only_voltages_become_voltages(read):
    log = read(
        "Hospital,cos phi,Q4,on,20 kV bar\n0.98,0.95,1.01,1,20.2\n1.01,0.96,0.99,1,20\n",
        nominal_kv=20,
    )
    assert log.voltages.iloc[0].to_dict() == pytest.approx({"Hospital": 0.98, "20 kV bar": 1.01})
    assert list(log.signals) == ["cos phi", "Q4", "on"]


def test_temperature_and_action_are_no_clock(read):
    log = read("T,step,V4\n21,0.1,0.98\n19,-0.3,0.99\n20,0.2,1.01\n")
    assert log.voltages["V4"].tolist() == [0.98, 0.99, 1.01]


def test_group_names_tell_columns_apart(read):
    log = read("Voltage,,Power,\nBus 4,Bus 5,Bus 4,Bus 5\n0.98,0.97,1.01,1.02\n")
    assert log.voltages.to_dict("list") == {"V4": [0.98], "V5": [0.97]}
    assert list(log.signals) == ["Power Bus 4", "Power Bus 5"]


def test_row_per_bus_becomes_column_per_bus(read):
    log = read("step,bus,vm_pu\n0,4,0.98\n1,4,0.97\n0,5,1.01\n1,5,1.02\n")
    assert log.voltages.to_dict("list") == {"V4": [0.98, 0.97], "V5": [1.01, 1.02]}


def test_missing_values_and_missing_steps_stay_gaps(read):
    text = CLEAN.replace("0.9934", "#N/A").replace("1.0056", "-9999") + "2024-02-01 01:00,1,1,1\n"
    log = read(text, gap_value=-9999)
    assert np.flatnonzero(log.voltages["V4"].isna()).tolist() == [1, 2, 4, 5]
    assert log.steps["time"].diff()[1:].eq(pd.Timedelta("15min")).all()
    assert (coverage(log).steps, coverage(log).empty_steps) == (5, 2)


def test_mistyped_year_does_not_fill_the_memory(read):
    log = read(
        "time,V4\n"
        + "".join(f"2024-01-01 00:00:0{s},1.01\n" for s in range(5))
        + "2124-01-01 00:00:00,1.02\n"
    )
    assert log.voltages["V4"].isna().tolist() == [False] * 5 + [True, False]


@pytest.mark.parametrize("step", ["15min", "1h"])
@pytest.mark.parametrize("day", ["2024-03-31", "2024-10-27"])
def test_clock_change_needs_a_zone_or_offsets(read, day, step):
    times = pd.date_range(day, periods=24, freq=step, tz="Europe/Berlin")
    table = pd.DataFrame({"time": times, "V4": np.linspace(0.95, 1.05, 24)})
    local = table.assign(time=times.tz_localize(None)).to_csv(index=False)
    with pytest.raises(MissingOptions, match="clock change"):
        read(local)
    log = read(local, timezone="Europe/Berlin")
    assert log.steps["time"].tolist() == list(pd.date_range(day, periods=24, freq=step))
    assert_same_log(read(table.to_csv(index=False)), log)


def test_clock_that_starts_again_starts_an_episode(read):
    log = read(CLEAN + "".join(BODY).replace("0.98", "0.97"))
    assert [(run.episode, run.rows) for run in runs(log)] == [(0, 4), (1, 4)]
    assert select(log, episode=1).voltages["V4"][0] == 0.9712


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "indexed parquet", "unix times"])
def test_other_containers_read_like_csv(read, tmp_path, kind):
    clean = read(CLEAN)
    table = pd.read_csv(tmp_path / "log.csv", parse_dates=["time"])
    path = tmp_path / ("log.xlsx" if kind == "xlsx" else "log.parquet")
    if kind == "xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"Notes": ["made by hand"]}).to_excel(book, sheet_name="About")
            table.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    elif kind == "unix times":
        table.assign(time=table["time"].astype("int64") // 10**9).to_parquet(path)
    else:
        (table.set_index("time") if "indexed" in kind else table).to_parquet(path)
    assert_same_log(load_log(path), clean)


@pytest.mark.parametrize("writer", ["excel", "parquet"])
def test_typed_date_and_clock_columns_are_joined(read, tmp_path, writer):
    clean = read(CLEAN)
    table = pd.read_csv(tmp_path / "log.csv", parse_dates=["time"])
    table = table.assign(date=table["time"].dt.date, time=table["time"].dt.time)
    path = tmp_path / ("log.xlsx" if writer == "excel" else "log.parquet")
    getattr(table, f"to_{writer}")(path, index=False)
    assert_same_log(load_log(path), clean)


def test_workbook_with_two_tables_asks_which(tmp_path):
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
        for name, value in (("May", 0.98), ("June", 1.02)):
            pd.DataFrame({"V4": [value] * 4}).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(MissingOptions, match="May, June"):
        load_log(tmp_path / "log.xlsx")
    assert load_log(tmp_path / "log.xlsx", sheet="June").voltages["V4"][0] == 1.02


def test_log_opens_on_its_test_phase_and_training_does_not_count():
    log = traced_log(random_actor([2, 4, 1]), rows=192)
    log.voltages.loc[0, "V5"] = 0.5
    assert default_run(log).label == "test, episode 0"
    assert select(log).steps["time"].is_unique
    assert select(log).actions("defender")["Q"][0] == log.actions("defender")["Q"][96]
    covered = coverage(log)
    assert (covered.steps, covered.days, covered.training_steps) == (96, 1, 96)
    assert covered.voltage_range[0] == log.voltages[96:].min().min()
    assert json.loads(json.dumps(describe(log)))["lines"][0].startswith(
        "The log covers 96 steps (1 day)"
    )


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "json"])
def test_damaged_file_is_read_or_refused_but_never_crashes(tmp_path, suffix):
    path, rng = tmp_path / f"log.{suffix}", np.random.default_rng(0)
    write_log(traced_log(random_actor([2, 4, 1]), rows=6), tmp_path / "log.csv")
    table = pd.read_csv(tmp_path / "log.csv")
    if suffix != "csv":
        getattr(table, {"xlsx": "to_excel"}.get(suffix, f"to_{suffix}"))(path)
    whole, refused = path.read_bytes(), 0
    for _ in range(40):
        data = bytearray(whole[: rng.integers(len(whole))] if rng.random() < 0.2 else whole)
        for place in rng.integers(len(data), size=2):
            data[place] = rng.choice(list(b'\n,;"x0-: '))
        path.write_bytes(data)
        try:
            describe(load_log(path))
        except InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize("layout", ["%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"])
def test_dates_without_separators_are_times(read, layout):
    times = pd.date_range("2024-01-31 22:00", periods=4, freq="h")
    log = read("time,V4\n" + "".join(f"{time:{layout}},1.01\n" for time in times))
    assert list(log.steps["time"]) == list(times)


def test_clock_times_without_a_date_keep_their_gaps_over_midnight(read):
    log = read("time,V4\n23:30,1.01\n23:45,1.02\n00:00,1.03\n00:30,1.04\n")
    np.testing.assert_array_equal(log.voltages["V4"], [1.01, 1.02, 1.03, np.nan, 1.04])


def test_conductors_are_columns_rather_than_runs(read):
    log = read("step,bus,phase,U\n0,4,L1,1.01\n0,4,L2,1.02\n1,4,L1,1.03\n1,4,L2,1.04\n")
    assert log.voltages.to_dict("list") == {"U 4 L1": [1.01, 1.03], "U 4 L2": [1.02, 1.04]}


def test_only_phases_of_training_are_training(read):
    phases = ("Training", "pretrain", "test_after_training", "pretrained", "constrained")
    log = read("phase,V4\n" + "".join(f"{phase},1.01\n" for phase in phases))
    assert log.steps["training"].tolist() == [True, True, False, False, False]


def test_voltage_setpoints_are_no_buses_and_zeros_are_pointed_out(read):
    log = read("U4,U_set,Usoll,freq\n20.2,20,20,1.001\n0,20,20,0.999\n", nominal_kv=np.int64(20))
    assert log.voltages.to_dict("list") == {"V4": [1.01, 0]}
    assert "gap_value" in log.notes[-1]
