"""What the user is looking at: the one small value that the browser and the URL hold."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from math import isfinite
from typing import Any
from urllib.parse import parse_qsl, urlencode

from core.actor.network import Actor
from core.actor.signature import Range
from core.errors import InputError
from core.report.ranges import Box, own_range
from core.study.model import Study

Rows = tuple[int, int]
Opening = tuple[int, tuple[float, ...]]
MOST_SPREAD = 3
MOST_OPENED, DEEPEST_OPENING = 12, 80
_LARGEST = 1e30


@dataclass(frozen=True)
class View:
    """Rows are row numbers of the whole log, and both ends of a pair of rows count.

    The selection is at most one of: `point` (the leaf that holds it, or with `depth` the subtree
    above that leaf), `step` (a row) and `span` (a time range). A point outlives a rebuild,
    which a leaf id would not.

    `axes` are input names, "mean" or "difference"; `held` fixes the remaining coordinates by
    name, and `zoom` narrows axes by name. What they leave out takes a default. `spread` is how
    much of a large tree is unfolded. `run` is a place in `episodes.runs`.

    `within` is the error that simplified rules may have; 0 is exact. Each of `opened` is a depth
    and a point: a partial tree is built further along the point until it is past that depth.
    `build` names a long build, whose tree is shown while the domain is the one it was built on.

    `tabs` are the panels' chosen tabs, `sort` orders the rule table, and `find` and `listed`
    choose the inputs whose sliders are shown.
    """

    study: str = ""
    agent: str = ""
    box: Box = ()
    conditions: tuple[str, ...] = ()
    output: int = 0
    before_limit: bool = False
    axes: tuple[str, ...] = ()
    held: tuple[tuple[str, float], ...] = ()
    zoom: tuple[tuple[str, Range], ...] = ()
    spread: int = 0
    point: tuple[float, ...] | None = None
    depth: int | None = None
    step: int | None = None
    span: Rows | None = None
    run: int | None = None
    window: Rows | None = None
    within: float = 0.0
    opened: tuple[Opening, ...] = ()
    build: str = ""
    tabs: tuple[tuple[str, str], ...] = ()
    sort: str = ""
    find: str = ""
    listed: int = 0

    def selecting(self, **selection: Any) -> "View":
        """This view with another selection; with no arguments, with none."""
        return replace(self, **{**dict.fromkeys(("point", "depth", "step", "span")), **selection})

    def to_query(self) -> str:
        """As the query of a URL, which `read_view` reads back to an equal view."""
        pairs = [
            (field.name, _CODECS[field.name][1](value))
            for field in fields(self)
            if (value := getattr(self, field.name)) != field.default
        ]
        return urlencode(pairs, safe=":,")


def read_number(text: object) -> float:
    """A typed number. A decimal comma and a typographic minus are fine."""
    try:
        number = float(str(text).replace(",", ".").replace("−", "-"))
    except ValueError:
        number = float("nan")
    if not isfinite(number) or abs(number) > _LARGEST:
        raise InputError(f"{str(text)[:40]!r} is not a usable number; type one such as 0.95.")
    return number


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 12):
        raise InputError(f"{text[:40]!r} is not a whole number from 0 up.")
    return int(text)


def _pair(read: Callable[[str], Any]) -> Callable[[str], tuple[Any, Any]]:
    def read_pair(text: str) -> tuple[Any, Any]:
        first, colon, second = text.partition(":")
        if not colon:
            raise InputError(f"{text[:40]!r} is not a pair; write it as low:high.")
        return read(first), read(second)

    return read_pair


def _named(read: Callable[[str], Any]) -> Callable[[str], tuple[str, Any]]:
    return lambda text: (text.partition(":")[0], read(text.partition(":")[2]))


def _list(read: Callable[[str], Any], separator: str = ",") -> Callable[[str], tuple[Any, ...]]:
    return lambda text: tuple(read(part.strip()) for part in text.split(separator) if part.strip())


def _colons(value: Any) -> str:
    return ":".join(map(_colons, value)) if isinstance(value, tuple) else str(value)


def _commas(values: Iterable[Any]) -> str:
    return ",".join(map(_colons, values))


def _opening(text: str) -> Opening:
    depth, _, point = text.partition(":")
    return _count(depth), _list(read_number, ":")(point)


split_conditions = _list(str, ";")

_CODECS: dict[str, tuple[Callable[[str], Any], Callable[[Any], str]]] = {
    "study": (str, str),
    "agent": (str, str),
    "box": (_list(_pair(read_number)), _commas),
    "conditions": (split_conditions, "; ".join),
    "output": (_count, str),
    "before_limit": (lambda text: bool(_count(text)), lambda on: str(int(on))),
    "axes": (_list(str), _commas),
    "held": (_list(_named(read_number)), _commas),
    "zoom": (_list(_named(_pair(read_number))), _commas),
    "spread": (_count, str),
    "point": (_list(read_number), _commas),
    "depth": (_count, str),
    "step": (_count, str),
    "span": (_pair(_count), _colons),
    "run": (_count, str),
    "window": (_pair(_count), _colons),
    "within": (read_number, str),
    "opened": (_list(_opening), _commas),
    "build": (str, str),
    "tabs": (_list(_named(str)), _commas),
    "sort": (str, str),
    "find": (str, str),
    "listed": (_count, str),
}


def study_key(query: str) -> str:
    """The study that a URL's query names, or ""."""
    return dict(parse_qsl(query.lstrip("?"))).get("study", "")


