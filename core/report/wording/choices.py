"""The sentence on top for an actor that picks one of several actions."""

import numpy as np

from core.report.wording.axes import Axis, Ends, candidate_axes, thresholds
from core.report.wording.landscape import Landscape
from core.report.wording.numbers import listed, percent
from core.tree.model import Tree
from core.tree.survey import survey

MOST_AXES = 4


def choices(tree: Tree, subject: str) -> list[str]:
    measured, names = survey(tree), tree.signature.categories
    chosen = tree.maps[:, 0, -1].astype(int)
    shares = np.bincount(chosen, measured.shares[tree.leaf_nodes], len(names))
    used = sorted(np.unique(chosen), key=lambda index: -shares[index])
    if len(used) == 1:
        return [f"{subject} picks {names[used[0]]} everywhere in this domain."]
    parts = [f"{names[index]} on {percent(shares[index], measured.exact)}" for index in used]
    parts[0] += " of the domain"
    sentences = [f"{subject} picks {listed(parts)}."]
    if never := [name for index, name in enumerate(names) if index not in used]:
        sentences.append(f"It never picks {listed(never, 'or')}.")
    if measured.regions is not None:
        sentences.append(_by_thresholds(Landscape(tree, 0, measured.regions)))
    return sentences


def _by_thresholds(landscape: Landscape) -> str:
    tree = landscape.tree
    # A choice made only on a tie has no cell, and could lie anywhere.
    if len(landscape.leaves) < tree.leaf_count or landscape.has_holes:
        return ""
    strengths = np.abs(tree.tests[:, :-1]).sum(axis=0) * np.ptp(tree.domain.box, axis=1)
    found = [
        (axis, *_at_the_ends(axis)) for axis in candidate_axes(landscape, strengths, MOST_AXES)
    ]
    found = [each for each in found if each[2] != (None, None)]
    if not found:
        return ""
    axis, verbs, ends = max(found, key=lambda each: each[0].covered(each[2]))
    return f"It {thresholds(axis, verbs, ends)}."


def _at_the_ends(axis: Axis) -> tuple[tuple[str, str], Ends]:
    """What is picked at each end of the axis, and how far in nothing else is."""
    landscape, names = axis.landscape, axis.landscape.tree.signature.categories
    positions = landscape.positions(axis.direction)
    first, last = (round(landscape.values[i]) for i in (positions.argmin(), positions.argmax()))
    start, stop = (
        axis.outside(axis.extent(index + 0.5, True), axis.extent(index - 0.5, False))
        for index in (first, last)
    )
    return (f"picks {names[first]}", f"picks {names[last]}"), Ends(start.below, stop.above)
