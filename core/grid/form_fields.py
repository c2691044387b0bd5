"""The fields of the scenario form: their labels, their choices, and how their text is read."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, NamedTuple

from core.errors import InputError
from core.grid.scenario import ROLES

Sibling = Callable[[str], str]


class Kind(NamedTuple):
    read: Callable[[str], Any]
    write: Callable[[Any], str] = str


def _whole(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,19}", text):
        raise InputError(f"{text[:40]!r} is not a whole number; type digits only")
    return int(text)


def _number(text: str) -> float:
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise InputError(f"{text[:40]!r} is not a number; type one such as 1.5") from None


def _date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise InputError(f"{text[:40]!r} is not a date; type one such as 2017-05-01") from None


def _pairs(text: str) -> list[tuple[str, str]]:
    parts = [part.partition(":") for part in text.split(";") if part.strip()]
    if not all(colon and not re.search(r",\s*[\d.]+\s*:", rest) for _, colon, rest in parts):
        raise InputError("write each pair with a colon, and part the pairs by semicolons")
    return [(first.strip(), second.strip()) for first, _, second in parts]


def _write_pairs(pairs: Any) -> str:
    return "; ".join(f"{first}: {second}" for first, second in pairs)


TEXT, WHOLE, NUMBER, DATE = Kind(str), Kind(_whole), Kind(_number), Kind(_date)
WHOLES = Kind(
    lambda text: [_whole(part) for part in re.findall(r"[^,;\s]+", text)],
    lambda values: ", ".join(map(str, values)),
)
LABELS = Kind(
    lambda text: {_whole(bus): name for bus, name in _pairs(text)},
    lambda labels: _write_pairs(labels.items()),
)
CURVE = Kind(lambda text: [list(map(_number, pair)) for pair in _pairs(text)], _write_pairs)


@dataclass(frozen=True)
class Field:
    """`choices` are values with their labels. A field that `holds` a file has a reference to it.

    An empty field takes the scenario's default unless it is `needed`. A new row has `start`.
    """

    path: str
    label: str
    kind: Kind = TEXT
    hint: str = ""
    choices: tuple[tuple[str, str], ...] = ()
    holds: Literal["", "grid", "policy", "profile"] = ""
    needed: bool = False
    start: str = ""
    when: Callable[[Sibling], bool] = lambda sibling: True


class Rows(NamedTuple):
    noun: str
    fields: tuple[Field, ...]


class Section(NamedTuple):
    title: str
    fields: tuple[Field, ...]
    rows: str = ""


def _choice(path: str, label: str, choices: dict[str, str], **more: Any) -> Field:
    return Field(path, label, choices=tuple(choices.items()), start=next(iter(choices)), **more)


def _if(path: str, *values: str) -> Callable[[Sibling], bool]:
    return lambda sibling: sibling(path) in values


def _takes_steps(sibling: Sibling) -> bool:
    controller = sibling("controller")
    return controller == "integral" or (controller != "volt_var" and sibling("mode") != "absolute")


_YES_NO = {"False": "No", "True": "Yes"}
_LEARNS, _OWN_PROFILE = _if("controller", "learner"), _if("standard", "")
_CONTROLLERS = {
    "learner": "Learner",
    "actor": "Actor or rules",
    "volt_var": "Volt/VAR curve",
    "integral": "Integral controller",
    "none": "Nothing",
}
_STANDARDS = {
    "h0": "Household (H0)",
    "g0": "Commerce (G0)",
    "g1": "Office hours (G1)",
    "g2": "Evening trade (G2)",
    "g3": "Round the clock (G3)",
    "g4": "Shop (G4)",
    "g5": "Bakery (G5)",
    "g6": "Weekend trade (G6)",
    "l0": "Farm (L0)",
    "l1": "Dairy farm (L1)",
    "l2": "Other farm (L2)",
    "solar": "Solar, clear sky",
    "": "My own file",
}
_MODES = {"absolute": "Absolute: a setpoint", "incremental": "Incremental: a step"}

_SIDE = (
    _choice("controller", "Controller", _CONTROLLERS),
    Field("file", "Policy", holds="policy", needed=True, when=_if("controller", "actor")),
    Field("start_from", "Goes on from", hint="Random weights", holds="policy", when=_LEARNS),
    Field("sensors", "Sensors at buses", WHOLES, "such as 4, 5", needed=True),
    _choice("mode", "Action", _MODES, when=_if("controller", "learner", "actor", "none")),
    Field("step_limit", "Largest step (Mvar)", NUMBER, "no limit", when=_takes_steps),
    _choice("sees_own_setpoint", "Sees its last setpoint", _YES_NO, when=_LEARNS),
    _choice("reward", "Reward", {"deviation": "Largest |V − 1|", "bell": "The thesis' bell curve"}),
    Field("discount", "Discount γ", NUMBER, "0.5", when=_LEARNS),
    Field("gain", "Gain (Mvar/p.u.)", NUMBER, "1 / (dV/dQ)", when=_if("controller", "integral")),
    Field("curve", "p.u.: share of limit", CURVE, when=_if("controller", "volt_var")),
)
_ACTUATOR = (
    Field("bus", "Bus", WHOLE, needed=True),
    Field("limits.0", "Lowest Q (Mvar)", NUMBER, needed=True, start="-1.5"),
    Field("limits.1", "Highest Q (Mvar)", NUMBER, needed=True, start="1.5"),
    Field("rating_mva", "Inverter rating (MVA)", NUMBER, "no limit"),
    Field("generator", "Shared with generator", hint="none"),
)
_PROFILE = (
    Field("elements", "Loads or generators", hint="a name; * is a wildcard", needed=True),
    _choice("standard", "Shape", _STANDARDS),
    Field("file", "One year as a file", holds="profile", needed=True, when=_OWN_PROFILE),
    Field("column", "Column", hint="none: one number a line", when=_OWN_PROFILE),
    _choice(
        "decimal", "Decimal mark", {"": "As found", ".": "Point", ",": "Comma"}, when=_OWN_PROFILE
    ),
    Field("peak_mw", "Peak (MW)", NUMBER, "as in the grid"),
)
_PERIOD = (
    _choice("attack", "Attack", {"agent": "The attacker", "random": "Random", "none": "None"}),
    Field("days", "Days", WHOLE, needed=True, start="7"),
)
_GRID = (
    _choice("name", "Grid", {"feeder": "Feeder", "cigre_mv": "CIGRE MV", "": "My own grid"}),
    Field("file", "pandapower JSON", holds="grid", needed=True, when=_if("name", "")),
    Field("slack_voltage", "Slack voltage (p.u.)", NUMBER, "as in the grid"),
    Field("labels", "Names of buses", LABELS, "such as 4: Hospital; 5: Office"),
)
_TRAINING = (
    _choice("algorithm", "Algorithm", {"ddpg": "DDPG", "td3": "TD3"}),
    Field("updates", "Updates", WHOLE, needed=True),
    Field("checkpoints", "Checkpoints", WHOLE, needed=True),
    Field("hidden", "Hidden layers", WHOLES, "such as 8, 8", needed=True),
    Field("actor_rate", "Actor's learning rate", NUMBER, needed=True),
    Field("critic_rate", "Critic's learning rate", NUMBER, needed=True),
    Field("saturation_penalty", "Saturation penalty", NUMBER, needed=True),
    Field("random_attacks", "Share of random attacks", NUMBER, needed=True),
    _choice("scale_inputs", "Scale the voltages", _YES_NO),
    _choice("try_opposite", "Attacker tries the opposite", _YES_NO),
)
_GENERAL = (
    Field("title", "Title", needed=True),
    Field("seed", "Seed", WHOLE, needed=True),
    _choice("play", "Play", {"turns": "In turns", "simultaneous": "Simultaneous"}),
)

LISTS = {
    "profiles": Rows("profile", _PROFILE),
    **{f"{role}.actuators": Rows("actuator", _ACTUATOR) for role in ROLES},
    "test.periods": Rows("period", _PERIOD),
}
SECTIONS: dict[str, Section] = {
    "": Section("Scenario", _GENERAL),
    "grid": Section("Grid", _GRID),
    "profiles": Section("Profiles", (), "profiles"),
    **{str(role): Section(role.title(), _SIDE, f"{role}.actuators") for role in ROLES},
    "training": Section("Training", _TRAINING),
    "test": Section("Test run", (Field("start", "First day", DATE, needed=True),), "test.periods"),
}
