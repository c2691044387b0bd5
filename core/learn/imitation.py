"""The regression behind distilling: least squares on actions, or cross-entropy on choices."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from core.actor.network import Actor, Layer
from core.arrays import Floats
from core.errors import InputError
from core.learn.curriculum import one_thread
from core.learn.ddpg import Perceptron
from core.learn.pruning import with_one_neuron_off
from core.proof.compare.pair import Policy

BATCH_SIZE, RATE = 256, 0.02
# Small networks often stall with dead neurons, so several start and the best one goes on.
STARTS, TRIAL_SHARE = 4, 0.1
REFIT_SHARE = 0.25


class _Goal(NamedTuple):
    """The student's last layer is `centre + spread · output`, within `limits`."""

    loss: Callable[[Tensor, Tensor], Tensor]
    targets: Tensor
    centre: Floats
    spread: Floats
    limits: tuple[Floats, ...] = ()


def imitate(
    teacher: Policy,
    points: Floats,
    widths: Sequence[int],
    seed: int,
    steps: int,
    progress: Callable[[int, int], None] | None,
    small_enough: Callable[[Actor], bool] | None = None,
) -> Actor:
    """Until the student is `small_enough`, it loses a neuron and is fitted again."""
    rng, goal = np.random.default_rng(seed), _goal(teacher, teacher.predict(points))
    centre, spread = _scaling(points)
    inputs = torch.tensor((points - centre) / spread, dtype=torch.float32)
    trial, refit, done = int(steps * TRIAL_SHARE), int(steps * REFIT_SHARE), 0
    most_steps = steps + (refit * sum(widths) if small_enough else 0)

    @torch.no_grad()
    def error(network: Perceptron) -> float:
        return float(goal.loss(network(inputs), goal.targets))

    def train(network: Perceptron, rates: Floats) -> float:
        nonlocal done
        adam = torch.optim.Adam(network.parameters, fused=True)
        for rate in rates.tolist():
            rows = torch.from_numpy(rng.integers(0, len(inputs), BATCH_SIZE))
            adam.param_groups[0]["lr"] = rate
            adam.zero_grad()
            goal.loss(network(inputs[rows]), goal.targets[rows]).backward()
            adam.step()
            done += 1
            if progress:
                progress(done, most_steps)
        return error(network)

    shape = (len(centre), *widths, len(goal.centre))
    with one_thread():
        starts = [Perceptron.random(shape, rng) for _ in range(STARTS)]
        best = min(starts, key=lambda each: train(each, np.full(trial, RATE)))
        train(best, _falling_rates(steps - done))
        while True:
            student = _as_actor(best, centre, spread, goal, teacher)
            if not small_enough or small_enough(student):
                return student
            pruned = min(with_one_neuron_off(best, inputs), key=error, default=None)
            if pruned is None:
                raise InputError("Even a constant student needs more rules here. Allow more.")
            best = pruned
            train(best, _falling_rates(refit))


def _falling_rates(steps: int) -> Floats:
    return RATE * np.cos(np.linspace(0, np.pi / 2, steps, endpoint=False)) ** 2


def _as_actor(
    network: Perceptron, centre: Floats, spread: Floats, goal: _Goal, teacher: Policy
) -> Actor:
    arrays = [each.detach().double().numpy() for each in network.parameters]
    weights, biases = [each.T for each in arrays[::2]], arrays[1::2]
    weights[0] = weights[0] / spread
    biases[0] = biases[0] - weights[0] @ centre
    hidden = [Layer.of(w, b, low=0) for w, b in zip(weights[:-1], biases[:-1], strict=True)]
    last = weights[-1] * goal.spread[:, None], biases[-1] * goal.spread + goal.centre
    return Actor((*hidden, Layer.of(*last, *goal.limits)), teacher.squash, teacher.signature)


def _scaling(values: Floats) -> tuple[Floats, Floats]:
    """A column that is constant, but for rounding, is left unscaled."""
    centre, spread = values.mean(axis=0), values.std(axis=0)
    return centre, np.where(spread > 1e-10 * np.abs(centre), spread, 1.0)


def _goal(teacher: Policy, actions: Floats) -> _Goal:
    squash = teacher.squash
    if squash.kind == "argmax":
        count, choices = len(teacher.signature.categories), torch.tensor(actions[:, 0]).long()
        return _Goal(torch.nn.functional.cross_entropy, choices, np.zeros(count), np.ones(count))
    if squash.kind == "tanh":
        return _Goal(
            lambda output, target: (output.tanh() - target).square().mean(),
            torch.tensor((actions - squash.offset) / squash.scale, dtype=torch.float32),
            np.zeros(actions.shape[1]),
            np.ones(actions.shape[1]),
        )
    centre, spread = _scaling(actions)
    # An edited rule may pass the actor's limits.
    low = np.minimum(teacher.limits[:, 0], actions.min(axis=0))
    high = np.maximum(teacher.limits[:, 1], actions.max(axis=0))
    targets, floor, ceiling = (
        torch.tensor((each - centre) / spread, dtype=torch.float32) for each in (actions, low, high)
    )

    def loss(output: Tensor, target: Tensor) -> Tensor:
        """Passing a limit is free where the teacher sits on it. Elsewhere the gradient stays."""
        free = ((target <= floor) & (output < floor)) | ((target >= ceiling) & (output > ceiling))
        return ((output - target) * ~free).square().mean()

    return _Goal(loss, targets, centre, spread, (low, high))
