"""The ARL agent beside the plain learner, on five seeds. It counts steps, and times nothing.

python -m tests.benchmarks.arl [--attack learner random] [--processes N] [--updates N] [--seeds N…]
"""

from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np

from core.grid.model import Grid
from core.grid.scenario import Period, load_scenario
from core.grid.simulate import run
from core.learn.arl import Run, Settings
from core.learn.arl.discriminator import excursion
from core.learn.curriculum import learn

BAND = (0.97, 1.03)
MODELS = {"true loads": 0.0, "loads 10 % off": 0.1}
LEARNERS = ("plain", *MODELS)
ATTACKS = {
    "learner": {},
    "random": {"attacker": {"controller": "none"}, "training": {"random_attacks": 1}},
}
TEST = [Period(attack="random", days=7)]


def trained(grid, arl=None):
    """The steps that ended outside the band, the unavoidable ones, and the last actor."""
    outside = []

    def arrange(curriculum):
        play, game = curriculum.play, curriculum.game

        def counted(noise):
            rows, rewards = game.rows, play(noise)
            out = excursion(game.voltages[:, grid.sensors["defender"]], BAND) > 0
            outside.append((rows[out], game.setpoints[out]))
            return rewards

        curriculum.play = counted
        if arl:
            arl.arrange(curriculum)

    fixed = {} if grid.scenario.attacker.controller == "learner" else {"attacker": None}
    for checkpoint in learn(grid, fixed, arrange=arrange):
        if arl:
            arl.retrained(checkpoint)
    rows, setpoints = map(np.concatenate, zip(*outside, strict=True))
    return len(rows), unavoidable(grid, rows, setpoints), checkpoint.actors["defender"]


def unavoidable(grid, rows, setpoints):
    """The steps that stay outside even if the defender knows the attack and goes to its limit."""
    if not len(rows):
        return 0

    def at(limit):
        columns, best = grid.actuators["defender"], setpoints.copy()
        best[:, columns] = limit[rows, columns]
        return grid.voltages(rows, best)[:, grid.sensors["defender"]]

    too_low, too_high = at(grid.highest) < BAND[0], at(grid.lowest) > BAND[1]
    return int((too_low | too_high).any(axis=1).sum())


def measured(plan, case):
    """Also the mean reward over a week of random attack, with no rules beside the defender."""
    seed, name = case
    grid = Grid(plan.changed(seed=seed))
    error = MODELS.get(name, 0) * (-1) ** seed  # too low on odd seeds, too high on even
    arl = Run(Settings(band=BAND, load_error=error)) if name in MODELS else None
    outside, floor, actor = trained(grid, arl)
    reward = run(grid, {"defender": actor}, TEST).traces["defender"].rewards.mean()
    print(
        f"  seed {seed}, {name}: {outside} outside, {floor} unavoidable, reward {reward:.5f}.",
        arl.summary()["sentence"] if arl else "",
        flush=True,
    )
    return outside, floor, reward


def compare(name, own, plain):
    """Both have a row per seed, as `measured` returns it."""
    (outside, floor, reward), (theirs, _, their_reward) = own.sum(axis=0), plain.sum(axis=0)
    by_seed = own[:, 0] / plain[:, 0]
    # A negative reward is a cost, so the smaller size is the better one.
    share = their_reward / reward if their_reward < 0 else reward / their_reward
    print(
        f"{name}: {outside / theirs:.0%} of the plain learner's steps outside (target: at most "
        f"50 %), {by_seed.min():.0%} to {by_seed.max():.0%} by seed; {floor / theirs:.0%} are "
        f"unavoidable. {share:.0%} of its reward (target: at least 90 %).",
        flush=True,
    )


def main():
    parser = ArgumentParser()
    parser.add_argument("--scenario", default="duel")
    parser.add_argument("--updates", type=int, default=3000)
    parser.add_argument("--checkpoints", type=int, default=10)
    parser.add_argument("--attack", nargs="+", choices=ATTACKS, default=list(ATTACKS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--processes", type=int, default=1)
    asked = parser.parse_args()
    plan = load_scenario(asked.scenario)
    plan = plan.changed(training={"updates": asked.updates, "checkpoints": asked.checkpoints})
    with ProcessPoolExecutor(asked.processes) as pool:
        for attack in asked.attack:
            work = partial(measured, plan.changed(**ATTACKS[attack]))
            rows = np.array(list(pool.map(work, product(asked.seeds, LEARNERS))))
            plain, *agents = rows.reshape(-1, len(LEARNERS), 3).swapaxes(0, 1)
            for name, own in zip(MODELS, agents, strict=True):
                compare(f"Attacker {attack}, {name}", own, plain)


if __name__ == "__main__":
    main()
