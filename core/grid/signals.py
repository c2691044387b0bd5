"""The names and the meaning of a side's inputs and outputs."""

from core.actor.signature import Input, Meaning, Output, Range, Signature
from core.grid.model import Grid
from core.grid.scenario import Scenario, Side


def voltage_name(bus: int) -> str:
    return f"V{bus}"


def actuator_names(side: Side, stem: str) -> list[str]:
    return [stem] if len(side.buses) == 1 else [f"{stem}{bus}" for bus in side.buses]


def action_ranges(side: Side) -> list[Range]:
    limits = [actuator.limits for actuator in side.actuators]
    if side.mode == "absolute":
        return limits
    steps = [side.step_limit or high - low for low, high in limits]
    return [(-step, step) for step in steps]


def side_signature(grid: Grid | Scenario, side: Side) -> Signature:
    limits = [actuator.limits for actuator in side.actuators]
    places = [""] if len(limits) == 1 else [f" at bus {bus}" for bus in side.buses]
    inputs = [Input(voltage_name(bus), grid.label(bus), "voltage", "p.u.") for bus in side.sensors]
    if side.sees_own_setpoint:
        inputs += [
            Input(f"{name}_last", f"Own last setpoint{place}", "other", "Mvar", limit)
            for name, place, limit in zip(actuator_names(side, "Q"), places, limits, strict=True)
        ]
    steps = side.mode == "incremental"
    names = actuator_names(side, "dQ" if steps else "Q")
    meaning = Meaning(
        unit="Mvar",
        sign="injects",
        mode="step" if steps else "setpoint",
        step_limit=side.step_limit if steps else None,
        device_limit=limits[0] if len(set(limits)) == 1 else None,
    )
    outputs = [
        Output(name, range=span) for name, span in zip(names, action_ranges(side), strict=True)
    ]
    return Signature(tuple(inputs), tuple(outputs), meaning)
