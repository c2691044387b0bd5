"""The decision tree, as far as it is unfolded."""

from typing import Any

import dash_cytoscape as cyto
from dash import html
from dash.development.base_component import Component

from core.report.explanation import Explanation
from core.report.figures import tree_window
from core.report.figures.style import FONT, INK, MUTED, SELECTED
from core.report.figures.tree_window import NODE_HEIGHT, NODE_WIDTH, WindowNode
from core.report.view import MOST_SPREAD
from dashboard.panels.part import Part, Updates, view_without
from dashboard.panels.widgets import button, keyed, panel

_FONT_SIZE, _LINE_LETTERS = 11.5, 21
_STYLES: dict[str, dict[str, Any]] = {
    "node": {
        "shape": "round-rectangle",
        "width": NODE_WIDTH,
        "height": NODE_HEIGHT,
        "label": "data(label)",
        "color": INK,
        "font-family": FONT,
        "font-size": "data(size)",
        "line-height": 1.1,
        "text-valign": "center",
        "text-wrap": "wrap",
        "text-max-width": NODE_WIDTH - 4,
        "background-fill": "linear-gradient",
        "background-gradient-direction": "to-right",
        "background-gradient-stop-colors": "data(colours)",
        "border-width": 1,
        "border-color": "#aab3be",
        "overlay-opacity": 0,
    },
    ".folded": {"border-style": "double", "border-width": 3, "border-color": "#8a95a3"},
    ".leaf": {"border-color": MUTED},
    ".open": {"border-style": "dashed", "border-color": "#96640f"},
    ".outside": {"border-style": "dotted", "color": MUTED},
    "edge": {
        "width": 1,
        "line-color": "#aab3be",
        "curve-style": "straight",
        "source-endpoint": "0 50%",
        "target-endpoint": "0 -50%",
        "label": "data(label)",
        "color": MUTED,
        "font-family": FONT,
        "font-size": 10.5,
        "text-background-color": "#ffffff",
        "text-background-opacity": 1,
        "text-background-padding": 1,
        "events": "no",
    },
    "node.lit": {"border-color": SELECTED},
    "node.lit.test, node.lit.leaf": {"border-width": 1.8},
    "edge.lit": {"line-color": SELECTED, "color": SELECTED, "width": 2},
    "node.lit.chosen": {"border-width": 3.5},
}


def drawing(more_styles: dict[str, dict[str, Any]] | None = None) -> Component:
    """assets/tree.js writes the selected node into `tree-spoken`, for screen readers."""
    styles = _STYLES | (more_styles or {})
    canvas = cyto.Cytoscape(
        id="tree",
        elements=[],
        layout={"name": "preset", "fit": False},
        autoRefreshLayout=False,
        autoungrabify=True,
        autounselectify=True,
        minZoom=0.1,
        maxZoom=2.5,
        stylesheet=[{"selector": key, "style": style} for key, style in styles.items()],
        style={},
    )
    return keyed("tree", canvas, html.Span(id="tree-spoken", className="unseen", role="status"))


def layout(*below: Component) -> Component:
    tools = [
        html.Span("Click a branch to open it", className="hint"),
        button("Fold", "spread", {"id": "fold"}, value=-1),
        button("Unfold", "spread", {"id": "unfold"}, value=1),
    ]
    heading = [
        html.H2("Decision tree", className="unseen"),
        html.Div(id="tree-tabs", className="tabs"),
        html.Div(tools, id="tree-tools", className="heading"),
    ]
    body = html.Div([html.Div(id="listing", hidden=True), drawing()], className="drawing")
    return panel("tree", heading, body, *below)


def _font_size(label: str) -> float:
    """Smaller where the label would otherwise take a third line."""
    lines = label.split("\n")
    longest = max(map(len, lines)) if lines[1:] else len(label) / 1.7
    return max(min(_FONT_SIZE, _FONT_SIZE * _LINE_LETTERS / longest), 8)


def elements_of(each: WindowNode) -> list[dict[str, Any]]:
    name, lit = f"/{each.path}", " lit" * each.lit
    node = {
        "data": {
            "id": name,
            "label": each.label,
            "size": _font_size(each.label),
            "colours": " ".join((each.colours[0], each.middle, each.colours[1])),
        },
        "position": {"x": each.x, "y": each.y},
        "classes": each.kind + lit + " chosen" * each.selected,
    }
    if not each.path:
        return [node]
    outcome = "yes" if each.path[-1] == "y" else "no"
    edge = {"id": f"to {name}", "source": name[:-1], "target": name, "label": outcome}
    return [node, {"data": edge, "classes": f"branch{lit}"}]


def _render(shown: Explanation) -> Updates:
    window, spread = tree_window(shown), shown.view.spread
    all_open = all(each.kind != "folded" for each in window)
    return [
        ("tree", {"elements": [element for each in window for element in elements_of(each)]}),
        ("fold", {"disabled": spread == 0}),
        ("unfold", {"disabled": all_open or spread == MOST_SPREAD}),
    ]


PARTS = (Part("tree", _render, view_without("axes", "held", "zoom", "window")),)
