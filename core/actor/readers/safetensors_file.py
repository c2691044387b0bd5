"""safetensors: a state_dict whose keys have lost their order."""

import numpy as np
from safetensors import deserialize

from core.actor.options import Options
from core.actor.readers.state_dict import check_file_name, read_state_dict
from core.actor.readers.tensors import DTYPES
from core.actor.source import Reading, Source
from core.errors import InputError

_KINDS = {"F32": "Float", "F64": "Double", "F16": "Half", "BF16": "BFloat16", "I64": "Long"}


def read(source: Source, options: Options) -> Reading:
    check_file_name(source)
    tensors = {}
    for name, entry in sorted(deserialize(source.data)):
        if entry["dtype"] not in _KINDS:
            raise InputError(f"{name} has the type {entry['dtype']}; save the actor in float32.")
        numbers = np.frombuffer(entry["data"], DTYPES[_KINDS[entry["dtype"]]])
        tensors[name] = numbers.reshape(entry["shape"])
    return read_state_dict(tensors, options)
