"""Zips written by the real Stable-Baselines3, against its own `predict`."""

from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from stable_baselines3.td3.policies import TD3Policy
from torch import nn

from core.actor.load import load_actor, read_actor
from core.errors import InputError, MissingOptions
from tests.actor.test_torch_files import GRAPHS

pytestmark = pytest.mark.filterwarnings("ignore")
OBS = np.random.default_rng(0).uniform(-2, 2, (200, 3)).astype(np.float32)
SENSORS = Box(np.float32([-2.123456789, -2, -np.inf]), np.float32([2, 3, np.inf]))
TWO_DEVICES = Box(np.float32([-1.5, 0.123456789]), np.float32([2, 0.7]))
RELU = {"activation_fn": nn.ReLU}


class Feeder(gymnasium.Env):
    def __init__(self, actions=TWO_DEVICES, sensors=SENSORS):
        self.action_space, self.observation_space = actions, sensors

    def reset(self, seed=None, options=None):
        return OBS[0], {}

    def step(self, action):
        return OBS[1], 0.0, False, False, {}


def make(algorithm, env=None, policy="MlpPolicy", sde=False, **policy_kwargs):
    extra = {} if algorithm in (PPO, A2C) else {"buffer_size": 10}
    extra |= {"use_sde": True} if sde else {}
    keywords = {"net_arch": [6, 6], **policy_kwargs}
    model = algorithm(policy, env or Feeder(), policy_kwargs=keywords, seed=0, **extra)
    for parameter in model.policy.parameters():
        parameter.data.normal_(0, 0.6)
    return model


def zipped(model, folder, name="model.zip"):
    model.save(folder / name)
    return folder / name


def assert_same(actor, model, seen=OBS):
    expected = model.predict(seen, deterministic=True)[0].reshape(len(OBS), -1)
    assert expected.std(axis=0).max() > 1e-3
    np.testing.assert_allclose(actor.predict(OBS), expected, atol=2e-5)


@pytest.mark.parametrize(
    ("algorithm", "actions", "keywords"),
    [
        (DDPG, TWO_DEVICES, {}),
        (TD3, TWO_DEVICES, {"activation_fn": nn.LeakyReLU, "net_arch": {"pi": [5] * 6, "qf": [4]}}),
        (TD3, TWO_DEVICES, {"activation_fn": partial(nn.LeakyReLU, negative_slope=0.3)}),
        (SAC, TWO_DEVICES, {"activation_fn": nn.PReLU}),
        (SAC, TWO_DEVICES, {"sde": True}),
        (SAC, TWO_DEVICES, {"sde": True, "clip_mean": 0.5, "activation_fn": nn.ReLU6}),
        (SAC, TWO_DEVICES, {"sde": True, "clip_mean": 0}),
        (PPO, TWO_DEVICES, RELU | {"optimizer_class": torch.optim.SGD}),
        (PPO, TWO_DEVICES, RELU | {"sde": True, "squash_output": True}),
        (PPO, TWO_DEVICES, {"net_arch": []}),
        (PPO, Discrete(4), RELU),
        (A2C, TWO_DEVICES, {"activation_fn": nn.Hardtanh, "sde": True}),
        (DQN, Discrete(4), {"features_extractor_class": FlattenExtractor}),
    ],
)
def test_policy_acts_as_the_library_does(tmp_path, algorithm, actions, keywords):
    model = make(algorithm, Feeder(actions), **keywords)
    assert_same(load_actor(zipped(model, tmp_path)), model)


def test_signature_holds_the_exact_spaces(tmp_path):
    signature = load_actor(zipped(make(TD3), tmp_path)).signature
    assert [each.range for each in signature.inputs] == [(SENSORS.low[0], 2), (-2, 3), None]
    assert signature.outputs[1].range == (TWO_DEVICES.low[1], TWO_DEVICES.high[1])
    chooser = load_actor(zipped(make(DQN, Feeder(Discrete(4))), tmp_path))
    assert len(chooser.signature.categories) == 4


