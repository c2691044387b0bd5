"""What an actor does where it is used: the leaves that a log visits, and the inputs that matter.

Nothing here needs a tree, so it works for actors whose tree cannot be completed.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from core.actor.network import Actor, Layer
from core.arrays import Floats, Ints, as_observations
from core.errors import InputError
from core.formula.logic import holds
from core.tree.domain import Domain
from core.tree.engine.polytope import MAX_VOLUME_DIMENSION
from core.tree.model import Tree
from core.tree.sampling import sample_frame
from core.tree.survey import SAMPLES, survey

NO_LEAF = -1
_CHUNK = 1_024
# Beyond the first value a tanh is within 1e-9 of its limit; at the second it rounds to the limit.
_TANH_FLAT, _TANH_LIMIT = 11.0, 20.0


@dataclass(frozen=True, eq=False)
class FollowedLeaf:
    """The logged `rows` that share a formula, with actions from `low` to `high`.

    `formula` is as a tree's map: shape (outputs, inputs + 1), before any tanh. A `constant` leaf
    joins all activation patterns with the same saturated action or choice.
    """

    hours: float
    share: float
    rows: Ints
    formula: Floats
    constant: bool
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Following:
    """`hours` has every visited leaf, the longest first, and `leaves` describes the first ones.

    `ranks` is each row's place in that order, or NO_LEAF for a row with a gap.
    """

    leaves: tuple[FollowedLeaf, ...]
    hours: Floats
    ranks: Ints


@dataclass(frozen=True, eq=False)
class Slopes:
    """Mean slopes in action units per input unit, each of shape (outputs, inputs)."""

    signed: Floats
    absolute: Floats
    exact: bool


def followed_leaves(
    actor: Actor,
    observations: ArrayLike,
    hours: ArrayLike | None = None,
    most: int = 20,
) -> Following:
    """The exact leaves that the observations fall in. Each row lasts its `hours`, or else one."""
    obs, weights, usable = _logged(actor, observations, hours)
    parts = [_keys(actor, obs[rows]) for rows in _chunks(usable)]
    keys, values = map(np.concatenate, zip(*parts, strict=True))
    del parts
    keys = keys.view(f"V{keys.shape[1]}").ravel()
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    spent = np.bincount(groups, weights[usable]).astype(np.float64)
    order = np.lexsort((firsts, -spent))
    ranks = np.full(len(obs), NO_LEAF)
    ranks[usable] = np.argsort(order)[groups]

    leaves = []
    for group in order[: max(most, 0)]:
        members = groups == group
        rows, actions = usable[members], actor.squash.apply(values[members])
        formula = _formula(actor, obs[rows[0]])
        level = _constant_values(actor, actor.values(obs[rows[0]]))[0]
        if constant := not np.isnan(level).any():
            formula = np.column_stack([np.zeros((len(level), actor.input_count)), level])
        time, share = float(spent[group]), float(spent[group] / spent.sum())
        ends = actions.min(axis=0), actions.max(axis=0)
        leaves.append(FollowedLeaf(time, share, rows, formula, constant, *ends))
    return Following(tuple(leaves), spent[order], ranks)


def input_slopes(
    actor: Actor, over: Tree | Domain | ArrayLike, hours: ArrayLike | None = None
) -> Slopes:
    """The action's slope per input, averaged over logged observations or over a domain.

    Over a domain it is a seeded estimate, unless an exact tree with exact shares is given.
    """
    if actor.squash.kind == "argmax":
        raise InputError("This actor makes a choice, which has no slope. Follow the log instead.")
    if isinstance(over, Tree):
        if over.origin.digest != actor.digest:
            raise InputError("This tree was built from another actor; give that one.")
        if not _has_exact_slopes(over):
            return input_slopes(actor, over.domain)
        shares, slopes = survey(over).shares[over.leaf_nodes], over.maps[:, :, :-1]
        return Slopes(np.tensordot(shares, slopes, 1), np.tensordot(shares, abs(slopes), 1), True)
    sampled = isinstance(over, Domain)
    points = _spread_over(actor, over) if isinstance(over, Domain) else over
    obs, weights, usable = _logged(actor, points, None if sampled else hours)
    sums = np.zeros((2, actor.output_count, actor.input_count))
    for rows in _chunks(usable):
        for output, slopes in enumerate(_gradients(actor, obs[rows])):
            sums[:, output] += weights[rows] @ slopes, weights[rows] @ np.abs(slopes)
    signed, absolute = sums / weights[usable].sum()
    return Slopes(signed, absolute, not sampled)


def _has_exact_slopes(tree: Tree) -> bool:
    """A tree does not know the slope along an input that its domain holds fixed."""
    full = tree.domain.dimension == len(tree.domain.box) <= MAX_VOLUME_DIMENSION
    affine = tree.complete and not tree.approximation and tree.squash.kind == "none"
    return full and affine and survey(tree).exact


def _spread_over(actor: Actor, domain: Domain) -> Floats:
    points = sample_frame(domain.frame, SAMPLES)
    if domain.rest:
        variables = np.hstack([points, actor.predict(points)])
        points = points[np.all([holds(part, variables) for part in domain.rest], axis=0)]
    if not len(points):
        raise InputError("The conditions leave too little of the box to sample. Narrow the bounds.")
    return points


def _logged(
    actor: Actor, observations: ArrayLike, hours: ArrayLike | None
) -> tuple[Floats, Floats, Ints]:
    """The observations, each one's weight, and the rows without a gap."""
    obs = as_observations(observations, actor.input_count)
    try:
        weights = np.broadcast_to(np.asarray(1.0 if hours is None else hours, float), len(obs))
    except (TypeError, ValueError) as error:
        raise InputError(f"Give one duration, or one for each of the {len(obs)} rows.") from error
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("A row's duration is negative or missing; give hours of 0 or more.")
    usable = np.flatnonzero(np.isfinite(obs).all(axis=1))
    if not weights[usable].any():
        raise InputError("No logged row has both all its observations and a duration.")
    return obs, weights, usable


