"""An actor on convex cells, in floating point with every rounding error accounted for.

Any point of a cell is a mixture Σ λ_i · corner_i. Each layer keeps one statement true: at that
point, a neuron is within `error` of Σ λ_i · (its computed value at corner i). A kink inside the
cell, even by a hair, adds to the error, so nothing rests on the cell being one linear piece.
"""

from typing import NamedTuple

import numpy as np

from core.actor.network import Actor, Layer, Squash
from core.arrays import Floats, Ints

UNIT = 2.0**-53
# Errors are sums of non-negative floats. These cover their own rounding and underflow.
_UPWARD, _UNDERFLOW = 1 + 2.0**-24, 1e-290
_TANH_ERROR = 32 * UNIT
_LARGEST_TANH_BEND = 0.77  # of |tanh''|


class Enclosure(NamedTuple):
    corners: Floats  # (corners, cells, signals)
    error: Floats  # (cells, signals)

    @classmethod
    def of(cls, points: Floats) -> "Enclosure":
        """Cells whose exact corners round to these points."""
        return cls(points, np.abs(points).max(axis=0) * 2 * UNIT + _UNDERFLOW)

    def beside(self, other: "Enclosure") -> "Enclosure":
        return Enclosure(*(np.concatenate(pair, axis=-1) for pair in zip(self, other, strict=True)))


def _padded(corners: Floats, error: Floats) -> Enclosure:
    return Enclosure(corners, error * _UPWARD + _UNDERFLOW)


def affine(signal: Enclosure, weight: Floats, bias: Floats) -> Enclosure:
    """A sum of n products is off by at most about n units of their sizes, in any order."""
    rounding = (weight.shape[1] + 4) * UNIT
    doubt = signal.error + rounding * np.abs(signal.corners).max(axis=0)
    sums = signal.corners.reshape(-1, weight.shape[1]) @ weight.T + bias
    error = doubt @ np.abs(weight).T + rounding * np.abs(bias)
    return _padded(sums.reshape(*signal.corners.shape[:2], -1), error)


def affine_per_cell(inputs: Enclosure, maps: Floats) -> Enclosure:
    """Each cell through its own map, of shape (cells, outputs, inputs + 1)."""
    weight, bias, rounding = maps[..., :-1], maps[..., -1], (maps.shape[2] + 4) * UNIT
    doubt = inputs.error + rounding * np.abs(inputs.corners).max(axis=0)
    error = np.einsum("ci,coi->co", doubt, np.abs(weight)) + rounding * np.abs(bias)
    return _padded(np.einsum("kci,coi->kco", inputs.corners, weight) + bias, error)


def overhang(low: Floats, high: Floats, kink: Floats | float) -> Floats:
    """How far a span reaches past a kink on its shorter side. A chord misses by no more."""
    return np.maximum(np.minimum(kink - low, high - kink), 0.0)


def _activated(sums: Enclosure, layer: Layer) -> Enclosure:
    low, high = sums.corners.min(axis=0), sums.corners.max(axis=0)
    corners = np.clip(sums.corners, layer.low, layer.high)
    error = sums.error * np.maximum(np.abs(layer.leak), 1.0)
    error += np.abs(1 - layer.leak) * overhang(low, high, layer.low)
    if np.isfinite(layer.high).any():
        error += overhang(low, high, layer.high)
    # Where the activation is flat, earlier errors end. Doubling rounds the span outward.
    least, most = low - 2 * sums.error, high + 2 * sums.error
    spread = np.clip(most, layer.low, layer.high) - np.clip(least, layer.low, layer.high)
    if not layer.leak.any():
        return _padded(corners, np.minimum(error, spread))
    leaked = layer.leak * np.minimum(sums.corners - layer.low, 0.0)
    error += 4 * UNIT * (np.abs(corners) + np.abs(leaked)).max(axis=0)
    return _padded(corners + leaked, np.where(layer.leak == 0, np.minimum(error, spread), error))


def through(actor: Actor, inputs: Enclosure) -> tuple[list[Enclosure], Enclosure]:
    """Each layer's sums before its activation, and the values before the squash."""
    sums, signal = [], inputs
    for layer in actor.layers:
        sums.append(affine(signal, layer.weight, layer.bias))
        signal = _activated(sums[-1], layer)
    return sums, signal


def tanh_bend(low: Floats, high: Floats) -> Floats:
    """A bound on |tanh''| between `low` and `high`."""
    nearest = np.maximum(np.maximum(low, -high), 0.0)
    return np.minimum(8 * np.exp(-2 * nearest), _LARGEST_TANH_BEND)


def squashed(values: Enclosure, squash: Squash) -> Enclosure:
    if squash.kind != "tanh":
        return values
    scale, offset = np.array(squash.scale), np.array(squash.offset)
    low, high = values.corners.min(axis=0), values.corners.max(axis=0)
    error = scale * (values.error + tanh_bend(low, high) * (high - low) ** 2 / 8 + _TANH_ERROR)
    return _padded(offset + scale * np.tanh(values.corners), error + 2 * UNIT * np.abs(offset))


def distance(first: Enclosure, second: Enclosure, doubt: int) -> Floats:
    """Per cell and signal, the largest |first − second|, plus `doubt` times its error."""
    apart = np.abs(first.corners - second.corners).max(axis=0)
    return (apart + doubt * (first.error + second.error)) * (1 + doubt * 16 * UNIT)


def influences(actor: Actor) -> list[Floats]:
    """Per neuron, roughly how strongly it can move the values."""
    found = [np.ones(actor.layers[-1].width)]
    for layer in actor.layers[:0:-1]:
        found.insert(0, found[0] @ np.abs(layer.weight))
    return found


def slopes_of(actor: Actor, sums: list[Floats], depth: int, weights: Floats) -> Floats:
    """The gradient of weights · (what enters layer `depth`), given each layer's sums at a point."""
    for layer, at in zip(actor.layers[:depth][::-1], sums[:depth][::-1], strict=True):
        weights = (weights * np.where(at < layer.low, layer.leak, at <= layer.high)) @ layer.weight
    return weights


def best_of(scores: Floats) -> tuple[Ints, Floats]:
    """Per row, the place and the size of the highest score."""
    return scores.argmax(axis=1), scores.max(axis=1)
