"""The result of a comparison, and the further questions that it can answer."""

from dataclasses import asdict, dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Floats, as_observations
from core.errors import InputError
from core.proof.compare.overlay import Overlay
from core.proof.compare.pair import Pair
from core.tree.engine.polytope import MAX_VOLUME_DIMENSION
from core.tree.model import ACTION, OPEN, SPLIT
from core.tree.regions import Plane, Regions, regions
from core.tree.sampling import sample_frame
from core.tree.survey import SAMPLES, survey

TIGHT_WITHIN = 1e-6


@dataclass(frozen=True)
class Difference:
    """One output's largest difference. `first` and `second` are the actions replayed `at`."""

    output: str
    max_difference: float
    upper_bound: float
    at: list[float]
    first: float
    second: float


@dataclass(frozen=True)
class Share:
    """From 0 to 1, and an estimate unless `exact`. It was counted on `points`, if on any."""

    value: float
    exact: bool
    points: int = 0


class DifferenceMap(NamedTuple):
    """`changes` has a row per corner of `regions`, and is NaN in excluded or open ones.

    Where `flat`, the change is affine between a region's corners.
    """

    regions: Regions
    changes: Floats
    flat: bool


@dataclass(frozen=True, eq=False)
class Comparison:
    """Changes are the second action less the first, in the first policy's sign and input order.

    For argmax the change is 1 where the choices differ, and else 0.
    """

    outputs: tuple[Difference, ...]
    pair: Pair = field(repr=False)
    overlay: Overlay = field(repr=False)

    @property
    def largest(self) -> Difference:
        return max(self.outputs, key=lambda each: each.max_difference)

    @property
    def max_difference(self) -> float:
        return self.largest.max_difference

    @property
    def at(self) -> Floats:
        return np.array(self.largest.at)

    @property
    def upper_bound(self) -> float:
        return max(each.upper_bound for each in self.outputs)

    @property
    def tight(self) -> bool:
        """Whether every output's bound is within 1e-6 of a difference that was replayed."""
        return all(each.upper_bound - each.max_difference <= TIGHT_WITHIN for each in self.outputs)

    @property
    def complete(self) -> bool:
        """False where a budget ran out. The bound is proven all the same."""
        return self.overlay.tree.complete

    @property
    def notes(self) -> tuple[str, ...]:
        """What was reconciled, assumed or left out, as sentences."""
        return self.pair.notes

    def change(self, obs: ArrayLike) -> Floats:
        """The change at each observation, shape (n, outputs); NaN outside the domain."""
        return self.pair.change(as_observations(obs, len(self.pair.asked.box)))

    def share_of_rows(
        self, obs: ArrayLike, threshold: float = 0.0, output: int | None = None
    ) -> Share:
        """Of the rows inside the domain, the share that changed by more than `threshold`."""
        limit, chosen = self._asked(threshold, output)
        sizes = np.abs(self.change(obs)[:, chosen]).max(axis=1)
        inside = int(np.count_nonzero(~np.isnan(sizes)))
        return Share(int(np.count_nonzero(sizes > limit)) / max(inside, 1), True, inside)

    def share_changed(self, threshold: float = 0.0, output: int | None = None) -> Share:
        """The share of the domain where `output`, or any, changed by more than `threshold`."""
        limit, chosen = self._asked(threshold, output)
        if max(self.outputs[each].upper_bound for each in chosen) <= limit + self.overlay.error:
            return Share(0.0, True)
        frame = self.pair.domain.frame
        if self.complete and not self.pair.curved and frame.size <= MAX_VOLUME_DIMENSION:
            share = self._share_beyond(limit, chosen)
            if share.exact:
                return share
        return replace(
            self.share_of_rows(sample_frame(frame, SAMPLES), threshold, output), exact=False
        )

    def on_plane(self, plane: Plane | None = None) -> DifferenceMap:
        """The cells on which both policies keep one formula, and the change at their corners."""
        tree = self.overlay.tree
        found = regions(tree, plane)
        nodes = found.nodes[found.owners]
        acting = tree.kinds[nodes] == ACTION
        values = tree.actions_at(tree.slots[nodes[acting]], found.points[acting])
        ours, theirs, change = np.split(values, 3, axis=1)
        if self.pair.curved:
            change = self.pair.second.squash.apply(theirs) - self.pair.first.squash.apply(ours)
        changes = np.full((len(nodes), len(self.outputs)), np.nan)
        changes[acting] = change
        return DifferenceMap(found, changes, not self.pair.curved)

    def to_dict(self) -> dict[str, Any]:
        return {
            "max_difference": self.max_difference,
            "at": self.largest.at,
            "upper_bound": self.upper_bound,
            "tight": self.tight,
            "complete": self.complete,
            "share_differing": asdict(self.share_changed()) if self.pair.argmax else None,
            "outputs": [asdict(each) for each in self.outputs],
            "notes": list(self.notes),
        }

    def _asked(self, threshold: float, output: int | None) -> tuple[float, list[int]]:
        """The threshold with room for rounding, and the outputs in question."""
        if not (isinstance(threshold, Real) and 0 <= threshold < np.inf):
            raise InputError(f"The threshold is {threshold!r}; give a number of at least 0.")
        every = list(range(len(self.outputs)))
        if output is not None and output not in every:
            raise InputError(f"There is no output {output!r}; choose from 0 to {every[-1]}.")
        limit = 0.5 if self.pair.argmax else threshold + self.overlay.error
        return limit, every if output is None else [output]

    def _share_beyond(self, limit: float, chosen: list[int]) -> Share:
        """Put tests against the limit under each leaf. Their true branches are marked as open."""
        tree = self.overlay.tree
        changes = tree.maps[:, 2 * len(self.outputs) :][:, chosen]
        beyond = np.concatenate([changes, -changes], axis=1)
        beyond[..., -1] -= limit
        added, acting = beyond.shape[1], tree.kinds == ACTION
        sources = np.repeat(np.arange(tree.node_count), np.where(acting, 2 * added + 1, 1))
        kinds, new = tree.kinds[sources], acting[sources]
        kinds[new] = np.tile([SPLIT] * added + [ACTION] + [OPEN] * added, tree.leaf_count)
        new = new[kinds == SPLIT]
        tests = np.empty((len(new), tree.tests.shape[1]))
        tests[~new], tests[new] = tree.tests, beyond.reshape(-1, tests.shape[1])
        marked = replace(
            tree,
            kinds=kinds,
            tests=tests,
            maps=np.zeros((tree.leaf_count, 1, tests.shape[1])),
            open_bounds=np.zeros((added * tree.leaf_count, 1, 2)),
            limits=tree.limits[:1],
        )
        measured = survey(marked)
        return Share(min(float(measured.shares[kinds == OPEN].sum()), 1.0), measured.exact)
