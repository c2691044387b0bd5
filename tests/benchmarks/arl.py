"""The ARL agent beside the plain learner, on five seeds. It counts steps, and times nothing.

python -m tests.benchmarks.arl [--updates N] [--attack random|learner] [--scenario NAME]
"""

from argparse import ArgumentParser

import numpy as np

from core.grid.model import Grid
from core.grid.scenario import Period, load_scenario
from core.grid.simulate import run
from core.learn.arl import Run, Settings
from core.learn.arl.discriminator import excursion
from core.learn.curriculum import learn

SEEDS = range(1, 6)
BAND = (0.97, 1.03)
MODELS = {"true loads": 0.0, "loads 10 % off": 0.1}
TEST = [Period(attack="random", days=7)]


def trained(grid, arl=None):
    """The steps that ended outside the band, and the defender's last actor."""
    outside = []

    def arrange(curriculum):
        play = curriculum.play

        def counted(noise):
            rewards = play(noise)
            voltages = curriculum.game.voltages[:, grid.sensors["defender"]]
            outside.append(np.count_nonzero(excursion(voltages, BAND)))
            return rewards

        curriculum.play = counted
        if arl:
            arl.arrange(curriculum)

    fixed = {} if grid.scenario.attacker.controller == "learner" else {"attacker": None}
    for checkpoint in learn(grid, fixed, arrange=arrange):
        if arl:
            arl.retrained(checkpoint)
    return sum(outside), checkpoint.actors["defender"]


def tested(grid, defender):
    """The mean reward over a week of random attack, with no rules beside the defender."""
    return run(grid, {"defender": defender}, TEST).traces["defender"].rewards.mean()


def main():
    parser = ArgumentParser()
    parser.add_argument("--scenario", default="duel")
    parser.add_argument("--updates", type=int, default=3000)
    parser.add_argument("--checkpoints", type=int, default=10)
    parser.add_argument("--attack", choices=["random", "learner"], default="random")
    asked = parser.parse_args()
    plan = load_scenario(asked.scenario)
    plan = plan.changed(training={"updates": asked.updates, "checkpoints": asked.checkpoints})
    if asked.attack == "random":
        plan = plan.changed(attacker={"controller": "none"}, training={"random_attacks": 1})
    grid, rows = Grid(plan), {name: [] for name in ("plain", *MODELS)}
    for seed in SEEDS:
        grid.scenario = plan.changed(seed=seed)
        for name, found in rows.items():
            error = MODELS.get(name, 0) * (-1) ** seed  # too low on odd seeds, too high on even
            arl = Run(Settings(band=BAND, load_error=error)) if name in MODELS else None
            outside, actor = trained(grid, arl)
            found.append((outside, tested(grid, actor)))
            print(f"seed {seed}, {name}: {outside} outside, reward {found[-1][1]:.5f}")
            if arl:
                print(f"    {arl.summary()['sentence']}")
    plain = np.array(rows["plain"])
    for name in MODELS:
        own = np.array(rows[name])
        steps, reward = own.sum(axis=0) / plain.sum(axis=0)
        # A negative reward is a cost, so the smaller size is the better one.
        reward = 1 / reward if plain[:, 1].sum() < 0 else reward
        print(f"{name}: {steps:.0%} of the plain learner's steps outside (target: at most 50 %)")
        print(f"{name}: {reward:.0%} of its reward (target: at least 90 %)")


if __name__ == "__main__":
    main()
