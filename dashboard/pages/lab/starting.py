"""The Lab's buttons that start a job, and the fields that the other runs add to the scenario."""

from functools import partial
from typing import Any

from dash import html
from dash.development.base_component import Component

from core.errors import InputError
from core.grid.files import packed
from core.grid.scenario import Scenario
from core.learn import evolve
from core.learn.arl import Settings
from core.learn.arl.records import MOST_LOAD_ERROR
from core.learn.distill import check_count
from core.learn.sweep import read_seeds
from core.learn.train import learners
from core.report.view import read_number
from core.study.basis import Basis
from core.workspace.rules import Repository
from dashboard.catalog import Catalog
from dashboard.jobs.queue import Jobs
from dashboard.pages.lab import keeping, parts, sources, work

BUTTONS = ("lab-run", "lab-run-sweep", "lab-run-arl", "lab-run-search")
# Each field's label and first value, by its name in the address.
FIELDS = {
    "seeds": ("Seeds", "1-5"),
    "rules": ("First rules", ""),
    "error": ("World model's load error (%)", 0),
    "generations": ("Generations", evolve.GENERATIONS),
    "population": ("Networks in each", evolve.POPULATION),
    "updates": ("Updates per network", evolve.UPDATES),
}
_MOST = {"generations": 20, "population": 20, "updates": 200_000}


def sections(catalog: Catalog, asked: dict[str, str]) -> list[Component]:
    def field(name: str) -> Component:
        (label, first), id, value = FIELDS[name], f"lab-{name}", asked.get(name, "")
        if name != "rules":
            return parts.labelled(label, parts.text_field(id, value, str(first)))
        choices = {"": "A built-in controller"} | sources.approved_sets(catalog)
        choices.setdefault(value, "A set with no approved version")
        return parts.labelled(label, parts.choice(id, choices, value))

    def section(title: str, about: str, names: list[str], button: Component) -> Component:
        body = [html.P(about, className="small"), *map(field, names)]
        return html.Details(
            [html.Summary(title), html.Div([*body, html.Div(button, className="actions")])],
            className="experiment",
            open=any(map(asked.get, names)),
        )

    return [
        section(
            "Sweep by seeds",
            "Trains the scenario below once for each seed, and compares the results.",
            ["seeds"],
            html.Button("Start the sweep", id="lab-run-sweep"),
        ),
        section(
            "Self-explaining agent",
            "The defender below learns, while checked rules act wherever they look safer.",
            ["rules", "error"],
            html.Button("Start the agent", id="lab-run-arl"),
        ),
        section(
            "Architecture search",
            "Tries widths and depths for the learner below, for a high reward and few rules.",
            list(_MOST),
            html.Button("Start the search", id="lab-run-search"),
        ),
    ]


def start(
    jobs: Jobs, catalog: Catalog, button: str, scenario: Scenario, typed: dict[str, str | None]
) -> str:
    """Start the job of one of the BUTTONS. `typed` holds the FIELDS."""
    texts = {name: (typed.get(name) or "").strip() or str(FIELDS[name][1]) for name in FIELDS}
    folder = catalog.workspace.folder
    keep = partial(keeping.keep_run, folder)

    def value(name: str) -> float:
        try:
            return read_number(texts[name])
        except InputError as error:
            raise InputError(f"{FIELDS[name][0]}: {error}") from error

    if button == "lab-run":
        return jobs.start(work.run_scenario, packed(scenario), keep=keep)
    if button == "lab-run-arl":
        if abs(share := value("error") / 100) > MOST_LOAD_ERROR:
            raise InputError(f"The load error may be up to {100 * MOST_LOAD_ERROR:g} %.")
        scenario = scenario.changed(defender={"controller": "learner", "file": None})
        if basis := _approved(catalog, texts["rules"]):
            keep = partial(keeping.keep_agent, folder, basis)
        settings = Settings(load_error=share, behind=basis)
        return jobs.start(work.run_agent, packed(scenario), settings, keep=keep)
    if not learners(scenario):
        raise InputError("This needs a side whose controller is Learner.")
    if button == "lab-run-sweep":
        keep = partial(keeping.keep_sweep, folder)
        return jobs.start(work.run_sweep, packed(scenario), read_seeds(texts["seeds"]), keep=keep)
    budget: dict[str, Any] = {n: int(v) if (v := value(n)) % 1 == 0 else v for n in _MOST}
    for name, count in budget.items():
        check_count(FIELDS[name][0], count, 1, _MOST[name])
    return jobs.start(work.run_search, packed(scenario), budget)


def _approved(catalog: Catalog, id: str) -> Basis | None:
    if not id:
        return None
    basis = Repository(catalog.workspace).basis(catalog.workspace.item(id).name)
    if basis.tree is None:
        raise InputError(f"No version of {basis.name} is approved. Approve one in the Library.")
    return basis
