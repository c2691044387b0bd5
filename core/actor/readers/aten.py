"""torch's operators, as TorchScript and torch.export both name them."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from math import prod
from typing import Any

import numpy as np

from core.actor.chain import Chain
from core.actor.options import SMOOTH
from core.actor.readers import graph
from core.actor.readers.graph import Signal, arithmetic, rearrange, unsupported

_FLOAT_TYPES = {6: np.float32, 7: np.float64}
_INDEX_TYPES = (3, 4)


class Operators:
    """Runs the operators of one graph, and follows what those ending in _ overwrite."""

    def __init__(self, batch: int = 1) -> None:
        self.batch = batch
        self.budget = graph.Budget()
        self.views: dict[Signal, list[Signal]] = {}
        self.overwritten: dict[Signal, Signal | None] = {}

    def call(self, op: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        name = op.removesuffix("_")
        first, *rest = map(self.current, arguments)
        keywords = {key: self.current(value) for key, value in keywords.items()}
        value = self._function(name, first, rest, keywords)(first, *rest, **keywords)
        self.budget.spend(value)
        if name != op and value is not first:
            if not isinstance(first, Signal):
                raise unsupported(f"{op} on stored values, which keeps state between calls")
            self.overwritten.update(dict.fromkeys(self.views.get(first, ())))
            self.overwritten[first] = value
        elif name in _VIEWS:
            views = value if isinstance(value, list) else [value]
            bases = first if isinstance(first, list) else [first] * len(views)
            for base, view in zip(bases, views, strict=True):
                if isinstance(base, Signal):
                    self.views[view] = self.views.setdefault(base, [base])
                    self.views[view].append(view)
        return value

    def current(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [
                self.current(item) if isinstance(item, Signal) else item for item in flat(value)
            ]
        while isinstance(value, Signal) and value in self.overwritten:
            value = self.overwritten[value]
            if value is None:
                raise unsupported("an in-place operation on a view of a value that is used again")
        return value

    def _function(self, name: str, first: Any, rest: list[Any], keywords: dict[str, Any]) -> Any:
        if name.replace("_", "") in SMOOTH and isinstance(first, Signal):
            return lambda x, *_, **__: graph.smooth(name, x)
        function = _VIEWS.get(name) or _OPERATORS.get(name)
        if function is None:
            raise unsupported(f"the operation {name}")
        if function in (_reshape, _expand):
            function = partial(function, batch=self.batch)
        try:
            signature(function).bind(first, *rest, **keywords)
        except TypeError:
            raise unsupported(
                f"the operation {name} with options ({', '.join(keywords)})"
            ) from None
        return function


def flat(items: Any) -> Any:
    if any(isinstance(item, list | tuple | dict) for item in items):
        raise unsupported("nested lists")
    return items


def _reshape(x: Any, size: Any = None, shape: Any = None, *, batch: int) -> Any:
    return graph.reshape(x, shape if size is None else size, batch)


def _flatten(x: Any, start_dim: int = 0, end_dim: int = -1) -> Any:
    return graph.reshape(x, (*x.shape[:start_dim], -1, *x.shape[end_dim:][1:]))


def _squeeze(x: Any, dim: Any = None) -> Any:
    axes = range(len(x.shape)) if dim is None else np.ravel(dim)
    return rearrange(x, lambda a: a.squeeze(tuple(axis for axis in axes if a.shape[axis] == 1)))


def _slice(x: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Any:
    return rearrange(x, lambda a: np.take(a, range(a.shape[dim])[start:end:step], dim))


def _convert(x: Any, *arguments: Any, **keywords: Any) -> Any:
    """Moving between devices and float types leaves the real function as it is."""
    if any(isinstance(each, Signal | np.ndarray) for each in arguments):
        raise unsupported("a conversion to another tensor's type")
    dtype = keywords.get("dtype", next((each for each in arguments if type(each) is int), None))
    is_index = isinstance(x, Signal) and isinstance(x.chain, Chain) and x.chain.tail == "argmax"
    if not (dtype is None or dtype in _FLOAT_TYPES or (is_index and dtype in _INDEX_TYPES)):
        raise unsupported("a conversion to whole numbers or to half precision")
    if isinstance(x, Signal):
        return Signal(x.chain, x.shape)
    return x if dtype is None else np.asarray(x, _FLOAT_TYPES[dtype])


def _evaluating(op: str, training: Any) -> None:
    if training:
        raise graph.in_training_mode(op)


def _dropout(x: Any, p: float, train: bool) -> Any:
    _evaluating("dropout", train and p)
    return x


def _batch_norm(
    x: Any,
    weight: Any,
    bias: Any,
    running_mean: Any,
    running_var: Any,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    cudnn_enabled: bool = False,
) -> Signal:
    _evaluating("batch_norm", training)
    return graph.batch_norm(x, weight, bias, running_mean, running_var, eps)


def _extreme(op: str, x: Any, other: Any) -> Any:
    if not isinstance(other, Signal | np.ndarray):
        raise unsupported(f"{op} along an axis")
    return arithmetic(op, x, other)


def _softmax(x: Any, dim: int, dtype: None = None, half_to_float: bool = False) -> Signal:
    return graph.across(Chain.softmax, x, dim)


def _argmax(x: Any, dim: int | None = None, keepdim: bool = False) -> Signal:
    return graph.across(Chain.argmax, x, dim)


def _times(x: Any, factor: Any) -> Any:
    return x if factor == 1 else arithmetic("mul", x, factor)


def _filled(number: float, x: Any, *placement: Any, **keywords: Any) -> Any:
    return np.full(x.shape, number)


def _sum(x: Any, dim: Any = None, keepdim: bool = False, dtype: None = None) -> Signal:
    """Only its shape is followed: a policy sums the log-probabilities beside its action."""
    axes = None if dim is None else tuple(np.ravel(dim))
    shape = np.zeros(x.shape).sum(axes, keepdims=keepdim).shape
    return Signal(graph.signal(x).refused(unsupported("the operation sum")).chain, shape)


def _expand(x: Any, size: Any, implicit: bool = False, *, batch: int) -> Any:
    return graph.expand(x, size, batch)


def _broadcast_tensors(tensors: list[Any]) -> list[Any]:
    shape = np.broadcast_shapes(*(each.shape for each in tensors))
    return [graph.expand(each, shape) for each in tensors]


def _addmm(x: Any, mat1: Any, mat2: Any, beta: Any = 1, alpha: Any = 1) -> Any:
    return arithmetic("add", _times(graph.matmul(mat1, mat2), alpha), _times(x, beta))


# These may share memory with their first argument. Parameters have torch's own names.
_VIEWS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("view", "reshape", "_unsafe_view"), _reshape),
    **dict.fromkeys(("detach", "alias", "contiguous"), lambda x, memory_format=None: x),
    "expand": _expand,
    "broadcast_tensors": _broadcast_tensors,
    "to": _convert,
    "cpu": _convert,
    "dropout": _dropout,
    "flatten": _flatten,
    "squeeze": _squeeze,
    "slice": _slice,
    "chunk": lambda x, chunks, dim=0: graph.chunk(x, chunks, dim),
    "split": lambda x, split_size, dim=0: graph.split(x, split_size, dim),
    "split_with_sizes": lambda x, split_sizes, dim=0: graph.split(x, split_sizes, dim),
    "unsqueeze": lambda x, dim: rearrange(x, lambda a: np.expand_dims(a, dim)),
    "select": lambda x, dim, index: rearrange(x, lambda a: np.take(a, int(index), dim)),
    "t": lambda x: rearrange(x, np.transpose),
    "numpy_T": lambda x: rearrange(x, np.transpose),
    "transpose": lambda x, dim0, dim1: rearrange(x, lambda a: a.swapaxes(dim0, dim1)),
    "permute": lambda x, dims: rearrange(x, lambda a: a.transpose(dims)),
}
_OPERATORS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("clone", "_to_copy", "lift_fresh_copy"), _convert),
    **dict.fromkeys(("clamp", "clip"), lambda x, min=None, max=None: graph.clip(x, min, max)),
    **dict.fromkeys(("softmax", "_softmax", "log_softmax", "_log_softmax"), _softmax),
    **dict.fromkeys(("max", "maximum"), lambda x, other: _extreme("max", x, other)),
    **dict.fromkeys(("min", "minimum"), lambda x, other: _extreme("min", x, other)),
    **dict.fromkeys(("batch_norm", "_native_batch_norm_legit_no_training"), _batch_norm),
    **dict.fromkeys(("size", "sym_size"), lambda x, dim=slice(None): x.shape[dim]),
    "dim": lambda x: len(x.shape),
    "numel": lambda x: prod(x.shape),
    "linear": lambda x, weight, bias=None: graph.dense(x, weight, bias),
    "matmul": lambda x, other: graph.matmul(x, other),
    "mm": lambda x, mat2: graph.matmul(x, mat2),
    "addmm": _addmm,
    "add": lambda x, other, alpha=1: arithmetic("add", x, _times(other, alpha)),
    "sub": lambda x, other, alpha=1: arithmetic("sub", x, _times(other, alpha)),
    "rsub": lambda x, other, alpha=1: arithmetic("sub", other, _times(x, alpha)),
    "mul": lambda x, other: arithmetic("mul", x, other),
    "div": lambda x, other: arithmetic("div", x, other),
    "neg": lambda x: arithmetic("mul", x, -1),
    "relu": lambda x: graph.clip(x, 0.0),
    "relu6": lambda x: graph.clip(x, 0.0, 6.0),
    "clamp_min": lambda x, min: graph.clip(x, min),
    "clamp_max": lambda x, max: graph.clip(x, None, max),
    "hardtanh": lambda x, min_val=-1.0, max_val=1.0: graph.clip(x, min_val, max_val),
    "hardsigmoid": lambda x: graph.clip(arithmetic("add", _times(x, 1 / 6), 0.5), 0.0, 1.0),
    "leaky_relu": lambda x, negative_slope=0.01: graph.leaky_relu(x, negative_slope),
    "prelu": lambda x, weight: graph.leaky_relu(x, graph.per_channel(x, weight)),
    "argmax": _argmax,
    "sum": _sum,
    **{name: partial(graph.curved, name) for name in graph.CURVED},
    "pow": lambda x, exponent: graph.curved("pow", x, exponent),
    "ones_like": partial(_filled, 1.0),
    "zeros_like": partial(_filled, 0.0),
}
