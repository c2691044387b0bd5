"""Folds a network's steps, one at a time, into the layers and squash of an `Actor`."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from core.actor.network import Actor, Layer, Squash
from core.arrays import Floats
from core.errors import InputError
from core.limits import check_parameters


class Mismatch(InputError):
    """A step does not fit the number of values before it."""


def smooth_layer(name: str) -> InputError:
    return InputError(
        f"The actor has a smooth hidden layer ({name}), so no exact tree exists. "
        "Train it with ReLU or LeakyReLU."
    )


@dataclass(frozen=True, eq=False)
class Chain:
    """The function so far: finished `layers`, then `tail`, then an affine map not yet placed.

    That map is `pending` @ x + `shift`, or elementwise where `pending` is a vector. Every step
    returns a new chain, so a graph's side branches cannot disturb its main line.
    """

    layers: tuple[Layer, ...]
    pending: Floats
    shift: Floats
    tail: Literal["", "Tanh", "Sigmoid", "Softmax", "argmax"] = ""
    parameters: int = 0

    @classmethod
    def start(cls, inputs: int) -> Self:
        check_parameters(inputs)
        return cls((), np.ones(inputs), np.zeros(inputs))

    @classmethod
    def of(cls, actor: Actor) -> "Chain":
        """A chain that finishes as exactly this actor."""
        chain = cls.start(actor.input_count)._with_layers(actor.layers)
        if actor.squash.kind == "tanh":
            return chain.tanh().affine(actor.squash.scale, actor.squash.offset)
        return chain.argmax() if actor.squash.kind == "argmax" else chain

    @property
    def width(self) -> int:
        return len(self.shift)

    @property
    def input_count(self) -> int:
        return (self.layers[0].weight if self.layers else self.pending).shape[-1]

    def linear(self, weight: ArrayLike, bias: ArrayLike | None = None) -> "Chain":
        self._require_no_tail()
        shape = np.shape(weight)
        if len(shape) != 2 or shape[1] != self.width:
            raise Mismatch(
                f"A layer with weights of shape {shape} follows {self.width} values, so this is "
                "not one stack of layers. Export the actor alone, as ONNX."
            )
        parameters = self.parameters + shape[0] * max(self.pending.shape[-1], shape[1])
        check_parameters(parameters)
        matrix = np.asarray(weight, dtype=np.float64)
        folded = matrix @ self.pending if self.pending.ndim == 2 else matrix * self.pending
        chain = replace(self, pending=folded, shift=matrix @ self.shift, parameters=parameters)
        return chain if bias is None else chain.affine(1.0, bias)

    def affine(self, scale: ArrayLike, shift: ArrayLike = 0.0) -> "Chain":
        """Multiply by `scale` and add `shift`, elementwise."""
        if self.tail in ("Softmax", "argmax"):
            self._require_no_tail()
        scale, shift = self._each(scale), self._each(shift)
        return replace(self, pending=(self.pending.T * scale).T, shift=self.shift * scale + shift)

    def standardize(self, mean: ArrayLike, variance: ArrayLike, epsilon: float) -> "Chain":
        spread = np.sqrt(self._each(variance) + epsilon)
        return self.affine(1.0, -self._each(mean)).affine(1 / spread)

    def unscale(self, low: ArrayLike, high: ArrayLike) -> "Chain":
        """Map [-1, 1] to [low, high]."""
        low, high = self._each(low), self._each(high)
        return self.affine((high - low) / 2, (high + low) / 2)

    def activate(
        self, low: ArrayLike = 0.0, high: ArrayLike = np.inf, leak: ArrayLike = 0.0
    ) -> "Chain":
        """Apply `Layer`'s activation; the defaults are a ReLU."""
        low, high, leak = self._each(low), self._each(high), self._each(leak)
        if self.tail in ("Tanh", "Sigmoid") and not leak.any():
            return self._clip_before_tanh(low, high)
        self._require_no_tail()
        *before, last = self._placed()
        both = np.maximum(last.low, low), np.minimum(last.high, high)
        if self.pending.ndim == 2 or not self.layers:
            last = Layer.of(last.weight, last.bias, low, high, leak)
        elif not (leak.any() or last.leak.any()) and (both[0] < both[1]).all():
            last = Layer.of(last.weight, last.bias, *both)  # two clips in a row are one
        else:
            own = self._as_matrix()
            return own._with_layers(
                (*self.layers, Layer.of(own.pending, own.shift, low, high, leak))
            )
        return self._with_layers((*before, last))

    def tanh(self) -> "Chain":
        self._require_no_tail()
        return replace(self._with_layers(self._placed()), tail="Tanh")

    def sigmoid(self) -> "Chain":
        return replace(self.affine(0.5).tanh().affine(0.5, 0.5), tail="Sigmoid")

    def softmax(self) -> "Chain":
        """Only `argmax` may follow, for which it changes nothing."""
        if self.tail != "Softmax":
            self._require_no_tail()
        return replace(self, tail="Softmax")

    def argmax(self) -> "Chain":
        self.softmax()  # refuses any other tail
        if self.width < 2:
            raise InputError("argmax needs two or more outputs to choose from; this actor has one.")
        return replace(self._with_layers(self._placed()), tail="argmax")

    def then(self, other: "Chain") -> "Chain":
        """This chain, followed by `other`."""
        chain = self
        for layer in other.layers:
            chain = chain.linear(layer.weight, layer.bias)
            chain = chain.activate(layer.low, layer.high, layer.leak)
        if other.pending.ndim == 2:
            chain = chain.linear(other.pending, other.shift)
        else:
            chain = chain.affine(other.pending, other.shift)
        return replace(chain, tail=other.tail)

    def finish(self) -> Actor:
        if self.tail == "Softmax":
            raise smooth_layer(self.tail)
        if self.tail == "argmax":
            return Actor.of(*self.layers, squash=Squash("argmax"))
        if not self.tail:
            return Actor.of(*self._placed())
        # tanh is odd, so a negative scale moves inside it.
        inner = self._with_layers(self.layers).affine(np.sign(self.pending))
        squash = Squash("tanh", tuple(np.abs(self.pending).tolist()), tuple(self.shift.tolist()))
        return Actor.of(*inner._placed(), squash=squash)

    def _each(self, values: ArrayLike) -> Floats:
        if np.shape(values) not in ((), (1,), (self.width,)):
            raise Mismatch(
                f"Values of shape {np.shape(values)} are applied to a layer of {self.width}, so "
                "the file's parts do not belong together. Save the actor again."
            )
        return np.broadcast_to(np.asarray(values, dtype=np.float64), self.width)

    def _require_no_tail(self) -> None:
        if self.tail == "argmax":
            raise InputError("The network goes on computing after argmax; export it up to there.")
        if self.tail:
            raise smooth_layer(self.tail)

    def _with_layers(self, layers: tuple[Layer, ...]) -> "Chain":
        width = layers[-1].width
        return Chain(layers, np.ones(width), np.zeros(width), "", self.parameters)

    def _as_matrix(self) -> "Chain":
        if self.pending.ndim == 2:
            return self
        parameters = self.parameters + self.width**2
        check_parameters(parameters)
        return replace(self, pending=np.diag(self.pending), parameters=parameters)

    def _placed(self) -> tuple[Layer, ...]:
        """The layers with the pending map inside the last one if it fits, or else after it."""
        if self.layers and self.pending.ndim == 1:
            last, scale, shift = self.layers[-1], self.pending, self.shift
            if (scale == 1).all() and not shift.any():
                return self.layers
            if ((scale > 0) | ((scale < 0) & (last.leak == 0))).all():
                low, high = np.sort([last.low * scale + shift, last.high * scale + shift], axis=0)
                weight, bias = last.weight * scale[:, None], last.bias * scale + shift
                return (*self.layers[:-1], Layer.of(weight, bias, low, high, last.leak))
        return (*self.layers, Layer.of(self._as_matrix().pending, self.shift))

    def _clip_before_tanh(self, low: Floats, high: Floats) -> "Chain":
        """tanh is monotone, so a clip after it is a clip before it."""
        ends = np.sort((np.array([low, high]) - self.shift) / self.pending, axis=0)
        reached = ~(np.abs(ends) >= 1 - 1e-14)  # a clip at tanh's own limits never acts
        inner = np.where(reached, np.arctanh(np.where(reached, ends, 0)), np.copysign(np.inf, ends))
        if (inner == [[-np.inf], [np.inf]]).all():
            return self
        if (inner[0] >= inner[1]).any():
            raise InputError("A clip lies wholly outside the range of the tanh before it.")
        return replace(self, layers=self._with_layers(self.layers).activate(*inner).layers)
