"""Turn the columns of any tabular file into a log."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.errors import InputError, MissingOptions
from core.log.model import Log
from core.log.names import MOSAIK_UID, listed, names_voltage, words
from core.log.numbers import TEXT, read_numbers
from core.log.options import LogOptions
from core.log.table import BUS_COLUMN, PLACED_COLUMN, from_table
from core.log.timeline import in_order
from core.log.times import clock_seconds, counted_times, is_clock, is_date, read_times
from core.log.voltages import check_range, find_voltages
from core.log.writer import unguarded

LABEL_COLUMNS = ("phase", "period", "training")
_TIME_NAME = re.compile(
    r"(.*\.)?(local|utc|unix)?[ _]?"
    r"(t|time|date|date[ _]?time|time[ _]?stamp|zeit|zeitstempel|datum)"
    r"([ _]*[\[(].*|[ _](s|ms|utc))?"
)
_STEP_NAME = re.compile(r"(time[ _]?)?step|index|tick|ticks")
_BUS_NAME = re.compile(r"(bus|node|knoten|station|substation)([ _]?(id|name|index))?|name")
_TRAINING_PHASE = re.compile(r"(?!.*(test|eval)).*(?<!cons)train(?!ed)", re.IGNORECASE)
_SUMMARY = r"(?i)\s*(grand )?(totals?|sum|summe|gesamt|mean|average|mittelwert|min\w*|max\w*):?\s*"
_TRUTH = {"true": True, "wahr": True, "1": True, "1.0": True, "yes": True}
_TRUTH |= {"false": False, "falsch": False, "0": False, "0.0": False, "no": False, "": False}


def interpret(
    frame: pd.DataFrame, options: LogOptions, notes: Sequence[str] = (), decimal: str = "."
) -> Log:
    """`frame` has the file's column names, and its index numbers the file's rows."""
    notes = list(notes)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Two columns are named {twice!r}. Rename or remove one of them.")
    frame = _without_summaries(frame, notes)
    if frame.empty:
        raise InputError("There are no rows of data. Export the log again.")
    columns = {str(name): frame[name] for name in frame}
    own_layout = {"phase", "episode", "training"} <= {name.lower() for name in columns}
    if not own_layout:
        _join_conductors(columns)
    table = _take_labels(columns, frame.index, decimal, own_layout)
    clock = _take_clock(columns, table, options, decimal, notes)
    if not own_layout:
        _spread_buses(columns, table, clock, decimal)
    numbers = _numbers(columns, options, decimal, notes)

    placed = {n: v for n, v in numbers.items() if PLACED_COLUMN.fullmatch(n)}
    if own_layout and options.nominal_kv is None:
        # A simulated attack may hold a voltage far from any typical value.
        placed |= {n: v for n, v in numbers.items() if BUS_COLUMN.fullmatch(n)}
    for name in filter(re.compile(r"V\d|voltage:|undefended:").match, placed):
        check_range(name, placed[name])
    voltages = find_voltages({n: v for n, v in numbers.items() if n not in placed}, options, notes)
    if not voltages and not placed and options.voltage_columns is None:
        raise MissingOptions(
            f"None of the columns of numbers ({listed(numbers) or 'there are none'}) is known to "
            "be a voltage. Name them with the option voltage_columns; for kV, add nominal_kv.",
            ("voltage_columns", "nominal_kv"),
        )
    for name, values in numbers.items():
        if name in voltages:
            table[f"voltage:{voltages[name][0]}"] = voltages[name][1]
        else:
            table[name if name in placed else f"signal:{name}"] = values
    if any(map(MOSAIK_UID.fullmatch, voltages)):
        notes.append("MIDAS logs a setpoint one row after the voltages that it answers.")
    ordered = in_order(pd.DataFrame(table, copy=False), clock, options.timezone, notes)
    return from_table(ordered, tuple(notes))


def _without_summaries(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Drop a spreadsheet's last rows that are labelled Total, Mean and the like."""
    tail = frame.tail(6)
    found = np.zeros(len(tail), dtype=bool)
    for name in tail:
        if pd.api.types.is_string_dtype(tail[name]) and name.lower() not in LABEL_COLUMNS:
            first = _first_text(frame[name])
            if is_date(first) or first[:1].isdigit():
                found |= tail[name].astype(TEXT).fillna("").str.fullmatch(_SUMMARY).to_numpy(bool)
    if found.any():
        notes.append(f"Left out as a summary: row {listed(map(str, tail.index[found]))}.")
        return frame.drop(tail.index[found])
    return frame


