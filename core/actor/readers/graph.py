"""The operations that ONNX, TorchScript and torch.export graphs have in common.

A graph is run on one symbolic observation. Each value in it is a constant or a `Signal`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any

import numpy as np

from core.actor.chain import Chain, Mismatch, smooth_layer
from core.errors import InputError
from core.limits import GRAPH_STEPS, check_parameters

Shape = tuple[int, ...]
_FLOAT32_MAX = float(np.finfo(np.float32).max)
_ARITHMETIC = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
}
CURVED: dict[str, Callable[..., Any]] = {
    "exp": np.exp,
    "log": np.log,
    "pow": np.power,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "reciprocal": np.reciprocal,
}


def unsupported(what: str) -> InputError:
    return InputError(
        f"The network uses {what}, which Voltleaf cannot turn into an exact tree. It reads one "
        "stack of dense layers with ReLU, LeakyReLU, PReLU or clips; export only that part."
    )


def in_training_mode(op: str) -> InputError:
    return InputError(f"The network was exported with {op} in training mode; call eval() first.")


def check_steps(count: int) -> None:
    if count > GRAPH_STEPS:
        raise InputError(f"The network has more than {GRAPH_STEPS:,} steps; open a smaller actor.")


@dataclass(frozen=True, eq=False)
class Signal:
    """A value that depends on the observation, its elements in row-major order.

    Where it has no exact form, `chain` is the refusal, which is raised only if the action needs
    this value: an exported SAC actor computes a log-std branch just to take its shape.
    """

    chain: Chain | InputError
    shape: Shape

    @classmethod
    def start(cls, shape: Sequence[int]) -> "Signal":
        check_parameters(*shape)
        return cls(Chain.start(prod(shape)), tuple(shape))

    @property
    def size(self) -> int:
        return prod(self.shape)

    def then(self, step: Callable[[Chain], Chain], shape: Shape | None = None) -> "Signal":
        shape = self.shape if shape is None else shape
        try:
            return Signal(step(self.chain) if isinstance(self.chain, Chain) else self.chain, shape)
        except InputError as refusal:
            return Signal(refusal, shape)

    def refused(self, refusal: InputError) -> "Signal":
        """Keep the first cause, which is the one that the user must fix."""
        return Signal(refusal, self.shape) if isinstance(self.chain, Chain) else self

    def spread(self, values: Any) -> Any:
        """A constant as one number per element."""
        array = constant(values)
        with _fitting():
            return np.broadcast_to(array, self.shape).ravel()


@contextmanager
def _fitting() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, IndexError) as error:
        raise Mismatch(f"The network's shapes do not fit ({error}); export it again.") from error


class Budget:
    """Bounds the steps of a graph and the memory that its values take, side branches included."""

    def __init__(self) -> None:
        self.steps = self.numbers = 0

    def spend(self, value: Any) -> None:
        self.steps += 1
        for piece in value if isinstance(value, list) else ():
            self.spend(piece)
        if isinstance(value, np.ndarray):
            self.numbers += value.size
        elif isinstance(value, Signal) and isinstance(chain := value.chain, Chain):
            self.numbers += chain.pending.size + sum(each.weight.size for each in chain.layers[-1:])
        check_steps(self.steps)
        check_parameters(self.numbers // 8)  # a layer's weights pass through a few steps


def result(value: Any) -> Chain:
    if isinstance(value, tuple | list):
        check_one_output(len(value))
        return result(value[0])
    if not isinstance(value, Signal):
        raise InputError("The network's output does not depend on its input; export it again.")
    if isinstance(value.chain, InputError):
        raise value.chain
    return value.chain


def check_one_output(count: int) -> None:
    if count != 1:
        raise InputError(
            f"The network has {count} separate outputs, and does not say which is the action. "
            "Export a module that returns only the deterministic action."
        )


def check_one_input(names: Sequence[str]) -> None:
    if len(names) != 1:
        raise InputError(
            f"The network takes {len(names)} separate inputs ({', '.join(names)}), as a critic or "
            "a recurrent policy does. Export an actor that takes one observation vector."
        )


def constant(value: Any) -> Any:
    if isinstance(value, Signal):
        raise unsupported("a branch, in which weights or limits depend on the input")
    if not isinstance(value, np.ndarray | np.generic | int | float):
        raise TypeError("a number is expected")
    return np.asarray(value)


def signal(value: Any) -> Signal:
    if not isinstance(value, Signal):
        raise unsupported("a layer that is not fed by the observation")
    return value


def arithmetic(op: str, left: Any, right: Any) -> Any:
    """Elementwise add, sub, mul, div, max or min."""
    signals = [value for value in (left, right) if isinstance(value, Signal)]
    shapes = [(v if isinstance(v, Signal) else constant(v)).shape for v in (left, right)]
    with _fitting():
        shape = np.broadcast_shapes(*shapes)
    check_parameters(*shape)
    if not signals:
        whole = op != "div" and all(constant(v).dtype.kind in "iu" for v in (left, right))
        return _ARITHMETIC[op](left, right, dtype=np.int64 if whole else np.float64)
    if len(signals) == 2:
        cause = next((s for s in signals if isinstance(s.chain, InputError)), signals[0])
        refusal = unsupported(f"a branch, such as a skip connection, joined by {op}")
        return Signal(cause.refused(refusal).chain, shape)
    x = rearrange(signals[0], lambda order: np.broadcast_to(order, shape))
    first = signals[0] is left
    other = x.spread(right if first else left).astype(np.float64)
    match op, first:
        case "add", _:
            return x.then(lambda chain: chain.affine(1.0, other))
        case "sub", True:
            return x.then(lambda chain: chain.affine(1.0, -other))
        case "sub", False:
            return x.then(lambda chain: chain.affine(-1.0, other))
        case "mul", _:
            return x.then(lambda chain: chain.affine(other))
        case "div", True:
            return x.then(lambda chain: chain.affine(1 / other))
        case "max" | "min", _:
            limits = (other.reshape(shape), None)
            return clip(x, *(limits if op == "max" else limits[::-1]))
    return x.refused(unsupported("a division by its input"))


def dense(value: Any, weight: Any, bias: Any = None) -> Signal:
    """value @ weight.T + bias."""
    x, matrix = signal(value), constant(weight)
    if x.shape[-1] != x.size or matrix.ndim != 2:
        raise Mismatch(str(unsupported(f"a product of shapes {x.shape} and {matrix.shape}")))
    product = x.then(lambda chain: chain.linear(matrix), (*x.shape[:-1], len(matrix)))
    return product if bias is None else arithmetic("add", product, bias)


def matmul(left: Any, right: Any) -> Signal:
    if isinstance(left, Signal):
        return dense(left, constant(right).T)
    return rearrange(dense(rearrange(right, np.transpose), left), np.transpose)


def clip(value: Any, low: Any = None, high: Any = None) -> Any:
    low, high = -np.inf if low is None else low, np.inf if high is None else high
    if not isinstance(value, Signal):
        return arithmetic("min", arithmetic("max", value, low), high)
    ends = np.array([value.spread(low), value.spread(high)], dtype=np.float64)
    ends[np.abs(ends) == _FLOAT32_MAX] *= np.inf  # how exporters spell "no limit"
    return value.then(lambda chain: chain.activate(*ends))


def leaky_relu(value: Any, slope: Any) -> Signal:
    leak = signal(value).spread(slope)
    return value.then(lambda chain: chain.activate(leak=leak))


def smooth(name: str, value: Any) -> Signal:
    if name.lower() in ("tanh", "sigmoid"):
        return signal(value).then(Chain.tanh if name.lower() == "tanh" else Chain.sigmoid)
    return signal(value).refused(smooth_layer(name))


def curved(name: str, value: Any, *exponent: Any) -> Any:
    """One of `CURVED`, which may be applied to stored values but not on the way to the action."""
    if isinstance(value, Signal):
        return value.refused(unsupported(f"the operation {name}"))
    powers = [constant(each).item() for each in exponent]
    return CURVED[name.lower()](constant(value).astype(np.float64), *powers)


def expand(value: Any, shape: Sequence[int], batch: int = 1) -> Any:
    sizes = [1 if size == -1 else size for size in _sizes(value, shape, batch)]
    with _fitting():
        full = np.broadcast_shapes(value.shape, tuple(sizes))
    check_parameters(*full)
    return rearrange(value, lambda array: np.broadcast_to(array, full))


def per_channel(value: Any, vector: Any) -> Any:
    """Shape a vector so that it runs along axis 1 of the value."""
    return constant(vector).reshape(-1, *[1] * (len(value.shape) - 2))


def batch_norm(value: Any, weight: Any, bias: Any, mean: Any, variance: Any, eps: float) -> Signal:
    x = signal(value)
    parts = (1.0 if weight is None else weight, 0.0 if bias is None else bias, mean, variance)
    scale, shift, centre, spread = (x.spread(per_channel(x, part)) for part in parts)
    return x.then(lambda chain: chain.standardize(centre, spread, eps).affine(scale, shift))


def across(step: Callable[[Chain], Chain], value: Any, axis: int | None) -> Signal:
    """Softmax or argmax, which must run over all of the values."""
    x = signal(value)
    if axis is not None and x.shape[axis] != x.size:
        raise unsupported(f"{step.__name__} over axis {axis} of the shape {x.shape}")
    return x.then(step, (1,) * len(x.shape) if step is Chain.argmax else x.shape)


def rearrange(value: Any, move: Callable[[Any], Any]) -> Any:
    """Reshape, transpose or slice, by seeing where `move` takes each element."""
    if not isinstance(value, Signal):
        return move(constant(value))
    with _fitting():
        order = np.asarray(move(np.arange(value.size).reshape(value.shape)))
    if np.array_equal(order.ravel(), np.arange(value.size)):
        return Signal(value.chain, order.shape)
    check_parameters(order.size, value.size)
    picks = order.reshape(-1, 1) == np.arange(value.size)
    return value.then(lambda chain: chain.linear(picks), order.shape)


def split(value: Any, sizes: Any, axis: int) -> list[Any]:
    """Pieces along an axis, of these sizes or all of one size."""
    length = value.shape[axis]
    cuts = np.cumsum(sizes)[:-1] if np.ndim(sizes) else range(sizes, length, sizes)
    if len(cuts) > 64:
        raise unsupported(f"a split into {len(cuts) + 1} pieces")
    pieces = np.split(np.arange(length), cuts)
    return [rearrange(value, partial(np.take, indices=each, axis=axis)) for each in pieces]


def chunk(value: Any, count: int, axis: int) -> list[Any]:
    return split(value, -(-value.shape[axis] // count), axis)


def reshape(value: Any, shape: Sequence[int], batch: int = 1) -> Any:
    sizes = _sizes(value, shape, batch)
    return rearrange(value, lambda array: array.reshape(sizes))


def _sizes(value: Any, shape: Sequence[int], batch: int) -> list[int]:
    """A shape for one observation; `batch` is the size of the exported example."""
    sizes = [int(size) for size in shape]
    if isinstance(value, Signal) and len(sizes) > 1 and sizes[0] == batch:
        sizes[0] = 1
    return sizes
