"""The tabs beside the tree: its rules, the rules that the log used, and which inputs matter."""

import json
from collections.abc import Callable
from typing import Any

from dash import html
from dash.development.base_component import Component

from core.report import following, wording
from core.report.explanation import Explanation
from core.report.figures.tree_window import path_of
from core.report.rule_list import Row, ordering, rule_list
from core.report.wording.cards import rule_noun
from dashboard.panels.part import Part, Updates, view_without
from dashboard.panels.widgets import button, tab_buttons

_MOST_CONDITIONS = 4


def _row(cells: list[Any], label: str, selected: bool, **edit: Any) -> Component:
    """A click anywhere in it selects; its first cell is a button, for the keyboard."""
    props: dict[str, Any] = {"data-edit": json.dumps(edit)}
    first = html.Td(html.Button(label, **props))
    return html.Tr([first, *map(html.Td, cells)], className="selected" * selected, **props)


def _table(heads: list[Any], rows: list[Component], note: str, name: str) -> list[Component]:
    table = html.Table([html.Thead(html.Tr(heads)), html.Tbody(rows)], className=name)
    return [html.P(note, className="small"), *[table] * bool(rows)]


def _sorter(shown: Explanation, label: str, key: str) -> Component:
    chosen, descending = ordering(shown)
    if key != chosen:
        return html.Th(button(label, "sort", value=key))
    reverse = key if shown.view.sort.startswith("-") else f"-{key}"
    props: dict[str, Any] = {"aria-sort": "descending" if descending else "ascending"}
    return html.Th(button(f"{label} {'▾' if descending else '▴'}", "sort", value=reverse), **props)


def _rule_row(shown: Explanation, row: Row) -> Component:
    lines = row.conditions or ["anywhere in the domain"]
    if len(lines) > _MOST_CONDITIONS:
        lines = [*lines[: _MOST_CONDITIONS - 1], f"and {len(lines) - _MOST_CONDITIONS + 1} more"]
    does = [html.Div("≈ " * bool(shown.tree.approximation) + row.action)]
    if "·" in row.formula:
        does.append(html.Div(row.formula.replace(" − 1)", "−1)"), className="small"))
    cells = [list(map(html.Div, lines)), does, row.share, *filter(None, [row.logged])]
    path = path_of(shown.tree, row.node)
    return _row(cells, str(row.number), row.node == shown.node, do="node", path=path)


def _rules(shown: Explanation) -> list[Component]:
    tree, rows = shown.tree, rule_list(shown)
    note = wording.counted(tree.leaf_count, rule_noun(tree))
    note = f"{len(rows)} of {note}" if len(rows) < tree.leaf_count else note
    if tree.approximation:
        note += f"; the tree {'' if tree.signature.categories else 'is '}{wording.accuracy(tree)}"
    elif not tree.complete:
        note += " built so far. Click the map, or see Log, for the exact rule at a point"
    heads = [_sorter(shown, "Rule", "rule"), html.Th("If"), _sorter(shown, "Then", "action")]
    heads.append(_sorter(shown, "Share", "share"))
    if rows and rows[0].logged:
        heads.append(_sorter(shown, "In log", "log"))
    return _table(heads, [_rule_row(shown, row) for row in rows], f"{note}.", "rules")


def _log(shown: Explanation) -> list[Component]:
    note, visits = following.visits(shown)
    rows = [
        _row([v.time, v.share, v.action, v.first], str(rank), v.selected, do="step", row=v.row)
        for rank, v in enumerate(visits, 1)
    ]
    heads = ["Rank", "Time", "Of the log", "Does there", "First at"]
    return _table([html.Th(each) for each in heads], rows, note, "visits")


def _inputs(shown: Explanation) -> list[Component]:
    by_log = following.weighs_by_log(shown)
    note, found = following.influences(shown)
    rows: list[Component] = [
        html.Tr(
            [
                html.Td(button(each.title, "axis", index=0, value=each.name)),
                html.Td(html.Meter(value=str(each.strength), max="1")),
                html.Td(each.size),
                html.Td(each.slope),
            ]
        )
        for each in found
    ]
    heads = [html.Th(each) for each in ("Input", "Effect", "Size of slope", "Mean slope")]
    weights = tab_buttons(
        "weights", {"": "By the log", "domain": "By the domain"}, "" if by_log else "domain"
    )
    switch = [html.Div(weights, className="segments")] * _has_log(shown)
    return [*switch, *_table(heads, rows, note, "inputs")]


def _has_log(shown: Explanation) -> bool:
    return shown.record is not None and len(shown.record.seen) > 0


_TABS: dict[str, tuple[str, Callable[[Explanation], list[Component]]]] = {
    "rules": ("Rules", _rules),
    "log": ("Log", _log),
    "inputs": ("Inputs", _inputs),
}


def _labels(shown: Explanation) -> dict[str, str]:
    labels = {key: label for key, (label, _) in _TABS.items() if key != "log" or _has_log(shown)}
    return {"": "Approximate tree" if shown.tree.approximation else "Tree"} | labels


def _chosen(shown: Explanation) -> str:
    key = dict(shown.view.tabs).get("tree", "")
    return key if key in _labels(shown) else ""


def _tabs(shown: Explanation) -> Updates:
    key = _chosen(shown)
    return [
        ("tree-tabs", {"children": tab_buttons("tree", _labels(shown), key)}),
        ("tree-tools", {"hidden": bool(key)}),
        ("listing", {"hidden": not key}),
    ]


def _listing(shown: Explanation) -> Updates:
    key = _chosen(shown)
    return [("listing", {"children": _TABS[key][1](shown) if key else []})]


_depends = view_without("axes", "held", "zoom", "window", "spread", "find", "listed", lists=True)
PARTS = (
    Part("tree tabs", _tabs, lambda shown: (_labels(shown), _chosen(shown))),
    Part("listing", _listing, lambda shown: _chosen(shown) and _depends(shown)),
)
