"""What Verify and Compare share: their exchange with the browser, and their long jobs.

Questions and answers are shaped as Explain's (see exchange.py), so its panels work here too.
An answer's `next` is an edit that the browser makes once the user pauses.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any
from urllib.parse import parse_qsl, urlencode

from dash import ClientsideFunction, Dash, Input

from core.caching import cached_property
from core.errors import InputError
from core.report.attempts import Attempt, at_length, joint_key, remember
from core.report.checklist import Checklist, usual_properties
from core.report.edits import edited
from core.report.explanation import Explanation
from core.report.view import View, opening_view, study_key
from core.study.model import Study
from dashboard import exchange
from dashboard.catalog import Catalog
from dashboard.checklists import saved_checklist
from dashboard.jobs.queue import Jobs
from dashboard.panels.job import JobBar
from dashboard.panels.part import Choice, Part

_DOMAIN_EDITS = (
    "bounds",
    "low",
    "high",
    "voltages",
    "voltage_end",
    "preset",
    "conditions",
    "output",
)
_SELECTING_EDITS = ("node", "walk", "place", "nudge")
_DRAWING_EDITS = (*_SELECTING_EDITS, "axis", "hold", "zoom", "magnify", "spread")
_LIST_EDITS = ("find", "listed")


@dataclass(frozen=True, eq=False)
class State:
    """All that the address holds: a view, and the page's `own` fields as text."""

    catalog: Catalog
    study: Study
    view: View
    own: Mapping[str, str] = field(default_factory=dict)

    def setting(self, **own: object) -> "State":
        """A value of None removes the field."""
        merged = {**self.own, **own}
        return replace(self, own={k: str(v) for k, v in merged.items() if v is not None})

    def showing(self, view: View) -> "State":
        return replace(self, view=view)

    def unselected(self) -> "State":
        return self.showing(replace(self.view.selecting(), held=(), zoom=()))

    @property
    def query(self) -> str:
        return "&".join(filter(None, [self.view.to_query(), urlencode(self.own, safe=":,/@")]))

    @property
    def saved(self) -> Checklist | None:
        return _saved(self.catalog, self.view)

    @property
    def usual(self) -> Sequence[Mapping[str, Any]]:
        """The saved properties, or else those that any such agent starts with."""
        saved = self.saved
        return saved.properties if saved else usual_properties(self.study.actors[self.view.agent])


@dataclass(frozen=True, eq=False)
class Worked:
    """A state's answer. `plain` explains the view as it is, before the page selects anything."""

    state: State
    plain: Explanation

    @property
    def study(self) -> Study:
        return self.state.study

    @property
    def view(self) -> View:
        return self.state.view

    @property
    def worst(self) -> tuple[float, ...] | None:
        """The point that is selected until the user selects another."""
        raise NotImplementedError

    @property
    def attempts(self) -> Mapping[str, Sequence[Attempt]]:
        """Per job, the proofs that it stands for."""
        raise NotImplementedError

    @property
    def meanwhile(self) -> str:
        """An address that the browser posts to beside the exchange, since it is slow."""
        return ""

    @cached_property
    def shown(self) -> Explanation:
        if self.view.point is not None or self.worst is None:
            return self.plain
        return replace(self.plain, view=self.view.selecting(point=self.worst))


def explain_link(view: View) -> str:
    return f"/?{view.to_query()}"


def _saved(catalog: Catalog, view: View) -> Checklist | None:
    try:
        return saved_checklist(catalog, view.study, view.agent)
    except InputError:
        return None  # a damaged workspace is reported on saving, and by the Library page


def _opening(catalog: Catalog, key: str, agent: str | None = None) -> State:
    study = catalog.study(key)
    start = opening_view(study, agent, key)
    view = View(key, start.agent, start.box, axes=start.axes)
    if saved := _saved(catalog, view):
        view = replace(view, box=saved.box, conditions=saved.conditions)
    return State(catalog, study, view)


@lru_cache(maxsize=4)
def _result(jobs: Jobs, job: str) -> Any:
    return jobs.result(job)


