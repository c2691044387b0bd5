"""An axis: from values to pixels, and its ticks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from core.arrays import Floats

_SECONDS = (1, 5, 15, 60, 300, 900, 3600, 7200, 10800, 21600, 43200)
_DAYS = (1, 2, 7, 14)
_DAY = 86_400_000


@dataclass(frozen=True)
class Axis:
    """`low` is drawn at the pixel `start`, and `high` at `end`."""

    settings: dict[str, Any]
    low: float
    high: float
    start: float = 0.0
    end: float = 1.0

    def __call__(self, values: Any) -> Floats:
        shares = (np.asarray(values, float) - self.low) / (self.high - self.low or 1)
        # Far outside the plot, a renderer's fixed-point numbers would overflow.
        return np.asarray(self.start + np.clip(shares, -50, 50) * (self.end - self.start))

    @property
    def title(self) -> str:
        return str(self.settings.get("title", {}).get("text", ""))

    def ticks(self, most: int) -> list[tuple[float, str]]:
        if "tickvals" in self.settings:
            named = [*zip(self.settings["tickvals"], self.settings["ticktext"], strict=True)]
            return named[:: (len(named) - 1) // (2 * most) + 1] if named else []
        least = (self.high - self.low or 1) / most
        if self.settings.get("type") == "date":
            return self._dates(least)
        power = 10.0 ** np.floor(np.log10(least))
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= least * 0.999)
        return [(v, f"{round(v / step) * step:z.10g}".replace("-", "−")) for v in self._every(step)]

    def _every(self, step: float) -> list[float]:
        first, last = np.ceil(self.low / step - 1e-6), np.floor(self.high / step + 1e-6)
        return list(np.arange(first, last + 1) * step)

    def _dates(self, least: float) -> list[tuple[float, str]]:
        steps = [1000 * each for each in _SECONDS] + [_DAY * each for each in _DAYS]
        if step := next((each for each in steps if each >= least), None):
            clock = "%H:%M:%S" if step < 60_000 else "%H:%M"
            values, form = self._every(step), "%d %b<br>%Y" if step >= _DAY else f"{clock}<br>%d %b"
        else:
            ends = pd.to_datetime([self.low, self.high], unit="ms")
            months = pd.date_range(*ends, freq=f"{int(least // (31 * _DAY)) + 1}MS", normalize=True)
            values, form = months.to_numpy("datetime64[ms]").astype(float).tolist(), "%b<br>%Y"
        kept = [each for each in values if each >= self.low]
        return [(each, pd.Timestamp(each, unit="ms").strftime(form)) for each in kept]
