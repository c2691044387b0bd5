"""The map and the tree, with the chosen property's violations marked in both."""

from dash import html
from dash.development.base_component import Component

from core.report import captions
from core.report.breach import Breach
from core.report.figures import tree_window
from core.report.figures.violations import VIOLATED, violation_map
from dashboard.pages.verify.model import Verification
from dashboard.panels import tree, widgets
from dashboard.panels.part import Part, Updates

_MARKED = {"border-color": VIOLATED, "border-width": 3}


def tree_layout() -> Component:
    drawing = tree.drawing({"node.violated": _MARKED, "node.violated.test": {"border-width": 1.5}})
    heading = [html.H2("Decision tree"), html.Span(id="verify-tree-hint", className="hint")]
    return widgets.panel("tree", heading, html.Div(drawing, className="drawing"))


def _legend(breach: Breach | None) -> str:
    if breach is None:
        return ""
    return "Red: violated. " if breach.cells else "Red: violated, as far as samples show. "


def _tree(worked: Verification) -> Updates:
    elements, breach = [], worked.breach
    for each in tree_window(worked.shown):
        node, *edge = tree.elements_of(each)
        if breach and breach.touches(worked.shown.tree, each.node):
            node["classes"] += " violated"
        elements += [node, *edge]
    hint = f"{_legend(breach)}Click a branch to open it"
    return [("tree", {"elements": elements}), ("verify-tree-hint", {"children": hint})]


def _map(worked: Verification) -> Updates:
    shown, breach = worked.shown, worked.breach
    return [
        ("map", {"figure": violation_map(shown, breach) or widgets.BLANK}),
        ("map-caption", {"children": _legend(breach) + captions.map_caption(shown)}),
        ("unzoom", {"hidden": not shown.view.zoom}),
    ]


RESULTS = (Part("tree", _tree, lambda w: w.basis), Part("map", _map, lambda w: w.basis))
