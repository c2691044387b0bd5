"""Writes an actor as ONNX in float64, with its signature as metadata, and reads that back."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from core.actor.network import Actor, Layer, Squash
from core.actor.signature import Signature

SIGNATURE_KEY = "voltleaf.signature"


def save_actor(actor: Actor, path: str | Path) -> None:
    Path(path).write_bytes(actor_bytes(actor))


def actor_bytes(actor: Actor) -> bytes:
    """The same actor always gives the same bytes, and they load to the same digest."""
    model = helper.make_model(
        _graph(actor),
        producer_name="voltleaf",
        ir_version=8,
        opset_imports=[helper.make_opsetid("", 17)],
    )
    helper.set_model_props(model, {SIGNATURE_KEY: json.dumps(actor.signature.to_dict())})
    return model.SerializeToString(deterministic=True)


def stored_signature(model: onnx.ModelProto) -> Signature | None:
    text = {entry.key: entry.value for entry in model.metadata_props}.get(SIGNATURE_KEY)
    return None if text is None else Signature.from_dict(json.loads(text))


def stored_actor(graph: onnx.GraphProto, tensors: dict[str, Any]) -> Actor | None:
    """The actor that gives exactly this graph, or None if anything else wrote or changed it."""
    layers: list[Layer] = []
    while f"{(prefix := f'layer{len(layers)}.')}weight" in tensors:
        parts = ("weight", "bias", "low", "high", "leak")
        found = {part: tensors[prefix + part] for part in parts if prefix + part in tensors}
        layers.append(Layer.of(**found))
    if not layers:
        return None
    squash = Squash("argmax" if any(node.op_type == "ArgMax" for node in graph.node) else "none")
    if "scale" in tensors and "offset" in tensors:
        squash = Squash("tanh", *(tuple(tensors[name].tolist()) for name in ("scale", "offset")))
    actor = Actor.of(*layers, squash=squash)
    return actor if _graph(actor) == graph else None


def _graph(actor: Actor) -> onnx.GraphProto:
    nodes: list[onnx.NodeProto] = []
    tensors: list[onnx.TensorProto] = []

    def node(op: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(op, inputs, [f"value{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def tensor(name: str, values: Any) -> str:
        tensors.append(numpy_helper.from_array(np.asarray(values, dtype=np.float64), name))
        return name

    signal = "obs"
    for index, layer in enumerate(actor.layers):
        name = f"layer{index}."
        weight, bias = tensor(name + "weight", layer.weight), tensor(name + "bias", layer.bias)
        signal = z = node("Gemm", signal, weight, bias, transB=1)
        if np.isfinite(layer.low).any() or layer.leak.any():
            signal = node("Max", signal, tensor(name + "low", layer.low))
        if np.isfinite(layer.high).any():
            signal = node("Min", signal, tensor(name + "high", layer.high))
        if layer.leak.any():
            below = node("Min", node("Sub", z, name + "low"), tensor(name + "zero", 0.0))
            signal = node("Add", signal, node("Mul", below, tensor(name + "leak", layer.leak)))
    action_type = onnx.TensorProto.DOUBLE
    if actor.squash.kind == "tanh":
        scaled = node("Mul", node("Tanh", signal), tensor("scale", actor.squash.scale))
        node("Add", scaled, tensor("offset", actor.squash.offset))
    elif actor.squash.kind == "argmax":
        node("ArgMax", signal, axis=1)
        action_type = onnx.TensorProto.INT64
    nodes[-1].output[0] = "act"
    obs = helper.make_tensor_value_info("obs", onnx.TensorProto.DOUBLE, ["n", actor.input_count])
    act = helper.make_tensor_value_info("act", action_type, ["n", actor.output_count])
    return helper.make_graph(nodes, "actor", [obs], [act], tensors)
