"""Find the voltages among a table's numeric columns, and bring them to p.u."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from core.errors import InputError, MissingOptions
from core.log.names import bus_name, listed, names_voltage, stated_unit
from core.log.options import LogOptions

# A typical value outside this range is in another unit: 0.58 is phase to earth, 0.69 is kV.
TYPICAL = (0.7, 1.3)
HIGHEST = 2.0


def find_voltages(
    columns: Mapping[str, pd.Series], options: LogOptions, notes: list[str]
) -> dict[str, tuple[str, pd.Series]]:
    """For each column that is a voltage: its name in the log, and its values in p.u."""
    chosen = options.voltage_columns
    if chosen is None:
        by_value = [
            name
            for name, values in columns.items()
            if names_voltage(name) is None and _looks_like_voltage(values, _bases(name, options))
        ]
        chosen = [name for name in columns if name in by_value or names_voltage(name)]
        if by_value:
            notes.append(f"Taken as voltages because of their values: {listed(by_value)}.")
    elif unknown := [name for name in chosen if name not in columns]:
        raise InputError(
            f"There is no column of numbers named {unknown[0]!r}. Choose from {listed(columns)}."
        )
    if dead := [name for name in chosen if (columns[name].to_numpy() == 0).any()]:
        notes.append(
            f"Voltages of exactly 0 are kept as outages: {listed(dead)}. If 0 marks a missing "
            "value, state it as the option gap_value."
        )
    buses = {name: bus_name(name) for name in chosen}
    claims = Counter(buses.values())
    return {
        name: (bus if bus and claims[bus] == 1 else name, _per_unit(name, columns[name], options))
        for name, bus in buses.items()
    }


def check_range(name: str, values: pd.Series) -> None:
    wrong = (values.to_numpy() < 0) | (values.to_numpy() > HIGHEST)
    if wrong.any():
        row = values.index[wrong.argmax()]
        raise InputError(
            f"Row {row} gives {name} as {values[row]:g} p.u., which no grid reaches. Correct or "
            "empty that cell; if the number marks missing values, state it as the option gap_value."
        )


def _nominal(name: str, options: LogOptions) -> float | None:
    nominal = options.nominal_kv
    if isinstance(nominal, Mapping):
        return nominal.get(name, nominal.get(bus_name(name) or name))
    return nominal


def _bases(name: str, options: LogOptions) -> list[float]:
    """The values that could stand for 1 p.u. in this column."""
    bases = {"p.u.": 1.0, "%": 100.0}
    if nominal := _nominal(name, options):
        bases = {"kV": nominal, "V": nominal * 1000} | bases
    if unit := stated_unit(name):
        return [bases[unit]] if unit in bases else []
    return [base for unit, base in bases.items() if unit != "%"]


def _live(values: pd.Series) -> np.ndarray:
    """Some thousand values from all over the column, without gaps and outages."""
    live = values.to_numpy()
    live = live[live > 0]
    return live[:: len(live) // 5000 + 1]


def _looks_like_voltage(values: pd.Series, bases: list[float]) -> bool:
    live = _live(values)
    if (
        not len(live)
        or (live == 1).all()
        or values.min() < 0
        or stated_unit(str(values.name)) == "%"
    ):
        return False
    low, high = np.quantile(live, [0.05, 0.95])
    return any(low >= 0.8 * base and high <= 1.2 * base for base in bases)


def _per_unit(name: str, values: pd.Series, options: LogOptions) -> pd.Series:
    live = _live(values)
    typical = np.median(live) if len(live) else None
    for base in _bases(name, options):
        if typical is None or TYPICAL[0] <= typical / base <= TYPICAL[1]:
            scaled = values if base == 1 else values / base
            check_range(name, scaled)
            return scaled
    if typical is None:
        check_range(name, values)
        return values
    if nominal := _nominal(name, options):
        raise MissingOptions(
            f"{name} is typically {typical:g}, which does not fit a nominal voltage of "
            f"{nominal:g} kV. Correct nominal_kv: it can be given per column, and is divided by "
            "√3 for voltages from phase to earth.",
            ("nominal_kv",),
        )
    raise MissingOptions(
        f"{name} is typically {typical:g} {stated_unit(name) or ''}".rstrip()
        + ", so it is no voltage in p.u. State the nominal voltage in kV with the option "
        "nominal_kv, or name the voltages with voltage_columns.",
        ("nominal_kv", "voltage_columns"),
    )
