"""What is drawn on top of a slice: the logged steps, the cells' edges and the selected point."""

from collections.abc import Sequence

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.report.explanation import Explanation
from core.report.figures.style import INK, SELECTED, Trace, packed
from core.report.figures.thinning import spread_points
from core.report.slices import Slice
from core.tree.regions import Regions

_MOST_POINTS, _MOST_DRAFT_POINTS = 500, 60
_SIDE_SLACK = 1e-3


def _placed(points: Floats) -> Trace:
    """A plotly scatter in as many dimensions as the points have."""
    kind = "scatter3d" if points.shape[1] == 3 else "scatter"
    # A point on the box's side would be cut in half.
    whole = {"cliponaxis": False} if kind == "scatter" else {}
    return {"type": kind, **whole, **{k: packed(v) for k, v in zip("xyz", points.T, strict=False)}}


def line(points: Floats, name: str, colour: str, width: float, **settings: object) -> Trace:
    style = {"mode": "lines", "line": {"color": colour, "width": width}, "hoverinfo": "skip"}
    return {**_placed(points), "name": name, **style, **settings}


def logged_steps(shown: Explanation, cut: Slice, with_action: bool, hover: str = "") -> list[Trace]:
    """The steps that fall within the slice's axes, the selection's in a trace of their own.

    With `hover`, a template, the points can be clicked, and carry their row.
    """
    record, actions = shown.record, shown.step_actions
    if record is None or record.observations is None or actions is None:
        return []
    coords = cut.coords(record.observations)
    visible = np.isfinite(actions) if with_action else np.ones(len(coords), dtype=bool)
    for values, (low, high) in zip(coords.T, cut.ranges, strict=True):
        visible &= (values >= low) & (values <= high)
    points = np.column_stack([coords, actions]) if with_action else coords
    size = 2 if points.shape[1] == 3 else 3.5
    most = _MOST_DRAFT_POINTS if shown.draft else _MOST_POINTS

    def dots(name: str, among: Bools, colour: str, opacity: float) -> Trace:
        places = np.flatnonzero(visible & among)
        places = places[spread_points(points.take(places, axis=0), most)]
        marker = {"color": colour, "size": size, "opacity": opacity}
        rows = {"customdata": packed(record.rows[places], "i4"), "hovertemplate": hover}
        clicks = {**rows, "meta": "steps"} if hover else {"hoverinfo": "skip"}
        return {
            **_placed(points[places]),
            "name": name,
            "mode": "markers",
            "marker": marker,
        } | clicks

    lit = shown.lit_steps
    return [dots("logged", ~lit, INK, 0.4), dots("logged in selection", lit, SELECTED, 0.9)]


def selected_point(shown: Explanation, cut: Slice, with_action: bool) -> list[Trace]:
    """A ring round the selected step, or in the selected leaf, which may be too small to see."""
    if shown.point is None or shown.node is None or shown.view.depth is not None:
        return []
    point = cut.coords(shown.point[None])
    if shown.view.step is None and not cut.holds(shown.point):
        return []
    # A selection keeps few digits, so one on the box's side may lie just beyond it.
    slack = _SIDE_SLACK * np.ptp(cut.ranges, axis=1)
    if ((point < cut.ranges[:, 0] - slack) | (point > cut.ranges[:, 1] + slack)).any():
        return []
    # Plotly hides a point beyond its axes, as float32 can make one that is on their end.
    inset = np.minimum(np.spacing(np.abs(cut.ranges).max(axis=1).astype(np.float32)), slack)
    point = point.clip(cut.ranges[:, 0] + inset, cut.ranges[:, 1] - inset)
    if with_action:
        action = shown.actions(shown.point[None], np.array([shown.node]))
        if shown.in_unbuilt_leaf:
            action = shown.actor.predict(shown.point)[:, shown.view.output]
        point = np.column_stack([point, action])
    size = 5 if point.shape[1] == 3 else 9
    marker = {"color": "#ffffff", "size": size, "line": {"color": SELECTED, "width": 2.5}}
    style = {"name": "selected point", "mode": "markers", "marker": marker, "hoverinfo": "skip"}
    return [_placed(point) | style]


def largest_error(shown: Explanation, cut: Slice, with_action: bool) -> list[Trace]:
    """A diamond where simplified rules are furthest from the actor, if that is on the slice."""
    if not shown.peak_is_on(cut) or shown.tree.approximation is None:
        return []
    peak = np.array([shown.tree.approximation.peak])
    point = cut.coords(peak)
    if with_action:
        point = np.column_stack([point, shown.actions(peak, shown.tree.node_of(peak))])
    size, edge = 4 if point.shape[1] == 3 else 9, {"color": INK, "width": 1}
    marker = {"symbol": "diamond", "color": "#e9a820", "size": size, "line": edge}
    look = {"mode": "markers", "marker": marker, "hoverinfo": "skip"}
    return [_placed(point) | {"name": "largest error"} | look]


def rings(cells: Regions, chosen: Bools, pieces: int = 1) -> tuple[Floats, Ints]:
    """Closed outlines of the chosen cells, parted by NaN, and the node of each point."""
    corners = np.flatnonzero(chosen[cells.owners])
    owners = cells.owners[corners]
    return _closed(cells.coords[corners], owners, cells.nodes[owners], pieces)


def ring(corners: Floats, pieces: int = 1) -> Floats:
    """The closed outline of one polygon."""
    owners = np.zeros(len(corners), dtype=np.int64)
    return _closed(corners, owners, owners, pieces)[0]


def _closed(corners: Floats, owners: Ints, nodes: Ints, pieces: int) -> tuple[Floats, Ints]:
    """Each edge is cut into `pieces`, so that it can follow a curved surface."""
    if not len(corners):
        return corners, nodes
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    ends = np.append(starts[1:], len(corners))
    following = np.arange(1, len(corners) + 1)
    following[ends - 1] = starts
    shares = (np.arange(pieces) / pieces)[None, :, None]
    points = (corners[:, None] + shares * (corners[following] - corners)[:, None]).reshape(-1, 2)
    closing = np.stack([corners[starts], np.full((len(starts), 2), np.nan)], axis=1).reshape(-1, 2)
    at = np.repeat(ends * pieces, 2)
    nodes_along = np.insert(np.repeat(nodes, pieces), at, np.repeat(nodes[starts], 2))
    return np.insert(points, at, closing, axis=0), nodes_along


def hover_text(labels: Sequence[str]) -> str:
    """A hover template that names the x, y and z values; the labels must be `literal`."""
    pairs = zip(labels, "xyz", strict=False)
    return "<br>".join(f"{label}: %{{{key}:.5~g}}" for label, key in pairs) + "<extra></extra>"
