"""A scenario's grid, ready to answer: which voltages follow from these setpoints at this time?"""

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.errors import InputError
from core.grid.flow import checked_flow
from core.grid.networks import build_network
from core.grid.profiles import driven_by, profile_shape
from core.grid.scenario import ROLES, STEP_MINUTES, Actuator, Role, Scenario


class Grid:
    """A row is an index into `times`. Setpoints have a column per actuator, the attacker's first.

    `net` is the pandapower grid at peak power, with the actuators as its last static generators.
    `buses` are those with supply; voltages have a column for each.
    """

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.net = build_network(scenario.grid)
        start = pd.Timestamp(scenario.test.start)
        last_year = (start + pd.Timedelta(days=scenario.test.days - 1)).year
        self.times = pd.date_range(
            str(start.year), str(last_year + 1), freq=f"{STEP_MINUTES}min", inclusive="left"
        )
        self._need_buses(list(self.net.bus.index), "is not in the grid")
        actuators = scenario.attacker.actuators + scenario.defender.actuators
        split = len(scenario.attacker.actuators)
        self.actuators: dict[Role, slice] = {
            "attacker": slice(0, split),
            "defender": slice(split, len(actuators)),
        }
        self._shapes, shape_of = self._attach_profiles()
        self._shape_of = np.concatenate([shape_of, np.zeros(len(actuators), int)])
        capability = np.stack([self._capability(actuator) for actuator in actuators], axis=1)
        low, high = np.transpose([actuator.limits for actuator in actuators])
        self.lowest, self.highest = np.maximum(low, -capability), np.minimum(high, capability)
        self._attach_actuators()

        self.flow, probed = checked_flow(self.net, *self._probes())
        self._supplied = np.flatnonzero(np.isfinite(probed).any(axis=0))
        if not len(self._supplied):
            raise InputError(
                "The power flow does not converge, even at the lightest load. Check the peak "
                "powers (in MW) and the grid."
            )
        self.buses: list[int] = self.net.bus.index[self._supplied].tolist()
        self._need_buses(self.buses, "has no supply")
        self.sensors = {
            role: np.array([self.buses.index(bus) for bus in scenario.side(role).sensors])
            for role in ROLES
        }

    def voltages(self, rows: Ints, setpoints: Floats) -> Floats:
        """Bus voltages in p.u.; a row of NaN where the power flow does not converge."""
        return self.flow.solve(self.factors(rows), setpoints).take(self._supplied, axis=1)

    def load_mw(self, rows: Ints) -> Floats:
        load = self.net.load
        peak = (load.p_mw * load.scaling * load.in_service).to_numpy(float)
        return self._shapes[rows] @ np.bincount(
            self._shape_of[: len(load)], peak, minlength=self._shapes.shape[1]
        )

    def sensitivity(self, role: Role) -> float:
        """p.u. at this side's sensors per Mvar at each of its actuators, at the median load."""
        nudge = 0.01
        setpoints = np.zeros((2, self.lowest.shape[1]))
        setpoints[1, self.actuators[role]] = nudge
        rows = np.repeat(self._rows_by_load()[len(self.times) // 2], 2)
        before, after = self.voltages(rows, setpoints)[:, self.sensors[role]].mean(axis=1)
        return float(after - before) / nudge

    def label(self, bus: int) -> str:
        return self.scenario.label(bus)

    def to_json(self) -> str:
        import pandapower as pp

        return pp.to_json(self.net)

    def factors(self, rows: Ints) -> Floats:
        """What a flow takes: the share of its peak power for each load, then each generator."""
        return self._shapes.take(rows, axis=0).take(self._shape_of, axis=1)

    def _rows_by_load(self) -> Ints:
        return np.argsort(self.load_mw(np.arange(len(self.times))), kind="stable")

    def _need_buses(self, known: list[int], fault: str) -> None:
        for role in ROLES:
            side = self.scenario.side(role)
            for bus in (*side.sensors, *side.buses):
                if bus not in known:
                    raise InputError(
                        f"The {role} uses bus {bus}, which {fault}. Choose another index from "
                        "the grid's bus table."
                    )

    def _attach_profiles(self) -> tuple[Floats, Ints]:
        """The profiles as columns, after a constant one, and each element's column."""
        elements = [(table, i) for table in (self.net.load, self.net.sgen) for i in table.index]
        names = [str(table.at[i, "name"] or "") for table, i in elements]
        shapes, shape_of = [np.ones(len(self.times))], np.zeros(len(elements), int)
        for profile in self.scenario.profiles:
            matches = driven_by(profile, names)
            shape_of[matches] = len(shapes)
            shapes.append(profile_shape(profile, self.times))
            if profile.peak_mw is not None:
                for table, i in (elements[k] for k in matches):
                    p, q = table.at[i, "p_mw"], table.at[i, "q_mvar"]
                    peak = [profile.peak_mw, q * profile.peak_mw / p if p else q, 1.0]
                    table.loc[i, ["p_mw", "q_mvar", "scaling"]] = peak
        return np.stack(shapes, axis=1), shape_of

    def _capability(self, actuator: Actuator) -> Floats:
        """The largest |Q| that the inverter has room for at each time: √(S² − P²)."""
        power = np.zeros(len(self.times))
        if actuator.generator is not None:
            sgen = self.net.sgen
            found = np.flatnonzero((sgen.name == actuator.generator) & (sgen.bus == actuator.bus))
            if len(found) != 1:
                raise InputError(
                    f"Bus {actuator.bus} has {len(found)} static generators named "
                    f"{actuator.generator!r}. Name exactly one."
                )
            own = sgen.iloc[found[0]]
            if own.q_mvar:
                raise InputError(
                    f"{actuator.generator!r} has reactive power of its own. Set its q_mvar to 0, "
                    "since the actuator sets it."
                )
            shape = self._shapes[:, self._shape_of[len(self.net.load) + found[0]]]
            power = shape * own.p_mw * own.scaling * own.in_service
        return np.sqrt(np.maximum((actuator.rating_mva or np.inf) ** 2 - power**2, 0.0))

    def _attach_actuators(self) -> None:
        import pandapower as pp

        for role in ROLES:
            for bus in self.scenario.side(role).buses:
                pp.create_sgen(self.net, bus, p_mw=0.0, name=role)

    def _probes(self) -> tuple[Floats, Floats]:
        """The cases on which the fast flow is checked: each profile's extremes, at the limits."""
        ends = [self._shapes[:, 1:].argmin(axis=0)[:4], self._shapes[:, 1:].argmax(axis=0)[:4]]
        rows = np.unique(np.concatenate([self._rows_by_load()[[0, -1]], *ends]))
        setpoints = [np.zeros_like(self.lowest[rows]), self.lowest[rows], self.highest[rows]]
        return self.factors(np.tile(rows, 3)), np.concatenate(setpoints)
