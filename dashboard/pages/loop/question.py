"""What the Closed loop page is asked, and the analyses that answer it."""

from dataclasses import dataclass, replace
from functools import lru_cache

from core.actor.network import Actor
from core.errors import InputError
from core.grid.loop.analysis import Analysis, analyse
from core.grid.loop.gridless import MOST_DELAY, Estimate, estimate
from core.grid.loop.linear import LinearModel, linearise
from core.grid.model import Grid
from core.grid.statistics import Band, checked_band
from core.report.view import read_number
from dashboard.catalog import Catalog
from dashboard.pages.lab import sources

NO_GRID, OWN = "none", "own"
CONTROLLERS = {"volt_var": "Volt/VAR curve", "droop": "Droop", "integral": "Integral controller"}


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


def analysis(catalog: Catalog, asked: Question) -> Analysis:
    """Hold `sources.GRID_LOCK`."""
    band, loads, chosen = asked.band, asked.loads, defender_of(catalog, asked)
    model = sources.grid_of(catalog, asked.study), loads
    return _analysis(model, chosen[2] if chosen else asked.defender, asked.stated_mode, band)


@lru_cache(maxsize=8)
def _analysis(
    model: tuple[Grid, str], defender: Actor | str, mode: str | None, band: Band
) -> Analysis:
    return analyse(model[0], defender, mode, _linear(*model), band)


@lru_cache(maxsize=4)
def _linear(grid: Grid, loads: str) -> LinearModel:
    return linearise(grid, loads)


def estimated(catalog: Catalog, asked: Question) -> Estimate:
    if asked.defender == OWN:
        asked = replace(asked, defender=f"{Question.study}:defender")
    if (chosen := defender_of(catalog, asked)) is None:
        raise InputError("A built-in controller needs a grid. Choose a grid, or an actor.")
    if not (delay := asked.number("delay", "Delay")).is_integer():
        raise InputError(f"Give the delay in whole control steps, from 0 to {MOST_DELAY}.")
    slope, voltage = asked.number("dv_dq", "dV/dQ"), asked.number("voltage", "Voltage at Q = 0")
    return estimate(chosen[2], slope, voltage, int(delay), asked.stated_mode, asked.band)
