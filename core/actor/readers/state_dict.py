"""Named tensors without a network around them: state_dicts, safetensors and CleanRL."""

import re
from collections.abc import Mapping
from itertools import pairwise, permutations, zip_longest
from string import digits
from typing import Any

import numpy as np

from core.actor.chain import Chain, smooth_layer
from core.actor.options import Options, contradiction
from core.actor.readers.graph import check_steps
from core.actor.readers.tensors import is_tensor, to_array
from core.actor.source import Reading, Source, not_the_actor
from core.errors import InputError
from core.limits import check_parameters

Parts = dict[str, dict[str, Any]]


def words(pattern: str) -> re.Pattern[str]:
    """Matches whole words of a name, in snake_case or camelCase."""
    border = "(?:(?<![A-Za-z])|(?![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
    return re.compile(f"{border}(?i:{pattern}){border}")


ACTOR_WORDS = words("actor|policy|pi|mu|mean|action_net")
CRITIC_WORDS = words(r"(?<!actor[_-])(?<!actor)critics?|qf|q\d|value|vf|^[qv](?=\.)")
TRAINING_WORDS = words("target|targ|optim|optimi[sz]er|opt")
_NOISE_WORDS = words("log_?std")
_FIRST_WORDS = words("in|input|body|trunk|backbone|encoder|features|latent|shared")
_LAST_WORDS = words("out|output|head|final|last|mu|mean|action|logits")
_BATCH_NORM = {"running_mean", "running_var", "weight", "bias", "num_batches_tracked"}
_SILENT = {
    "activation": "weights alone do not say what lies between the layers",
    "squash": "weights alone do not say what follows the last layer",
}


def check_file_name(source: Source) -> None:
    """A critic's or a target's layers look just like an actor's; only the file's name tells."""
    if words("critics?").search(source.stem) and not ACTOR_WORDS.search(source.stem):
        raise not_the_actor("a critic, by its name")
    if words("(actor[_-]?target|target[_-]?actor)$").search(source.stem):
        raise not_the_actor("the target network, a delayed copy that is used only in training")


def is_cleanrl(tensors: Mapping[Any, Any]) -> bool:
    heads = {"fc_mu.weight", "fc_mean.weight"} & tensors.keys()
    return len(heads) == 1 and {"fc1.weight", "action_scale", "action_bias"} <= tensors.keys()


def read_state_dict(state: Mapping[str, Any], options: Options) -> Reading:
    check_steps(len(state))
    tensors = {re.sub(r"^(module\.|_orig_mod\.)+", "", key): v for key, v in state.items()}
    if len(tensors) != len(state):
        raise InputError("The file holds the same layers twice; save the actor alone.")
    if is_cleanrl(tensors):
        scale, shift = (to_array(tensors.pop(f"action_{key}")).ravel() for key in ("scale", "bias"))
        chain = _stack(_actor_parts(tensors), options, in_file_order=True)
        return Reading(chain.tanh().affine(scale, shift), whole=True)
    silent = dict(_SILENT)
    if {"actor_logstd", "actor_mean.0.weight"} <= tensors.keys():
        if options.activation is None:
            raise smooth_layer("Tanh, the default of CleanRL's and hARL's PPO")
        silent["normalizer"] = "CleanRL's PPO normalises its inputs, and does not save how"
    parts = _actor_parts(tensors)
    if len(parts) == 1 and options.activation is None:
        del silent["activation"]  # a single layer has nothing after it to activate
    return Reading(_stack(parts, options, list(tensors) != sorted(tensors)), silent)


def group_parts(tensors: Mapping[str, Any]) -> Parts:
    """Arrays by module, then by their name in it."""
    parts: Parts = {}
    total = 0
    for key, value in tensors.items():
        if not is_tensor(value):
            raise InputError(f"The entry {key} is not a tensor; save the actor's state_dict alone.")
        module, _, name = key.rpartition(".")
        parts.setdefault(module, {})[name] = array = to_array(value)
        check_parameters(total := total + array.size)
    return parts


def is_linear(part: dict[str, Any]) -> bool:
    return part.keys() - {"bias"} == {"weight"} and part["weight"].ndim == 2


def leftover(keys: list[str]) -> InputError:
    return InputError(
        f"The tensors {', '.join(keys[:8])} are not part of a stack of dense layers, so the "
        "function is unknown. Export the actor with torch.export or as ONNX."
    )


def _actor_parts(tensors: Mapping[str, Any]) -> Parts:
    """Set aside critics, targets and the noise's scale."""

    def is_side_part(key: str) -> bool:
        if _NOISE_WORDS.search(key):  # gSDE's matrix stays, since it hints at a hidden clip
            return key.endswith((".weight", ".bias")) or to_array(tensors[key]).squeeze().ndim < 2
        return bool(CRITIC_WORDS.search(key) or TRAINING_WORDS.search(key))

    kept = {key: value for key, value in tensors.items() if not is_side_part(key)}
    if not kept:
        raise not_the_actor("a critic or a target network" if tensors else "an empty file")
    # Where nothing is named as the actor, a layer called value or target may belong to it.
    doubtful = [
        key
        for key in tensors
        if not _NOISE_WORDS.search(key) and re.sub("_target|target[._]", "", key) not in kept
    ]
    if doubtful and not any(map(ACTOR_WORDS.search, kept)):
        raise leftover(doubtful)
    return group_parts(kept)


