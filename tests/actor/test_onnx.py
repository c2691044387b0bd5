"""Graphs as Keras and MATLAB write them, against onnxruntime, and weights in a second file."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from core.actor.load import load_actor, read_actor
from core.errors import InputError, MissingOptions

RNG = np.random.default_rng(0)
OBS = RNG.uniform(-2, 2, (30, 3)).astype(np.float32)


def weights(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def model_of(*steps, shape=(1, 3), opset=13):
    """Each step is an op, its constant inputs and perhaps its attributes."""
    nodes, tensors = [], []
    for index, (op, *rest) in enumerate(steps):
        attributes = rest.pop() if rest and isinstance(rest[-1], dict) else {}
        own = [numpy_helper.from_array(each, f"c{index}_{i}") for i, each in enumerate(rest)]
        inputs = [f"x{index}", *(each.name for each in own)]
        nodes.append(helper.make_node(op, inputs, [f"x{index + 1}"], **attributes))
        tensors += own
    obs = helper.make_tensor_value_info("x0", TensorProto.FLOAT, shape)
    graph = helper.make_graph(
        nodes, "g", [obs], [onnx.ValueInfoProto(name=f"x{len(steps)}")], tensors
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", opset)])


def test_output_named_as_the_action_is_chosen_among_several():
    matrix = np.float32([[1, 2], [3, 4], [5, 6]])
    model = model_of(("MatMul", matrix), ("Sin",))
    model.graph.node[0].output[0] = model.graph.node[1].input[0] = "action"
    model.graph.output.append(onnx.ValueInfoProto(name="action"))
    actor = read_actor(model.SerializeToString(), "a.onnx")
    np.testing.assert_allclose(actor.predict(OBS), OBS @ matrix, atol=1e-5)


KERAS = [("MatMul", weights(3, 3)), ("Add", weights(3)), ("Relu",), ("MatMul", weights(3, 3))]
MATLAB = [
    *(("Sub", weights(1, 1, 1, 3)), ("Conv", weights(4, 1, 1, 3), weights(4))),
    *(("PRelu", weights(4, 1, 1)), ("Conv", weights(2, 4, 1, 1)), ("Relu",), ("Flatten",)),
]


@pytest.mark.parametrize(
    ("steps", "shape", "opset"),
    [
        (KERAS, (1, 3), 13),
        ([*KERAS, ("Clip", {"min": -0.5})], (1, 3), 9),
        ([*KERAS, ("HardSigmoid",)], (3,), 13),
        ([("Gemm", weights(3, 3), weights(1, 3), {"alpha": 2.0, "beta": -0.5})], (1, 3), 13),
        ([("Gather", np.array([2, 0, 1]), {"axis": 1}), *KERAS], (1, 3), 13),
        (MATLAB, (1, 1, 1, 3), 9),
    ],
)
def test_graph_agrees_with_onnxruntime(steps, shape, opset):
    data = model_of(*steps, shape=shape, opset=opset).SerializeToString()
    session = onnxruntime.InferenceSession(data)
    expected = [session.run(None, {"x0": row.reshape(shape)})[0].ravel() for row in OBS]
    np.testing.assert_allclose(read_actor(data, "a.onnx").predict(OBS), expected, atol=2e-5)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (("Sin",), "operation Sin"),
        (("Relu", {"threshold": 1.0}), "attribute threshold"),
        (("Relu", {"domain": "com.example"}), "custom operation"),
        (("ArgMax", {"axis": 1, "select_last_index": 1}), "select_last_index"),
        (("ArgMax", {"axis": 0}), "over axis 0"),
        (("Expand", np.array([10**6, 10**6, 3])), "too large"),
    ],
)
def test_what_is_not_understood_is_named(step, words):
    with pytest.raises(InputError, match=words):
        read_actor(model_of(*KERAS, step).SerializeToString(), "a.onnx")


def test_softmax_opens_only_as_a_choice():
    data = model_of(*KERAS, ("Softmax",)).SerializeToString()
    with pytest.raises(MissingOptions, match="Softmax"):
        read_actor(data, "a.onnx")
    logits = read_actor(model_of(*KERAS).SerializeToString(), "a.onnx").predict(OBS)
    assert (read_actor(data, "a", squash="argmax").predict(OBS)[:, 0] == logits.argmax(1)).all()


def test_bare_tanh_takes_an_action_range():
    data = model_of(*KERAS, ("Tanh",)).SerializeToString()
    scaled = read_actor(data, "a.onnx", action_range=(0, 4)).predict(OBS)
    np.testing.assert_allclose(scaled, 2 + 2 * read_actor(data, "a.onnx").predict(OBS))


@pytest.fixture
def split(tmp_path):
    """An actor with its weights in a second file."""
    (tmp_path / "own").mkdir()
    path = tmp_path / "own" / "a.onnx"
    keywords = {"save_as_external_data": True, "location": "a.onnx.data", "size_threshold": 0}
    onnx.save(model_of(*KERAS), path, **keywords)
    return path, path.with_name("a.onnx.data")


def test_second_file_is_found_on_disk_and_among_uploads(split):
    path, data = split
    digest = read_actor(model_of(*KERAS).SerializeToString(), "a.onnx").digest
    assert load_actor(path).digest == digest
    companions = {data.name: data.read_bytes()}
    assert read_actor(path.read_bytes(), path.name, companions=companions).digest == digest
    with pytest.raises(InputError, match=r"second file, a\.onnx\.data"):
        read_actor(path.read_bytes(), str(path))


@pytest.mark.parametrize("place", ["../b.data", "{outside}", "link.data", "notes.txt"])
def test_weights_elsewhere_are_not_read(split, place):
    path, data = split
    outside = data.rename(path.parent.parent / "b.data")
    path.with_name("link.data").symlink_to(outside)
    path.with_name("notes.txt").write_bytes(outside.read_bytes())
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = place.format(outside=outside)
    path.write_bytes(model.SerializeToString())
    with pytest.raises(InputError, match=r"not a file directly beside|is a link|not this actor's"):
        load_actor(path)
