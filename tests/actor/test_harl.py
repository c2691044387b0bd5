"""hARL's and Spinning Up's layouts, rebuilt here from torch's own modules."""

import enum
import sys
from types import ModuleType

import numpy as np
import pytest
import torch
from torch import nn

from core.actor.load import load_actor
from core.errors import InputError, MissingOptions
from tests.actor.test_torch_files import assert_same, mlp


class ActionType(enum.Enum):
    CONTINUOUS = 1


def library_module(path, **fields):
    """A module as another library lays it out; only its class path and fields are ever read."""
    home, _, name = path.rpartition(".")
    module = type(name, (nn.Module,), {"__module__": home})()
    for key, value in fields.items():
        setattr(module, key, value)
    return module


def test_harl_and_spinning_up_heads():
    net = mlp(3, 8, 2)
    body = {"net": net[:2], "mu_layer": net[2], "log_std_layer": nn.Linear(8, 2)}
    scale, bias = torch.tensor([1.0, 2.0]), torch.tensor([0.5, 0.0])
    sac, spinup = "harl.sac.network.", "spinup.algos.pytorch.sac.core."
    pi = library_module(sac + "SquashedGaussianMLPActor", **body, act_scale=scale, act_bias=bias)
    actor = load_actor(library_module(sac + "Actor", pi=pi))
    assert_same(actor, lambda x: net(x).tanh() * scale + bias)
    pi = library_module(sac + "DiscreteMLPActor", net=net[:2], logits_layer=net[2])
    assert_same(load_actor(library_module(sac + "Actor", pi=pi)), lambda x: net(x).argmax(1))
    pi = library_module(spinup + "SquashedGaussianMLPActor", **body, act_limit=np.float32(2))
    actor = load_actor(library_module(spinup + "MLPActorCritic", pi=pi))
    assert_same(actor, lambda x: 2 * net(x).tanh())
    squashed = nn.Sequential(*net, nn.Tanh())
    assert_same(
        load_actor(library_module("harl.ppo.network.ActorNetwork", actor=squashed)), squashed
    )
    with pytest.raises(InputError, match="a critic"):
        load_actor(library_module(sac + "Critic", q1=net))


@pytest.fixture
def ddpg_dump(tmp_path, monkeypatch):
    net = nn.Sequential(*mlp(3, 8, 1), nn.Tanh())
    fields = {"net": net, "squash": True, "action_type": ActionType.CONTINUOUS}
    module = library_module("harl.common.network.Actor", **fields)
    for name in ("harl", "harl.common", "harl.common.network"):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
    sys.modules["harl.common.network"].Actor = type(module)
    torch.save(module, tmp_path / "defender-ddpg_actor.bin")
    return net, tmp_path / "defender-ddpg_actor.bin"


def test_dump_asks_for_its_range_and_for_the_statistics_beside_it(ddpg_dump):
    net, path = ddpg_dump
    statistics = path.with_name("defender-vecnormbrainpreprocessor.npz")
    np.savez(statistics, mean=np.ones(3), var=np.full(3, 0.04), count=9)
    with pytest.raises(MissingOptions) as asked:
        load_actor(path)
    assert asked.value.options == ("action_range", "normalizer")
    actor = load_actor(path, action_range=(0, 4), normalizer=statistics)
    assert_same(actor, lambda x: 2 + 2 * net(((x - 1) / 0.2).clamp(-10, 10)))
    np.savez(statistics, mean=1.0, var=0.04, count=9)
    with pytest.raises(InputError, match="statistics of the objective"):
        load_actor(path, action_range=(0, 4), normalizer=statistics)


def test_target_network_is_refused(ddpg_dump):
    _, path = ddpg_dump
    with pytest.raises(InputError, match="target network"):
        load_actor(path.rename(path.with_stem(path.stem + "_target")), action_range=(0, 4))


def test_extracted_sac_network_is_completed_from_its_companion(tmp_path):
    net, path = mlp(3, 8, 1), tmp_path / "a_pi_net_mu.pt"
    torch.save(net, path)
    np.savez(tmp_path / "a_pi_net_act_scale_bias.npz", act_scale=[2.0], act_bias=[0.5])
    with pytest.raises(MissingOptions, match="without its tanh"):
        load_actor(path)
    assert_same(load_actor(path, squash="tanh"), lambda x: 0.5 + 2 * net(x).tanh())
