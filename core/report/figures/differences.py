"""A comparison's figures. The explanation gives their axes, the selected point and the log."""

from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.proof.compare import Comparison
from core.report import wording
from core.report.explanation import Explanation
from core.report.figures import marks, style
from core.report.figures.style import INK, SELECTED, Figure, Trace, literal
from core.report.figures.violations import pin, pixel_points, raster
from core.report.ranges import takes_voltages
from core.report.slices import MEAN, Slice, slice_through

# Purple and green stand for the action itself, and red and amber for verdicts.
_SIZES = [(0, "#f7f8fa"), (0.5, "#9db4cc"), (1, "#3f6289")]
_DOTTED = {"color": INK, "width": 1, "dash": "dot"}
_SAMPLES, _LEAST_SHOWN = 600, 0.2


def _change_title(shown: Explanation) -> str:
    signature = shown.tree.signature
    if signature.categories:
        return "Choice changed"
    return "Size of the change" + f" ({signature.meaning.unit})" * bool(signature.meaning.unit)


def _along(shown: Explanation, cut: Slice) -> tuple[Floats, Floats]:
    """Even steps along a line, and the selected point, lest they miss a spike there."""
    low, high = cut.ranges[0]
    along = np.linspace(low, high, _SAMPLES)
    if shown.point is not None:
        along = np.sort(np.append(along, np.clip(cut.coords(shown.point), low, high)))
    return along, cut.points(along[:, None])


def difference_map(shown: Explanation, comparison: Comparison, threshold: float) -> Figure | None:
    """The size of the change, with a line at the threshold; None with no free input."""
    cut, output, title = shown.slice, shown.view.output, _change_title(shown)
    if not cut.axes:
        return None
    found = comparison.outputs[output]
    argmax = bool(shown.tree.signature.categories)
    level = 0.5 if argmax else threshold
    top = 1.0 if argmax else max(found.max_difference, level) or 1.0
    words = "a changed choice" if argmax else "largest change"
    labels = pin(cut, found.at, words, INK, found.max_difference) if found.max_difference else []
    axes = [
        style.axis(each.title, range=ends.tolist(), showgrid=False, ticks="outside", ticklen=3)
        for each, ends in zip(cut.axes, cut.ranges, strict=True)
    ]
    hover = marks.hover_text([*(literal(each.title) for each in cut.axes), literal(title)])
    if len(cut.axes) == 1:
        along, points = _along(shown, cut)
        sizes = np.column_stack([along, np.abs(comparison.change(points)[:, output])])
        limit = np.column_stack([cut.ranges[0], [level] * 2])
        data = [
            marks.line(limit, "threshold", INK, 1) | {"line": _DOTTED},
            marks.line(sizes, "change", INK, 1.8, hoverinfo=None, hovertemplate=hover),
        ]
        axes.append(style.axis(title, range=style.padded([0, top])))
    else:
        sizes = np.abs(comparison.change(pixel_points(cut))[:, output])
        bar = {
            "thickness": 8,
            "outlinewidth": 0,
            "title": {"text": literal(title), "side": "right"},
        }
        bar |= {"tickvals": [0, 1], "ticktext": ["no", "yes"]} if argmax else {}
        colours = {"zmin": 0, "zmax": top, "colorscale": _SIZES, "colorbar": bar, "zsmooth": "fast"}
        data = [
            raster(cut, sizes, "change") | colours | {"hovertemplate": hover},
            *_border(cut, sizes, level),
            *marks.logged_steps(replace(shown, view=shown.view.selecting()), cut, False),
            *marks.selected_point(shown, cut, False),
        ]
    layout = style.layout(xaxis=axes[0], yaxis=axes[1], annotations=labels)
    return {"data": data, "layout": layout}


def _border(cut: Slice, sizes: Floats, level: float) -> list[Trace]:
    if not ((sizes > level).any() and (sizes <= level).any()):
        return []
    contours = {"start": level, "end": level, "size": 1, "coloring": "none"}
    look = {
        "type": "contour",
        "contours": contours,
        "line": _DOTTED,
    }
    return [raster(cut, sizes, "threshold") | look | {"hoverinfo": "skip", "showscale": False}]


def response_line(shown: Explanation, comparison: Comparison) -> Slice:
    """Through the selected point: with all voltages moving together, or else along one axis.

    From a corner of the domain, the former would leave it at once.
    """
    voltages = [each.name for each in shown.tree.signature.inputs if takes_voltages(each)]
    through = shown.typical if shown.point is None else shown.point
    together, single = (
        slice_through(shown.tree, through, names, 1, {}, {})
        for names in ([MEAN, *voltages, *shown.view.axes], [*shown.view.axes, *voltages])
    )
    if together.axes and comparison.pair.contains(_along(shown, together)[1]).mean() < _LEAST_SHOWN:
        return single
    return together


def both_responses(shown: Explanation, comparison: Comparison) -> Figure | None:
    cut, output = response_line(shown, comparison), shown.view.output
    if not cut.axes:
        return None
    along, points = _along(shown, cut)
    inside = comparison.pair.contains(points)
    title = wording.action_title(shown.tree.signature, output)
    hover = {"hoverinfo": None, "showlegend": True}
    data = []
    for side, name, colour in zip(
        comparison.pair.sides, ("Earlier", "Later"), ("#9aa5b1", INK), strict=True
    ):
        actions = np.where(inside, side.predict(points)[:, output], np.nan)
        width = 4 if name == "Earlier" else 1.6
        data.append(marks.line(np.column_stack([along, actions]), name, colour, width, **hover))
    scale, ends = (
        style.scale_of(shown),
        along[inside][[0, -1]] if inside.sum() > 1 else cut.ranges[0],
    )
    at = [] if shown.point is None else cut.coords(shown.point).tolist()
    rule = {
        "type": "line",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": {"color": SELECTED, "width": 1},
    }
    layout = style.layout(
        xaxis=style.axis(cut.axes[0].title, range=style.padded(ends, 0.01)),
        yaxis=style.axis(title, **scale.ticks),
        shapes=[rule | {"x0": x, "x1": x} for x in at],
        showlegend=True,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        dragmode=False,
    )
    return {"data": data, "layout": layout}
