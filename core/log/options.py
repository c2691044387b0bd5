"""What a user can state about a log where the file is silent or ambiguous."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from math import inf
from numbers import Real
from typing import Any, Literal, Self

from core.errors import InputError


@dataclass(frozen=True)
class LogOptions:
    """`nominal_kv` is one number, or one per column. `gap_value` is a stand-in such as -9999."""

    nominal_kv: float | Mapping[str, float] | None = None
    voltage_columns: Sequence[str] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    timezone: str | None = None
    decimal: Literal[".", ","] | None = None
    gap_value: float | None = None
    sheet: str | None = None
    encoding: str = "utf-8-sig"

    def __post_init__(self) -> None:
        if self.dates not in (None, "day-first", "month-first"):
            raise InputError(f"dates is {self.dates!r}; choose day-first or month-first.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal is {self.decimal!r}; choose '.' or ','.")
        if isinstance(self.voltage_columns, str):
            raise InputError("voltage_columns is one text; give a list of column names.")
        if not isinstance(self.gap_value, Real | None):
            raise InputError(f"gap_value is {self.gap_value!r}; give a number.")
        nominal = self.nominal_kv
        for value in nominal.values() if isinstance(nominal, Mapping) else [nominal]:
            if value is not None and not (isinstance(value, Real) and 0 < float(value) < inf):
                raise InputError(f"nominal_kv is {value!r}; give a positive number, such as 20.")

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """None stands for an option that was not given."""
        given = {name: value for name, value in options.items() if value is not None}
        if unknown := sorted(set(given) - set(LOG_OPTIONS)):
            raise InputError(f"A log has no option {unknown[0]}; it has {', '.join(LOG_OPTIONS)}.")
        return cls(**given)


LOG_OPTIONS = tuple(field.name for field in fields(LogOptions))
