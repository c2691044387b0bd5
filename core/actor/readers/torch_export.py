"""`torch.export` archives (.pt2): a graph in JSON, and raw tensors."""

import json
from typing import Any

from core.actor.options import Options
from core.actor.readers import graph
from core.actor.readers.aten import Operators
from core.actor.readers.graph import Signal, unsupported
from core.actor.readers.tensors import TorchArchive, load_saved, strided, to_array
from core.actor.source import Reading, Source
from core.errors import InputError

_KINDS = {4: "Int", 5: "Long", 6: "Half", 7: "Float", 8: "Double", 13: "BFloat16"}
_STORED = {
    "parameter": "parameter_name",
    "buffer": "buffer_name",
    "tensor_constant": "tensor_constant_name",
}
_PLAIN = {"as_int", "as_ints", "as_float", "as_floats", "as_bool", "as_string"}
_PLACEMENT = {"as_none", "as_device", "as_layout", "as_memory_format"}


def read(source: Source, options: Options) -> Reading:
    zipped = source.archive()
    if not any(name.endswith("/model_weights_config.json") for name in zipped.namelist()):
        raise InputError(
            "This .pt2 is compiled, or from a torch that laid it out differently. Save it with "
            "torch.export.save in a current torch, or export it as ONNX."
        )
    archive = TorchArchive(zipped, "archive_format")
    module = json.loads(archive.read("models/model.json"))["graph_module"]
    body, specs = module["graph"], module["signature"]
    for spec in specs["output_specs"]:
        if "user_output" not in spec:
            raise unsupported(f"state that changes with each call ({next(iter(spec))})")
    graph.check_one_output(len(body["outputs"]))
    values, batch = _inputs(archive, specs["input_specs"], body["tensor_values"])
    operators = Operators(batch)
    for node in body["nodes"]:
        if not node["target"].startswith("torch.ops.aten."):
            raise unsupported(f"the operation {node['target']}")
        op = node["target"].split(".")[3]
        if op == "_assert_tensor_metadata":
            continue
        first, *rest = node["inputs"]
        keywords = {each["name"]: _value(each["arg"], values) for each in rest}
        value = operators.call(op, [_value(first["arg"], values)], keywords)
        ((kind, output),) = node["outputs"][0].items()
        if kind == "as_tensors":
            values.update(zip((each["name"] for each in output), value, strict=True))
        else:
            values[output.get("name") or output["as_name"]] = value
    return Reading(graph.result(operators.current([_value(o, values) for o in body["outputs"]])))


def _inputs(archive: TorchArchive, specs: list[Any], shapes: Any) -> tuple[dict[str, Any], int]:
    """The stored tensors and the observation by name, and the size of the example batch."""
    stored = {
        name: (f"data/{folder}/{entry['path_name']}", entry)
        for folder in ("weights", "constants")
        for name, entry in json.loads(archive.read(f"data/{folder}/model_{folder}_config.json"))[
            "config"
        ].items()
    }
    values: dict[str, Any] = {}
    observations = []
    for spec in specs:
        ((kind, fields),) = spec.items()
        if kind in _STORED:
            values[fields["arg"]["name"]] = _tensor(archive, *stored[fields[_STORED[kind]]])
        elif kind == "user_input" and "as_tensor" in fields["arg"]:
            observations.append(fields["arg"]["as_tensor"]["name"])
        elif kind != "constant_input":  # such as deterministic=True, already built into the graph
            raise unsupported(f"an input of the kind {kind}")
    graph.check_one_input(observations)
    shape = [size.get("as_int") for size in shapes[observations[0]]["sizes"]]
    batch = 1
    if len(shape) > 1:
        batch, shape[0] = shape[0] or 1, 1
    values[observations[0]] = Signal.start(shape)
    return values, batch


def _tensor(archive: TorchArchive, member: str, entry: dict[str, Any]) -> Any:
    if entry["use_pickle"]:
        return to_array(load_saved(Source(member, archive.read(member))))
    meta = entry["tensor_meta"]
    shape, strides = ([each["as_int"] for each in meta[key]] for key in ("sizes", "strides"))
    kind = _KINDS.get(meta["dtype"], f"number {meta['dtype']}")
    return strided(archive.read(member), kind, meta["storage_offset"]["as_int"], shape, strides)


def _value(argument: dict[str, Any], values: dict[str, Any]) -> Any:
    ((kind, content),) = argument.items()
    match kind:
        case "as_float":
            return float(content)  # infinities are written as text
        case "as_tensor":
            return values[content["name"]]
        case "as_tensors":
            return [values[each["name"]] for each in content]
        case "as_name":
            return values[content]
        case "as_sym_int":
            return _value(content, values)
        case "as_sym_ints":
            return [_value(each, values) for each in content]
        case "as_scalar_type":
            return content - 1  # this format counts types from 1, and torch from 0
    if kind in _PLAIN:
        return content
    if kind in _PLACEMENT:
        return None
    raise unsupported(f"an operation with an argument of the kind {kind.removeprefix('as_')}")
