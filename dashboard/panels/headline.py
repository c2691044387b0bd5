"""The answer in one sentence, with the small print; or why there is none."""

import re

from dash import html
from dash.development.base_component import Component

from core.report import captions, wording
from core.report.explanation import Explanation
from core.tree.warmup import is_compiled
from dashboard.panels.part import Part, Updates


def layout() -> Component:
    waiting = "Building the tree…"
    if not is_compiled():
        waiting = "Compiling the tree engine. This happens once, and can take a minute…"
    small = [html.Span(id="small-print"), html.Span(id="coverage")]
    answer = [html.H1(id="sentence"), html.P(id="story"), html.P(small, className="small")]
    return html.Section(
        [
            html.P(waiting, id="waiting"),
            html.P(id="failure", role="alert"),
            html.Div(answer, className="result"),
            html.P(id="notice", role="status"),
        ],
        className="headline",
    )


def _render(shown: Explanation) -> Updates:
    sentence = wording.summary(shown.tree, shown.view.output, shown.view.agent)
    if shown.view.before_limit:
        sentence = f"Before the limit, which is not what reaches the grid: {sentence}"
    lead, *rest = re.split(r"(?<=\.)(?= [A-Z])", sentence, maxsplit=1)
    linked = None if shown.record is None else shown.record.linked
    doubtful = shown.steps_outside or linked is None or not linked.confirmed
    return [
        ("sentence", {"children": [html.Strong(lead), *rest]}),
        ("story", {"children": shown.study.story, "title": shown.study.story}),
        (
            "small-print",
            {
                "children": wording.small_print(shown.tree, shown.seconds),
                "className": "" if shown.tree.complete else "caution",
            },
        ),
        (
            "coverage",
            {"children": captions.coverage(shown), "className": "caution" if doubtful else ""},
        ),
    ]


def _basis(shown: Explanation) -> object:
    view = shown.view
    return view.box, view.conditions, view.output, view.before_limit, view.run


PARTS = (Part("headline", _render, _basis),)
