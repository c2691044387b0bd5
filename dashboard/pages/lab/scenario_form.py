"""The scenario form: its fields, its uploads, its checks and its download."""

import json
from base64 import b64decode
from functools import lru_cache
from typing import Any

from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, no_update
from dash.development.base_component import Component

from core.errors import InputError
from core.grid import form as forms
from core.grid.files import SCENARIO, portable
from core.grid.form import Form
from core.grid.form_fields import LISTS, SECTIONS, Field
from core.grid.networks import MAX_GRID_BYTES
from core.grid.one_line import OneLine
from core.grid.players import Player, load_policy
from core.grid.profiles import driven_by
from core.grid.scenario import ROLES, Scenario
from core.learn.start import check_start
from core.learn.train import learners
from core.report.figures.grid_diagram import scenario_diagram
from core.report.wording.numbers import listed
from dashboard.catalog import Catalog
from dashboard.pages.lab import parts, sources
from dashboard.panels.widgets import BLANK

FIELDS = {"lab-field": ALL}
_OPEN_AT_FIRST = ("", "grid", "defender")
# A file on the shelf is named by its content.
_shelved_policy = lru_cache(maxsize=4)(load_policy)


def layout(catalog: Catalog, form: Form) -> list[Component]:
    """The sections stay when their fields are redrawn, and so stay open."""
    return [
        html.Details(
            [html.Summary(SECTIONS[name].title), html.Div(body, id={"lab-section": name})],
            open=name in _OPEN_AT_FIRST,
        )
        for name, body in zip(SECTIONS, _sections(catalog, form), strict=True)
    ]


def _sections(catalog: Catalog, form: Form) -> list[list[Component]]:
    sections = []
    for name, section in SECTIONS.items():
        own, *rows = forms.groups(form, name)
        body = [_field(catalog, form, field) for field in own.fields]
        for row in rows:
            remove = _button("Remove", row.title, id={"lab-rows": row.row})
            fields = [_field(catalog, form, field) for field in row.fields]
            body.append(html.Fieldset([html.Legend(row.title), *fields, remove]))
        if section.rows:
            label = f"Add {LISTS[section.rows].noun}"
            body.append(html.Button(label, id={"lab-rows": section.rows}))
        sections.append(body)
    return sections


def _field(catalog: Catalog, form: Form, field: Field) -> Component:
    id, text = {"lab-field": field.path}, form.get(field.path, "")
    choices, extras = dict(field.choices), []
    if field.holds:
        choices = {"": field.hint or "Choose or upload…"} | sources.file_choices(
            catalog, field.holds
        )
        choices.setdefault(text, text.rpartition("/")[2])
        extras = [upload({"lab-upload": field.path}, "Upload…", field.label)]
    control = parts.choice(id, choices, text) if choices else parts.text_field(id, text, field.hint)
    line = [parts.labelled(field.label, control), *extras]
    hidden = not forms.applies(field, form)
    return html.Div(line, id={"lab-line": field.path}, className="line", hidden=hidden)


def _button(label: str, about: str, **props: Any) -> Component:
    """`about` tells buttons of one label apart, for those who hear the page."""
    props["aria-label"] = f"{label} {about}".strip()
    return html.Button(label, **props)


def upload(id: Any, label: str, about: str = "") -> Component:
    """A little over the limit is let through, so that the server can say what is wrong."""
    return dcc.Upload(_button(label, about), id=id, max_size=2 * MAX_GRID_BYTES)


def typed(fields: list[dict[str, Any]]) -> Form:
    """The form, from a callback's list of the FIELDS' values."""
    return {each["id"]["lab-field"]: str(each.get("value") or "") for each in fields}


def from_address(text: str) -> Form:
    try:
        return {str(path): str(value) for path, value in json.loads(text).items()}
    except (ValueError, AttributeError) as error:
        raise InputError("The scenario in the address is cut short, so it was left out.") from error


def with_linked_policy(catalog: Catalog, form: Form, asked: dict[str, str]) -> Form:
    """The Library links to ?simulate= and to ?train=, which name the defender's policy."""
    if not (reference := asked.get("simulate") or asked.get("train")):
        return form
    if reference not in sources.policy_choices(catalog):
        raise InputError("The rules in the address are not in the Library, so they were left out.")
    own = {"defender.controller": "learner", "defender.start_from": reference}
    if "simulate" in asked:
        own = {"defender.controller": "actor", "defender.file": reference}
        own |= {"attacker.controller": "actor", "attacker.file": "duel:attacker"}
    if mode := sources.chosen_policy(catalog, reference).signature.meaning.mode:
        own["defender.mode"] = "incremental" if mode == "step" else "absolute"
    return form | own


