"""One version of a set of rules: its review, the operator's decision, and the set's history."""

from dataclasses import replace
from functools import partial
from typing import Any

from dash import html
from dash.development.base_component import Component
from flask import Response, abort
from werkzeug.utils import secure_filename

from core.errors import InputError
from core.report import versions, wording
from core.report.exports import FORMATS
from core.report.versions import Version
from core.tree.model import Tree
from core.tree.override import override
from core.workspace import Workspace
from core.workspace.rules import Repository
from dashboard import downloads
from dashboard.catalog import Catalog
from dashboard.pages.lab.parts import table
from dashboard.pages.lab.sources import actor_choices, chosen_actor, version_tree
from dashboard.pages.library import candidates
from dashboard.pages.library.candidates import Moved, Order
from dashboard.pages.library.forms import Form, action, card, fields, place, top
from dashboard.pages.library.probing import probes, results_table
from dashboard.pages.library.screen import Screen

Place = dict[str, str]


def _chosen(space: Workspace, at: Place) -> tuple[str, Version]:
    """The set's name, and the version in the address: by default the one in force, or the last."""
    name = space.item(at.get("rules", "")).name
    found = Repository(space).versions(name)
    if "version" not in at:
        return name, next((each for each in found if each["state"] == "approved"), found[-1])
    for each in found:
        if str(each["number"]) == at["version"]:
            return name, each
    raise InputError(f"{name} has no such version. Choose from 1 to {len(found)}.")


def decide(space: Workspace, at: Place, do: str, shown: str, form: Form) -> Moved:
    """`shown` is the version that the button was drawn for, whatever is in force by now."""
    at, store, comment = at | {"version": shown}, Repository(space), form.get("comment")
    name, version = _chosen(space, at)
    number = version["number"]
    if do in ("override", "review"):
        tree = version_tree(space.folder, at["rules"], number)
        order = Order(store.basis(name), tree, number=number, actor=at.get("actor", ""))
        if do == "override":
            count = 1 if tree.signature.categories else len(tree.signature.outputs)
            rule = form.get("when"), [form.get(f"then{index}") for index in range(count)]
            order = replace(order, tree=partial(override, tree, *rule), number=None)
        return candidates.submit(space, order, tree.leaf_count <= candidates.QUICK_RULES, at)
    if do == "rename":
        store.rename(name, form.get("name"))
        return Moved(at, "Renamed. Its versions and its approval are as they were.")
    if do == "approve":
        version = store.approve(name, number, comment, form.get("despite") == "yes")
    else:
        version = (store.reject if do == "reject" else store.restore)(name, number, comment)
    return Moved(at, f"Saved. Version {number} is now: {version['state']}.")


def version_screen(catalog: Catalog, at: Place, form: Form) -> Screen:
    space, id = catalog.workspace, at["rules"]
    name, version = _chosen(space, at)
    number, review = version["number"], version["review"]
    tree = version_tree(space.folder, id, number)
    approved = version_tree(space.folder, id, review["against"]) if review["against"] else None
    lead = [
        html.Strong(f"Version {number} of “{name}” {versions.STATES[version['state']]}."),
        f" {versions.makeup(version, tree)} Properties: {versions.tally(review)}.",
    ]
    change = [html.P(versions.change_sentence(review, approved))]
    change += [html.P(note, className="caution") for note in review["notes"]]
    screen = Screen((id, number, space.revision(id)))
    left = [
        _decision(version, form),
        card("Difference from the rules in force at its review", *change),
        _properties(review, tree),
        probes(screen, catalog, f"{id}@{number}", form),
        _rules(tree),
    ]
    renaming = [form.text("name", "Name", name), action("Rename", "rename", str(number))]
    right = [
        _binding(screen, catalog, name, version, tree, at, form),
        _override(number, tree, form),
        _history(Repository(space).versions(name), number, at),
        _downloads(id, number),
        card("Name of the set", html.Div(renaming, className="tools")),
    ]
    columns = [html.Div(each, className="stack") for each in (left, right)]
    screen.content = [top(lead), html.Div(columns, className="beside version")]
    return screen


def _decision(version: Version, form: Form) -> Component:
    shown, state, notes = str(version["number"]), version["state"], []
    asked = [form.text("comment", "Comment", hint="why you decide so")]
    if version["stale"]:
        notes = [html.P("The rules in force have changed since its review.", className="asks")]
        tools = [action("Review again", "review", shown, True), action("Reject", "reject", shown)]
    elif state == "candidate":
        tools = [action("Approve", "approve", shown, True), action("Reject", "reject", shown)]
        if version["review"]["verdict"] in ("violated", "unknown"):
            answers = {"": "Do not approve", "yes": "Approve despite that"}
            asked.append(form.choice("despite", "A property is not proven", answers))
    elif state == "approved":
        tools = [action("Reject, leaving none in force", "reject", shown)]
    else:
        label = "Restore as a candidate" if state == "rejected" else "Restore into force"
        tools = [action(label, "restore", shown, True)]
    events = [
        html.Li(f"{versions.when(each['time'])}, {each['what']}. {each['comment']}")
        for each in version["events"]
    ]
    return card("Decision", *notes, html.Div(asked + tools, className="tools"), html.Ul(events))


