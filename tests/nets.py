"""Seeded actors for tests and benchmarks."""

from itertools import pairwise

import numpy as np

from core.actor.network import Actor, Layer, Squash


def random_actor(widths, seed=0, output="plain", leak=0.0, cap=np.inf, limit=0.3):
    """A network whose first layer's kinks cross the box [0.8, 1.2] in every input.

    `output` is plain, clip, tanh or argmax; `leak` and `cap` shape the hidden activations.
    """
    rng = np.random.default_rng(seed)
    layers = []
    for index, (before, after) in enumerate(pairwise(widths)):
        weight = rng.normal(size=(after, before)) / np.sqrt(before)
        bias = rng.normal(size=after) * 0.3
        if index == 0:
            weight *= 8
            bias -= weight.sum(axis=1)
        if index < len(widths) - 2:
            layers.append(Layer.of(weight, bias, 0.0, cap, leak))
        else:
            layers.append(Layer.of(weight, bias, *((-limit, limit) if output == "clip" else ())))
    squashes = {
        "tanh": Squash("tanh", (1.5,) * widths[-1], (0.25,) * widths[-1]),
        "argmax": Squash("argmax"),
    }
    return Actor.of(*layers, squash=squashes.get(output))
