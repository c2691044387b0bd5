"""A learner that goes on from a given actor, whatever its shape and the size of its weights.

Two things keep training from wrecking the actor at once. The critic learns alone at first, and
the actor's rate then rises from zero. And what is trained is a change to each layer, scaled so
that a step moves the action about as far as in a new, small network.
"""

from copy import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from core.actor.network import Actor, Layer
from core.arrays import Floats
from core.errors import InputError
from core.learn.ddpg import Perceptron

CRITIC_FIRST, RAMP_UPDATES = 400, 200
# The most that the scaled action moves, on average, if every trained value moves by 1.
_LEVERAGE, _POINTS, _LEAST_SPREAD = 8.0, 512, 0.3


class Units(NamedTuple):
    """An observation is `centre + spread · input`, and an action `middle + half · output`."""

    centre: Floats
    spread: Floats
    middle: Floats
    half: Floats


class _Change(NamedTuple):
    """A layer's value gains `gain · (weight @ ((x − mean) / spread) + bias)`."""

    mean: Tensor
    spread: Tensor
    gain: float


class Resumed(Perceptron):
    """The start, plus changes that begin at zero. It works in float64, as the actor does."""

    def __init__(self, start: Actor, units: Units, rng: np.random.Generator) -> None:
        shapes = [each for layer in start.layers for each in (layer.weight.shape, layer.width)]
        super().__init__([torch.zeros(shape, requires_grad=True) for shape in shapes])
        self._start, self._units = start, [torch.tensor(each) for each in units]
        self._own = [[torch.tensor(p) for p in vars(layer).values()] for layer in start.layers]
        points = torch.tensor(rng.normal(size=(_POINTS, start.input_count)), requires_grad=True)
        self._changes = self._scaled(self._units[0] + self._units[1] * points)

    def _scaled(self, signal: Tensor) -> list[_Change]:
        inputs, values = [], []
        for layer, own in zip(self._start.layers, self._own, strict=True):
            inputs.append(signal.detach())
            values.append(signal @ own[0].T + own[1])
            signal = _activated(values[-1], layer, own)
        reach = torch.tensor(self._start.squash.scale or 1.0) / self._units[3]
        slopes = torch.autograd.grad((values[-1] * reach).sum(), values)
        changes = []
        for depth, (seen, slope) in enumerate(zip(inputs, slopes, strict=True)):
            mean, spread = seen.mean(0), seen.std(0)
            if depth:  # a neuron that is silent here may wake elsewhere
                spread = spread.clamp(min=_LEAST_SPREAD * float(spread.max()) or 1.0)
            effect = slope.abs().sum(1) * (1 + ((seen - mean) / spread).abs().sum(1))
            gain = _LEVERAGE / len(inputs) / float(effect.mean()) if effect.any() else 0.0
            changes.append(_Change(mean, spread, gain))
        return changes

    def frozen_copy(self) -> "Resumed":
        frozen = copy(self)
        Perceptron.__init__(frozen, [each.detach().clone() for each in self.parameters])
        return frozen

    def _weights(self) -> list[tuple[Tensor, Tensor]]:
        found = []
        for own, (weight, bias), change in zip(self._own, self.layers, self._changes, strict=True):
            more = weight * (change.gain / change.spread)
            found.append((own[0] + more, own[1] + change.gain * bias - more @ change.mean))
        return found

    def __call__(self, signal: Tensor) -> Tensor:
        centre, spread, middle, half = self._units
        signal, squash = centre + spread * signal, self._start.squash
        for layer, own, (weight, bias) in zip(
            self._start.layers, self._own, self._weights(), strict=True
        ):
            value = torch.addmm(bias, signal, weight.T)
            signal = _activated(value, layer, own)
        if squash.kind == "tanh":
            signal = torch.tensor(squash.offset) + torch.tensor(squash.scale) * signal.tanh()
        else:
            # The gradient passes the clip. At the side's own limit the learner sees the excess too.
            at_limit = ((signal - middle) / half).abs() >= 1 - 1e-9
            signal = torch.where(at_limit, value, value + (signal - value).detach())
        return ((signal - middle) / half).float()

    @torch.no_grad()
    def to_actor(self) -> Actor:
        if not all(each.isfinite().all() for each in self.parameters):
            raise InputError("Training diverged. Lower actor_rate and critic_rate.")
        layers = (
            Layer.of(weight.numpy(), bias.numpy(), old.low, old.high, old.leak)
            for (weight, bias), old in zip(self._weights(), self._start.layers, strict=True)
        )
        return Actor(tuple(layers), self._start.squash, self._start.signature)


def _activated(value: Tensor, layer: Layer, own: list[Tensor]) -> Tensor:
    low, high, leak = own[2:]
    clipped = value.clamp(low, high)
    return clipped + leak * (value - low).clamp(max=0) if layer.leak.any() else clipped


def rising_rate(updates: int) -> float:
    """The share of its rate at which a resumed actor learns."""
    return min(max(updates - CRITIC_FIRST, 0) / RAMP_UPDATES, 1)
