"""An actor: piecewise linear layers, then a squash."""

import hashlib
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from core.actor.signature import Signature
from core.arrays import Floats, as_observations, frozen
from core.caching import cached_property
from core.errors import InputError

# A block of this many rows stays in the cache; a year of rows at once would take gigabytes.
_ROWS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Layer:
    """z = weight @ x + bias, then an activation per neuron.

    The activation passes z between `low` and `high`, is flat above `high`, and has the slope
    `leak` below `low`. That covers ReLU, LeakyReLU, PReLU, ReLU6, hard clips and none at all.
    """

    weight: Floats
    bias: Floats
    low: Floats
    high: Floats
    leak: Floats

    @classmethod
    def of(
        cls,
        weight: ArrayLike,
        bias: ArrayLike = 0.0,
        low: ArrayLike = -np.inf,
        high: ArrayLike = np.inf,
        leak: ArrayLike = 0.0,
    ) -> Self:
        """Make a checked layer; scalars apply to every neuron, and `low=0` is a ReLU."""
        matrix = frozen(weight)
        if matrix.ndim != 2 or matrix.size == 0:
            raise InputError(f"A layer's weights have shape {matrix.shape}; expected a matrix.")
        try:
            vectors = [frozen(np.broadcast_to(v, len(matrix))) for v in (bias, low, high, leak)]
        except ValueError as error:
            raise InputError(
                f"A layer has {len(matrix)} neurons, but its bias or limits have another length."
            ) from error
        layer = cls(matrix, *vectors)
        if not all(np.isfinite(part).all() for part in (matrix, layer.bias, layer.leak)):
            raise InputError(
                "The actor has NaN or infinite weights, so its training probably diverged. "
                "Load an earlier checkpoint."
            )
        if not (layer.low < layer.high).all():
            raise InputError("A clip's lower limit must be below its upper limit.")
        return layer

    @property
    def width(self) -> int:
        return len(self.bias)

    def activate(self, z: Floats) -> Floats:
        clipped = np.clip(z, self.low, self.high)
        return clipped + self.leak * np.minimum(z - self.low, 0.0) if self.leak.any() else clipped


@dataclass(frozen=True)
class Squash:
    """Turns the last layer's values into actions: as they are, offset + scale·tanh, or argmax.

    A clipped output needs no squash, since the clip is the last layer's activation.
    `scale` is positive, so that the action rises with the value.
    """

    kind: Literal["none", "tanh", "argmax"] = "none"
    scale: tuple[float, ...] = ()
    offset: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.kind not in ("none", "tanh", "argmax"):
            raise InputError(f"Unknown squash {self.kind!r}; expected none, tanh or argmax.")
        if not np.isfinite([*self.scale, *self.offset]).all() or min(self.scale, default=1) <= 0:
            raise InputError("A tanh output needs a finite action range, the lower limit first.")

    def apply(self, values: Floats) -> Floats:
        """Map values of shape (..., width) to actions of shape (..., outputs)."""
        if self.kind == "tanh":
            return np.asarray(self.offset) + np.asarray(self.scale) * np.tanh(values)
        if self.kind == "argmax":
            return np.argmax(values, axis=-1, keepdims=True).astype(np.float64)
        return values


@dataclass(frozen=True, eq=False)
class Actor:
    """A trained policy network, in float64, with the names and meaning of its signals."""

    layers: tuple[Layer, ...]
    squash: Squash
    signature: Signature

    def __post_init__(self) -> None:
        for index, (before, after) in enumerate(pairwise(self.layers), start=1):
            if after.weight.shape[1] != before.width:
                raise InputError(
                    f"Layer {index} has {before.width} neurons, but layer {index + 1} takes "
                    f"{after.weight.shape[1]} inputs, so these are not one stack of layers."
                )
        width = self.layers[-1].width
        sizes = (self.layers[0].weight.shape[1], 1 if self.squash.kind == "argmax" else width)
        if (self.input_count, self.output_count) != sizes:
            raise InputError(
                f"The network has {sizes[0]} inputs and {sizes[1]} outputs, but "
                f"{self.input_count} and {self.output_count} are named."
            )
        if (
            self.squash.kind == "tanh"
            and not len(self.squash.scale) == len(self.squash.offset) == width
        ):
            raise InputError(f"The actor has {width} outputs; give an action range for each.")

    @classmethod
    def of(cls, *layers: Layer, squash: Squash | None = None) -> Self:
        """An actor whose signals have no names or meaning yet."""
        squash = squash or Squash()
        inputs, width = layers[0].weight.shape[1], layers[-1].width
        sizes = (1, width) if squash.kind == "argmax" else (width, 0)
        return cls(layers, squash, Signature.plain(inputs, *sizes))

    @property
    def input_count(self) -> int:
        return len(self.signature.inputs)

    @property
    def output_count(self) -> int:
        return len(self.signature.outputs)

    @property
    def shape(self) -> str:
        """The widths, as in 2-8-8-1."""
        return "-".join(map(str, [self.input_count, *(layer.width for layer in self.layers)]))

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the function. Names and the action's meaning are not part of it."""
        sha = hashlib.sha256(f"{self.shape} {self.squash.kind}".encode())
        parts = [part for layer in self.layers for part in vars(layer).values()]
        for part in (*parts, self.squash.scale, self.squash.offset):
            sha.update((np.asarray(part, dtype="<f8") + 0.0).tobytes())  # + 0.0 makes -0.0 plain
        return sha.hexdigest()

    @cached_property
    def limits(self) -> Floats:
        """The lowest and highest action that the clip or squash allows, shape (outputs, 2)."""
        last = self.layers[-1]
        if self.squash.kind == "argmax":
            return frozen([[0, last.width - 1]])
        ends = np.stack([np.where(last.leak > 0, -np.inf, last.low), last.high])
        ends[1, last.leak < 0] = np.inf
        return frozen(self.squash.apply(ends).T)

    def values(self, obs: ArrayLike) -> Floats:
        """The last layer's values, before the squash."""
        signal = as_observations(obs, self.input_count)
        if len(signal) > _ROWS_AT_ONCE:
            starts = range(0, len(signal), _ROWS_AT_ONCE)
            return np.concatenate([self.values(signal[i : i + _ROWS_AT_ONCE]) for i in starts])
        for layer in self.layers:
            signal = layer.activate(signal @ layer.weight.T + layer.bias)
        return signal

    def predict(self, obs: ArrayLike) -> Floats:
        """Actions of shape (n, outputs); for argmax the index, the lowest one on a tie."""
        values = self.values(obs)
        # argmax would turn a gap in the observations into a valid-looking category.
        return np.where(
            np.isnan(values).any(axis=1, keepdims=True), np.nan, self.squash.apply(values)
        )

    def without_limit(self) -> "Actor":
        """The network's own output, before its clip or squash. It has no meaning on the grid."""
        last = self.layers[-1]
        layers = (*self.layers[:-1], Layer.of(last.weight, last.bias))
        outputs = Signature.plain(self.input_count, last.width).outputs
        return Actor(layers, Squash(), Signature(self.signature.inputs, outputs))
