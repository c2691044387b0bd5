"""The first use after installing compiles the whole engine, once for all processes."""

import sys
from contextlib import suppress
from contextvars import ContextVar

from core.jit import CACHE_FOLDER

# One for each kind of cell. The plane comes first, since most first pages wait for it alone.
DIMENSIONS = (2, 3, 7)
_compiling_here = ContextVar("compiling_here", default=False)


def is_compiled(plane_only: bool = False) -> bool:
    return (CACHE_FOLDER / f"ready-{DIMENSIONS[0 if plane_only else -1]}").exists()


def compile_once(plane_only: bool = False) -> None:
    """Compile everything, or wait until another thread or process has compiled what is needed."""
    while not (is_compiled(plane_only) or _compiling_here.get()):
        from filelock import FileLock, Timeout

        with suppress(Timeout), FileLock(CACHE_FOLDER / "compiling", timeout=0.25):
            if not is_compiled():
                _compile()


def _compile() -> None:
    from core.tree.warmup import use_kernels

    print("Compiling the engine. This happens once, and takes about a minute.", file=sys.stderr)
    token = _compiling_here.set(True)
    try:
        for dimension in DIMENSIONS:
            use_kernels(dimension)
            (CACHE_FOLDER / f"ready-{dimension}").touch()
    finally:
        _compiling_here.reset(token)
