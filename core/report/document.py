"""The current view as one HTML file that opens offline."""

import re
from datetime import datetime
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from core.report import wording
from core.report.explanation import Explanation
from core.report.figures.region_map import region_map
from core.report.figures.response import response
from core.report.figures.style import CONFIG
from core.report.figures.surface import surface
from core.report.figures.time_series import time_series
from core.report.figures.tree_window import NODE_HEIGHT, NODE_WIDTH, WindowNode, tree_window
from core.study.replay import replay

MOST_RULES = 200
_LABEL_CHARACTERS = 24

_TEMPLATES = Environment(
    loader=PackageLoader("core.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class RuleRow(NamedTuple):
    title: str
    conditions: list[str]
    formula: str
    action: str
    share: str
    logged: str
    selected: bool


class Plot(NamedTuple):
    name: str
    title: str
    note: str
    figure_json: str


def html_report(shown: Explanation) -> str:
    """The sentence, domain, tree, rules and figures of a view, with plotly.js inlined."""
    tree, view = shown.tree, shown.view
    card = None if shown.node is None else wording.card(tree, shown.node, view.output, shown.hours)
    return _TEMPLATES.get_template("report.html").render(
        shown=shown,
        sentence=wording.summary(tree, view.output, view.agent),
        small_print=wording.small_print(tree, shown.seconds),
        domain=wording.domain_facts(tree),
        meaning=wording.meaning_facts(tree.signature.meaning),
        log=_log_facts(shown),
        card=card,
        drawing=_drawing(tree_window(shown, max(view.spread, 1))),
        rules=rule_rows(shown),
        plots=_plots(shown),
        digest=shown.study.actors[view.agent].digest,
        version=version("voltleaf"),
        written=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        plotly_js=get_plotlyjs(),
    )


def rule_rows(shown: Explanation, most: int = MOST_RULES) -> list[RuleRow]:
    """The selected rule, then those that the log used most, then the largest."""
    tree, output, leaves = shown.tree, shown.view.output, shown.tree.leaf_nodes
    steps = np.bincount(shown.step_nodes[shown.step_nodes >= 0], minlength=tree.node_count)
    order = np.lexsort((-shown.survey.shares[leaves], -steps[leaves], leaves != shown.node))
    rows = []
    for node in leaves[order[:most]].tolist():
        card = wording.card(tree, node, output)
        action = wording.action_text(tree, node, output)
        share = wording.percent(shown.survey.shares[node], shown.survey.exact)
        logged = _time_in_log(shown, int(steps[node]))
        selected = node == shown.node
        rows.append(
            RuleRow(card.title, card.conditions, card.formula, action, share, logged, selected)
        )
    return rows


def _time_in_log(shown: Explanation, steps: int) -> str:
    if shown.record is None or shown.record.linked is None:
        return ""
    hours = shown.record.hours(steps)
    if not steps:
        return "never"
    return wording.counted(steps, "step") if hours is None else wording.number(hours, "h")


def _log_facts(shown: Explanation) -> list[tuple[str, str]]:
    record = shown.record
    if record is None:
        return []
    length = wording.counted(len(record.rows), "step")
    facts = [("Shown", f"{length}, {record.when(0)} to {record.when(len(record.rows) - 1)}")]
    if record.linked is None:
        facts.append(("Not linked", record.problem))
    else:
        facts.append(("Columns", record.linked.sentence))
        facts.append(("Replay", replay(shown.study, shown.view.agent).sentence))
        facts.append(("Outside the domain", wording.counted(shown.steps_outside, "step")))
    if (chosen := shown.chosen_places) is not None:
        ends = dict.fromkeys([record.when(chosen.start), record.when(chosen.stop - 1)])
        facts.append(("Selected", " to ".join(ends)))
    return facts + [("Note", note) for note in record.log.notes]


def _plots(shown: Explanation) -> list[Plot]:
    is_curve = len(shown.slice.axes) == 1
    line = response(shown)
    wanted = [
        ("map", "Response" if is_curve else "Regions", shown.slice.held_text, region_map(shown)),
        ("surface", "Surface", shown.slice.held_text, surface(shown)),
        ("response", "Response", shown.response_slice.held_text if line else "", line),
        ("series", "Time series", "", time_series(shown)),
    ]
    return [
        Plot(name, title, held and f"at {held}", to_json_plotly(figure | {"config": CONFIG}))
        for name, title, held, figure in wanted
        if figure is not None
    ]


def _drawing(window: list[WindowNode]) -> dict[str, Any]:
    by_path = {node.path: node for node in window}
    left = min(node.x for node in window) - NODE_WIDTH / 2 - 4
    width = max(node.x for node in window) + NODE_WIDTH / 2 + 4 - left
    height = max(node.y for node in window) + NODE_HEIGHT + 8
    return {
        "frame": (left, -NODE_HEIGHT / 2 - 4, width, height),
        "size": (NODE_WIDTH, NODE_HEIGHT),
        "edges": [(by_path[node.path[:-1]], node) for node in window if node.path],
        "nodes": [(node, _label_lines(node.label)) for node in window],
        "folded": any(node.kind == "folded" for node in window),
    }


def _label_lines(label: str) -> list[str]:
    """At most two lines. A test breaks before its comparison."""
    if len(label) > _LABEL_CHARACTERS and "\n" not in label:
        label = re.sub(r" (?=[<>] )|(?<= by) |(?<=injects|absorbs) ", "\n", label, count=1)
    return label.split("\n")
