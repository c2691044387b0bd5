"""The runs of a log. Episodes may share timestamps, so a time series shows one run at a time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from core.arrays import Bools, Floats
from core.errors import InputError
from core.log.model import Log
from core.log.table import from_table, to_table

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Run:
    """One episode of one phase. `training` is true if all of its rows are training rows."""

    phase: str
    episode: int
    training: bool
    rows: int

    @property
    def label(self) -> str:
        return f"{self.phase}, episode {self.episode}"


def runs(log: Log) -> list[Run]:
    """In the order of the log."""
    groups = log.steps.groupby(["phase", "episode"], sort=False)["training"].agg(["all", "size"])
    return [
        Run(str(phase), int(episode), bool(training), int(rows))
        for (phase, episode), training, rows in groups.itertuples()
    ]


def default_run(log: Log) -> Run:
    """The first episode of the last test phase; the last episode where there is only training."""
    every = runs(log)
    tests = [run for run in every if not run.training]
    return next(run for run in tests if run.phase == tests[-1].phase) if tests else every[-1]


def select(log: Log, phase: str | None = None, episode: int | None = None) -> Log:
    """One run as a log of its own; whatever is not named takes the default."""
    every = runs(log)
    if phase is None:
        default = default_run(log)
        phase, episode = default.phase, default.episode if episode is None else episode
    fitting = [run for run in every if run.phase == phase and episode in (None, run.episode)]
    if not fitting:
        known = "; ".join(run.label for run in every[-6:])
        wanted = f"phase {phase!r}" + ("" if episode is None else f" with an episode {episode}")
        raise InputError(f"The log has no {wanted}. Its last runs: {known}.")
    if len(every) == 1:
        return log
    rows = (log.steps["phase"] == phase) & (log.steps["episode"] == fitting[0].episode)
    return from_table(to_table(log)[rows].reset_index(drop=True), log.notes)


def run_starts(steps: pd.DataFrame) -> Bools:
    """True on the first row of each run."""
    starts = np.zeros(len(steps), dtype=bool)
    starts[:1] = True
    for name in ("phase", "episode"):
        labels = steps[name].to_numpy()
        starts[1:] |= labels[1:] != labels[:-1]
    return starts


def following(log: Log, values: Floats) -> Floats:
    """Each row's successor within its run; NaN on a run's last row."""
    return np.where(np.roll(run_starts(log.steps), -1)[:, None], np.nan, np.roll(values, -1, 0))


def preceding(log: Log, values: Floats) -> Floats:
    """Each row's predecessor within its run; NaN on a run's first row."""
    return np.where(run_starts(log.steps)[:, None], np.nan, np.roll(values, 1, 0))
