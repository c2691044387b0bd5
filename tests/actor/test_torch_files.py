"""Networks saved by the real torch, in every way that it can, against torch's own answers."""

import io
import pickle
import warnings
from collections import OrderedDict
from itertools import pairwise

import numpy as np
import pytest
import torch
from safetensors.torch import save as save_safetensors
from torch import nn

from core.actor.load import load_actor, read_actor
from core.errors import InputError, MissingOptions

pytestmark = pytest.mark.filterwarnings("ignore")
OBS = torch.tensor(np.random.default_rng(0).uniform(-3, 3, (200, 3)), dtype=torch.float32)
PLAIN = {"activation": "relu", "squash": "none"}


def randomised(net):
    torch.manual_seed(0)
    for name, tensor in net.state_dict().items():
        if tensor.is_floating_point() and "action_" not in name:
            tensor.uniform_(0.5, 2) if name.endswith("_var") else tensor.normal_(0, 0.7)
    return net.eval()


def mlp(*widths, activation=nn.ReLU):
    layers = []
    for before, after in pairwise(widths):
        layers += [nn.Linear(before, after), activation()]
    return randomised(nn.Sequential(*layers[:-1]))


def written(save, content, **keywords):
    stream = io.BytesIO()
    save(content, stream, **keywords)
    return stream.getvalue()


def saved(content, **keywords):
    return written(torch.save, content, **keywords)


def legacy_onnx(net, **keywords):
    with warnings.catch_warnings(action="ignore"):
        return written(lambda n, f: torch.onnx.export(n, OBS[:4], f, dynamo=False, **keywords), net)


def exported(net):
    return torch.export.export(net, (OBS[:4],))


GRAPHS = {
    "traced": lambda net: written(torch.jit.save, torch.jit.trace(net, OBS[:4])),
    "pt2": lambda net: written(torch.export.save, exported(net)),
    "onnx": legacy_onnx,
}
FORMATS = {
    **GRAPHS,
    "pickled": saved,
    "protocol 4": lambda net: saved(net, pickle_protocol=4),
    "before 1.6": lambda net: saved(net, _use_new_zipfile_serialization=False),
    "pickle.dump": pickle.dumps,
    "scripted": lambda net: written(torch.jit.save, torch.jit.script(net)),
    "frozen": lambda net: written(torch.jit.save, torch.jit.freeze(torch.jit.script(net))),
    "onnx opset 9": lambda net: legacy_onnx(net, opset_version=9),
    "onnx dynamo": lambda net: torch.onnx.export(
        net, (OBS[:4],), verbose=False
    ).model_proto.SerializeToString(),
}


def assert_same(actor, net):
    with torch.no_grad():
        expected = net(OBS).reshape(len(OBS), -1)
    assert expected.float().std() > 1e-3
    np.testing.assert_allclose(actor.predict(OBS), expected, atol=5e-5, rtol=5e-5)


def every_layer():
    relu = nn.ReLU()
    return randomised(
        nn.Sequential(
            *(nn.Flatten(), nn.BatchNorm1d(3), nn.Linear(3, 6), nn.BatchNorm1d(6, eps=0.1), relu),
            *(nn.Linear(6, 6, bias=False), nn.PReLU(6), nn.Dropout(), nn.BatchNorm1d(6)),
            nn.Sequential(nn.Linear(6, 6), nn.ReLU6(), nn.Linear(6, 6), nn.LeakyReLU(0.2, True)),
            *(nn.Linear(6, 6), relu, nn.Linear(6, 6), nn.Hardtanh(-0.5, 2.0), nn.Identity()),
            *(nn.Linear(6, 2), nn.Tanh()),
        )
    )


