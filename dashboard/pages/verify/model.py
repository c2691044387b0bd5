"""The Verify page's state, its edits, and its answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from core.caching import cached_property
from core.errors import InputError
from core.proof.properties import Property
from core.report.attempts import Attempt, Certify
from core.report.breach import Breach, breach_of
from core.report.checklist import (
    Checklist,
    Entry,
    entry_of,
    form_of,
    limited,
    read_field,
    read_properties,
    suggested,
    write_properties,
)
from core.report.explanation import explain
from core.report.unlogged import Reachable, Unlogged, reachable, surroundings, unlogged
from dashboard.checklists import save_checklist
from dashboard.pages.verify import reach
from dashboard.proving import State, Worked

FIELDS = ("properties", "focus")
_URGENCY = ("violated", "not checked", "unknown", "proven")
# The focus of a page that shows a hidden strategy in place of a property.
_FINDING = "finding"


def listed(state: State) -> tuple[Property, ...]:
    text = state.own.get("properties")
    return tuple(state.usual) if text is None else read_properties(text)


def checklist(state: State) -> Checklist:
    return Checklist(state.view.box, state.view.conditions, listed(state))


def pinned_focus(state: State) -> int | None:
    """The property that the user chose, if any."""
    places = {str(index): index for index in range(len(listed(state)))}
    return places.get(state.own.get("focus", ""))


@dataclass(frozen=True, eq=False)
class Verification(Worked):
    entries: list[Entry]

    @cached_property
    def focus(self) -> int | None:
        """The chosen property, or else the first that needs attention."""
        if self.state.own.get("focus") == _FINDING or not self.entries:
            return None
        places = range(len(self.entries))
        urgent = min(places, key=lambda place: _URGENCY.index(self.entries[place].verdict))
        return urgent if (pinned := pinned_focus(self.state)) is None else pinned

    @property
    def entry(self) -> Entry | None:
        return None if self.focus is None else self.entries[self.focus]

    @property
    def worst(self) -> tuple[float, ...] | None:
        case = self.entry.result.worst if self.entry and self.entry.result else None
        return None if case is None else case.input

    @cached_property
    def breach(self) -> Breach | None:
        if self.entry is None or self.entry.attempt is None or self.entry.verdict != "violated":
            return None
        return breach_of(self.plain, self.entry.attempt)

    @property
    def unlogged(self) -> Unlogged:
        return unlogged(self.plain)

    @cached_property
    def reachable(self) -> list[Reachable]:
        known = (reach.known(self.state) or {}).get(self.view.agent)
        return reachable(known, self.plain.tree, self.unlogged.strategies.findings)

    @property
    def meanwhile(self) -> str:
        wanted = self.unlogged.strategies.findings and reach.known(self.state) is None
        return reach.address(self.view.study) if wanted else ""

    @cached_property
    def certify(self) -> Certify:
        return Certify(self.plain.actor, self.plain.tree)

    @property
    def attempts(self) -> Mapping[str, Sequence[Attempt]]:
        checks = [each.attempt for each in self.entries if each.attempt]
        return {"longer": checks, "certificate": [self.certify]}

    @property
    def basis(self) -> object:
        """All that the verdicts and their drawing depend on."""
        return self.view, self.focus, [(e.requirement, e.result, e.problem) for e in self.entries]


def verification(state: State) -> Verification:
    shown = explain(state.study, state.view)
    entries = [entry_of(shown.actor, state.view, each) for each in listed(state)]
    return Verification(state, shown, entries)


def _with_list(state: State, properties: Sequence[Property], focus: int | None) -> State:
    return state.setting(properties=write_properties(limited(properties)), focus=focus).unselected()


def focus(state: State, value: int) -> State:
    return state.setting(focus=value).unselected()


def add(state: State, value: str) -> State:
    signature, before = state.study.actors[state.view.agent].signature, listed(state)
    return _with_list(state, [*before, suggested(signature, value)], len(before))


def remove(state: State, value: int) -> State:
    return _with_list(state, [p for i, p in enumerate(listed(state)) if i != value], None)


def fill(state: State, index: str, value: Any) -> State:
    """`index` is the property's place and the field's name, as in 2:above."""
    place, _, name = index.partition(":")
    signature, properties = state.study.actors[state.view.agent].signature, list(listed(state))
    for number, each in enumerate(properties):
        if str(number) == place:
            kinds = {f["name"]: f["kind"] for f in form_of(signature, each["template"])["fields"]}
            if name in kinds:
                properties[number] = {**each, name: read_field(kinds[name], str(value))}
                return _with_list(state, properties, number)
    return state


def save(state: State) -> State:
    """A list with a mistake is not saved, since the release gate could never pass it."""
    entries, saving = verification(state).entries, checklist(state)
    if not entries:
        raise InputError("The list is empty, so there is nothing to save. Add a property.")
    for number, each in enumerate(entries, start=1):
        if each.problem:
            raise InputError(f"Not saved. Correct or remove property {number}: {each.problem}")
    save_checklist(state.catalog, state.view.study, state.view.agent, saving)
    return state


def revert(state: State) -> State:
    if saved := state.saved:
        state = state.showing(replace(state.view, box=saved.box, conditions=saved.conditions))
    return state.setting(properties=None, focus=None).unselected()


def finding(state: State, value: int) -> State:
    """Zoom the map to a hidden strategy, and select its peak."""
    shown = explain(state.study, state.view)
    for each in unlogged(shown).strategies.findings[value : value + 1]:
        names = [signal.name for signal in shown.tree.signature.inputs]
        zoom = tuple(zip(names, surroundings(state.view, each), strict=True))
        view = state.view.selecting(point=tuple(each.point.tolist()))
        view = replace(view, zoom=zoom, held=(), output=each.output)
        return state.showing(view).setting(focus=_FINDING)
    return state


EDITS = {each.__name__: each for each in (focus, add, remove, fill, save, revert, finding)}
