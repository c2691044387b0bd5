"""The selection in words: its rule, its formula and its figures."""

import re

import numpy as np
from dash import html
from dash.development.base_component import Component

from core.report import captions, following, wording
from core.report.explanation import Explanation
from core.report.figures.tree_window import path_of
from dashboard.panels.part import Part, Updates, view_without
from dashboard.panels.widgets import button

_MOST_RULES, _MOST_CONDITIONS = 6, 10


def layout() -> Component:
    return html.Section(id="card", className="result waits")


def _rule(shown: Explanation, node: int) -> tuple[str, list[Component]]:
    card = following.selected_card(shown, node)
    formula = card.formula.replace(" − 1)", "\u00a0−\u00a01)")
    words = ["if", *["and"] * len(card.conditions)]
    conditions = [re.sub("(?<=[<>≤≥]) ", "\u00a0", each) for each in card.conditions]
    if len(conditions) > _MOST_CONDITIONS:
        more = len(conditions) - _MOST_CONDITIONS + 1
        conditions[_MOST_CONDITIONS - 1 :] = [f"{more} more conditions, which the exports list"]
    lines = list(zip(words, conditions or ["anywhere in the domain"], strict=False))
    return card.title, [
        _table([*lines, ("then", formula)], "rule"),
        _table(card.facts, "facts"),
    ]


def _table(rows: list[tuple[str, str]], name: str) -> Component:
    pairs = [html.Div([html.Dt(label), html.Dd(text)]) for label, text in rows]
    return html.Dl(pairs, className=name)


def _time_range(shown: Explanation) -> tuple[str, list[Component]]:
    tree, nodes = shown.tree, shown.step_nodes[shown.lit_steps]
    steps = np.bincount(nodes[nodes >= 0])[shown.marked_nodes]
    rules = []
    for place in np.argsort(-steps, kind="stable")[:_MOST_RULES]:
        node = int(shown.marked_nodes[place])
        label = f"{wording.node_title(tree, node)}, {wording.counted(int(steps[place]), 'step')}: "
        label += wording.action_text(tree, node, shown.view.output)
        rules.append(button(label, "node", path=path_of(tree, node)))
    uses = [button("Use as bounds", "box_of_span"), button("Zoom to it", "window_of_span")]
    return "Time range", [html.Div(uses, className="segments"), html.Div(rules, className="visits")]


def _render(shown: Explanation) -> Updates:
    caption = captions.selection_caption(shown)
    if shown.node is not None:
        title, body = _rule(shown, shown.node)
    elif shown.view.span is not None:
        title, body = _time_range(shown)
    elif caption:
        title, body = "No rule here", []
    else:
        hint = "Click a node, a region or a time step to read its rule."
        empty = [html.H2("Nothing selected"), html.P(hint, className="small")]
        return [("card", {"children": empty})]
    heading = html.Div([html.H2(title), button("Clear", "clear")], className="heading")
    return [("card", {"children": [heading, html.P(caption, className="small"), *body]})]


PARTS = (
    Part("card", _render, view_without("axes", "held", "zoom", "window", "spread"), waits=True),
)
