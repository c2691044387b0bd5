"""The kinds of item in a workspace, and their entries in its index."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from core.actor.network import Actor
from core.actor.writer import actor_bytes
from core.errors import InputError
from core.log.coverage import coverage
from core.log.model import Log
from core.log.names import listed
from core.study.folder import study_fields
from core.study.model import Study
from core.workspace.logs import log_bytes
from core.workspace.storage import Entries

LONGEST_NAME = 200
LONGEST_VALUE = 100_000

Kind = Literal["actor", "log", "grid", "study", "view", "properties", "rules"]


@dataclass(frozen=True)
class Item:
    """`uses` are the ids of a study's parts, or the key of the study that this belongs to."""

    id: str
    kind: Kind
    name: str
    added: str
    summary: str
    uses: tuple[str, ...]


class InUse(InputError):
    """Deleting would take `dependents` along, and nobody has agreed to that."""

    def __init__(self, message: str, dependents: list[Item]) -> None:
        super().__init__(message)
        self.dependents = dependents


def checked_name(name: str) -> str:
    tidy = " ".join(name.split()) if isinstance(name, str) else ""
    if not 0 < len(tidy) <= LONGEST_NAME:
        raise InputError(f"Give a name of 1 to {LONGEST_NAME} characters.")
    return tidy


def checked_value(value: Any, what: str) -> Any:
    try:
        text = json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{what} must consist of JSON values: {error}.") from error
    if len(text) > LONGEST_VALUE:
        raise InputError(f"{what} may take {LONGEST_VALUE:,} characters. Save a simpler one.")
    return json.loads(text)


def new_entry(kind: Kind, name: str, summary: str, uses: Sequence[str] = ()) -> dict[str, Any]:
    added = datetime.now(UTC).isoformat(timespec="seconds")
    return {
        "kind": kind,
        "name": checked_name(name),
        "added": added,
        "summary": summary,
        "uses": list(uses),
    }


def actor_part(actor: Actor, name: str) -> tuple[dict[str, Any], bytes, str]:
    summary = f"{actor.shape}, on {listed(each.name for each in actor.signature.inputs)}"
    return new_entry("actor", name, summary), actor_bytes(actor), "onnx"


def log_part(log: Log, name: str) -> tuple[dict[str, Any], bytes, str]:
    return new_entry("log", name, coverage(log).sentence), log_bytes(log), "parquet"


def study_entry(
    study: Study, agents: Any = None, log: str | None = None, grid: str | None = None
) -> dict[str, Any]:
    agents, fields = dict(agents or {}), study_fields(study)
    uses = [part for part in (*agents.values(), log, grid) if part]
    entry = new_entry("study", fields.pop("title"), listed(agents), uses)
    return entry | {"agents": agents, "log": log, "grid": grid, "fields": fields}


def entry_of(entries: Entries, id: str, *kinds: str) -> dict[str, Any]:
    entry = entries.get(id) if isinstance(id, str) else None
    if entry is None or (kinds and entry["kind"] not in kinds):
        kind = kinds[0] if kinds else "item"
        raise InputError(f"The workspace has no such {kind}. It may have been deleted.")
    return entry


def item_of(entries: Entries, id: str) -> Item:
    entry = entry_of(entries, id)
    return Item(
        id, entry["kind"], entry["name"], entry["added"], entry["summary"], tuple(entry["uses"])
    )


def dependents_of(entries: Entries, id: str) -> list[Item]:
    entry_of(entries, id)
    direct = {key for key, entry in entries.items() if id in entry["uses"]}
    return [
        item_of(entries, key)
        for key, entry in entries.items()
        if key in direct or direct.intersection(entry["uses"])
    ]
