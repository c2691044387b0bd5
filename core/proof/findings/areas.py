"""Grouping regions into connected areas."""

from collections.abc import Iterator

import numpy as np
import scipy  # its parts load on first use

from core.arrays import Bools, Floats, Ints
from core.tree.model import Tree
from core.tree.regions import Regions

# As shares of the box's width, and of the way from a region's middle to its corner.
_SAME_CORNER = 1e-10
_JUST_PAST = 1e-5


def middles(regions: Regions) -> Floats:
    counts = np.diff(regions.offsets)[:, None]
    return np.add.reduceat(regions.points, regions.offsets[:-1]) / counts


def box_widths(tree: Tree) -> Floats:
    """For measuring distances in the domain; 1 for an input that is held."""
    widths = np.ptp(tree.domain.box, axis=1)
    return np.where(widths > 0, widths, 1.0)


def connected_areas(tree: Tree, regions: Regions, chosen: Bools) -> Iterator[Ints]:
    """The chosen regions, in groups that touch."""
    if not chosen.any():
        return
    corners = np.flatnonzero(chosen[regions.owners])
    points, owners = regions.points[corners], regions.owners[corners]
    shared = scipy.spatial.cKDTree(points / box_widths(tree)).query_pairs(
        _SAME_CORNER, output_type="ndarray"
    )
    # A merged leaf can touch a neighbour in the middle of a face, with no corner in common.
    past = points + _JUST_PAST * (points - middles(regions)[owners])
    reached = tree.node_of(np.clip(past, *tree.domain.box.T))
    beyond = np.minimum(np.searchsorted(regions.nodes, reached), len(chosen) - 1)
    touching = (regions.nodes[beyond] == reached) & chosen[beyond]
    first = np.append(owners[shared[:, 0]], owners[touching])
    second = np.append(owners[shared[:, 1]], beyond[touching])
    links = scipy.sparse.coo_array(
        (np.ones(len(first), bool), (first, second)), shape=(len(chosen),) * 2
    )
    members = np.flatnonzero(chosen)
    labels = scipy.sparse.csgraph.connected_components(links, directed=False)[1][members]
    order = np.argsort(labels, kind="stable")
    yield from np.split(members[order], np.flatnonzero(np.diff(labels[order])) + 1)
