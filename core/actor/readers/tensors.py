"""torch's containers and tensors, read without torch."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any
from zipfile import ZipFile

import numpy as np
from ml_dtypes import bfloat16

from core.actor.source import Source
from core.errors import InputError
from core.limits import check_parameters
from core.pickles import Record, numpy_array, read_pickle

DTYPES: dict[str, Any] = {
    "Float": np.float32,
    "Double": np.float64,
    "Half": np.float16,
    "BFloat16": bfloat16,
    "Long": np.int64,
    "Int": np.int32,
}
_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C


@dataclass(frozen=True, eq=False)
class Storage:
    """A tensor's bytes, which are unpacked only if the actor needs them."""

    kind: str
    read: Callable[[], bytes]


class TorchArchive:
    """A zip as torch writes it, with everything under one folder."""

    def __init__(self, archive: ZipFile, marker: str) -> None:
        self.root = next(
            name.removesuffix(marker)
            for name in archive.namelist()
            if marker in (name, name.partition("/")[2])
        )
        self.names = {name.removeprefix(self.root) for name in archive.namelist()}
        self.archive, self.read = archive, cache(self._read)
        if "byteorder" in self.names and self.read("byteorder") != b"little":
            raise InputError("The file was saved on a big-endian machine; export it as ONNX.")

    def _read(self, name: str) -> bytes:
        member = self.archive.getinfo(self.root + name)
        with self.archive.open(member) as stream:  # with a size, a false directory costs nothing
            return stream.read(member.file_size)

    def unpickle(self, stem: str) -> Any:
        def storage(reference: tuple[Any, ...]) -> Storage:
            _, kind, key, *_ = reference
            return Storage(_kind(kind), partial(self.read, f"{stem}/{key:s}"))

        return read_pickle(self.read(f"{stem}.pkl"), storage)


def load_saved(source: Source) -> Any:
    """What `torch.load` or `pickle.load` would return, as records."""
    if source.data.startswith(b"PK"):
        return TorchArchive(source.archive(), "data.pkl").unpickle("data")
    stream = io.BytesIO(source.data)
    first = read_pickle(stream)
    return _load_legacy(stream) if isinstance(first, int) and first == _LEGACY_MAGIC else first


def _load_legacy(stream: io.BytesIO) -> Any:
    """Before torch 1.6: version, platform, content and storage keys, then each storage."""
    kinds: dict[str, str] = {}
    blocks: dict[str, bytes] = {}

    def resolve(reference: tuple[Any, ...]) -> Any:
        if reference[0] == "module":
            return reference[1]
        _, kind, key, _, _, view = reference
        if view is not None:
            raise InputError("The file is from before torch 0.4; save it with a current torch.")
        kinds[f"{key:s}"] = _kind(kind)
        return Storage(kinds[key], lambda: blocks[key])

    read_pickle(stream)
    if not read_pickle(stream)["little_endian"]:
        raise InputError("The file was saved on a big-endian machine; export it as ONNX.")
    content = read_pickle(stream, resolve)
    for key in read_pickle(stream):
        kind = kinds[f"{key:s}"]
        width = 1 if kind in ("Byte", "Char", "Bool") else _dtype(kind).itemsize
        blocks[key] = stream.read(int.from_bytes(stream.read(8), "little") * width)
    return content


def _kind(storage_class: Record) -> str:
    return storage_class.name.rpartition(".")[2].removesuffix("Storage")


def _dtype(kind: str) -> np.dtype:
    if kind not in DTYPES:
        raise InputError(f"The file holds tensors of type {kind}; save the actor in float32.")
    return np.dtype(DTYPES[kind])


def is_tensor(value: Any) -> bool:
    if isinstance(value, Record):
        return value.name.startswith(("torch._utils._rebuild_", "numpy.")) and bool(value.args)
    return isinstance(value, np.ndarray) or hasattr(value, "detach")


def to_array(value: Any) -> Any:
    """The numbers of a pickled tensor, array or number, or of a live tensor."""
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value)
    if hasattr(value, "detach"):
        check_parameters(*value.shape)
        if value.is_complex():
            raise InputError("The network has complex weights; Voltleaf reads real ones.")
        return value.detach().cpu().double().numpy()
    if not (isinstance(value, Record) and value.name.startswith("torch.")):
        return numpy_array(value)
    match value.name.removeprefix("torch._utils._rebuild_"), value.args:
        case "parameter" | "parameter_with_state", (tensor, *_):
            return to_array(tensor)
        case "tensor" | "tensor_v2", (storage, offset, shape, strides, *rest) if not any(rest[2:]):
            if isinstance(storage, Record) and storage.name == "torch.storage._load_from_bytes":
                storage = load_saved(Source("storage", storage.args[0]))
            return strided(storage.read(), storage.kind, offset, shape, strides)
    raise InputError(f"The file holds a special tensor ({value.name}); save plain float weights.")


def strided(raw: bytes, kind: str, offset: int, shape: Sequence[int], steps: Sequence[int]) -> Any:
    """A view of a storage. The reach is checked in Python's integers, which cannot overflow."""
    check_parameters(*shape)
    dtype = _dtype(kind)
    last = offset + sum((size - 1) * step for size, step in zip(shape, steps, strict=True))
    if min([offset, *steps]) < 0 or (all(shape) and (last + 1) * dtype.itemsize > len(raw)):
        raise InputError(
            "A tensor reaches outside its data, so the file is damaged. Copy it again."
        )
    strides = [step * dtype.itemsize for step in steps]
    return np.ndarray(shape, dtype, raw, offset * dtype.itemsize, strides)
