"""A property that is worked out once."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class cached_property(Generic[Value]):
    """As functools', which until Python 3.12 holds one lock for all objects of a class. In a
    server, one user's slow value would keep every other user waiting for theirs."""

    def __init__(self, work_out: Callable[[Any], Value]) -> None:
        self._work_out, self.__doc__ = work_out, work_out.__doc__

    def __get__(self, holder: Any, _: type | None = None) -> Value:
        if holder is None:
            return self  # type: ignore[return-value]
        value: Value = vars(holder).setdefault(self._work_out.__name__, self._work_out(holder))
        return value
