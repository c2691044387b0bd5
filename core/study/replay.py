"""Replay a log through an actor, to show that both were read and matched correctly."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Literal

import numpy as np

from core.actor.network import Actor
from core.arrays import Floats, Ints
from core.errors import MissingOptions
from core.log.episodes import default_run, following, preceding
from core.log.model import Log
from core.study.linking import Linked, link
from core.study.model import Study

MOST_ROWS = 20_000
FEWEST_ROWS = 3
# Shares of the action's range.
TOLERANCE = 1e-4
FLOAT32_NOISE = 1e-7
TOO_COARSE = 0.02

Verdict = Literal["agrees", "disagrees", "cannot tell"]


@dataclass(frozen=True)
class Rival:
    """Another reading of the log that fits about as well as the stated one, or `better`.

    `fits` says that it reproduces the logged actions, and `error` is its largest difference.
    """

    kind: Literal["sign", "mode", "swap", "shift"]
    description: str
    error: float
    fits: bool
    better: bool


@dataclass(frozen=True)
class Replay:
    """`error` is the largest difference, in the action's unit, over `rows` replayed steps.

    Where `measured` is false, the log holds no actions, and any shown are the actor's own.
    """

    verdict: Verdict
    sentence: str
    measured: bool = False
    error: float | None = None
    rows: int = 0
    training_rows: int = 0
    rivals: tuple[Rival, ...] = ()

    @property
    def label(self) -> str:
        """What to call the series of actions."""
        return "measured" if self.measured else "computed, not measured"


def replay(study: Study, agent: str) -> Replay:
    """Only the last test phase is replayed, since earlier ones may have had other weights."""
    try:
        linked = link(study, agent)
    except MissingOptions as error:
        return Replay("cannot tell", str(error))
    if study.log is None or linked is None:
        return Replay("cannot tell", "There is no log to replay.")
    if linked.actions is None:
        return Replay(
            "cannot tell",
            "No column of the log is matched to the actions, so they are computed, not measured.",
        )
    log, actor = study.log, study.actors[agent]
    whole = np.isfinite(linked.observations).all(axis=1) & np.isfinite(linked.actions).all(axis=1)
    training = int((whole & ~linked.counted).sum())
    usable = np.flatnonzero(whole & linked.counted & (log.steps["phase"] == default_run(log).phase))
    if not len(usable):
        cause = (
            "The log has only training steps, which are known not to replay: they hold random "
            "exploration and older weights."
            if training
            else "No step has all of the actor's inputs and its action, so nothing was replayed."
        )
        return Replay("cannot tell", cause, True, training_rows=training)
    rows = usable
    if len(usable) > MOST_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(usable, MOST_ROWS, replace=False))

    seen, logged = linked.observations[rows], linked.actions[rows]
    answered = actor.predict(seen)
    span, misses = _span(actor, answered), np.abs(answered - logged)
    exact = TOLERANCE * span + _sensitivity(actor, seen, np.abs(seen).max(axis=0) * 2.0**-23)
    rounded = np.zeros_like(exact)
    if (misses > exact).any():
        rounded += _sensitivity(actor, seen, _rounding(seen))
        rounded += 0.0 if actor.signature.categories else _rounding(logged)
    allowed = exact + rounded
    readings = _other_readings(actor, log, linked, rows, answered)
    rivals = _rivals(readings, misses, allowed, span)

    steps = f"{len(rows):,} {'steps' if len(rows) > 1 else 'step'}"
    if len(rows) < len(usable):
        steps += f" drawn from {len(usable):,}"
    wrong = int((misses > allowed).any(axis=1).sum())
    is_coarse = bool((rounded.mean(axis=0) > TOO_COARSE * span).any())
    is_flat = bool((np.ptp(logged, axis=0) <= TOO_COARSE * span).all())
    doubt = None
    if len(rows) < FEWEST_ROWS:
        doubt = "that is too few to tell"
    elif is_coarse:
        doubt = "its numbers are rounded too coarsely to tell"
    elif rivals and is_flat:
        doubt = f"its actions hardly vary, and it fits as well if {_either(list(rivals))}"
    verdict, text = _judge(actor, float(misses.max()), wrong, steps, rivals, doubt)
    if not linked.confirmed:
        text += f"; the inputs were only assumed to be {', '.join(linked.columns)}"
    if training:
        text += f"; {training:,} training steps are left out, as they are known not to replay"
    return Replay(verdict, f"{text}.", True, float(misses.max()), len(rows), training, rivals)


def _judge(
    actor: Actor,
    error: float,
    wrong: int,
    steps: str,
    rivals: tuple[Rival, ...],
    doubt: str | None,
) -> tuple[Verdict, str]:
    figure = f"{error:.2g} {actor.signature.meaning.unit or ''}".strip()
    by, within = (f" by up to {figure}", f" within {figure}") if error else ("", " exactly")
    if actor.signature.categories:
        by, within = "", " but for near ties" if error else within
    better = [rival for rival in rivals if rival.better]
    if wrong or any(rival.fits for rival in better):
        where = f"{wrong:,} of {steps}" if wrong else steps
        text = f"The log disagrees with the actor{by} in {where}"
        if fitting := [rival for rival in better if rival.fits]:
            text += f", but agrees if {_either(fitting)}"
        elif better:
            text += f", and fits better, though not fully, if {_either(better)}"
        return "disagrees", text
    if doubt:
        return "cannot tell", f"The log fits the actor{within} in {steps}, but {doubt}"
    also = f", though it fits as well if {_either(list(rivals))}" if rivals else ""
    return "agrees", f"The log agrees with the actor{within} in {steps}{also}"


def _either(rivals: list[Rival]) -> str:
    """Of several shifts or swaps, the sentence names the closest."""
    closest = {rival.kind: rival for rival in reversed(rivals)}
    return ", or if ".join(rival.description for rival in rivals if closest[rival.kind] is rival)


def _other_readings(
    actor: Actor, log: Log, linked: Linked, rows: Ints, answered: Floats
) -> Iterator[tuple[str, str, Floats]]:
    """Each misreading, with its differences from the log."""
    assert linked.actions is not None
    seen, logged = linked.observations[rows], linked.actions[rows]
    before = preceding(log, linked.actions)[rows]
    if not actor.signature.categories:
        yield "sign", "the action has the opposite sign", -answered - logged
        low, high = actor.signature.meaning.device_limit or (-np.inf, np.inf)
        for verb, step in (("added to", answered), ("subtracted from", -answered)):
            description = f"the actor's output is a step that is {verb} the logged setpoint"
            yield "mode", description, np.clip(before + step, low, high) - logged
        change = answered - actor.predict(preceding(log, linked.observations)[rows])
        yield "mode", "the log holds the steps between the actor's setpoints", change - logged
    for pair, order in _swaps(linked.columns):
        yield "swap", f"{pair} are swapped", actor.predict(seen[:, order]) - logged
    for pair, order in _swaps(linked.action_columns):
        yield "swap", f"{pair} are swapped", answered[:, order] - logged
    after = following(log, linked.actions)[rows]
    yield "shift", "the actions are logged one row late", answered - after
    yield "shift", "the actions are logged one row early", answered - before


def _swaps(columns: tuple[str, ...]) -> Iterator[tuple[str, list[int]]]:
    for one, other in islice(combinations(range(len(columns)), 2), 15):
        order = list(range(len(columns)))
        order[one], order[other] = other, one
        yield f"{columns[one]} and {columns[other]}", order


def _rivals(
    readings: Iterator[tuple], misses: Floats, allowed: Floats, span: Floats
) -> tuple[Rival, ...]:
    """Readings are compared by their root mean square, on the steps that both can replay."""
    own_fits, rivals = bool((misses <= allowed).all()), []
    for kind, description, differences in readings:
        shared = np.isfinite(differences).all(axis=1)
        if shared.sum() < max(FEWEST_ROWS - 1, len(shared) / 4):
            continue
        theirs = np.abs(differences[shared])
        own, other = (
            np.sqrt(np.mean((each / span) ** 2)) + FLOAT32_NOISE
            for each in (misses[shared], theirs)
        )
        fits = bool((theirs <= allowed[shared]).all())
        if other <= (2 * own if own_fits else own):
            better = other < own / (10 if own_fits else 2) or (fits and not own_fits)
            rivals.append(Rival(kind, description, float(theirs.max()), fits, bool(better)))
    return tuple(sorted(rivals, key=lambda rival: rival.error))


def _span(actor: Actor, answered: Floats) -> Floats:
    """The size of each action's range; without limits, that of the answers."""
    limited = np.ptp(actor.limits, axis=1)
    span = np.where(np.isfinite(limited), limited, 2 * np.abs(answered).max(axis=0))
    return np.where(span > 0, span, 1.0)


def _sensitivity(actor: Actor, seen: Floats, slack: Floats) -> Floats:
    """How far the action moves when each input is off by its `slack`."""
    answered = actor.predict(seen)
    moved = np.zeros_like(answered)
    for nudge in np.diag(slack)[slack > 0]:
        moved += np.maximum(*(np.abs(actor.predict(seen + n) - answered) for n in (nudge, -nudge)))
    return moved


def _rounding(values: Floats) -> Floats:
    """Half of each column's last digit, or of the grid that it lies on after scaling from kV."""
    halves = []
    for column in values.T:
        levels = np.unique(column)
        # A few round values, such as a limit of 1.5, say nothing about the logger's digits.
        grids = [10.0**-digits for digits in range(1 if len(levels) > 4 else 3, 7)]
        grids += [np.diff(levels).min()] if len(levels) > 9 else []
        fitting = (g for g in grids if np.abs(levels / g - np.round(levels / g)).max() < 1e-3)
        halves.append(max(fitting, default=0.0) / 2)
    return np.array(halves)
