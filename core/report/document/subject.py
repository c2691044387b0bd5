"""One agent of a report, with what is worked out about it. Nothing is computed unless asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from core.caching import cached_property
from core.proof.certificate import Certificate, certify
from core.proof.certificate.polytope import MOST_INPUTS
from core.proof.check import check
from core.proof.decide import Progress
from core.proof.properties import Property
from core.proof.result import Result
from core.report.attempts import Certify, Check
from core.report.checklist import Entry, entry_of, limited, usual_properties
from core.report.document.model import Finding, Plot
from core.report.document.wishes import Wishes
from core.report.edits.reading import detail_stops
from core.report.explanation import Explanation, explained
from core.report.figures.style import Figure
from core.report.trees import Built

READABLE_RULES = 24
_MOST_SIMPLIFIED_INPUTS = 4
_COARSE_STOPS = 3


@dataclass(frozen=True, eq=False)
class _PatientCheck(Check):
    seconds: float

    def run(self, brief: bool, progress: Progress | None) -> Result:
        return check(self.actor, self.box, self.requirement, self.conditions, self.seconds)


@dataclass(frozen=True, eq=False)
class Subject:
    """Sections add to `findings` as they are written, and the first page lists them."""

    shown: Explanation
    wishes: Wishes
    place: int = 0
    findings: list[Finding] = field(default_factory=list)

    @property
    def agent(self) -> str:
        return self.shown.view.agent

    def found(self, verdict: str, text: str) -> None:
        self.findings.append(Finding(self.agent, verdict, text))

    def plot(
        self, name: str, title: str, caption: str, figure: Figure | None, wide: bool = False
    ) -> Plot | None:
        if figure is None:
            return None
        return Plot(f"{name}-{self.place}" if self.place else name, title, caption, figure, wide)

    def within(self, error: float) -> Explanation:
        shown = self.shown
        view = replace(shown.view, within=error, depth=None)
        return explained(shown.study, view, shown.actor, Built(shown.exact, shown.seconds))

    @cached_property
    def exact(self) -> Explanation:
        return self.within(0.0) if self.shown.tree.approximation else self.shown

    @cached_property
    def readable(self) -> Explanation:
        """The user's own detail; or else the finest of the page's stops that gives few rules."""
        shown, tree = self.shown, self.shown.tree
        is_short = tree.approximation or tree.leaf_count <= READABLE_RULES
        if is_short or not tree.complete or tree.domain.dimension > _MOST_SIMPLIFIED_INPUTS:
            return shown
        best = shown
        for error in reversed(detail_stops(shown)[-_COARSE_STOPS:]):
            short = self.within(error)
            too_long = short.tree.leaf_count > READABLE_RULES
            if short.refusal or (too_long and best is not shown):
                break
            best = short
            if too_long:
                break
        return best

    @cached_property
    def requirements(self) -> Sequence[Property]:
        asked = self.wishes.properties.get(self.agent)
        return usual_properties(self.shown.actor) if asked is None else limited(asked)

    @cached_property
    def entries(self) -> list[Entry]:
        actor, view = self.shown.actor, self.shown.view
        return [self.patiently(entry_of(actor, view, each)) for each in self.requirements]

    def patiently(self, entry: Entry) -> Entry:
        """The page's result, unless its brief try left it unknown."""
        if (brief := entry.attempt) is None or entry.verdict != "unknown":
            return entry
        asked = brief.actor, brief.box, brief.conditions, brief.requirement
        longer = _PatientCheck(*asked, self.wishes.seconds)
        return replace(entry, attempt=longer, result=longer.result())

    @cached_property
    def certificate(self) -> Certificate:
        actor, tree = self.shown.actor, self.shown.exact
        known: Certificate | None = Certify(actor, tree).known
        if known is not None:
            return known
        method = "cells" if tree.domain.dimension <= MOST_INPUTS else "auto"
        return certify(actor, tree, seconds=self.wishes.seconds, method=method)
