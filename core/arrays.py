"""Array types, and the one check that observations pass through."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from core.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def as_observations(obs: ArrayLike, inputs: int) -> Floats:
    """Return `obs` as a float64 array of shape (n, inputs); a flat list is one observation."""
    try:
        rows = np.ascontiguousarray(np.atleast_2d(np.asarray(obs, dtype=np.float64)))
    except (TypeError, ValueError) as error:
        raise InputError(f"Observations must be rows of numbers: {error}") from error
    if rows.ndim != 2 or rows.shape[1] != inputs:
        raise InputError(
            f"Observations have shape {rows.shape}; give {inputs} values per observation."
        )
    return rows


def frozen(values: ArrayLike) -> Floats:
    """Return a read-only float64 copy, so that hashes and caches of its owner stay true."""
    copy = np.array(values, dtype=np.float64, order="C")
    copy.flags.writeable = False
    return copy
