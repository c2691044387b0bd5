"""The study, the agent and the output that are explained."""

from dash import dcc, html
from dash.development.base_component import Component

from core.report.view import has_limit, shown_actor
from dashboard.catalog import Catalog
from dashboard.panels.part import Choice, Part, Updates
from dashboard.panels.widgets import button, control, dropdown, named


def layout(catalog: Catalog) -> Component:
    studies = [{"label": title, "value": key} for key, title in catalog.titles().items()]
    switch = dcc.Checklist(
        id=control("before_limit"), options=[{"label": "Output before the limit", "value": "on"}]
    )
    return html.Section(
        [
            named("Study", dropdown(control("study"), studies)),
            html.Div(id="agents", className="segments"),
            html.Div(named("Output", dropdown(control("output"))), id="outputs", hidden=True),
            html.Div(switch, id="limit-switch", hidden=True),
        ],
        className="chooser",
    )


def _options(choice: Choice) -> Updates:
    study, view = choice
    agents = [
        button(
            agent[:1].upper() + agent[1:],
            "agent",
            {"aria-pressed": str(agent == view.agent).lower()},
            value=agent,
        )
        for agent in study.actors
    ]
    actor = study.actors[view.agent]
    outputs = shown_actor(study, view).signature.outputs
    names = actor.signature.categories or [o.label or o.name for o in actor.signature.outputs]
    options = [{"label": names[index], "value": index} for index in range(len(outputs))]
    return [
        ("agents", {"children": agents, "hidden": list(study.actors) == [study.title]}),
        ("outputs", {"hidden": len(outputs) == 1}),
        (control("output"), {"options": options}),
        ("limit-switch", {"hidden": not has_limit(actor)}),
    ]


def _values(choice: Choice) -> Updates:
    view = choice.view
    return [
        (control("study"), {"value": view.study}),
        (control("output"), {"value": view.output}),
        (control("before_limit"), {"value": ["on"] * view.before_limit}),
    ]


PARTS = (
    Part("chooser", _options, lambda choice: choice.view.before_limit),
    Part("chooser values", _values, stamped=False),
)
