"""pandapower's OutputWriter, whose columns are bare indices: only the path says of what."""

import json
import re
from pathlib import Path

import pandas as pd

from core.errors import InputError
from core.log.interpret import interpret
from core.log.model import Log
from core.log.options import LogOptions

_OTHER_QUANTITY = re.compile(r"\b(\w*_(mw|mvar|ka|degree|percent)|vm_(from|to|hv|mv|lv)_pu)\b")


def read(path: Path, options: LogOptions) -> Log:
    """The JSON form, {bus: {step: value}}. A list of records is read too."""
    try:
        content = json.loads(path.read_text(encoding=options.encoding))
        if "_module" in content:
            raise InputError("This is a pandapower grid, not a log. Open res_bus/vm_pu.json.")
        frame = pd.DataFrame(content)
        if isinstance(next(iter(content.values())) if isinstance(content, dict) else None, dict):
            # pandas writes its index as the keys: steps, or times in milliseconds.
            keys = frame.index.to_series()
            frame.insert(0, "time" if len(keys.iloc[0]) > 9 else "index", keys, True)
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, StopIteration, RecursionError) as error:
        raise InputError(
            f"This is not a table in JSON, as pandapower's OutputWriter writes it ({error})."
        ) from error
    frame.columns, frame.index = frame.columns.map(str), pd.RangeIndex(1, len(frame) + 1)
    return interpret(name_buses(frame, path), options)


def name_buses(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Name the columns of res_bus/vm_pu as voltages; refuse the OutputWriter's other tables."""
    indices = [name for name in frame if name.isdecimal()]
    named = [name for name in frame if not re.fullmatch(r"(column )?\d+", name)]
    if not indices or len(named) > 1:
        return frame
    folder = path.absolute().parent.name
    if _OTHER_QUANTITY.search(path.stem.lower()) or re.fullmatch(
        r"res_(?!bus)[a-z_]+\d*w?", folder
    ):
        raise InputError(
            "By its name and folder, this table holds other results than bus voltages. "
            "Open the OutputWriter's res_bus/vm_pu instead."
        )
    if "vm_pu" not in path.stem.lower():
        return frame
    return frame.rename(columns={name: f"V{name} [p.u.]" for name in indices})


def voltage_file(folder: Path) -> Path:
    """The bus voltages in an OutputWriter's folder."""
    for suffix in ("csv", "xlsx", "json"):
        for path in (folder / "res_bus" / f"vm_pu.{suffix}", folder / f"vm_pu.{suffix}"):
            if path.is_file():
                return path
    raise InputError(f"The folder {folder.name} has no res_bus/vm_pu.csv. Name the log's file.")
