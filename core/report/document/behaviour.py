"""The sections on what an agent does: its rules, its tree, its regions and its log."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from core.report import captions, figures, wording
from core.report.document.drawing import titled, tree_drawing
from core.report.document.model import Block, Columns, Facts, Plot, Row, Table, Text, side_by_side
from core.report.document.subject import READABLE_RULES, Subject
from core.report.explanation import Explanation
from core.report.figures.style import INK, Figure
from core.report.quality import quality
from core.report.rule_list import time_in_log
from core.study.replay import replay

MOST_RULES = 100
_PRINTED_RULES, _PRINTED_READABLE_RULES = 6, 48
_MOST_TERMS, _MOST_CONDITIONS = 6, 8
_SMALLEST_NUMBERED = 0.06
_LETTERS_ACROSS = 86


def conjunction(conditions: Sequence[str]) -> str:
    lines = [f"{'and' if place else 'if'} {each}" for place, each in enumerate(conditions)]
    if (more := len(lines) - _MOST_CONDITIONS) > 1:
        lines[_MOST_CONDITIONS:] = [f"and {more:,} more conditions"]
    return "\n".join(lines) or "anywhere in the domain"


def rule_table(shown: Explanation, plot: Plot | None, most: int, printed: int) -> list[Block]:
    """The selected rule, then those that the log used most, then the largest."""
    tree, output, leaves = shown.tree, shown.view.output, shown.tree.leaf_nodes
    if not len(leaves):
        return [Text("No rule has been built yet.", "caution")]
    steps = np.bincount(shown.step_nodes[shown.step_nodes >= 0], minlength=tree.node_count)
    order = np.lexsort((-shown.survey.shares[leaves], -steps[leaves], leaves != shown.node))
    logged, rows = bool(time_in_log(shown, 0)), []
    for node in leaves[order[:most]].tolist():
        card = wording.card(tree, node, output, most_terms=_MOST_TERMS)
        then = dict.fromkeys([wording.action_text(tree, node, output), card.formula])
        cells = [
            "≈ " * bool(tree.approximation) + str(tree.slots[node]),
            conjunction(card.conditions),
            "\n".join(then),
            "≈ " * (not shown.survey.exact) + wording.percent(shown.survey.shares[node]),
            *[time_in_log(shown, int(steps[node]))] * logged,
        ]
        region = shown.slice.outline(tree, node).tolist() if plot else []
        rows.append(Row(cells, selected=node == shown.node, region=region))
    head = ["Rule", "Where", "Then", "Of the domain", "In the log"][: 4 + logged]
    # The two wide columns share their room by their longest lines, but conditions come first.
    where, does = (max(len(e) for row in rows for e in row.cells[i].split("\n")) for i in (1, 2))
    share = min(max(where / (where + does), where / _LETTERS_ACROSS, 0.35), 0.66)
    widths = [0.8, 9.2 * share, 9.2 * (1 - share), 1.1, 1.1][: len(head)]
    table = Table(head, widths, rows, plot.name if plot else "", printed)
    note = "The most used come first." if logged else "The largest come first."
    if len(rows) < len(leaves):
        note += f" The list has only {len(rows)} of {len(leaves):,} rules; a tree export has all."
    return [table, Text(f"{note} Numbers are rounded for reading.", "small")]


def _numbered(shown: Explanation) -> Figure | None:
    """The map, with each rule's number in its region."""
    figure, cut = figures.region_map(shown), shown.slice
    if figure is None or len(cut.axes) < 2 or shown.tree.leaf_count > 2 * READABLE_RULES:
        return figure
    labels = list(figure["layout"].get("annotations", ()))
    look = {"showarrow": False, "font": {"size": 10, "color": INK}, "bgcolor": "#ffffffb0"}
    for node in shown.tree.leaf_nodes.tolist():
        corners = cut.outline(shown.tree, node)
        if len(corners) and min(np.ptp(corners, 0) / np.ptp(cut.ranges, 1)) > _SMALLEST_NUMBERED:
            x, y = corners.mean(axis=0).tolist()
            labels.append({"x": x, "y": y, "text": str(shown.tree.slots[node]), **look})
    return figure | {"layout": figure["layout"] | {"annotations": labels}}


def rules(subject: Subject) -> Iterator[Block]:
    short = subject.readable
    tree, count = short.tree, wording.counted(short.tree.leaf_count, "rule")
    if tree.approximation:
        yield Text(f"Approximate: a tree of {count}, {wording.accuracy(tree)}.", "lead")
        bound = "The bound is computed for the whole domain, not from samples."
        yield Text(
            f"They stand in for {wording.counted(short.exact.leaf_count, 'exact rule')}. {bound} "
            "Rules jump at their borders, so properties are checked on the actor itself."
        )
    elif not tree.complete:
        yield Text("Partial: the rules cover only the built part of the domain.", "caution")
    else:
        yield Text(f"Exact: {count}, with no error but rounding.", "lead")
    if short.refusal:
        yield Text(short.refusal, "caution")
    plain = replace(short, view=short.view.selecting()) if len(short.slice.held) == 0 else short
    title, caption = "Where each rule applies", captions.map_caption(plain, zooms=False)
    chart = subject.plot("rule-map", title, caption, _numbered(plain))
    line = figures.response(plain)
    note = captions.response_caption(plain) if line else ""
    yield from side_by_side([chart, subject.plot("rule-curve", "Response curve", note, line)])
    whole = tree.approximation or tree.leaf_count <= _PRINTED_READABLE_RULES
    printed = _PRINTED_READABLE_RULES if whole else READABLE_RULES
    yield from rule_table(plain, chart, MOST_RULES, printed)


