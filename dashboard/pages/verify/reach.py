"""What a study's grid can show to its agents. It takes power flows, so the page does not wait."""

from threading import Lock
from typing import TYPE_CHECKING
from urllib.parse import urlencode
from weakref import WeakKeyDictionary

from core.errors import InputError
from core.report.unlogged import sensor_reach
from core.study.model import Study
from dashboard.catalog import Catalog
from dashboard.proving import State

if TYPE_CHECKING:
    from core.grid.loop.reach import Reach

PATH = "/verify/reach"
_KNOWN: "WeakKeyDictionary[Study, dict[str, Reach]]" = WeakKeyDictionary()
_WORKING: "WeakKeyDictionary[Study, Lock]" = WeakKeyDictionary()


def address(key: str) -> str:
    return f"{PATH}?{urlencode({'study': key})}"


def known(state: State) -> "dict[str, Reach] | None":
    """None until it has been worked out; empty for a study without a grid."""
    return {} if state.study.grid_json is None else _KNOWN.get(state.study)


def work_out(catalog: Catalog, key: str) -> None:
    study = catalog.study(key)
    with _WORKING.setdefault(study, Lock()):
        if study not in _KNOWN:
            _KNOWN[study] = _reach(catalog, key)


def _reach(catalog: Catalog, key: str) -> "dict[str, Reach]":
    from core.grid.files import SCENARIO, Shelf

    kept = catalog.extras(key)
    if SCENARIO not in kept:
        return {}
    try:
        return sensor_reach(Shelf(catalog.workspace.folder / "uploads").unpacked(kept))
    except InputError:
        return {}
