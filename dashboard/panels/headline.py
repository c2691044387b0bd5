"""The answer in one sentence, with the small print; or why there is none."""

from dash import html
from dash.development.base_component import Component

from core.report import captions, wording
from core.report.explanation import Explanation
from core.tree.compiling import is_compiled
from dashboard.panels.part import Part, Updates, tree_basis, view_without

# Summing up more rules than these would hold back the tree and the map during a drag.
_QUICK_RULES = 20_000
_LATER = "The summary of so many rules follows when the slider rests."


def layout() -> Component:
    waiting = "Building the tree…"
    if not is_compiled(plane_only=True):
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


def _waits(shown: Explanation) -> bool:
    return shown.draft and shown.tree.leaf_count > _QUICK_RULES


def _render(shown: Explanation) -> Updates:
    lead, *rest = captions.first_sentence(_LATER if _waits(shown) else captions.headline(shown))
    is_exact = shown.tree.complete and not shown.tree.approximation
    linked = None if shown.record is None else shown.record.linked
    doubtful = shown.steps_outside or linked is None or not linked.confirmed
    return [
        ("sentence", {"children": [html.Strong(lead), *rest]}),
        ("story", {"children": shown.study.story, "title": shown.study.story}),
        (
            "small-print",
            {
                "children": wording.small_print(shown.tree, shown.seconds),
                "className": "" if is_exact else "caution",
            },
        ),
        (
            "coverage",
            {"children": captions.coverage(shown), "className": "caution" if doubtful else ""},
        ),
    ]


def _basis(shown: Explanation) -> object:
    """A partial tree's sentence is about the response curve, which follows the selection."""
    depends = tree_basis if shown.tree.complete else view_without("window", "spread", "zoom")
    return depends(shown), _waits(shown)


PARTS = (Part("headline", _render, _basis),)
