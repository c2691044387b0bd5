"""The tree that both engines return: flat arrays, with no Python object per node."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from core.actor.network import Squash
from core.actor.signature import Signature
from core.arrays import Floats, Ints, as_observations
from core.caching import cached_property
from core.errors import InputError
from core.tree.domain import Domain
from core.tree.engine import layout
from core.tree.engine.layout import ACTION, OPEN, OUTSIDE, SPLIT, Nodes
from core.tree.grafting import path_to

OUTSIDE_DOMAIN = -1
IN_OPEN_BRANCH = -2


@dataclass(frozen=True)
class Origin:
    """The actor that a tree stands for. `kinks` is the depth of its uncompressed tree."""

    digest: str
    shape: str
    kinks: int

    @property
    def uncompressed_nodes(self) -> int:
        return int(2 ** (self.kinks + 1) - 1)


@dataclass(frozen=True)
class Override:
    """An operator's own rule as it was typed, with an action for each output.

    Once the tree has been `simplified`, it follows the rule only approximately.
    """

    where: str
    actions: tuple[float | str, ...]
    simplified: bool = False

    @classmethod
    def typed(cls, where: str, actions: Iterable[float | str]) -> "Override":
        return cls(where, tuple(each if isinstance(each, str) else float(each) for each in actions))


@dataclass(frozen=True)
class Approximation:
    """How far a simplified tree is from the actor: at most `bound`, and furthest at `peak`.

    For argmax, `bound` is a share of the domain, `share` is the exact share that differs, and
    `peak` lies in the largest cell that does. `share` is None after simplifying twice.
    An `edited` tree holds an operator's own rules, so it departs from the actor on purpose.
    `overrides` are those rules, oldest first. Older ones may be `unlisted`, if a file lacked them.
    """

    bound: float
    peak: tuple[float, ...]
    share: float | None = None
    edited: bool = False
    overrides: tuple[Override, ...] = ()
    unlisted: bool = False


@dataclass(frozen=True, eq=False)
class Tree:
    """A decision tree over a domain. Nodes are numbered in preorder, the false branch first.

    A node's subtree is the nodes `node` to `ends[node] - 1`. `slots[node]` is its place among
    the nodes of its kind, and so its row in the array for that kind:

    - SPLIT: `tests`, shape (splits, inputs + 1). The test is row · (x, 1) > 0.
    - ACTION: `maps`, shape (leaves, outputs, inputs + 1). The value is map · (x, 1), and the slot
      is the leaf's id. A tanh squash follows the value; an argmax leaf holds its index.
    - OPEN, not built yet: `open_bounds`, shape (branches, outputs, 2), sound bounds on the action.
    - OUTSIDE, excluded by a condition: no data.

    `tolerance` bounds the rounding error against the actor, in action units. Only a simplified
    tree has an `approximation`.
    """

    kinds: Ints
    tests: Floats
    maps: Floats
    open_bounds: Floats
    domain: Domain
    signature: Signature
    squash: Squash
    limits: Floats
    tolerance: float
    origin: Origin
    approximation: Approximation | None = None

    @property
    def error_bound(self) -> float:
        """The largest difference from the actor at any point of the domain; 0 for an exact tree."""
        return self.approximation.bound if self.approximation else 0.0

    @property
    def edited(self) -> bool:
        return self.approximation is not None and self.approximation.edited

    @property
    def overrides(self) -> tuple[Override, ...]:
        return self.approximation.overrides if self.approximation else ()

    @property
    def has_unlisted_overrides(self) -> bool:
        return self.approximation is not None and self.approximation.unlisted

    @property
    def nodes(self) -> Nodes:
        return Nodes(self.kinds, self.tests, self.maps, self.open_bounds)

    @cached_property
    def _index(self) -> tuple[Ints, Ints, Ints]:
        return layout.index_nodes(self.kinds)

    @property
    def ends(self) -> Ints:
        return self._index[0]

    @property
    def slots(self) -> Ints:
        return self._index[1]

    @property
    def depths(self) -> Ints:
        """Per node, the number of tests above it."""
        return self._index[2]

    @cached_property
    def leaf_nodes(self) -> Ints:
        """The node of each leaf id."""
        return np.flatnonzero(self.kinds == ACTION)

    @property
    def leaf_count(self) -> int:
        """The leaves that hold an action."""
        return len(self.maps)

    @property
    def open_count(self) -> int:
        return len(self.open_bounds)

    @property
    def node_count(self) -> int:
        return len(self.kinds)

    @property
    def depth(self) -> int:
        return int(self.depths.max())

    @property
    def complete(self) -> bool:
        return self.open_count == 0

    def children(self, node: int) -> tuple[int, int]:
        """The false and the true branch of a split."""
        return node + 1, int(self.ends[node + 1])

    def leaves_under(self, node: int) -> range:
        """The ids of the action leaves in a subtree."""
        return range(*np.searchsorted(self.leaf_nodes, [node, self.ends[node]]))

    def path(self, node: int) -> list[tuple[int, bool]]:
        """The splits from the root down to `node`, each with the outcome that leads on."""
        return path_to(self.ends, node)

    def walls(self, node: int) -> Floats:
        """The path to `node` as rows with row · (x, 1) <= 0 on its region."""
        rows = [self.tests[self.slots[s]] * (-1 if taken else 1) for s, taken in self.path(node)]
        return np.array(rows).reshape(-1, self.tests.shape[1])

    def actions_at(self, leaves: Ints, obs: Floats) -> Floats:
        """What each of these leaves' formulas gives at the matching row of `obs`."""
        values = layout.apply_maps(self.maps, leaves.astype(np.int64, copy=False), obs)
        return self.squash.apply(values) if self.squash.kind == "tanh" else values

    def node_of(self, obs: ArrayLike) -> Ints:
        """The last node that each observation reaches; -1 outside the box or an input condition."""
        rows = as_observations(obs, len(self.signature.inputs))
        nodes = layout.descend(self.kinds, self.ends, self.slots, self.tests, rows)
        return np.where(self.domain.contains(rows), nodes, OUTSIDE_DOMAIN)

    def leaf_of(self, obs: ArrayLike) -> Ints:
        """The leaf id of each observation: -1 outside the domain, -2 in an open branch."""
        nodes = self.node_of(obs)
        kinds = np.where(nodes < 0, OUTSIDE, self.kinds[nodes])
        no_leaf = np.where(kinds == OPEN, IN_OPEN_BRANCH, OUTSIDE_DOMAIN)
        return np.where(kinds == ACTION, self.slots[nodes], no_leaf)

    def predict(self, obs: ArrayLike) -> Floats:
        """Actions of shape (n, outputs). Raises where the tree has no answer."""
        rows = as_observations(obs, len(self.signature.inputs))
        leaves = self.leaf_of(rows)
        if (leaves < 0).any():
            first = int(np.argmax(leaves < 0))
            cause = (
                "is in an open branch of this partial tree; build it with a larger budget"
                if leaves[first] == IN_OPEN_BRANCH
                else "is outside the tree's domain; build the tree on a domain that holds it"
            )
            raise InputError(f"Observation {first}, {rows[first].tolist()}, {cause}.")
        actions = self.actions_at(leaves, rows)
        # Beside a clip, a leaf's formula can pass the limit by its rounding.
        low, high = self.limits.T
        near = (actions >= low - self.tolerance) & (actions <= high + self.tolerance)
        return np.where(near, np.clip(actions, low, high), actions)

    def __repr__(self) -> str:
        state = "complete" if self.complete else f"partial, {self.open_count} open branches"
        if self.approximation:
            share = " of the domain" if self.squash.kind == "argmax" else ""
            state = f"approximate, within {self.error_bound:.3g}{share}"
        return f"<Tree of {self.origin.shape}: {self.leaf_count} leaves, {state}>"


__all__ = [
    "ACTION",
    "IN_OPEN_BRANCH",
    "OPEN",
    "OUTSIDE",
    "OUTSIDE_DOMAIN",
    "SPLIT",
    "Approximation",
    "Origin",
    "Override",
    "Tree",
]