def _chunks(rows: Ints) -> list[Ints]:
    return np.split(rows, range(_CHUNK, len(rows), _CHUNK))


def _forward(actor: Actor, obs: Floats) -> Iterator[tuple[Layer, Floats, Floats]]:
    """Each layer, with its values before and after the activation."""
    for layer in actor.layers:
        before = obs @ layer.weight.T + layer.bias
        obs = layer.activate(before)
        yield layer, before, obs


def _gains(layer: Layer, before: Floats) -> Floats:
    """The activation's slope. As in a tree, a kink belongs to the side below it."""
    return np.where(before > layer.low, before <= layer.high, layer.leak)


def _constant_values(actor: Actor, values: Floats) -> Floats:
    """Per row and output: the choice or the saturated value, and NaN where the action varies."""
    last = actor.layers[-1]
    if actor.squash.kind == "argmax":
        return actor.squash.apply(values)
    flat = np.where(last.leak == 0, (values == last.low) | (values == last.high), False)
    levels = np.where(flat, values, np.nan)
    if actor.squash.kind == "tanh":
        return np.where(np.abs(values) > _TANH_FLAT, np.sign(values) * _TANH_LIMIT, levels)
    return levels


def _keys(actor: Actor, obs: Floats) -> tuple[Ints, Floats]:
    """Per row: bytes that are equal just for rows in the same leaf, and the last layer's values."""
    bits = [np.zeros((len(obs), 1), dtype=bool)]
    for layer, before, values in _forward(actor, obs):  # noqa: B007
        bits += [before > kink for kink in (layer.low, layer.high) if np.isfinite(kink).any()]
    patterns, levels = np.packbits(np.hstack(bits), axis=1), _constant_values(actor, values)
    constant = ~np.isnan(levels).any(axis=1)
    patterns[constant], levels[~constant] = 0, np.inf
    return np.hstack([patterns, np.ascontiguousarray(levels + 0.0).view(np.uint8)]), values


def _formula(actor: Actor, point: Floats) -> Floats:
    """The last layer's affine map around a point."""
    affine = np.eye(len(point), len(point) + 1)
    one = np.append(np.zeros(len(point)), 1.0)
    for layer, (before,), _ in _forward(actor, point[None]):
        affine = layer.weight @ affine + np.outer(layer.bias, one)
        kinks = np.where(
            before > layer.high, layer.high, np.where(before > layer.low, 0, layer.low)
        )
        gains = _gains(layer, before)
        affine = gains[:, None] * affine + np.outer((1 - gains) * kinks, one)
    return affine


def _gradients(actor: Actor, obs: Floats) -> Iterator[Floats]:
    """Per output, the action's slopes at each row, of shape (rows, inputs)."""
    passes = list(_forward(actor, obs))
    gains = [_gains(layer, before) for layer, before, _ in passes]
    if actor.squash.kind == "tanh":
        gains[-1] = gains[-1] * actor.squash.scale * (1 - np.tanh(passes[-1][2]) ** 2)
    for output in range(actor.output_count):
        slopes = np.outer(gains[-1][:, output], actor.layers[-1].weight[output])
        for layer, gain in zip(actor.layers[-2::-1], gains[-2::-1], strict=True):
            slopes = (slopes * gain) @ layer.weight
        yield slopes
