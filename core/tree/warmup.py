"""Loading the kernels before the first user waits for them: `python -m core.tree.warmup`."""

from collections.abc import Iterable

import numpy as np

from core.actor.network import Actor, Layer, Squash
from core.tree.build import build_tree
from core.tree.compiling import DIMENSIONS
from core.tree.rules import needed_tests
from core.tree.simplify import simplify
from core.tree.survey import survey

_KINKS = np.linspace(0.85, 1.15, 12)
_CURVED = Actor.of(
    Layer.of(np.full((12, 2), 0.5), -_KINKS, low=0.0),
    Layer.of(np.ones((1, 12)), -1.0),
    squash=Squash("tanh", (1.0,), (0.0,)),
)


def use_kernels(dimension: int) -> None:
    actor = Actor.of(Layer.of(np.eye(dimension)[:1], low=0.0))
    tree = build_tree(actor, [(-1, 1)] * dimension)
    tree.predict(survey(tree).inner)
    needed_tests(tree, 1)
    if dimension == 3:  # after the two kinds that a first page waits for
        simplify(build_tree(_CURVED, [(0.8, 1.2)] * 2), 0.1)


def warm_up(dimensions: Iterable[int] = DIMENSIONS) -> None:
    """Load the kernels. The first start compiles them all, and says so."""
    for dimension in dimensions:
        use_kernels(dimension)


if __name__ == "__main__":
    warm_up()
