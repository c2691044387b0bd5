"""ONNX from torch, Keras, MATLAB and Voltleaf itself."""

from functools import reduce
from math import prod
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from core.actor.chain import Chain
from core.actor.options import SMOOTH, Options
from core.actor.readers import graph
from core.actor.readers.graph import Signal, arithmetic, constant, rearrange, unsupported
from core.actor.source import Reading, Source
from core.actor.writer import stored_actor, stored_signature
from core.errors import InputError
from core.limits import check_parameters

# The attributes that are understood. Any other one is refused, since it may change the result.
_ATTRIBUTES = {
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), "broadcast"),
    **dict.fromkeys(("Flatten", "Softmax", "LogSoftmax", "Gather", "Concat"), "axis"),
    **dict.fromkeys(("Squeeze", "Unsqueeze"), "axes"),
    "ArgMax": "axis keepdims select_last_index",
    "BatchNormalization": "epsilon momentum spatial is_test training_mode",
    "Cast": "to saturate round_mode",
    "CastLike": "saturate round_mode",
    "Clip": "min max",
    "Constant": "value value_float value_floats value_int value_ints",
    "ConstantOfShape": "value",
    "Conv": "auto_pad dilations group kernel_shape pads strides",
    "Dropout": "ratio seed is_test",
    "Gemm": "alpha beta transA transB broadcast",
    "HardSigmoid": "alpha beta",
    "LeakyRelu": "alpha",
    "Reshape": "allowzero",
    "ReduceLogSumExp": "axes keepdims noop_with_empty_axes",
    "Shape": "start end",
    "Slice": "starts ends axes",
    "Split": "axis split num_outputs",
    "Transpose": "perm",
}
_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)


def read(source: Source, options: Options) -> Reading:
    model = onnx.load_model_from_string(source.data)
    graph.check_steps(len(model.graph.node))
    for tensor in model.graph.initializer:
        check_parameters(*tensor.dims)
    check_parameters(sum(prod(tensor.dims) for tensor in model.graph.initializer))
    run = _Run(model, source)
    signature = stored_signature(model)
    own = signature and stored_actor(model.graph, run.values)
    if own:
        return Reading(Chain.of(own), signature=signature)
    action = _action_output(model.graph)
    reading = Reading(run.output(action), signature=signature)
    if len(model.graph.output) > 1 and _is_sb3_action(model.graph, action):
        option = {"": "squash", "Tanh": "action_range"}.get(reading.chain.tail)
        if option:
            return reading.asking(option, "Stable-Baselines3 limits the action outside the network")
    return reading


def _action_output(body: onnx.GraphProto) -> str:
    """Of several outputs, the one named as the action, or that of a Stable-Baselines3 policy."""
    names = [each.name for each in body.output]
    chosen = [name for name in names if name.lower() in ("act", "action", "actions")]
    chosen = chosen or [name for name in names[:1] if _is_sb3_action(body, name)]
    if len(chosen) != 1:
        graph.check_one_output(len(names))
    return (chosen or names)[0]


def _is_sb3_action(body: onnx.GraphProto, output: str) -> bool:
    sources = (name for node in _nodes_behind(body, output) for name in node.input)
    return any(name.endswith("action_net.weight") for name in sources)


def _nodes_behind(body: onnx.GraphProto, output: str) -> list[onnx.NodeProto]:
    needed, nodes = {output}, []
    for node in reversed(body.node):
        if needed.intersection(node.output):
            needed.update(filter(None, node.input))
            nodes.append(node)
    return nodes[::-1]


