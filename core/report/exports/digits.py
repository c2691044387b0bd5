"""Many numbers as text that reads back to the same doubles. orjson is far faster than repr."""

import numpy as np
import orjson

from core.arrays import Floats


def number_lines(rows: Floats, separator: str = ",") -> list[str]:
    """A text for each row. A number that is not finite is left empty."""
    text = orjson.dumps(np.ascontiguousarray(rows), option=orjson.OPT_SERIALIZE_NUMPY).decode()
    lines = text[2:-2].replace("null", "").replace("],[", "\n").replace(",", separator)
    return lines.split("\n") if len(rows) else []