def read_view(study: Study, query: str, key: str = "") -> View:
    """The view that a URL's query describes. Without a box, it amends the opening view."""
    stated = {}
    for name, text in parse_qsl(query.lstrip("?")):
        if name in _CODECS:
            try:
                stated[name] = _CODECS[name][0](text)
            except InputError as error:
                raise InputError(f"The address has a wrong {name}: {error}") from error
    start = opening_view(study, stated.get("agent"), key)
    if "box" in stated:
        start = View(key, start.agent)
    elif stated.keys() & {"point", "step", "span"}:
        start = start.selecting()
    return checked(study, replace(start, **stated))


def opening_view(study: Study, agent: str | None = None, key: str = "") -> View:
    """What `agent`, or the study's first one, opens on. `key` names the study in URLs."""
    agent = agent or next(iter([*study.openings, *study.actors]), "")
    inputs = _actor(study, agent).signature.inputs
    opening = study.openings.get(agent, {})
    box = opening.get("box") or map(own_range, inputs)
    window = opening.get("window")
    return View(
        study=key,
        agent=agent,
        box=tuple((float(low), float(high)) for low, high in box),
        axes=tuple(opening.get("axes", ())),
        step=opening.get("step"),
        window=None if window is None else (int(window[0]), int(window[1])),
    )


def _actor(study: Study, agent: str) -> Actor:
    if not study.actors:
        raise InputError(
            "This is a log without an actor, so there is no tree to build. "
            "Pair it with an actor in the Library, or run voltleaf ACTOR LOG."
        )
    if agent not in study.actors:
        known = ", ".join(study.actors)
        raise InputError(f"The study has no agent {agent!r}. Its agents: {known}.")
    return study.actors[agent]


def has_limit(actor: Actor) -> bool:
    """Whether a clip or squash stands between the network's output and the action."""
    return any(map(isfinite, actor.limits.ravel()))


def shown_actor(study: Study, view: View) -> Actor:
    actor = _actor(study, view.agent)
    return actor.without_limit() if view.before_limit else actor


def checked(study: Study, view: View) -> View:
    """`view`, if it fits the study. Whether its domain makes sense is for the build to say."""
    actor = shown_actor(study, view)
    inputs, rows = actor.input_count, 0 if study.log is None else len(study.log.steps)
    if len(view.box) != inputs:
        raise InputError(f"The box has {len(view.box)} ranges, but the actor has {inputs} inputs.")
    if view.point is not None and len(view.point) != inputs:
        raise InputError(f"The selected point needs {inputs} values, one for each input.")
    if view.output >= actor.output_count:
        raise InputError(f"The actor's outputs are numbered 0 to {actor.output_count - 1}.")
    if sum(each is not None for each in (view.point, view.step, view.span)) > 1:
        raise InputError("Select only one of a point, a step and a span.")
    if view.within < 0:
        raise InputError("The error of simplified rules cannot be negative; 0 is exact.")
    if len(view.opened) > MOST_OPENED or any(depth > DEEPEST_OPENING for depth, _ in view.opened):
        raise InputError(
            f"At most {MOST_OPENED} branches can be opened, {DEEPEST_OPENING} tests deep. "
            "Narrow the domain, or start a long build."
        )
    if any(len(point) != inputs for _, point in view.opened):
        raise InputError(f"The point of an opened branch needs {inputs} values.")
    if view.spread > MOST_SPREAD:
        raise InputError(f"spread goes from 0 to {MOST_SPREAD}.")
    for first, last in filter(None, (view.span, view.window, (view.step, view.step))):
        if first is not None and last is not None and not first <= last < rows:
            raise InputError(f"Rows {first} to {last} are not among the log's {rows} rows.")
    return view
