"""The sentence on top for trees with no numeric landscape: partial, argmax, or of many inputs."""

import numpy as np

from core.report.wording.axes import Axis, Ends, candidate_axes
from core.report.wording.landscape import Landscape
from core.report.wording.names import output_name
from core.report.wording.numbers import listed, percent, span
from core.tree.model import OPEN, Tree
from core.tree.survey import survey

MOST_AXES = 4


def thresholds(axis: Axis, verbs: tuple[str, str], ends: Ends, named: bool = True) -> str:
    """As in "injects where the mean voltage is below 0.98 p.u. and absorbs above 1.02 p.u."."""
    claims: list[str] = []
    for verb, side, end in zip(verbs, ("below", "above"), ends, strict=True):
        if end is not None:
            where = f"wherever {axis.name} is " if named and not claims else ""
            repeated = claims and verbs[0] == verbs[1]
            claims.append(f"{'' if repeated else verb + ' '}{where}{side} {axis.text(end)}")
    return " and ".join(claims)


def partial(tree: Tree, output: int) -> str:
    measured, signature = survey(tree), tree.signature
    share = percent(measured.shares[tree.kinds == OPEN].sum(), measured.exact)
    text = f"Partial tree: {share} of the domain is not built yet."
    if not signature.categories:
        name = output_name(signature, output) if len(signature.outputs) > 1 else "output"
        bounds = span(measured.low[0, output], measured.high[0, output], signature.meaning.unit)
        text += f" Outer bounds on the {name}: {bounds}."
    return f"{text} Narrow the domain or raise the budget to see it all."


def bounds_only(tree: Tree, output: int, subject: str) -> str:
    measured = survey(tree)
    bounds = span(measured.low[0, output], measured.high[0, output], tree.signature.meaning.unit)
    return (
        f"{subject} keeps its output within {bounds} in this domain (outer bounds). "
        "Hold some inputs at one value to get thresholds."
    )


def choices(tree: Tree, subject: str) -> str:
    measured, names = survey(tree), tree.signature.categories
    chosen = tree.maps[:, 0, -1].astype(int)
    shares = np.bincount(chosen, measured.shares[tree.leaf_nodes], len(names))
    used = sorted(np.unique(chosen), key=lambda index: -shares[index])
    if len(used) == 1:
        return f"{subject} picks {names[used[0]]} everywhere in this domain."
    parts = [f"{names[index]} on {percent(shares[index], measured.exact)}" for index in used]
    parts[0] += " of the domain"
    sentences = [f"{subject} picks {listed(parts)}."]
    if never := [name for index, name in enumerate(names) if index not in used]:
        sentences.append(f"It never picks {listed(never, 'or')}.")
    if measured.regions is not None:
        sentences += _choices_at_the_ends(Landscape(tree, 0, measured.regions))
    return " ".join(sentences)


def _choices_at_the_ends(landscape: Landscape) -> list[str]:
    tree = landscape.tree
    if len(landscape.leaves) < tree.leaf_count:
        return []  # A choice made only on a tie has no cell, and could lie anywhere.
    best, found = 0.0, []
    strengths = np.abs(tree.tests[:, :-1]).sum(axis=0) * np.ptp(tree.domain.box, axis=1)
    for axis in candidate_axes(landscape, strengths, MOST_AXES):
        positions = landscape.positions(axis.direction)
        first, last = (round(landscape.values[i]) for i in (positions.argmin(), positions.argmax()))
        below, above = (
            axis.outside(axis.extent(index + 0.5, True), axis.extent(index - 0.5, False))[side]
            for side, index in enumerate((first, last))
        )
        decided = (0 if below is None else below - axis.low) + (
            0 if above is None else axis.high - above
        )
        if decided / (axis.high - axis.low) > best:
            best = decided / (axis.high - axis.low)
            verbs = [f"picks {tree.signature.categories[index]}" for index in (first, last)]
            found = [f"It {thresholds(axis, (verbs[0], verbs[1]), Ends(below, above))}."]
    return found