class Deterministic(nn.Module):
    def __init__(self, actor):
        super().__init__()
        self.actor = actor

    def forward(self, obs):
        return self.actor(obs, deterministic=True)


@pytest.mark.parametrize("form", ["onnx", "traced"])
@pytest.mark.parametrize("sde", [False, True])
def test_exported_sac_actor_is_read_past_its_noise_branch(form, sde):
    model = make(SAC, sde=sde)
    data = GRAPHS[form](Deterministic(model.actor).eval())
    ranges = np.transpose([TWO_DEVICES.low, TWO_DEVICES.high])
    assert_same(read_actor(data, "actor", action_range=ranges), model)


@pytest.mark.parametrize(
    ("actions", "keywords", "asked"),
    [
        (TWO_DEVICES, {}, {"squash": "clip"}),
        (TWO_DEVICES, {"sde": True, "squash_output": True}, {}),
        (Discrete(4), {}, None),
    ],
)
def test_exported_ppo_policy_gives_its_action(actions, keywords, asked):
    model = make(PPO, Feeder(actions), **RELU, **keywords)
    data, options = GRAPHS["onnx"](Deterministic(model.policy).eval()), {}
    if asked is not None:
        options = asked | {"action_range": np.transpose([actions.low, actions.high])}
        with pytest.raises(MissingOptions) as missing:
            read_actor(data, "ppo.onnx")
        assert missing.value.options == tuple(options)
    assert_same(read_actor(data, "ppo.onnx", **options), model)


class Scaling(FlattenExtractor):
    def forward(self, observations):
        return 2 * observations


class OwnPolicy(TD3Policy):
    pass


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (lambda: make(PPO), r"smooth hidden layer \(Tanh"),
        (lambda: make(SAC, activation_fn=nn.ELU), r"smooth hidden layer \(ELU"),
        (lambda: make(SAC, activation_fn=lambda: nn.LeakyReLU(0.3)), "activation_fn"),
        (lambda: make(SAC, features_extractor_class=Scaling), "features extractor"),
        (lambda: make(TD3, policy=OwnPolicy), "forward is unknown"),
        (lambda: make(PPO, Feeder(MultiDiscrete([2, 2])), **RELU), "MultiDiscrete action"),
        (lambda: make(TD3, Feeder(sensors=Discrete(3))), "Discrete observation"),
        (lambda: make(TD3, Feeder(sensors=Dict(v=SENSORS)), "MultiInputPolicy"), "MultiInput"),
    ],
)
def test_what_is_not_understood_is_named(tmp_path, model, words):
    with pytest.raises(InputError, match=words):
        load_actor(zipped(model(), tmp_path))


def test_unknown_policy_keyword_is_named(tmp_path):
    model = make(TD3)
    model.policy_kwargs["input_gain"] = 2
    with pytest.raises(InputError, match="input_gain"):
        load_actor(zipped(model, tmp_path))


@pytest.mark.parametrize(
    "option", [{"activation": "leaky_relu"}, {"squash": "clip"}, {"action_range": (-1, 1)}]
)
def test_options_cannot_overrule_the_zip(tmp_path, option):
    with pytest.raises(InputError, match="but the file holds"):
        load_actor(zipped(make(TD3), tmp_path), **option)


def normalised_feeder(**keywords):
    env = VecNormalize(DummyVecEnv([Feeder]), clip_obs=1.5, epsilon=0.01, **keywords)
    if env.norm_obs:
        env.obs_rms.update(OBS * 0.5 + 0.3)
    return env


