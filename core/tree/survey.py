"""Per node of a tree: its share of the domain, the range of its action, and a point inside it."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from core.arrays import Floats
from core.tree.engine.carve import Carved
from core.tree.engine.layout import ACTION, OPEN, OUTSIDE, gather_upwards
from core.tree.engine.polytope import MAX_VOLUME_DIMENSION
from core.tree.model import Tree
from core.tree.regions import Regions, as_regions, carved
from core.tree.sampling import sample_frame

SAMPLES = 20_000


@dataclass(frozen=True, eq=False)
class Survey:
    """Each array has a row per node, which covers the node's whole subtree.

    Ranges are exact, or an open branch's bounds; they are NaN where a node has no action.
    Where not `exact`, above four dimensions, shares are sampled and there are no `regions`.
    """

    shares: Floats
    low: Floats
    high: Floats
    inner: Floats
    exact: bool
    regions: Regions | None


_SURVEYS: WeakKeyDictionary[Tree, Survey] = WeakKeyDictionary()


def survey(tree: Tree) -> Survey:
    if tree not in _SURVEYS:
        _SURVEYS[tree] = _survey(tree)
    return _SURVEYS[tree]


def _survey(tree: Tree) -> Survey:
    frame = tree.domain.frame
    small = frame.size <= MAX_VOLUME_DIMENSION
    cells, has_corners = carved(tree, frame, corners=small)
    exact = small and has_corners
    shares = np.zeros(tree.node_count)
    if exact:
        shares[cells.nodes] = cells.volumes
    else:
        hits = tree.node_of(sample_frame(frame, SAMPLES))
        shares += np.bincount(hits[hits >= 0], minlength=tree.node_count)
    shares[tree.kinds == OUTSIDE] = 0.0
    shares /= max(shares.sum(), 1e-300)
    low, high = _leaf_ranges(tree, cells)
    gather_upwards(tree.kinds, tree.ends, shares, low, high)
    regions = as_regions(cells, frame) if exact else None
    return Survey(shares, low, high, _inner_points(tree, cells), exact, regions)


def _leaf_ranges(tree: Tree, cells: Carved) -> tuple[Floats, Floats]:
    ends = np.full((2, tree.node_count, tree.maps.shape[1]), np.nan)
    acting = tree.kinds[cells.nodes] == ACTION
    values = np.moveaxis(cells.ranges[acting], 2, 0)
    if tree.squash.kind == "argmax":  # a tie's leaf has no region, but has its index
        ends[:, tree.leaf_nodes] = tree.maps[:, :, -1]
    else:
        ends[:, cells.nodes[acting]] = np.clip(tree.squash.apply(values), *tree.limits.T)
    if tree.open_count:
        ends[:, tree.kinds == OPEN] = np.moveaxis(tree.open_bounds, 2, 0)
    return ends[0], ends[1]


def _inner_points(tree: Tree, cells: Carved) -> Floats:
    """Each node takes the point of the first region in its subtree that is not outside."""
    points = tree.domain.frame.to_inputs(cells.inner)
    points = np.clip(points, *tree.domain.box.T)
    source = np.full(tree.node_count, len(points) - 1)
    inside = tree.kinds[cells.nodes] != OUTSIDE
    source[cells.nodes[inside]] = np.flatnonzero(inside)
    source = np.minimum.accumulate(source[::-1])[::-1]
    source[cells.nodes] = np.arange(len(points))
    return np.take(points, source, axis=0)
