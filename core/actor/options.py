"""What a user can state about an actor whose file is silent."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from core.actor.chain import Chain, smooth_layer
from core.arrays import Floats
from core.errors import InputError

SQUASHES = ("none", "tanh", "clip", "argmax")
# Each is a layer's (low, high, leak), with torch's defaults. PReLU's slopes are in the file.
ACTIVATIONS = {
    "relu": (0.0, np.inf, 0.0),
    "leaky_relu": (0.0, np.inf, 0.01),
    "prelu": (0.0, np.inf, np.nan),
    "relu6": (0.0, 6.0, 0.0),
    "hardtanh": (-1.0, 1.0, 0.0),
}
SMOOTH = {
    *("tanh", "sigmoid", "elu", "selu", "celu", "gelu", "silu", "swish", "mish", "softplus"),
    *("softsign", "hardswish", "logsigmoid", "tanhshrink", "erf"),
}


@dataclass(frozen=True)
class Options:
    """The keywords of `load_actor`; docs/actors.md explains each. None means not stated."""

    activation: str | None = None
    squash: str | None = None
    action_range: ArrayLike | None = None
    normalizer: str | Path | bytes | Chain | None = None
    unit: str | None = None
    sign: str | None = None
    mode: str | None = None
    step_limit: float | None = None
    device_limit: ArrayLike | None = None
    input_names: Sequence[str] | None = None
    input_kinds: Sequence[str] | str | None = None
    output_names: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.squash not in (None, *SQUASHES):
            raise InputError(f"squash is {self.squash!r}; choose {', '.join(SQUASHES)}.")

    def hidden_activation(self) -> tuple[float, float, float]:
        """The stated activation as (low, high, leak). ReLU stands in until one is stated."""
        name, _, slope = str(self.activation or "relu").lower().partition(":")
        name = name.strip().replace("-", "_").replace("leakyrelu", "leaky_relu")
        if name in SMOOTH:
            raise smooth_layer(name)
        if name not in ACTIVATIONS or (slope and name != "leaky_relu"):
            raise InputError(
                f"activation is {self.activation!r}; choose {', '.join(ACTIVATIONS)}, "
                "or give a slope as in leaky_relu:0.2."
            )
        low, high, leak = ACTIVATIONS[name]
        return low, high, float(numbers("The slope of leaky_relu", slope)) if slope else leak

    def ranges(self, outputs: int) -> Floats | None:
        """The stated action range, shape (outputs, 2). One pair serves every output."""
        if self.action_range is None:
            return None
        pairs = np.atleast_2d(numbers("action_range", self.action_range))
        if pairs.shape not in ((1, 2), (outputs, 2)) or not (pairs[:, 0] < pairs[:, 1]).all():
            raise InputError(
                f"action_range is {pairs.tolist()}; give one (low, high) pair, or one for each of "
                f"the {outputs} outputs, with the lower limit first."
            )
        return np.broadcast_to(pairs, (outputs, 2))


def numbers(what: str, stated: Any) -> Floats:
    try:
        values = np.asarray(stated, dtype=np.float64)
    except (TypeError, ValueError):
        values = np.asarray(np.nan)
    if not np.isfinite(values).all():
        raise InputError(f"{what} is {stated!r}; give finite numbers.")
    return values


def spelled(option: str) -> str:
    """An option as Python and the command line write it."""
    return f"{option} (--{option.replace('_', '-')})"


def contradiction(option: str, stated: object, held: object) -> InputError:
    return InputError(
        f"{spelled(option)} says {stated}, but the file holds {held}. Leave the option out."
    )
