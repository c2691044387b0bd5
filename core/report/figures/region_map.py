"""The leaves' regions from above. The colours are a raster; edges and the selection are exact."""

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.report import wording
from core.report.explanation import Explanation
from core.report.figures import marks, style
from core.report.figures.response import curve
from core.report.figures.style import Figure, Scale, Trace, literal, packed
from core.tree.model import OPEN, OUTSIDE

MOST_EDGED_CELLS = 2000
_MOST_DARK_EDGES = 400
_PIXELS, _DRAFT_PIXELS = 150, 60


def region_map(shown: Explanation) -> Figure | None:
    """With one free input, the curve; with none, None."""
    cut = shown.slice
    if len(cut.axes) < 2:
        return curve(shown, cut) if cut.axes else None
    tree, cells, scale = shown.sheet.tree, shown.regions, style.scale_of(shown)
    nodes, actions = shown.sheet.sampled(cut.grid(_pixels(shown), centred=True))
    titles = [literal(each.title) for each in cut.axes]
    data = [
        _raster(shown, actions, "action")
        | {
            "zmin": scale.low,
            "zmax": scale.high,
            "colorscale": scale.stops,
            "zsmooth": False if scale.categories else "fast",
            "showscale": True,
            "colorbar": _colour_bar(scale),
            "hovertemplate": marks.hover_text([*titles, literal(scale.title)]),
        }
    ]
    if not tree.complete:
        unbuilt = (nodes >= 0) & (tree.kinds[nodes] == OPEN)
        data.append(_patch(shown, unbuilt, "open: not built", style.OPEN_COLOUR, "name"))
    if len(cells.nodes) <= MOST_EDGED_CELLS:
        edges, _ = marks.rings(cells, tree.kinds[cells.nodes] != OUTSIDE)
        opacity = 0.38 if len(cells.nodes) <= _MOST_DARK_EDGES else 0.12
        data.append(marks.line(edges, "edges", f"rgba(31,41,51,{opacity})", 0.6))
    data += _selection(shown, nodes)
    data += marks.logged_steps(shown, cut, False) + marks.selected_point(shown, cut, False)
    data += marks.largest_error(shown, cut, False)
    across, up = (
        style.axis(each.title, range=bounds.tolist(), showgrid=False, ticks="outside", ticklen=3)
        for each, bounds in zip(cut.axes, cut.ranges, strict=True)
    )
    # Under a level colour bar, plotly.js measures this from the axis, not from its labels.
    across["title"]["standoff"], across["automargin"] = 22, False
    margin = {"l": 58, "r": 16, "t": 54, "b": 38}
    title = _colour_title(shown, scale)
    layout = style.layout(xaxis=across, yaxis=up, margin=margin, annotations=[title])
    return {"data": data, "layout": layout}


def _pixels(shown: Explanation) -> int:
    return _DRAFT_PIXELS if shown.draft else _PIXELS


def _raster(shown: Explanation, values: Floats, name: str) -> Trace:
    steps = np.diff(shown.slice.ranges)[:, 0] / _pixels(shown)
    (x0, y0), (dx, dy) = (shown.slice.ranges[:, 0] + steps / 2).tolist(), steps.tolist()
    return {
        "type": "heatmap",
        "name": name,
        "z": packed(values.reshape(_pixels(shown), -1)),
        **{"x0": x0, "dx": dx, "y0": y0, "dy": dy},
        "hoverongaps": False,
        "showscale": False,
    }


def _patch(shown: Explanation, pixels: Bools, name: str, colour: str, hover: str) -> Trace:
    look = {"colorscale": [(0, colour), (1, colour)], "hoverinfo": hover}
    return _raster(shown, np.where(pixels, 1.0, np.nan), name) | look


def _selection(shown: Explanation, pixel_nodes: Ints) -> list[Trace]:
    if shown.node is not None:
        outlines = marks.ring(shown.outline)
    elif (marked := shown.lit_on(shown.sheet, shown.regions.nodes)).sum() <= MOST_EDGED_CELLS:
        outlines, _ = marks.rings(shown.regions, marked)
    else:
        return [_patch(shown, shown.lit(pixel_nodes), "selection", style.SELECTED_WASH, "skip")]
    fill = {"fill": "toself", "fillcolor": style.SELECTED_WASH}
    return [marks.line(outlines, "selection", style.SELECTED, 2, **fill)]


def _colour_bar(scale: Scale) -> dict[str, object]:
    place = {"orientation": "h", "y": 1, "yanchor": "bottom", "ypad": 8, "xpad": 0}
    return {**place, "thickness": 7, "outlinewidth": 0, "tickangle": 0, **scale.ticks}


def _colour_title(shown: Explanation, scale: Scale) -> dict[str, object]:
    """Above the bar, with a word for each direction that the scale reaches into."""
    parts = [scale.title]
    if (words := wording.sign_words(shown.tree.signature.meaning)) and not scale.categories:
        parts = [f"← {words[0]}"] * (scale.low < 0) + parts + [f"{words[1]} →"] * (scale.high > 0)
    place = {"xref": "paper", "x": 0.5, "yref": "paper", "y": 1, "yanchor": "bottom", "yshift": 32}
    return {"text": literal("     ".join(parts)), "showarrow": False, "font": {"size": 11}, **place}
