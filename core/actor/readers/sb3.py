"""Stable-Baselines3 zips: DDPG, TD3, SAC, PPO, A2C and DQN, acting deterministically."""

import json
from base64 import b64decode
from typing import Any

import numpy as np

from core.actor.chain import Chain, smooth_layer
from core.actor.options import ACTIVATIONS, SMOOTH, Options
from core.actor.readers.graph import unsupported
from core.actor.readers.normalizer import normalizer_beside
from core.actor.readers.state_dict import group_parts, is_linear, leftover
from core.actor.readers.tensors import TorchArchive, load_saved
from core.actor.signature import Range
from core.actor.source import Reading, Source
from core.errors import InputError
from core.pickles import Record, numpy_array, read_pickle

_FAMILIES = {
    "stable_baselines3.td3.policies.TD3Policy": "TD3",
    "stable_baselines3.sac.policies.SACPolicy": "SAC",
    "stable_baselines3.dqn.policies.DQNPolicy": "DQN",
    "stable_baselines3.common.policies.ActorCriticPolicy": "PPO",
}
_TRAINING_PARTS = (
    *("actor_target.", "critic.", "critic_target.", "q_net_target.", "actor.log_std"),
    *("log_std", "value_net.", "mlp_extractor.value_net."),
)
_UNDERSTOOD_KEYWORDS = {
    *("activation_fn", "clip_mean", "features_extractor_class", "squash_output", "use_sde"),
    # These leave the deterministic action alone, or show in the weights.
    *("net_arch", "n_critics", "ortho_init", "log_std_init", "full_std", "use_expln"),
    *("optimizer_class", "optimizer_kwargs", "share_features_extractor", "normalize_images"),
}
_FLATTEN = "stable_baselines3.common.torch_layers.FlattenExtractor"


def read(source: Source, options: Options) -> Reading:
    archive = TorchArchive(source.archive(), "policy.pth")
    data = json.loads(archive.read("data"))
    policy = _entry(data, "policy_class").name
    if policy not in _FAMILIES:
        home = data["policy_class"].get("__module__")
        named = f"a class from {home}" if policy.startswith("cloudpickle") else policy
        raise InputError(
            f"The policy is {named}, whose forward is unknown. Voltleaf reads the MlpPolicy of "
            "DDPG, TD3, SAC, PPO, A2C and DQN; export others as ONNX."
        )
    family = _FAMILIES[policy]
    keywords = _checked(_entry(data, "policy_kwargs") or {})
    low, high = _box(_entry(data, "observation_space"), "observation")
    tensors = load_saved(Source("policy.pth", archive.read("policy.pth")))
    layers = _Layers(tensors, keywords, "Tanh" if family == "PPO" else "ReLU")
    chain = _policy(family, layers, Chain.start(low.size), keywords, _entry(data, "action_space"))
    if layers.parts:
        raise leftover(list(layers.parts))
    sign = _sign_of_normalizer(source, data, family, low, high)
    silent = {"normalizer": sign} if sign else {}
    return Reading(chain, silent, whole=True, input_ranges=tuple(map(_finite, low, high)))


def _entry(data: dict[str, Any], key: str) -> Any:
    """The pickled value where there is one; the readable copy beside it is rounded."""
    value = data.get(key)
    if isinstance(value, dict) and ":serialized:" in value:
        return read_pickle(b64decode(value[":serialized:"]))
    return value


def _checked(keywords: dict[str, Any]) -> dict[str, Any]:
    for key in keywords.keys() - _UNDERSTOOD_KEYWORDS:
        if keywords[key] not in (None, {}):
            raise unsupported(f"the policy_kwargs entry {key}")
    extractor = keywords.get("features_extractor_class")
    if extractor is not None and extractor.name != _FLATTEN:
        raise unsupported("a custom features extractor (features_extractor_class)")
    return keywords


def _space_kind(space: Record) -> str:
    known = space.name.startswith(("gym.spaces.", "gymnasium.spaces."))
    return space.name.rpartition(".")[2] if known else space.name


def _box(space: Record, what: str) -> tuple[Any, Any]:
    if _space_kind(space) != "Box":
        raise unsupported(f"a {_space_kind(space)} {what} space")
    low, high = numpy_array(space.state["low"]), numpy_array(space.state["high"])
    if low.ndim == 3 and low.dtype == np.uint8:
        raise unsupported("images as observations")
    return low.astype(np.float64).ravel(), high.astype(np.float64).ravel()


def _finite(low: float, high: float) -> Range | None:
    """Environments also write float32's largest number to mean no bound."""
    return (float(low), float(high)) if max(abs(low), abs(high)) < 1e38 else None


