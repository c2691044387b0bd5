"""Edits that choose which stretch of the log is drawn."""

from dataclasses import replace

from core.errors import InputError
from core.report.record import Record, record_of
from core.report.view import View
from core.study.model import Study

_FEWEST_STEPS = 8


def _record(study: Study, view: View) -> Record:
    record = record_of(study, view.agent, view.run)
    if record is None:
        raise InputError("This study has no log. Open the actor together with one.")
    return record


def _around(record: Record, view: View, centre: float, length: float) -> View:
    """The window of about `length` steps round a place, kept within the run."""
    steps, total = max(round(length), _FEWEST_STEPS), len(record.rows)
    if steps >= total:
        return replace(view, window=None)
    first = min(max(round(centre - steps / 2), 0), total - steps)
    return replace(view, window=(int(record.rows[first]), int(record.rows[first + steps - 1])))


def showing(study: Study, view: View, row: int) -> View:
    """The view with its window moved, if need be, so that it holds `row`."""
    if view.window is None or view.window[0] <= row <= view.window[1]:
        return view
    record = _record(study, view)
    places = record.shown_places(view.window)
    return _around(record, view, record.places((row, row)).start, places.stop - places.start)


def run(study: Study, view: View, value: int) -> View:
    record_of(study, view.agent, int(value))
    return replace(view, run=int(value), window=None, step=None, span=None)


def window(study: Study, view: View, start: object = None, end: object = None) -> View:
    """Between two values of the time axis; without them, the whole run."""
    rows = None if start is None else _record(study, view).rows_between(start, end)
    return replace(view, window=rows)


def window_of_span(study: Study, view: View) -> View:
    record = _record(study, view)
    places = record.shown_places(view.span)
    return _around(record, view, (places.start + places.stop) / 2, places.stop - places.start)


def move_window(study: Study, view: View, shift: float = 0, scale: float = 1) -> View:
    """Shift by a share of the window's length, or scale it about the selected step."""
    record = _record(study, view)
    places = record.shown_places(view.window)
    length, centre = places.stop - places.start, (places.start + places.stop) / 2
    if not shift and view.step is not None:
        chosen = record.places((view.step, view.step)).start
        centre = chosen if places.start <= chosen < places.stop else centre
    return _around(record, view, centre + shift * length, length * scale)


EDITS = (run, window, window_of_span, move_window)
