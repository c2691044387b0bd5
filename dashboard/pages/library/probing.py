"""Questions to one version of a set of rules. The answers are shown, and not recorded."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from dash import html
from dash.development.base_component import Component

from core.actor.network import Actor
from core.errors import InputError
from core.proof.compare import compare
from core.report import versions
from core.report.checklist import limited
from core.study.approval import distinct, review
from core.tree.model import Tree
from dashboard.catalog import Catalog
from dashboard.pages.lab import sources
from dashboard.pages.lab.parts import table
from dashboard.pages.library.forms import Form, card, parts_of
from dashboard.pages.library.screen import Screen

_SECONDS = 3.0
_LONGER = f"This page gives a proof {_SECONDS:g} s. For more, download the JSON and use voltleaf"


def results_table(results: list[dict[str, Any]], tree: Tree) -> Component:
    rows = []
    for each in results:
        text = [html.Div(each["sentence"])]
        if each["reason"]:
            text.append(html.Div(each["reason"], className="caution"))
        if point := each["counterexample"]:
            example = f"Counterexample: {versions.point_text(tree, point)}"
            text.append(html.Div(example, className="small"))
        rows.append([html.Strong(each["verdict"].title(), className=each["verdict"]), text])
    return table(["Result", "What is required"], rows, "Properties")


def probes(screen: Screen, catalog: Catalog, reference: str, form: Form) -> Component:
    tree = sources.chosen_policy(catalog, reference)
    assert isinstance(tree, Tree)
    others = {
        key: name for key, name in sources.policy_choices(catalog).items() if key != reference
    }

    def answer(name: str, find: Callable[[str], list[Component]]) -> Component:
        try:
            found = find(text) if (text := form.get(name)) else []
        except InputError as error:
            found = [html.P(str(error), className="fails")]
        return screen.slot(f"rules-{name}", children=found, className="stack", role="status")

    def compared(other: str) -> list[Component]:
        if other not in others:
            raise InputError("That is no longer in the Library. Choose another.")
        return _compared(tree, sources.chosen_policy(catalog, other), others[other])

    example = f"such as {tree.signature.outputs[0].name} <= 1.5"
    links = [
        html.A("Simulate it as the defender", href=f"/lab?simulate={reference}"),
        html.A("Go on training it as the defender", href=f"/lab?train={reference}"),
    ]
    return card(
        "Try this version",
        form.text("check", "Check a property (part with ;)", hint=example),
        answer("check", lambda text: _checked(tree, text)),
        form.choice("versus", "Compare with", {"": "Choose rules or an actor…"} | others),
        answer("versus", compared),
        html.Div(links, className="tools links"),
    )


@lru_cache(maxsize=16)
def _checked(tree: Tree, text: str) -> list[Component]:
    results = review(tree, None, limited(distinct(parts_of(text))), _SECONDS)["results"]
    is_open = any(each["verdict"] == "unknown" for each in results)
    return [results_table(results, tree), *[html.P(f"{_LONGER} check.")] * is_open]


@lru_cache(maxsize=16)
def _compared(tree: Tree, other: Actor | Tree, name: str) -> list[Component]:
    if isinstance(other, Tree):
        found, first = review(tree, other, (), _SECONDS), other
    else:
        change = compare(tree, other, tree.domain.box, (), _SECONDS)
        found, first = {"difference": change.to_dict(), "notes": change.notes}, tree
    lines: list[Component] = [html.P(versions.change_sentence(found, first, name))]
    lines += [html.P(note, className="caution") for note in found["notes"]]
    is_loose = found["difference"] and not found["difference"]["tight"]
    return lines + [html.P(f"{_LONGER} compare.")] * bool(is_loose)
