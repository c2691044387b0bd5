import tomllib

import pytest

from core.errors import InputError
from core.grid import form as forms
from core.grid.files import SCENARIO, Shelf, packed, portable
from core.grid.form_fields import LISTS, SECTIONS
from core.grid.scenario import Actuator, Profile, bundled_scenarios, load_scenario, parse_scenario


@pytest.fixture
def shelf(tmp_path):
    return Shelf(tmp_path / "shelf")


def duel(changes=None):
    return forms.form_of(load_scenario("duel").to_dict()) | (changes or {})


@pytest.mark.parametrize("name", bundled_scenarios())
def test_a_bundled_scenario_passes_through_the_form_and_its_toml(name, shelf):
    scenario = load_scenario(name)
    typed = forms.scenario_of(forms.form_of(scenario.to_dict()), shelf.path)
    assert parse_scenario(tomllib.loads(portable(typed)[0])) == scenario


def test_the_form_has_a_field_for_every_key():
    whole = load_scenario("duel").model_dump()

    def keys(fields):
        return {field.path.partition(".")[0] for field in fields}

    assert keys(SECTIONS[""].fields) | set(SECTIONS) - {""} == set(whole)
    for name in ("grid", "attacker", "defender", "training", "test"):
        rows = {SECTIONS[name].rows.partition(".")[2]} - {""}
        assert keys(SECTIONS[name].fields) | rows == set(whole[name])
    assert keys(LISTS["profiles"].fields) == set(Profile.model_fields)
    assert keys(LISTS["attacker.actuators"].fields) == set(Actuator.model_fields)


def test_rows_are_added_and_removed_and_text_is_read_as_typed(shelf):
    form = forms.with_row_added(duel(), "defender.actuators")
    form |= {"defender.actuators.1.bus": " 5 ", "defender.actuators.1.limits.0": "−0,5"}
    form |= {"defender.sensors": "3 4;5", "defender.controller": "volt_var"}
    form |= {"defender.curve": "0,95: 1; 1,05: -1", "defender.step_limit": "hidden, so not read"}
    side = forms.scenario_of(
        forms.with_row_removed(form, "defender.actuators.0"), shelf.path
    ).defender
    assert side.actuators == (Actuator(bus=5, limits=(-0.5, 1.5)),)
    assert (side.sensors, side.curve) == ((3, 4, 5), ((0.95, 1), (1.05, -1)))


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("training.updates", "3.000", "Training, Updates: '3.000' is not a whole number"),
        ("training.updates", "0", "Training, Updates: it must be greater than or equal to 1"),
        ("defender.actuators.0.limits.0", "1", "Defender, Actuator 1: limits must be"),
        ("attacker.actuators.0.bus", "", "Attacker, Actuator 1, Bus: fill this in"),
        ("grid.slack_voltage", "nan", "Grid, Slack voltage .*finite"),
        ("grid.labels", "4: Hospital, 5: Office", "part the pairs by semicolons"),
        ("test.start", "1.5.2017", "First day: '1.5.2017' is not a date"),
        ("defender.controller", "actor", "Defender, Policy: choose a file"),
    ],
)
def test_a_fault_is_named_in_the_forms_words(path, text, message, shelf):
    with pytest.raises(InputError, match=message):
        forms.scenario_of(duel({path: text}), shelf.path)


def test_neither_a_field_nor_a_scenarios_text_names_a_path(tmp_path, shelf):
    mine = tmp_path / "mine.json"
    mine.write_text("{}")
    folder = shelf.put("other.json", b"{}").partition("/")[0]
    for text in (str(mine), "../mine.json", f"{folder}/../../mine.json"):
        with pytest.raises(InputError, match="choose a file"):
            forms.scenario_of(duel({"grid.name": "", "grid.file": text}), shelf.path)
    toml = portable(load_scenario("duel"))[0].replace('name = "feeder"', f'file = "{mine}"')
    assert forms.form_of(shelf.references({SCENARIO: toml.encode()}))["grid.file"] == ""
    with pytest.raises(InputError, match="not kept with it"):
        shelf.unpacked({SCENARIO: toml.encode()})
    assert shelf.path(shelf.put("../../up.json", b"1")).parent.parent == shelf.folder


def test_files_of_one_name_travel_with_their_scenario(tmp_path, shelf):
    own = {f"profiles.{i}.file": shelf.put("year.csv", b"%d" % i) for i in (0, 1)}
    own |= {f"profiles.{i}.standard": "" for i in (0, 1)}
    kept = packed(forms.scenario_of(duel(own), shelf.path))
    assert str(tmp_path).encode() not in kept[SCENARIO]
    again = Shelf(tmp_path / "elsewhere").unpacked(kept)
    assert [profile.file.read_bytes() for profile in again.profiles] == [b"0", b"1"]
