"""Whether the log agrees with the actor, and so whether both were read correctly."""

from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

from dash import html
from dash.development.base_component import Component

from core.errors import MissingOptions
from core.log.coverage import coverage
from core.study.linking import link
from core.study.model import Study
from core.study.replay import replay
from dashboard.panels.part import Part, Updates


def layout() -> Component:
    return html.Section(id="replay", className="replay", hidden=True)


@lru_cache(6)
def verdict(study: Study, agent: str, key: str = "") -> Component:
    """One line that opens to the details; it starts open if something is wrong.

    With the study's `key`, it says what the log covers, and links to its column match.
    """
    assert study.log is not None
    replayed = replay(study, agent)
    try:
        linked = link(study, agent)
    except MissingOptions:
        linked = None
    word, lines = replayed.verdict, [replayed.sentence]
    brief = "" if replayed.measured else f"actions {replayed.label}"
    if linked is None:
        brief, lines = "no columns matched", ["The log's columns are not matched to the inputs."]
    elif replayed.error is not None:
        unit = study.actors[agent].signature.meaning.unit or ""
        brief = f"{'off by up to' if word == 'disagrees' else 'within'} {replayed.error:.2g} {unit}"
        if not replayed.error or study.actors[agent].signature.categories:
            brief = f"{replayed.rows:,} steps"
    if linked is not None:
        lines.append(linked.sentence)
    doubtful = linked is None or not linked.confirmed
    tone = "alarm" if word == "disagrees" else "caution" if doubtful else ""
    head: list[Any] = [
        "Replay: ",
        html.Strong(word, className=tone),
        html.Span(f" {brief}", className="hint"),
    ]
    body: list[Component] = [html.P(line) for line in lines]
    if key:
        label = "Confirm or correct the column match" if doubtful else "Column match"
        address = f"/library?{urlencode({'item': key})}"
        body += [html.P(coverage(study.log).sentence), html.A(label, href=address)]
    return html.Details([html.Summary(head), *body], open=bool(tone) or not key)


def _render(source: Any) -> Updates:
    study, view = source.study, source.view
    shown = None if study.log is None else verdict(study, view.agent, view.study)
    return [("replay", {"children": shown, "hidden": shown is None})]


def _basis(source: Any) -> object:
    return source.study.matches, source.study.action_matches


# It needs only the study and the view, so it can go among the controls or the results.
PARTS: tuple[Part[Any], ...] = (Part("replay", _render, _basis),)
