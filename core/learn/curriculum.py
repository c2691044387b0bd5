"""The autocurriculum: both sides learn at once, each from the voltages that the other leaves."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch

from core.actor.network import Actor
from core.arrays import Floats
from core.errors import InputError
from core.grid.game import Game, random_attack
from core.grid.model import Grid
from core.grid.players import Player, Policy
from core.grid.rewards import reward
from core.grid.scenario import ROLES, Role
from core.grid.simulate import Progress
from core.learn.agent import Agent
from core.learn.history import Checkpoint

RUNS = 16
WARM_UP_STEPS = 64
FIRST_NOISE, LAST_NOISE = 0.5, 0.1


def learn(
    grid: Grid,
    fixed: Mapping[Role, Policy | None],
    progress: Progress | None = None,
    arrange: "Callable[[Curriculum], None] | None" = None,
) -> Iterator[Checkpoint]:
    """Train the sides that are not `fixed`. The last checkpoint is the result.

    `arrange` may exchange the curriculum's agents before the first step. Where a side goes on
    from a given policy, the first checkpoint is that of update 0.
    """
    settings = grid.scenario.training
    curriculum = Curriculum(grid, fixed)
    if arrange:
        arrange(curriculum)
    earned = [curriculum.play(noise=1.0) for _ in range(WARM_UP_STEPS)]
    if any(agent.is_resumed for agent in curriculum.agents.values()):
        with one_thread():
            for agent in curriculum.agents.values():
                agent.prepare()
        yield Checkpoint(0, curriculum.actors(), _mean_rewards(earned))
    done = 0
    ends = np.ceil(np.linspace(0, settings.updates, settings.checkpoints + 1)[1:]).astype(int)
    for end in np.unique(ends).tolist():
        earned = []
        with one_thread():
            for update in range(done, end):
                noise = FIRST_NOISE + (LAST_NOISE - FIRST_NOISE) * update / settings.updates
                earned.append(curriculum.play(noise))
                for agent in curriculum.agents.values():
                    agent.learn()
                if progress:
                    progress(update + 1, settings.updates)
        done = end
        yield Checkpoint(done, curriculum.actors(), _mean_rewards(earned))


def _mean_rewards(earned: list[dict[Role, Floats]]) -> dict[Role, float]:
    rewards = {role: np.array([step[role] for step in earned]) for role in ROLES}
    if any(np.isnan(values).all() for values in rewards.values()):
        raise InputError(
            "The power flow stopped converging during training. Lower the loads or the limits."
        )
    return {role: float(np.nanmean(values)) for role, values in rewards.items()}


@contextmanager
def one_thread() -> Iterator[None]:
    """One thread is faster on networks this small, and makes a seed repeat its result."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class Curriculum:
    """Parallel runs that start at random times. In some, a random attack replaces the attacker."""

    def __init__(self, grid: Grid, fixed: Mapping[Role, Policy | None]) -> None:
        settings, rng = grid.scenario.training, np.random.default_rng(grid.scenario.seed)
        self.game = Game(grid, rng.integers(0, len(grid.times), RUNS))
        self.agents = {role: Agent(grid, role, RUNS, rng) for role in ROLES if role not in fixed}
        self._players = {r: Player(grid, r, each) for r, each in fixed.items() if each is not None}
        steps = WARM_UP_STEPS + settings.updates
        self._random = [
            random_attack(grid, steps, rng) for _ in range(round(RUNS * settings.random_attacks))
        ]
        self._step, self._noise = 0, 0.0
        self.rng = rng

    def actors(self) -> dict[Role, Actor]:
        return {role: agent.actor() for role, agent in self.agents.items()}

    def play(self, noise: float) -> dict[Role, Floats]:
        self._noise = noise
        scenario = self.game.grid.scenario
        outcomes = self.game.step(self._decide)
        rewards = {role: reward(scenario.side(role).reward, role, outcomes[role]) for role in ROLES}
        for role, agent in self.agents.items():
            agent.receive(rewards[role])
        # Without voltages nobody acts, so a collapsed run would never recover by itself.
        self.game.setpoints[np.isnan(self.game.voltages).all(axis=1)] = 0.0
        self._step += 1
        return rewards

    def _decide(self, role: Role, voltages: Floats, own: Floats) -> Floats:
        agent, player = self.agents.get(role), self._players.get(role)
        if agent:
            wanted = agent.explore(voltages, own, self.game.setpoints, self._noise)
        elif player:
            wanted = player.act(voltages, own)[2]
        else:
            wanted = np.zeros_like(own)
        if role == "attacker":
            for run, attack in enumerate(self._random):
                wanted[run] = attack[self._step]
        return agent.commit(wanted, own) if agent else wanted
