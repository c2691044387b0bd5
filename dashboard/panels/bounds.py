"""The domain: a range for each input, presets, and further conditions."""

from typing import Any, NamedTuple

from dash import dcc, html
from dash.development.base_component import Component

from core.actor.signature import Input, Range
from core.report import wording
from core.report.edits.domain import presets, shared_bounds
from core.report.ranges import slider_ends, takes_voltages
from dashboard.panels.part import Choice, Part, Updates
from dashboard.panels.widgets import SLIDER, button, control, named, number_field, track, typed

_MOST_SLIDERS, _SLIDERS_IN_A_WINDOW = 6, 3


def layout() -> Component:
    field = dcc.Input(id=control("conditions"), debounce=True, autoComplete="off", spellCheck=False)
    search = dcc.Input(id=control("find"), autoComplete="off", placeholder="Find an input")
    finder = [named("Find an input", search)]
    return html.Section(
        [
            html.Div(id="all-voltages"),
            html.Div([*finder, html.Div(id="paging")], id="finder", hidden=True),
            html.Div(id="sliders"),
            html.Div(id="presets", className="segments"),
            html.Label([html.Span("Only where", className="label"), field], id="conditions"),
        ],
        className="bounds",
    )


def _inputs(choice: Choice) -> tuple[Input, ...]:
    return choice.study.actors[choice.view.agent].signature.inputs


def _is_many(choice: Choice) -> bool:
    return len(_inputs(choice)) > _MOST_SLIDERS


def _found(choice: Choice) -> list[int]:
    """The inputs whose title holds the search text; one that it names comes first."""
    text, inputs = choice.view.find.strip().casefold(), _inputs(choice)
    found = [i for i, each in enumerate(inputs) if text in wording.input_title(each).casefold()]
    return sorted(found, key=lambda i: inputs[i].name.casefold() != text)


def _window(choice: Choice) -> list[int]:
    """The inputs that get a slider."""
    if not _is_many(choice):
        return list(range(len(_inputs(choice))))
    return _found(choice)[choice.view.listed :][:_SLIDERS_IN_A_WINDOW]


class _Row(NamedTuple):
    """A slider and its two fields, by their ids."""

    ids: tuple[dict[str, Any], ...]
    signal: Input
    bounds: Range

    @property
    def slider(self) -> dict[str, Any]:
        return {"value": sorted(self.bounds), **track(slider_ends(self.signal, self.bounds))}

    def layout(self) -> Component:
        title, name = wording.input_title(self.signal), self.signal.name
        parts = [
            html.Span(title, className="label", title=title),
            number_field(self.ids[0], self.bounds[0], f"Lowest {name}"),
            dcc.RangeSlider(id=self.ids[1], **self.slider, **SLIDER),
            number_field(self.ids[2], self.bounds[1], f"Highest {name}"),
        ]
        return html.Div(parts, className="range")

    def values(self) -> Updates:
        low, high = ({"value": typed(end)} for end in self.bounds)
        return list(zip(self.ids, (low, self.slider, high), strict=True))


def _rows(choice: Choice) -> list[_Row]:
    inputs, box = _inputs(choice), choice.view.box
    return [
        _Row(tuple(control(edit, i) for edit in ("low", "bounds", "high")), inputs[i], box[i])
        for i in _window(choice)
    ]


def _shared_row(choice: Choice) -> list[_Row]:
    if not _is_many(choice) or (bounds := shared_bounds(*choice)) is None:
        return []
    known = all(each.kind == "voltage" for each in filter(takes_voltages, _inputs(choice)))
    signal = Input("All voltages", kind="voltage") if known else Input("All inputs without a range")
    ids = control("voltage_end", 0), control("voltages"), control("voltage_end", 1)
    return [_Row(ids, signal, bounds)]


def _fixtures(choice: Choice) -> Updates:
    inputs = _inputs(choice)
    voltages = [each.name for each in inputs if takes_voltages(each)]
    example = (
        f"abs({' - '.join(voltages[:2])}) <= 0.01" if voltages[1:] else f"{inputs[0].name} <= 1"
    )
    rows = [row.layout() for row in _shared_row(choice)]
    return [
        ("all-voltages", {"children": rows, "hidden": not rows}),
        ("finder", {"hidden": not _is_many(choice)}),
        (control("conditions"), {"placeholder": f"such as {example}"}),
    ]


def _sliders(choice: Choice) -> Updates:
    rows, first, total = _rows(choice), choice.view.listed, len(_found(choice))
    after = first + len(rows)
    back = {"disabled": not first, "aria-label": "Earlier inputs"}
    on = {"disabled": after >= total, "aria-label": "Later inputs"}
    paging = [
        html.Span(f"{first + 1}–{after} of {total}" if rows else "none found", className="small"),
        button("‹", "listed", back, value=first - _SLIDERS_IN_A_WINDOW),
        button("›", "listed", on, value=after),
    ]
    return [
        ("sliders", {"children": [row.layout() for row in rows]}),
        ("paging", {"children": paging}),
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
    return [
        (control("conditions"), {"value": "; ".join(choice.view.conditions)}),
        (control("find"), {"value": choice.view.find}),
        *(update for row in _shared_row(choice) + _rows(choice) for update in row.values()),
    ]


PARTS = (
    Part("fixtures", _fixtures),
    Part("sliders", _sliders, lambda choice: (choice.view.find, choice.view.listed)),
    Part("bounds", _values, stamped=False),
    Part("presets", _presets, _pressed),
)
