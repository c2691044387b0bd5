"""The pieces of a page that gives verdicts."""

import re
from collections.abc import Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from core.tree.compiling import is_compiled
from dashboard.panels.job import JobBar
from dashboard.panels.part import Updates
from dashboard.panels.widgets import button


def badge(words: str, verdict: str = "") -> Component:
    """Colour never stands alone: red is for violated and amber for unknown, with the word."""
    return html.Span(words, className=f"verdict {(verdict or words).replace(' ', '-')}")


def headline(page: str, waiting: str, bar: JobBar) -> Component:
    if not is_compiled(plane_only=True):
        waiting = "Compiling the tree engine. This happens once, and can take a minute…"
    again = button(
        "Try for longer", "start", {"id": f"{page}-again", "hidden": True}, value="longer"
    )
    answer = [html.H1(id=f"{page}-sentence"), html.P(id=f"{page}-story", className="story")]
    return html.Section(
        [
            html.P(waiting, className="waiting"),
            html.P(id=f"{page}-failure", className="failure", role="alert"),
            html.Div(answer, className="result answer"),
            html.Div([bar.layout(), again], className="longer"),
            html.P(id=f"{page}-notice", className="notice", role="status"),
        ],
        className="headline",
    )


def headline_updates(page: str, sentence: str, story: Sequence[Any], unfinished: bool) -> Updates:
    lead, *rest = re.split(r"(?<=\.)(?= [A-Z\d])", sentence, maxsplit=1)
    return [
        (f"{page}-sentence", {"children": [html.Strong(lead), *rest]}),
        (f"{page}-story", {"children": list(story)}),
        (f"{page}-again", {"hidden": not unfinished}),
    ]


def row_button(children: Any, edit: str, place: int, chosen: bool) -> Component:
    """The head of a list's row, which chooses it."""
    props = {"className": "row", "aria-current": str(chosen).lower()}
    return button(children, edit, props, value=place)


def labelled(label: str, control: Component) -> Component:
    return html.Label([html.Span(label, className="label"), control], className="labelled")
