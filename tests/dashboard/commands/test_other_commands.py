import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from core.grid.scenario import load_scenario, save_scenario
from core.log.load import load_log
from core.study.folder import load_study
from dashboard import cli
from dashboard.commands.frame import progress
from dashboard.locations import STUDIES

MANUAL = "".join(
    page.read_text(encoding="utf-8") for page in (Path(__file__).parents[3] / "docs").glob("*.md")
)


def test_help_loads_nothing_heavy():
    probe = (
        "import sys; from dashboard.cli import main; main(['--help']); main(['report', '-h']); "
        "sys.exit(str({'numpy', 'pandas', 'dash', 'numba', 'rich'} & set(sys.modules) or 'none'))"
    )
    run = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True)
    assert run.stderr.strip() == "none"
    assert "--action-range" in run.stdout


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_every_option_is_in_the_manual(voltleaf, command):
    options = set(re.findall(r"--[a-z-]+", voltleaf(command, "--help").out))
    assert "--json" in options
    assert f"voltleaf {command}" in MANUAL
    assert options - set(re.findall(r"--[a-z-]+", MANUAL)) <= {"--browser"}


def test_a_mistyped_command_gets_a_suggestion(voltleaf):
    assert "Did you mean report?" in voltleaf("reprot", "actor.onnx").err


def test_a_crash_is_not_mistaken_for_a_verdict(voltleaf, monkeypatch):
    monkeypatch.setattr("core.study.opening.open_files", lambda *_: 1 / 0)
    run = voltleaf("--json", "tree", "duel")
    assert run.status == 70
    assert "ZeroDivisionError" in run.data["error"]


def test_progress_shows_on_a_terminal(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    with progress("Training") as advance:
        advance(1, 4)
    assert "Training" in terminal.getvalue()
    assert "25%" in terminal.getvalue()


def test_log_options_reach_the_reader(voltleaf):
    Path("field.csv").write_text(
        "time;Bus 4 (kV)\n01.02.2024 00:00;19,0\n01.02.2024 00:15;-9999\n01.02.2024 00:30;21,0\n"
    )
    options = ["--nominal-kv", "20", "--dates", "day-first", "--gap-value", "-9999"]
    data = voltleaf("log", "field.csv", *options, "--json").data
    assert data["coverage"]["voltage_range"] == pytest.approx([0.95, 1.05])
    assert data["start"].startswith("2024-02-01")


def test_an_actor_is_not_a_log_and_a_log_is_not_an_actor(voltleaf, actor):
    assert "voltleaf tree" in voltleaf("log", "actor.onnx").err
    assert "voltleaf log" in voltleaf("tree", STUDIES / "paper" / "log.csv").err


@pytest.mark.parametrize(("sign", "status"), [(1, 0), (-1, 1)])
def test_a_replay_exits_by_its_verdict(voltleaf, actor, sign, status):
    table = pd.DataFrame(np.random.default_rng(0).uniform(0.8, 1.2, (80, 2)), columns=["V4", "V5"])
    table.assign(q=sign * actor.predict(table)[:, 0]).to_csv("log.csv", index=False)
    columns = ["--columns", "V4,V5", "--action-columns", "q"]
    assert voltleaf("log", "log.csv", "--actor", "actor.onnx", *columns).status == status


def test_a_report_joins_an_actor_and_a_log(voltleaf):
    files = [STUDIES / "duel" / "defender.onnx", "--log", STUDIES / "duel" / "log.csv"]
    run = voltleaf(
        "report", *files, "--box", "0.9:1.1", "--select", "1,1", "-o", "r.html", "--json"
    )
    report = Path("r.html").read_text(encoding="utf-8")
    assert run.status == 0
    assert all(part in report for part in (run.data["summary"], 'id="series"', "Selected: Rule"))
    assert "outside" in voltleaf("report", *files, "--select", "5,5", "-o", "r.html").err
    assert Path("r.html").read_text(encoding="utf-8") == report


def test_a_studys_own_files_are_not_overwritten(voltleaf):
    shutil.copytree(STUDIES / "paper", "copy")
    assert "overwrite an input" in voltleaf("tree", "copy", "-o", "copy/study.json").err


def test_training_takes_a_new_folder_and_its_actors_simulate(voltleaf):
    short = {"training": {"updates": 10, "checkpoints": 1}, "test": {"periods": [{"days": 1}]}}
    save_scenario(load_scenario("paper").changed(**short), Path("tiny.toml"))
    Path("tiny-study").mkdir()
    trained = voltleaf("train", "tiny.toml", "--seed", 3)
    assert "Open it with: voltleaf tiny-study-2" in trained.out
    assert set(load_study(Path("tiny-study-2")).actors) == {"attacker", "defender"}

    sides = ["--attacker", "tiny-study-2/attacker.onnx", "--defender", "droop"]
    simulated = voltleaf("simulate", "tiny.toml", *sides, "-o", "log.csv", "--json")
    assert simulated.data["rows"] == len(load_log("log.csv").voltages) == 96

    voltleaf("tree", "tiny-study-2/attacker.onnx", "--box", "0.8:1.2", "-o", "tree.json")
    sides[1] = "tree.json"
    assert voltleaf("simulate", "tiny.toml", *sides, "-o", "by-tree.csv").status == 0
    assert (
        abs(load_log("by-tree.csv").voltages - load_log("log.csv").voltages).max(axis=None) < 1e-8
    )
    assert voltleaf("simulate", "tiny.toml", *sides, "--sign", "absorbs", "-o", "x.csv").status == 2
