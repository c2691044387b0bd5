"""The run's voltage quality. Each figure has a button that goes to its time."""

from dash import html
from dash.development.base_component import Component

from core.report.explanation import Explanation
from core.report.quality import Remark, quality
from dashboard.panels.part import Part, Updates
from dashboard.panels.widgets import button, panel


def layout() -> Component:
    """`#statistics-panel`, which hides itself where no voltages are logged."""
    return panel("statistics", [html.H2("Voltage quality")], html.Ul(id="statistics"))


def _item(remark: Remark) -> Component:
    jumps = [button(label, "step", row=row) for label, row in remark.moments]
    text = html.P(remark.text, className="caution" if remark.abnormal else "")
    return html.Li([text, *jumps])


def _render(shown: Explanation) -> Updates:
    remarks = () if shown.record is None else quality(shown.study, shown.record)
    alarms_first = sorted(remarks, key=lambda each: not each.abnormal)
    return [
        ("statistics-panel", {"hidden": not remarks}),
        ("statistics", {"children": [_item(each) for each in alarms_first]}),
    ]


PARTS = (Part("statistics", _render, lambda shown: shown.view.run),)
