"""One item of the Library: what it holds, and the form that renames, labels and matches it."""

from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from dash import html
from dash.development.base_component import Component

from core.errors import InputError, MissingOptions
from core.log.table import named_columns
from core.report.wording.names import input_title
from core.report.wording.numbers import counted
from core.study.linking import link
from core.study.model import Study
from core.workspace import Item, Workspace
from core.workspace.items import checked_name
from dashboard.catalog import OPENED, Catalog
from dashboard.pages.lab.sources import study_of
from dashboard.pages.library.forms import Form, action, card, fields, place, submit, top
from dashboard.pages.library.importing import log_lines
from dashboard.pages.library.proposing import rules_card
from dashboard.pages.library.screen import Screen
from dashboard.pages.library.signals import preview_of, signal_fields, stated_signature
from dashboard.panels.replay import verdict
from dashboard.panels.saved_views import view_link

_MOST_BUS_FIELDS = 400


def fixed_screen(catalog: Catalog, key: str) -> Screen:
    """A bundled study, or the files named on the command line."""
    study = catalog.study(key)
    tools: list[Component] = [html.A("Open in Explain", href=explained_at(key), className="button")]
    note = "It comes with Voltleaf, and cannot be changed."
    if key == OPENED:
        tools.insert(0, action("Keep in the Library", "keep_opened", main=True))
        note = "Keep these files to label them, correct the column match and save views."
    content = [top([html.Strong(study.title), f". {note}"], *tools), html.P(study.story)]
    content += [rules_card(catalog, key)] if study.actors else []
    content += [card(agent, _checks(study, agent)) for agent in study.actors]
    if study.log is not None:
        content.append(card("Log", log_lines(study.log)))
    return Screen(key, content + _views(catalog.workspace, key))


def item_screen(catalog: Catalog, id: str, form: Form) -> Screen:
    space = catalog.workspace
    item = space.item(id)
    screen = Screen((id, space.revision(id)))
    can_explain = item in space.explainable(paired=True)
    tools = [place("Delete…", "button", delete=id), submit("Save changes", "save")]
    sentence = [html.Strong(item.name), f". {_about(item)}"]
    screen.content = [
        top(sentence, *tools, *[action("Open in Explain", "explain")] * can_explain),
        fields(form.text("name", "Name", item.name)),
    ]
    screen.content += [rules_card(catalog, id)] if can_explain else []
    if item.kind == "actor":
        screen.content.append(_actor_card(screen, space, id, form))
    elif item.kind == "log":
        screen.content.append(card("What it was understood as", log_lines(space.log(id))))
    elif item.kind == "study":
        screen.content += _study_cards(screen, study_of(catalog, id), form)
    related = [space.item(part) for part in item.uses if item.kind == "study"]
    related += [each for each in space.dependents(id) if each.kind == "study"]
    if related:
        rows = [html.Li([place(each.name, item=each.id), f" ({each.kind})"]) for each in related]
        heading = "Parts: open an actor to label it" if item.kind == "study" else "Used in"
        screen.content.append(card(heading, html.Ul(rows)))
    screen.content += _views(space, id) if can_explain else []
    return screen


def save(catalog: Catalog, id: str, form: Form) -> None:
    space = catalog.workspace
    item = space.item(id)
    name = checked_name(form.get("name", item.name))
    if item.kind == "actor":
        held = space.actor(id).signature
        if (stated := stated_signature(form, held)) != held:
            space.relabel(id, stated)
    elif item.kind == "study" and (study := study_of(catalog, id)).log is not None:
        matched = _as_matched(study, form)
        for agent in () if matched is study else study.actors:
            space.match(id, agent, matched.matches.get(agent), matched.action_matches.get(agent))
        labels = {
            bus: form.get(f"bus{index}", study.bus_labels.get(bus, ""))
            for index, bus in enumerate(study.log.voltages)
        }
        space.label_buses(id, labels)
    space.rename(id, name)


def _about(item: Item) -> str:
    phrases = {
        "actor": f"An actor with the layers {item.summary}.",
        "study": f"A study of {item.summary}." if item.summary else "A study without an actor.",
        "grid": "A pandapower grid.",
        "view": "A saved view.",
    }
    return phrases.get(item.kind, item.summary)


def explained_at(key: str) -> str:
    return f"/?{urlencode({'study': key})}"


def _views(space: Workspace, key: str) -> list[Component]:
    rows = [
        html.Li(
            [
                view_link(space, view),
                place("Rename", "small", item=view.id),
                place("Delete…", "small", delete=view.id),
            ]
        )
        for view in space.views(key)
    ]
    return [card("Saved views", html.Ul(rows, className="views"))] if rows else []