def _first_text(column: pd.Series) -> str:
    row = column.first_valid_index()
    return "" if row is None else str(column[row]).strip()


def _take(columns: dict[str, pd.Series], wanted: str) -> pd.Series | None:
    return next((columns.pop(name) for name in list(columns) if name.lower() == wanted), None)


def _labels(column: pd.Series) -> pd.Series:
    return unguarded(column.astype(TEXT).fillna("").str.strip().astype(object))


def _join_conductors(columns: dict[str, pd.Series]) -> None:
    """A meter's phase is a conductor such as L1, which goes with the bus, and no run."""
    phase = next((name for name in columns if name.lower() == "phase"), None)
    if phase is None or not _labels(columns[phase]).str.fullmatch("(?i)L[123]N?|[ABC]").all():
        return
    bus, conductors = _bus_column(columns), _labels(columns.pop(phase))
    columns[bus or "bus"] = _labels(columns[bus]) + " " + conductors if bus else conductors


def _bus_column(columns: dict[str, pd.Series]) -> str | None:
    return next((name for name in columns if _BUS_NAME.fullmatch(name.lower())), None)


def _take_labels(
    columns: dict[str, pd.Series], rows: pd.Index, decimal: str, own_layout: bool
) -> dict[str, pd.Series]:
    phase, episode, training = (_take(columns, name) for name in ("phase", "episode", "training"))
    for name in list(columns):
        if phase is None and name.lower() == "mode" and _first_text(columns[name]).isalpha():
            is_phase = _labels(columns[name]).str.lower().str.match("train|test|eval").all()
            phase = columns.pop(name) if is_phase else None
    table = {"phase": pd.Series("log", index=rows) if phase is None else _labels(phase)}
    numbered = pd.Series(0, index=rows) if episode is None else read_numbers(episode, decimal)
    if numbered is None or not ((numbered % 1 == 0) & (numbered.abs() < 2**53)).all():
        raise InputError("The column episode needs a whole number in every row.")
    table["episode"] = numbered.astype(np.int64)
    if training is None:
        phases = table["phase"].unique()
        table["training"] = table["phase"].isin(list(filter(_TRAINING_PHASE.match, phases)))
    else:
        stated = _labels(training).str.lower().map(_TRUTH)
        if stated.hasnans:
            raise InputError(f"Row {stated.isna().idxmax()} needs true or false under training.")
        table["training"] = stated.astype(bool)
    for name in list(columns):
        if name.lower() == "period" and (
            own_layout or not _first_text(columns[name])[:1].isdigit()
        ):
            table["period"] = _labels(columns.pop(name))
    return table