def tree(subject: Subject) -> Iterator[Block]:
    shown = subject.shown
    window = figures.tree_window(shown, 0)
    yield Text(
        "Start at the top. Each white box tests the inputs: go left for no and right for yes, "
        "until a coloured box gives the action."
        + " ▸ marks a folded branch, with its number of rules."
        * (len(window) < shown.tree.node_count)
        + " Blue leads to the selection." * any(each.lit for each in window)
    )
    yield tree_drawing([titled(shown.tree, each) for each in window], f"tree{subject.place}")
    standing = wording.small_print(shown.tree, shown.seconds).rpartition(" · ")[0]
    yield Text(standing, "small" if shown.tree.complete else "caution")


def regions(subjects: Sequence[Subject]) -> Iterator[Block]:
    """Several agents stand side by side."""

    def plot(subject: Subject, name: str, title: str, *content: object) -> Plot | None:
        title += f": {subject.agent}" * (len(subjects) > 1)
        return subject.plot(name, title, *content)  # type: ignore[arg-type]

    maps, surfaces, curves = [], [], []
    for each in subjects:
        shown = each.shown
        title = "Regions" if len(shown.slice.axes) > 1 else "Response curve"
        caption = captions.map_caption(shown, zooms=False)
        maps.append(plot(each, "map", title, caption, figures.region_map(shown)))
        note = "Approximate. " * bool(shown.tree.approximation) + "Height is the action."
        surfaces.append(plot(each, "surface", "Surface", note, figures.surface(shown)))
        if "rules" not in each.wishes.sections or len(subjects) > 1:
            line = figures.response(shown)
            note = captions.response_caption(shown) if line else ""
            curves.append(plot(each, "response", "Response curve", note, line))
    yield Text(
        "Each region is one rule, coloured by its action."
        + " Blue is the selection." * any(each.shown.node is not None for each in subjects)
        if any(maps)
        else "Every input is fixed, so there is nothing to map."
    )
    yield from side_by_side(
        [*curves, *surfaces, *maps] if subjects[1:] else [*maps, *surfaces, *curves]
    )
    for each, chart in zip(subjects, maps, strict=True):
        of = f": {each.agent}" * (len(subjects) > 1)
        if each.readable is not each.shown or "rules" not in each.wishes.sections:
            kind = "Approximate" if each.shown.tree.approximation else "Exact"
            yield Text(f"{kind} rules{of}", "heading")
            yield from rule_table(each.shown, chart, MOST_RULES, _PRINTED_RULES)
        yield from _selection(each.shown, of)


def _selection(shown: Explanation, of: str) -> Iterator[Block]:
    caption = captions.selection_caption(shown).replace("\n", ": ")
    if shown.node is None:
        yield from [Text(f"Selected{of}", "heading"), Text(caption)] * bool(caption)
        return
    card = wording.card(shown.tree, shown.node, shown.view.output, shown.hours, _MOST_TERMS)
    yield Text(
        f"Selected{of and of + ','} {card.title}".replace("Selected ", "Selected: "), "heading"
    )
    rule = [Text(caption, "small")] * bool(caption)
    rule.append(Text(f"{conjunction(card.conditions)}\nthen {card.formula}"))
    yield Columns([rule, [Facts(card.facts)]])


def log_findings(subject: Subject) -> None:
    """What bears on the answer, whether or not the log's section is shown."""
    shown, record = subject.shown, subject.shown.record
    if record is None:
        subject.found("not checked", "Behaviour in operation: there is no log.")
    elif record.linked is None:
        subject.found("not checked", "Behaviour in operation: the log is not linked to the actor.")
    else:
        replayed = replay(shown.study, subject.agent)
        verdict = {"agrees": "noted", "disagrees": "violated"}.get(replayed.verdict, "unknown")
        subject.found(verdict, replayed.sentence)
        if shown.steps_outside:
            subject.found("noted", captions.coverage(shown))


def log(subjects: Sequence[Subject]) -> Iterator[Block]:
    """The agents share one log, so it is drawn once, with the first one's selection."""
    first = subjects[0]
    shown, record = first.shown, first.shown.record
    if record is None:
        return
    last = len(record.rows) - 1
    facts = [
        ("Run", f"{wording.counted(last + 1, 'step')}, {record.when(0)} to {record.when(last)}")
    ]
    for each in subjects:
        of, own = f", {each.agent}" * (len(subjects) > 1), each.shown.record
        facts.append((f"Coverage{of}", captions.coverage(each.shown)))
        if own is not None and own.linked is not None:
            facts.append((f"Columns{of}", own.linked.sentence))
            facts.append((f"Replay{of}", replay(shown.study, each.agent).sentence))
    yield Facts(facts + [("Note", note) for note in record.log.notes])
    whole = replace(shown, view=replace(shown.view, window=None))
    caption = "Blue marks the steps of the selection." * bool(shown.lit_steps.any())
    plots = [first.plot("series", "The whole run", caption, figures.time_series(whole), True)]
    if shown.view.window:
        plots.append(first.plot("window", "In detail", caption, figures.time_series(shown), True))
    yield from filter(None, plots)
    if remarks := quality(shown.study, record):
        yield Text("Voltage quality", "heading")
    for remark in remarks:
        yield Text(remark.text, "caution" if remark.abnormal else "")
        if remark.moments:
            yield Text(" · ".join(label for label, _ in remark.moments), "small")
        if remark.abnormal:
            first.found("noted", f"In the log: {captions.first_sentence(remark.text)[0]}")