def _stack(parts: Parts, options: Options, in_file_order: bool) -> Chain:
    low, high, leak = options.hidden_activation()
    dense = _order({name: part for name, part in parts.items() if is_linear(part)}, in_file_order)
    unused = {name: part for name, part in parts.items() if name not in dense}
    if not dense:
        raise _leftover_parts(unused)
    _check_even_spacing(dense)
    chain = Chain.start(parts[dense[0]]["weight"].shape[1])
    for name in _between(unused, None, dense[0]):
        chain = _batch_norm(chain, unused.pop(name)) if _is_batch_norm(unused[name]) else chain
    for name, following in zip_longest(dense, dense[1:]):
        chain = chain.linear(parts[name]["weight"], parts[name].get("bias"))
        if following is None:
            break
        between = _between(unused, name, following)
        norms = [each for each in between if _is_batch_norm(unused[each])][:1]
        slopes = [each for each in between if unused[each].keys() == {"weight"}][:1]
        slope = leak
        if slopes and (np.isnan(leak) or options.activation is None):
            slope = unused.pop(slopes[0])["weight"]
        elif np.isnan(leak):
            raise contradiction("activation", "prelu", f"no slopes after {name}")
        early = bool(norms) and _norm_comes_first(name, norms[0], following, slopes)
        chain = _batch_norm(chain, unused.pop(norms[0])) if early else chain
        chain = chain.activate(low, high, slope)
        chain = _batch_norm(chain, unused.pop(norms[0])) if norms and not early else chain
    if unused:
        raise _leftover_parts(unused)
    return chain


def _leftover_parts(parts: Parts) -> InputError:
    for name in filter(lambda name: _is_batch_norm(parts[name]), parts):
        return _unplaced_norm(name)
    return leftover([f"{name}.{key}".lstrip(".") for name, part in parts.items() for key in part])


def _order(dense: Parts, in_file_order: bool) -> list[str]:
    """Numbered layers go by number. Differently named runs go where shapes and names put them."""
    runs: dict[str, list[str]] = {}
    for name in sorted(dense, key=lambda name: [int(n) for n in re.findall(r"\d+", name)]):
        runs.setdefault(re.sub(r"\d+", "#", name), []).append(name)
    if len(runs) > 6:
        raise _leftover_parts(dense)
    orders = [[name for run in each for name in run] for each in permutations(runs.values())]
    shapes = {name: part["weight"].shape for name, part in dense.items()}

    def chains(order: list[str]) -> bool:
        return all(shapes[a][0] == shapes[b][1] for a, b in pairwise(order))

    fits = list(filter(chains, orders))
    if len(fits) > 1:
        rank = {name: _rank(name) for name in dense}
        fits = [o for o in fits if all(rank[a] <= rank[b] for a, b in pairwise(o))]
    if len(fits) > 1 and in_file_order:
        fits = [order for order in fits if order == list(dense)]
    # Layers declared as l3, l2, l1 may well run in that order.
    rivalled = in_file_order and chains(list(dense)) and list(dense) not in orders
    if len(fits) != 1 or rivalled or _restarts(fits[0], shapes):
        raise InputError(
            f"The layers {', '.join(list(dense)[:8])} do not form one stack in an order that is "
            "certain. Export the actor with torch.export or as ONNX."
        )
    return fits[0]


def _restarts(order: list[str], shapes: dict[str, Any]) -> bool:
    """Several actors with as many outputs as inputs would chain by their shapes alone."""
    inputs = shapes[order[0]][1]
    return any(
        shapes[a][0] == inputs < shapes[a][1] and a.rstrip(digits) != b.rstrip(digits)
        for a, b in pairwise(order)
    )


def _rank(name: str) -> int:
    return 1 if _LAST_WORDS.search(name) else -1 if _FIRST_WORDS.search(name) else 0


def _place(name: str) -> tuple[str, int]:
    """A module's Sequential and its index there; -1 if it has a name of its own."""
    owner, _, index = name.rpartition(".")
    return owner, int(index) if index.isdecimal() else -1


def _check_even_spacing(dense: list[str]) -> None:
    """0, 2, 3 in a Sequential means that only some of the layers have an activation."""
    places = pairwise(map(_place, dense))
    gaps = {b[1] - a[1] for a, b in places if a[0] == b[0] and min(a[1], b[1]) >= 0}
    if 1 in gaps and len(gaps) > 1:
        raise InputError(
            f"Only some of the layers {', '.join(dense[:8])} have room for an activation between "
            "them. Save the whole Sequential, or export it as ONNX."
        )


def _between(parts: Parts, before: str | None, after: str) -> list[str]:
    """The parts that the same Sequential holds between two dense layers."""
    owner, start = _place(before) if before else (_place(after)[0], -1)
    end = _place(after)[1] if _place(after)[0] == owner else np.inf
    if (before and start < 0) or end < 0:
        return []
    inside = [name for name in parts if _place(name)[0] == owner and start < _place(name)[1] < end]
    return sorted(inside, key=_place)


def _is_batch_norm(part: dict[str, Any]) -> bool:
    return {"running_mean", "running_var"} <= part.keys() <= _BATCH_NORM


def _batch_norm(chain: Chain, part: dict[str, Any]) -> Chain:
    standard = chain.standardize(part["running_mean"], part["running_var"], 1e-5)  # torch's eps
    return standard.affine(part.get("weight", 1.0), part.get("bias", 0.0))


def _norm_comes_first(before: str, norm: str, after: str, slopes: list[str]) -> bool:
    """The activation has no tensors, so it shows only as a gap in the numbering."""
    (owner, index), following = _place(norm), _place(after)
    if slopes:
        return index < _place(slopes[0])[1]
    gap_before, gap_after = index - _place(before)[1] > 1, following != (owner, index + 1)
    if gap_before == gap_after:
        raise _unplaced_norm(norm)
    return gap_after


def _unplaced_norm(name: str) -> InputError:
    return InputError(
        f"The weights do not say where the BatchNorm {name} acts, such as before or after the "
        "activation. Export the actor with torch.export or as ONNX."
    )
