"""The experiments of the thesis and the paper, repeated. Each result is a dict for JSON."""

from itertools import product
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

from core.actor.load import load_actor
from core.actor.network import Actor, Layer
from core.errors import InputError
from core.grid.measures import at_buses, mean_deviation, swings_per_day
from core.grid.rewards import reward
from core.grid.scenario import ROLES, load_scenario
from core.grid.simulate import ATTACK, OSCILLATING_ATTACK
from core.learn.distill import Distilled, distill
from core.learn.history import load_history
from core.learn.story import THESIS_BOX
from core.log.load import load_log
from core.tree.build import build_tree
from core.tree.domain import Domain
from core.tree.model import Tree
from core.tree.survey import survey

Result = dict[str, Any]

CAR_BOX = [(-1.2, 0.6), (-0.07, 0.07)]
STUDENT = "papers/mountain_car_student.onnx"
STUDENT_STEPS, EPISODES, BUILDS = 8000, 20, 30
STUDENT_RULES = 42  # the leaves of the thesis' tree of 83 nodes
WIDE_BOX = (0.8, 1.2)
SHOWN_STEPS = 48


def paper_results(assets: Path, teacher: Actor | None = None) -> Result:
    """With a `teacher` the student is distilled again; otherwise it is the bundled one."""
    if teacher is None:
        car = mountain_car(load_actor(assets / STUDENT))
    else:
        student, difference = car_student(teacher)
        car = mountain_car(student) | {
            "teacher": {"shape": teacher.shape, **drive(teacher)},
            "difference": difference.to_dict(),
            "share_beyond_a_tenth": difference.share_changed(0.1).value,
        }
    studies = assets / "studies"
    return {
        "xor": xor(),
        "mountain_car": car,
        "attacker": single_leaf(load_actor(studies / "paper" / "attacker.onnx")),
        "rewards": reward_curves(studies / "paper"),
        "oscillation": {name: attack_in(studies / name) for name in ("paper", "duel")},
    }


def xor() -> Result:
    """Figures 6.1 and 6.2: every activation pattern, and what is left of them."""
    hidden, last = Layer.of([[1, -1], [-1, 1]], low=0), Layer.of([[1, 1]])
    actor, box = Actor.of(hidden, last), [(0, 1), (0, 1)]
    paths = []
    for pattern in product((False, True), repeat=hidden.width):
        tests = [
            f"({a}) * obs_0 + ({b}) * obs_1 {'>' if on else '<='} 0"
            for (a, b), on in zip(hidden.weight.tolist(), pattern, strict=True)
        ]
        try:
            dimension = Domain.of(actor.signature, box, tests).dimension
        except InputError:  # no input takes this path
            dimension = None
        slopes = (last.weight * pattern) @ hidden.weight
        paths.append({"active": pattern, "slopes": slopes[0].tolist(), "dimension": dimension})
    tree = build_tree(actor, box)
    return {
        "paths": paths,
        "uncompressed_nodes": tree.origin.uncompressed_nodes,
        "reachable_nodes": 2 * sum(path["dimension"] is not None for path in paths) - 1,
        "nodes": tree.node_count,
        "tests": tree.tests.tolist(),
        "leaves": tree.maps[:, 0].tolist(),
        "truth_table": tree.predict(list(product((0, 1), repeat=2)))[:, 0].tolist(),
    }


def car_student(teacher: Actor) -> Distilled:
    if (teacher.input_count, teacher.output_count) != (2, 1) or teacher.signature.categories:
        raise InputError(
            "The teacher must be an actor for MountainCarContinuous, with two inputs and one "
            "continuous action."
        )
    return distill(teacher, CAR_BOX, (8, 8), steps=STUDENT_STEPS, rules=STUDENT_RULES)


def mountain_car(student: Actor) -> Result:
    """Table 8.1. The time is the median of 30 builds, after one that loads the kernels."""
    tree, seconds = build_tree(student, CAR_BOX), []
    for _ in range(BUILDS):
        started = perf_counter()
        build_tree(student, CAR_BOX)
        seconds.append(perf_counter() - started)
    return {
        "shape": student.shape,
        "nodes": tree.node_count,
        "leaves": tree.leaf_count,
        "uncompressed_nodes": tree.origin.uncompressed_nodes,
        "seconds": median(seconds),
        **drive(tree),
    }


def drive(policy: Actor | Tree) -> Result:
    """Let the policy drive Gymnasium's car from the starts of seeds 0 to 19."""
    import gymnasium

    car, runs = gymnasium.make("MountainCarContinuous-v0"), []
    for seed in range(EPISODES):
        state, _ = car.reset(seed=seed)
        positions, earned, arrived, late = [float(state[0])], 0.0, False, False
        while not (arrived or late):
            # float32 rounds the walls of the track to just outside the box.
            action = policy.predict(np.clip(state.astype(float), *np.transpose(CAR_BOX)))[0]
            state, gain, arrived, late, _ = car.step(action)
            positions.append(float(state[0]))
            earned += float(gain)
        runs.append((bool(arrived), earned, positions))
    return {
        "episodes": EPISODES,
        "arrivals": sum(arrived for arrived, _, _ in runs),
        "mean_return": float(np.mean([earned for _, earned, _ in runs])),
        "steps": [len(positions) - 1 for _, _, positions in runs],
        "positions": runs[0][2],
    }


def single_leaf(attacker: Actor) -> list[Result]:
    """Figures 8.4 and 8.5, which show the network's output before its limit."""
    rows = []
    for bounds in (THESIS_BOX, WIDE_BOX):
        row: Result = {"box": bounds}
        for name, actor in (("limited", attacker), ("unlimited", attacker.without_limit())):
            tree = build_tree(actor, [bounds] * actor.input_count)
            root = survey(tree)
            row[name] = {
                "leaves": tree.leaf_count,
                "range": [float(root.low[0, 0]), float(root.high[0, 0])],
                "formulas": tree.maps[:, 0].tolist(),
            }
        rows.append(row)
    return rows


def reward_curves(study: Path) -> Result:
    """Figure 7.3, the reward for each voltage, and what each side earned while it learned."""
    voltages, history = np.linspace(0.75, 1.25, 251), load_history(study)
    return {
        "voltages": voltages.tolist(),
        "objective": {role: reward("bell", role, voltages[:, None]).tolist() for role in ROLES},
        "updates": [each.update for each in history],
        "earned": {role: [each.rewards[role] for each in history] for role in ROLES},
    }


def attack_in(study: Path) -> Result:
    """What the learned attacker does in a study's test log."""
    plan, log = load_scenario(study / "scenario.toml"), load_log(study / "log.csv")
    rows = log.steps["period"].isin([ATTACK, OSCILLATING_ATTACK]).to_numpy()
    setpoints = {role: np.asarray(log.traces[role].setpoints)[rows] for role in ROLES}
    voltages = at_buses(log.voltages[rows], plan.defender.sensors)
    return {
        "play": plan.play,
        "reversals_per_day": swings_per_day(plan.attacker, setpoints["attacker"]),
        "voltage_range": [float(voltages.min()), float(voltages.max())],
        "mean_deviation": mean_deviation(voltages),
        "setpoints": {role: q[:SHOWN_STEPS, 0].tolist() for role, q in setpoints.items()},
        "voltages": voltages[:SHOWN_STEPS].mean(axis=1).tolist(),
    }