class _Layers:
    """The policy's tensors. Each is taken once, so that any left over can be refused."""

    def __init__(self, tensors: dict[str, Any], keywords: dict[str, Any], default: str) -> None:
        self.parts = group_parts(
            {key: value for key, value in tensors.items() if not key.startswith(_TRAINING_PARTS)}
        )
        self.activation = keywords.get("activation_fn", Record(f"torch.nn.modules.{default}"))

    def dense(self, chain: Chain, name: str) -> Chain:
        part = self.parts.pop(name, {})
        if not is_linear(part):
            raise unsupported(f"a layout of its own, with no dense layer at {name}")
        return chain.linear(part["weight"], part.get("bias"))

    def mlp(self, chain: Chain, prefix: str, activate_last: bool) -> Chain:
        index = 0
        while f"{prefix}.{index}" in self.parts:
            chain = self.dense(chain, f"{prefix}.{index}")
            if activate_last or f"{prefix}.{index + 2}" in self.parts:
                chain = self.activate(chain, f"{prefix}.{index + 1}")
            index += 2
        if index == 0 and not activate_last:
            raise unsupported(f"a layout of its own, with no dense layer at {prefix}.0")
        return chain

    def activate(self, chain: Chain, place: str) -> Chain:
        maker, arguments, keywords = self.activation, (), {}
        if maker.name == "functools.partial":
            maker, arguments, keywords, _ = maker.state
        if not maker.name.startswith("torch.nn.modules."):
            raise unsupported("an activation_fn that is custom code, such as a lambda")
        name = maker.name.rpartition(".")[2]
        keywords = {key: value for key, value in (keywords or {}).items() if key != "inplace"}
        match name, [*arguments, *keywords]:
            case "LeakyReLU", ["negative_slope"]:
                return chain.activate(leak=numpy_array(keywords["negative_slope"]))
            case "LeakyReLU", [float(slope)]:
                return chain.activate(leak=slope)
            case "ReLU" | "ReLU6" | "Hardtanh" | "LeakyReLU", []:
                return chain.activate(*ACTIVATIONS[name.lower().replace("leaky", "leaky_")])
            case "PReLU", _:
                return chain.activate(leak=self.parts.pop(place)["weight"])
            case "Identity", _:
                return chain
        raise (
            smooth_layer(name) if name.lower() in SMOOTH else unsupported(f"the activation {name}")
        )


def _policy(
    family: str, layers: _Layers, chain: Chain, keywords: dict[str, Any], actions: Record
) -> Chain:
    if family == "DQN":
        return layers.mlp(chain, "q_net.q_net", activate_last=False).argmax()
    if family == "TD3":
        chain = layers.mlp(chain, "actor.mu", activate_last=False)
    elif family == "SAC":
        chain = layers.mlp(chain, "actor.latent_pi", activate_last=True)
        limit = numpy_array(keywords.get("clip_mean", 2.0))
        if keywords.get("use_sde") and limit > 0:
            chain = layers.dense(chain, "actor.mu.0").activate(-limit, limit)
        else:
            chain = layers.dense(chain, "actor.mu")
    else:
        chain = layers.mlp(chain, "mlp_extractor.shared_net", activate_last=True)  # before 1.8
        chain = layers.mlp(chain, "mlp_extractor.policy_net", activate_last=True)
        chain = layers.dense(chain, "action_net")
        if _space_kind(actions) == "Discrete":
            return chain.argmax()
    low, high = _box(actions, "action")
    if family == "PPO" and not keywords.get("squash_output"):
        return chain.activate(low, high)
    return chain.tanh().unscale(low, high)


def _sign_of_normalizer(
    source: Source, data: dict[str, Any], family: str, low: Any, high: Any
) -> str | None:
    if name := normalizer_beside(source):
        return f"{name} lies beside it"
    # Off-policy algorithms fill _last_original_obs with or without VecNormalize.
    if family == "PPO" and data.get("_last_original_obs") is not None:
        return "it was trained inside VecNormalize"
    last, raw = (
        None if data.get(key) is None else numpy_array(_entry(data, key)).reshape(-1, low.size)
        for key in ("_last_obs", "_last_original_obs")
    )
    if last is None:
        return None
    if not np.allclose(last, np.clip(last, low, high), rtol=1e-6, atol=0):
        return "its last observation lies outside the observation space, as after VecNormalize"
    if raw is not None and _is_standardised(last, raw):
        return "its last observation differs from the original one, as after VecNormalize"
    return None


def _is_standardised(last: Any, raw: Any) -> bool:
    """Without VecNormalize, `raw` is one step before `last`: of its type, and no voltage leaps."""
    voltages = np.abs(raw - 1) <= 0.2
    leaps = voltages.mean() > 0.5 and (np.abs(last - 1)[voltages] > 0.5).any()
    return bool(leaps or last.dtype != raw.dtype)
