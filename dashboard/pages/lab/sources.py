"""What the Lab and the Closed loop page can choose from. The browser holds only keys."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock

from core.actor.network import Actor
from core.actor.writer import actor_bytes
from core.errors import InputError
from core.grid.files import SCENARIO, Shelf
from core.grid.form import Form, form_of
from core.grid.model import Grid
from core.grid.one_line import OneLine, one_line
from core.grid.scenario import Scenario, bundled_scenarios, load_scenario
from core.study.model import Study
from core.tree.model import Tree
from core.tree.storage import tree_to_json
from core.workspace import Item, Workspace
from core.workspace.items import Kind
from core.workspace.rules import Repository
from dashboard.catalog import OPENED, Catalog, bundled_titles
from dashboard.pages.lab.keeping import SWEEP

# A grid's power flow keeps state, so the server's threads take turns with it.
GRID_LOCK = Lock()


def shelf(catalog: Catalog) -> Shelf:
    return Shelf(catalog.workspace.folder / "uploads")


def _items(catalog: Catalog, kind: Kind) -> list[Item]:
    with suppress(InputError):  # the Library page says what is wrong with the workspace
        return catalog.workspace.items(kind)
    return []


def runs(catalog: Catalog) -> dict[str, str]:
    """The titles of the studies that came from a scenario, by key."""
    stored = {
        item.id: f"{item.name} ({item.added[:16].replace('T', ' ')} UTC)"
        for item in _items(catalog, "study")
        if SCENARIO in _marks(catalog, item.id)
    }
    return bundled_titles() | stored


@lru_cache(maxsize=1024)
def _marks(catalog: Catalog, id: str) -> dict[str, bytes]:
    """The small files that say where a stored study came from. They never change."""
    return {name: data for name, data in catalog.extras(id).items() if name in (SCENARIO, SWEEP)}


def sweep_studies(catalog: Catalog, sweep: str) -> dict[int, str]:
    """The ids of a sweep's studies that are still kept, by their row in its table."""
    marks = {item.id: _marks(catalog, item.id).get(SWEEP) for item in _items(catalog, "study")}
    found = {id: json.loads(mark) for id, mark in marks.items() if mark}
    return {each["own"]: id for id, each in found.items() if each["id"] == sweep}


def study_of(catalog: Catalog, key: str) -> Study:
    """The catalog keeps studies in memory, but only those with an actor."""
    is_bare = key not in catalog.titles() and key in {i.id for i in _items(catalog, "study")}
    return catalog.workspace.study(key) if is_bare else catalog.study(key)


def kept_files(catalog: Catalog, key: str) -> dict[str, bytes]:
    if SCENARIO not in (kept := catalog.extras(key)):
        raise InputError("This study has no scenario. Choose one that was trained or simulated.")
    return kept


def starting_form(catalog: Catalog, key: str) -> Form:
    return form_of(shelf(catalog).references(kept_files(catalog, key)))


@lru_cache(maxsize=3)
def grid_of(catalog: Catalog, key: str) -> Grid:
    """Loads pandapower. Hold GRID_LOCK while using it."""
    return Grid(shelf(catalog).unpacked(kept_files(catalog, key)))


def actor_choices(catalog: Catalog) -> dict[str, str]:
    """Names by reference: a study's key and an agent parted by a colon, or a stored actor's id."""
    choices = {f"{item.id}:": item.name for item in _items(catalog, "actor")}
    if catalog.opened is not None:
        choices |= {f"{OPENED}:{agent}": f"{agent} (opened)" for agent in catalog.opened.actors}
    for key in bundled_scenarios():
        scenario = load_scenario(key)
        for role in ("defender", "attacker"):
            if scenario.side(role).controller != "none":
                choices[f"{key}:{role}"] = f"{role} of {key}"
    return choices


def chosen_actor(catalog: Catalog, reference: str) -> tuple[str, str, Actor]:
    """The key of its study, its agent's name there, and the actor."""
    key, _, agent = reference.partition(":")
    actors = catalog.study(key).actors
    agent = agent or next(iter(actors))
    if agent not in actors:
        raise InputError(f"That study has no {agent[:40]}. Choose another actor.")
    return key, agent, actors[agent]


def approved_sets(catalog: Catalog) -> dict[str, str]:
    """The sets of rules that have a version in force, by id."""
    sets = Repository(catalog.workspace).sets() if _items(catalog, "rules") else []
    return {e["id"]: f"{e['name']}, version {e['in_force']}" for e in sets if e["in_force"]}


def policy_choices(catalog: Catalog) -> dict[str, str]:
    """Each version of rules, as its set's id and its number parted by @; then the actors."""
    versions = {
        f"{item.id}@{each['number']}": f"{item.name}, version {each['number']} ({each['state']})"
        for item in _items(catalog, "rules")
        for each in reversed(Repository(catalog.workspace).versions(item.name))
    }
    return versions | actor_choices(catalog)


@lru_cache(maxsize=8)
def version_tree(folder: Path, id: str, number: int) -> Tree:
    """A version's tree never changes."""
    space = Workspace(folder)
    return Repository(space).tree(space.item(id).name, number)


def chosen_policy(catalog: Catalog, reference: str) -> Actor | Tree:
    """`reference` is one of the `policy_choices`."""
    if ":" in reference:
        return chosen_actor(catalog, reference)[2]
    id, _, number = reference.partition("@")
    return version_tree(catalog.workspace.folder, id, int(number))


def file_choices(catalog: Catalog, holds: str) -> dict[str, str]:
    if holds == "grid":
        return {f"{item.id}:": item.name for item in _items(catalog, "grid")}
    return policy_choices(catalog) if holds == "policy" else {}


def path_of(catalog: Catalog, reference: str) -> Path:
    """An upload, or a Library grid, actor or version of rules, as a file on the shelf."""
    files = shelf(catalog)
    if reference in (grids := file_choices(catalog, "grid")):
        data = catalog.workspace.contents(reference.rstrip(":"), "grid")
        reference = files.put(f"{grids[reference][:50]}.json", data)
    elif reference in (names := policy_choices(catalog)):
        if isinstance(policy := chosen_policy(catalog, reference), Tree):
            id, _, number = reference.partition("@")
            name = f"{catalog.workspace.item(id).name[:35]} version {number}.json"
            reference = files.put(name.replace("/", " ").replace("\\", " "), tree_to_json(policy))
        else:
            reference = files.put(f"{names[reference][:50]}.onnx", actor_bytes(policy))
    return files.path(reference)


def one_line_of(catalog: Catalog, scenario: Scenario) -> OneLine:
    """Without pandapower: a built-in grid is taken from a bundled study that ran on it."""
    if scenario.grid.file is not None:
        return one_line(scenario.grid.file.read_text("utf-8-sig", errors="replace"))
    key = next(k for k in bundled_titles() if load_scenario(k).grid.name == scenario.grid.name)
    return one_line(catalog.study(key).grid_json or "")
