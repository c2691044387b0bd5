"""The first page: who, where, what it does, what is known, and the fields to sign."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from core.report import captions, wording
from core.report.document.model import TONES, Block, Columns, Facts, Row, SignOff, Table, Text
from core.report.document.subject import Subject
from core.report.wording.numbers import listed
from core.study.model import Study

VERDICTS = ("violated", "unknown", "proven", "noted", "not checked")
# So that the page has room for its signature.
_MOST_LINES, _MOST_FACTS, _MOST_STORY = 4, 6, 500


def _grid(study: Study) -> str:
    if study.grid_json is None:
        return "No grid model was given."
    parts = ["The study’s pandapower model"]
    with suppress(ValueError, KeyError, TypeError):
        net = json.loads(study.grid_json)["_object"]
        parts[0] += f" “{net['name']}”" * bool(net["name"])
        parts.append(
            wording.counted(len(json.loads(net["bus"]["_object"])["index"]), "bus", "buses")
        )
    return f"{' with '.join(parts)}."


def _domain(subject: Subject) -> list[tuple[str, str]]:
    facts = wording.domain_facts(subject.shown.tree)
    if len(facts) > _MOST_FACTS:
        runs = [
            (bounds, [name for name, _ in run]) for bounds, run in groupby(facts, lambda f: f[1])
        ]
        facts = [(" … ".join(dict.fromkeys([n[0], n[-1]])), bounds) for bounds, n in runs]
    if (more := len(facts) - _MOST_FACTS) > 0:
        facts[_MOST_FACTS:] = [(f"{more} more", "under Provenance")]
    return facts


def _stated(subject: Subject) -> list[tuple[str, str]]:
    facts = wording.meaning_facts(subject.shown.tree.signature.meaning)
    given = dict(facts)
    return facts + [
        (name, "not stated") for name in ("Step limit", "Device limit") if name not in given
    ]


def _warnings(subject: Subject, several: bool) -> Iterator[Text]:
    shown, who = subject.shown, f"{subject.agent}: " * several
    if not shown.tree.complete:
        yield Text(
            f"{who}Partial. The budget ran out before the tree was finished, so its rules do not "
            "cover the whole domain."
            + " Properties are checked on the actor itself, on all of it."
            * ("properties" in subject.wishes.sections),
            "caution",
        )
    if shown.tree.approximation:
        accuracy = wording.accuracy(shown.tree)
        yield Text(f"{who}Approximate. The tree and its figures: {accuracy}.", "caution")
    if shown.view.before_limit:
        yield Text(
            f"{who}Before the limit. This is the network’s own output before its clip or squash, "
            "not the action.",
            "caution",
        )


def _lines(subject: Subject, verdict: str, most: int) -> str:
    texts = [each.text for each in subject.findings if each.verdict == verdict]
    if verdict != "not checked" and (more := len(texts) - most) > 1:
        texts[most:] = [f"{more} more, in the sections that follow."]
    return "\n".join(f"• {text}" for text in texts) or "Nothing"


def _standing(subject: Subject) -> Text:
    counts = Counter(each.verdict for each in subject.findings)
    parts = [f"{counts[word]} {word}" for word in VERDICTS[:3] if counts[word]]
    worst = next((word for word in VERDICTS[:2] if counts[word]), "")
    return Text(f"Findings: {listed(parts) or 'none'}.", TONES.get(worst, ""))


def _table(subjects: Sequence[Subject]) -> Table:
    most, rows = _MOST_LINES // len(subjects), []
    for verdict in VERDICTS:
        found = any(f.verdict == verdict for each in subjects for f in each.findings)
        if found or verdict != "noted":
            cells = [verdict.capitalize(), *(_lines(each, verdict, most) for each in subjects)]
            rows.append(Row(cells, TONES.get(verdict, "") if found else ""))
    head = ["", *(each.agent for each in subjects)] if subjects[1:] else []
    return Table(head, [1.1, *[7.4 / len(subjects)] * len(subjects)], rows)


def _does(subject: Subject) -> str:
    return captions.headline(subject.exact)


def answer(subjects: Sequence[Subject]) -> Iterator[Block]:
    first, several = subjects[0], len(subjects) > 1
    study = first.shown.study
    for each in subjects:
        yield from _warnings(each, several)
    if several:
        yield Columns([[Text(e.agent, "heading"), Text(_does(e)), _standing(e)] for e in subjects])
    else:
        yield from (Text(_does(first), "lead"), _standing(first))
    story = study.story[:_MOST_STORY] + "…" * (len(study.story) > _MOST_STORY)
    yield Text(f"Grid: {_grid(study)} {story}".strip(), "small")
    if several:
        yield Text("Domain, and what was stated about the action", "heading")
        yield Columns([[Facts(_domain(each) + _stated(each))] for each in subjects])
    else:
        domain = (
            Text("Domain: the inputs that this report covers", "heading"),
            Facts(_domain(first)),
        )
        stated = Text("Stated by the user or the actor’s file", "heading"), Facts(_stated(first))
        yield Columns([domain, stated])
    yield Text("What is known", "heading")
    yield _table(subjects)
    yield SignOff()
