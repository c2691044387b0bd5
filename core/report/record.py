"""One run of a study's log, as one agent saw it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from core.arrays import Floats, Ints
from core.caching import cached_property
from core.errors import InputError
from core.log.episodes import Run, default_run, runs
from core.log.model import Log
from core.report.view import Rows
from core.study.linking import Linked, link
from core.study.model import Study

_GAP_STEPS = 1.5
_HOUR = np.timedelta64(3600, "s")


@dataclass(frozen=True, eq=False)
class Record:
    """`rows` are the run's row numbers in the log. Every other array has a place for each.

    Where the log's columns fit no inputs, `linked` is None and `problem` says why.
    """

    log: Log
    runs: list[Run]
    run: int
    rows: Ints
    linked: Linked | None
    problem: str = ""

    @cached_property
    def observations(self) -> Floats | None:
        return None if self.linked is None else self.linked.observations[self.rows]

    @cached_property
    def actions(self) -> Floats | None:
        logged = None if self.linked is None else self.linked.actions
        return None if logged is None else logged[self.rows]

    @cached_property
    def seen(self) -> Ints:
        """The places at which every input was logged."""
        if self.observations is None:
            return np.empty(0, dtype=np.int64)
        return np.flatnonzero(np.isfinite(self.observations).all(axis=1))

    @cached_property
    def times(self) -> np.ndarray:
        """Clock times, or row numbers where the log has no time for some row."""
        time = self.log.steps.get("time")
        if time is None or time.iloc[self.rows].isna().any():
            return self.rows
        return time.iloc[self.rows].dt.tz_localize(None).to_numpy("datetime64[ms]")

    @property
    def dated(self) -> bool:
        return self.times.dtype.kind == "M"

    @cached_property
    def interval(self) -> np.ndarray:
        """The usual time from one step to the next."""
        steps = np.diff(self.times)
        steps = np.sort(steps[steps.astype(np.int64) > 0])
        return steps[len(steps) // 2] if len(steps) else np.ones((), steps.dtype)

    @cached_property
    def gaps(self) -> Ints:
        """The places after which rows are missing."""
        return np.flatnonzero(np.diff(self.times) > self.interval * _GAP_STEPS)

    @cached_property
    def periods(self) -> tuple[Ints, list[str]]:
        """The place at which each labelled period starts, and its label."""
        if "period" not in self.log.steps:
            return np.empty(0, dtype=np.int64), []
        labels = self.log.steps["period"].iloc[self.rows].astype("string").fillna("").to_numpy()
        starts = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
        return starts, labels[starts].tolist()

    def hours(self, steps: int) -> float | None:
        return float(steps * (self.interval / _HOUR)) if self.dated else None

    def places(self, rows: Rows | None) -> slice:
        """The places of a pair of rows; of the whole run for None."""
        if rows is None:
            return slice(0, len(self.rows))
        return slice(*map(int, np.searchsorted(self.rows, [rows[0], rows[1] + 1])))

    def shown_places(self, window: Rows | None) -> slice:
        """As `places`, but the whole run for a window that misses it."""
        places = self.places(window)
        return places if places.stop > places.start else self.places(None)

    def extent(self, rows: Rows | None) -> Floats | None:
        """The least and the most of each input in these rows, shape (inputs, 2)."""
        return _extent(self, rows)

    def rows_between(self, start: object, end: object) -> Rows | None:
        """The first and last row between two values of the time axis."""
        try:
            ends = np.sort(np.array([start, end], "datetime64[us]" if self.dated else float))
        except (TypeError, ValueError) as error:
            raise InputError(f"{start} to {end} is not a time range.") from error
        rows = self.rows[(self.times >= ends[0]) & (self.times <= ends[1])]
        return (int(rows[0]), int(rows[-1])) if len(rows) else None

    def when(self, place: int) -> str:
        if not self.dated:
            return f"step {self.rows[place]}"
        seconds = ":%S" if self.interval < np.timedelta64(60, "s") else ""
        return f"{self.times[place].item():%a %d %b %Y %H:%M{seconds}}"


@lru_cache(maxsize=8)
def _extent(record: Record, rows: Rows | None) -> Floats | None:
    places = record.places(rows)
    seen = record.seen[(record.seen >= places.start) & (record.seen < places.stop)]
    if record.observations is None or not len(seen):
        return None
    values = record.observations[seen]
    return np.column_stack([values.min(axis=0), values.max(axis=0)])


@lru_cache(maxsize=8)
def record_of(study: Study, agent: str, run: int | None = None) -> Record | None:
    """The agent's side of a run, by default of the last test phase. None without a log."""
    log = study.log
    if log is None or log.steps.empty:
        return None
    every = runs(log)
    run = every.index(default_run(log)) if run is None else run
    if run >= len(every):
        raise InputError(f"The log's runs are numbered 0 to {len(every) - 1}.")
    chosen = (log.steps["phase"] == every[run].phase) & (log.steps["episode"] == every[run].episode)
    rows = np.flatnonzero(chosen)
    try:
        return Record(log, every, run, rows, link(study, agent))
    except InputError as error:
        return Record(log, every, run, rows, None, str(error))
