"""An actor in the form that the walk reads, and the size of its rounding errors."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from core.actor.network import Actor, Layer
from core.arrays import Floats, Ints
from core.errors import InputError
from core.tree.engine.neurons import magnitudes
from core.tree.engine.sides import ROUNDING
from core.tree.engine.state import Network

# Only a neuron with this few targets is likely to have all of them idle while others are not.
_FEW_TARGETS = 16
_LARGEST_VALUE = 1e140


class Packed(NamedTuple):
    network: Network
    first: Floats  # (inputs + 1, width): the first layer's weights and bias
    orders: Sequence[Ints]  # per layer, the actor's number of each neuron
    kinks: int

    def margins(self, reach: Floats) -> Floats:
        """Per neuron, the size up to which a value is rounding error, for |(x, 1)| <= reach."""
        sizes = magnitudes(self.network, reach @ np.abs(self.first))
        if not sizes.max() < _LARGEST_VALUE:
            raise InputError(
                f"On this box the actor's values can exceed {_LARGEST_VALUE:g}, too large to "
                "compute with. Check its weights and the bounds."
            )
        return sizes * ROUNDING


_PACKED: dict[bool, WeakKeyDictionary[Actor, Packed]] = {
    False: WeakKeyDictionary(),
    True: WeakKeyDictionary(),
}


def pack(actor: Actor, compress: bool = True) -> Packed:
    """With `compress`, neurons that have no path to an output lose their kinks."""
    if actor not in _PACKED[compress]:
        _PACKED[compress][actor] = _pack(actor, compress)
    return _PACKED[compress][actor]


def _kink_count(layer: Layer) -> int:
    return int(np.isfinite(layer.low).sum() + np.isfinite(layer.high).sum())


def _influences(layers: list[Layer]) -> list[Floats]:
    """Per neuron, how strongly it can move the outputs, relative to the rest of its layer."""
    influences = [np.ones(layers[-1].width)]
    for after in layers[:0:-1]:
        influence = influences[0] @ np.abs(after.weight)
        reaches = (influences[0] > 0) @ (after.weight != 0)
        influences.insert(0, (influence / max(influence.max(), 1e-300) + 1e-150) * reaches)
    return influences


def _pack(actor: Actor, compress: bool) -> Packed:
    layers = list(actor.layers)
    limited = _kink_count(layers[-1]) > 0
    if limited:
        layers.append(Layer.of(np.eye(layers[-1].width)))
    influences = _influences(layers)
    # The walk tests the last neuron first. The order ignores the box, so a drag does not change it.
    orders = [
        np.argsort(influence * np.abs(layer.weight).sum(axis=1), kind="stable")
        for layer, influence in zip(layers[:-1], influences, strict=False)
    ] + [np.arange(layers[-1].width)]
    widths = np.array([layer.width for layer in layers])
    bias, low, high, leak = np.zeros((4, len(layers), widths.max()))
    sparse = np.zeros(bias.shape, dtype=bool)
    incoming = [np.empty((0, 0))]
    for index, (layer, order) in enumerate(zip(layers, orders, strict=True)):
        idle, span = compress & (influences[index][order] == 0), slice(layer.width)
        bias[index, span], leak[index, span] = layer.bias[order], layer.leak[order]
        low[index, span] = np.where(idle | (layer.leak[order] == 1), -np.inf, layer.low[order])
        high[index, span] = np.where(idle, np.inf, layer.high[order])
        if index:
            incoming.append(layer.weight[order][:, orders[index - 1]])
            targets = np.count_nonzero(incoming[-1], axis=0)
            sparse[index - 1, : len(targets)] = (targets < layer.width) & (targets <= _FEW_TARGETS)
    argmax = actor.squash.kind == "argmax"
    network = Network(
        widths,
        np.cumsum([weights.size for weights in incoming]),
        np.concatenate([weights.T.ravel() for weights in incoming]),
        np.concatenate([weights.ravel() for weights in incoming]),
        bias,
        low,
        high,
        leak,
        sparse,
        argmax,
        limited or argmax,
    )
    first = np.vstack([layers[0].weight.T, layers[0].bias])[:, orders[0]]
    kinks = sum(map(_kink_count, layers)) + (layers[-1].width - 1) * argmax
    return Packed(network, np.ascontiguousarray(first), orders, kinks)
