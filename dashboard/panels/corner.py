"""The surface's place, which it shares with the grid's diagram and the log's voltage quality."""

from dataclasses import replace

from dash import html
from dash.development.base_component import Component

from core.report.explanation import Explanation
from dashboard.panels import grid_diagram, log_statistics, surface
from dashboard.panels.part import Part, Updates
from dashboard.panels.widgets import tab_buttons

_PANELS = {"": surface, "grid": grid_diagram, "quality": log_statistics}


def layout() -> Component:
    tabs = html.Div(html.Div(id="corner-tabs", className="tabs"), className="heading")
    panes = [
        html.Div(each.layout(), id=f"pane-{key}", hidden=bool(key)) for key, each in _PANELS.items()
    ]
    return html.Section([tabs, *panes], id="corner-panel", className="panel result")


def _labels(shown: Explanation) -> dict[str, str]:
    has_voltages = shown.record is not None and not shown.record.log.voltages.empty
    offered = {
        "": "Surface" * (len(shown.slice.axes) == 2),
        "grid": "Grid" * bool(shown.study.grid_json),
        "quality": "Voltage quality" * has_voltages,
    }
    return {key: label for key, label in offered.items() if label}


def _chosen(shown: Explanation) -> str:
    key, labels = dict(shown.view.tabs).get("corner", ""), _labels(shown)
    return key if key in labels else next(iter(labels), "")


def _tabs(shown: Explanation) -> Updates:
    chosen, labels = _chosen(shown), _labels(shown)
    return [
        ("corner-panel", {"hidden": not labels}),
        ("corner-tabs", {"children": tab_buttons("corner", labels, chosen)}),
        *((f"pane-{key}", {"hidden": key != chosen}) for key in _PANELS),
    ]


def _when_chosen(key: str, part: Part[Explanation]) -> Part[Explanation]:
    """A pane that is out of sight costs nothing."""
    return replace(
        part,
        render=lambda shown: part.render(shown) if _chosen(shown) == key else [],
        basis=lambda shown: _chosen(shown) == key and [part.basis(shown)],
    )


PARTS = (
    Part("corner tabs", _tabs, lambda shown: (_labels(shown), _chosen(shown))),
    *(_when_chosen(key, part) for key, panel in _PANELS.items() for part in panel.PARTS),
)
