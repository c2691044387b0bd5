"""A learner on the grid: its units, its exploration, its memory, and the actor that it becomes."""

import numpy as np

from core.actor.network import Actor, Layer, Squash
from core.arrays import Floats, Ints
from core.errors import InputError
from core.grid.model import Grid
from core.grid.players import observe
from core.grid.rewards import REWARD_SCALE, TYPICAL_DEVIATION
from core.grid.scenario import Role
from core.grid.signals import action_ranges, side_signature
from core.learn.ddpg import Batch, Learner, Sizes
from core.learn.resumed import CRITIC_FIRST, Resumed, Units, rising_rate
from core.learn.start import start_of

BATCH_SIZE = 128
MEMORY_STEPS = 4096


class Agent:
    def __init__(self, grid: Grid, role: Role, runs: int, rng: np.random.Generator) -> None:
        side, settings = grid.scenario.side(role), grid.scenario.training
        self._side, self._rng, self._signature = side, rng, side_signature(grid, side)
        self._low, self._high = np.transpose(action_ranges(side))
        self._middle, self._half = (self._high + self._low) / 2, (self._high - self._low) / 2
        reach = np.maximum(np.maximum(-grid.lowest, grid.highest).max(axis=0), 1e-9)
        sensors = np.ones((1, len(side.sensors)))
        own_reach = reach[None, grid.actuators[role]]
        centre = observe(side, sensors, 0 * own_reach)[0]
        spread = observe(side, sensors * TYPICAL_DEVIATION, own_reach)[0]
        start = start_of(grid.scenario, role)
        self.is_resumed = start is not None
        if not (settings.scale_inputs or start):
            centre, spread = np.zeros_like(centre), np.ones_like(spread)
        self._centre = np.concatenate([centre, np.zeros_like(reach)])
        self._spread = np.concatenate([spread, reach])
        sizes = Sizes(len(side.sensors), len(centre), len(self._centre), len(side.actuators))
        # An attacker gains at both ends of its range, so the nearest peak may be the lower one.
        tries_opposite = settings.try_opposite and role == "attacker"
        parts = sizes, side.discount, settings, rng, tries_opposite
        units = Units(centre, spread, self._middle, self._half)
        resumed = start and Resumed(start.actor, units, rng)
        self._learner = Learner(*parts, resumed, rising_rate) if resumed else Learner(*parts)
        self._states = np.zeros((MEMORY_STEPS, runs, sizes.state))
        self._actions = np.zeros((MEMORY_STEPS, runs, sizes.actions))
        self._rewards = np.zeros((MEMORY_STEPS, runs))
        self._steps = 0

    def explore(self, voltages: Floats, own: Floats, everyone: Floats, noise: float) -> Floats:
        """The setpoints that it wants in each run, given its own and everyone's setpoints."""
        seen = np.concatenate([observe(self._side, voltages, own), everyone], axis=1)
        states = (seen - self._centre) / self._spread
        self._states[self._steps % MEMORY_STEPS] = states
        actions = self._learner.act(states)
        actions = np.clip(actions + self._rng.normal(0, noise, actions.shape), -1, 1)
        return self._origin(own) + self._middle + self._half * actions

    def commit(self, wanted: Floats, own: Floats) -> Floats:
        """Remember what was asked of the device, which may not be its own idea. Returns it."""
        asked = np.clip(wanted - self._origin(own), self._low, self._high)
        self._actions[self._steps % MEMORY_STEPS] = (asked - self._middle) / self._half
        return self._origin(own) + asked

    def expected_reward(self) -> Floats:
        """What its critic expects of the action that was last committed."""
        now = self._steps % MEMORY_STEPS
        worth = self._learner.worth(self._states[now], self._actions[now])
        return worth * REWARD_SCALE[self._side.reward]

    def receive(self, rewards: Floats) -> None:
        self._rewards[self._steps % MEMORY_STEPS] = rewards / REWARD_SCALE[self._side.reward]
        self._steps += 1

    def learn(self) -> None:
        """One update, from remembered steps in which the power flow converged."""
        steps = self._rng.integers(max(0, self._steps - MEMORY_STEPS), self._steps - 1, BATCH_SIZE)
        runs = self._rng.integers(0, self._rewards.shape[1], BATCH_SIZE)
        now, after = (steps % MEMORY_STEPS, runs), ((steps + 1) % MEMORY_STEPS, runs)
        parts = [self._states[now], self._actions[now], self._rewards[now], self._next(now, after)]
        known = np.isfinite(np.column_stack(parts)).all(axis=1)
        if known.any():
            self._learner.update(Batch(*(part[known] for part in parts)))

    def prepare(self) -> None:
        """Let the critic catch up with a policy that has already learned, which stays as it is."""
        for _ in range(CRITIC_FIRST * self.is_resumed):
            self.learn()

    def actor(self) -> Actor:
        """The policy in p.u. and Mvar: the scaling is folded into the first and last layers."""
        if isinstance(self._learner.actor, Resumed):
            return self._learner.actor.to_actor()
        arrays = [each.detach().double().numpy() for each in self._learner.actor.parameters]
        if not all(np.isfinite(each).all() for each in arrays):
            raise InputError("Training diverged. Lower actor_rate and critic_rate.")
        weights, biases = [each.T for each in arrays[::2]], arrays[1::2]
        inputs = weights[0].shape[1]
        weights[0] = weights[0] / self._spread[:inputs]
        biases[0] = biases[0] - weights[0] @ self._centre[:inputs]
        weights[-1] = weights[-1] * self._half[:, None]
        biases[-1] = biases[-1] * self._half + self._middle
        # Weights that float32 holds exactly mean the same in any runtime.
        *hidden, last = (
            (weight.astype(np.float32), bias.astype(np.float32))
            for weight, bias in zip(weights, biases, strict=True)
        )
        layers = [Layer.of(*each, low=0) for each in hidden]
        return Actor((*layers, Layer.of(*last, self._low, self._high)), Squash(), self._signature)

    def _next(self, now: tuple[Ints, Ints], after: tuple[Ints, Ints]) -> Floats:
        return self._states[after]

    def _origin(self, own: Floats) -> Floats:
        return own if self._side.mode == "incremental" else np.zeros_like(own)
