"""From explanations and wishes to a report's content."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from importlib.metadata import version

from core.report.document import behaviour, evidence
from core.report.document.answer import answer
from core.report.document.model import Block, Document, Section, Text
from core.report.document.provenance import provenance
from core.report.document.subject import Subject
from core.report.document.wishes import SECTIONS, Wishes
from core.report.explanation import Explanation
from core.report.wording.numbers import listed

Writer = Callable[[Sequence[Subject]], Iterable[Block]]
# The sections whose absence the reader must know of. They judge the action that reaches the grid.
_CHECKS = ("properties", "strategies", "loop")


def _in_turn(write: Callable[[Subject], Iterable[Block]]) -> Writer:
    def write_each(subjects: Sequence[Subject]) -> Iterator[Block]:
        for each in subjects:
            blocks = list(write(each))
            yield from [Text(each.agent, "heading")] * bool(blocks and subjects[1:]) + blocks

    return write_each


def _notes(subjects: Sequence[Subject]) -> list[Block]:
    notes = subjects[0].wishes.notes.replace("\r\n", "\n").strip()
    return [Text("The user’s own words, not checked.", "small"), Text(notes)] if notes else []


_WRITERS: dict[str, Writer] = {
    "rules": _in_turn(behaviour.rules),
    "tree": _in_turn(behaviour.tree),
    "regions": behaviour.regions,
    "log": behaviour.log,
    "strategies": _in_turn(evidence.strategies),
    "properties": _in_turn(evidence.properties),
    "loop": _in_turn(evidence.loop),
    "comparison": _in_turn(evidence.comparison),
    "approvals": _in_turn(evidence.approvals),
    "notes": _notes,
}


def compose(
    agents: Sequence[Explanation],
    wishes: Wishes,
    progress: Callable[[str, float], object] = lambda title, share: None,
) -> Document:
    """One agent, or two of one study side by side. `progress` hears of each section's start."""
    subjects = [Subject(shown, wishes, place) for place, shown in enumerate(agents)]
    barred = (*_CHECKS, "comparison") if any(e.view.before_limit for e in agents) else ()
    wanted = [name for name in SECTIONS if name in wishes.sections and name not in barred]
    # The checks go first, so that their findings lead the first page.
    order = sorted(wanted, key=lambda name: name not in ("properties", "loop"))
    content = {}
    for place, name in enumerate(order):
        progress(SECTIONS[name], place / (len(order) + 1))
        content[name] = list(_WRITERS[name](subjects))
    progress("Certificate", len(order) / (len(order) + 1))
    sections = [Section(name, SECTIONS[name], content[name]) for name in wanted if content[name]]
    release, written = (
        version("voltleaf"),
        datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
    )
    sections.append(Section("provenance", "Provenance", [*provenance(subjects, release, written)]))
    for each in subjects:
        behaviour.log_findings(each)
        if left_out := [SECTIONS[name].lower() for name in _CHECKS if name not in wanted]:
            each.found("not checked", f"Left out of this report: {listed(left_out)}.")
        each.found("not checked", "Any input outside the domain.")
    names, study = " and ".join(each.agent for each in subjects), agents[0].study
    hashes = ", ".join(study.actors[each.agent].digest[:12] for each in subjects)
    partial = " · partial tree" * any(not each.tree.complete for each in agents)
    approximate = " · approximate tree" * any(each.tree.approximation for each in agents)
    return Document(
        f"Agent report: {names}",
        study.title if study.title != names else "",
        f"Actor {hashes}{partial}{approximate} · Voltleaf {release} · {written}",
        list(answer(subjects)),
        sections,
        [finding for each in subjects for finding in each.findings],
    )
