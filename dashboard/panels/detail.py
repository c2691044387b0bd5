"""The Detail control: the exact tree, or a few rules with a proven error."""

from typing import Any

import numpy as np
from dash import dcc, html
from dash.development.base_component import Component

from core.report.edits.reading import DETAIL_SHARES, detail_stops
from core.report.explanation import Explanation
from dashboard.panels.part import Part, Updates
from dashboard.panels.widgets import SLIDER, button, control, number_field, typed


def layout() -> Component:
    settings: dict[str, Any] = SLIDER | {
        "updatemode": "mouseup",
        "min": 0,
        "max": len(DETAIL_SHARES) - 1,
    }
    row = [
        html.Span("Detail", id="detail-label", className="label"),
        number_field(control("within"), 0, "Largest error of the rules, or exact"),
        dcc.Slider(id=control("detail"), value=0, step=1, **settings),
    ]
    return html.Section(
        [
            html.Div(row, className="range detail", title="Exact, or fewer rules within an error"),
            html.P(id="detail-note", className="caution small"),
            button("Show the largest error", "peak", {"id": "to-peak", "hidden": True}),
        ],
        id="detail",
        className="result waits",
    )


def _render(shown: Explanation) -> Updates:
    signature, within = shown.tree.signature, shown.view.within
    stops = np.array(detail_stops(shown))
    stop = 1 + int(np.abs(stops[1:] - within).argmin()) if within else 0
    label, number = f"within ({signature.meaning.unit or 'output'})", within
    if signature.categories:
        label, number = "differs on (% of domain)", 100 * within
    return [
        ("detail", {"hidden": not (shown.tree.complete or within)}),
        ("detail-label", {"children": f"Detail: {label}" if within else "Detail"}),
        (control("within"), {"value": typed(number) if within else "exact"}),
        (control("detail"), {"value": stop}),
        ("detail-note", {"children": shown.refusal}),
        ("to-peak", {"hidden": shown.tree.approximation is None}),
    ]


PARTS = (Part("detail", _render, stamped=False, waits=True),)
