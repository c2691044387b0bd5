"""Whole torch modules, live or pickled: `nn.Sequential`, hARL and Spinning Up.

A module's `forward` is code, which is never run. So only classes whose `forward` is known are read.
"""

import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from core.actor.chain import Chain, smooth_layer
from core.actor.options import SMOOTH, Options
from core.actor.readers.graph import check_steps, unsupported
from core.actor.readers.state_dict import read_state_dict
from core.actor.readers.tensors import to_array
from core.actor.source import Reading, Source, not_the_actor
from core.errors import InputError
from core.pickles import Record

_NO_RANGE = {"action_range": "hARL keeps it in the actuator's space, not in the brain dump"}
_CONTINUOUS = 1


class Module:
    """One view of a live module and of its pickled record."""

    def __init__(self, module: Any) -> None:
        if isinstance(module, Record):
            self.path, self.fields = module.name, module.state
        else:
            self.path = f"{type(module).__module__}.{type(module).__qualname__}"
            self.fields = vars(module)
        for hook in ("_forward_hooks", "_forward_pre_hooks", "forward", "_call_impl", "act"):
            if self.fields.get(hook):
                raise InputError(
                    f"{self.path} has hooks or a replaced forward ({hook}), which may change its "
                    "output in any way. Remove them, or export the actor as ONNX."
                )

    @property
    def torch_class(self) -> str:
        """The name in `torch.nn`, or nothing for any other class, subclasses included."""
        return self.path.rpartition(".")[2] if self.path.startswith("torch.nn.modules.") else ""

    def get(self, name: str) -> Any:
        groups = (self.fields.get(group, {}) for group in ("_parameters", "_buffers", "_modules"))
        return next((group[name] for group in (self.fields, *groups) if name in group), None)

    def child(self, name: str) -> "Module":
        return Module(self.fields["_modules"][name])

    def array(self, name: str, absent: float | None = None) -> Any:
        value = self.get(name)
        return absent if value is None and absent is not None else to_array(value)

    def stack(self, *children: str) -> Chain:
        """These children in order, which with the known side parts must be all that there is."""
        side_parts = {"log_std_layer"}
        for name in self.fields["_modules"].keys() - {*children, *side_parts}:
            raise _unknown_forward(f"{self.path} with the extra part {name}")
        return _fold([self.child(name) for name in children])


def is_module(value: Any) -> bool:
    return isinstance(value, Record) and isinstance(value.state, dict) and "_modules" in value.state


def read_live(module: Any, options: Options) -> Reading:
    torch = sys.modules.get("torch")
    if isinstance(module, Mapping):
        return read_state_dict(module, options)
    if torch is None or not isinstance(module, torch.nn.Module):
        raise InputError("Give the path of a saved actor, or a torch nn.Sequential.")
    hooks = vars(torch.nn.modules.module)
    if hooks["_global_forward_hooks"] or hooks["_global_forward_pre_hooks"]:
        raise InputError("Global forward hooks are registered with torch; remove them first.")
    return read_module(module, Source(""))


def read_module(value: Any, source: Source) -> Reading:
    module = Module(value)
    name = module.path.rpartition(".")[2]
    if re.search("(?<!Actor)Critic|QFunction", name):
        raise not_the_actor(f"a critic ({module.path})")
    if module.path.startswith("harl."):
        return _with_harl_companions(_harl(module), source)
    if re.fullmatch(r"spinup\.algos\.pytorch\.(ddpg|td3|sac|ppo|vpg)\.core\.\w+", module.path):
        return _spinning_up(module.child("pi") if name == "MLPActorCritic" else module)
    return Reading(_fold([module]))


def _harl(module: Module) -> Reading:
    match module.path.removeprefix("harl."):
        case "common.network.Actor":
            if not (module.get("squash") and _is_continuous(module)):
                raise unsupported("a hARL DDPG or TD3 actor that is discrete or has no tanh")
            return Reading(module.stack("net"), _NO_RANGE)
        case "sac.network.Actor":
            return _harl(module.child("pi"))
        case "sac.network.SquashedGaussianMLPActor":
            squashed = module.stack("net", "mu_layer").tanh()
            scale, shift = module.array("act_scale"), module.array("act_bias")
            return Reading(squashed.affine(scale.ravel(), shift.ravel()), whole=True)
        case "sac.network.DiscreteMLPActor":
            return Reading(module.stack("net", "logits_layer").argmax(), whole=True)
        case "ppo.network.ActorNetwork" if module.get("actor_mean") is not None:
            return Reading(module.stack("actor_mean"), whole=True)
        case "ppo.network.ActorNetwork" if module.get("actor") is not None:
            return Reading(module.stack("actor"), whole=True)  # 3.5.0; PPO never rescales
    raise _unknown_forward(module.path)


