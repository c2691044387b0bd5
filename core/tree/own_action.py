"""The action of an operator's rule, from what they type to the formulas that leaves hold."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from core.arrays import Floats
from core.errors import InputError
from core.formula.logic import Atom, conjuncts
from core.formula.parse import parse
from core.tree.model import Tree

Action = float | str

_VERBS = {"inject": ("setpoint", 1), "absorb": ("setpoint", -1)}
_VERBS |= {"raise": ("step", 1), "lower": ("step", -1)}
_SPOKEN = re.compile(rf"\s*({'|'.join(_VERBS)})s?\s+(?:by\s+)?(.*)", re.IGNORECASE | re.DOTALL)
_SATURATED = 20.0  # the tanh of this is 1 in floating point
# Between these values, tanh of a chord of atanh stays within 0.001 of the straight line.
_TANH_KNOTS = np.linspace(-3.9, 3.9, 79)


class Pieces(NamedTuple):
    """One output's value: `formulas[k]` holds where exactly the first k `tests` are true."""

    tests: Floats
    formulas: Floats


def each_action(action: Any) -> list[Action]:
    return list(action) if isinstance(action, list | tuple | np.ndarray) else [action]


def read_action(tree: Tree, action: Action | Sequence[Action]) -> list[Pieces]:
    actions, count = each_action(action), len(tree.signature.outputs)
    if len(actions) != count:
        raise InputError(f"Give one action for each output: {count}, not {len(actions)}.")
    return [_pieces(tree, output, _row(tree, each)) for output, each in enumerate(actions)]


def _row(tree: Tree, action: object) -> Floats:
    """The action as row · (x, 1), in the tree's own sign."""
    signature, inputs = tree.signature, len(tree.signature.inputs)
    if isinstance(action, str) and action in signature.categories:
        action = signature.categories.index(action)
    if isinstance(action, Real) and not isinstance(action, bool) and np.isfinite(float(action)):
        return np.append(np.zeros(inputs), float(action))
    if not isinstance(action, str) or not action.strip():
        raise InputError(f"The action is {action!r}; give a number or a linear formula.")
    sign, text = 1, action.strip()
    if spoken := _SPOKEN.fullmatch(text):
        sign, text = _sign_of(tree, spoken[1].lower()), spoken[2]
    if signature.meaning.unit:
        text = text.removesuffix(f" {signature.meaning.unit}")
    refusal = f"The action {action[:80]!r} is not a number or a linear formula of the inputs."
    try:
        alone, tied = (parse(f"{left} <= {text}", signature) for left in ("0", "act_0"))
    except InputError as error:
        raise InputError(f"{refusal} Write it like 1.5 or 30 * (1 - obs_0).") from error
    atom, *others = conjuncts(tied) or [tied]
    if others or not isinstance(atom, Atom) or not tree.domain.on_inputs(alone):
        raise InputError(f"{refusal} Use one rule for each straight part.")
    terms = [*atom.weights[:inputs], atom.constant]
    return np.array([-sign * term / atom.weights[inputs] for term in terms], dtype=np.float64)


def _sign_of(tree: Tree, verb: str) -> int:
    meaning, (mode, sign) = tree.signature.meaning, _VERBS[verb]
    if not meaning.stated:
        raise InputError(f"To say {verb}, state the action's sign and mode. Or give a number.")
    if meaning.mode != mode:
        fitting = " or ".join(word for word, (own, _) in _VERBS.items() if own == meaning.mode)
        raise InputError(f"This tree's action is a {meaning.mode}, so say {fitting}, not {verb}.")
    return sign if meaning.sign == "injects" else -sign


def _limits(tree: Tree, output: int) -> tuple[float, float]:
    meaning, step = tree.signature.meaning, tree.signature.meaning.step_limit
    device = (step and (-step, step)) if meaning.mode == "step" else meaning.device_limit
    stated = [tree.limits[output].tolist(), tree.signature.outputs[output].range, device]
    lows, highs = zip(*filter(None, stated), strict=True)
    return max(lows), min(highs)


def _pieces(tree: Tree, output: int, row: Floats) -> Pieces:
    (low, high), squash = _limits(tree, output), tree.squash
    one, constant = np.eye(len(row))[-1], not row[:-1].any()
    if squash.kind == "argmax" and not (constant and row[-1].is_integer()):
        raise InputError("This tree picks one of several choices. Give a choice's name or index.")
    if constant and not low <= row[-1] <= high:
        raise InputError(
            f"The action {row[-1]:.9g} is beyond the actuator's limits. Give one from {low:.9g} "
            f"to {high:.9g}."
        )
    if squash.kind == "tanh":
        scale, offset = squash.scale[output], squash.offset[output]
        ends = (np.array([row[-1]] if constant else [low, high]) - offset) / scale
        return _before_tanh((row - offset * one) / scale, ends)
    if constant:
        return Pieces(np.empty((0, len(row))), row[None])
    below, above = ([end * one] if np.isfinite(end) else [] for end in (low, high))
    tests = np.array([row - end for end in below + above]).reshape(-1, len(row))
    return Pieces(tests, np.array([*below, row, *above]))


def _before_tanh(share: Floats, ends: Floats) -> Pieces:
    """Leaves hold the value before the tanh, so a straight line takes chords of atanh."""
    one = np.eye(len(share))[-1]
    with np.errstate(divide="ignore"):
        flat = np.clip(np.arctanh(np.clip(ends, -1, 1)), -_SATURATED, _SATURATED)
    if len(ends) == 1:
        return Pieces(np.empty((0, len(share))), flat[:, None] * one)
    values = np.unique(np.clip(_TANH_KNOTS, *flat))
    levels = np.tanh(values)
    tests = share - levels[:, None] * one
    chords = values[:-1, None] * one + tests[:-1] * (np.diff(values) / np.diff(levels))[:, None]
    return Pieces(tests, np.array([flat[0] * one, *chords, flat[1] * one]))
