"""The region map, with the choice of its axes and of the values that are held."""

from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from core.report import captions, figures
from core.report.explanation import Explanation
from core.report.slices import Axis, axis_choices
from dashboard.panels import widgets
from dashboard.panels.part import Part, Updates, view_without
from dashboard.panels.widgets import SLIDER, button, control, dropdown, number_field, track, typed

_MOST_UNSEARCHED = 10


def layout() -> Component:
    axes = [
        widgets.named("Vertical axis", dropdown(control("axis", 1))),
        html.Span("against"),
        widgets.named("Horizontal axis", dropdown(control("axis", 0))),
    ]
    return widgets.panel(
        "map",
        [html.H2("Regions"), button("Whole box", "zoom", {"id": "unzoom", "hidden": True})],
        html.Div(axes, id="axes"),
        html.Div(id="held"),
        widgets.graph("map"),
        html.P(id="map-caption", className="small"),
    )


def _choices(shown: Explanation) -> list[Axis]:
    """Among many inputs, the combined axes come first."""
    choices = [*axis_choices(shown.tree), *shown.components[:2]]
    names = shown.tree.signature.names
    return sorted(choices, key=lambda axis: len(choices) > _MOST_UNSEARCHED and axis.name in names)


def _adjustable(shown: Explanation) -> list[tuple[str, str, float, dict[str, Any]]]:
    """Name, title, value and track of each held coordinate that has room to move."""
    if not shown.slice.is_adjustable:
        return []
    ends = [axis.extent(shown.slice.box) for axis, _ in shown.slice.held]
    return [
        (axis.name, axis.title, float(f"{value:.5g}"), track((low, high)))
        for (axis, value), (low, high) in zip(shown.slice.held, ends, strict=True)
        if low < high
    ]


def _controls(shown: Explanation) -> Updates:
    options = [{"label": each.label, "value": each.name} for each in _choices(shown)]
    listing = {"options": options, "searchable": len(options) > _MOST_UNSEARCHED}
    rows = [
        html.Div(
            [
                html.Span(f"Hold {title}", className="label", title=title),
                dcc.Slider(id=control("hold", name, "slider"), value=value, **ends, **SLIDER),
                number_field(control("hold", name), value, f"Held {name}"),
            ],
            className="hold",
        )
        for name, title, value, ends in _adjustable(shown)
    ]
    return [
        ("axes", {"hidden": len(shown.slice.axes) < 2}),
        *((control("axis", index), listing) for index in (0, 1)),
        ("held", {"children": rows}),
    ]


def _controls_basis(shown: Explanation) -> object:
    return [each.label for each in _choices(shown)], [e[0] for e in _adjustable(shown)]


def _values(shown: Explanation) -> Updates:
    updates: Updates = [
        (control("axis", index), {"value": each.name})
        for index, each in enumerate(shown.slice.axes)
    ]
    for name, _, value, ends in _adjustable(shown):
        slider = control("hold", name, "slider")
        updates += [(slider, ends), (slider, {"value": value})]
        updates.append((control("hold", name), {"value": typed(value)}))
    return updates


def _figure(shown: Explanation) -> Updates:
    return [
        ("map", {"figure": figures.region_map(shown) or widgets.BLANK}),
        ("map-caption", dict.fromkeys(("children", "title"), captions.map_caption(shown))),
        ("unzoom", {"hidden": not shown.view.zoom}),
    ]


_depends = view_without("window", "spread")
PARTS = (
    Part("map controls", _controls, _controls_basis),
    Part("map values", _values, stamped=False),
    Part("map", _figure, lambda shown: (_depends(shown), shown.draft)),
)