def _take_clock(
    columns: dict[str, pd.Series],
    table: dict[str, pd.Series],
    options: LogOptions,
    decimal: str,
    notes: list[str],
) -> str | None:
    """Move the times, or else the step numbers, into `table`, and return their name there."""
    firsts = {name: _first_text(column) for name, column in columns.items()}
    dated = [name for name, first in firsts.items() if is_date(first)]
    if dated:
        name = min(
            dated, key=lambda n: ("local" not in words(n), not _TIME_NAME.fullmatch(n.lower()))
        )
        column = columns.pop(name)
        clocks = [other for other, first in firsts.items() if is_clock(first)]
        stamped = pd.api.types.is_datetime64_any_dtype(column) and not column.hasnans
        if clocks and (":" not in firsts[name] or firsts[name].endswith(" 00:00:00")):
            days = column.astype(TEXT).str.strip().str.removesuffix(" 00:00:00")
            column, stamped = (days + " " + columns.pop(clocks[0]).astype(TEXT).str.strip()), False
        table["time"] = (
            column.dt.as_unit("ns") if stamped else read_times(column.rename(name), options.dates)
        )
        return "time"
    named = [
        n for pattern in (_TIME_NAME, _STEP_NAME) for n in columns if pattern.fullmatch(n.lower())
    ]
    for name in named:
        if name.partition(" ")[0] == "T":  # a temperature
            continue
        values, is_time = read_numbers(columns[name], decimal), _TIME_NAME.fullmatch(name.lower())
        if values is None and is_time and is_clock(firsts[name]):
            values = clock_seconds(columns[name])
        elif values is None and is_time:
            read_times(columns[name], options.dates)  # names the cell that is no time
        if values is None or not values.count():
            continue
        if not is_time and ((values % 1 > 0) | (values < 0)).any():
            continue  # "step" can be an action too
        if not np.isfinite(values).all():
            row = (~np.isfinite(values)).idxmax()
            raise InputError(f"Row {row} has no value under {name}. Fill it in, or remove the row.")
        del columns[name]
        if is_time and (counted := counted_times(values)):
            table["time"] = counted[0]
            notes.append(f"The numbers under {name} were read as {counted[1]}.")
            return "time"
        clock = "signal:step" if name == "index" else f"signal:{name}"
        table[clock] = values
        return clock
    return None


def _spread_buses(
    columns: dict[str, pd.Series], table: dict[str, pd.Series], clock: str | None, decimal: str
) -> None:
    """Turn a table with a row per time and bus into one with a column per bus, in place."""
    name = _bus_column(columns)
    if name is not None and clock is None and columns[name].nunique() > 1:
        raise InputError(
            f"The rows belong to different buses (column {name}), but nothing says which were "
            "taken together. Add a column named time or step, or give each bus a column."
        )
    if name is None or clock is None or not table[clock].duplicated().any():
        return
    buses = _labels(columns.pop(name)).str.removesuffix(".0")
    keys = pd.DataFrame(table)
    keys["turn"] = keys.assign(bus=buses).groupby([*table, "bus"]).cumcount()
    first_row = keys.assign(row=keys.index).groupby([*table, "turn"])["row"].transform("first")
    rows = pd.Index(first_row.unique())
    for quantity in list(columns):
        values = read_numbers(columns.pop(quantity), decimal)
        for bus, part in () if values is None else values.groupby(buses, sort=False):
            label = f"{quantity} {bus}"
            columns[label] = part.set_axis(first_row[part.index]).reindex(rows).rename(label)
    table.update({key: values[rows] for key, values in table.items()})


def _numbers(
    columns: dict[str, pd.Series], options: LogOptions, decimal: str, notes: list[str]
) -> dict[str, pd.Series]:
    numbers, skipped = {}, []
    for name, column in columns.items():
        values = read_numbers(column, decimal)
        if values is None:
            if PLACED_COLUMN.fullmatch(name) or (names_voltage(name) and re.search(r"\d", name)):
                raise InputError(
                    f"{name} holds text such as {_first_text(column)[:40]!r}. "
                    "Leave only the numbers in that column, and put the unit in its name."
                )
            skipped.append(name)
            continue
        if re.fullmatch(r"column \d+", name) and not values.count():
            continue
        gaps = np.isinf(values.to_numpy())
        if gaps.any():
            notes.append(f"{name} has infinite values, which are shown as gaps.")
        if options.gap_value is not None:
            gaps |= values.to_numpy() == options.gap_value
        numbers[name] = values.mask(gaps) if gaps.any() else values
    if skipped := [name for name in skipped if not is_date(_first_text(columns[name]))]:
        notes.append(f"Left out because they hold text: {listed(skipped)}.")
    return numbers