@dataclass(frozen=True)
class Desk:
    """A page that proves things. The job "longer" starts by itself; any other on the edit "start".

    A job's field in the address is its id and the key of its attempts, and is dropped, and the
    job cancelled, as soon as the page asks something else.
    """

    name: str
    fields: tuple[str, ...]
    job_names: tuple[str, ...]
    edits: Mapping[str, Callable[..., State]]
    work_out: Callable[[State], Worked]
    controls: Sequence[Part[State]]
    shared_controls: Sequence[Part[Choice]]
    results: Sequence[Part[Any]]
    shared_results: Sequence[Part[Explanation]]

    def read(self, catalog: Catalog, query: str) -> State:
        stated = dict(parse_qsl(query.lstrip("?")))
        study, view = exchange.chosen(catalog, query)
        if "box" not in stated:
            start = _opening(catalog, view.study, view.agent).view
            view = replace(view, box=start.box, conditions=view.conditions or start.conditions)
        kept = ("conditions", "output", "axes", "held", "zoom", "spread", "point", "depth", "run")
        same = {name: getattr(view, name) for name in (*kept, *_LIST_EDITS)}
        own = {name: stated[name] for name in (*self.fields, *self.job_names) if name in stated}
        return State(catalog, study, View(view.study, view.agent, view.box, **same), own)

    def _edited(self, state: State, edit: dict[str, Any]) -> State:
        name, view = edit["do"], state.view
        if name in ("study", "agent"):
            key, agent = (edit["value"], None) if name == "study" else (view.study, edit["value"])
            running = {job: state.own.get(job) for job in self.job_names}
            return _opening(state.catalog, key, agent).setting(**running)
        if name in self.edits:
            return self.edits[name](state, **{k: v for k, v in edit.items() if k != "do"})
        if name in _DOMAIN_EDITS:
            return state.showing(edited(state.study, view, edit)).unselected()
        if name in _LIST_EDITS:
            return state.showing(edited(state.study, view, edit))
        if name in _DRAWING_EDITS:
            # The page selects its own worst case, which the address need not hold.
            drawn = self.work_out(state).shown.view
            after = edited(state.study, drawn, edit)
            return state.showing(
                after if name in _SELECTING_EDITS else replace(after, point=view.point)
            )
        return state

    def _state(self, catalog: Catalog, question: dict[str, Any]) -> tuple[State, str]:
        notice = ""
        try:
            state = self.read(catalog, question["query"])
        except InputError as error:
            key = study_key(question["query"])
            state = _opening(catalog, key if key in catalog.titles() else catalog.first())
            notice = f"{error} This is the opening view instead."
        for edit in question["edits"]:
            try:
                state = self._edited(state, edit)
            except InputError as error:
                notice = str(error)
        return state, notice

    def _with_job(
        self, jobs: Jobs, state: State, name: str, attempts: Sequence[Attempt], start: bool
    ) -> State:
        job, _, key = state.own.get(name, "").partition("-")
        wanted = [each for each in attempts if each.unfinished or each.known is None]
        start = start and bool(wanted)
        if job and (start or key != joint_key(attempts)):
            jobs.cancel(job)
            state = state.setting(**{name: None})
        if start:
            state = state.setting(
                **{name: f"{jobs.start(at_length, wanted)}-{joint_key(attempts)}"}
            )
        return state

    def answer(self, catalog: Catalog, jobs: Jobs, question: dict[str, Any]) -> dict[str, Any]:
        stamps, changes = question["stamps"], exchange.changed_parts
        state = None
        attempts: Mapping[str, Sequence[Attempt]] = dict.fromkeys(self.job_names, ())
        with exchange.replying(self.name, question) as reply:
            state, reply["notice"] = self._state(catalog, question)
            reply["parts"] |= changes(self.shared_controls, Choice(state.study, state.view), stamps)
            reply["parts"] |= changes(self.controls, state, stamps)
            for job in (state.own.get(name, "").partition("-")[0] for name in self.job_names):
                if jobs.status(job).state == "done":
                    remember(_result(jobs, job))  # each time, since others' work displaces it
            worked = self.work_out(state)
            reply["parts"] |= changes(self.shared_results, worked.shown, stamps)
            reply["parts"] |= changes(self.results, worked, stamps)
            reply["meanwhile"], attempts = worked.meanwhile, worked.attempts
        if state is not None:
            self._follow_jobs(jobs, state, attempts, question["edits"], reply)
        return reply

    def _follow_jobs(
        self,
        jobs: Jobs,
        state: State,
        attempts: Mapping[str, Sequence[Attempt]],
        edits: list[dict[str, Any]],
        reply: dict[str, Any],
    ) -> None:
        refused = False
        for name in self.job_names:
            try:
                start = any((edit["do"], edit.get("value")) == ("start", name) for edit in edits)
                state = self._with_job(jobs, state, name, attempts[name], start)
            except InputError as error:
                reply["notice"], refused = str(error), True
            job = state.own.get(name, "").partition("-")[0]
            updates = [(self.bar(name).job, {"data": job or None})]
            reply["parts"][name] = {"stamp": job, "updates": updates}
        waiting = any(each.unfinished for each in attempts["longer"])
        if waiting and "longer" not in state.own and not refused:
            reply["next"] = {"do": "start", "value": "longer"}
        reply["query"] = state.query

    def bar(self, job: str) -> JobBar:
        return JobBar(f"{self.name}-{job}")

    def register(self, app: Dash, catalog: Catalog) -> None:
        jobs = Jobs()
        exchange.register(app, self.name, partial(self.answer, catalog, jobs))
        for bar in map(self.bar, self.job_names):
            bar.register(app, jobs)
            app.clientside_callback(ClientsideFunction("gate", "done"), Input(bar.done, "data"))