class _Run:
    def __init__(self, model: onnx.ModelProto, source: Source) -> None:
        self.graph, self.source = model.graph, source
        self.opset = next(o.version for o in model.opset_import if o.domain in ("", "ai.onnx"))
        self.overridden = {(function.domain, function.name) for function in model.functions}
        self.companions: dict[str, bytes | None] = {}
        self.values: dict[str, Any] = {t.name: self.array(t) for t in model.graph.initializer}
        self.batch = 1
        self.log_totals: dict[Signal, tuple[Signal, int]] = {}

    def array(self, tensor: TensorProto) -> Any:
        check_parameters(*tensor.dims)
        if tensor.data_location == TensorProto.EXTERNAL:
            raw = self.external({entry.key: entry.value for entry in tensor.external_data})
            tensor = TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=raw)
        array = numpy_helper.to_array(tensor)
        return array if array.dtype.kind in "iub" else array.astype(np.float64)

    def external(self, entries: dict[str, str]) -> bytes:
        name = entries["location"]
        own = (f"{self.source.stem}.bin", f"{self.source.stem}.weights")
        if not (name.endswith((".data", "_data")) or name in own):
            raise InputError(
                f"The weights are said to lie in {name!r}, which is not this actor's data file. "
                "Export the actor as a single file."
            )
        if name not in self.companions:
            self.companions[name] = self.source.companion(name)
        data = self.companions[name]
        if data is None:
            raise InputError(
                f"The weights lie in a second file, {name}. Put it beside this one, or upload both."
            )
        start = int(entries.get("offset", 0))
        return data[start : start + int(entries.get("length", len(data)))]

    def output(self, action: str) -> Chain:
        inputs = [each for each in self.graph.input if each.name not in self.values]
        graph.check_one_input([each.name for each in inputs])
        self.values[inputs[0].name] = self.observation(inputs[0].type.tensor_type)
        budget = graph.Budget()
        for node in _nodes_behind(self.graph, action):
            budget.spend(value := self.apply(node))
            parts = value if isinstance(value, list) else [value]
            for name, part in zip(node.output, parts, strict=False):
                if name in self.values:
                    raise ValueError(f"{name} is assigned twice")
                self.values[name] = part
        return graph.result(self.values[action])

    def observation(self, declared: Any) -> Signal:
        if declared.elem_type not in (*_FLOATS, TensorProto.FLOAT16):
            raise unsupported(f"an input of type {TensorProto.DataType.Name(declared.elem_type)}")
        shape = [dim.dim_value for dim in declared.shape.dim]
        if len(shape) > 1:
            self.batch, shape[0] = shape[0] or 1, 1
        if not shape or min(shape) < 1:
            raise InputError("The graph does not say how many inputs it has; export it again.")
        return Signal.start(shape)

    def apply(self, node: onnx.NodeProto) -> Any:
        op = node.op_type
        if node.domain not in ("", "ai.onnx") or (node.domain, op) in self.overridden:
            raise unsupported(f"the custom operation {node.domain}.{op}")
        if op == "BatchNormalization" and len(node.output) > 1:  # how old opsets say training
            raise graph.in_training_mode(op)
        inputs = [self.values[name] if name else None for name in node.input]
        if op.lower() in SMOOTH and isinstance(inputs[0], Signal):
            return graph.smooth(op, inputs[0])
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        for name in attributes.keys() - _ATTRIBUTES.get(op, "").split():
            raise unsupported(f"the operation {op} with the attribute {name}")
        if op == "Split":
            sizes, axis = [*inputs[1:], attributes.get("split")][0], attributes.get("axis", 0)
            if sizes is None:
                return graph.chunk(inputs[0], len(node.output), axis)
            return graph.split(inputs[0], sizes, axis)
        for family in (self.log_softmax, self.layer, self.layout, self.constant_part):
            if (value := family(op, inputs, attributes)) is not None:
                return value
        raise unsupported(f"the operation {op}" + (f" with {attributes}" if attributes else ""))

    def log_softmax(self, op: str, inputs: list[Any], attributes: dict[str, Any]) -> Any:
        """x - logsumexp(x), as torch's Categorical spells it."""
        match op, inputs:
            case "ReduceLogSumExp", [Signal() as x, *given] if attributes.get("keepdims", 1):
                (axis,) = given[0] if given else attributes["axes"]
                total = x.refused(unsupported(f"the operation {op}"))
                total = Signal(total.chain, np.zeros(x.shape).sum(axis, keepdims=True).shape)
                self.log_totals[total] = (x, axis)
                return total
            case "Sub", [x, Signal() as total] if self.log_totals.get(total, [None])[0] is x:
                return graph.across(Chain.softmax, *self.log_totals[total])
        return None

    def layer(self, op: str, inputs: list[Any], attributes: dict[str, Any]) -> Any:
        get = attributes.get
        match op, inputs:
            case "Div", [left, _] if not _is_real(left):
                return None  # sizes, which `constant_part` divides
            case "Add" | "Sub" | "Mul" | "Div", [left, right]:
                return arithmetic(op.lower(), left, right)
            case "Sum" | "Max" | "Min", _:
                name = "add" if op == "Sum" else op.lower()
                return reduce(lambda left, right: arithmetic(name, left, right), inputs)
            case _, [x, *exponent] if op.lower() in graph.CURVED and _is_real(x):
                return graph.curved(op, x, *exponent)
            case "Neg", [x]:
                return arithmetic("mul", x, -1)
            case "MatMul", [left, right]:
                return graph.matmul(left, right)
            case "Gemm", [left, right, *bias]:
                left = rearrange(left, np.transpose) if get("transA") else left
                right = rearrange(right, np.transpose) if get("transB") else right
                product = arithmetic("mul", graph.matmul(left, right), get("alpha", 1.0))
                if not bias or bias[0] is None:
                    return product
                return arithmetic("add", product, arithmetic("mul", bias[0], get("beta", 1.0)))
            case "Conv", [x, kernel, *bias]:
                return _dense_convolution(x, constant(kernel), bias, attributes)
            case "Relu", [x]:
                return graph.clip(x, 0.0)
            case "LeakyRelu", [x]:
                return graph.leaky_relu(x, get("alpha", 0.01))
            case "PRelu", [x, slope]:
                return graph.leaky_relu(x, graph.per_channel(x, slope) if self.opset < 7 else slope)
            case "Clip", [x, *limits]:
                return graph.clip(x, *(limits or (get("min"), get("max"))))
            case "HardSigmoid", [x]:
                scaled = arithmetic("mul", x, get("alpha", 0.2))
                return graph.clip(arithmetic("add", scaled, get("beta", 0.5)), 0.0, 1.0)
            case "BatchNormalization" | "Dropout", _ if self.in_training(op, inputs, attributes):
                raise graph.in_training_mode(op)
            case "BatchNormalization", [x, weight, bias, mean, variance]:
                return graph.batch_norm(x, weight, bias, mean, variance, get("epsilon", 1e-5))
            case "Identity" | "Dropout", [x, *_]:
                return x
            case "Softmax" | "LogSoftmax", [x]:
                return graph.across(Chain.softmax, x, get("axis", -1 if self.opset >= 13 else 1))
            case "ArgMax", [x] if not get("select_last_index"):
                chosen = graph.across(Chain.argmax, x, get("axis", 0))
                return chosen if get("keepdims", 1) else Signal(chosen.chain, chosen.shape[1:])
            case "Cast", [Signal(chain=chain) as x]:
                is_index = isinstance(chain, Chain) and chain.tail == "argmax"
                whole = is_index and get("to") in (TensorProto.INT32, TensorProto.INT64)
                return x if whole or get("to") in _FLOATS else None
        return None

    def in_training(self, op: str, inputs: list[Any], attributes: dict[str, Any]) -> bool:
        if self.opset < 7:
            return not attributes.get("is_test")
        if op == "Dropout":
            return len(inputs) > 2 and inputs[2] is not None and bool(constant(inputs[2]))
        return bool(attributes.get("training_mode"))

    def layout(self, op: str, inputs: list[Any], attributes: dict[str, Any]) -> Any:
        get = attributes.get
        match op, inputs:
            case "Flatten", [x]:
                return graph.reshape(x, (prod(x.shape[: get("axis", 1)]), -1))
            case "Reshape", [x, shape]:
                keep = not get("allowzero")
                sizes = [x.shape[i] if keep and not n else n for i, n in enumerate(constant(shape))]
                return graph.reshape(x, sizes, self.batch)
            case "Squeeze" | "Unsqueeze", [x, *given]:
                axes = constant(given[0]).ravel().tolist() if given else get("axes")
                move: Any = np.squeeze if op == "Squeeze" else np.expand_dims
                return rearrange(x, lambda array: move(array, axes and tuple(axes)))
            case "Transpose", [x]:
                return rearrange(x, lambda array: array.transpose(get("perm")))
            case "Expand", [x, shape]:
                return graph.expand(x, constant(shape), self.batch)
            case "Gather", [x, picks]:
                axis = get("axis", 0)
                check_parameters(prod(x.shape) // x.shape[axis], constant(picks).size)
                return rearrange(x, lambda array: np.take(array, picks, axis))
            case "Slice", [x, *parts]:
                parts = parts or [np.array(get(key)) for key in ("starts", "ends")] + [get("axes")]
                return rearrange(x, lambda array: array[_slices(array.ndim, *parts)])
        return None

    def constant_part(self, op: str, inputs: list[Any], attributes: dict[str, Any]) -> Any:
        match op, inputs:
            case "Shape", [x]:
                sizes = x.shape[attributes.get("start") : attributes.get("end")]
                return np.array(sizes, dtype=np.int64)
            case _ if any(isinstance(value, Signal) for value in inputs[:1]):
                return None
            case "Div", [left, right] if constant(right).size == 1 and (left * right >= 0).all():
                return left // right.item()
            case "Constant", []:
                (value,) = attributes.values()
                return self.array(value) if isinstance(value, TensorProto) else np.array(value)
            case "ConstantOfShape", [shape]:
                check_parameters(*shape)
                fill = self.array(attributes["value"]).item() if attributes else 0.0
                return np.broadcast_to(fill, tuple(shape))
            case "Cast", [x]:
                cast = x.astype(helper.tensor_dtype_to_np_dtype(attributes["to"]))
                return cast if cast.dtype.kind in "iub" else cast.astype(np.float64)
            case "CastLike", [x, Signal(chain=Chain(tail=tail))] if tail != "argmax":
                return x.astype(np.float64)
            case "Concat", _:
                check_parameters(sum(constant(part).size for part in inputs))
                return np.concatenate(inputs, attributes["axis"])
        return None


def _is_real(value: Any) -> bool:
    return isinstance(value, Signal) or value.dtype.kind == "f"


def _dense_convolution(x: Any, kernel: Any, bias: list[Any], attributes: dict[str, Any]) -> Signal:
    """MATLAB writes a dense layer as a convolution whose kernel covers the whole input."""
    plain = (
        attributes.get("group", 1) == 1
        and attributes.get("auto_pad", b"NOTSET") in (b"NOTSET", b"VALID")
        and not any(attributes.get("pads", ()))
        and set(attributes.get("dilations", ())) <= {1}
    )
    if not plain or x.shape != (1, *kernel.shape[1:]):
        raise unsupported("a convolution (Conv)")
    product = graph.dense(graph.reshape(x, (1, -1)), kernel.reshape(len(kernel), -1), *bias)
    return graph.reshape(product, (1, -1, *[1] * (kernel.ndim - 2)))


def _slices(rank: int, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> tuple:
    slices = [slice(None)] * rank
    for i, (start, end) in enumerate(zip(constant(starts), constant(ends), strict=True)):
        if steps is not None and steps[i] < 1:
            raise unsupported("a backward Slice")
        slices[i if axes is None else axes[i]] = slice(start, end, 1 if steps is None else steps[i])
    return tuple(slices)
