"""The log over time. assets/plots.js lays the marks over the lines, which are seldom sent."""

from dash import html
from dash.development.base_component import Component

from core.report.explanation import Explanation
from core.report.figures.time_series import log_alone, series_lines, series_marks
from core.study.model import Study
from dashboard.panels.part import Part, Updates, view_without
from dashboard.panels.widgets import BLANK, button, control, dropdown, graph, named, panel


def layout() -> Component:
    steps = [
        button("‹ Step", "next_step", {"title": "Select the step before"}, value=-1),
        button(
            "Step ›", "next_step", {"title": "Select the next step, or the rule's first"}, value=1
        ),
    ]
    windows = [
        button("Earlier", "move_window", shift=-0.5),
        button("Later", "move_window", shift=0.5),
        button("Zoom in", "move_window", scale=0.25),
        button("Zoom out", "move_window", scale=4),
        button("Whole log", "window"),
    ]
    heading = [
        html.H2("Log"),
        html.Div(named("Run", dropdown(control("run"))), id="runs", hidden=True),
        html.Span(
            "Click a step, or drag over a time range. Shaded: the selection.", className="hint"
        ),
        html.Div(steps, className="segments"),
        html.Div(windows, className="segments"),
    ]
    return panel("series", heading, graph("series"), waits=True)


def _lines(shown: Explanation) -> Updates:
    lines = series_lines(shown)
    look = {"hidden": lines is None, "className": "panel result waits"}
    return [("series-panel", look), ("series", {"lines": lines or BLANK})]


def alone(study: Study) -> Updates:
    """The log of a study without an actor, which stays in sight beneath the message."""
    figure = log_alone(study)
    look = {"hidden": figure is None, "className": "panel alone"}
    return [
        ("series-panel", look),
        ("series", {"lines": figure or BLANK, "marks": {"data": [], "layout": {}}}),
    ]


def _runs(shown: Explanation) -> Updates:
    runs = [] if shown.record is None else shown.record.runs
    options = [
        {"label": each.label + " (training)" * each.training, "value": index}
        for index, each in enumerate(runs)
    ]
    return [("runs", {"hidden": len(runs) < 2}), (control("run"), {"options": options})]


def _run(shown: Explanation) -> Updates:
    return [] if shown.record is None else [(control("run"), {"value": shown.record.run})]


def _marks(shown: Explanation) -> Updates:
    return [("series", {"marks": series_marks(shown)})]


PARTS = (
    Part("runs", _runs),
    Part("run", _run, stamped=False),
    Part("series lines", _lines, lambda shown: (shown.view.run, shown.view.window)),
    Part("series marks", _marks, view_without("axes", "held", "zoom", "spread"), waits=True),
)
