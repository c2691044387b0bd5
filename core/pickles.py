"""The one way in which Voltleaf reads a pickle: as data, with nothing imported or called.

`pickletools` decodes the opcodes, and the stack machine here builds only plain containers and
`Record`s. Python's own unpickler is not involved, so no name in a file is ever looked up.
"""

import io
import pickletools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.limits import PICKLE_STEPS


@dataclass(eq=False, repr=False)
class Record:
    """What the pickle asked for: the class or function `name`, called with `args`."""

    name: str
    args: tuple[Any, ...] = ()
    state: Any = None
    items: list[Any] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<{self.name}>"


_LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"),
    *("STRING", "BINSTRING", "SHORT_BINSTRING", "BINBYTES", "SHORT_BINBYTES", "BINBYTES8"),
    *("UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8", "BYTEARRAY8"),
}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}


def read_pickle(data: bytes | io.BytesIO, persistent: Callable[[Any], Any] | None = None) -> Any:
    """Return a pickle's content. Objects become `Record`s, and sets become lists.

    A stream is left just after the pickle. `persistent` resolves references to outside data.
    """
    machine = _Machine(persistent)
    try:
        for count, (opcode, argument, position) in enumerate(pickletools.genops(data)):
            if count > PICKLE_STEPS:
                raise InputError(
                    f"The pickle has more than {PICKLE_STEPS:,} parts, as a replay buffer would. "
                    "Save the actor alone."
                )
            machine.step(opcode.name, argument)
            if machine.copied > 100 * (position or 0) + PICKLE_STEPS:
                raise ValueError("it repeats its parts without end")
        return machine.stack.pop()
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"The pickle is damaged ({error}); save or copy it again.") from error


class _Machine:
    def __init__(self, persistent: Callable[[Any], Any] | None) -> None:
        self.persistent = persistent
        self.stack: list[Any] = []
        self.outer: list[list[Any]] = []
        self.memo: dict[int, Any] = {}
        self.copied = 0

    def take(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def marked(self) -> list[Any]:
        items, self.stack = self.stack, self.outer.pop()
        return items

    def step(self, opcode: str, argument: Any) -> None:
        match opcode:
            case "PROTO" | "FRAME" | "STOP" | "READONLY_BUFFER":
                pass
            case "MARK":
                self.outer.append(self.stack)
                self.stack = []
            case "POP":
                self.take(1) if self.stack else self.marked()
            case "POP_MARK":
                self.marked()
            case "PUT" | "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                self.memo[len(self.memo) if argument is None else argument] = self.stack[-1]
            case "APPEND" | "APPENDS" | "ADDITEMS":
                items = self.take(1) if opcode == "APPEND" else self.marked()
                target = self.stack[-1]
                (target.items if isinstance(target, Record) else target).extend(items)
            case "SETITEM" | "SETITEMS":
                items = self.take(2) if opcode == "SETITEM" else self.marked()
                _fill(self.stack[-1], items)
            case "BUILD":
                state = self.stack.pop()
                if isinstance(self.stack[-1], Record):  # an OrderedDict's attributes are dropped
                    self.stack[-1].state = state
            case _:
                value = self.make(opcode, argument)
                self.stack.append(value)
                if opcode in ("REDUCE", "NEWOBJ", "OBJ", "STACK_GLOBAL"):
                    self.copied += len(value.name if isinstance(value, Record) else value)

    def make(self, opcode: str, argument: Any) -> Any:
        if opcode in _LITERALS:
            return argument
        if opcode in _CONSTANTS:
            return _CONSTANTS[opcode]
        match opcode:
            case "GET" | "BINGET" | "LONG_BINGET":
                return self.memo[argument]
            case "DUP":
                return self.stack[-1]
            case "EMPTY_LIST" | "EMPTY_SET":
                return []
            case "EMPTY_DICT":
                return {}
            case "LIST" | "FROZENSET":
                return self.marked()
            case "DICT":
                return _fill({}, self.marked())
            case "TUPLE":
                return tuple(self.marked())
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                return tuple(self.take(int(opcode[-1])))
            case "GLOBAL":
                return Record(argument.replace(" ", "."))
            case "STACK_GLOBAL":
                return Record(".".join(self.take(2)))
            case "REDUCE" | "NEWOBJ":
                return _call(*self.take(2))
            case "NEWOBJ_EX":
                callee, arguments, keywords = self.take(3)
                return _call(callee, (*arguments, keywords))
            case "INST":
                return Record(argument.replace(" ", "."), tuple(self.marked()))
            case "OBJ":
                callee, *arguments = self.marked()
                return _call(callee, tuple(arguments))
            case "BINPERSID" if self.persistent:
                return self.persistent(self.stack.pop())
        raise ValueError(f"{opcode} refers to data outside the file")


def _fill(target: Any, flat: list[Any]) -> Any:
    for key, value in zip(flat[::2], flat[1::2], strict=True):
        # Hashing nested tuples can take for ever, or overflow the C stack.
        if isinstance(key, tuple) and (len(key) > 32 or tuple in map(type, key)):
            key = Record("builtins.tuple", (key,))
        if isinstance(target, Record):
            target.items.append((key, value))
        else:
            dict.__setitem__(target, key, value)
    return target


def _call(callee: Record, arguments: tuple[Any, ...]) -> Any:
    if not isinstance(arguments, tuple):
        raise TypeError("a call has no arguments")
    match callee.name, arguments:
        case "collections.OrderedDict", ():
            return {}
        case "collections.OrderedDict", (list(pairs),):
            return _fill({}, [part for key, value in pairs for part in (key, value)])
        case "_codecs.encode", (str(text), "latin1"):  # how protocol 2 spells bytes
            return text.encode("latin1")
        case "copyreg._reconstructor" | "copy_reg._reconstructor", (Record(name=name), *_):
            return Record(name)
    return Record(callee.name, arguments)


def numpy_array(value: Any) -> NDArray[Any]:
    """Return the numbers of a pickled NumPy array or scalar, or of a plain number."""
    if isinstance(value, int | float):
        return np.asarray(value)
    if isinstance(value, Record) and value.name.startswith("numpy."):
        match value.name.rpartition(".")[2], value.args, value.state:
            case "scalar", (dtype, raw), _:
                return _numbers(raw, dtype, (), "C")
            case "_reconstruct", _, (_, shape, dtype, fortran, raw):
                return _numbers(raw, dtype, shape, "F" if fortran else "C")
            case "_frombuffer", (raw, dtype, shape, order), _:
                return _numbers(raw, dtype, shape, order)
    raise InputError("The pickle holds something else where numbers belong; save it again.")


def _numbers(raw: Any, dtype: Any, shape: Any, order: Any) -> NDArray[Any]:
    try:
        code, byte_order = dtype.args[0], dtype.state[1]
        if not (isinstance(code, str) and code[0] in "fiub" and code[1:].isdigit()):
            raise TypeError("it does not hold plain numbers")
        raw = raw.encode("latin1") if isinstance(raw, str) else raw
        return np.frombuffer(raw, np.dtype(byte_order + code)).reshape(shape, order=order)
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"A pickled array cannot be read ({error}); save it again.") from error
