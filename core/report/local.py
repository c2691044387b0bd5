"""The exact leaf at a point, from the network itself, for trees too large to build."""

from functools import lru_cache

import numpy as np

from core.actor.network import Actor
from core.arrays import Floats, Ints
from core.report.record import Record
from core.report.view import View, shown_actor
from core.study.model import Study

_ROWS_AT_ONCE = 8_000


def _pieces(actor: Actor, points: Floats) -> tuple[list[Ints], Floats]:
    """Per layer, whether each neuron is below (0), on (1) or above (2) its slope; the values."""
    pieces = []
    for layer in actor.layers:
        z = points @ layer.weight.T + layer.bias
        pieces.append((z > layer.low).astype(np.int8) + (z > layer.high))
        points = layer.activate(z)
    return pieces, points


def patterns(actor: Actor, points: Floats) -> Ints:
    """A hash of each point's leaf. All of an area in which every output is clipped is one leaf."""
    (*hidden, last), values = _pieces(actor, points)
    is_clipped = ((last == 2) | ((last == 0) & (actor.layers[-1].leak == 0))).all(axis=1)
    choice = actor.squash.apply(values) if actor.squash.kind == "argmax" else last[:, :0]
    states = np.hstack([*(each * ~is_clipped[:, None] for each in hidden), last, choice])
    mixers = np.random.default_rng(0).integers(1, 2**62, states.shape[1])
    return np.asarray(states.astype(np.int64) @ mixers)


@lru_cache(maxsize=4)
def replayed_steps(
    study: Study, agent: str, before_limit: bool, record: Record
) -> tuple[Ints, Floats]:
    """The pattern and the actions at each step."""
    actor = shown_actor(study, View(agent=agent, before_limit=before_limit))
    seen = np.asarray(record.observations)
    parts = np.array_split(seen, len(seen) // _ROWS_AT_ONCE + 1)
    hashes = np.concatenate([patterns(actor, part) for part in parts])
    return hashes, np.vstack([actor.predict(part) for part in parts])


def slopes(actor: Actor, points: Floats, output: int) -> tuple[Floats, Floats]:
    """At each point, the slopes of the value before any tanh, and what the tanh multiplies them by.

    For argmax, the value is the lead of the chosen action over the next best.
    """
    pieces, values = _pieces(actor, points)
    unit, gains = np.eye(values.shape[1]), np.ones(len(points))
    if actor.squash.kind == "argmax":
        ranks = np.argsort(-values, axis=1, kind="stable")[:, :2]
        weights = unit[ranks[:, 0]] - unit[ranks[:, -1]]
    else:
        weights = unit[np.full(len(points), output)]
    if actor.squash.kind == "tanh":
        gains = actor.squash.scale[output] * (1 - np.tanh(values[:, output]) ** 2)
    for layer, piece in zip(actor.layers[::-1], pieces[::-1], strict=True):
        weights = (weights * np.where(piece == 0, layer.leak, piece == 1)) @ layer.weight
    return weights, gains
