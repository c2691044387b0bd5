"""The domain: a range for each input, presets, and further conditions."""

from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from core.actor.signature import Input, Range
from core.report import wording
from core.report.edits.domain import presets
from core.report.ranges import slider_ends, takes_voltages
from dashboard.panels.part import Choice, Part, Updates
from dashboard.panels.widgets import SLIDER, button, control, number_field, track, typed


def layout() -> Component:
    field = dcc.Input(id=control("conditions"), debounce=True, autoComplete="off", spellCheck=False)
    return html.Section(
        [
            html.Div(id="sliders"),
            html.Div(id="presets", className="segments"),
            html.Label([html.Span("Only where", className="label"), field], id="conditions"),
        ],
        className="bounds",
    )


def _inputs(choice: Choice) -> tuple[Input, ...]:
    return choice.study.actors[choice.view.agent].signature.inputs


def _slider(each: Input, bounds: Range) -> dict[str, Any]:
    return {"value": sorted(bounds), **track(slider_ends(each, bounds))}


def _row(index: int, each: Input, bounds: Range) -> Component:
    title = wording.input_title(each)
    return html.Div(
        [
            html.Span(title, className="label", title=title),
            number_field(control("low", index), bounds[0], f"Lowest {each.name}"),
            dcc.RangeSlider(id=control("bounds", index), **_slider(each, bounds), **SLIDER),
            number_field(control("high", index), bounds[1], f"Highest {each.name}"),
        ],
        className="range",
    )


def _sliders(choice: Choice) -> Updates:
    inputs = _inputs(choice)
    rows = [_row(i, *pair) for i, pair in enumerate(zip(inputs, choice.view.box, strict=True))]
    voltages = [each.name for each in inputs if takes_voltages(each)]
    example = (
        f"abs({' - '.join(voltages[:2])}) <= 0.01" if voltages[1:] else f"{inputs[0].name} <= 1"
    )
    return [
        ("sliders", {"children": rows}),
        (control("conditions"), {"placeholder": f"such as {example}"}),
    ]


def _pressed(choice: Choice) -> dict[str, bool]:
    return {name: box == choice.view.box for name, box in presets(*choice).items()}


def _presets(choice: Choice) -> Updates:
    buttons = [
        button(name, "preset", {"aria-pressed": str(pressed).lower()}, value=name)
        for name, pressed in _pressed(choice).items()
    ]
    return [("presets", {"children": buttons})]


def _values(choice: Choice) -> Updates:
    updates: Updates = [(control("conditions"), {"value": "; ".join(choice.view.conditions)})]
    for index, (each, bounds) in enumerate(zip(_inputs(choice), choice.view.box, strict=True)):
        updates += [
            (control("bounds", index), _slider(each, bounds)),
            (control("low", index), {"value": typed(bounds[0])}),
            (control("high", index), {"value": typed(bounds[1])}),
        ]
    return updates


PARTS = (
    Part("sliders", _sliders),
    Part("bounds", _values, stamped=False),
    Part("presets", _presets, _pressed),
)
