"""Edits that choose how much detail is shown, and which lists."""

from dataclasses import replace

import numpy as np

from core.errors import InputError
from core.report.explanation import Explanation, explain
from core.report.view import View, read_number
from core.report.wording.amounts import Amounts
from core.study.model import Study

# The Detail slider's stops, as shares of the action's range or, for argmax, of the domain.
DETAIL_SHARES = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2)


def detail_stops(shown: Explanation) -> list[float]:
    size = 1.0
    if not shown.exact.signature.categories:
        action = Amounts(shown.exact, shown.view.output)
        size = action.full_range or action.high - action.low
    size = size if np.isfinite(size) and size > 0 else 1.0
    return [float(f"{share * size:.2g}") for share in DETAIL_SHARES]


def detail(study: Study, view: View, value: int) -> View:
    stops = detail_stops(explain(study, replace(view, within=0.0)))
    return _with_error(view, stops[min(max(int(value), 0), len(stops) - 1)])


def within(study: Study, view: View, value: object) -> View:
    """A typed error, or "exact". A share may be typed as a percentage."""
    text = str(value).strip().lower()
    if text in ("", "exact"):
        return _with_error(view, 0.0)
    is_share = study.actors[view.agent].signature.categories and not view.before_limit
    if is_share:
        return _with_error(view, read_number(text.removesuffix("%")) / 100)
    return _with_error(view, read_number(text))


def _with_error(view: View, error: float) -> View:
    """A depth would name an unrelated branch of the other tree."""
    return replace(view, within=error, depth=None)


def peak(study: Study, view: View) -> View:
    """Select the point at which the simplified rules are furthest from the actor."""
    found = explain(study, view).tree.approximation
    if found is None:
        raise InputError("This tree is exact, so it has no largest error.")
    return replace(view.selecting(point=found.peak), held=(), zoom=())


def tab(study: Study, view: View, index: str, value: str) -> View:
    """An empty value is the panel's first tab."""
    chosen = dict(view.tabs) | {index: value}
    return replace(view, tabs=tuple(pair for pair in chosen.items() if pair[1]))


def sort(study: Study, view: View, value: str) -> View:
    return replace(view, sort=value)


def find(study: Study, view: View, value: str | None) -> View:
    return replace(view, find=(value or "")[:80], listed=0)


def listed(study: Study, view: View, value: int) -> View:
    return replace(view, listed=max(int(value), 0))


EDITS = (detail, within, peak, tab, sort, find, listed)
