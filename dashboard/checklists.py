"""Where an agent's list of properties is saved. The pages and the release gate read the same."""

from core.report.checklist import Checklist
from dashboard.catalog import OPENED, Catalog


def _of_actor(catalog: Catalog, key: str, agent: str) -> tuple[str, str]:
    """Files from the command line have no lasting key, so their list goes with the actor."""
    return f"actor-{catalog.study(key).actors[agent].digest}", ""


def saved_checklist(catalog: Catalog, key: str, agent: str) -> Checklist | None:
    for place, name in ((key, agent), _of_actor(catalog, key, agent)):
        if fields := (catalog.workspace.properties(place) or {}).get(name):
            return Checklist.from_dict(fields)
    return None


def save_checklist(catalog: Catalog, key: str, agent: str, checklist: Checklist) -> None:
    place, name = _of_actor(catalog, key, agent) if key == OPENED else (key, agent)
    others = catalog.workspace.properties(place) or {}
    catalog.workspace.save_properties(place, others | {name: checklist.to_dict()})
