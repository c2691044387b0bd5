"""Edits that select a leaf, a subtree, a time step or a time range."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.errors import InputError
from core.report.edits.timeline import showing
from core.report.explanation import Explanation, explain
from core.report.figures.tree_window import node_at
from core.report.record import record_of
from core.report.view import View
from core.study.model import Study
from core.tree.model import ACTION, OPEN, OUTSIDE, Tree


def node(study: Study, view: View, path: str) -> View:
    """A node of the tree, by a point of it that is on the map if there is one.

    An open branch is built further.
    """
    shown = explain(study, view)
    tree, chosen = shown.tree, node_at(shown.tree, path)
    if tree.kinds[chosen] == OUTSIDE:
        raise InputError("A condition excludes this branch, so it has no rule to show.")
    depth = None if tree.kinds[chosen] == ACTION else int(tree.depths[chosen])
    candidates = [shown.survey.inner[chosen]]
    if shown.slice.axes and len(corners := shown.slice.outline(tree, chosen)):
        candidates.insert(0, shown.slice.points(corners.mean(axis=0)))
    for point in candidates:
        if np.isfinite(point).all() and chosen <= tree.node_of(point)[0] < tree.ends[chosen]:
            view = _at(shown, point, depth)
            return _opening(view, tree, chosen, point) if tree.kinds[chosen] == OPEN else view
    raise InputError("This branch has no area of its own to show. Choose the one above it.")


def _opening(view: View, tree: Tree, node: int, point: Floats) -> View:
    """Add an opening, with as few digits as stay in the branch. It replaces those above it."""
    shorter = (np.round(point, decimals) for decimals in range(2, 9))
    point = next((each for each in shorter if tree.node_of(each)[0] == node), point)
    above = {split for split, _ in tree.path(node)}

    def is_implied(depth: int, other: tuple[float, ...]) -> bool:
        leaf = int(tree.node_of(other)[0])
        path = [split for split, _ in tree.path(max(leaf, 0))]
        return leaf < 0 or (depth < len(path) and path[depth] in above)

    others = [each for each in view.opened if not is_implied(*each)]
    return replace(view, opened=(*others, (int(tree.depths[node]), tuple(point.tolist()))))


def place(study: Study, view: View, figure: str, coords: Sequence[float]) -> View:
    """The leaf at a spot of the map, the surface or the response curve."""
    shown = explain(study, view)
    cut = shown.response_slice if figure == "response" else shown.slice
    point = cut.points(np.clip(np.array(coords[: len(cut.axes)], dtype=float), *cut.ranges.T))
    leaf = int(shown.tree.node_of(point)[0])
    if leaf < 0 or shown.tree.kinds[leaf] == OUTSIDE:
        raise InputError("That spot is outside the domain, so the tree has no rule for it.")
    if figure == "surface" and shown.sheet.own:
        corners = shown.sheet.corners(int(shown.sheet.nodes_at(cut.coords(point[None]))[0]))
        point = cut.points(corners.mean(axis=0)) if len(corners) else point
    elif figure == "surface":
        # The surface reports a corner of the leaf, which the least drag would move to a neighbour.
        centre = cut.points(cut.outline(shown.tree, leaf).mean(axis=0))
        point = centre if shown.tree.node_of(centre)[0] == leaf else point
    return _at(shown, point, None)


def _at(shown: Explanation, point: Floats, depth: int | None) -> View:
    """Select a point. The slice stays if it shows that node, and else moves to the point."""
    short = np.array([float(f"{value:.7g}") for value in point])
    point = short if shown.tree.node_of(short)[0] == shown.tree.node_of(point)[0] else point
    view = shown.view.selecting(point=tuple(point.tolist()), depth=depth)
    chosen = replace(shown, view=view).node
    is_cut = (
        chosen is not None and shown.slice.axes and len(shown.slice.outline(shown.tree, chosen))
    )
    if is_cut and (shown.tree.complete or depth is not None or shown.slice.holds(point)):
        return replace(view, held=shown.slice.held_values)
    return _through(shown, view, point)


def _through(shown: Explanation, view: View, point: Floats | None) -> View:
    if point is None or not shown.slice.axes:
        return view
    coords, (lows, highs) = shown.slice.coords(point), shown.slice.ranges.T
    in_sight = ((lows <= coords) & (coords <= highs)).all()
    return replace(view, held=(), zoom=view.zoom if in_sight else ())


def step(study: Study, view: View, row: int) -> View:
    shown = explain(study, view)
    chosen = showing(study, view.selecting(step=int(row)), int(row))
    return _through(shown, chosen, replace(shown, view=chosen).point)


def next_step(study: Study, view: View, value: int) -> View:
    """The step after or before the selected one; with a rule selected, its first or last step."""
    shown = explain(study, view)
    if shown.record is None:
        return view
    rows = shown.record.rows[shown.lit_steps if view.point is not None else slice(None)]
    if not len(rows):
        raise InputError("The log never enters this part of the tree.")
    edge = (view.span or view.window or (rows[0], rows[-1]))[value < 0]
    start = edge if view.step is None else view.step + value
    place = np.searchsorted(rows, start, side="left" if value > 0 else "right") - (value < 0)
    return step(study, view, rows[place % len(rows)])


def span(study: Study, view: View, start: object, end: object) -> View:
    record = record_of(study, view.agent, view.run)
    rows = None if record is None else record.rows_between(start, end)
    if rows is None:
        raise InputError("The log has no step in that time range. Drag over a longer one.")
    return view.selecting(span=rows)


def clear(study: Study, view: View) -> View:
    return replace(view.selecting(), held=explain(study, view).slice.held_values)


EDITS = (node, place, step, next_step, span, clear)
