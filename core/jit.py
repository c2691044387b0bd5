"""How Voltleaf's numba functions are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Infinities stay allowed: they stand for an activation without a limit.
_COMMON: dict[str, Any] = {
    "fastmath": {"nnan", "nsz", "contract", "reassoc"},
    "error_model": "numpy",
}
# Without the runtime a function cannot allocate, and pays no reference count per array.
_BARE: dict[str, Any] = {**_COMMON, "_nrt": False, "no_cfunc_wrapper": True}
_INNER: dict[str, Any] = {**_BARE, "no_cpython_wrapper": True}
INLINED: Any = {**_INNER, "forceinline": True}

# numba compiles a function again for each literal and each width of integer that it is given.
as_int: Any = np.int64


def _cache_folder() -> Path:
    # numba notices a change only in a kernel's own file, not in the functions that it calls.
    sources = [Path(__file__), *sorted((Path(__file__).parent / "tree" / "engine").glob("*.py"))]
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources))
    digest.update(f"{__file__} {numba.__version__}".encode())
    return user_cache_path("voltleaf") / "kernels" / digest.hexdigest()[:16]


CACHE_FOLDER = _cache_folder()


def _cached(function: Function, **options: Any) -> Function:
    config: Any = numba.config
    before, config.CACHE_DIR = config.CACHE_DIR, str(CACHE_FOLDER)
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))
    finally:
        config.CACHE_DIR = before


def kernel(function: Function) -> Function:
    """A function that Python calls, with plain IEEE arithmetic."""
    return _cached(function, error_model="numpy")


def bare_kernel(function: Function) -> Function:
    """A function that Python calls with every array allocated, and with no NaN in them."""
    return _cached(function, **_BARE)


def inlined(function: Function) -> Function:
    """A short step on a bare kernel's hot path."""
    return cast(Function, numba.njit(**INLINED)(function))


def subroutine(function: Function) -> Function:
    """A longer or rarer step of a bare kernel."""
    return cast(Function, numba.njit(**_INNER)(function))
