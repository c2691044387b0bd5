"""The comparison in words and figures, and the verdicts of both actors side by side."""

import numpy as np
from dash import html
from dash.development.base_component import Component

from core.proof.flips import Flip
from core.report.checklist import Entry
from core.report.figures.differences import both_responses, difference_map, response_line
from core.report.view import View
from core.report.wording import changes as say
from core.report.wording.findings import closed, place_text
from core.report.wording.proofs import margin_text
from dashboard.pages.compare.model import Changes
from dashboard.panels import verdicts, widgets
from dashboard.panels.part import Part, Updates
from dashboard.proving import explain_link

_COLOURS = {"broken": "violated", "repaired": "proven", "unknown": "unknown", "unchanged": "same"}


def curves_layout() -> Component:
    caption = html.P(id="compare-point", className="small answer links")
    return widgets.panel(
        "compare-curves",
        [html.H2("Both response curves")],
        widgets.graph("compare-curves"),
        caption,
    )


def flips_layout() -> Component:
    heading = [
        html.H2("Properties"),
        html.Span(id="compare-which", className="hint"),
        html.A("Change them on Verify", id="compare-verify"),
    ]
    return widgets.panel(
        "compare-flips", heading, html.Div(id="compare-flips", className="rows answer", tabIndex=0)
    )


def _headline(worked: Changes) -> Updates:
    signature, output = worked.plain.actor.signature, worked.view.output
    comparison, record = worked.comparison, worked.plain.record
    sentence = say.difference_sentence(signature, comparison, output)
    story = [
        say.shares_sentence(signature, worked.threshold, *worked.shares),
        say.flips_sentence([each for each in worked.flips if each]),
        *worked.notes,
    ]
    if record and record.linked and not record.linked.confirmed:
        story.append(record.linked.sentence)
    unfinished = any(each.unfinished for each in worked.attempts["longer"])
    return verdicts.headline_updates("compare", sentence, [" ".join(story)], unfinished)


def _map(worked: Changes) -> Updates:
    shown, cut = worked.shown, worked.shown.slice
    notes = [closed(f"Held at {cut.held_text}")] * bool(cut.held)
    if cut.axes:
        notes.append(
            "Colours are sampled; the largest change and its bound are not." if cut.axes[1:] else ""
        )
        notes.append("Dotted line: the threshold." * (not shown.actor.signature.categories))
        notes.append(
            "Dots: logged steps." * bool(cut.axes[1:] and shown.record and len(shown.record.seen))
        )
    else:
        notes = ["Every input is fixed, so there is nothing to map."]
    figure = difference_map(shown, worked.comparison, worked.threshold)
    return [
        ("map", {"figure": figure or widgets.BLANK}),
        ("map-caption", {"children": " ".join(filter(None, notes))}),
        ("unzoom", {"hidden": not shown.view.zoom}),
    ]


def _curves(worked: Changes) -> Updates:
    shown, signature = worked.shown, worked.shown.actor.signature
    caption: list[str | Component] = []
    if shown.point is not None and worked.comparison.pair.contains(shown.point[None])[0]:
        actions = [
            side.predict(np.atleast_2d(shown.point))[0, shown.view.output]
            for side in worked.comparison.pair.sides
        ]
        caption = [
            closed(f"Through {place_text(signature, shown.point)}"),
            f" {say.then_and_now(signature, *actions)}",
        ]
        if worked.attempt.after.digest == shown.actor.digest:
            caption.append(html.A("Explain the later one here", href=explain_link(shown.view)))
    elif (line := response_line(shown, worked.comparison)).held:
        caption = [closed(f"At {line.held_text}")]
    return [
        ("compare-curves", {"figure": both_responses(shown, worked.comparison) or widgets.BLANK}),
        ("compare-point", {"children": caption}),
    ]


def _verdict(worked: Changes, entry: Entry) -> Component:
    margin = (
        entry.claim
        and entry.result
        and margin_text(worked.plain.actor.signature, entry.claim, entry.result)
    )
    return html.Td([verdicts.badge(entry.verdict), html.Span(margin or "", className="margin")])


def _row(worked: Changes, pair: tuple[Entry, Entry], flip: Flip | None) -> Component:
    text = flip.after.sentence if flip else pair[0].problem or pair[1].problem
    change = verdicts.badge(say.CHANGE_WORDS[flip.change], _COLOURS[flip.change]) if flip else ""
    return html.Tr([html.Td(text), *(_verdict(worked, each) for each in pair), html.Td(change)])


def _flips(worked: Changes) -> Updates:
    head = html.Tr([html.Th(each) for each in ("Property", "Earlier", "Later", "Change")])
    pairs = sorted(
        zip(worked.entries, worked.flips, strict=True),
        key=lambda p: p[1] is not None and p[1].change == "unchanged",
    )
    table = html.Table([html.Thead(head), html.Tbody([_row(worked, *each) for each in pairs])])
    view = worked.view
    query = View(view.study, view.agent, view.box, view.conditions, axes=view.axes).to_query()
    which = "The saved list" if worked.state.saved else "The usual ones, since none are saved"
    which = f"{which}, on this domain" if pairs else "Nothing was checked: the list is empty"
    return [
        ("compare-flips", {"children": table if pairs else None}),
        ("compare-which", {"children": which}),
        ("compare-verify", {"href": f"/verify?{query}"}),
    ]


RESULTS = (
    Part("headline", _headline, stamped=False),
    Part("map", _map, lambda worked: worked.basis),
    Part("curves", _curves, lambda worked: worked.basis),
    Part("flips", _flips, lambda w: (w.view, w.flips, w.state.saved)),
)
