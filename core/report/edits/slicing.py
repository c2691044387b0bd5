"""Edits that choose which part of the tree and of the input space is drawn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.actor.signature import Range
from core.report.explanation import Explanation, explain
from core.report.ranges import takes_voltages
from core.report.slices import DIFFERENCE, MEAN, PRINCIPAL, axes_of
from core.report.view import MOST_SPREAD, View, read_number
from core.study.model import Study


def axis(study: Study, view: View, index: int, value: str) -> View:
    """Mean and difference come as a pair, unless the other axis is no voltage."""
    shown = explain(study, view)
    names = [each.name for each in shown.slice.axes]
    if value in PRINCIPAL and shown.components:
        return replace(view, axes=PRINCIPAL, held=(), zoom=())
    if shown.slice.is_principal:
        shown = explain(study, view := replace(view, axes=(), zoom=()))
        names = [each.name for each in shown.slice.axes]
    if value in names:
        return replace(view, axes=tuple(names if names.index(value) == index else names[::-1]))
    combined = [MEAN, DIFFERENCE] if MEAN in axes_of(shown.tree) else []
    single = [each.name for each in shown.tree.signature.inputs if takes_voltages(each)]
    names[index] = value
    for own, foreign in ((combined, single), (single, combined)):
        if value in own and names[1 - index] in foreign:
            names[1 - index] = next(name for name in own if name != value)
    zoom = _logged_difference(shown) if DIFFERENCE in set(names) & set(combined) else ()
    return replace(view, axes=tuple(names), held=(), zoom=zoom)


def _logged_difference(shown: Explanation) -> tuple[tuple[str, Range], ...]:
    """Neighbouring buses differ so little that the log would be a line on the whole axis."""
    if shown.record is None or shown.record.observations is None:
        return ()
    seen = shown.record.observations[shown.step_nodes >= 0]
    differences = seen @ axes_of(shown.tree)[DIFFERENCE].weights
    if not len(seen) or not (width := np.ptp(differences)):
        return ()
    low, high = differences.min() - width, differences.max() + width
    return ((DIFFERENCE, (float(f"{low:.4g}"), float(f"{high:.4g}"))),)


def hold(study: Study, view: View, index: str, value: object) -> View:
    held = dict(explain(study, view).slice.held_values) | {index: read_number(value)}
    return replace(view, held=tuple(held.items()))


def zoom(study: Study, view: View, ranges: Sequence[Range | None] = ()) -> View:
    """Narrow the map's axes; with no ranges, show the whole box again."""
    pairs = zip(explain(study, view).slice.axes, ranges, strict=False)
    narrowed = {each.name: (min(ends), max(ends)) for each, ends in pairs if ends}
    return replace(view, zoom=tuple((dict(view.zoom) | narrowed).items()) if ranges else ())


def close(study: Study, view: View) -> View:
    """Undo the opening of branches."""
    return replace(view, opened=())


def spread(study: Study, view: View, value: int) -> View:
    return replace(view, spread=min(max(view.spread + value, 0), MOST_SPREAD))


EDITS = (axis, hold, zoom, close, spread)