class Custom(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.first, self.middle, self.last = nn.Linear(3, 5), nn.Linear(5, 5), nn.Linear(5, 2)
        self.register_buffer("obs_var", torch.tensor([1.0, 4.0, 9.0]))
        self.scale = torch.tensor([-2.0, 0.5])
        self.function = function
        randomised(self)

    def net(self, x):
        return self.last(torch.relu(self.first(x)))

    def forward(self, x):
        return self.function(self, x)


@pytest.mark.parametrize("form", FORMATS)
def test_every_layer_survives_every_format(form):
    net = every_layer()
    assert_same(read_actor(FORMATS[form](net), "actor"), net)


def test_live_module_is_read_as_in_evaluation_and_left_alone():
    net = every_layer().train()
    actor = load_actor(net)
    assert net.training
    assert_same(actor, net.eval())


@pytest.mark.parametrize("form", GRAPHS)
@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: 1 - m.scale * m.net(((x - 1) / (m.obs_var + 1).sqrt()).clamp(-1, 1)).tanh(),
        lambda m, x: (3 * torch.sigmoid(m.net(x.float()))).clamp(0.5, 2.0),
        lambda m, x: m.net(x.view(x.size(0), -1)).softmax(-1).argmax(1),
        lambda m, x: -torch.minimum(m.net(x), m.scale).clamp(min=-3),
        lambda m, x: (torch.relu(x @ m.first.weight.t()) @ m.middle.weight)[:, 1:3],
        lambda m, x: m.net(x).mul_(2).clamp_(-1, 1),
        lambda m, x: m.middle(m.first(x).relu()).chunk(2, dim=-1)[0].tanh(),
        lambda m, x: m.middle(m.first(x).relu()).split([1, 4], dim=1)[1],
    ],
    ids=["normalised", "sigmoid", "argmax", "minimum", "sliced", "in place", "chunk", "split"],
)
def test_graphs_follow_a_custom_forward(form, function):
    net = Custom(function)
    assert_same(read_actor(GRAPHS[form](net), "actor"), net)


def overwrite_a_view(m, x):
    z = m.net(x)
    z[:, 0].mul_(2)
    return z


@pytest.mark.parametrize("form", GRAPHS)
@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda m, x: m.last((h := m.first(x)) + m.middle(h).relu()), "skip connection"),
        (lambda m, x: m.last(m.first(x).tanh()), r"smooth hidden layer \(Tanh"),
        (lambda m, x: m.last(nn.functional.elu(m.first(x))), r"(?i)smooth hidden layer \(elu"),
        (lambda m, x: m.last(nn.functional.layer_norm(m.first(x), (5,))), "(?i)layer_?norm"),
        (lambda m, x: m.net(x) + torch.randn(2), "(?i)rand|depend"),
        (lambda m, x: (m.net(x), m.first(x)), "2 separate outputs"),
        (lambda m, x: m.net(x).long(), "Cast|whole numbers"),
        (overwrite_a_view, "in-place|operation"),
    ],
)
def test_graphs_refuse_by_name_what_has_no_exact_tree(form, function, words):
    with pytest.raises(InputError, match=words):
        read_actor(GRAPHS[form](Custom(function)), "actor")


