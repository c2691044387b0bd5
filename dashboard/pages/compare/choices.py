"""Which two actors are compared, and what counts as a change."""

from contextlib import suppress

from dash import dcc, html
from dash.development.base_component import Component

from core.errors import InputError
from dashboard.catalog import Catalog
from dashboard.pages.compare import model
from dashboard.pages.compare.versions import versions
from dashboard.panels.part import Part, Updates
from dashboard.panels.verdicts import labelled
from dashboard.panels.widgets import control, dropdown, typed
from dashboard.proving import State


def layout(catalog: Catalog) -> Component:
    studies = [{"label": title, "value": key} for key, title in catalog.titles().items()]
    earlier = [html.Span("Earlier", className="label"), dropdown(control("against"), studies)]
    return html.Section(
        [
            labelled("Later", dropdown(control("later"))),
            html.Label(earlier, className="labelled"),
            labelled("Version", dropdown(control("earlier"))),
        ],
        className="versions",
    )


def threshold_layout() -> Component:
    field = dcc.Input(id=control("threshold"), debounce=True, autoComplete="off")
    label = html.Span("Threshold", id="compare-threshold-label", className="label")
    return html.Section(html.Label([label, field], className="labelled"), id="compare-threshold")


def _versions(state: State) -> Updates:
    own = [
        v for v in versions(state.catalog, state.view.study).values() if v.agent == state.view.agent
    ]
    others, chosen = [], None
    with suppress(InputError):  # the answer says what is wrong, and the lists offer a way out
        others = list(versions(state.catalog, model.earlier_study(state)).values())
        chosen = model.earlier_version(state)
    signature = state.study.actors[state.view.agent].signature
    unit = f" ({signature.meaning.unit})" * bool(signature.meaning.unit)
    return [
        (control("later"), {"options": [{"label": v.label, "value": v.key} for v in own]}),
        (control("later"), {"value": state.own.get("later", state.view.agent)}),
        (control("against"), {"value": model.earlier_study(state)}),
        (control("earlier"), {"options": [{"label": v.label, "value": v.key} for v in others]}),
        (control("earlier"), {"value": chosen and chosen.key}),
        ("compare-threshold-label", {"children": f"Changed, if by more than{unit}"}),
        ("compare-threshold", {"hidden": bool(signature.categories)}),
    ]


def _threshold(worked: model.Changes) -> Updates:
    return [(control("threshold"), {"value": typed(worked.threshold)})]


CONTROLS = (Part("versions", _versions, stamped=False),)
RESULTS = (Part("threshold", _threshold, stamped=False),)
