"""Actors whose behaviour is known by construction."""

from dataclasses import replace

import numpy as np

from core.actor.network import Actor, Layer
from core.actor.signature import Input, Meaning, Output, Signature

SETPOINT = Meaning("Mvar", "injects", "setpoint")
STEP = Meaning("Mvar", "injects", "step")
V4, V5 = Input("V4", "Hospital", "voltage"), Input("V5", "Office", "voltage")
LAST = Input("q", "Last setpoint", "other", "Mvar", (-1.5, 1.5))
BOX = [(0.9, 1.1), (0.9, 1.1)]


def named(actor, inputs=None, meaning=SETPOINT):
    inputs = inputs or (V4, V5, LAST)[: actor.input_count]
    outputs = tuple(Output(f"Q{i}") for i in range(actor.output_count))
    signature = Signature(tuple(inputs), outputs, meaning, actor.signature.categories)
    return replace(actor, signature=signature)


def curve(points, weights=(0.5, 0.5), limit=1.5, squash=None):
    """Straight lines through (weights · x, action) points, level beyond the first and the last."""
    x, y = np.array(points, dtype=float).T
    bends = np.diff([0, *np.diff(y) / np.diff(x), 0])
    hidden = Layer.of(np.tile(weights, (len(x), 1)), -x, 0.0)
    return Actor.of(hidden, Layer.of([bends], y[0], -limit, limit), squash=squash)
