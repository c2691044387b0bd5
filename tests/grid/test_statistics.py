import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import core
from core.grid.statistics import log_statistics
from core.log.model import Log
from core.report.wording.statistics import statistics_lines
from dashboard.locations import STUDIES

WEEK = 7 * 24 * 60


def log_of(voltages, every="1min", episode=0):
    frame = pd.DataFrame(voltages).add_prefix("V")
    steps = pd.DataFrame({"phase": "test", "episode": episode, "training": False}, frame.index)
    if every:
        steps["time"] = pd.date_range("2024-01-03", periods=len(frame), freq=every)
    return Log(steps, frame)


def test_ten_minute_means_match_pandas():
    rng = np.random.default_rng(0)
    voltages = rng.normal(0.91, 0.03, (WEEK + 55, 2))
    voltages[rng.random(voltages.shape) < 0.6] = np.nan
    log = log_of(voltages)
    means = log.voltages.set_index(log.steps.time).resample("10min").mean()
    found = log_statistics(log)
    assert found.outside_share == pytest.approx(((means < 0.9).sum() / means.count()).to_numpy())
    assert found.weeks[0].outside == pytest.approx((means[:1008] < 0.9).mean().to_numpy())
    assert found.gradient == pytest.approx(100 * log.voltages.diff().abs().max().to_numpy())


def test_each_week_is_judged_alone_and_gaps_decide_nothing():
    voltages = np.ones(3 * WEEK + 600)
    voltages[:500] = voltages[WEEK : WEEK + 510] = 0.85
    voltages[2 * WEEK : 2 * WEEK + 600] = np.nan
    verdicts = [week.verdict for week in log_statistics(log_of(voltages)).weeks]
    assert verdicts == ["met", "missed", "incomplete", "incomplete"]


def test_coarse_and_untimed_logs_say_how_they_were_counted():
    voltages = [1.0, 0.85, 1.0, 1.0]
    coarse, untimed = (log_statistics(log_of(voltages, every)) for every in ("15min", None))
    assert (coarse.outside_share[0], coarse.gradient[0]) == pytest.approx((0.25, 1.0))
    assert "15 minutes apart" in " ".join(statistics_lines(coarse))
    assert not untimed.weeks and "15 % a step" in " ".join(statistics_lines(untimed))
    assert log_statistics(log_of(voltages, None), step_minutes=15).gradient == pytest.approx([1.0])


def test_no_gradient_spans_a_gap_or_two_runs():
    found = log_statistics(log_of([1, 1.001, np.nan, 1.05, 0.9, 0.9], episode=[0, 0, 0, 0, 1, 1]))
    assert (found.gradient[0], found.gradient_row[0]) == pytest.approx((0.1, 1))


def test_a_smooth_swing_raises_the_alarm_but_noise_and_the_daily_load_do_not():
    minutes = np.arange(2880)
    calm = 1 + 0.04 * np.sin(minutes * 2 * np.pi / 1440) + 0.003 * (minutes % 2)
    swinging = 1 + 0.01 * np.sin(minutes * 2 * np.pi / 30) * (minutes >= 1440)
    found = log_statistics(log_of(np.c_[calm, swinging]))
    assert found.swinging.tolist() == [False, True]
    assert found.alarm_spans == pytest.approx(np.array([[1440, 2880]]), abs=20)


def test_the_alarm_catches_the_duels_attack_inside_the_band():
    log = core.load_log(STUDIES / "duel" / "log.csv")
    found = log_statistics(log)
    shares = pd.Series(found.alarm).groupby(log.steps.period).mean()
    assert not found.outside_share.any()
    assert shares["no attack"] == 0 and shares["oscillating attack"] > 0.95


def test_statistics_do_not_load_pandapower():
    code = "import sys, core.grid.statistics; sys.exit('pandapower' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
