"""An actor as a torch module, to go on training it, and back."""

import numpy as np
import torch
from torch import nn

from core.actor.network import Actor, Layer
from core.arrays import Floats
from core.errors import InputError


class _Scaling(nn.Linear):
    """The fixed map to or from an action's range, which is no layer of the actor."""


def to_torch(actor: Actor) -> nn.Sequential:
    """Standard modules in float64.

    The action's range is not trained. For argmax the module gives the scores.
    """
    modules = [module for layer in actor.layers for module in _modules(layer)]
    if actor.squash.kind == "tanh":
        modules += [nn.Tanh(), _scaled(np.array(actor.squash.scale), np.array(actor.squash.offset))]
    return nn.Sequential(*modules)


def from_torch(module: nn.Sequential, start: Actor) -> Actor:
    """The actor that `to_torch(start)` has become, with the names and limits of `start`."""
    linears = [each for each in module if type(each) is nn.Linear]
    if [each.weight.shape for each in linears] != [each.weight.shape for each in start.layers]:
        raise InputError("This module was not made from this actor; read it with core.load_actor.")
    layers = (
        Layer.of(new.weight.tolist(), new.bias.tolist(), old.low, old.high, old.leak)
        for new, old in zip(linears, start.layers, strict=True)
    )
    return Actor(tuple(layers), start.squash, start.signature)


def _modules(layer: Layer) -> list[nn.Module]:
    linear = _linear(layer.weight, layer.bias)
    kinds = np.unique(np.column_stack([layer.low, layer.high, layer.leak]), axis=0).tolist()
    low, high, leak = kinds[0]
    if len(kinds) == 1 and (low, high) == (0, np.inf):
        return [linear, nn.LeakyReLU(leak) if leak else nn.ReLU()]
    if len(kinds) == 1 and not leak:
        return [linear] if (low, high) == (-np.inf, np.inf) else [linear, nn.Hardtanh(low, high)]
    if layer.leak.any() or not np.isfinite(kinds).all():
        raise InputError(
            "A layer mixes activations that no standard torch module has. Distill the actor first."
        )
    middle, half = (layer.high + layer.low) / 2, (layer.high - layer.low) / 2
    return [linear, _scaled(1 / half, -middle / half), nn.Hardtanh(), _scaled(half, middle)]


def _linear(weight: Floats, bias: Floats, kind: type[nn.Linear] = nn.Linear) -> nn.Linear:
    module = kind(weight.shape[1], len(weight), dtype=torch.float64)
    module.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return module


def _scaled(scale: Floats, offset: Floats) -> nn.Linear:
    return _linear(np.diag(scale), offset, _Scaling).requires_grad_(False)