def _properties(review: dict[str, Any], tree: Tree) -> Component:
    if not review["results"]:
        return card("Properties", html.P("No property was checked."))
    return card("Properties", results_table(review["results"], tree))


def _rules(tree: Tree) -> Component:
    own = [html.P(line, className="asks") for line in versions.own_rules(tree, "Your rule")]
    rows = [
        [[*map(html.Div, conditions)], [*map(html.Div, actions)], share]
        for conditions, actions, share in versions.rule_rows(tree)
    ]
    body = [
        *(own or [html.P(wording.summary(tree))]),
        table(["Where", "Action", "Share"], rows, "Rules"),
    ]
    if len(rows) < tree.leaf_count:
        rest = f"The {len(rows)} largest of {tree.leaf_count:,} rules. The rule table has them all."
        body.append(html.P(rest, className="small"))
    return card("Rules", *body)


def _binding(
    screen: Screen, catalog: Catalog, name: str, version: Version, tree: Tree, at: Place, form: Form
) -> Component:
    facts = [("Actor (SHA-256)", version["actor"]), *wording.meaning_facts(tree.signature.meaning)]
    rows = [
        html.Div([html.Dt(what), html.Dd(text)])
        for what, text in facts + wording.domain_facts(tree)
    ]
    if version["state"] != "approved":
        return card("What an approval of it binds", html.Dl(rows))
    choices = {"": "Choose an actor…"} | actor_choices(catalog)
    reference = form.get("actor", at.get("actor", ""))
    answer = html.P("Choose the actor that is to run.", className="small")
    if reference:
        try:
            _, agent, actor = chosen_actor(catalog, reference)
            choices.setdefault(reference, _set_apart(catalog, reference, agent))
            store, domain = Repository(catalog.workspace), tree.domain
            answer = _standing(store.standing(name, actor, domain.box, domain.conditions))
        except InputError as error:
            answer = html.P(str(error), className="fails")
    return card(
        "What the approval binds",
        html.Dl(rows),
        form.choice("actor", "Does it still apply to", choices, reference),
        screen.slot("rules-standing", children=answer, role="status"),
    )


def _set_apart(catalog: Catalog, reference: str, agent: str) -> str:
    return f"{agent} of {catalog.study(reference.partition(':')[0]).title}"


def _standing(found: dict[str, Any]) -> Any:
    if not found["applies"]:
        lines: list[Any] = [html.Strong("It does not apply. "), " ".join(found["reasons"])]
        return html.P(lines, className="fails")
    own = " It is of these rules, from which the actor itself differs." * (found["kind"] != "exact")
    return html.P([html.Strong("It applies"), f" on the domain above.{own}"], className="done")


def _override(number: int, tree: Tree, form: Form) -> Component:
    signature = tree.signature
    verb = {"setpoint": "inject ", "step": "raise "}.get(signature.meaning.mode or "", "")
    example = f"such as {verb * bool(signature.meaning.sign)}1.5"
    if signature.categories:
        thens = [form.text("then0", "Then", hint="the name of a choice")]
    else:
        thens = [
            form.text(f"then{index}", f"Then, for {each.name}", hint=example)
            for index, each in enumerate(signature.outputs)
        ]
    region = form.text("when", "Where", hint=f"such as {signature.inputs[0].name} < 0.95")
    button = action("Make a new candidate", "override", str(number))
    return card("Override a region", fields(region, *thens), html.Div(button))


def _history(found: list[Version], shown: int, at: Place) -> Component:
    rows = [
        [
            html.Strong(f"Version {shown}")
            if each["number"] == shown
            else place(f"Version {each['number']}", **at | {"version": str(each["number"])}),
            versions.when(each["time"]),
            versions.KINDS[each["kind"]],
            each["state"],
        ]
        for each in reversed(found)
    ]
    return card("History", table(["Version", "Proposed", "Kind", "State"], rows, "History"))


def _downloads(id: str, number: int) -> Component:
    links = [
        html.A(each.title, href=f"/library/rules/{id}/{number}/{suffix[1:]}", download="")
        for suffix, each in FORMATS.items()
    ]
    return card(f"Download version {number}", html.Div(links, className="tools links downloads"))


def download(space: Workspace, id: str, number: int, suffix: str) -> Response:
    if f".{suffix}" not in FORMATS:
        abort(404)

    def prepare() -> downloads.Prepared:
        name, version = _chosen(space, {"rules": id, "version": str(number)})
        filename = secure_filename(f"{name}-version-{number}-{version['kind']}.{suffix}")
        return downloads.tree_file(filename, version_tree(space.folder, id, number), f".{suffix}")

    return downloads.answered(prepare, "the Library's links, or voltleaf rules export")
