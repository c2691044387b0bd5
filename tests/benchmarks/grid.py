"""Simulation speed, training time, and how often training succeeds.

python -m tests.benchmarks.grid [--days 365] [--seeds 201 202 203 204 205]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandapower as pp

from core.grid.model import Grid
from core.grid.scenario import STEPS_PER_DAY, load_scenario
from core.grid.simulate import simulate
from core.learn.train import train
from core.study.folder import load_study

DUEL = Path(__file__).resolve().parents[2] / "assets" / "studies" / "duel"
RUNPP_CALLS = 200


def simulation(days):
    scenario = load_scenario("duel").changed(test={"periods": [{"days": days}]})
    net = Grid(scenario).net
    pp.runpp(net)  # compiles
    start = time.perf_counter()
    for call in range(RUNPP_CALLS):
        net.sgen["q_mvar"] = call / RUNPP_CALLS
        pp.runpp(net)
    runpp = (time.perf_counter() - start) / RUNPP_CALLS * days * STEPS_PER_DAY
    for play, flows in (("turns", 2), ("simultaneous", 1)):
        start = time.perf_counter()
        simulate(scenario.changed(play=play), DUEL / "attacker.onnx", DUEL / "defender.onnx")
        took = time.perf_counter() - start
        print(
            f"{days} days, {play}: {took:.1f} s, {flows * runpp / took:.0f} times as fast as "
            f"runpp with {flows} flows a step (from {RUNPP_CALLS} calls); target 50"
        )


def rebuild(folder):
    """In a process of its own, so that imports count."""
    code = "import sys; from core.learn.train import train; train('duel', None, sys.argv[1])"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code, folder], check=True)
    took = time.perf_counter() - start
    new, old = ([a.digest for a in load_study(each).actors.values()] for each in (folder, DUEL))
    print(f"train duel: {took:.1f} s; target 30 s. Same actors as the bundled ones: {new == old}")


def fresh_seeds(seeds, folder):
    successes = 0
    for seed in seeds:
        summary = train("duel", seed, folder)
        deviation = summary["mean_deviation"]["random_attack"]
        oscillates = summary["attacker_oscillates"]
        successes += oscillates and deviation["defender"] <= deviation["undefended"] / 4
        figures = ", ".join(f"{name} {value:.4f}" for name, value in deviation.items())
        print(f"seed {seed}: mean |V − 1| {figures}; oscillates: {oscillates}")
    print(f"{successes} of {len(seeds)} seeds cut it to a quarter and oscillate; target 4 of 5")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--seeds", type=int, nargs="*", default=range(201, 206))
    options = parser.parse_args()
    simulation(options.days)
    with tempfile.TemporaryDirectory() as folder:
        rebuild(Path(folder))
        fresh_seeds(options.seeds, Path(folder))


if __name__ == "__main__":
    main()
