import json
from dataclasses import replace

import numpy as np
import pandapower as pp
import pytest
from pandapower.topology import create_nxgraph

from core.errors import InputError
from core.grid.networks import parse_network
from core.grid.one_line import one_line
from core.report.explanation import explain
from core.report.figures.grid_diagram import grid_diagram
from core.report.quality import quality
from core.report.view import opening_view
from dashboard.catalog import Catalog


def traces(study, **selection):
    figure = grid_diagram(explain(study, opening_view(study).selecting(**selection)))
    return {each["name"]: each for each in json.loads(json.dumps(figure, allow_nan=False))["data"]}


@pytest.mark.parametrize("coordinates", [True, False])
def test_the_diagram_has_pandapowers_topology_and_a_place_for_each_bus(coordinates):
    net = parse_network(Catalog().study("cigre").grid_json)
    if not coordinates:
        net.bus["geo"] = None
        pp.create_bus(net, 20.0, index=99)
    drawn = one_line(pp.to_json(net))
    closed = {frozenset(each[:2]) for each in drawn.branches if each.closed}
    assert closed == set(map(frozenset, create_nxgraph(net).edges()))
    assert len(drawn.branches) - len(closed) == 3
    assert len({tuple(place) for place in drawn.places.values()}) == len(net.bus)
    assert (drawn.places[14].tolist() == [10, 5]) == coordinates


def test_another_file_is_not_taken_for_a_grid():
    with pytest.raises(InputError, match="not a pandapower grid"):
        one_line('{"_object": [1]}')


def test_buses_take_the_voltages_of_the_selection_and_lead_to_their_furthest():
    study = Catalog().study("duel")
    logged = study.log.voltages.to_numpy()
    at_step, in_span = traces(study, step=1400), traces(study, span=(10, 90))["Buses"]
    assert at_step["Buses"]["marker"]["color"] == logged[1400].tolist()
    assert at_step["Buses"]["customdata"] == np.abs(logged - 1).argmax(axis=0).tolist()
    assert in_span["customdata"][5] == 10 + np.abs(logged[10:91, 5] - 1).argmax()
    assert (at_step["Attacker"]["x"], at_step["Defender"]["x"]) == ([2], [3])


def test_a_bus_without_a_voltage_gets_none_and_one_outside_the_band_a_word():
    study = Catalog().study("duel")
    voltages = study.log.voltages.drop(columns="V1").assign(V5=0.85)
    buses = traces(replace(study, log=replace(study.log, voltages=voltages)), step=3)["Buses"]
    assert buses["marker"]["color"][1] is buses["customdata"][1] is None
    assert ["outside" in text for text in buses["hovertext"]] == [False] * 5 + [True]


def test_the_statistics_lead_to_their_times():
    study = Catalog().study("duel")
    band, gradient, swings = quality(study, explain(study, opening_view(study)).record)
    voltages = study.log.voltages
    assert [row for _, row in band.moments] == [
        voltages.min(axis=1).idxmin(),
        voltages.max(axis=1).idxmax(),
    ]
    assert gradient.moments[0][1] == voltages.diff().abs().max(axis=1).idxmax()
    assert swings.abnormal and not band.abnormal
    assert study.log.steps["period"][swings.moments[0][1]] == "oscillating attack"
