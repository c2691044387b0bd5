"""The paper's neuroevolution: search widths and depths for a high reward and few rules.

The paper names the method but not its details. Here a genome is the hidden widths, DDPG trains its
weights from scratch, and each generation mutates the Pareto front of all candidates so far.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from core.actor.network import Actor
from core.errors import InputError
from core.grid.model import Grid
from core.grid.players import Choice, Policy, choose_policy
from core.grid.scenario import Period, Role, Scenario, load_scenario
from core.grid.simulate import Progress, run
from core.learn.distill import check_count
from core.learn.train import learners
from core.tree.build import build_tree

Widths = tuple[int, ...]

GENERATIONS, POPULATION, UPDATES = 4, 4, 1000
MOST_WIDTH, MOST_LAYERS, MOST_RULES = 32, 3, 100_000
VOLTAGES, TEST_DAYS = (0.9, 1.1), 7
_FOUNDERS = ((2,), (16, 16), (4,))


@dataclass(frozen=True, eq=False)
class Candidate:
    """`reward` is the mean per step, or None if the power flow failed in any step.

    `rules` counts the exact tree's leaves, and is None past MOST_RULES.
    """

    widths: Widths
    generation: int
    parent: Widths | None
    actor: Actor
    reward: float | None
    rules: int | None

    @property
    def costs(self) -> tuple[float, float]:
        return self.rules or np.inf, np.inf if self.reward is None else -self.reward


@dataclass(frozen=True)
class Search:
    """The candidates so far. `attack` says what the attacker does in training and in the test."""

    role: Role
    attack: str
    seed: int
    updates: int
    box: list[tuple[float, float]]
    candidates: tuple[Candidate, ...]

    @property
    def front(self) -> list[Candidate]:
        """Those that no other beats in both reward and rules, the fewest rules first."""
        front: list[Candidate] = []
        for each in sorted(self.candidates, key=lambda candidate: candidate.costs):
            if each.costs[1] < (front[-1].costs[1] if front else np.inf):
                front.append(each)
        return front

    def to_dict(self) -> dict[str, Any]:
        """For JSON. `front` holds places in `candidates`."""
        return {
            "role": self.role,
            "attack": self.attack,
            "seed": self.seed,
            "updates": self.updates,
            "box": [list(bounds) for bounds in self.box],
            "candidates": [
                {
                    "shape": each.actor.shape,
                    "widths": list(each.widths),
                    "generation": each.generation,
                    "parent": each.parent and list(each.parent),
                    "reward": each.reward,
                    "rules": each.rules,
                }
                for each in self.candidates
            ],
            "front": [self.candidates.index(each) for each in self.front],
        }


def evolve(
    scenario: Scenario | str | Path,
    seed: int | None = None,
    generations: int = GENERATIONS,
    population: int = POPULATION,
    updates: int = UPDATES,
    opponent: Choice = None,
    progress: Progress | None = None,
    on_generation: Callable[[Search], None] | None = None,
) -> Search:
    """Search for the defender, or for the attacker where only that learns.

    The other side is fixed, so that rewards compare: `opponent`, or else the scenario's own. A
    random attack stands in for an attacker that has yet to learn. `progress` gets the updates done
    and their total. An exception in either callback cancels the search.
    """
    check_count("generations", generations, 1, 20)
    check_count("population", population, 1, 20)
    plan = load_scenario(scenario)
    plan = plan.changed(
        seed=plan.seed if seed is None else seed, training={"updates": updates, "checkpoints": 1}
    )
    trial, rng = _Trial(plan, opponent), np.random.default_rng(plan.seed)
    candidates: list[Candidate] = []

    def advance(done: int, _: int) -> None:
        if progress:
            progress(len(candidates) * updates + done, generations * population * updates)

    founders = list(dict.fromkeys([plan.training.hidden, *_FOUNDERS]))[:population]
    parents = founders
    for generation in range(generations):
        tried = [each.widths for each in candidates]
        brood: dict[Widths, Widths | None] = {} if generation else dict.fromkeys(founders)
        offspring = _offspring(parents, rng)
        while len(brood) < population:
            child, parent = next(offspring)
            if child not in tried:
                brood.setdefault(child, parent)
        for widths, source in brood.items():
            actor = trial.trained(widths, advance)
            candidates.append(Candidate(widths, generation, source, actor, *trial.judged(actor)))
        box = trial.box(candidates[0].actor)
        search = Search(trial.role, trial.attack, plan.seed, updates, box, tuple(candidates))
        parents = [each.widths for each in search.front] or founders
        if on_generation:
            on_generation(search)
    return search


def _offspring(
    parents: Sequence[Widths], rng: np.random.Generator
) -> Iterator[tuple[Widths, Widths]]:
    """Children with their parents. Mutations add up as it goes on, so it never runs dry."""
    drawn = 0
    while True:
        child = parent = parents[int(rng.integers(len(parents)))]
        for _ in range(1 + drawn // 50):
            child = _mutated(child, rng)
        drawn += 1
        yield child, parent


def _mutated(widths: Widths, rng: np.random.Generator) -> Widths:
    """Repeat a layer, drop one, or change one's width by up to a factor of two."""
    place, dice = int(rng.integers(len(widths))), rng.random()
    if dice < 0.2 and len(widths) < MOST_LAYERS:
        instead = [widths[place]] * 2
    elif dice > 0.8 and len(widths) > 1:
        instead = []
    else:
        instead = [round(widths[place] * 2 ** rng.uniform(-1, 1))]
    mutated = (*widths[:place], *instead, *widths[place + 1 :])
    return tuple(min(max(width, 1), MOST_WIDTH) for width in mutated)


class _Trial:
    """Every candidate meets the same loads, the same opponent and the same test week."""

    def __init__(self, plan: Scenario, opponent: Choice) -> None:
        learning = learners(plan)
        if not learning:
            raise InputError('Nothing to evolve. Set controller = "learner" for a side.')
        self.role = learning[-1]
        if plan.side(self.role).start_from:
            raise InputError(
                f"The search trains each network from random weights. Remove the {self.role}'s "
                "starting policy."
            )
        other: Role = "attacker" if self.role == "defender" else "defender"
        self._grid = Grid(plan)
        absent = other in learning and opponent is None
        policy = None if absent else choose_policy(self._grid, other, opponent)
        self._fixed: dict[Role, Policy | None] = {other: policy}
        random = other == "attacker" and policy is None
        self.attack = "random" if random else "agent"
        self._plan = plan.changed(training={"random_attacks": 1.0}) if random else plan

    def trained(self, widths: Widths, progress: Progress) -> Actor:
        from core.learn.curriculum import learn  # loads torch

        grid = copy(self._grid)  # shares the power flow, which is slow to set up
        grid.scenario = self._plan.changed(training={"hidden": widths})
        *_, last = learn(grid, self._fixed, progress)
        return last.actors[self.role]

    def box(self, actor: Actor) -> list[tuple[float, float]]:
        return [
            each.range if each.kind != "voltage" and each.range else VOLTAGES
            for each in actor.signature.inputs
        ]

    def judged(self, actor: Actor) -> tuple[float | None, int | None]:
        week = Period.model_validate({"attack": self.attack, "days": TEST_DAYS})
        log = run(self._grid, {**self._fixed, self.role: actor}, [week])
        reward = float(np.mean(np.asarray(log.traces[self.role].rewards)))
        tree = build_tree(actor, self.box(actor), max_leaves=MOST_RULES, seconds=None)
        return None if np.isnan(reward) else reward, tree.leaf_count if tree.complete else None
