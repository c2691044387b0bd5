"""Edits that move the selection a little, as the arrow keys do."""

from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.errors import InputError
from core.report.edits import selection
from core.report.edits.slicing import zoom
from core.report.edits.timeline import showing
from core.report.explanation import Explanation, explain
from core.report.figures.tree_window import path_of
from core.report.slices import Slice
from core.report.view import View
from core.study.model import Study

_NUDGES_ACROSS = 25


def walk(study: Study, view: View, value: str) -> View:
    """To the branch "n" or "y" beneath the selected node, "up", or else to the root."""
    shown = explain(study, view)
    if shown.node is None:
        return selection.node(study, view, "")
    path = path_of(shown.tree, shown.node)
    return selection.node(
        study, view, {"n": f"{path}n", "y": f"{path}y", "up": path[:-1]}.get(value, "")
    )


def _spot(shown: Explanation, cut: Slice) -> Floats:
    point = shown.typical if shown.node is None or shown.point is None else shown.point
    return np.asarray(np.clip(cut.coords(point[None])[0], *cut.ranges.T))


def nudge(study: Study, view: View, figure: str, by: list[float]) -> View:
    """Select the point so many steps across and up the map, or along the response curve."""
    shown = explain(study, view)
    cut = shown.response_slice if figure == "response" else shown.slice
    steps = np.array(by[: len(cut.axes)]) * np.ptp(cut.ranges, axis=1) / _NUDGES_ACROSS
    return selection.place(study, view, figure, (_spot(shown, cut) + steps).tolist())


def magnify(study: Study, view: View, value: float) -> View:
    """Zoom the map by this factor, about the selection."""
    shown = explain(study, view)
    cut, whole = shown.slice, replace(shown, view=replace(view, zoom=())).slice.ranges
    widths = np.minimum(np.ptp(cut.ranges, axis=1) / value, np.ptp(whole, axis=1))
    if np.allclose(widths, np.ptp(whole, axis=1), rtol=1e-3, atol=0):
        return zoom(study, view)
    lows = np.clip(_spot(shown, cut) - widths / 2, whole[:, 0], whole[:, 1] - widths)
    return zoom(study, view, np.column_stack([lows, lows + widths]).tolist())


def stretch(study: Study, view: View, value: int) -> View:
    """Add the step after or before to the selected step or time range."""
    shown = explain(study, view)
    if shown.record is None or (places := shown.chosen_places) is None:
        raise InputError("Select a time step first, with ← or →.")
    rows = shown.record.rows[max(places.start - (value < 0), 0) : places.stop + (value > 0)]
    span = int(rows[0]), int(rows[-1])
    return showing(study, view.selecting(span=span), span[value > 0])


EDITS = (walk, nudge, magnify, stretch)
