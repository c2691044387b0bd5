"""The Compare page's state, its edits, and its answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from core.caching import cached_property
from core.errors import InputError
from core.proof.compare import Comparison, Share
from core.proof.findings.behaviours import actuator_range
from core.proof.flips import Flip, on_terms_of
from core.report.attempts import Attempt, Compare
from core.report.checklist import Entry, entry_of
from core.report.explanation import explain
from core.report.view import read_number
from dashboard.pages.compare.versions import Version, likely_earlier, version
from dashboard.proving import State, Worked

FIELDS = ("later", "against", "earlier", "threshold")
# Of the actuator's range, until the user gives a threshold.
_USUAL_THRESHOLD = 1 / 30


def later_version(state: State) -> Version:
    return version(state.catalog, state.view.study, state.own.get("later", state.view.agent))


def earlier_study(state: State) -> str:
    return state.own.get("against", state.view.study)


def earlier_version(state: State) -> Version | None:
    if "earlier" in state.own:
        return version(state.catalog, earlier_study(state), state.own["earlier"])
    return likely_earlier(state.catalog, earlier_study(state), later_version(state))


@dataclass(frozen=True, eq=False)
class Changes(Worked):
    """Both actors are on the terms of the study's agent, whose domain and log they share."""

    attempt: Compare
    notes: tuple[str, ...]
    entries: list[tuple[Entry, Entry]]

    @cached_property
    def comparison(self) -> Comparison:
        return self.attempt.result()

    @property
    def worst(self) -> tuple[float, ...] | None:
        found = self.comparison.outputs[self.view.output]
        return tuple(found.at) if found.max_difference else None

    @cached_property
    def threshold(self) -> float:
        if "threshold" in self.state.own:
            return read_number(self.state.own["threshold"])
        return float(f"{_USUAL_THRESHOLD * actuator_range(self.plain.tree, self.view.output):.1g}")

    @cached_property
    def shares(self) -> tuple[Share, Share | None]:
        """Of the domain and of the log."""
        record, asked = self.plain.record, (self.threshold, self.view.output)
        domain = self.comparison.share_changed(*asked)
        if record is None or record.observations is None:
            return domain, None
        return domain, self.comparison.share_of_rows(record.observations[record.seen], *asked)

    @property
    def flips(self) -> list[Flip | None]:
        """None for a property that could not be checked."""
        return [
            Flip(a.result, b.result) if a.result and b.result else None for a, b in self.entries
        ]

    @property
    def attempts(self) -> Mapping[str, Sequence[Attempt]]:
        checks = [each.attempt for pair in self.entries for each in pair if each.attempt]
        return {"longer": list(dict.fromkeys([self.attempt, *checks]))}

    @property
    def basis(self) -> object:
        return self.view, self.attempt.key, self.comparison.outputs, self.threshold, self.notes


def changes(state: State) -> Changes:
    view, earlier = state.view, earlier_version(state)
    if earlier is None:
        raise InputError(
            "This study has no other actor of the same size, and no checkpoints. Under Earlier, "
            "choose another study; the Library page takes new actors."
        )
    shown = explain(state.study, view)
    matched = [on_terms_of(shown.actor, each.actor) for each in (earlier, later_version(state))]
    (before, notes), (after, _) = matched
    attempt = Compare(before, after, view.box, view.conditions)
    attempt.result()
    entries = [(entry_of(before, view, each), entry_of(after, view, each)) for each in state.usual]
    return Changes(state, shown, attempt, notes, entries)


def later(state: State, value: str) -> State:
    return state.setting(later=value).unselected()


def against(state: State, value: str) -> State:
    state.catalog.study(value)
    return state.setting(against=value, earlier=None).unselected()


def earlier(state: State, value: str) -> State:
    return state.setting(earlier=value).unselected()


def threshold(state: State, value: str) -> State:
    if (size := read_number(value)) < 0:
        raise InputError("The threshold is a size; give zero or more.")
    return state.setting(threshold=size)


EDITS = {each.__name__: each for each in (later, against, earlier, threshold)}
