"""Exact trees on a line or plane through the inputs, for actors with any number of them.

The plane is folded into the first layer, which gives an actor of the plane's named coordinates.
Its tree is an ordinary one, so regions, wording, simplification and export all work on it.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from core.actor.network import Actor
from core.actor.signature import Input, Signature
from core.arrays import Bools, Floats, as_observations, frozen
from core.errors import InputError
from core.formula.logic import And, Atom, Formula, conjuncts
from core.tree.build import build_tree
from core.tree.domain import Domain
from core.tree.engine.sides import ROUNDING
from core.tree.model import Tree
from core.tree.regions import Plane
from core.tree.simplify.natural import around_one

_CHUNK = 16_384
_LOG_MARGIN = 0.05


@dataclass(frozen=True, eq=False)
class NamedPlane(Plane):
    """`axes` names the coordinates. `explained` is each one's share of a log's variance."""

    axes: tuple[Input, ...] = ()
    explained: tuple[float, ...] = ()


def principal_plane(actor: Actor, observations: ArrayLike) -> NamedPlane:
    """The log's first two principal components about its mean, or one if it has no second.

    Voltages keep their common scale. Other inputs are scaled to vary as much as a voltage does.
    """
    obs = as_observations(observations, actor.input_count)
    whole = np.isfinite(obs).all(axis=1)
    obs = obs if whole.all() else obs[whole]
    if not len(obs) or not np.ptp(obs, axis=0).any():
        raise InputError("The logged observations do not vary, so they span no plane.")
    box, chunks = (
        np.column_stack([obs.min(0), obs.max(0)]),
        np.split(obs, range(0, len(obs), _CHUNK)),
    )
    mean = obs.mean(axis=0).clip(*box.T)
    covariance = sum((rows - mean).T @ (rows - mean) for rows in chunks) / len(obs)
    spread = np.sqrt(np.diag(covariance))
    voltages = _voltages(actor.signature, box) & (spread > 0)
    typical = np.sqrt(np.mean(spread[voltages] ** 2)) if voltages.any() else 1.0
    scale = np.where(voltages, 1.0, spread / typical)
    divisor = np.where(scale > 0, scale, 1.0)
    variances, vectors = np.linalg.eigh(covariance / np.outer(divisor, divisor))
    kept = np.flatnonzero(variances > 1e-12 * variances[-1])[::-1][:2]
    vectors = vectors.T[kept]
    vectors *= np.sign(vectors[range(len(kept)), np.abs(vectors).argmax(axis=1)])[:, None]
    axes = tuple(Input(f"pc_{n + 1}", f"Component {n + 1}", "other") for n in range(len(kept)))
    explained = tuple((variances[kept] / variances.sum()).tolist())
    plane = NamedPlane(mean, vectors * scale, np.empty((0, 2)), axes, explained)
    coords = np.vstack([plane.to_coords(rows) for rows in chunks])
    margin = _LOG_MARGIN * np.ptp(coords, axis=0)
    return replace(plane, ranges=np.column_stack([coords.min(0) - margin, coords.max(0) + margin]))


def slice_actor(actor: Actor, plane: Plane) -> Actor:
    """The actor as a function of the plane's coordinates."""
    origin, directions = np.asarray(plane.origin, float), np.asarray(plane.directions, float)
    if origin.shape != (actor.input_count,) or directions.shape[1:] != origin.shape:
        raise InputError(f"This plane does not lie in the actor's {actor.input_count} inputs.")
    unnamed = tuple(Input(f"along_{n + 1}", kind="other") for n in range(len(directions)))
    axes = plane.axes if isinstance(plane, NamedPlane) else unnamed
    first, *rest = actor.layers
    weight, bias = first.weight @ directions.T, first.bias + first.weight @ origin
    folded = replace(first, weight=frozen(weight), bias=frozen(bias))
    return Actor((folded, *rest), actor.squash, replace(actor.signature, inputs=axes))


def slice_tree(actor: Actor, domain: Domain, plane: Plane, max_leaves: int | None = None) -> Tree:
    """The exact tree of `slice_actor` on the part of the plane that lies in the domain."""
    sliced = slice_actor(actor, plane)
    restate = _Restating(sliced.signature.names, plane, domain.reach)
    rows = np.pad(domain.all_walls().rows[len(domain.walls) :], ((0, 0), (0, actor.output_count)))
    rows[:, [actor.input_count, -1]] = rows[:, [-1, actor.input_count]]
    conditions = [restate.inequality(row, strict=False) for row in rows]
    conditions += map(restate.formula, conjuncts(domain.formula))
    where = [each for each in dict.fromkeys(conditions) if isinstance(each, str)]
    missed = InputError(
        "This slice lies outside the domain. Hold the other inputs at a time step within it, "
        "or widen the bounds."
    )
    if any(each is False for each in conditions):
        raise missed
    try:
        return build_tree(sliced, plane.ranges, where, max_leaves)
    except InputError as error:
        if str(error).startswith("The domain is empty"):
            raise missed from error
        raise


@dataclass(frozen=True)
class _Restating:
    """Conditions as text over a plane's coordinates; True or False where the plane settles them."""

    names: list[str]
    plane: Plane
    reach: Floats

    def formula(self, formula: Formula) -> str | bool:
        if isinstance(formula, Atom):
            return self.inequality(formula.row, formula.strict)
        neutral = isinstance(formula, And)
        parts = [self.formula(part) for part in formula.parts]
        if (not neutral) in parts:
            return not neutral
        texts = [f"({part})" for part in parts if isinstance(part, str)]
        return (" and " if neutral else " or ").join(texts) or neutral

    def inequality(self, row: Floats, strict: bool) -> str | bool:
        """row · (inputs, actions, 1) <= 0, or < 0."""
        ranges, directions = np.asarray(self.plane.ranges), np.asarray(self.plane.directions)
        inputs, actions = np.split(row[:-1], [directions.shape[1]])
        margin = ROUNDING * (np.abs(inputs) @ self.reach[:-1] + abs(row[-1]))
        weights, constant = directions @ inputs, float(inputs @ self.plane.origin + row[-1])
        weights = np.where(np.abs(weights) * np.abs(ranges).max(axis=1) > margin, weights, 0.0)
        if not actions.any():
            low, high = np.sort(ranges * weights[:, None]).sum(axis=0) + constant
            if high < -margin or (high <= margin and not strict):
                return True
            if low > margin or (low >= -margin and strict):
                return False
        terms = zip(np.append(weights, actions).tolist(), self.names, strict=True)
        left = " + ".join(f"{weight!r} * {name}" for weight, name in terms if weight)
        return f"{left.replace('+ -', '- ')} {'<' if strict else '<='} {0.0 - constant!r}"


def _voltages(signature: Signature, box: Floats) -> Bools:
    """The voltages or, if none is known, the inputs that look like them."""
    known = np.array([each.kind == "voltage" for each in signature.inputs])
    return known if known.any() else around_one(signature, box)
