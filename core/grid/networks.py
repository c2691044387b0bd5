"""The built-in pandapower grids, and a reader for users' grids that runs no code."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from core.errors import InputError
from core.grid.scenario import ROLES, Network

Net = Any  # pandapower.pandapowerNet, which loads when first needed
MAX_GRID_BYTES = 100 * 2**20


def build_network(network: Network) -> Net:
    if network.file is not None:
        net = read_network(network.file)
        # A study's own grid still has that study's actuators, which are not this scenario's.
        idle = (net.sgen.p_mw == 0) & (net.sgen.q_mvar == 0)
        net.sgen = net.sgen[~(idle & net.sgen.name.isin(ROLES))].copy()
    else:
        net = _feeder() if network.name == "feeder" else _cigre_mv()
    if network.slack_voltage is not None:
        net.ext_grid["vm_pu"] = network.slack_voltage
    return net


def _feeder() -> Net:
    """One 20 kV line behind a transformer, with a hospital and an office at its end."""
    import pandapower as pp

    net = pp.create_empty_network(name="feeder")
    pp.create_buses(net, 6, vn_kv=[110.0] + [20.0] * 5)
    pp.create_ext_grid(net, 0, vm_pu=1.02)
    pp.create_transformer(net, 0, 1, "63 MVA 110/20 kV")
    for bus, length_km in enumerate((10, 4, 2, 2), start=1):
        pp.create_line(net, bus, bus + 1, length_km, "94-AL1/15-ST1A 20.0")
    for name, bus, p_mw in (("hospital", 4, 1.42), ("office", 5, 1.32)):
        pp.create_load(net, bus, p_mw, p_mw * np.tan(np.arccos(0.9)), name=name)
    return net


def _cigre_mv() -> Net:
    from pandapower.networks import create_cigre_network_mv

    return create_cigre_network_mv()


def read_network(path: Path) -> Net:
    """Read a file that `pandapower.to_json` wrote."""
    try:
        if path.stat().st_size > MAX_GRID_BYTES:
            raise InputError(f"{path.name} is over {MAX_GRID_BYTES >> 20} MB; reduce the grid.")
        return parse_network(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the grid {path}: {error.strerror}.") from error


def parse_network(text: str | bytes) -> Net:
    """Take the tables and plain values of a pandapower JSON, and nothing else.

    `pandapower.from_json` imports and calls whatever the file names. What is left out here
    (controllers and other objects) has no part in a plain power flow.
    """
    import pandapower as pp

    net = pp.create_empty_network()
    try:
        fields = json.loads(text)["_object"]
        for name, value in fields.items():
            is_table = isinstance(net.get(name), pd.DataFrame) or name.endswith("_table")
            if is_table and name != "controller" and not name.startswith(("res_", "_")):
                net[name] = _table(value)
        net.f_hz, net.sn_mva = float(fields["f_hz"]), float(fields["sn_mva"])
        net.version = str(fields["version"])
        net.format_version = str(fields.get("format_version", net.version))
        options = fields.get("user_pf_options", {})
        net.user_pf_options = {key: value for key, value in options.items() if _is_plain(value)}
        pp.convert_format(net)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, UserWarning) as error:
        raise InputError(
            f"This is not a pandapower grid ({type(error).__name__}: {error}). "
            "Save the grid with pandapower.to_json."
        ) from error
    return net


def _is_plain(value: object) -> bool:
    return not isinstance(value, dict | list)


def _table(stored: dict[str, Any]) -> pd.DataFrame:
    split = json.loads(stored["_object"])
    rows = [[cell if _is_plain(cell) else None for cell in row] for row in split["data"]]
    table = pd.DataFrame(rows, pd.Index(split["index"], dtype=np.int64), split["columns"])
    types = stored.get("dtype", {})
    return table.astype({name: types[name] for name in table if name in types}, errors="ignore")
