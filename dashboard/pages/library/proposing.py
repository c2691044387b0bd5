"""How a tree becomes a candidate: extracted from an agent, or offered by the ARL agent's run."""

import json
from functools import partial
from typing import Any

from dash import html
from dash.development.base_component import Component

from core.errors import InputError
from core.learn.arl.records import origin_of
from core.learn.arl.run import CANDIDATES
from core.proof.properties import Requirement
from core.report.checklist import Checklist, limited, usual_properties
from core.report.ranges import own_range
from core.report.versions import tally
from core.report.wording import input_title
from core.study.approval import check_wording, distinct
from core.tree.build import build_tree
from core.tree.storage import tree_from_json
from core.workspace.items import LONGEST_NAME, checked_name
from core.workspace.rules import Repository, checked_comment
from dashboard.catalog import Catalog
from dashboard.checklists import saved_checklist
from dashboard.pages.lab.keeping import STARTED_FROM
from dashboard.pages.lab.parts import table
from dashboard.pages.lab.sources import chosen_actor
from dashboard.pages.lab.work import candidate_file
from dashboard.pages.library import candidates, forms
from dashboard.pages.library.candidates import Moved, Order
from dashboard.pages.library.forms import Form, action, card, fields, place, submit, top
from dashboard.pages.library.screen import Screen

_SOURCES = {
    "all": "Those of the Verify page and of the last version, and those typed",
    "typed": "Only those typed",
}


def rules_card(catalog: Catalog, key: str) -> Component:
    """For a study or an actor."""
    links = [
        place(f"Extract the rules of {agent}…", "button", extract=f"{key}:{agent}")
        for agent in catalog.study(key).actors
    ]
    rows = [
        [
            f"{each['update']:,}",
            f"{each['leaf_count']:,}",
            tally(each),
            "Yes" if each["approved"] else "No",
            action("Propose", "offer", str(each["update"])) if each["results"] else "Too large",
        ]
        for each in _offered(catalog.extras(key))
    ]
    names = ["Extracted at update", "Rules", "Properties", "Approved in the run", "As a candidate"]
    offers = [table(names, rows, "Extracted rules")] if rows else []
    return card("Rules to approve", html.Div(links, className="tools"), *offers)


def _offered(kept: dict[str, bytes]) -> list[dict[str, Any]]:
    return list(json.loads(kept[CANDIDATES])["candidates"]) if CANDIDATES in kept else []


def _set_name(catalog: Catalog, key: str, agent: str) -> str:
    title = catalog.study(key).title
    return (title if title == agent else f"{title}: {agent}")[:LONGEST_NAME]


def extract_screen(catalog: Catalog, reference: str, form: Form) -> Screen:
    key, agent, actor = chosen_actor(catalog, reference)
    signature = actor.signature
    # Not the box that Explain opens on: rules matter most outside the usual voltages.
    whole = Checklist(tuple(map(own_range, signature.inputs)), (), ())
    domain = saved_checklist(catalog, key, agent) or whole
    first, unit = signature.inputs[0].name, signature.meaning.unit or "action units"
    bounds = [
        form.text(f"bounds{index}", input_title(each), f"{low} to {high}")
        for index, (each, (low, high)) in enumerate(zip(signature.inputs, domain.box, strict=True))
    ]
    where = form.text(
        "where", "Only where (part with ;)", "; ".join(domain.conditions), f"such as {first} < 1.05"
    )
    tolerance = "share of the domain" if signature.categories else unit
    about = fields(
        form.text(
            "name", "Set of rules: a known name adds a version", _set_name(catalog, key, agent)
        ),
        form.text("within", f"Simplify to within ({tolerance})", hint="exact"),
        form.text("comment", "Comment", hint="none"),
    )
    example = f"such as {signature.outputs[0].name} <= 1.5"
    properties = fields(
        form.choice("source", "Check", _SOURCES, "all"),
        form.text("require", "Typed properties (part with ;)", hint=example),
    )
    lead = [
        html.Strong(f"Extract the rules of {agent} as a candidate."),
        " Nothing is in force until you approve it.",
    ]
    content = [
        top(lead, submit("Extract and check", "extract")),
        card("Candidate", about, className="wide"),
        card("Domain", fields(*bounds, where)),
        card("Properties", properties, className="wide"),
    ]
    return Screen(("extract", reference), content)


def extract(catalog: Catalog, reference: str, form: Form) -> Moved:
    key, agent, actor = chosen_actor(catalog, reference)
    store, name = Repository(catalog.workspace), checked_name(form.get("name"))
    box = [
        forms.range_in(input_title(each), form.get(f"bounds{index}"))
        for index, each in enumerate(actor.signature.inputs)
    ]
    within = forms.number_in("Simplify to within", form.get("within") or "0")
    asked: list[Requirement] = [*forms.parts_of(form.get("require"))]
    if form.get("source") != "typed":
        saved = saved_checklist(catalog, key, agent)
        asked += saved.properties if saved else usual_properties(actor)
        asked += store.properties(name)
    properties, where = limited(distinct(asked)), forms.parts_of(form.get("where"))
    check_wording(properties, actor.signature)
    tree = build_tree(actor, box, where, candidates.QUICK_RULES, candidates.QUICK_SECONDS)
    made = partial(candidates.extracted, actor, box, where, within)
    order = Order(
        store.basis(name),
        partial(candidates.shortened, tree, within) if tree.complete else made,
        properties,
        checked_comment(form.get("comment")),
        actor=reference,
        simplified=bool(within),
    )
    return candidates.submit(catalog.workspace, order, tree.complete, {"extract": reference})


def offer(catalog: Catalog, key: str, update: str) -> Moved:
    """A tree of the ARL agent, checked against the properties of its run and of its set.

    That is the set which the run started from, if there was one.
    """
    kept, space = catalog.extras(key), catalog.workspace
    found = next((each for each in _offered(kept) if str(each["update"]) == update), None)
    if found is None or (file := candidate_file(found["update"])) not in kept:
        raise InputError("The study holds no such tree. Choose one from its list.")
    origin = json.loads(kept.get(STARTED_FROM, b"{}"))
    names = {each.id: each.name for each in space.items("rules")}
    name = names.get(origin.get("rules")) or _set_name(catalog, key, "defender")
    basis, tree = Repository(space).basis(name), tree_from_json(kept[file])
    order = Order(
        basis,
        tree,
        limited(distinct([*(each["property"] for each in found["results"]), *basis.properties])),
        origin_of(found["update"]),
        actor=f"{key}:defender",
    )
    return candidates.submit(space, order, tree.leaf_count <= candidates.QUICK_RULES, {"item": key})
