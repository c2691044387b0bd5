"""The action against mean voltage, as on a Volt/VAR curve."""

from dash import html
from dash.development.base_component import Component

from core.report import captions, figures
from core.report.explanation import Explanation
from dashboard.panels.part import Part, Updates, view_without
from dashboard.panels.widgets import figure_updates, graph, panel


def layout() -> Component:
    caption = html.P(id="response-caption", className="small")
    return panel("response", [html.H2("Response curve")], graph("response"), caption, waits=True)


def _render(shown: Explanation) -> Updates:
    caption = captions.response_caption(shown)
    return [
        *figure_updates("response", figures.response(shown)),
        ("response-caption", {"children": caption, "title": caption}),
    ]


PARTS = (Part("response", _render, view_without("window", "spread", "zoom"), waits=True),)
