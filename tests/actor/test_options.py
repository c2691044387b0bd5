"""Stated options add to a file, and never overrule it. The writer keeps all of the result."""

from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest

from core.actor.chain import Chain
from core.actor.load import load_actor, read_actor
from core.actor.network import Actor, Layer
from core.actor.signature import Input, Meaning
from core.actor.writer import actor_bytes, save_actor
from core.errors import InputError, MissingOptions
from tests.nets import random_actor

OBS = np.random.default_rng(0).uniform(0.8, 1.2, (300, 2))
MIXED = Layer.of(
    np.random.default_rng(1).normal(size=(4, 2)) * 9,
    [1, -2, 3, 0],
    low=[-np.inf, 0.1, -1, 0],
    high=[0.3, np.inf, 1, np.inf],
    leak=[0.5, -0.2, 0, 2],
)


def reopened(actor, **options):
    return read_actor(actor_bytes(actor), "actor.onnx", **options)


@pytest.mark.parametrize(
    "actor",
    [
        *(random_actor([2, 5, 5, 3], output=kind) for kind in ("plain", "clip", "tanh", "argmax")),
        random_actor([2, 5, 1], leak=0.1, cap=0.7),
        Actor.of(MIXED),
        Actor.of(Layer.of(np.eye(2) / 3), Layer.of(np.eye(2) / 7, 0.1), MIXED),
    ],
)
def test_written_actor_runs_in_onnxruntime_and_loads_unchanged(actor, tmp_path):
    inputs = (Input("V4", "Süd <4>", "voltage", "p.u.", (0.9, 1.1)), Input("obs_1"))
    meaning = Meaning("Mvar", "absorbs", "step", 0.3, (-1.5, 1.5))
    actor = replace(actor, signature=replace(actor.signature, inputs=inputs, meaning=meaning))
    save_actor(actor, path := tmp_path / "actor.onnx")
    onnx.checker.check_model(path, full_check=True)
    (answer,) = onnxruntime.InferenceSession(path).run(None, {"obs": OBS})
    np.testing.assert_allclose(answer, actor.predict(OBS), atol=1e-12)
    again = load_actor(path)
    assert (again.digest, again.signature) == (actor.digest, actor.signature)
    assert actor_bytes(again) == path.read_bytes()


def test_own_file_that_another_tool_changed_is_read_by_its_graph():
    actor = random_actor([2, 5, 1])
    model = onnx.load_from_string(actor_bytes(actor))
    model.graph.node[-1].output[0] = "z"
    model.graph.node.append(onnx.helper.make_node("Neg", ["z"], ["act"]))
    changed = read_actor(model.SerializeToString(), "a.onnx")
    np.testing.assert_allclose(changed.predict(OBS), -actor.predict(OBS))


@pytest.mark.parametrize(
    ("options", "function"),
    [
        ({"squash": "tanh", "action_range": (-1, 3)}, lambda z: 1 + 2 * np.tanh(z)),
        ({"squash": "clip", "action_range": [(0, 1), (-1, 0)]}, lambda z: z.clip([0, -1], [1, 0])),
        ({"squash": "none", "action_range": (-0.1, 0.1)}, lambda z: z),
        ({"squash": "argmax"}, lambda z: z.argmax(1, keepdims=True)),
        ({"step_limit": 0.2, "sign": "absorbs"}, lambda z: z.clip(-0.2, 0.2)),
        (
            {"squash": "tanh", "action_range": (-1, 2), "step_limit": 0.4},
            lambda z: (0.5 + 1.5 * np.tanh(z)).clip(-0.4, 0.4),
        ),
    ],
)
def test_options_add_to_a_plain_output_once(options, function):
    plain = random_actor([2, 8, 2])
    actor = reopened(plain, activation="relu", **options)
    np.testing.assert_allclose(actor.predict(OBS), function(plain.predict(OBS)), atol=1e-12)
    again = load_actor(actor, **options)
    assert (again.digest, again.signature) == (actor.digest, actor.signature)


def test_signals_and_meaning_are_named():
    names = {"input_names": ["V4", "Q"], "input_kinds": ["voltage", "other"], "output_names": "dQ"}
    actor = reopened(random_actor([2, 4, 1]), **names, unit="Mvar", step_limit=0.3, device_limit=2)
    assert actor.signature.names == ["V4", "Q", "dQ"]
    assert [each.kind for each in actor.signature.inputs] == ["voltage", "other"]
    assert actor.signature.meaning == Meaning("Mvar", None, "step", 0.3, (-2, 2))
    assert actor.signature.outputs[0].range == (-0.3, 0.3)


@pytest.mark.parametrize(
    ("options", "missing"),
    [({"squash": "tanh"}, ("action_range",)), ({"action_range": (-1, 1)}, ("squash",))],
)
def test_half_an_output_is_asked_about(options, missing):
    with pytest.raises(MissingOptions) as asked:
        reopened(random_actor([2, 4, 1]), **options)
    assert asked.value.options == missing


@pytest.mark.parametrize(
    ("output", "options", "words"),
    [
        ("tanh", {"squash": "none"}, "--squash.*but the file holds"),
        ("tanh", {"action_range": (-1, 1)}, "--action-range.*but the file holds"),
        ("clip", {"squash": "tanh", "action_range": (-1, 1)}, "--squash"),
        ("argmax", {"step_limit": 1}, "categories"),
        ("plain", {"activation": "leaky_relu"}, "--activation"),
        ("plain", {"activation": "tanh"}, "smooth"),
        ("plain", {"activation": "rlu"}, "choose relu"),
        ("plain", {"squash": "clip", "action_range": (1, -1)}, "lower limit first"),
        ("plain", {"squash": "clip", "action_range": "wide"}, "finite numbers"),
        ("plain", {"mode": "setpoint", "step_limit": 1}, "is for steps"),
        ("plain", {"input_names": ["V4"]}, "give 2"),
        ("plain", {"normalizer": b"text"}, "not a VecNormalize"),
    ],
)
def test_wrong_options_are_errors(output, options, words):
    with pytest.raises(InputError, match=words):
        reopened(random_actor([2, 4, 2], output=output), **options)


@pytest.mark.parametrize("seed", range(60))
def test_folding_keeps_the_function_of_any_order_of_steps(seed):
    rng = np.random.default_rng(seed)
    chain, x = Chain.start(2), OBS
    for step in [*rng.integers(4, size=6), *([4, 1, 5, 1] if seed % 2 else [])]:
        a, b = rng.normal(size=(2, chain.width))
        if step == 0:
            weight = rng.normal(size=(3, chain.width))
            chain, x = chain.linear(weight), x @ weight.T
        elif step == 1:
            chain, x = chain.affine(a, b), a * x + b
        elif step == 2:
            chain, x = chain.activate(b, np.inf, a), np.where(x > b, x, b + a * (x - b))
        elif step == 4:
            chain, x = chain.tanh(), np.tanh(x)
        else:
            low, high = (x[0] - abs(a), x[0] + abs(b)) if step == 5 else (b, b + abs(a))
            chain, x = chain.activate(low, high), x.clip(low, high)
    np.testing.assert_allclose(chain.finish().predict(OBS), x, atol=1e-10)
