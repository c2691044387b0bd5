"""DDPG (Lillicrap et al., 2016) and TD3 (Fujimoto et al., 2018), on actions from −1 to 1.

Departures from the papers:
- The actor ends in a hard clip, not tanh, so that it stays piecewise linear. The critic's gradient
  passes through the clip, and a penalty keeps the excess small.
- The critic sees both sides' setpoints beside the observation.
- With `tries_opposite`, the actor also moves towards the opposite action where that is worth more.
  By gradient alone, most attackers settle on one limit and never find the oscillation.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from core.arrays import Floats
from core.grid.scenario import Training

CRITIC_HIDDEN = (64, 64)
TARGET_RATE = 0.02
TD3_DELAY, TD3_NOISE, TD3_NOISE_LIMIT = 2, 0.1, 0.25
SENSOR_SPREAD = 0.05


class Batch(NamedTuple):
    """A state is the observation, followed by what only the critic sees."""

    states: Floats
    actions: Floats
    rewards: Floats
    next_states: Floats


class Perceptron:
    """A ReLU network as a bare list of tensors; at this size, nn.Module costs more than it."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self.parameters = parameters
        self.layers = list(zip(parameters[::2], parameters[1::2], strict=True))

    @classmethod
    def random(cls, widths: tuple[int, ...], rng: np.random.Generator) -> "Perceptron":
        arrays = [
            rng.uniform(-1, 1, shape) / np.sqrt(fan_in)
            for fan_in, width in pairwise(widths)
            for shape in ((fan_in, width), (width,))
        ]
        return cls([torch.tensor(each, dtype=torch.float32, requires_grad=True) for each in arrays])

    def frozen_copy(self) -> "Perceptron":
        return Perceptron([each.detach().clone() for each in self.parameters])

    def __call__(self, signal: Tensor) -> Tensor:
        for weight, bias in self.layers[:-1]:
            signal = torch.addmm(bias, signal, weight).relu_()
        weight, bias = self.layers[-1]
        return torch.addmm(bias, signal, weight)


class Sizes(NamedTuple):
    sensors: int
    inputs: int
    state: int
    actions: int


@torch.no_grad()
def _random_actor(sizes: Sizes, hidden: Sequence[int], rng: np.random.Generator) -> Perceptron:
    actor = Perceptron.random((sizes.inputs, *hidden, sizes.actions), rng)
    # Neighbouring voltages move together, so training never corrects a response to their
    # difference. Start with little of it.
    sensors = actor.parameters[0][: sizes.sensors]
    sensors.lerp_(sensors[:1].clone(), 1 - SENSOR_SPREAD)
    return actor


class Learner:
    def __init__(
        self,
        sizes: Sizes,
        discount: float,
        settings: Training,
        rng: np.random.Generator,
        tries_opposite: bool,
        actor: Perceptron | None = None,
        rate_share: Callable[[int], float] = lambda updates: 1.0,
    ) -> None:
        """`actor` replaces a random one. `rate_share` scales its rate; at 0 it stays as it is."""
        self._rate, self._rate_share = settings.actor_rate, rate_share
        self._tries_opposite = tries_opposite
        self._inputs, self._discount, self._rng = sizes.inputs, discount, rng
        self._td3, self._penalty = settings.algorithm == "td3", settings.saturation_penalty
        self.actor = actor or _random_actor(sizes, settings.hidden, rng)
        self._critics = [
            Perceptron.random((sizes.state + sizes.actions, *CRITIC_HIDDEN, 1), rng)
            for _ in range(2 if self._td3 else 1)
        ]
        self._target_actor = self.actor.frozen_copy()
        self._target_critics = [critic.frozen_copy() for critic in self._critics]
        critic_parameters = [each for critic in self._critics for each in critic.parameters]
        self._actor_adam = torch.optim.Adam(self.actor.parameters, settings.actor_rate, fused=True)
        self._critic_adam = torch.optim.Adam(critic_parameters, settings.critic_rate, fused=True)
        self._live = self.actor.parameters + critic_parameters
        targets = (self._target_actor, *self._target_critics)
        self._targets = [each for network in targets for each in network.parameters]
        self._updates = 0

    @torch.no_grad()
    def act(self, states: Floats) -> Floats:
        return self.actor(_tensor(states[:, : self._inputs])).clamp_(-1, 1).double().numpy()

    @torch.no_grad()
    def worth(self, states: Floats, actions: Floats) -> Floats:
        """The critic's value of these actions, as a reward per step."""
        values = self._critics[0](_tensor(np.concatenate([states, actions], axis=1)))
        return (1 - self._discount) * values[:, 0].double().numpy()

    def update(self, batch: Batch) -> None:
        states, actions, rewards, next_states = map(_tensor, batch)
        self._fit_critics(torch.cat([states, actions], 1), self._returns(rewards, next_states))
        self._updates += 1
        if self._td3 and self._updates % TD3_DELAY:
            return
        if (share := self._rate_share(self._updates)) > 0:
            self._actor_adam.param_groups[0]["lr"] = share * self._rate
            self._improve_actor(states)
        with torch.no_grad():
            torch._foreach_lerp_(self._targets, self._live, TARGET_RATE)

    @torch.no_grad()
    def _returns(self, rewards: Tensor, next_states: Tensor) -> Tensor:
        actions = self._target_actor(next_states[:, : self._inputs]).clamp_(-1, 1)
        if self._td3:
            noise = _tensor(self._rng.normal(0, TD3_NOISE, tuple(actions.shape)))
            actions = (actions + noise.clamp_(-TD3_NOISE_LIMIT, TD3_NOISE_LIMIT)).clamp_(-1, 1)
        pairs = torch.cat([next_states, actions], 1)
        values = torch.cat([critic(pairs) for critic in self._target_critics], 1)
        return rewards[:, None] + self._discount * values.amin(1, keepdim=True)

    def _fit_critics(self, pairs: Tensor, returns: Tensor) -> None:
        self._critic_adam.zero_grad()
        for critic in self._critics:
            torch.nn.functional.mse_loss(critic(pairs), returns).backward()
        self._critic_adam.step()

    def _improve_actor(self, states: Tensor) -> None:
        output = self.actor(states[:, : self._inputs])
        actions = output.detach().clamp(-1, 1).requires_grad_()
        values = self._critics[0](torch.cat([states, actions], 1))
        (ascent,) = torch.autograd.grad(values.sum(), actions)
        if self._tries_opposite:
            ascent = self._towards_opposite(states, actions, values, ascent)
        excess = output.detach() - actions.detach()
        self._actor_adam.zero_grad()
        output.backward((2 * self._penalty * excess - ascent) / len(states))
        self._actor_adam.step()

    @torch.no_grad()
    def _towards_opposite(
        self, states: Tensor, actions: Tensor, values: Tensor, ascent: Tensor
    ) -> Tensor:
        """Where the critic prefers the opposite action, climb the chord to it, not the tangent."""
        gain = self._critics[0](torch.cat([states, -actions], 1)) - values
        chord = -gain * actions / (2 * actions.square().sum(1, keepdim=True) + 1e-9)
        return torch.where(gain > 0, chord, ascent)


def _tensor(values: Floats) -> Tensor:
    return torch.from_numpy(values.astype(np.float32))
