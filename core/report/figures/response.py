"""The action along a line: the view that an operator knows from a Volt/VAR curve."""

import numpy as np

from core.report.explanation import Explanation
from core.report.figures import marks, style
from core.report.figures.style import Figure, Trace, literal
from core.report.figures.thinning import extremes_per_column
from core.report.sheets import Sheet
from core.report.slices import Slice
from core.tree.model import OPEN

_SAMPLES = 300
_MOST_CORNERS = 80


def response(shown: Explanation) -> Figure | None:
    """Action against mean voltage. None with one free input, where the region map is this curve."""
    if len(shown.slice.axes) < 2:
        return None
    figure = curve(shown, shown.response_slice)
    return figure | {"layout": figure["layout"] | {"dragmode": False}}


def curve(shown: Explanation, cut: Slice) -> Figure:
    sheet = shown.response_sheet if cut is shown.response_slice else shown.sheet_on(cut)
    cells, scale = sheet.regions, style.scale_of(shown)
    order = np.argsort(cells.coords.reshape(-1, 2).mean(axis=1))
    ends = np.sort(cells.coords.reshape(-1, 2), axis=1)[order]
    # Each leaf gets its share of the samples, and both of its ends; one more point parts it
    # from the next where the action jumps or the domain has a hole.
    counts = 2 + (np.diff(ends)[:, 0] / np.ptp(cut.ranges) * _SAMPLES).astype(int)
    owners = np.repeat(np.arange(len(ends)), counts)
    shares = (np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]) / (counts - 1)[owners]
    x = ends[owners, 0] + shares * (ends[owners, 1] - ends[owners, 0])
    nodes = cells.nodes[order][owners]
    y = sheet.actions(x[:, None], nodes)
    points = np.column_stack([x, y])
    jumps = np.flatnonzero(np.diff(y) if scale.categories else []) + 1
    lit = np.where(shown.lit_on(sheet, nodes)[:, None], points, np.nan)
    whole, lit = (np.insert(each, jumps, np.nan, axis=0) for each in (points, lit))
    whole, lit = (each[extremes_per_column(each[:, 1], 1000)] for each in (whole, lit))

    hover = marks.hover_text([literal(cut.axes[0].title), literal(scale.title)])
    data = [
        *_open_bands(sheet),
        *_actor_behind(shown, cut),
        marks.line(lit, "selection", "rgba(11,87,208,0.35)", 10),
        *marks.logged_steps(shown, cut, True, hover),
        marks.line(whole, "action", style.INK, 1.8, hoverinfo=None, hovertemplate=hover),
        *marks.selected_point(shown, cut, True),
        *marks.largest_error(shown, cut, True),
    ]
    if len(ends) <= _MOST_CORNERS:
        borders = {"symbol": "line-ns-open", "size": 6, "color": style.INK}
        corners = points[shares == 0][1:]
        data.append(marks.line(corners, "borders", style.INK, 0, mode="markers", marker=borders))
    reach = style.padded([scale.low, scale.high])
    action_axis = style.axis(scale.title, range=reach, zeroline=not scale.categories, **scale.ticks)
    return {
        "data": data,
        "layout": style.layout(
            xaxis=style.axis(cut.axes[0].title, range=cut.ranges[0].tolist()),
            yaxis=action_axis | {"zerolinecolor": "#b8c0ca"},
            hoverdistance=-1,
        ),
    }


def _actor_behind(shown: Explanation, cut: Slice) -> list[Trace]:
    """The actor's own curve, behind that of simplified rules."""
    if not shown.tree.approximation:
        return []
    x = np.linspace(cut.ranges[0, 0], cut.ranges[0, 1], _SAMPLES)
    _, y = Sheet(cut, shown.exact, False, shown.view.output).sampled(x[:, None])
    return [marks.line(np.column_stack([x, y]), "actor", "#9aa5b1", 3.5)]


def _open_bands(sheet: Sheet) -> list[Trace]:
    """Where the tree is not built, the band that the action stays within."""
    tree, cells = sheet.tree, sheet.regions
    unbuilt = tree.kinds[cells.nodes] == OPEN
    if not unbuilt.any():
        return []
    x = cells.coords.reshape(-1, 2)[unbuilt][:, [0, 1, 1, 0, 0, 0]]
    y = tree.open_bounds[tree.slots[cells.nodes[unbuilt]], sheet.output][:, [0, 0, 1, 1, 0, 0]]
    x[:, -1] = np.nan
    points = np.column_stack([x.ravel(), y.ravel()])
    fill = {"fill": "toself", "fillcolor": style.OPEN_COLOUR, "hoveron": "fills"}
    return [marks.line(points, "open: not built", style.OPEN_COLOUR, 0, **fill, hoverinfo="name")]
