"""A simulation or field log. Every table has one row per step, numbered from 0; a gap is NaN."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Trace:
    """What one agent saw and answered. Row k's action is its answer to row k's observation.

    `setpoints` is the device's Q once that action is applied, which differs from it for steps.
    """

    observations: pd.DataFrame
    actions: pd.DataFrame | None = None
    setpoints: pd.DataFrame | None = None
    rewards: pd.Series | None = None


@dataclass(frozen=True, eq=False)
class Log:
    """Bus voltages in p.u., with a column per bus (V4 for bus 4), and the agents' traces.

    `steps` has the columns phase (text), episode (integer) and training (boolean), and where they
    are known time (datetime) and period (a label such as "random attack").
    `undefended` holds the voltages of the same run without the defender, and `signals` any other
    numeric columns. `notes` tell the user how the file was understood.
    """

    steps: pd.DataFrame
    voltages: pd.DataFrame
    traces: Mapping[str, Trace] = field(default_factory=dict)
    undefended: pd.DataFrame | None = None
    signals: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()

    def observations(self, agent: str) -> pd.DataFrame:
        """What `agent` saw. Agents that take turns see different voltages in one step."""
        return self._trace(agent).observations

    def actions(self, agent: str) -> pd.DataFrame | None:
        """What `agent` answered, or None where that was not logged."""
        return self._trace(agent).actions

    def _trace(self, agent: str) -> Trace:
        if agent not in self.traces:
            known = ", ".join(self.traces) or "none"
            raise InputError(f"The log has no agent {agent!r}. Its agents: {known}.")
        return self.traces[agent]
