"""What the Closed loop page is asked, and the analyses that answer it."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from core.actor.network import Actor
from core.errors import InputError
from core.grid.files import Shelf
from core.grid.loop.analysis import Analysis, analyse
from core.grid.loop.gridless import MOST_DELAY, Estimate, estimate
from core.grid.loop.linear import LinearModel, linearise
from core.grid.model import Grid
from core.grid.statistics import Band, checked_band
from core.report.view import read_number
from dashboard.catalog import Catalog, bundled_titles
from dashboard.pages.lab import sources

NO_GRID, OWN = "none", "own"
CONTROLLERS = {"volt_var": "Volt/VAR curve", "droop": "Droop", "integral": "Integral controller"}
_MOST_QUICK_NEURONS = 64


@dataclass(frozen=True)
class Question:
    """The controls' text, under the names that the address gives them."""

    study: str = "duel"
    defender: str = OWN
    mode: str = "stated"
    load: str = "all"
    range: str = ""
    time: str = ""
    low: str = "0.9"
    high: str = "1.1"
    dv_dq: str = "0.015"
    voltage: str = "1.0"
    delay: str = "0"

    def number(self, name: str, label: str) -> float:
        try:
            return read_number(getattr(self, name))
        except InputError as error:
            raise InputError(f"{label}: {error}") from error

    @property
    def band(self) -> Band:
        return checked_band((self.number("low", "Band"), self.number("high", "Band")))

    @property
    def stated_mode(self) -> str | None:
        return None if self.mode == "stated" else self.mode

    @property
    def loads(self) -> str:
        if not (text := {"range": self.range, "time": self.time}.get(self.load, self.load).strip()):
            raise InputError("Type a range such as 1 to 2, or a time such as 2017-05-01 12:00.")
        return text


def defender_of(catalog: Catalog, asked: Question) -> tuple[str, str, Actor] | None:
    """As `sources.chosen_actor`; None for a built-in controller."""
    if asked.defender in CONTROLLERS:
        return None
    own = f"{asked.study}:defender"
    chosen = sources.chosen_actor(catalog, own if asked.defender == OWN else asked.defender)
    # The same network can settle in one mode and hunt in the other, so the page does not guess.
    if asked.defender != OWN and not (chosen[2].signature.meaning.mode or asked.stated_mode):
        raise InputError(
            "This actor does not state whether it gives a setpoint or a step. Under “Its action "
            "is”, choose Absolute or Incremental."
        )
    return chosen


def _policy(catalog: Catalog, asked: Question) -> Actor | str:
    if asked.study == NO_GRID and asked.defender == OWN:
        asked = replace(asked, defender=f"{Question.study}:defender")
    return chosen[2] if (chosen := defender_of(catalog, asked)) else asked.defender


def is_quick(catalog: Catalog, asked: Question) -> bool:
    """Whether a request may work out the answer: a small defender, and none of the user's grids."""
    policy = _policy(catalog, asked)
    neurons = 0 if isinstance(policy, str) else sum(each.width for each in policy.layers[:-1])
    return asked.study in (NO_GRID, *bundled_titles()) and neurons <= _MOST_QUICK_NEURONS


def analysis(catalog: Catalog, asked: Question) -> Analysis:
    model = catalog, asked.study, asked.loads
    return _analysis(model, _policy(catalog, asked), asked.stated_mode, asked.band)


@lru_cache(maxsize=8)
def _analysis(
    model: tuple[Catalog, str, str], defender: Actor | str, mode: str | None, band: Band
) -> Analysis:
    return analyse(deepcopy(_grid(*model[:2])), defender, mode, _linear(*model), band)


@lru_cache(maxsize=4)
def _linear(catalog: Catalog, key: str, loads: str) -> LinearModel:
    return linearise(deepcopy(_grid(catalog, key)), loads)


@lru_cache(maxsize=4)
def _grid(catalog: Catalog, key: str) -> Grid:
    """A power flow keeps state, so each request works on a copy, and none waits for another."""
    return Grid(sources.shelf(catalog).unpacked(sources.kept_files(catalog, key)))


def _analysed(
    kept: dict[str, bytes], defender: Actor | str, mode: str | None, loads: str, band: Band
) -> Analysis:
    with TemporaryDirectory() as folder:
        return analyse(Shelf(Path(folder)).unpacked(kept), defender, mode, loads, band)


def work_for(catalog: Catalog, asked: Question) -> Callable[[], Analysis | Estimate]:
    """The question's work, with all that it needs, for a machine without this workspace."""
    policy = _policy(catalog, asked)
    if asked.study == NO_GRID:
        return _estimating(policy, asked)
    kept = sources.kept_files(catalog, asked.study)
    return partial(_analysed, kept, policy, asked.stated_mode, asked.loads, asked.band)


def work_out(
    report: Callable[..., None], asked: Question, work: Callable[[], Analysis | Estimate]
) -> tuple[Question, Analysis | Estimate]:
    """A job. Its result names the question, so that it is never shown for another."""
    report("Closing the loop")
    return asked, work()


def estimated(catalog: Catalog, asked: Question) -> Estimate:
    return _estimating(_policy(catalog, asked), asked)()


def _estimating(policy: Actor | str, asked: Question) -> Callable[[], Estimate]:
    if isinstance(policy, str):
        raise InputError("A built-in controller needs a grid. Choose a grid, or an actor.")
    if not (delay := asked.number("delay", "Delay")).is_integer():
        raise InputError(f"Give the delay in whole control steps, from 0 to {MOST_DELAY}.")
    slope, voltage = asked.number("dv_dq", "dV/dQ"), asked.number("voltage", "Voltage at Q = 0")
    return partial(estimate, policy, slope, voltage, int(delay), asked.stated_mode, asked.band)
