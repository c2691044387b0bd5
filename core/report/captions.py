"""What is said beside the figures: how they were cut, and what the log has to do with them."""

import re

from core.report import wording
from core.report.explanation import Explanation
from core.report.figures.region_map import MOST_EDGED_CELLS
from core.report.ranges import WIDE_VOLTAGES
from core.report.sheets import COORDINATES
from core.report.slices import MOST_HELD, Slice


def coverage(shown: Explanation) -> str:
    """How much of the log the tree answers for; without a log, whether the bounds are assumed."""
    record = shown.record
    if record is None:
        inputs = zip(shown.tree.signature.inputs, shown.view.box, strict=True)
        assumed = any(
            each.kind == "unknown" and each.range is None and bounds == WIDE_VOLTAGES
            for each, bounds in inputs
        )
        return "The file gives no input ranges; 0.8 to 1.2 assumes voltages in p.u." * assumed
    if record.linked is None:
        return f"The log is not linked to this actor. {record.problem}"
    kind = "training step" if record.runs[record.run].training else "logged step"
    steps = wording.counted(len(record.seen), kind)
    if not len(record.seen):
        return "This run of the log has no step with all of the agent's inputs."
    if shown.steps_outside:
        verb = "is" if shown.steps_outside == 1 else "are"
        text = f"{shown.steps_outside:,} of {steps} {verb} outside the domain."
    else:
        text = f"The domain holds all {steps}."
    return text if record.linked.confirmed else f"{text} {record.linked.sentence}"


def _closed(sentence: str) -> str:
    return sentence.removesuffix(".") + "."


def _dots(shown: Explanation, cut: Slice) -> str:
    if shown.record is None or not len(shown.record.seen):
        return ""
    return "Dots: logged steps, at their own values." if cut.held else "Dots: logged steps."


def held_text(shown: Explanation, cut: Slice) -> str:
    """The values that a slice holds; where they are many, where they come from."""
    if len(cut.held) <= MOST_HELD and not cut.is_principal:
        return cut.held_text
    if shown.point is not None and shown.node is not None and cut.holds(shown.point):
        places = shown.chosen_places
        if shown.record is None or places is None:
            return "the selected point"
        return f"the values of {shown.record.when(places.start)}"
    if cut.is_principal:
        return "the log's mean"
    return "the log's median" if (shown.step_nodes >= 0).any() else "the middle of the domain"


def headline(shown: Explanation) -> str:
    """The sentence on top: what the actor does, then what the rules or the curve add."""
    view = shown.view
    sentences = [wording.summary(shown.exact, view.output, view.agent)]
    if shown.tree.approximation:
        sentences.append(wording.summary(shown.tree, view.output, view.agent))
    elif not shown.tree.complete and shown.slice.axes and shown.response_sheet.own:
        sentences.insert(0, _along_the_curve(shown))
    text = " ".join(filter(None, sentences))
    if view.before_limit:
        return f"Before the limit, which is not what reaches the grid: {text[0].lower()}{text[1:]}"
    return text


def _along_the_curve(shown: Explanation) -> str:
    """What holds on the response curve, which is exact however little of the tree is built."""
    sheet, view = shown.response_sheet, shown.view
    if not sheet.tree.complete:
        return ""
    lead = first_sentence(wording.summary(sheet.tree, view.output, view.agent))[0]
    lead = re.sub("(in|of|over) (this|the|the whole) domain", r"\1 that line", lead)
    name = re.sub("^Mean ", "the mean ", sheet.cut.axes[0].label)
    lead = lead.replace("in that line", "on that line").replace(COORDINATES[0], name)
    return f"Along the response curve, {lead[0].lower()}{lead[1:]}"


def first_sentence(text: str) -> list[str]:
    """The first sentence, and the rest if there is any."""
    return re.split(r"(?<=\.)(?= [A-Z])", text, maxsplit=1)


def map_caption(shown: Explanation, zooms: bool = True) -> str:
    """Only the page's map draws more edges as it `zooms` in."""
    cut = shown.slice
    if not cut.axes:
        return "Every input is fixed, so there is nothing to map. Widen a pair of bounds."
    notes = [_closed(f"Held at {held_text(shown, cut)}") if cut.held else "", _dots(shown, cut)]
    if not len(shown.regions.nodes):
        notes[1] = "This slice has no area within the domain. Change the axes or held values."
    elif len(shown.regions.nodes) > MOST_EDGED_CELLS:
        edges = f"the edges of its {len(shown.regions.nodes):,} regions"
        notes.append(f"Zoom in for {edges}." if zooms else f"Not drawn: {edges}.")
    if not shown.sheet.tree.complete:
        notes.append("Amber: open, not built yet.")
    elif shown.sheet.own:
        notes.insert(0, "Exact on this slice.")
    if shown.tree.approximation:
        notes.insert(0, "Approximate." + " Diamond: largest error." * shown.peak_is_on(cut))
    return " ".join(filter(None, notes))


def response_caption(shown: Explanation) -> str:
    cut = shown.response_slice
    notes = [
        _closed(
            f"Line: {'at' if len(cut.held) <= MOST_HELD else 'through'} {held_text(shown, cut)}"
        )
        if cut.held
        else ""
    ]
    if shown.tree.approximation:
        notes.insert(0, "Approximate; grey: the actor.")
    if cut.axes and not shown.response_sheet.tree.complete:
        notes.append("Amber: bounds of what is open.")
    if _dots(shown, cut):
        notes.append(
            "Dots: logged." if shown.actions_are_logged else "Dots: computed, not measured."
        )
    return " ".join(filter(None, notes))


def selection_caption(shown: Explanation) -> str:
    """The selected step or time range, or why the selection has no rule; else ""."""
    record, places, view = shown.record, shown.chosen_places, shown.view
    if view.point is not None and shown.node is None:
        return "The selected point is outside the domain. Widen the bounds, or choose another."
    if record is None or places is None:
        return "" if view.step is None and view.span is None else "The selection is in another run."
    when = record.when(places.start)
    if view.span is not None:
        steps = wording.counted(places.stop - places.start, "step")
        rules = wording.counted(
            len(shown.marked_nodes), "rule" if shown.tree.complete else "region"
        )
        text = f"{when} to {record.when(places.stop - 1)}: {steps} in {rules}"
        others = int((shown.step_nodes[places] < 0).sum())
        return (
            f"{text}. Outside the domain or not logged: {wording.counted(others, 'step')}."
            if others
            else f"{text}."
        )
    if shown.point is None:
        return f"{when}: the agent's inputs were not logged."
    pairs = list(zip(shown.tree.signature.inputs, shown.point, strict=True))
    values = [f"{each.name} = {wording.number(value, each.unit)}" for each, value in pairs[:4]]
    # The log's own voltages at this time may be those after the action.
    text = f"{when}\nIt saw {', '.join(values + ['…'] * (len(pairs) > 4))}"
    return f"{text}, which is outside the domain." if shown.node is None else text
