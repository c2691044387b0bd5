"""Every actor file among the specimens gives its library's answers, or is refused by name."""

import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from core.actor.load import load_actor
from core.errors import InputError, MissingOptions
from tests.conftest import SPECIMENS

SUFFIXES = {".onnx", ".zip", ".bin", ".pt", ".pth", ".pt2", ".safetensors", ".cleanrl_model"}
FILES = sorted(str(p.relative_to(SPECIMENS)) for p in SPECIMENS.rglob("*") if p.suffix in SUFFIXES)
PLAIN = {"activation": "relu", "squash": "none"}
# By a part of the file's name: the options that it needs, or the words of its refusal.
OPTIONS = {
    "harl-ddpg_actor.bin": {"action_range": [(-1.5, 2)]},
    "attacker-ddpg_actor.bin": {"action_range": (-1.5, 1.5)},
    "_pi_net_mu.pt": {"squash": "none"},
    "sb3_sac_vecnorm": {"normalizer": SPECIMENS / "actors/sb3_sac_vecnorm.vecnormalize.pkl"},
    "sequential_state_dict": PLAIN,
    "sequential_weights": PLAIN,
    "ph_ddpg_a": PLAIN,
}
REFUSALS = {
    "tanh": r"smooth hidden layer \(Tanh\)",
    "ppo_MountainCar": r"smooth hidden layer \(Tanh\)",
    "custom_forward": "forward method of __main__.Actor is unknown",
    "_critic": "a critic",
    "_actor_target": "target network",
    "_rb.bin": "a replay buffer",
    "monotone": "tensors b, c, q, z are not part of a stack",
}


def look_up(table, name):
    return next((value for part, value in table.items() if part in name), None)


def expected_of(path, inputs):
    """The library's own answers: from the expected file, or else from ONNX's evaluator."""
    table = path.with_suffix(".expected.csv")
    if path.parent.parent.name == "voltage_duel":  # phase 1 only tests the actors of phase 0
        table = path.parents[3] / table.name
    if table.exists():
        rows = np.loadtxt(table, delimiter=",", skiprows=1)
        return rows[:, :inputs], rows[:, inputs:]
    model = onnx.load(path)
    obs = np.random.default_rng(0).uniform(0.8, 1.2, (64, inputs)).astype(np.float32)
    if path.name == "controller_5_20.onnx":  # no runtime takes its Gemm on four dimensions
        weights = {t.name: onnx.numpy_helper.to_array(t) for t in model.graph.initializer}
        signal = obs - weights[model.graph.node[0].input[1]].ravel()
        for node in model.graph.node[1:]:
            parts = [weights[name] for name in node.input[1:]]
            signal = signal @ parts[0].T + parts[1] if parts else np.maximum(signal, 0)
        return obs, signal
    return obs, ReferenceEvaluator(model).run(None, {"obs": obs})[0]


@pytest.mark.parametrize("name", FILES)
def test_specimen_matches_its_library_or_is_refused(specimens, name):
    path, options = specimens / name, look_up(OPTIONS, name) or {}
    if refusal := look_up(REFUSALS, name):
        with pytest.raises(InputError, match=refusal):
            load_actor(path)
        return
    if options:
        with pytest.raises(MissingOptions) as asked:
            load_actor(path)
        assert set(options) <= set(asked.value.options)
    actor = load_actor(path, **options)
    obs, actions = expected_of(path, actor.input_count)
    np.testing.assert_allclose(actor.predict(obs), actions, atol=2e-5, rtol=2e-5)


def test_published_actor_brings_its_own_ranges(specimens):
    signature = load_actor(specimens / "public/sb3_zoo/ddpg_MountainCarContinuous.zip").signature
    box = np.float32([[-1.2, 0.6], [-0.07, 0.07]]).tolist()
    assert [list(each.range) for each in signature.inputs] == box
    assert {each.kind for each in signature.inputs} == {"unknown"}
    assert signature.outputs[0].range == (-1, 1)


def test_ieee13_step_is_limited_and_keeps_its_own_sign(specimens):
    path = specimens / "public/voltage_control/ieee13_1ph_ddpg_a0.pth"
    actor = load_actor(path, **PLAIN, unit="Mvar", sign="absorbs", mode="step", step_limit=0.3)
    obs, raw = expected_of(path, 1)
    np.testing.assert_allclose(actor.predict(obs), np.clip(raw, -0.3, 0.3), atol=2e-5)
    assert actor.predict([0.979]) < 0 < actor.predict([0.981])


def test_harl_extract_takes_its_range_from_its_companion(specimens):
    actor = load_actor(specimens / "actors/harl-sac_actor_bin_pi_net_mu.pt", squash="tanh")
    assert actor.digest == load_actor(specimens / "actors/harl-sac_actor.bin").digest


def test_vecnormalize_is_suspected_even_without_its_file(specimens, tmp_path):
    path = shutil.copy(specimens / "actors/sb3_sac_vecnorm.zip", tmp_path / "model.zip")
    with pytest.raises(MissingOptions, match="outside the observation space"):
        load_actor(path)


def test_no_format_imports_torch(specimens):
    script = (
        "import contextlib, pathlib, sys, core\n"
        "for path in pathlib.Path(sys.argv[1]).iterdir():\n"
        "    with contextlib.suppress(core.InputError): core.load_actor(path)\n"
        "print([name for name in ('torch', 'stable_baselines3') if name in sys.modules])"
    )
    command = [sys.executable, "-c", script, specimens / "actors"]
    assert subprocess.check_output(command, text=True).strip() == "[]"
