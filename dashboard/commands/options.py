"""Options that several commands take, each declared once."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from core.errors import InputError

RANGE = "LOW:HIGH"

ActorFile = Annotated[
    Path,
    Argument(metavar="ACTOR", help="An actor's file, a study's folder, or duel or paper."),
]
Agent = Annotated[
    str | None, Option(metavar="NAME", help="Which of a study's agents; by default its first.")
]
ScenarioFile = Annotated[
    str, Argument(metavar="SCENARIO", help="A scenario's TOML file, or a bundled one such as duel.")
]


def read_range(option: str, text: str) -> tuple[float, float]:
    from core.report.view import read_number

    ends = text.split(":")
    if len(ends) != 2:
        raise InputError(f"{option} {text[:40]!r} is not a range; write {RANGE}, as in 0.9:1.1.")
    try:
        low, high = map(read_number, ends)
    except InputError as error:
        raise InputError(f"{option}: {error}") from error
    if low > high:
        raise InputError(f"{option} {text} is reversed; give the lower bound first.")
    return low, high


def each_range(texts: list[str]) -> list[str]:
    """Splits lists such as 0.9:1.1,0:1. In a single range, a comma is a decimal comma."""
    return [part for text in texts for part in (text.split(",") if text.count(":") > 1 else [text])]


def _names(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def _stated(group: Any) -> dict[str, Any]:
    return {name: value for name, value in asdict(group).items() if value not in (None, [])}


@dataclass(frozen=True)
class ActorOptions:
    """What the user states where an actor's file is silent."""

    activation: Annotated[
        str | None,
        Option(metavar="NAME", help="The hidden activation: relu, leaky_relu[:SLOPE], relu6, …"),
    ] = None
    squash: Annotated[
        str | None,
        Option(metavar="NAME", help="What follows the last layer: none, tanh, clip or argmax."),
    ] = None
    action_range: Annotated[
        list[str] | None,
        Option(
            metavar=RANGE, help="The limits of a tanh or clip: one for all outputs, or one each."
        ),
    ] = None
    normalizer: Annotated[
        str | None,
        Option(metavar="FILE", help="The observation statistics saved in training, or none."),
    ] = None
    unit: Annotated[
        str | None, Option("--unit", metavar="UNIT", help="The action's unit, such as Mvar.")
    ] = None
    sign: Annotated[
        str | None, Option(metavar="WORD", help="What a positive action does: injects or absorbs.")
    ] = None
    mode: Annotated[
        str | None, Option(metavar="WORD", help="What the action is: setpoint or step.")
    ] = None
    step_limit: Annotated[
        float | None, Option(metavar="SIZE", help="The largest step, in the action's unit.")
    ] = None
    device_limit: Annotated[
        str | None, Option(metavar=RANGE, help="What the device can deliver, in the action's unit.")
    ] = None
    input_names: Annotated[
        str | None, Option(metavar="A,B,…", help="The inputs' names in formulas, such as V4,V5.")
    ] = None
    input_kinds: Annotated[
        str | None,
        Option(metavar="A,B,…", help="voltage or other: one for all inputs, or one each."),
    ] = None
    output_names: Annotated[
        str | None, Option(metavar="A,B,…", help="The outputs' names in formulas.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """As `load_actor` takes them."""
        stated = _stated(self)
        if self.action_range:
            ranges = each_range(self.action_range)
            stated["action_range"] = [read_range("--action-range", each) for each in ranges]
        if self.device_limit:
            stated["device_limit"] = read_range("--device-limit", self.device_limit)
        for name in stated.keys() & {"input_names", "output_names"}:
            stated[name] = _names(stated[name])
        if self.input_kinds and "," in self.input_kinds:
            stated["input_kinds"] = _names(self.input_kinds)
        return stated


@dataclass(frozen=True)
class LogOptions:
    """What the user states where a log is ambiguous."""

    nominal_kv: Annotated[
        list[str] | None,
        Option(metavar="KV", help="For voltages in kV or V: one for all, or COLUMN=KV for each."),
    ] = None
    voltage_columns: Annotated[
        str | None, Option(metavar="A,B,…", help="The columns that hold bus voltages.")
    ] = None
    dates: Annotated[str | None, Option(metavar="ORDER", help="day-first or month-first.")] = None
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="The zone of local times, as in Europe/Berlin.")
    ] = None
    decimal: Annotated[
        str | None, Option(metavar="SIGN", help="The log's decimal sign: a point or a comma.")
    ] = None
    gap_value: Annotated[
        float | None, Option(metavar="NUMBER", help="What stands for a gap, such as -9999.")
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The log's text encoding, if not UTF-8.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """As `load_log` takes them."""
        from core.report.view import read_number

        stated = _stated(self)
        if self.voltage_columns:
            stated["voltage_columns"] = _names(self.voltage_columns)
        if self.nominal_kv:
            parts = [text.rpartition("=") for text in self.nominal_kv]
            levels = {column: read_number(level) for column, _, level in parts}
            if "" in levels and len(parts) > 1:
                raise InputError("Give --nominal-kv once for all, or as COLUMN=KV for each column.")
            stated["nominal_kv"] = levels.get("", levels)
        return stated


@dataclass(frozen=True)
class LinkOptions:
    """How a log's columns meet an actor."""

    columns: Annotated[
        str | None, Option(metavar="A,B,…", help="The log's column for each of the actor's inputs.")
    ] = None
    action_columns: Annotated[
        str | None, Option(metavar="A,B,…", help="The log's column for each of its outputs.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """As `open_files` takes them."""
        return {name: _names(text) for name, text in _stated(self).items()}


@dataclass(frozen=True)
class TreeOptions:
    """The domain of a tree, and the budget for building it."""

    box: Annotated[
        list[str] | None,
        Option(
            metavar=RANGE,
            help=f"One for all voltages, or one for each input, or NAME={RANGE} for one input.",
        ),
    ] = None
    where: Annotated[
        list[str] | None,
        Option(metavar="FORMULA", help="A further condition, such as 'abs(V4 - V5) <= 0.01'."),
    ] = None
    max_leaves: Annotated[
        int | None, Option(min=1, metavar="N", help="Stop with a partial tree at this many leaves.")
    ] = None
    seconds: Annotated[
        float, Option(metavar="S", help="Stop with a partial tree after this long.")
    ] = 60
    engine: Annotated[
        str, Option(metavar="NAME", help="fast, or z3 for the paper's path check.")
    ] = "fast"