@pytest.mark.parametrize(
    ("name", "companion"),
    [
        ("model.zip", "vec_normalize.pkl"),
        ("rl_model_100_steps.zip", "rl_model_vecnormalize_100_steps.pkl"),
        ("Feeder-v0.zip", "Feeder-v0/vecnormalize.pkl"),
    ],
)
@pytest.mark.parametrize("norm_obs", [True, False])
def test_vecnormalize_beside_the_zip_is_asked_about_then_applied(
    tmp_path, name, companion, norm_obs
):
    env = normalised_feeder(norm_obs=norm_obs)
    model = make(SAC, env)
    path = zipped(model, tmp_path, name)
    (tmp_path / companion).parent.mkdir(exist_ok=True)
    env.save(tmp_path / companion)
    with pytest.raises(MissingOptions, match="--normalizer") as asked:
        load_actor(path)
    assert asked.value.options == ("normalizer",)
    assert_same(load_actor(path, normalizer=tmp_path / companion), model, env.normalize_obs(OBS))
    assert_same(load_actor(path, normalizer="none"), model)


@pytest.mark.parametrize(("dtype", "centre"), [(np.float32, 1), (np.float64, 0)])
def test_off_policy_zip_shows_vecnormalize_by_its_last_observations(tmp_path, dtype, centre):
    class Grid(Feeder):
        def reset(self, seed=None, options=None):
            return centre + OBS[0] / 40, {}

        def step(self, action):
            return centre + OBS[1] / 40, 0.0, False, False, {}

    env = DummyVecEnv([lambda: Grid(sensors=Box(-np.inf, np.inf, (3,), dtype))])
    model = make(TD3, env).learn(3)
    assert_same(load_actor(zipped(model, tmp_path)), model)
    with pytest.raises(MissingOptions, match="as after VecNormalize"):
        load_actor(zipped(make(TD3, VecNormalize(env)).learn(3), tmp_path))


def test_shared_layers_from_before_version_1_8_come_first(tmp_path):
    model = make(PPO, **RELU)
    state = {
        key.replace("policy_net.0", "shared_net.0").replace("policy_net.2", "policy_net.0"): value
        for key, value in model.policy.state_dict().items()
    }
    model.policy.state_dict = lambda: state
    assert_same(load_actor(zipped(model, tmp_path)), model)


def test_another_zips_normalizer_is_no_sign(tmp_path):
    model = make(SAC)
    zipped(model, tmp_path, "other.zip")
    normalised_feeder().save(tmp_path / "other.vecnormalize.pkl")
    assert_same(load_actor(zipped(model, tmp_path)), model)


def test_upload_names_its_normalizer_among_its_companions_only(tmp_path):
    env = normalised_feeder()
    model = make(A2C, env, **RELU).learn(5)
    data = zipped(model, tmp_path).read_bytes()
    env.save(path := tmp_path / "stats.pkl")
    with pytest.raises(MissingOptions, match="trained inside VecNormalize"):
        read_actor(data, "model.zip")
    with pytest.raises(InputError, match="did not come with"):
        read_actor(data, "model.zip", normalizer=str(path))
    actor = read_actor(data, "model.zip", companions={"s": path.read_bytes()}, normalizer="s")
    assert_same(actor, model, env.normalize_obs(OBS))


def test_replay_buffer_and_critic_are_refused_by_name(tmp_path):
    model = make(SAC)
    model.save_replay_buffer(tmp_path / "saved.pkl")
    with pytest.raises(InputError, match="a replay buffer"):
        load_actor(tmp_path / "saved.pkl")
    torch.save(model.critic.state_dict(), tmp_path / "saved.pt")
    with pytest.raises(InputError, match="a critic"):
        load_actor(tmp_path / "saved.pt")


def test_bare_policy_weights_need_their_options(tmp_path):
    model = make(SAC)
    ranges = np.transpose([TWO_DEVICES.low, TWO_DEVICES.high])
    options = {"activation": "relu", "squash": "tanh", "action_range": ranges}
    assert_same(load_actor(model.policy.state_dict(), **options), model)
    chooser = make(DQN, Feeder(Discrete(4)))
    assert_same(
        load_actor(chooser.policy.state_dict(), activation="relu", squash="argmax"), chooser
    )
    with pytest.raises(InputError, match="log_std"):  # gSDE's clip has no weights
        load_actor(make(SAC, sde=True).policy.state_dict(), **options)