class Switching(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = mlp(3, 4, 1)

    def forward(self, x):
        return self.net(x) if bool(x[0, 0] > 1) else -self.net(x)


def test_script_for_single_observations_is_read_only_where_its_shape_is_certain():
    def traced(function):
        return written(torch.jit.save, torch.jit.trace(Custom(function), OBS[0]))

    actor = read_actor(traced(lambda m, x: m.net(x).argmax(0)), "actor.pt")
    assert_same(actor, Custom(lambda m, x: m.net(x).argmax(1)))
    for ambiguous in (lambda m, x: m.net(x)[:1], lambda m, x: m.net(x[..., :3])):
        with pytest.raises(InputError, match="shape of its input"):
            read_actor(traced(ambiguous), "actor.pt")


def doubled(module, inputs: tuple[torch.Tensor], output: torch.Tensor):
    return 2 * output


def test_script_that_branches_on_its_input_is_refused():
    with pytest.raises(InputError, match="depends on the observation"):
        read_actor(FORMATS["scripted"](Switching()), "actor.pt")


@pytest.mark.parametrize("form", ["pickled", "scripted"])
def test_hooks_are_refused(form):
    net = mlp(3, 4, 1)
    net.register_forward_hook(doubled)
    with pytest.raises(InputError, match="hooks"):
        read_actor(FORMATS[form](net), "actor.pt")


class Doubling(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


def patched():
    layer = nn.ReLU()
    layer.forward = torch.sin
    return layer


@pytest.mark.parametrize(
    ("layer", "words"),
    [
        (lambda: Doubling(4, 4), "forward method of .*Doubling is unknown"),
        (patched, "replaced forward"),
        (lambda: nn.LayerNorm(4), "LayerNorm"),
        (nn.GELU, r"smooth hidden layer \(GELU"),
        (nn.Sigmoid, r"smooth hidden layer \(Sigmoid"),
        (lambda: nn.BatchNorm1d(4, track_running_stats=False), "running statistics"),
        (lambda: nn.utils.parametrizations.weight_norm(nn.Linear(4, 4)), "ParametrizedLinear"),
    ],
)
def test_modules_that_are_not_understood_are_named(layer, words):
    with pytest.raises(InputError, match=words):
        load_actor(nn.Sequential(nn.Linear(3, 4), layer(), nn.Linear(4, 1)))


def test_state_dict_asks_for_everything_at_once():
    with pytest.raises(MissingOptions, match=r"--activation.*--squash.*--action-range") as asked:
        read_actor(saved(mlp(3, 4, 1).state_dict()), "actor.pt")
    assert asked.value.options == ("activation", "squash", "action_range")


@pytest.mark.parametrize("save", [saved, save_safetensors])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
def test_deep_weights_of_equal_width_keep_their_order(save, dtype):
    net = mlp(*[3] * 8, activation=lambda: nn.LeakyReLU(0.3)).to(dtype)
    actor = read_actor(save(net.state_dict()), "a", activation="leaky_relu:0.3", squash="none")
    assert_same(actor, net.float())


@pytest.mark.parametrize("save", [saved, save_safetensors])
@pytest.mark.parametrize(
    ("middle", "activation"),
    [
        (lambda: [nn.BatchNorm1d(4), nn.ReLU(), nn.Dropout()], "relu"),
        (lambda: [nn.ReLU6(), nn.BatchNorm1d(4)], "relu6"),
        (lambda: [nn.BatchNorm1d(4), nn.PReLU(4)], "prelu"),
    ],
)
def test_state_dict_places_batch_norm_and_prelu(save, middle, activation):
    net = randomised(nn.Sequential(nn.BatchNorm1d(3), nn.Linear(3, 4), *middle(), nn.Linear(4, 2)))
    assert_same(read_actor(save(net.state_dict()), "a", activation=activation, squash="none"), net)


def test_named_layers_go_by_shape_and_name_rather_than_by_declaration():
    net = mlp(3, 4, 4, 3)
    named = nn.ModuleDict(OrderedDict(out=net[4], fc2=net[2], fc1=net[0]))
    assert_same(read_actor(saved(named.state_dict()), "a.pt", **PLAIN), net)


def test_checkpoint_saved_on_cuda_gives_its_actor():
    net = mlp(3, 4, 1)
    checkpoint = {
        "epoch": 3,
        "critic": mlp(4, 4, 1).state_dict(),
        "actor_target": mlp(3, 5, 1).state_dict(),
        "actor": {f"module.{key}": value for key, value in net.state_dict().items()},
        "optimizer": torch.optim.Adam(net.parameters()).state_dict(),
    }
    data = saved(checkpoint, _use_new_zipfile_serialization=False)
    assert b"X\x03\x00\x00\x00cpu" in data
    on_cuda = data.replace(b"X\x03\x00\x00\x00cpu", b"X\x06\x00\x00\x00cuda:0")
    assert_same(read_actor(on_cuda, "checkpoint.pt", **PLAIN), net)


def test_statistics_in_a_checkpoint_are_asked_about():
    net = mlp(3, 4, 1)
    data = saved({"model": net.state_dict(), "obs_mean": np.ones(3), "obs_std": np.ones(3)})
    with pytest.raises(MissingOptions, match="--normalizer") as asked:
        read_actor(data, "a.pt", **PLAIN)
    assert asked.value.options == ("normalizer",)
    statistics = written(lambda _, f: np.savez(f, mean=np.ones(3), std=np.full(3, 2.0)), None)
    actor = read_actor(data, "a.pt", **PLAIN, normalizer=statistics)
    assert_same(actor, lambda x: net((x - 1) / 2))


@pytest.mark.parametrize(
    "extra",
    [
        {"running_mean": torch.ones(3)},
        {"stats": {"mu": np.ones(3), "sigma": np.ones(3)}},
        {"v_min": [0.9] * 3},
        {"obsRms": {"count": 1}},
        {"action_model": {"state_means": [1.0] * 3}},
    ],
)
def test_statistics_under_other_names_are_asked_about(extra):
    with pytest.raises(MissingOptions, match="--normalizer"):
        read_actor(saved({"model": mlp(3, 4, 1).state_dict(), **extra}), "a.pt", **PLAIN)


def test_ordinary_training_state_is_set_aside():
    net, other = mlp(3, 4, 1), mlp(4, 4, 1).state_dict()
    checkpoint = {
        "actor": net.state_dict() | {"log_std": torch.zeros(1)},
        **dict.fromkeys(("targetActor", "criticNet", "q_net"), other),
        "scaler": torch.amp.GradScaler("cpu").state_dict(),
        "config": {"normalize_advantage": True, "rms_prop_eps": 1e-5, "terms": 3, "max_steps": 9},
    }
    assert_same(read_actor(saved(checkpoint), "a.pt", **PLAIN), net)
    with pytest.raises(InputError, match="target network"):
        read_actor(saved(net.state_dict()), "td3_actor_target.pt", **PLAIN)


def test_range_beside_a_bare_tanh_is_asked_about():
    net = nn.Sequential(*mlp(3, 4, 1), nn.Tanh())
    data = saved({"actor": net, "max_action": 2.0})
    with pytest.raises(MissingOptions, match="max_action"):
        read_actor(data, "a.pt")
    assert_same(read_actor(data, "a.pt", action_range=(-2, 2)), lambda x: 2 * net(x))


def around(*middle):
    return nn.Sequential(nn.Linear(3, 4), *middle, nn.Linear(4, 1)).state_dict()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: around(nn.LayerNorm(4)), "1.weight, 1.bias are not part"),
        (lambda: around(nn.ReLU(), nn.Linear(4, 4)), "room for an activation"),
        (lambda: around(nn.PReLU()), "1.weight are not part"),
        (lambda: around(nn.ReLU(), nn.BatchNorm1d(4), nn.Dropout()), "before or after"),
        (lambda: around(nn.ReLU()) | {"gain": torch.ones(1)}, "gain"),
        (lambda: nn.ModuleList([mlp(1, 4, 1), mlp(1, 4, 1)]).state_dict(), "one stack"),
        (lambda: {"attacker": around(), "defender": around()}, "attacker, defender"),
        (lambda: {f"l{n}.weight": torch.eye(3) for n in (3, 2, 1)}, "order that is certain"),
        (lambda: {"fc.weight": torch.eye(3), "target.weight": torch.eye(3)}, "target.weight"),
        (lambda: {"critic": around()}, "a critic"),
        (lambda: {"0.weight": torch.full((1, 3), torch.nan)}, "NaN"),
        (lambda: {"0.weight": torch.ones(1).expand(10**6, 10**6)}, "too large"),
        (lambda: {"0.weight": torch.eye(3).to_sparse()}, "special tensor"),
    ],
)
def test_weights_that_are_not_one_certain_stack_are_refused(content, words):
    with pytest.raises(InputError, match=words):
        read_actor(saved(content()), "a.pt", **PLAIN)


def test_views_of_one_storage_keep_their_strides():
    net, block = mlp(3, 4, 1), torch.randn(10, 10)
    net[0].weight.data, net[0].bias.data = block[2:5, 1:9:2].t(), block[7, 3:7]
    assert_same(read_actor(saved(net), "a.pt"), net)


@pytest.mark.parametrize("head", ["fc_mu", "fc_mean"])
def test_cleanrl_needs_no_options(head):
    net = mlp(3, 4, 4, 2)
    layers = nn.ModuleDict({"fc1": net[0], "fc2": net[2], head: net[4], "fc_logstd": mlp(4, 2)[0]})
    scale, bias = torch.tensor([1.5, 2.0]), torch.tensor([0.0, 1.0])
    state = {"action_scale": scale, "action_bias": bias, **layers.state_dict()}
    actor = read_actor(saved((state, around())), "td3.cleanrl_model")
    assert_same(actor, lambda x: net(x).tanh() * scale + bias)
    assert [each.range for each in actor.signature.outputs] == [(-1.5, 1.5), (-1, 3)]