def _is_continuous(module: Module) -> bool:
    kind = module.get("action_type")
    return (kind.args if isinstance(kind, Record) else (kind.value,)) == (_CONTINUOUS,)


def _with_harl_companions(reading: Reading, source: Source) -> Reading:
    agent = source.stem.rpartition("-")[0]
    for name in source.neighbours("*vecnormbrainpreprocessor*"):
        if name.startswith(f"{agent}-") or not agent:
            return reading.asking("normalizer", f"{name} lies beside it")
    return reading


def _spinning_up(actor: Module) -> Reading:
    match actor.path.rpartition(".")[2]:
        case "MLPActor":
            return Reading(actor.stack("pi").affine(actor.array("act_limit")), whole=True)
        case "SquashedGaussianMLPActor":
            squashed = actor.stack("net", "mu_layer").tanh()
            return Reading(squashed.affine(actor.array("act_limit")), whole=True)
        case "MLPGaussianActor":
            return Reading(actor.stack("mu_net"))
        case "MLPCategoricalActor":
            return Reading(actor.stack("logits_net").argmax(), whole=True)
    raise _unknown_forward(actor.path)


def _unknown_forward(what: str) -> InputError:
    return InputError(
        f"The forward method of {what} is unknown: it is code, which Voltleaf does not run, and "
        "may scale or activate in any way. Export the actor with torch.export or as ONNX."
    )


def _in_order(modules: list[Module]) -> Iterator[Module]:
    for module in modules:
        yield module
        if module.torch_class == "Sequential":
            # Not `children()`, which lists a shared ReLU only once.
            yield from _in_order([Module(each) for each in module.fields["_modules"].values()])


def _fold(modules: list[Module]) -> Chain:
    steps: list[Module] = []
    for module in _in_order(modules):
        if not module.torch_class:
            raise _unknown_forward(module.path)
        steps.append(module)
        check_steps(len(steps))
    first = next((step for step in steps if step.torch_class == "Linear"), None)
    if first is None:
        raise unsupported(f"{steps[-1].torch_class} without a Linear layer")
    chain = Chain.start(first.array("weight").shape[1])
    for step in steps:
        chain = _apply(step, chain)
    return chain


def _apply(module: Module, chain: Chain) -> Chain:
    """One module, as it acts in evaluation mode."""
    match name := module.torch_class:
        case "Sequential" | "Identity" | "Flatten" | "Dropout" | "AlphaDropout":
            return chain
        case "Linear":
            return chain.linear(module.array("weight"), module.array("bias", 0.0))
        case "ReLU":
            return chain.activate()
        case "LeakyReLU":
            return chain.activate(leak=module.array("negative_slope"))
        case "PReLU":
            return chain.activate(leak=module.array("weight"))
        case "ReLU6" | "Hardtanh":
            return chain.activate(module.array("min_val"), module.array("max_val"))
        case "Hardsigmoid":
            return chain.affine(1 / 6, 0.5).activate(0.0, 1.0)
        case "BatchNorm1d":
            if module.get("running_mean") is None or module.get("num_features") != chain.width:
                raise unsupported("a BatchNorm1d without running statistics for each neuron")
            mean, variance = module.array("running_mean"), module.array("running_var")
            chain = chain.standardize(mean, variance, np.float64(module.array("eps")))
            return chain.affine(module.array("weight", 1.0), module.array("bias", 0.0))
        case "Tanh":
            return chain.tanh()
        case "Sigmoid":
            return chain.sigmoid()
        case "Softmax" | "LogSoftmax" if module.get("dim") in (None, -1, 1):
            return chain.softmax()
    raise smooth_layer(name) if name.lower() in SMOOTH else unsupported(f"the module {name}")
