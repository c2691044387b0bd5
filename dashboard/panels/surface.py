"""The action over the map's slice, in 3D."""

from dash import html
from dash.development.base_component import Component

from core.report import figures
from core.report.explanation import Explanation
from dashboard.panels.part import Part, Updates, view_without
from dashboard.panels.widgets import figure_updates, graph, panel


def layout() -> Component:
    heading = [html.H2("Surface"), html.Span("Drag to turn", className="hint")]
    return panel("surface", heading, graph("surface"), waits=True)


def _render(shown: Explanation) -> Updates:
    return figure_updates("surface", figures.surface(shown))


PARTS = (Part("surface", _render, view_without("window", "spread"), waits=True),)