def _checks(study: Study, agent: str) -> Component:
    replayed = [] if study.log is None else [html.Div(verdict(study, agent), className="replay")]
    return html.Div([*replayed, preview_of(study.actors[agent], agent)], className="stack")


def _failure(error: InputError) -> Component:
    return html.P([html.Strong("Problem: "), str(error)], className="fails")


def _actor_card(screen: Screen, space: Workspace, id: str, form: Form) -> Component:
    actor = space.actor(id)
    try:
        stated = replace(actor, signature=stated_signature(form, actor.signature))
        shown = preview_of(stated, form.get("name", space.item(id).name))
    except InputError as error:
        shown = _failure(error)
    left = html.Div(signal_fields(form, actor.signature), className="stack")
    right = screen.slot("actor-preview", children=shown, role="status")
    return card("Meaning and labels", html.Div([left, right], className="beside"))


def _columns(study: Study, agent: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The columns of the inputs and of the outputs as they stand, with "" where there is none."""
    actor = study.actors[agent]
    try:
        linked = link(study, agent)
    except MissingOptions:
        linked = None
    inputs = linked.columns if linked else ("",) * actor.input_count
    return inputs, (linked and linked.action_columns) or ("",) * len(actor.signature.outputs)


def _as_matched(study: Study, form: Form) -> Study:
    """The study with the form's columns. Only what differs, or is confirmed, becomes a choice."""
    matches, action_matches = dict(study.matches), dict(study.action_matches)
    for number, agent in enumerate(study.actors):
        own = form.under(f"agent{number}")
        inputs, outputs = _columns(study, agent)
        new_inputs, new_outputs = (
            tuple(own.values.get(f"{own.prefix}{side}{i}", old) for i, old in enumerate(columns))
            for side, columns in (("in", inputs), ("out", outputs))
        )
        for side, chosen in (("input", new_inputs), ("output", new_outputs)):
            if any(chosen) and not all(chosen):
                raise InputError(f"Choose a column for every {side} of {agent}.")
        if not any(new_inputs):
            matches.pop(agent, None)
        elif new_inputs != inputs or own.get("confirmed"):
            matches[agent] = new_inputs
        if new_outputs != outputs:
            action_matches[agent] = new_outputs if all(new_outputs) else ()
    if (matches, action_matches) == (study.matches, study.action_matches):
        return study
    return replace(study, matches=matches, action_matches=action_matches)


def _match_fields(study: Study, agent: str, form: Form) -> list[Component]:
    assert study.log is not None
    signature, (inputs, outputs) = study.actors[agent].signature, _columns(study, agent)
    offered = {name: name for name in (*inputs, *outputs, *named_columns(study.log)) if name}
    choices = [
        form.choice(f"in{i}", f"Column of {input_title(each)}", {"": "Not matched"} | offered, old)
        for i, (each, old) in enumerate(zip(signature.inputs, inputs, strict=True))
    ] + [
        form.choice(f"out{i}", f"Column of {each.name}", {"": "Not logged"} | offered, old)
        for i, (each, old) in enumerate(zip(signature.outputs, outputs, strict=True))
    ]
    if all(inputs) and (linked := link(study, agent)) and not linked.confirmed:
        answers = {"": "Not confirmed", "yes": "They are right"}
        choices.append(form.choice("confirmed", "These columns are only a proposal", answers))
    return [html.H3("Column match"), fields(*choices)]


def _study_cards(screen: Screen, study: Study, form: Form) -> list[Any]:
    if study.log is None:
        return [card(agent, _checks(study, agent)) for agent in study.actors]
    try:
        matched, problem = _as_matched(study, form), None
    except InputError as error:
        matched, problem = study, _failure(error)
    cards = []
    for number, agent in enumerate(study.actors):
        left = html.Div(
            _match_fields(study, agent, form.under(f"agent{number}")), className="stack"
        )
        checks = problem or _checks(matched, agent)
        right = screen.slot(f"agent{number}-checks", children=checks, role="status")
        cards.append(card(agent, html.Div([left, right], className="beside")))
    buses = list(study.log.voltages)
    labels = [
        form.text(f"bus{index}", f"Label of {bus}", study.bus_labels.get(bus, ""))
        for index, bus in enumerate(buses[:_MOST_BUS_FIELDS])
    ]
    left = html.Div(
        [html.H3(counted(len(buses), "bus", "buses")), fields(*labels)], className="stack"
    )
    body = html.Div([left, log_lines(study.log)], className="beside buses")
    return [*cards, card("Log", body)]
