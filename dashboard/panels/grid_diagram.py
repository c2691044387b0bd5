"""The study's grid at the selected time step. assets/grid_panels.js takes its clicks and keys."""

from dash import html
from dash.development.base_component import Component

from core.errors import InputError
from core.report.explanation import Explanation
from core.report.figures.grid_diagram import grid_caption, grid_diagram
from dashboard.panels.part import Part, Updates
from dashboard.panels.widgets import BLANK, figure_updates, graph, panel


def layout() -> Component:
    """`#grid-panel`, which hides itself for a study without a grid."""
    spoken = html.Span(id="grid-spoken", className="unseen", role="status")
    caption = html.P(id="grid-caption", className="small")
    return panel("grid", [html.H2("Grid")], graph("grid"), spoken, caption)


def _render(shown: Explanation) -> Updates:
    try:
        figure, caption = grid_diagram(shown), grid_caption(shown)
    except InputError as error:
        figure, caption = BLANK, str(error)
    return [*figure_updates("grid", figure), ("grid-caption", {"children": caption})]


PARTS = (Part("grid", _render, lambda shown: (shown.view.run, shown.view.step, shown.view.span)),)
