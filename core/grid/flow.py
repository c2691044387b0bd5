"""AC power flow in batches: power-grid-model for speed, pandapower as the reference.

Both take a factor on the power of each load, then of each static generator, and the reactive
power of the actuators, which are the last static generators. They answer with a voltage per bus,
and with a row of NaN where the flow does not converge.
"""

import copy
import warnings
from functools import partial
from typing import Any, Protocol

import numpy as np

from core.arrays import Floats
from core.errors import InputError
from core.grid.networks import Net

AGREEMENT = 1e-6
STIFF_SOURCE_VA = 1e20  # pandapower's slack has no inner impedance


class Flow(Protocol):
    name: str

    def solve(self, factors: Floats, setpoints: Floats) -> Floats: ...


class ReferenceFlow:
    name = "pandapower"

    def __init__(self, net: Net) -> None:
        self._net = copy.deepcopy(net)
        self._loads = net.load[["p_mw", "q_mvar"]].to_numpy(float)
        self._generators = net.sgen[["p_mw", "q_mvar"]].to_numpy(float)

    def solve(self, factors: Floats, setpoints: Floats) -> Floats:
        return np.array([self._solve_one(*case) for case in zip(factors, setpoints, strict=True)])

    def _solve_one(self, factors: Floats, setpoints: Floats) -> Floats:
        import pandapower as pp

        net, loads = self._net, len(self._loads)
        generators = self._generators * factors[loads:, None]
        generators[-len(setpoints) :, 1] = setpoints
        net.load["p_mw"], net.load["q_mvar"] = self._loads.T * factors[:loads]
        net.sgen["p_mw"], net.sgen["q_mvar"] = generators.T
        try:
            pp.runpp(net, numba=False)  # compiling takes longer than hundreds of flows
        except pp.LoadflowNotConverged:
            return np.full(len(net.bus), np.nan)
        except Exception as error:  # pandapower has no common type for faults in a grid
            raise InputError(
                f"pandapower cannot solve this grid: {error}. Repair it until runpp accepts it."
            ) from error
        return net.res_bus.vm_pu.loc[net.bus.index].to_numpy(float)


class FastFlow:
    name = "power-grid-model"

    def __init__(self, net: Net) -> None:
        from power_grid_model import PowerGridModel, errors, initialize_array
        from power_grid_model_io.converters import PandaPowerConverter

        with warnings.catch_warnings(action="ignore"):
            data, _ = PandaPowerConverter(system_frequency=net.f_hz).load_input_data(net)
        data["source"]["sk"] = STIFF_SOURCE_VA
        self._new_model = partial(PowerGridModel, data, system_frequency=net.f_hz)
        self._model = self._new_model()
        self._divergence = (errors.IterationDiverge, errors.SparseMatrixError)
        self._buses, loads = len(net.bus), len(net.load)
        # A load becomes three rows: constant power, impedance and current.
        columns = {
            "sym_load": np.tile(np.arange(loads), 3),
            "sym_gen": loads + np.arange(len(net.sgen)),
        }
        self._elements = [
            (
                kind,
                column,
                initialize_array("update", kind, (1, len(column))),
                data[kind]["p_specified"].copy(),
                data[kind]["q_specified"].copy(),
            )
            for kind, column in columns.items()
            if len(column)
        ]

    def __getstate__(self) -> dict[str, Any]:
        """The model lives in C++, so a copy or a job's result builds its own."""
        return vars(self) | {"_model": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _model=state["_new_model"]())

    def solve(self, factors: Floats, setpoints: Floats) -> Floats:
        update: dict = {}
        for kind, column, blank, p, q in self._elements:
            factor = factors.take(column, axis=1)
            rows = update[kind] = blank.repeat(len(factors), axis=0)
            rows["p_specified"], rows["q_specified"] = factor * p, factor * q
        update["sym_gen"]["q_specified"][:, -setpoints.shape[1] :] = setpoints * 1e6
        nodes = self._solve_one(update) if len(factors) == 1 else self._solve_batch(update)
        voltages = nodes[:, : self._buses]
        return np.where(voltages > 0, voltages, np.nan)  # 0 is a bus without supply

    def _solve_batch(self, update: dict) -> Floats:
        result: dict = self._model.calculate_power_flow(
            update_data=update, output_component_types=["node"], continue_on_batch_error=True
        )
        voltages = result["node"]["u_pu"]
        if self._model.batch_error is not None:
            voltages[self._model.batch_error.failed_scenarios] = np.nan
        return voltages

    def _solve_one(self, update: dict) -> Floats:
        """A simulation is a long chain of single flows, which cost less outside a batch."""
        self._model.update(update_data={kind: rows[0] for kind, rows in update.items()})
        try:
            result: dict = self._model.calculate_power_flow(output_component_types=["node"])
        except self._divergence:
            return np.full((1, self._buses), np.nan)
        return result["node"]["u_pu"][None]


def checked_flow(net: Net, factors: Floats, setpoints: Floats) -> tuple[Flow, Floats]:
    """The fast flow if it agrees with pandapower on these cases, else pandapower itself.

    Also returns pandapower's voltages for the cases.
    """
    reference = ReferenceFlow(net)
    expected = reference.solve(factors, setpoints)
    try:
        fast = FastFlow(net)
        found = fast.solve(factors, setpoints)
    except Exception:  # the converter refuses what it cannot model, in many ways
        return reference, expected
    agrees = np.allclose(found, expected, rtol=0, atol=AGREEMENT, equal_nan=True)
    return (fast if agrees else reference), expected
