"""A finished run: its baselines, its reward curves, and its tree at each checkpoint."""

import json
from functools import lru_cache
from typing import Any

import dash_cytoscape as cyto
from dash import ClientsideFunction, Dash, Input, Output, State, ctx, dcc, html
from dash.development.base_component import Component

from core.errors import InputError
from core.learn.history import CURVES, Checkpoint, read_history
from core.learn.train import Deviations, against_baselines
from core.report import captions, figures, training, wording
from core.report.view import opening_view
from dashboard.catalog import Catalog, bundled_titles
from dashboard.pages.lab import parts, sources
from dashboard.pages.lab.work import BASELINES
from dashboard.panels import tree
from dashboard.panels.widgets import BLANK, SLIDER


def layout(asked: dict[str, str]) -> list[Component]:
    """The headline and the panels."""
    drawing = next(c for c in tree.layout()._traverse() if isinstance(c, cyto.Cytoscape))
    drawing.id = "lab-tree"
    place = asked.get("checkpoint", "")
    slider = dcc.Slider(
        id="lab-checkpoint",
        min=1,
        max=100,
        step=1,
        value=int(place) if place.isdecimal() else 100,
        **SLIDER,
    )
    heading = [
        html.H2("Tree during training"),
        dcc.RadioItems(id="lab-agent", options=[], value=asked.get("agent"), inline=True),
        html.Label([html.Span("Checkpoint"), slider], className="scrub field"),
        html.Span(id="lab-update", role="status"),
    ]
    keys = "← no, → yes, ↑ back, Home the root"
    named: dict[str, Any] = {"data-hint": keys, "aria-label": f"Decision tree. {keys}"}
    walk = html.Div(drawing, "lab-walk", className="keyed", role="application", tabIndex=0, **named)
    shape = [
        html.Div(walk, className="drawing"),
        html.Div([parts.plot("lab-map"), html.P(id="lab-map-caption", className="small")]),
    ]
    about = html.P(id="lab-then", className="small")
    return [
        html.Div([html.Div(id="lab-verdict"), html.Div(id="lab-story")], id="lab-answer"),
        parts.card("lab-baselines-panel", "Against the baselines", html.Div(id="lab-baselines")),
        parts.card("lab-rewards-panel", "Mean reward in training", parts.plot("lab-rewards")),
        parts.card("lab-history-panel", heading, about, html.Div(shape, className="pair")),
    ]


@lru_cache(maxsize=4)
def _history(catalog: Catalog, key: str) -> list[Checkpoint]:
    kept = sources.kept_files(catalog, key)
    return read_history(kept.__getitem__, "The study") if CURVES in kept else []


@lru_cache(maxsize=16)
def _deviations(catalog: Catalog, key: str) -> Deviations:
    """As the Lab's job stored them; for any other study they are simulated now."""
    if BASELINES in (kept := sources.kept_files(catalog, key)):
        return dict(json.loads(kept[BASELINES]))
    with sources.GRID_LOCK:
        return against_baselines(sources.grid_of(catalog, key), catalog.study(key).actors)


def _baselines(deviations: Deviations) -> list[Component]:
    def cell(column: dict[str, float | None], name: str) -> Any:
        text = training.shown_deviation(column[name])
        return html.Strong(text) if name in training.best_of(column) else text

    rows = [
        [label, *(cell(column, name) for column in deviations.values())]
        for name, label in training.DEFENDERS.items()
        if name in deviations["random_attack"]
    ]
    names = ["", *(training.ATTACKS[attack] for attack in deviations)]
    return [
        parts.table(names, rows, "Baselines"),
        html.P(training.BASELINE_CAPTION, className="small"),
    ]


def register(app: Dash, catalog: Catalog) -> None:
    @app.callback(
        Output("lab-verdict", "children"),
        Output("lab-baselines", "children"),
        Input("lab-study", "value"),
    )
    def compare(key: str) -> Any:
        try:
            deviations = _deviations(catalog, key)
        except InputError as error:
            return parts.failure("No baselines for this run", error), ""
        return parts.sentence(training.verdict(deviations)), _baselines(deviations)

    @app.callback(
        Output("lab-story", "children"),
        Output("lab-rewards-panel", "hidden"),
        Output("lab-history-panel", "hidden"),
        Output("lab-agent", "options"),
        Output("lab-agent", "value"),
        Output("lab-checkpoint", "max"),
        Output("lab-checkpoint", "value"),
        Input("lab-study", "value"),
        State("lab-agent", "value"),
        State("lab-checkpoint", "value"),
        State("lab-checkpoint", "max"),
    )
    def open_run(key: str, agent: str | None, place: int, last: int) -> Any:
        try:
            study, history = sources.study_of(catalog, key), _history(catalog, key)
        except InputError as error:
            return parts.failure("This run cannot be shown", error), True, True, [], None, 1, 1
        agents = sorted(history[0].actors, reverse=True) if history else []
        links = []
        if study.actors:
            query = opening_view(study, key=key).to_query()
            links.append(html.A("Open in Explain", href=f"/?{query}"))
        if "defender" in study.actors:
            links.append(html.A("Close the loop", href=f"/loop?study={key}"))
        if key not in bundled_titles():
            links.append(html.A("Kept in the Library", href=f"/library?item={key}"))
        notes = study.log.notes if study.log else ()
        story = [html.P(study.story), *(html.P(note, className="caution") for note in notes)]
        count = max(len(history), 1)
        return (
            [*story, html.P(links, className="links")],
            not history,
            not history,
            parts.options_of({each: each.title() for each in agents}),
            agent if agent in agents else next(iter(agents), None),
            count,
            count if place == last else min(max(place, 1), count),
        )

    @app.callback(
        Output("lab-tree", "elements"),
        Output("lab-map", "figure"),
        Output("lab-map-caption", "children"),
        Output("lab-rewards", "figure"),
        Output("lab-update", "children"),
        Output("lab-then", "children"),
        Input("lab-checkpoint", "value"),
        Input("lab-agent", "value"),
        Input("lab-study", "value"),
        Input("lab-tree", "tapNodeData"),
    )
    def show_checkpoint(place: int, agent: Any, key: str, tapped: Any) -> Any:
        path = tapped["id"][1:] if tapped and ctx.triggered_id == "lab-tree" else ""
        try:
            history = _history(catalog, key)
            if not history or agent not in history[0].actors:
                raise InputError("This run has no such learner.")
            then, total = history[min(max(place, 1), len(history)) - 1], history[-1].update
            shown = training.explain_checkpoint(catalog.study(key), then, agent, path)
        except InputError as error:
            return [], BLANK, "", BLANK, "", str(error)
        drawn = next(props for id, props in tree.PARTS[0].render(shown) if id == "tree")
        summary = wording.summary(shown.tree, 0, agent)
        return (
            drawn["elements"],
            figures.region_map(shown) or BLANK,
            captions.map_caption(shown),
            training.reward_curves(training.curves_of(history), total, then.update),
            f"Update {then.update:,} of {total:,}",
            [html.Span(summary), " ", wording.small_print(shown.tree, shown.seconds)],
        )

    app.clientside_callback(
        ClientsideFunction("lab", "frame"),
        Output("lab-tree", "zoom"),
        Output("lab-tree", "pan"),
        Input("lab-tree", "elements"),
    )
