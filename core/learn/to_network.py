"""From a tree back to a network, to go on training from approved or edited rules (thesis 9.2.1)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.actor.network import Actor, Layer
from core.arrays import Floats
from core.errors import InputError
from core.learn.distill import STEPS, distill
from core.learn.lattice import as_layers, lattice_of, spans
from core.proof.compare import compare
from core.tree.engine.sides import ROUNDING
from core.tree.model import Tree

MOST_EXACT_LEAVES = 200
FITTED_WIDTHS = (32, 32)
# A larger bound is a real difference, not rounding. It is a share of the formulas' size.
_ROUNDING_AT_MOST = 1e-9


@dataclass(frozen=True, eq=False)
class TreeNetwork(Actor):
    """Within `error_bound` of its tree wherever that answers. If `exact`, that is rounding."""

    error_bound: float
    exact: bool


def to_network(
    tree: Tree, widths: Sequence[int] = FITTED_WIDTHS, seed: int = 0, steps: int = STEPS
) -> TreeNetwork:
    """A ReLU network for the tree, with its signature, and a proven bound on their difference.

    It is exact for a continuous tree of up to 200 leaves on a convex domain. Otherwise a network
    with the hidden `widths` is fitted.
    """
    if not isinstance(tree, Tree):
        raise InputError("to_network takes a Tree; load one with core.load_tree(...).")
    if not tree.complete:
        raise InputError(
            "A partial tree has no answer in its open branches. Build it with a larger budget "
            "or on a smaller domain."
        )
    if tree.squash.kind == "argmax":
        raise InputError(
            "This tree picks a category and holds no scores, so no network can be bounded against "
            "it. Use voltleaf distill, which states the share of the domain that differs."
        )
    if tree.leaf_count <= MOST_EXACT_LEAVES and (network := _exact(tree)):
        return network
    student, difference = distill(tree, tree.domain.box, widths, seed=seed, steps=steps)
    return TreeNetwork(
        student.layers, student.squash, tree.signature, difference.upper_bound, exact=False
    )


def _exact(tree: Tree) -> TreeNetwork | None:
    lattices = []
    for output in range(len(tree.signature.outputs)):
        if (lattice := lattice_of(tree, output)) is None:
            return None
        lattices.append(lattice)
    layers, size = as_layers(lattices, tree.domain.box)
    ranges = spans(tree, tree.maps)
    if tree.squash.kind == "none":
        layers[-1] = _limited(
            layers[-1], tree, np.nanmin(ranges, (0, 2)), np.nanmax(ranges, (0, 2))
        )
    actor = Actor(tuple(layers), tree.squash, tree.signature)

    steepness = max(tree.squash.scale, default=1.0)
    offset = max(map(abs, tree.squash.offset), default=0.0)
    # Minima and maxima do not amplify an error, so each layer only adds its own rounding.
    rounding = ROUNDING * (size * steepness * (len(layers) + len(tree.domain.box) + 4) + offset)
    bound = max(each.gap for each in lattices) * steepness + rounding + 2 * tree.tolerance
    if np.isnan(ranges).any():  # a leaf on a face has no region, but may still jump
        bound = compare(tree, actor, tree.domain.box).upper_bound
    if bound > _ROUNDING_AT_MOST * size * steepness + 8 * tree.tolerance:
        return None
    return TreeNetwork(actor.layers, actor.squash, actor.signature, bound, exact=True)


def _limited(last: Layer, tree: Tree, lowest: Floats, highest: Floats) -> Layer:
    """Keep the clip, which then holds after more training, unless an edited rule passes it."""
    low, high = tree.limits.T
    return replace(
        last,
        low=np.where(lowest >= low - tree.tolerance, low, -np.inf),
        high=np.where(highest <= high + tree.tolerance, high, np.inf),
    )
