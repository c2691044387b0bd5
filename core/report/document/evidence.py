"""The sections that judge an agent. Each also notes its findings for the first page."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from core.errors import InputError
from core.proof.compare import compare
from core.proof.flips import Flip, on_terms_of
from core.report import captions
from core.report.breach import Breach, breach_of
from core.report.checklist import Entry, entry_of, field_text
from core.report.document.model import TONES, Block, Plot, Row, Table, Text, side_by_side
from core.report.document.subject import Subject
from core.report.edits.reading import detail_stops
from core.report.explanation import Explanation
from core.report.figures.differences import both_responses, difference_map
from core.report.figures.violations import violation_map
from core.report.unlogged import unlogged
from core.report.wording import changes, findings, proofs
from core.report.wording.findings import closed

_MOST_LISTED, _MOST_MAPS = 6, 4
_DRAWN_STEPS, _MOST_PRODUCTS = 10_000, 5e8


def _claim(entry: Entry) -> str:
    if entry.result is not None:
        return closed(entry.result.sentence)
    if formula := entry.requirement.get("formula"):
        return str(formula)
    return ", ".join(f"{name} {field_text(value)}" for name, value in entry.requirement.items())


def _finding(entry: Entry) -> str:
    """A requirement that is not proven must not read as a fact."""
    claim = _claim(entry)
    quoted = f"“{claim.removesuffix('.') if not claim.endswith('p.u.') else claim}”"
    return {
        "violated": f"The requirement {quoted} does not hold.",
        "unknown": f"The requirement {quoted} was neither proven nor disproven.",
        "not checked": f"The requirement {quoted} could not be checked. {entry.problem}",
    }.get(entry.verdict, claim)


def _extent(shown: Explanation, breach: Breach) -> str:
    """A long log takes a large actor too long to replay for each property, so steps are drawn."""
    record, known = shown.record, (breach.share, breach.cells is not None)
    if record is None or record.observations is None or not len(steps := record.seen):
        return proofs.extent_sentence(*known, 0, 0)
    weights = sum(layer.weight.size for layer in shown.actor.layers)
    if len(steps) <= max(_DRAWN_STEPS, _MOST_PRODUCTS / weights):
        broken = int(breach.at(record.observations[steps]).sum())
        return proofs.extent_sentence(*known, broken, len(steps))
    drawn = np.random.default_rng(0).choice(steps, _DRAWN_STEPS, replace=False)
    return (
        f"{proofs.extent_sentence(*known, 0, 0)} Of {len(drawn):,} steps drawn from the log’s "
        f"{len(steps):,}, it is violated in {int(breach.at(record.observations[drawn]).sum()):,}."
    )


def _counterexample(subject: Subject, entry: Entry, number: int) -> tuple[str, Plot | None]:
    """How far the violation goes, and its map on the slice through the counterexample."""
    assert entry.attempt is not None and entry.result is not None
    view = subject.exact.view.selecting(point=entry.result.counterexample)
    shown = replace(subject.exact, view=replace(view, held=(), zoom=()))
    breach = breach_of(replace(shown, record=None), entry.attempt)
    extent = _extent(shown, breach)
    caption = f"Red: violated. {captions.map_caption(shown, zooms=False)}"
    title, figure = f"Where property {number} is violated", violation_map(shown, breach)
    return extent, subject.plot(f"violation-{number}", title, caption, figure)


def properties(subject: Subject) -> Iterator[Block]:
    entries, signature = subject.entries, subject.shown.actor.signature
    yield Text(proofs.verdicts_sentence(subject.agent, [e.verdict for e in entries]), "lead")
    own = subject.agent in subject.wishes.properties
    yield Text(
        f"This is {'the user’s' if own else 'Voltleaf’s default'} checklist. Proven means at every "
        "point of the domain. A counterexample is an input that was replayed through the actor."
    )
    rows: list[Row] = []
    maps: list[Plot | None] = []
    for number, entry in enumerate(entries, start=1):
        notes = [entry.problem]
        if entry.claim is not None and entry.result is not None:
            worked = signature, entry.claim, entry.result
            margin = proofs.margin_text(*worked)
            notes = [proofs.worst_sentence(*worked), margin and closed(margin), entry.result.reason]
        if entry.verdict == "violated" and len(maps) < _MOST_MAPS:
            extent, chart = _counterexample(subject, entry, number)
            notes.append(extent)
            maps.append(chart)
        subject.found(entry.verdict, _finding(entry))
        cells = [entry.verdict.capitalize(), f"{number}. {_claim(entry)}"]
        rows.append(Row([*cells, " ".join(filter(None, notes))], TONES.get(entry.verdict, "")))
    if rows:
        yield Table(["Verdict", "Requirement", "Evidence"], [1.2, 4, 6], rows)
    else:
        subject.found("not checked", "Properties: the checklist is empty.")
    yield from side_by_side(maps)


def strategies(subject: Subject) -> Iterator[Block]:
    shown = subject.exact
    found, signature, output = unlogged(shown), shown.actor.signature, shown.view.output
    result = found.strategies
    sentence = findings.strategies_sentence(result)
    verdict = "proven" if result.log_is_everything else "noted"
    subject.found("not checked" if result.unsearched else verdict, sentence)
    yield Text(sentence, "lead")
    rows = [
        Row(
            [
                findings.finding_title(each),
                findings.finding_sentence(signature, each)
                + f" {findings.far_note(signature)}" * each.far_from_log,
            ]
        )
        for each in result.findings[:_MOST_LISTED]
    ]
    if rows:
        yield Table(["Finding", "What happens"], [1, 4], rows)
    if (more := len(result.findings) + result.left_out - len(rows)) > 0:
        yield Text(f"{more:,} more rank lower; voltleaf strategies lists further ones.", "small")
    if found.failures:
        yield Text("If a sensor fails", "heading")
        for failure in found.failures[:_MOST_LISTED]:
            yield Text(findings.failure_sentence(signature, failure, output))
        if (more := len(found.failures) - _MOST_LISTED) > 0:
            yield Text(f"voltleaf strategies lists {more:,} more sensors.", "small")
    if found.outside is not None:
        outside = findings.outside_sentence(found.outside)
        yield Text(outside, "caution" if len(found.outside.rows) else "")


def loop(subject: Subject) -> Iterator[Block]:
    if subject.agent == "attacker":
        subject.found("not checked", "Closed loop: it is analysed for a defender only.")
        return
    if subject.wishes.scenario is None:
        subject.found("not checked", "Closed loop: the study has no scenario of its grid.")
        return
    from core.grid.loop.analysis import analyse
    from core.report.figures.loop import band_plot, first_point, operating_map
    from core.report.wording import loop as say

    try:
        found = analyse(subject.wishes.scenario(), subject.shown.actor)
    except InputError as error:
        subject.found("not checked", f"Closed loop: {error}")
        return
    # What holds on the linear model is never listed as proven.
    verdicts = {"hunts": "violated", "broken": "violated", "undecided": "unknown"}
    for word, text in (
        (found.dynamics, say.dynamics_text(found)),
        (found.band_verdict, say.band_text(found)),
    ):
        subject.found(verdict := verdicts.get(word, "noted"), text)
        yield Text(text, TONES.get(verdict, "lead"))
    chart = operating_map(found.map, *first_point(found.map))
    yield from side_by_side(
        [
            subject.plot("loop-map", "Load against attack", say.map_text(found), chart),
            subject.plot("band", "Voltage band", "Per bus, under any attack.", band_plot(found)),
        ]
    )
    for replayed in (*found.cycles[:1], found.attack):
        title, bus, table = say.replay_table(found, replayed)
        yield Text(title, "heading")
        head = ["Computed by", "Attacker (Mvar)", "Defender (Mvar)", f"{bus} (p.u.)"]
        yield Table(head, [1.3, 3, 3, 3], [Row(cells) for cells in table])
    yield from (Text(text, "small") for text in (say.model_text(found), *found.notes))


def comparison(subject: Subject) -> Iterator[Block]:
    earlier, shown = subject.wishes.against, subject.exact
    if earlier is None or subject.place:
        return
    view, signature = shown.view, shown.actor.signature
    before, notes = on_terms_of(shown.actor, earlier.actor)
    found = compare(before, shown.actor, view.box, view.conditions, 2 * subject.wishes.seconds)
    yield Text(f"The earlier actor is {earlier.name}, and the later one is this report’s.")
    for output in range(len(found.outputs)):
        sentence = changes.difference_sentence(signature, found, output)
        yield Text(sentence, "lead")
        lead = captions.first_sentence(sentence)[0]
        subject.found("noted" if found.tight else "unknown", f"Against {earlier.name}: {lead}")
    threshold, record, logged = detail_stops(shown)[1], shown.record, None
    if record is not None and record.observations is not None:
        logged = found.share_of_rows(record.observations[record.seen], threshold, view.output)
    share = found.share_changed(threshold, view.output)
    yield Text(changes.shares_sentence(signature, threshold, share, logged))
    yield from (Text(note, "caution") for note in notes)
    if (largest := found.outputs[view.output]).max_difference:
        at = view.selecting(point=tuple(largest.at))
        shown = replace(shown, view=replace(at, held=(), zoom=()))
    chart, lines = difference_map(shown, found, threshold), both_responses(shown, found)
    yield from side_by_side(
        [
            subject.plot("change", "Size of the change", "Dotted: the threshold.", chart),
            subject.plot("both", "Both actors", "Through the largest change.", lines),
        ]
    )
    if "properties" not in subject.wishes.sections:
        return
    pairs = [(subject.patiently(entry_of(before, view, e.requirement)), e) for e in subject.entries]
    flips = [Flip(a.result, b.result) for a, b in pairs if a.result and b.result]
    yield Text(changes.flips_sentence(flips))
    rows = [
        Row(
            [changes.CHANGE_WORDS[e.change], e.after.sentence, e.before.verdict, e.after.verdict],
            "alarm" if e.change == "broken" else TONES.get(e.change, ""),
        )
        for e in flips
    ]
    yield from [Table(["Change", "Property", "Earlier", "Later"], [1.5, 6, 1, 1], rows)] * bool(
        rows
    )


def approvals(subject: Subject) -> Iterator[Block]:
    if history := subject.wishes.approvals.get(subject.agent):
        yield Table(["When", "Rules", "What", "Remark"], [2.2, 3, 3, 4], [Row(e) for e in history])
