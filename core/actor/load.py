"""Opens an actor from a path, from bytes or from a live torch module."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from core.actor.chain import Chain
from core.actor.network import Actor
from core.actor.options import Options
from core.actor.settle import settle
from core.actor.source import Reading, Source, not_the_actor
from core.errors import InputError, MissingOptions
from core.limits import ACTOR_BYTES, check_size


def load_actor(source: Any, **options: Any) -> Actor:
    """Return the actor in a file, or in a live `nn.Sequential`. No file can run code.

    The keywords are the fields of `Options`. Where the file is silent, state `activation`,
    `squash`, `action_range` or `normalizer`; `MissingOptions.options` lists those needed.
    `unit`, `sign`, `mode`, `step_limit` (which clips the action) and `device_limit` give the
    action's meaning, and `input_names`, `input_kinds` and `output_names` describe the signals.
    Given an `Actor`, the options are added to it.
    """
    stated = Options(**options)
    if isinstance(source, str | PathLike):
        return _open(Source.from_path(Path(source)), stated)
    with _refusals_naming(type(source).__name__):
        if isinstance(source, Actor):
            return _settle(Reading(Chain.of(source), signature=source.signature), stated)
        return _settle(_reader("torch_module").read_live(source, stated), stated)


def read_actor(
    data: bytes, name: str, *, companions: Mapping[str, bytes] | None = None, **options: Any
) -> Actor:
    """`load_actor` for a file's bytes. `companions` are the files that came with it, by name.

    A `normalizer` given as text names one of these, so that a form cannot point at the disk.
    """
    check_size(name, len(data), ACTOR_BYTES)
    companions, normalizer = companions or {}, options.get("normalizer")
    if isinstance(normalizer, str) and normalizer != "none":
        if normalizer not in companions:
            raise InputError(f"The normalizer {normalizer} did not come with {name}; add it.")
        options["normalizer"] = companions[normalizer]
    return _open(Source(name, bytes(data), uploads=companions), Options(**options))


def _open(source: Source, options: Options) -> Actor:
    with _refusals_naming(source.name):
        return _settle(_reader(_format_of(source)).read(source, options), options)


def _settle(reading: Reading, options: Options) -> Actor:
    if options.normalizer is None or options.normalizer == "none":
        return settle(reading, options, None)
    return settle(reading, options, load_normalizer(options.normalizer))


def load_normalizer(given: Any, **settings: float) -> Chain | None:
    with _refusals_naming("normalizer"):
        return _reader("normalizer").read_normalizer(given, **settings)


def _reader(name: str) -> Any:
    """Readers load on demand, since onnx alone takes a noticeable part of the start-up."""
    return import_module(f"core.actor.readers.{name}")


def _format_of(source: Source) -> str:
    """The reader for a file, chosen by its content; users' extensions say little."""
    head = source.data[:64]
    if head[4:9] == b"\0\0\0\0{":  # first, since its length may look like any other mark
        return "safetensors_file"
    if head.startswith(b"PK"):
        members = source.archive().namelist()
        inner = {name.partition("/")[2] for name in members}
        if "policy.pth" in {*members, *inner}:
            return "sb3"
        if "archive_format" in inner or "serialized_exported_program.json" in members:
            return "torch_export"
        if "constants.pkl" in inner:
            return "torchscript"
        if "data.pkl" in inner:
            return "torch_save"
        if members and all(name.endswith(".npy") for name in members):
            raise _arrays_only([name.removesuffix(".npy") for name in members])
    elif head.startswith(b"\x80"):
        return "torch_save"
    elif head.startswith(b"\x08"):
        return "onnx_graph"
    elif head.startswith(b"version https://git-lfs"):
        raise InputError("This is a Git LFS pointer, not the actor. Fetch it with git lfs pull.")
    raise InputError(
        f"This is {'not an actor file' if head else 'an empty file'}. Voltleaf reads ONNX, "
        "Stable-Baselines3 zips, palaestrAI brain dumps, torch.save files, safetensors, "
        "TorchScript and torch.export; export other networks as ONNX."
    )


def _arrays_only(names: list[str]) -> InputError:
    is_buffer = any(word in name for name in names for word in ("max_size", "reward", "next"))
    what = "a replay buffer" if is_buffer else f"a set of arrays ({', '.join(names[:6])})"
    return not_the_actor(what)


@contextmanager
def _refusals_naming(name: str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # `Layer` refuses whatever is not finite
            yield
    except MissingOptions as error:
        raise MissingOptions(f"{name}: {error}", error.options) from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except Exception as error:  # a damaged file can trip zip, protobuf, JSON or NumPy anywhere
        raise InputError(
            f"{name}: The file is damaged, or not laid out as its format requires "
            f"({type(error).__name__}: {str(error)[:200]}). Save or copy it again."
        ) from error
