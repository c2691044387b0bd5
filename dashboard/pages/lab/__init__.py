"""Lab: train and simulate agents on a grid."""

from typing import Any

from dash import Dash, Input, Output, State, ctx, dcc, html, no_update, set_props
from dash.development.base_component import Component

from core.errors import InputError
from core.report.experiments import front_figure, trust_figure
from core.report.training import reward_curves
from dashboard.catalog import Catalog
from dashboard.jobs.queue import Jobs
from dashboard.pages.lab import experiments, parts, results, scenario_form, sources, starting
from dashboard.pages.page import Page
from dashboard.panels.job import JobBar

JOB = JobBar("lab")


def layout(catalog: Catalog) -> Component:
    return html.Div(html.P("Opening the Lab…", className="empty"), id="lab", className="bench")


def _body(catalog: Catalog, asked: dict[str, str]) -> list[Component]:
    runs, notice = sources.runs(catalog), ""
    first = next(iter(runs))
    start, study = (asked.get(name, first) for name in ("start", "study"))
    if start not in runs or study not in runs:
        notice = "A run in the address is not in the Library. It may have been deleted."
    start, study = (key if key in runs else first for key in (start, study))
    form = sources.starting_form(catalog, start)
    try:
        form = scenario_form.from_address(asked["form"]) if "form" in asked else form
        form = scenario_form.with_linked_policy(catalog, form, asked)
    except InputError as error:
        notice = str(error)
    actions = [
        html.Button("Run", id="lab-run", className="primary"),
        scenario_form.upload("lab-open", "Open TOML…"),
        html.Button("Download TOML", id="lab-save"),
    ]
    top = [
        parts.labelled("Start from", parts.choice("lab-start", runs, start)),
        html.Div(actions, className="actions"),
        html.P(id="lab-problem", role="alert"),
        html.P(notice, id="lab-notice", className="caution", role="status"),
        dcc.Download(id="lab-download"),
        dcc.Store(id="lab-form", data=asked.get("form")),
    ]
    fields = html.Div(
        [*starting.sections(catalog, asked), *scenario_form.layout(catalog, form)],
        className="sections",
    )
    elements = html.P(id="lab-elements", className="small")
    main = [
        JOB.layout(asked.get("job")),
        parts.card(
            "lab-live-panel", [html.H2(id="lab-live-title")], parts.plot("lab-live-rewards")
        ),
        parts.labelled("Finished run", parts.choice("lab-study", runs, study), id="lab-chosen"),
        *results.layout(asked),
        *experiments.panels(asked),
        parts.card("lab-grid-panel", "Grid in the form", parts.plot("lab-grid"), elements),
    ]
    return [html.Aside([html.Section(top), fields]), html.Main(main)]


def register(app: Dash, catalog: Catalog) -> None:
    jobs = Jobs()

    @app.callback(
        Output("lab", "children"),
        Input("lab", "id"),
        State("address", "search"),
        State("address", "hash"),
    )
    def open_page(_: str, query: str, fragment: str) -> Any:
        try:
            return _body(catalog, parts.stated(query) | parts.stated(fragment))
        except InputError as error:
            return parts.failure("The Lab cannot open", error)

    @app.callback(
        Output(JOB.job, "data"),
        Output("lab-notice", "children", allow_duplicate=True),
        *(Input(button, "n_clicks") for button in starting.BUTTONS),
        State(scenario_form.FIELDS, "value"),
        State(JOB.job, "data"),
        *(State(f"lab-{name}", "value") for name in starting.FIELDS),
        prevent_initial_call=True,
    )
    def start(*_: Any) -> Any:
        running, *texts = (each.get("value") for each in ctx.states_list[1:])
        if running and jobs.is_mine(running) and not jobs.status(running).ended:
            return no_update, "A run is under way. Wait for it, or cancel it."
        try:
            scenario = scenario_form.checked(catalog, scenario_form.typed(ctx.states_list[0]))
            typed = dict(zip(starting.FIELDS, texts, strict=True))
            job = starting.start(jobs, catalog, str(ctx.triggered_id), scenario, typed)
            for store in ("lab-search", JOB.live):
                set_props(store, {"data": None})
            return job, ""
        except InputError as error:
            return no_update, f"Nothing was started. {error}"

    @app.callback(
        Output("lab-live-rewards", "figure"),
        Output("lab-live-title", "children"),
        Output("lab-live-panel", "hidden"),
        Input(JOB.live, "data"),
    )
    def show_progress(live: dict[str, Any] | None) -> Any:
        match live:
            case {"trust": series, "approvals": approvals}:
                return trust_figure(series, approvals), "Trust, and who acted so far", False
            case {"search": search}:
                return front_figure(search), "Reward against rules so far", False
            case {"total": total, "curves": curves, "lead": lead}:
                return reward_curves(curves, total), f"{lead}Mean reward so far", False
        return no_update, no_update, True

    @app.callback(
        Output("lab-study", "options"),
        Output("lab-study", "value"),
        Output("lab-start", "options"),
        Output("lab-notice", "children", allow_duplicate=True),
        Input(JOB.done, "data"),
        prevent_initial_call=True,
    )
    def show_result(job: str) -> Any:
        for store in (JOB.job, JOB.live):
            set_props(store, {"data": None})
        if not isinstance(result := jobs.result(job), str):
            set_props("lab-search", {"data": job})
            return no_update, no_update, no_update, ""
        options = parts.options_of(sources.runs(catalog))
        return options, result, options, ""

    kept = [Input(f"lab-{name}", "value") for name in ("start", "study", "agent", "checkpoint")]
    kept += [Input(f"lab-{name}", "value") for name in starting.FIELDS]
    kept.append(Input("lab-search", "data"))
    parts.keep_in_address(app, *kept, Input(JOB.job, "data"), Input("lab-form", "data"))
    JOB.register(app, jobs)
    scenario_form.register(app, catalog)
    results.register(app, catalog)
    experiments.register(app, catalog, jobs)


PAGE = Page("/lab", "Lab", layout, register)
