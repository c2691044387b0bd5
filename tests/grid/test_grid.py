import json

import numpy as np
import pandapower as pp
import pandapower.networks
import pytest

from core.errors import InputError
from core.grid.model import Grid
from core.grid.networks import build_network, parse_network
from core.grid.rewards import reward
from core.grid.scenario import Network, load_scenario


def solved(net):
    pp.runpp(net, numba=False)
    return net.res_bus.vm_pu.to_numpy()


def grid_of(net, tmp_path, **changes):
    pp.to_json(net, str(tmp_path / "net.json"))
    fields = {"grid": {"name": None, "file": str(tmp_path / "net.json")}, "profiles": []}
    return Grid(load_scenario("duel").changed(**fields | changes))


@pytest.fixture(scope="module")
def feeder_json():
    return pp.to_json(build_network(Network(name="feeder")))


@pytest.fixture
def feeder(feeder_json):
    return parse_network(feeder_json)


def test_the_feeder_is_the_specimen(specimens, feeder):
    specimen = parse_network((specimens / "grid" / "feeder.json").read_bytes())
    feeder.load[["p_mw", "q_mvar"]] = specimen.load[["p_mw", "q_mvar"]]
    assert solved(feeder) == pytest.approx(solved(specimen), abs=1e-9)


def test_a_saved_grid_with_switches_solves_like_the_original(tmp_path):
    net = pandapower.networks.create_cigre_network_mv(with_der="pv_wind")
    grid = grid_of(net, tmp_path)
    pp.create_sgens(net, [2, 3], 0.0, q_mvar=[-0.7, 1.1])
    assert grid.flow.name == "power-grid-model"
    for count in (1, 3):
        found = grid.voltages(np.arange(count), np.tile([-0.7, 1.1], (count, 1)))
        assert np.abs(found - solved(net)).max() < 1e-6


def test_pandapower_takes_over_where_the_fast_flow_differs(feeder, tmp_path):
    pp.create_gen(feeder, 5, p_mw=0.5, vm_pu=1.0)
    grid = grid_of(feeder, tmp_path)
    pp.create_sgen(feeder, 2, 0.0, q_mvar=1.0)
    assert grid.flow.name == "pandapower"
    assert grid.voltages(np.array([0]), np.array([[1.0, 0.0]]))[0] == pytest.approx(solved(feeder))


def test_a_collapse_is_no_voltage_and_spares_the_rest_of_the_batch(feeder, tmp_path):
    grid = grid_of(feeder, tmp_path)
    found = grid.voltages(np.zeros(2, int), np.array([[-100.0, 0.0], [0.0, 0.0]]))
    assert np.isnan(found[0]).all()
    assert found[1] == pytest.approx(solved(feeder), abs=1e-6)


def test_a_bus_without_supply_is_left_out_and_cannot_be_a_sensor(feeder, tmp_path):
    pp.create_bus(feeder, 20.0, index=40)
    assert grid_of(feeder, tmp_path).buses == [0, 1, 2, 3, 4, 5]
    with pytest.raises(InputError, match="bus 40, which has no supply"):
        grid_of(feeder, tmp_path, defender={"sensors": [40]})


def test_objects_named_in_a_grid_file_are_never_made(feeder, feeder_json, tmp_path):
    marker = tmp_path / "made"
    call = {"_module": "os", "_class": "mkdir", "_object": str(marker)}
    stored = json.loads(feeder_json)
    bus = json.loads(stored["_object"]["bus"]["_object"])
    bus["data"][0][0] = call
    stored["_object"]["bus"]["_object"] = json.dumps(bus)
    stored["_object"] |= {"name": call, "extra": call, "user_pf_options": {"init": call}}
    net = parse_network(json.dumps(stored))
    assert not marker.exists()
    assert "mkdir" not in pp.to_json(net)
    assert solved(net) == pytest.approx(solved(feeder))


@pytest.mark.parametrize("text", ["", "[1]", '{"_object": {"bus": 3}}', '{"a": 1}'])
def test_other_json_is_refused(text):
    with pytest.raises(InputError, match="not a pandapower grid"):
        parse_network(text)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"attacker": {"sensors": [9]}}, "attacker uses bus 9"),
        ({"profiles": [{"elements": "school", "standard": "g1"}]}, "hospital, office"),
        ({"profiles": [{"elements": "*", "standard": "g3", "peak_mw": 1420}]}, "not converge"),
    ],
)
def test_a_scenario_that_does_not_fit_its_grid_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        Grid(load_scenario("duel").changed(**changes))


def test_an_inverter_has_less_room_while_it_generates(feeder, tmp_path):
    pp.create_sgen(feeder, 3, 1.0, name="roof")
    grid = grid_of(
        feeder,
        tmp_path,
        profiles=[{"elements": "roof", "standard": "solar"}],
        defender={"actuators": [{"bus": 3, "rating_mva": 1.1, "generator": "roof"}]},
    )
    night, noon = (grid.times.get_loc(f"2017-06-21 {hour}:00") for hour in ("00", "12"))
    assert grid.highest[[night, noon], 1] == pytest.approx([1.1, (1.1**2 - 1) ** 0.5], abs=1e-4)
    assert (grid.lowest == -grid.highest).all()


def test_the_bell_rewards_have_the_intended_values():
    voltages = np.array([[1.0], [0.95], [0.9], [0.83]])
    assert reward("bell", "attacker", voltages) == pytest.approx([-2, 2.72, 8.38, -2.04], abs=0.01)
    assert reward("bell", "defender", voltages[:2]) == pytest.approx([10, 2.95], abs=0.01)
