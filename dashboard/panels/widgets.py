"""The components that panels share. assets/controls.js turns their use into edits of the view."""

import json
from typing import Any

import numpy as np
from dash import dcc, html
from dash.development.base_component import Component

from core.actor.signature import Range
from core.report.figures import CONFIG
from core.report.figures.style import Figure
from core.report.wording.numbers import decimals_for
from dashboard.panels.part import Id, Updates

BLANK = {"data": [], "layout": {"xaxis": {"visible": False}, "yaxis": {"visible": False}}}
# What each drawing is called, and its keys, which assets/keyboard.js acts on.
_KEYS = {
    "tree": ("Decision tree", "← no, → yes, ↑ back, Home the root"),
    "map": ("Regions", "Arrows move the point, finely with Shift. + and − zoom"),
    "response": ("Response curve", "← and → move the point"),
    "surface": ("Surface", "Arrows turn it. + and − zoom"),
    "grid": ("Grid", "Arrows pick a bus, and Enter its worst time"),
    "series": ("Log", "← and → select a step, and with Shift a time range"),
}


def control(edit: str, index: int | str = "", shape: str = "") -> dict[str, Any]:
    """The id of a control whose value goes to this edit. `shape` tells two such controls apart."""
    return {"do": edit, "index": index, "as": shape}


def button(
    label: str, edit: str, props: dict[str, Any] | None = None, **arguments: Any
) -> Component:
    """A button that makes an edit with these arguments."""
    attributes: dict[str, Any] = {"data-edit": json.dumps({"do": edit, **arguments})}
    return html.Button(label, **attributes, **props or {})


def tab_buttons(panel: str, labels: dict[str, str], chosen: str) -> list[Component]:
    """A panel's tabs, by their value in `View.tabs`."""
    return [
        button(label, "tab", {"aria-pressed": str(key == chosen).lower()}, index=panel, value=key)
        for key, label in labels.items()
    ]


def dropdown(id: Id, options: Any = ()) -> Component:
    return dcc.Dropdown(id=id, options=list(options), clearable=False, searchable=False)


def named(label: str, field: Component) -> Component:
    """A control with a label that only screen readers get."""
    return html.Label([html.Span(label, className="unseen"), field], className="named")


def keyed(name: str, *drawing: Component) -> Component:
    """A stop for the keyboard, which shows its keys while it has the focus."""
    title, keys = _KEYS[name]
    props: dict[str, Any] = {"data-keys": name, "data-hint": keys, "aria-label": f"{title}. {keys}"}
    return html.Div(list(drawing), className="keyed", role="application", tabIndex=0, **props)


def number_field(id: Id, value: float, label: str) -> Component:
    """Plain text, so that the server can name what is wrong with it and nothing is clamped."""
    return named(label, dcc.Input(id=id, value=typed(value), debounce=True, autoComplete="off"))


def typed(value: float) -> str:
    """Ranges that were saved as float32 show as they were typed: 0.6, not 0.600000023842."""
    single = np.float32(value)
    return f"{float(str(single)) if float(single) == value else value:z.12g}"


def track(ends: Range) -> dict[str, Any]:
    """A slider's ends and step."""
    low, high = ends if ends[0] < ends[1] else (ends[0] - 1, ends[0] + 1)
    return {"min": low, "max": high, "step": 10.0 ** -decimals_for((high - low) / 4)}


SLIDER: dict[str, Any] = {"marks": None, "updatemode": "drag", "allow_direct_input": False}


def graph(name: str) -> Component:
    """assets/plots.js turns clicks and drags in it into edits."""
    config: Any = CONFIG | {"doubleClick": False}
    plot = dcc.Graph(id=name, figure=BLANK, config=config, responsive=True, className="plot")
    return keyed(name, plot) if name in _KEYS else plot


def figure_updates(name: str, figure: Figure | None) -> Updates:
    """Show the figure, or hide its panel where there is none."""
    return [(f"{name}-panel", {"hidden": figure is None}), (name, {"figure": figure or BLANK})]


def panel(name: str, heading: list[Any], *body: Component, waits: bool = False) -> Component:
    head = html.Div(heading, className="heading")
    return html.Section(
        [head, *body], id=f"{name}-panel", className="panel result" + " waits" * waits
    )
