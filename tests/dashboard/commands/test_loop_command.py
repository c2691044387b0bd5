import pytest

from core.actor.writer import save_actor
from tests.loops import droop


@pytest.mark.parametrize(
    ("slope", "band", "status", "dynamics", "holds"),
    [(90, "0.9:1.1", 1, "hunts", "holds"), (20, "0.98:1.1", 1, "settles", "broken")],
)
def test_hunting_and_a_broken_band_exit_with_1(voltleaf, slope, band, status, dynamics, holds):
    save_actor(droop(slope, mode=None), "d.onnx")
    options = ("--mode", "absolute", "--load", "median", "--band", band, "--json")
    run = voltleaf("loop", "duel", "--defender", "d.onnx", *options)
    assert (run.status, run.data["dynamics"], run.data["band"]["verdict"]) == (
        status,
        dynamics,
        holds,
    )
    assert run.data["band"]["worst_attack"]["confirmed"] == (holds == "broken")


def test_without_a_grid_it_gives_the_equilibrium_and_the_gain_margin(voltleaf):
    save_actor(droop(25, mode=None), "d.onnx")
    options = ("--mode", "incremental", "--dv-dq", "0,02", "--voltage", "0.99", "--delay", 1)
    run = voltleaf("loop", "--defender", "d.onnx", *options)
    assert run.status == 0
    assert "0.500 Mvar and 1.000 p.u.: stable" in run.out and "gain margin 2 " in run.out


@pytest.mark.parametrize(
    "arguments",
    [(), ("duel", "--delay", "1"), ("duel", "--band", "90:110"), ("duel", "--sign", "absorbs")],
)
def test_bad_input_exits_with_2(voltleaf, arguments):
    assert voltleaf("loop", *arguments).status == 2


def test_a_defender_of_unstated_mode_gets_no_verdict(voltleaf):
    save_actor(droop(90, mode=None), "d.onnx")
    run = voltleaf("loop", "duel", "--defender", "d.onnx", "--json")
    assert run.status == 2
    assert "--mode absolute" in run.data["error"]
