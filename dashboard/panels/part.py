"""A part of a panel that is sent to the browser as one piece, and only when it has changed."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Generic, NamedTuple, TypeVar

from core.report.view import View
from core.study.model import Study

Id = str | dict[str, Any]
Updates = list[tuple[Id, dict[str, Any]]]


class Choice(NamedTuple):
    """What controls are drawn from. Unlike an explanation, it exists for an empty domain too."""

    study: Study
    view: View


Source = TypeVar("Source")


@dataclass(frozen=True)
class Part(Generic[Source]):
    """`render` gives components' new properties. `basis` gives all that they depend on, beside
    the study and the agent. Values of controls are not `stamped`, but sent every time, since
    the user may have typed over them. A part that `waits` is left as it is during a drag, so
    what it draws needs the class "waits", which veils it meanwhile."""

    name: str
    render: Callable[[Source], Updates]
    basis: Callable[[Source], object] = lambda source: None
    stamped: bool = True
    waits: bool = False


def tree_basis(source: Any) -> object:
    """The basis of a part that depends on the tree, its output and the run, and on no selection."""
    view = source.view
    tree = view.box, view.conditions, view.before_limit, view.within, view.opened, view.build
    return tree, view.output, view.run


def view_without(*ignored: str, lists: bool = False) -> Callable[[Any], object]:
    """The basis of a part that depends on every field of the view but these.

    Unless `lists`, it does not depend on the tabs, the table's order or the listed sliders either.
    """
    ignored += () if lists else ("tabs", "sort", "find", "listed")
    names = [each.name for each in fields(View) if each.name not in ignored]
    return lambda source: [getattr(source.view, name) for name in names]
