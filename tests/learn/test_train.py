import json

import numpy as np
import pandas as pd
import pytest

from core.errors import InputError
from core.grid.model import Grid
from core.grid.scenario import load_scenario
from core.learn.curriculum import learn
from core.learn.history import load_history
from core.learn.sweep import read_seeds, sweep
from core.learn.train import train
from core.report.sweeps import sweep_sentence
from core.study.folder import load_study


def brief(**changes):
    training = {"updates": 20, "checkpoints": 2} | changes.pop("training", {})
    test = {"periods": [{"attack": "agent", "days": 1}]}
    return load_scenario("duel").changed(training=training, test=test, **changes)


@pytest.fixture
def short_comparison(monkeypatch):
    monkeypatch.setattr("core.learn.train.COMPARISON_DAYS", 1)


def test_the_duel_is_learned_from_its_fixed_seed(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    reported, steps = [], []
    summary = train("duel", None, tmp_path, lambda *step: steps.append(step), reported.append)
    deviation = json.loads(json.dumps(summary, allow_nan=False))["mean_deviation"]["random_attack"]
    assert deviation["defender"] < deviation["undefended"] / 4
    assert deviation["integral"] < deviation["droop"] < deviation["undefended"]
    assert summary["attacker_oscillates"]
    assert steps[-1] == (3000, 3000)
    assert (tmp_path / "notes.txt").read_text() == "mine"

    history, study = load_history(tmp_path), load_study(tmp_path)
    assert [each.rewards for each in history] == [each.rewards for each in reported]
    assert history[-1].actors["defender"].digest == study.actors["defender"].digest
    assert history[0].actors["defender"].digest != study.actors["defender"].digest


def test_a_seed_repeats_its_result_and_another_does_not():
    first, again, other = (
        [*learn(Grid(brief(seed=seed)), {})][-1].actors["attacker"].digest for seed in (5, 5, 6)
    )
    assert first == again != other


def test_td3_learns_to_regulate_with_two_actuators():
    scenario = brief(
        defender={"actuators": [{"bus": 3}, {"bus": 5}], "step_limit": 0.5},
        training={"algorithm": "td3", "updates": 600, "random_attacks": 1.0},
    )
    actor = [*learn(Grid(scenario), {"attacker": None})][-1].actors["defender"]
    assert actor.signature.names == ["V4", "V5", "dQ3", "dQ5"]
    assert np.sign(actor.predict([[0.98, 0.98], [1.02, 1.02]]).sum(axis=1)).tolist() == [1, -1]


def test_a_swept_seed_repeats_alone_and_a_calm_attacker_gets_no_claim(tmp_path, short_comparison):
    scenario = brief(defender={"controller": "integral"}, training={"updates": 1})
    swept = sweep(scenario, [2, 3], tmp_path)
    summary, table = swept["runs"][1], pd.read_csv(tmp_path / "seeds.csv", index_col="seed")
    own = summary["mean_deviation"]["attacker"]["defender"]
    assert table.attacker[3] == pytest.approx(own) != table.attacker[2]
    assert table.random_attack[3] == table.random_attack[2]  # one defender, and one attack
    assert "(seed 2)" in sweep_sentence(swept["table"])
    tmp_path /= "seed-3"
    study = load_study(tmp_path)
    assert not summary["attacker_oscillates"]
    assert "exploits" not in study.story
    assert set(study.log.steps.period) == {"attack"}
    assert list(load_history(tmp_path)[0].actors) == ["attacker"]
    assert load_scenario(tmp_path / "scenario.toml").seed == 3
    assert train(tmp_path / "scenario.toml", None, tmp_path) == summary


def test_seeds_are_read_as_typed():
    assert read_seeds("1-3") == read_seeds(" 1, 2;3 3") == read_seeds("1 to 3") == [1, 2, 3]
    for text in ("", "4", "5-1", "1,-2", "1.5,2", "0-999999999999"):
        with pytest.raises(InputError, match="as 1-5"):
            read_seeds(text)


def test_someone_elses_file_is_not_overwritten(tmp_path):
    (tmp_path / "log.csv").write_text("measurements")
    with pytest.raises(InputError, match="would overwrite"):
        train(brief(), None, tmp_path)
    assert (tmp_path / "log.csv").read_text() == "measurements"


def test_a_cancelled_run_writes_nothing(tmp_path):
    def cancel(done, total):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        train(brief(), None, tmp_path, cancel)
    assert not list(tmp_path.iterdir())


def test_a_scenario_without_a_learner_is_refused(tmp_path):
    scenario = brief(attacker={"controller": "none"}, defender={"controller": "volt_var"})
    with pytest.raises(InputError, match="Nothing to train"):
        train(scenario, None, tmp_path)