def checked(catalog: Catalog, form: Form) -> Scenario:
    """All that can be told without loading pandapower."""
    scenario = _scenario(catalog, form)
    _check_against(scenario, sources.one_line_of(catalog, scenario))
    return scenario


def _scenario(catalog: Catalog, form: Form) -> Scenario:
    return forms.scenario_of(form, lambda reference: sources.path_of(catalog, reference))


def _check_against(scenario: Scenario, grid: OneLine) -> None:
    for role in ROLES:
        side = scenario.side(role)
        if missing := {*side.sensors, *side.buses} - grid.names.keys():
            raise InputError(
                f"{role.title()}: the grid has no bus {min(missing)}. Its buses are "
                f"{listed([str(bus) for bus in grid.names], most=20)}."
            )
        if side.file:
            Player(scenario, role, _shelved_policy(side.file))
        if side.start_from:
            check_start(scenario, role, _shelved_policy(side.start_from))
    for number, profile in enumerate(scenario.profiles, start=1):
        try:
            driven_by(profile, grid.elements)
        except InputError as error:
            raise InputError(f"Profiles, Profile {number}: {error}") from error


def _edited(catalog: Catalog, form: Form, cause: Any, value: Any, name: str) -> Form:
    if cause == "lab-start":
        return sources.starting_form(catalog, value)
    if cause != "lab-open" and "lab-rows" in cause:
        rows = cause["lab-rows"]
        return (forms.with_row_added if rows in LISTS else forms.with_row_removed)(form, rows)
    data, files = b64decode(value.partition(",")[2]), sources.shelf(catalog)
    if cause == "lab-open":
        return forms.form_of(files.references({SCENARIO: data}))
    return form | {cause["lab-upload"]: files.put(name, data)}


def register(app: Dash, catalog: Catalog) -> None:
    @app.callback(
        Output({"lab-section": ALL}, "children"),
        Output("lab-notice", "children"),
        Output("lab-open", "contents"),
        Input("lab-start", "value"),
        Input("lab-open", "contents"),
        Input({"lab-rows": ALL}, "n_clicks"),
        Input({"lab-upload": ALL}, "contents"),
        State(FIELDS, "value"),
        State({"lab-upload": ALL}, "filename"),
        prevent_initial_call=True,
    )
    def restructure(*_: Any) -> Any:
        unchanged, cause = [no_update] * len(SECTIONS), ctx.triggered_id
        if len(ctx.triggered) != 1 or not (value := ctx.triggered[0]["value"]):
            return unchanged, no_update, no_update
        fields, uploads = ctx.states_list
        name = next((each.get("value") for each in uploads if each["id"] == cause), "")
        try:
            return _sections(catalog, _edited(catalog, typed(fields), cause, value, name)), "", None
        except InputError as error:
            return unchanged, f"{error} The form is unchanged.", None

    @app.callback(
        Output({"lab-line": ALL}, "hidden"),
        Output("lab-problem", "children"),
        Output("lab-run", "children"),
        Output("lab-grid", "figure"),
        Output("lab-elements", "children"),
        Output("lab-form", "data"),
        Input(FIELDS, "value"),
        State("lab-start", "value"),
    )
    def check(_: Any, start: str) -> Any:
        form = typed(ctx.inputs_list[0])
        shown = {field.path for field in forms.fields_of(form) if forms.applies(field, form)}
        hidden = [each["id"]["lab-line"] not in shown for each in ctx.outputs_list[0]]
        problem, verb, figure, elements, same = (
            "",
            "Run",
            BLANK,
            "Shown once the form is valid.",
            False,
        )
        try:
            scenario = _scenario(catalog, form)
            grid = sources.one_line_of(catalog, scenario)
            verb = "Train" if learners(scenario) else "Simulate"
            names = list(filter(None, grid.elements))
            figure = scenario_diagram(grid, scenario)
            elements = (
                f"Bold: a sensor. Loads and generators: {listed(names, most=40) or 'no names'}."
            )
            _check_against(scenario, grid)
            same = form == sources.starting_form(catalog, start)
        except InputError as error:
            problem = str(error)
        return hidden, problem, verb, figure, elements, None if same else json.dumps(form)

    @app.callback(
        Output("lab-download", "data"),
        Output("lab-notice", "children", allow_duplicate=True),
        Input("lab-save", "n_clicks"),
        State(FIELDS, "value"),
        prevent_initial_call=True,
    )
    def download(*_: Any) -> Any:
        try:
            text, files = portable(checked(catalog, typed(ctx.states_list[0])))
        except InputError:
            return no_update, "Nothing was saved. Correct the form first."
        note = f"Keep {listed(list(files), most=9)} in the same folder as {SCENARIO}."
        return dcc.send_string(text, SCENARIO), note if files else ""
