"""What the Lab and the Closed loop page can choose from. The browser holds only keys."""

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
from core.workspace import Item
from core.workspace.items import Kind
from dashboard.catalog import OPENED, Catalog, bundled_titles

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
        if _has_scenario(catalog, item.id)
    }
    return bundled_titles() | stored


@lru_cache(maxsize=1024)
def _has_scenario(catalog: Catalog, id: str) -> bool:
    return SCENARIO in catalog.extras(id)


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


def file_choices(catalog: Catalog, holds: str) -> dict[str, str]:
    if holds == "grid":
        return {f"{item.id}:": item.name for item in _items(catalog, "grid")}
    return actor_choices(catalog) if holds == "actor" else {}


def path_of(catalog: Catalog, reference: str) -> Path:
    """An upload, a Library grid or an actor, as a file on the shelf."""
    files = shelf(catalog)
    if reference in (grids := file_choices(catalog, "grid")):
        data = catalog.workspace.contents(reference.rstrip(":"), "grid")
        reference = files.put(f"{grids[reference][:50]}.json", data)
    elif reference in (actors := actor_choices(catalog)):
        data = actor_bytes(chosen_actor(catalog, reference)[2])
        reference = files.put(f"{actors[reference][:50]}.onnx", data)
    return files.path(reference)


def one_line_of(catalog: Catalog, scenario: Scenario) -> OneLine:
    """Without pandapower: a built-in grid is taken from a bundled study that ran on it."""
    if scenario.grid.file is not None:
        return one_line(scenario.grid.file.read_text("utf-8-sig", errors="replace"))
    key = next(k for k in bundled_titles() if load_scenario(k).grid.name == scenario.grid.name)
    return one_line(catalog.study(key).grid_json or "")
