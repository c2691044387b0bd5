"""What a column's name says: whether it is a voltage, of which bus, and in which unit."""

import re
from collections import Counter
from collections.abc import Iterable
from keyword import iskeyword

# A mosaik attribute, as MIDAS and palaestrAI write it: [environment.]Simulator-0.entity.attribute
MOSAIK_UID = re.compile(r"(?:.+\.)?[A-Za-z]\w*-\d+\.(?P<entity>[^.]+)\.(?P<attribute>\w+)")

_UNITS = {"pu": "p.u.", "kv": "kV", "%": "%"}
_VOLTAGE_WORDS = {"v", "u", "vm", "volt", "volts", "voltage", "voltages", "spannung", "vbus"}
_BUS_WORDS = {"bus", "node", "knoten"}
_DEVICE_WORDS = {"load", "gen", "sgen", "pv", "wind", "soc", "temp", "temperature", "price"}
_OTHER_WORDS = {
    *("p", "q", "dq", "i", "va", "mw", "kw", "mvar", "kvar", "mva", "kva", "ka", "hz", "deg"),
    *("degree", "angle", "loading", "power", "current", "cos", "cosphi", "pf", "factor", "tap"),
    *("reward", "objective", "act", "action", "setpoint", "ref", "target", "limit", "vn"),
    *("nominal", "status", "quality", "flag", "id", "service", "frequency", "scaling", "delta"),
    *("deviation", "error", "std", "freq", "speed", "efficiency"),
    *("set", "soll", "sollwert", "vref", "uref", "vset", "uset", "vsoll", "usoll"),
}


def words(name: str) -> list[str]:
    """The lower-case words and numbers of a name: "Bus4 [p.u.]" gives bus, 4, pu."""
    return re.findall(r"[^\W\d_]+|\d+|%", re.sub(r"\bp\. ?u\b\.?", "pu", name.lower()))


def stated_unit(name: str) -> str | None:
    """p.u., kV, V or %, where the name of a voltage states it."""
    if re.search(r"[\[(]\s*V\s*[\])]|(?: in|/) ?V$", name):
        return "V"
    return next((_UNITS[word] for word in words(name) if word in _UNITS), None)


def names_voltage(name: str) -> bool | None:
    """Whether the name is that of a voltage magnitude; None where it does not say."""
    if uid := MOSAIK_UID.fullmatch(name):
        return uid["attribute"] == "vm_pu" and "bus-" in uid["entity"]
    found = set(words(name))
    if found & _OTHER_WORDS:
        return False
    if found & {*_VOLTAGE_WORDS, "kv"}:
        return True
    return False if found & _DEVICE_WORDS else None


def bus_name(name: str) -> str | None:
    """V4 for a voltage whose name says bus 4 and nothing else."""
    if uid := MOSAIK_UID.fullmatch(name):
        bus = re.fullmatch(r"0-bus-(\d+)", uid["entity"])
        return f"V{bus[1]}" if bus and uid["attribute"] == "vm_pu" else None
    filler = {*_VOLTAGE_WORDS, *_BUS_WORDS, *_UNITS, "at", "in", "res"}
    rest = [word for word in words(name) if word not in filler]
    # "20 kV" is a voltage level, not bus 20.
    is_level = re.fullmatch(r"(?!.*(?:bus|node|knoten)).*\d ?kv\b.*", name.lower())
    is_bus = len(rest) == 1 and rest[0].isdecimal() and not is_level
    return f"V{int(rest[0])}" if is_bus else None


def formula_name(name: str) -> str:
    """The word that stands for a column in formulas: V4, or Q2 for a generator at bus 2."""
    if uid := MOSAIK_UID.fullmatch(name):
        device = re.fullmatch(r"0-sgen-\d+-(\d+)", uid["entity"])
        if device and uid["attribute"] in ("q_mvar", "p_mw"):
            return uid["attribute"][0].upper() + device[1]
        name = bus_name(name) or f"{uid['entity'].removeprefix('0-')}_{uid['attribute']}"
    return _identifier(name)


def formula_names(columns: Iterable[str]) -> dict[str, str]:
    """A word for each column, spelled out in full where two would share one."""
    short = {column: formula_name(column) for column in columns}
    uses = Counter(short.values())
    return {c: word if uses[word] == 1 else _identifier(c) for c, word in short.items()}


def listed(names: Iterable[str], most: int = 12) -> str:
    """Names for a message, cut short where there are many."""
    every = list(names)
    rest = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def _identifier(name: str) -> str:
    word = "_".join(re.findall(r"[^\W_]+", name))
    word = "".join(letter for letter in word if f"_{letter}".isidentifier())
    return word if word.isidentifier() and not iskeyword(word) else f"x_{word}"
