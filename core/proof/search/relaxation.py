"""Lines below and above an activation. Any slope is sound, since the offsets are fitted to it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from core.actor.network import Layer
from core.arrays import Floats, Ints
from core.proof.search.boxes import EPSILON


class Relaxation(NamedTuple):
    """below·z + floor <= activation(z) <= above·z + ceiling, each of shape (boxes, neurons)."""

    below: Floats
    floor: Floats
    above: Floats
    ceiling: Floats

    def pull_back(self, rows: Floats, owners: Ints) -> tuple[Floats, Floats]:
        """Rows over z, and constants, that bound rows over the activations from below."""
        positive = np.maximum(rows, 0.0)
        negative = rows - positive
        constant = np.einsum("ij,ij->i", positive, self.floor[owners])
        constant += np.einsum("ij,ij->i", negative, self.ceiling[owners])
        positive *= self.below[owners]
        negative *= self.above[owners]
        positive += negative
        return positive, constant

    def padded(self, slack: Floats) -> "Relaxation":
        return self._replace(floor=self.floor - slack, ceiling=self.ceiling + slack)


def _fitted(
    function: Callable[[Floats], Floats], points: Floats, below: Floats, above: Floats
) -> Relaxation:
    """`points` must hold every place where the distance to a line can peak."""
    values = function(points)
    floor, ceiling = (values - below * points).min(axis=0), (values - above * points).max(axis=0)
    return Relaxation(below, floor, above, ceiling)


def _chord(rise: Floats, low: Floats, high: Floats) -> Floats:
    return np.divide(rise, high - low, out=np.zeros_like(rise), where=high > low)


def relax_layer(layer: Layer, low: Floats, high: Floats) -> Relaxation:
    """Exact where no kink is crossed. The caller pads for rounding."""
    under, over = high <= layer.low, low >= layer.high
    bends, caps = (low < layer.low) & ~under, (high > layer.high) & ~over
    knee = np.where(np.isfinite(layer.low), layer.low, 0.0)
    slope = np.where(under, layer.leak, ~over)
    floor = np.where(under, knee * (1 - layer.leak), np.where(over, layer.high, 0.0))
    relaxation = Relaxation(slope, floor, slope.copy(), floor.copy())
    at = np.nonzero(bends | caps)
    kinked = Layer(
        layer.weight, layer.bias, *(p[at[1]] for p in (layer.low, layer.high, layer.leak))
    )
    low, high, bends, caps = low[at], high[at], bends[at], caps[at]
    points = np.stack([low, high, np.clip(kinked.low, low, high), np.clip(kinked.high, low, high)])
    chord = _chord(kinked.activate(high) - kinked.activate(low), low, high)
    middle = (low + high) / 2
    tangent = np.where(middle < kinked.low, kinked.leak, middle < kinked.high)
    below = np.where(~caps & (kinked.leak < 1), tangent, chord)
    above = np.where(bends, chord, tangent)
    for whole, part in zip(relaxation, _fitted(kinked.activate, points, below, above), strict=True):
        whole[at] = part
    return relaxation


def relax_tanh(low: Floats, high: Floats) -> Relaxation:
    """Parallel to the chord, and padded for its own rounding and for that of `pull_back`."""
    slope = np.clip(_chord(np.tanh(high) - np.tanh(low), low, high), 1e-30, 1.0)
    touch = np.arcsinh(np.sqrt((1 - slope) / slope))
    points = np.stack([low, high, np.clip(touch, low, high), np.clip(-touch, low, high)])
    size = 1 + slope * np.maximum(-low, high)
    return _fitted(np.tanh, points, slope, slope).padded(size * (low.shape[1] + 32) * EPSILON)
