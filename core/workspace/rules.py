"""The rules repository: versions of a named set of rules, and the operator's decisions on them.

A set is one entry of the workspace's index, so each decision is atomic. Its versions and its
events only grow. It uses no other item, so deleting an actor never deletes an approval's record.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

import orjson
from numpy.typing import ArrayLike

from core.actor.network import Actor
from core.actor.signature import Meaning
from core.errors import InputError
from core.proof.decide import DEFAULT_SECONDS
from core.proof.properties import Property, Requirement
from core.study.approval import distinct, lapses
from core.study.basis import Basis
from core.tree.model import Override, Tree
from core.tree.override import override
from core.tree.own_action import Action, each_action
from core.tree.storage import tree_from_json, tree_to_json
from core.workspace.items import checked_name, entry_of, new_entry
from core.workspace.library import Workspace
from core.workspace.storage import Entries, Storage

LONGEST_COMMENT = 2_000

Record = dict[str, Any]


class Repository:
    """Holds no state but its folder. Versions count from 1, and every answer is plain JSON data."""

    def __init__(self, workspace: Workspace) -> None:
        self._storage = Storage(workspace.folder)

    def sets(self) -> list[Record]:
        return [
            {key: entry[key] for key in ("name", "added", "summary", "in_force")} | {"id": id}
            for id, entry in self._storage.entries().items()
            if entry["kind"] == "rules"
        ]

    def versions(self, name: str) -> list[Record]:
        """Oldest first."""
        entry = _named(self._storage.entries(), name)
        return [_described(entry, each["number"]) for each in entry["versions"]]

    def version(self, name: str, number: int) -> Record:
        return _described(_named(self._storage.entries(), name), number)

    def tree(self, name: str, number: int | None = None) -> Tree:
        """A version's tree; by default the one in force."""
        with self._storage.locked() as entries:
            entry = _named(entries, name)
            if number is None and entry["in_force"] is None:
                raise InputError(f"No version of {name} is approved. Approve one, or name one.")
            version = _version(entry, entry["in_force"] if number is None else number)
            tree = tree_from_json(self._storage.get(entry["extras"][_file(version["number"])]))
        return _with_overrides(tree, entry, version)

    def properties(self, name: str, more: Iterable[Requirement] = ()) -> list[Property]:
        """`more`, then the properties of the set's last version if there is one, each once."""
        entry = _find(self._storage.entries(), name)
        last = entry["versions"][-1]["review"]["results"] if entry else []
        return distinct([*more, *(each["property"] for each in last)])

    def basis(self, name: str) -> Basis:
        name, entries = checked_name(name), self._storage.entries()
        if (entry := _find(entries, name)) is None:
            return Basis(name)
        id, number = next(id for id in entries if entries[id] is entry), entry["in_force"]
        tree = self.tree(name, number) if number else None
        meaning = Meaning(**entry["versions"][-1]["meaning"])
        return Basis(name, id, number, tree, self.properties(name), meaning)

    def rename(self, name: str, new: str) -> None:
        """Its versions, decisions and approval stay as they are."""
        _named(self._storage.entries(), name)
        Workspace(self._storage.folder).rename(self.basis(name).id or "", new)

    def propose(
        self,
        name: str,
        tree: Tree,
        properties: Sequence[Requirement] | None = None,
        comment: str = "",
        seconds: float | None = DEFAULT_SECONDS,
    ) -> Record:
        """Keep a reviewed candidate; the first makes the set.

        `properties` None are the last version's.
        """
        basis, comment = self.basis(name), checked_comment(comment)
        return self.record(basis, tree, basis.review(tree, properties, seconds), comment)

    def record(self, basis: Basis, tree: Tree, found: Record, comment: str = "") -> Record:
        """Keep a candidate with its `basis.review`, also if the set has been renamed since."""
        kind = "edited" if tree.edited else "approximate" if tree.approximation else "exact"
        version = {
            "kind": kind,
            "leaf_count": tree.leaf_count,
            "error_bound": tree.error_bound,
            "overrides": [(each.where, each.actions) for each in tree.overrides],
            "actor": tree.origin.digest,
            "meaning": asdict(tree.signature.meaning),
            "inputs": [each.name for each in tree.signature.inputs],
            "box": tree.domain.box.tolist(),
            "conditions": tree.domain.conditions,
            "review": found,
            "events": [_event("proposed", comment)],
        }
        data = tree_to_json(tree)
        with self._storage.changing() as entries:
            entry = entry_of(entries, basis.id) if basis.id else _find(entries, basis.name)
            if entry is None:
                entry = entries[uuid4().hex[:16]] = new_entry("rules", basis.name, "")
                entry |= {"versions": [], "extras": {}, "in_force": None}
            number = len(entry["versions"]) + 1
            entry["versions"].append(_plain({"number": number} | version))
            entry["extras"][_file(number)] = self._storage.put(data, "json")
            return _saved(entry, number)

    def edit(
        self,
        name: str,
        number: int,
        condition: str,
        action: Action | Sequence[Action],
        comment: str = "",
        seconds: float | None = DEFAULT_SECONDS,
    ) -> Record:
        """A new candidate: that version, with the operator's own rule on a region."""
        edited = override(self.tree(name, number), condition, action)
        return self.propose(name, edited, None, comment, seconds)

    def review(
        self,
        name: str,
        number: int,
        properties: Sequence[Requirement] | None = None,
        seconds: float | None = DEFAULT_SECONDS,
    ) -> Record:
        """Review a version again, against the rules that are in force now."""
        tree, basis = self.tree(name, number), self.basis(name)
        return self.record_review(basis, number, basis.review(tree, properties, seconds))

    def record_review(self, basis: Basis, number: int, found: Record) -> Record:
        with self._storage.changing() as entries:
            entry = entry_of(entries, basis.id or "")
            version = _version(entry, number)
            if _state(entry, version) != "candidate":
                raise InputError(
                    f"Version {number} was decided on its review, which therefore stays. "
                    "Propose its tree again for a new one."
                )
            version["review"] = _plain(found)
            return _saved(entry, number)

    def approve(self, name: str, number: int, comment: str, despite: bool = False) -> Record:
        """Put a candidate in force. A property that is not proven needs `despite`."""
        event = _event("approved", comment, needed=True)
        with self._storage.changing() as entries:
            entry = _named(entries, name)
            version = _version(entry, number)
            found, state = version["review"], _state(entry, version)
            if state != "candidate":
                raise InputError(f"Version {number} is {state}, so it is no candidate to approve.")
            if found["against"] != entry["in_force"]:
                raise InputError(
                    f"The approved rules have changed since version {number} was compared with "
                    "them. Review it again."
                )
            if found["verdict"] in ("violated", "unknown") and not despite:
                raise InputError(
                    f"A property of version {number} is {found['verdict']}. Reject it, or "
                    "approve it despite that."
                )
            version["events"].append(event | {"verdict": found["verdict"]})
            entry["in_force"] = number
            return _saved(entry, number)

    def reject(self, name: str, number: int, comment: str) -> Record:
        """Rejecting the version in force leaves none in force."""
        event = _event("rejected", comment, needed=True)
        with self._storage.changing() as entries:
            entry = _named(entries, name)
            _version(entry, number)["events"].append(event)
            if entry["in_force"] == number:
                entry["in_force"] = None
            return _saved(entry, number)

    def restore(self, name: str, number: int, comment: str) -> Record:
        """A superseded version comes back in force, and a rejected one becomes a candidate."""
        event = _event("restored", comment, needed=True)
        with self._storage.changing() as entries:
            entry = _named(entries, name)
            version = _version(entry, number)
            state = _state(entry, version)
            if state == "superseded":
                entry["in_force"] = number
            elif state == "rejected":
                event["what"] = "reopened"
            else:
                raise InputError(f"Version {number} is {state} already; there is nothing to undo.")
            version["events"].append(event)
            return _saved(entry, number)

    def standing(
        self, name: str, actor: Actor, box: ArrayLike, where: str | Iterable[str] | None = ()
    ) -> Record:
        """Whether the approval in force `applies` to this actor and domain, or the `reasons`."""
        number = _named(self._storage.entries(), name)["in_force"]
        reasons = ["No version is approved."]
        if number is not None:
            reasons = lapses(self.tree(name, number), actor, box, where)
        kind = number and self.version(name, number)["kind"]
        return {"applies": not reasons, "version": number, "kind": kind, "reasons": reasons}


