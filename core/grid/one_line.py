"""A grid's buses and branches, placed for a one-line diagram. pandapower is not loaded."""

import json
from collections import defaultdict, deque
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from core.arrays import Floats
from core.errors import InputError
from core.grid.scenario import ROLES

Table = dict[int, dict[str, Any]]

# A table of branches, the columns of two ends, and the letter by which a switch refers to it.
_BRANCHES = (
    ("line", "from_bus", "to_bus", "l"),
    ("impedance", "from_bus", "to_bus", ""),
    ("dcline", "from_bus", "to_bus", ""),
    ("trafo", "hv_bus", "lv_bus", "t"),
    ("trafo3w", "hv_bus", "mv_bus", "t3"),
    ("trafo3w", "hv_bus", "lv_bus", "t3"),
)


class Branch(NamedTuple):
    first: int
    second: int
    transformer: bool
    closed: bool


@dataclass(frozen=True, eq=False)
class OneLine:
    """Buses are indices of the bus table. `generators` gives static generators' buses by name."""

    names: dict[int, str]
    places: dict[int, Floats]
    branches: tuple[Branch, ...]
    slacks: tuple[int, ...]
    generators: dict[str, list[int]]
    loads: tuple[str, ...]

    @property
    def elements(self) -> list[str]:
        """The names that a profile can match; an unnamed element's is empty."""
        return [*self.loads, *(name for name in self.generators if name not in ROLES)]


@lru_cache(maxsize=8)
def one_line(grid_json: str) -> OneLine:
    """At the grid's own coordinates if every bus has them, and else as a tree from the slack."""
    try:
        stored = json.loads(grid_json)["_object"]
        if not (buses := _table(stored, "bus")):
            raise ValueError("no buses")
        branches = tuple(b for b in _branches(stored) if b.first in buses and b.second in buses)
        slacks = tuple(row["bus"] for row in _table(stored, "ext_grid").values())
        generators = defaultdict(list)
        for row in _table(stored, "sgen").values():
            generators[str(row["name"] or "")].append(row["bus"])
        loads = tuple(str(row["name"] or "") for row in _table(stored, "load").values())
        places = _coordinates(buses, _table(stored, "bus_geodata"))
        places = places or _as_tree([*(b for b in slacks if b in buses), *buses], branches)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            "This is not a pandapower grid. Save the grid with pandapower.to_json."
        ) from error
    names = {bus: str(row.get("name") or "") for bus, row in buses.items()}
    return OneLine(names, places, branches, slacks, dict(generators), loads)


def _table(stored: dict[str, Any], name: str) -> Table:
    if name not in stored:
        return {}
    split = json.loads(stored[name]["_object"])
    rows = (dict(zip(split["columns"], row, strict=True)) for row in split["data"])
    return dict(zip(split["index"], rows, strict=True))


def _branches(stored: dict[str, Any]) -> list[Branch]:
    switches = _table(stored, "switch").values()
    opened = {(s["et"], s["element"], s["bus"]) for s in switches if not s["closed"]}
    found = [Branch(s["bus"], s["element"], False, s["closed"]) for s in switches if s["et"] == "b"]
    for name, first, second, letter in _BRANCHES:
        for index, row in _table(stored, name).items():
            cut = any((letter, index, row[end]) in opened for end in (first, second))
            closed = bool(row["in_service"]) and not cut
            found.append(Branch(row[first], row[second], name.startswith("trafo"), closed))
    return found


def _coordinates(buses: Table, geodata: Table) -> dict[int, Floats]:
    """pandapower 3 keeps GeoJSON in the bus table, and earlier versions a table of their own."""
    places = {bus: np.array([row["x"], row["y"]], float) for bus, row in geodata.items()}
    for bus, row in buses.items():
        if row.get("geo"):
            places[bus] = np.array(json.loads(row["geo"])["coordinates"][:2], float)
    known = {bus: places[bus] for bus in buses if np.isfinite(places.get(bus, np.nan)).all()}
    apart = len({tuple(place) for place in known.values()}) > 1
    return known if len(known) == len(buses) and apart else {}


def _as_tree(roots: list[int], branches: tuple[Branch, ...]) -> dict[int, Floats]:
    """Left to right by distance from the slack; each further branch gets a row of its own."""
    neighbours, children = defaultdict(list), defaultdict(list)
    for branch in branches:
        if branch.closed:
            neighbours[branch.first].append(branch.second)
            neighbours[branch.second].append(branch.first)
    depths: dict[int, int] = {}
    places, row = {}, 0
    for root in roots:
        if root in depths:
            continue
        depths[root], queue = 0, deque([root])
        while queue:
            bus = queue.popleft()
            for other in neighbours[bus]:
                if other not in depths:
                    depths[other] = depths[bus] + 1
                    children[bus].append(other)
                    queue.append(other)
        stack = [root]
        while stack:
            bus = stack.pop()
            places[bus] = np.array([depths[bus], row], float)
            stack += reversed(children[bus])
            row -= not children[bus]
    return places
