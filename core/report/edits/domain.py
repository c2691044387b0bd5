"""Edits that choose the actor and its domain."""

from dataclasses import replace

from core.actor.signature import Range
from core.errors import InputError
from core.grid.statistics import EN_50160
from core.report import ranges
from core.report.ranges import Box
from core.report.record import record_of
from core.report.view import Rows, View, opening_view, read_number, shown_actor, split_conditions
from core.report.wording.numbers import decimals_for, round_down, round_up
from core.study.model import Study


def agent(study: Study, view: View, value: str) -> View:
    """The other agent opens as it would, but on the stretch of the log that is being looked at."""
    opening = opening_view(study, value, view.study)
    if (view.run, view.window) == (None, opening_view(study, view.agent).window):
        return opening
    return replace(opening, run=view.run, window=view.window, step=view.step, span=view.span)


def bounds(study: Study, view: View, index: int, value: Range) -> View:
    low, high = map(read_number, value)
    return replace(view, box=(*view.box[:index], (low, high), *view.box[index + 1 :]))


def low(study: Study, view: View, index: int, value: float) -> View:
    return bounds(study, view, index, (value, view.box[index][1]))


def high(study: Study, view: View, index: int, value: float) -> View:
    return bounds(study, view, index, (view.box[index][0], value))


def voltages(study: Study, view: View, value: Range) -> View:
    low, high = map(read_number, value)
    inputs = shown_actor(study, view).signature.inputs
    return replace(view, box=ranges.with_voltages(inputs, view.box, (low, high)))


def shared_bounds(study: Study, view: View) -> Range | None:
    """What holds the bounds of every voltage; None without voltages."""
    pairs = zip(study.actors[view.agent].signature.inputs, view.box, strict=True)
    ends = [ends for each, ends in pairs if ranges.takes_voltages(each)]
    return (min(low for low, _ in ends), max(high for _, high in ends)) if ends else None


def voltage_end(study: Study, view: View, index: int, value: object) -> View:
    """The lower (0) or upper (1) bound of every voltage."""
    end, inputs = read_number(value), study.actors[view.agent].signature.inputs
    box = [
        ((low, end) if index else (end, high)) if ranges.takes_voltages(each) else (low, high)
        for each, (low, high) in zip(inputs, view.box, strict=True)
    ]
    return replace(view, box=tuple(box))


def presets(study: Study, view: View) -> dict[str, Box]:
    """The boxes on offer, by name."""
    inputs = shown_actor(study, view).signature.inputs
    offered = {"Logged range": logged_box(study, view, None)}
    if any(map(ranges.takes_voltages, inputs)):
        offered["EN 50160"] = ranges.with_voltages(inputs, view.box, EN_50160)
        offered["0.8 to 1.2"] = ranges.with_voltages(inputs, view.box, ranges.WIDE_VOLTAGES)
    else:
        offered["Own ranges"] = tuple(map(ranges.own_range, inputs))
    return {name: box for name, box in offered.items() if box}


def preset(study: Study, view: View, value: str) -> View:
    return replace(view, box=presets(study, view).get(value, view.box), zoom=())


def logged_box(study: Study, view: View, rows: Rows | None) -> Box | None:
    """The smallest box with round bounds that holds what the agent saw in these rows."""
    record = record_of(study, view.agent, view.run)
    extent = None if record is None else record.extent(rows)
    if extent is None:
        return None
    box = []
    for least, most in extent.tolist():
        decimals = decimals_for(most - least) + 1
        # Rounding forgives a millionth of a digit, which would leave a logged step outside.
        nudge = 2e-6 * 10.0**-decimals
        ends = round_down(least, decimals), round_up(most, decimals)
        if least < ends[0] or ends[1] < most:
            ends = round_down(least - nudge, decimals), round_up(most + nudge, decimals)
        box.append((ends[0] + 0.0, ends[1] + 0.0))
    return tuple(box)


def box_of_span(study: Study, view: View) -> View:
    box = logged_box(study, view, view.span)
    if box is None:
        raise InputError("The agent's inputs were not logged in this time range. Choose another.")
    return replace(view, box=box, zoom=())


def conditions(study: Study, view: View, value: str | None) -> View:
    return replace(view, conditions=split_conditions(value or ""))


def output(study: Study, view: View, value: int) -> View:
    return replace(view, output=int(value))


def before_limit(study: Study, view: View, value: object) -> View:
    switched = replace(view, before_limit=bool(value), within=0.0)
    # An argmax has one output, but a score for each category before it.
    kept = view.output < shown_actor(study, switched).output_count
    return switched if kept else replace(switched, output=0)


EDITS = (
    agent,
    bounds,
    low,
    high,
    voltages,
    voltage_end,
    preset,
    box_of_span,
    conditions,
    output,
    before_limit,
)
