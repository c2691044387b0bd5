"""The items of a workspace, and what users do with them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from platformdirs import user_data_path

from core.actor.load import read_actor
from core.actor.network import Actor
from core.actor.signature import Signature
from core.errors import InputError
from core.log.model import Log
from core.log.names import listed
from core.study.folder import MANIFEST, study_of
from core.study.linking import link, with_input_names
from core.study.model import Study
from core.study.opening import open_files
from core.workspace.extras import checked_extras, folder_extras
from core.workspace.items import (
    LONGEST_NAME,
    InUse,
    Item,
    Kind,
    actor_part,
    checked_name,
    checked_value,
    dependents_of,
    entry_of,
    item_of,
    log_part,
    new_entry,
    study_entry,
)
from core.workspace.logs import log_from_bytes
from core.workspace.storage import Entries, Storage


class Workspace:
    """Holds no state but its folder, so threads and processes can share one.

    The folder is made on the first change. Files are copied in, and the originals never touched.
    """

    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = user_data_path("voltleaf", False) if folder is None else Path(folder)
        self._storage = Storage(self.folder)
        self._storage.entries()  # refuses a newer or damaged workspace at once

    def items(self, kind: Kind | None = None) -> list[Item]:
        """Oldest first."""
        entries = self._storage.entries()
        return [item_of(entries, id) for id in entries if kind in (None, entries[id]["kind"])]

    def explainable(self, paired: bool = False) -> list[Item]:
        """The studies that have an actor, and the actors in none; with `paired`, all actors."""
        items = self.items()
        actors = {item.id for item in items if item.kind == "actor"}
        studies = [i for i in items if i.kind == "study" and actors.intersection(i.uses)]
        if not paired:
            actors = actors.difference(*(study.uses for study in studies))
        return studies + [item for item in items if item.id in actors]

    def item(self, id: str) -> Item:
        return item_of(self._storage.entries(), id)

    def revision(self, id: str) -> str:
        """A token that changes when the item or a part of it does. It reads only the index."""
        entries = self._storage.entries()
        parts = [entries.get(used) for used in entry_of(entries, id)["uses"]]
        return hashlib.sha256(json.dumps([entries[id], parts]).encode()).hexdigest()[:32]

    def actor(self, id: str) -> Actor:
        return read_actor(self.contents(id, "actor"), "actor.onnx")

    def log(self, id: str) -> Log:
        return log_from_bytes(self.contents(id, "log"))

    def study(self, id: str) -> Study:
        """A study; for the id of an actor or a log, a study of that alone."""
        with self._storage.locked() as entries:
            entry = entry_of(entries, id, "study", "actor", "log")
            if entry["kind"] != "study":
                alone = {"agents": {entry["name"]: id}} if entry["kind"] == "actor" else {"log": id}
                entry = study_entry(Study(entry["name"], {}), **alone)
            data = {part: self._storage.get(entries[part]["file"]) for part in entry["uses"]}
        return with_input_names(
            study_of(
                entry["fields"] | {"title": entry["name"]},
                actors={a: read_actor(data[part], a) for a, part in entry["agents"].items()},
                log=log_from_bytes(data[entry["log"]]) if entry["log"] else None,
                grid_json=data[entry["grid"]].decode() if entry["grid"] else None,
            )
        )

    def import_files(self, paths: Sequence[str | Path], **options: Any) -> Item:
        """Keep whatever `open_files` makes of these: a lone actor, a lone log, or a study."""
        study = open_files(paths, **options)
        if not study.actors and study.log is not None and study.grid_json is None:
            return self.add_log(study.log, study.title)
        if len(study.actors) == 1 and study.log is None and not Path(paths[0]).is_dir():
            ((agent, actor),) = study.actors.items()
            return self.add_actor(actor, agent)
        folders = [path.parent if path.name == MANIFEST else path for path in map(Path, paths)]
        # With other files on top, the checkpoints would no longer be those of the study's actors.
        is_folder = len(folders) == 1 and folders[0].is_dir()
        return self.add_study(study, folder_extras(folders[0]) if is_folder else None)

    def add_actor(self, actor: Actor, name: str) -> Item:
        part = actor_part(actor, name)
        with self._storage.changing() as entries:
            return item_of(entries, self._add(entries, *part))

    def add_log(self, log: Log, name: str) -> Item:
        part = log_part(log, name)
        with self._storage.changing() as entries:
            return item_of(entries, self._add(entries, *part))

    def add_study(self, study: Study, extras: Mapping[str, bytes] | None = None) -> Item:
        """Its actors, log and grid become items too, all in one change.

        `extras` are files to keep with it, by a name such as checkpoints/defender-40.onnx.
        """
        return self.add_studies([(study, extras or {})])[0]

    def add_studies(self, studies: Sequence[tuple[Study, Mapping[str, bytes]]]) -> list[Item]:
        """Each with its extras: all of them, or none."""
        parts = [(study, checked_extras(extras), *_parts_of(study)) for study, extras in studies]
        with self._storage.changing() as entries:
            added = []
            for study, extras, actors, log, grid in parts:
                agents = {agent: self._add(entries, *part) for agent, part in actors.items()}
                log_id, grid_id = (part and self._add(entries, *part) for part in (log, grid))
                entry = study_entry(study, agents, log_id, grid_id)
                entry["extras"] = {n: self._storage.put(extras[n], "extra") for n in extras}
                added.append(self._add(entries, entry))
            return [item_of(entries, id) for id in added]

    def extras(self, id: str) -> dict[str, bytes]:
        with self._storage.locked() as entries:
            files = entry_of(entries, id).get("extras", {})
            return checked_extras({name: self._storage.get(files[name]) for name in files})

    def pair(
        self, title: str, agents: Mapping[str, str], log: str | None = None, grid: str | None = None
    ) -> Item:
        """Make a study of stored items. `agents` maps the agents' names to actors' ids.

        An agent that is named as in the log is linked to what the log says that it saw.
        """
        if not agents:
            raise InputError("A study needs an actor. Choose at least one.")
        agents = {checked_name(agent): id for agent, id in agents.items()}
        with self._storage.changing() as entries:
            for id in agents.values():
                entry_of(entries, id, "actor")
            for kind, part in (("log", log), ("grid", grid)):
                if part is not None:
                    entry_of(entries, part, kind)
            entry = study_entry(Study(title, {}), agents, log, grid)
            return item_of(entries, self._add(entries, entry))

    def match(
        self,
        study: str,
        agent: str,
        columns: Sequence[str] | None,
        action_columns: Sequence[str] | None = None,
    ) -> None:
        """Set the log's column for each of an agent's inputs and outputs.

        None goes back to matching by trace or name; empty `action_columns` mean none are logged.
        """
        stated = {"matches": columns, "action_matches": action_columns}
        trial: dict[str, Any] = {
            key: {} if names is None else {agent: tuple(names)} for key, names in stated.items()
        }
        if (columns or action_columns) and not link(replace(self.study(study), **trial), agent):
            raise InputError("This study has no log, so there are no columns to match.")
        with self._storage.changing() as entries:
            fields = entry_of(entries, study, "study")["fields"]
            for key, match in trial.items():
                fields[key] = {a: names for a, names in fields[key].items() if a != agent} | match

    def label_buses(self, study: str, labels: Mapping[str, str]) -> None:
        """Replace the names that a study gives its voltage columns; an empty one removes it."""
        checked = {column: checked_name(label) for column, label in labels.items() if label}
        with self._storage.changing() as entries:
            entry_of(entries, study, "study")["fields"]["bus_labels"] = checked

    def relabel(self, actor: str, signature: Signature) -> None:
        """Change an actor's names, units and meaning, in every study. Its function stays."""
        old = self.actor(actor)
        new = replace(old, signature=signature)
        limit = signature.meaning.step_limit
        if limit not in (None, old.signature.meaning.step_limit) and abs(old.limits).max() > limit:
            raise InputError(
                "A step limit clips the action, so it is more than a label. "
                "Import the actor again with that step limit."
            )
        entry, data, suffix = actor_part(new, "actor")
        with self._storage.changing() as entries:
            stored = entry_of(entries, actor, "actor")
            stored.update(file=self._storage.put(data, suffix), summary=entry["summary"])

    def rename(self, id: str, name: str) -> None:
        with self._storage.changing() as entries:
            entry, name = entry_of(entries, id), checked_name(name)
            sets = [e["name"] for e in entries.values() if e["kind"] == "rules" and e is not entry]
            if entry["kind"] == "rules" and name in sets:  # commands find a set by its name
                raise InputError(f"There is a set of rules named {name!r}. Choose another name.")
            entry["name"] = name

    def save_view(self, study: str, name: str, view: Any, overwrite: bool = False) -> Item:
        """Keep a JSON value. `study` is an item's id, or the key of a bundled study."""
        entry = new_entry("view", name, "", [study]) | {"view": checked_value(view, "A view")}
        with self._storage.changing() as entries:
            for id, other in entries.items():
                if all(other[key] == entry[key] for key in ("kind", "name", "uses")):
                    if not overwrite:
                        raise InputError(f"There is a view named {name!r}. Choose another name.")
                    entries[id] = entry
                    return item_of(entries, id)
            return item_of(entries, self._add(entries, entry))

    def views(self, study: str) -> list[Item]:
        return [item for item in self.items("view") if item.uses == (study,)]

    def view(self, id: str) -> Any:
        return entry_of(self._storage.entries(), id, "view")["view"]

    def save_properties(self, study: str, value: Any) -> None:
        """Keep one JSON value for a study, in place of the last. None removes it."""
        entry = new_entry("properties", "Saved properties", "", [study])
        entry["value"] = checked_value(value, "A list of properties")
        with self._storage.changing() as entries:
            if value is None:
                entries.pop(_properties_id(study), None)
            else:
                entries[_properties_id(study)] = entry

    def properties(self, study: str) -> Any:
        """None if none were saved."""
        return self._storage.entries().get(_properties_id(study), {}).get("value")

    def dependents(self, id: str) -> list[Item]:
        """What deleting this item takes along: studies that use it, their views and properties."""
        return dependents_of(self._storage.entries(), id)

    def delete(self, id: str, along: Sequence[str] = ()) -> None:
        """Delete an item. A study's actors, log and grid stay.

        `along` are the ids of the `dependents` that the user agreed to lose. If there are others,
        perhaps made meanwhile in another window, nothing is deleted and `InUse` is raised.
        """
        with self._storage.changing() as entries:
            dependents = dependents_of(entries, id)
            if any(item.id not in along for item in dependents):
                names = listed(f"the {item.kind} {item.name}" for item in dependents)
                raise InUse(
                    f"Deleting {entries[id]['name']} would also delete {names}. "
                    "Confirm that, or keep it.",
                    dependents,
                )
            for each in (id, *(item.id for item in dependents)):
                del entries[each]

    def contents(self, id: str, kind: Kind) -> bytes:
        with self._storage.locked() as entries:
            return self._storage.get(entry_of(entries, id, kind)["file"])

    def _add(self, entries: Entries, entry: dict, data: bytes = b"", suffix: str = "") -> str:
        id = uuid4().hex[:16]
        entries[id] = entry | ({"file": self._storage.put(data, suffix)} if suffix else {})
        return id


def _parts_of(study: Study) -> tuple[dict[str, Any], Any, Any]:
    """Its actors, log and grid as entries with their files, made before the lock is taken."""
    title, grid = checked_name(study.title)[: LONGEST_NAME // 2], None
    if study.grid_json is not None:
        entry = new_entry("grid", f"Grid of {title}", "pandapower grid")
        grid = entry, study.grid_json.encode(), "json"
    actors = {a: actor_part(actor, f"{a} of {title}") for a, actor in study.actors.items()}
    return actors, study.log and log_part(study.log, f"Log of {title}"), grid


def _properties_id(study: str) -> str:
    return f"properties-{study}"
