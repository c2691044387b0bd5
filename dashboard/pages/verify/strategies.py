"""What nobody asked for: hidden strategies, failed sensors, and logged steps outside the domain."""

from dataclasses import replace

from dash import html
from dash.development.base_component import Component

from core.report.unlogged import view_of_finding
from core.report.wording import findings as say
from dashboard.pages.verify.model import Verification
from dashboard.panels.part import Part, Updates
from dashboard.panels.verdicts import row_button
from dashboard.panels.widgets import panel
from dashboard.proving import explain_link

_MOST_FINDINGS, _MOST_ROWS = 40, 20


def layout() -> Component:
    hint = html.Span("The most severe first, whatever their size", className="hint")
    body = html.Div(id="verify-strategies", className="rows answer", tabIndex=0)
    return panel("verify-strategies", [html.H2("Hidden strategies"), hint], body)


def _finding(worked: Verification, place: int) -> Component:
    found, signature = worked.unlogged.strategies.findings[place], worked.plain.actor.signature
    chosen = worked.focus is None and worked.view.point == tuple(found.point.tolist())
    head = [html.Span(f"{place + 1}.", className="rank"), html.Strong(say.finding_title(found))]
    if found.far_from_log:
        head.append(html.Span("far from the log", className="mark", title=say.far_note(signature)))
    reach = [
        html.Span(f"{say.REACH_WORDS[each]}.", className="reach")
        for each in worked.reachable[place : place + 1]
    ]
    link = html.A("Explain this region", href=explain_link(view_of_finding(worked.view, found)))
    choose = row_button(head, "finding", place, chosen)
    text = html.P([say.finding_sentence(signature, found), *reach, link], className="links")
    return html.Li([choose, text], className="chosen" * chosen)


def _findings(worked: Verification) -> list[Component]:
    strategies = worked.unlogged.strategies
    if not strategies.findings:
        return [html.P(say.strategies_sentence(strategies))]
    shown = min(len(strategies.findings), _MOST_FINDINGS)
    more = len(strategies.findings) + strategies.left_out - shown
    rest = [html.P(f"{more:,} less severe are not listed. Narrow the domain to see them.")] * bool(
        more
    )
    return [html.Ol([_finding(worked, place) for place in range(shown)]), *rest]


def _failures(worked: Verification) -> list[Component]:
    signature, output = worked.plain.actor.signature, worked.view.output
    lines = [
        html.P(say.failure_sentence(signature, each, output)) for each in worked.unlogged.failures
    ]
    return [
        html.H3("When a sensor reads 0"),
        *(lines or [html.P("The domain holds 0 for every input.")]),
    ]


def _outside(worked: Verification) -> list[Component]:
    outside, record, view = worked.unlogged.outside, worked.plain.record, worked.view
    if outside is None or record is None:
        return []
    lines = [html.H3("Logged steps outside the domain"), html.P(say.outside_sentence(outside))]
    for place, point, actions in zip(
        outside.rows[:_MOST_ROWS], outside.points, outside.actions, strict=False
    ):
        box = tuple(
            (min(low, v), max(high, v))
            for (low, high), v in zip(view.box, point.tolist(), strict=True)
        )
        widened = replace(
            view.selecting(step=int(record.rows[place])), box=box, conditions=(), zoom=(), held=()
        )
        text = say.point_sentence(worked.plain.actor.signature, point, actions)
        lines.append(html.P([html.A(record.when(place), href=explain_link(widened)), f" {text}"]))
    if len(outside.rows) > _MOST_ROWS:
        lines.append(
            html.P(
                f"These are the {_MOST_ROWS} farthest out; voltleaf strategies --json lists all."
            )
        )
    return lines


def _render(worked: Verification) -> Updates:
    children = [*_findings(worked), *_failures(worked), *_outside(worked)]
    return [("verify-strategies", {"children": children})]


RESULTS = (Part("strategies", _render, lambda w: (w.view, w.focus is None, w.reachable)),)