def _with_overrides(tree: Tree, entry: Record, version: Record) -> Tree:
    """Where the stored tree does not list its overrides, its version may."""
    if tree.overrides or not (tree.approximation and version["overrides"]):
        return tree
    overrides = (Override.typed(where, each_action(then)) for where, then in version["overrides"])
    # It may descend from an edited tree that was proposed without its list.
    unlisted = any(
        (each["actor"], each["kind"], each["overrides"]) == (version["actor"], "edited", [])
        for each in entry["versions"][: version["number"]]
    )
    listed = replace(tree.approximation, overrides=tuple(overrides), unlisted=unlisted)
    return replace(tree, approximation=listed)


def _plain(value: Any) -> Any:
    """As JSON holds it: lists for tuples, and None for infinity."""
    return orjson.loads(orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY))


def _file(number: int) -> str:
    return f"version-{number}.json"


def checked_comment(comment: str, needed: bool = False) -> str:
    if not isinstance(comment, str) or not needed <= len(comment.strip()) <= LONGEST_COMMENT:
        raise InputError(f"Give a comment that says why, of up to {LONGEST_COMMENT:,} characters.")
    return comment.strip()


def _event(what: str, comment: str, needed: bool = False) -> Record:
    time = datetime.now(UTC).isoformat(timespec="seconds")
    return {"what": what, "time": time, "comment": checked_comment(comment, needed)}


def _find(entries: Entries, name: str) -> Record | None:
    name = checked_name(name)
    found = [each for each in entries.values() if (each["kind"], each["name"]) == ("rules", name)]
    if len(found) > 1:
        raise InputError(f"Several sets of rules are named {name!r}. Rename one.")
    return found[0] if found else None


def _named(entries: Entries, name: str) -> Record:
    if (entry := _find(entries, name)) is None:
        raise InputError(f"The workspace has no rules named {name!r}. Propose a tree for them.")
    return entry


def _version(entry: Record, number: int) -> Record:
    count = len(entry["versions"])
    if type(number) is not int or not 1 <= number <= count:
        raise InputError(f"{entry['name']} has no version {number!r}; choose from 1 to {count}.")
    version: Record = entry["versions"][number - 1]
    return version


def _state(entry: Record, version: Record) -> str:
    if entry["in_force"] == version["number"]:
        return "approved"
    states = {"proposed": "candidate", "reopened": "candidate", "rejected": "rejected"}
    return states.get(version["events"][-1]["what"], "superseded")


def _described(entry: Record, number: int) -> Record:
    version = _version(entry, number)
    state = _state(entry, version)
    stale = state == "candidate" and version["review"]["against"] != entry["in_force"]
    return version | {"time": version["events"][0]["time"], "state": state, "stale": stale}


def _saved(entry: Record, number: int) -> Record:
    approved = f"Version {entry['in_force']}" if entry["in_force"] else "None"
    entry["summary"] = f"{approved} of {len(entry['versions'])} is approved"
    return _described(entry, number)
