"""The region map, with the places where a property is violated."""

from collections.abc import Sequence

import numpy as np

from core.arrays import Floats
from core.report.breach import Breach
from core.report.explanation import Explanation
from core.report.figures import marks
from core.report.figures.region_map import MOST_EDGED_CELLS, region_map
from core.report.figures.style import Figure, Trace, packed
from core.report.slices import Slice
from core.tree.regions import regions

# The wash is nearly opaque, since a thin red over the map's green would be brown.
VIOLATED, _WASH = "#b3261e", "rgba(236,128,118,0.92)"
PIXELS = 150


def pixel_points(cut: Slice) -> Floats:
    return np.ascontiguousarray(cut.points(cut.grid(PIXELS, centred=True)))


def raster(cut: Slice, values: Floats, name: str) -> Trace:
    """A heatmap of a value for each of `pixel_points`."""
    steps = np.diff(cut.ranges)[:, 0] / PIXELS
    (x0, y0), (dx, dy) = (cut.ranges[:, 0] + steps / 2).tolist(), steps.tolist()
    z = packed(values.reshape(PIXELS, PIXELS))
    place = {"x0": x0, "dx": dx, "y0": y0, "dy": dy}
    return {"type": "heatmap", "name": name, "z": z, "hoverongaps": False, **place}


def pin(
    cut: Slice, point: Sequence[float], label: str, colour: str, height: float | None = None
) -> list[dict[str, object]]:
    """An annotation that names a point, if the slice shows it. On a curve it is at `height`."""
    coords = cut.coords(np.array([point]))
    shares = ((coords - cut.ranges[:, 0]) / np.ptp(cut.ranges, axis=1))[0]
    if not np.allclose(cut.points(coords), point, 1e-9) or np.abs(shares - 0.5).max() > 0.5 + 1e-9:
        return []
    x, y = [*np.clip(coords[0], *cut.ranges.T).tolist(), height][:2]
    inward = {"ax": -56 if shares[0] > 0.5 else 56, "ay": 26 if shares[-1] > 0.5 else -26}
    look = {"font": {"color": colour, "size": 11}, "bgcolor": "#ffffff", "bordercolor": colour}
    return [
        {"x": x, "y": y, "text": label, "arrowcolor": colour, "arrowwidth": 1.5} | inward | look
    ]


def violation_map(shown: Explanation, breach: Breach | None) -> Figure | None:
    figure, cut = region_map(shown), shown.slice
    if figure is None or breach is None:
        return figure
    result = breach.check.result()
    label = pin(
        cut, result.counterexample, "counterexample", VIOLATED, result.action[shown.view.output]
    )
    layout = figure["layout"] | {"annotations": [*figure["layout"].get("annotations", ()), *label]}
    # The counterexample's own rule is not outlined, since its blue would cover the red.
    own = shown.view.point == result.counterexample
    below, *above = (each for each in figure["data"] if not (own and each["name"] == "selection"))
    if len(cut.axes) == 1:
        return {"data": [_on_curve(shown, breach), below, *above], "layout": layout}
    return {"data": [below, _on_map(cut, breach), *above], "layout": layout}


def _on_curve(shown: Explanation, breach: Breach) -> Trace:
    low, high = shown.slice.ranges[0]
    along = np.linspace(low, high, 1000)
    points = shown.slice.points(along[:, None])
    actions = np.where(breach.at(points), shown.actor.predict(points)[:, shown.view.output], np.nan)
    return marks.line(np.column_stack([along, actions]), "violated", _WASH, 14)


def _on_map(cut: Slice, breach: Breach) -> Trace:
    if breach.cells is not None:
        cells = regions(breach.cells.tree, cut.plane)
        chosen = np.isin(cells.nodes, breach.cells.nodes)
        if chosen.sum() <= MOST_EDGED_CELLS:
            outlines, _ = marks.rings(cells, chosen)
            return marks.line(outlines, "violated", VIOLATED, 1, fill="toself", fillcolor=_WASH)
    values = np.where(breach.at(pixel_points(cut)), 1.0, np.nan)
    look = {"colorscale": [(0, _WASH), (1, _WASH)], "showscale": False, "hoverinfo": "skip"}
    return raster(cut, values, "violated") | look
