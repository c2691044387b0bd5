"""Files from `torch.save` or `pickle.dump`: finds the actor among whatever else was saved."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from core.actor.options import Options
from core.actor.readers import state_dict
from core.actor.readers.normalizer import read_npz
from core.actor.readers.state_dict import ACTOR_WORDS, CRITIC_WORDS, TRAINING_WORDS, words
from core.actor.readers.tensors import is_tensor, load_saved, to_array
from core.actor.readers.torch_module import is_module, read_module
from core.actor.source import Reading, Source, not_the_actor
from core.errors import InputError
from core.limits import GRAPH_STEPS
from core.pickles import Record

_NORMALIZER = re.compile(
    r"normali[sz]|(?<![eo])rms|scaler|mean_?std|^(mean|std)$"
    r"|(obs|observation|state|input)s?_?(mean|std|var|norm)",
    re.IGNORECASE,
)
_STATISTIC = words("mean|avg|mu|std|sigma|var|min|max|low|high|loc|scale|shift|offset|center")
_OF_INPUTS = words("obs|observations?|states?|inputs?")
_NOT_OF_INPUTS = words("adv|advantages?|rewards?|ret|returns?|loss|grad|images|prop|act|actions?")
_ACTION_RANGE = words("max_?action|act(ion)?_?(scale|limit|range|low|high|bounds?|max|min)")
_Q_NETWORK = words("q|q_?net(work)?")
_HARL_EXTRACT = "_pi_net_mu"


def read(source: Source, options: Options) -> Reading:
    content = load_saved(source)
    entries = list(islice(_entries(content, ()), GRAPH_STEPS + 1))
    if len(entries) > GRAPH_STEPS:
        raise InputError(f"The checkpoint has over {GRAPH_STEPS:,} entries; save the actor alone.")
    network = _choose({".".join(path): v for path, v in entries if _is_network(v)}, content)
    state_dict.check_file_name(source)
    if is_module(network):
        reading = read_module(network, source)
    else:
        reading = state_dict.read_state_dict(network, options)
    inputs = reading.chain.input_count
    for path, value in entries:
        sign = f"the checkpoint also holds {'.'.join(path)}"
        if path and _hints_at_normalizer(path, value, inputs):
            reading = reading.asking("normalizer", sign)
        elif path and _ACTION_RANGE.search(path[-1]) and _ends_in_bare_tanh(reading):
            reading = reading.asking("action_range", sign)
    if source.stem.endswith(_HARL_EXTRACT):
        return _harl_extract(reading, source, options)
    return reading


def _hints_at_normalizer(path: tuple[str, ...], value: Any, inputs: int) -> bool:
    """By its name or class, or as a statistic with one number for each input."""
    is_loss_scaler = isinstance(value, dict) and (not value or "growth_factor" in value)
    is_of_others = any(map(_NOT_OF_INPUTS.search, path)) and not _OF_INPUTS.search(path[-1])
    if value is None or value is False or is_loss_scaler or is_of_others:
        return False
    if _NORMALIZER.search(path[-1]):
        return True
    if isinstance(value, Record) and not is_tensor(value):
        return bool(_NORMALIZER.search(value.name))
    if not _STATISTIC.search(path[-1]):
        return False
    if isinstance(value, list | tuple):
        return len(value) == inputs
    return is_tensor(value) and to_array(value).size == inputs


def _ends_in_bare_tanh(reading: Reading) -> bool:
    return reading.chain.tail == "Tanh" and not reading.whole


def _is_network(value: Any) -> bool:
    return is_module(value) or (
        isinstance(value, dict)
        and any(isinstance(k, str) and k.endswith("weight") and is_tensor(value[k]) for k in value)
    )


def _entries(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """A checkpoint's named entries, and the containers in its short lists."""
    yield path, value
    if _is_network(value) or len(path) > 3 or (path and re.search("optim", path[-1], re.I)):
        return
    if isinstance(value, dict):
        for key in filter(lambda key: isinstance(key, str), value):
            yield from _entries(value[key], (*path, key))
    elif isinstance(value, list | tuple) and len(value) <= 64:
        for index, item in enumerate(value):
            if isinstance(item, dict | Record):
                yield from _entries(item, (*path, str(index)))


def _choose(networks: dict[str, Any], content: Any) -> Any:
    if not networks:
        raise _no_network(content)
    kept = [n for n in networks if not (CRITIC_WORDS.search(n) or TRAINING_WORDS.search(n))]
    if not kept:
        raise not_the_actor(f"a critic or a target network ({', '.join(networks)})")
    if any(map(ACTOR_WORDS.search, kept)):  # beside an actor, a Q network is its critic
        kept = [name for name in kept if ACTOR_WORDS.search(name) or not _Q_NETWORK.search(name)]
    if len(kept) > 1:
        # Only CleanRL's tuple is known to hold nothing else that the action passes through.
        actors = [
            n for n in kept if isinstance(networks[n], dict) and state_dict.is_cleanrl(networks[n])
        ]
        if len(actors) == 1 and (actors[0] == "0" or ACTOR_WORDS.search(actors[0])):
            return networks[actors[0]]
        raise InputError(
            f"The file holds several networks ({', '.join(kept[:8])}), and does not say which of "
            "them make the policy. Save the actor alone."
        )
    return networks[kept[0]]


def _no_network(content: Any) -> InputError:
    if isinstance(content, Record):
        if re.search("buffer|replay|memory|deque", content.name, re.IGNORECASE):
            return not_the_actor(f"a replay buffer ({content.name})")
        if content.name.endswith(".VecNormalize"):
            return not_the_actor("a VecNormalize file, which belongs in the option normalizer")
        return InputError(f"The file holds {content.name}, which is not a network. Open the actor.")
    if isinstance(content, dict) and content and all(map(is_tensor, content.values())):
        return state_dict.leftover([key for key in content if isinstance(key, str)])
    return InputError("The file holds no network: neither a module nor a state_dict.")


def _harl_extract(reading: Reading, source: Source, options: Options) -> Reading:
    """hARL's `extract_actor_pi` leaves out the tanh, and puts the range in a second file."""
    name = f"{source.stem.removesuffix('_mu')}_act_scale_bias.npz"
    if options.squash == "tanh" and (data := source.companion(name)):
        arrays = read_npz(io.BytesIO(data))
        scale, shift = arrays["act_scale"].ravel(), arrays["act_bias"].ravel()
        return replace(reading, chain=reading.chain.tanh().affine(scale, shift), whole=True)
    reason = f"this is a hARL SAC actor without its tanh, whose range is read from {name}"
    return reading.asking("squash", reason)
