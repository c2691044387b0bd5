from pathlib import Path

import pytest

from core.errors import InputError
from core.grid.scenario import BUNDLED, bundled_scenarios, load_scenario, save_scenario

DUEL = (BUNDLED / "duel.toml").read_text()


@pytest.mark.parametrize("name", bundled_scenarios())
def test_a_scenario_reads_back_as_written(name, tmp_path):
    save_scenario(load_scenario(name), tmp_path / "copy.toml")
    assert load_scenario(tmp_path / "copy.toml") == load_scenario(name)


def test_files_are_found_beside_the_scenario_and_from_a_copy_elsewhere(tmp_path):
    (tmp_path / "own.toml").write_text(DUEL.replace('name = "feeder"', 'file = "net.json"'))
    (tmp_path / "out").mkdir()
    save_scenario(load_scenario(tmp_path / "own.toml"), tmp_path / "out" / "copy.toml")
    assert load_scenario(tmp_path / "out" / "copy.toml").grid.file == tmp_path / "net.json"


def test_a_file_saved_by_notepad_is_the_same_scenario(tmp_path):
    (tmp_path / "own.toml").write_text(DUEL, encoding="utf-8-sig", newline="\r\n")
    assert load_scenario(tmp_path / "own.toml") == load_scenario("duel")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("discount", "discont", "attacker.discont: no such key"),
        ("sensors = [4, 5]\n", "", "attacker.sensors: this is missing"),
        ("[4, 5]", "[4, 4]", "two sensors are at the same bus"),
        ("[4, 5]", "[]", "attacker.sensors"),
        ("[-1.5, 1.5]", "[1.5, -1.5]", "attacker.actuators.1: limits must be"),
        ("step_limit = 1.5", "step_limit = nan", "defender.step_limit"),
        ('mode = "incremental"', "", "step_limit applies to"),
        ('"incremental"', '"steps"', "'absolute' or 'incremental'"),
        ('name = "feeder"', "", "either name or file"),
        ("days = 14", "days = 9000", "the limit is 732"),
        ("seed = 1", "seed = ", "not TOML"),
    ],
)
def test_a_fault_is_named_with_its_place(old, new, message, tmp_path):
    (tmp_path / "own.toml").write_text(DUEL.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_scenario(tmp_path / "own.toml")


def test_an_unknown_name_lists_the_bundled_ones():
    with pytest.raises(InputError, match="cigre, duel, hunting, paper"):
        load_scenario("duell")


def test_the_manuals_example_is_a_valid_scenario(tmp_path):
    manual = (Path(__file__).resolve().parents[2] / "docs" / "training.md").read_text("utf-8")
    (tmp_path / "own.toml").write_text(manual.split("```toml")[1].split("```")[0])
    assert load_scenario(tmp_path / "own.toml").attacker.actuators[0].generator == "Park"
