"""Trees as JSON, without loss."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from core.actor.network import Squash
from core.actor.signature import Signature
from core.arrays import Floats
from core.errors import InputError
from core.limits import check_file_size
from core.tree.domain import Domain
from core.tree.engine.layout import ACTION, OPEN, SPLIT
from core.tree.model import Approximation, Origin, Override, Tree

FORMAT = "voltleaf-tree"
VERSION = 1
KIND_NAMES = ("split", "action", "outside", "open")


def tree_to_json(tree: Tree) -> bytes:
    approximation = tree.approximation and asdict(tree.approximation)
    if approximation and not tree.overrides:
        del approximation["overrides"]
    if approximation and not (tree.overrides and tree.has_unlisted_overrides):
        del approximation["unlisted"]
    document = {
        "format": FORMAT,
        "version": VERSION,
        "complete": tree.complete,
        "tolerance": tree.tolerance,
        "approximation": approximation,
        "actor": asdict(tree.origin),
        "signature": tree.signature.to_dict(),
        "box": tree.domain.box,
        "conditions": tree.domain.conditions,
        "squash": asdict(tree.squash),
        "limits": tree.limits,  # an infinite limit is written as null
        "kinds": np.array(KIND_NAMES, dtype=object)[tree.kinds].tolist(),
        "tests": tree.tests,
        "maps": tree.maps,
        "open_bounds": tree.open_bounds,
    }
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY, default=np.ndarray.tolist)


def tree_from_json(data: bytes | str) -> Tree:
    try:
        document = orjson.loads(
            data.encode() if isinstance(data, str) else data.decode("utf-8-sig")
        )
        if document["format"] != FORMAT:
            raise ValueError(f"its format is {document['format']!r}")
        if document["version"] != VERSION:
            raise InputError(
                f"This tree has format version {document['version']}, and this Voltleaf reads "
                f"version {VERSION}. Update Voltleaf."
            )
        return _read(document)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"This is not a whole Voltleaf tree ({cause}). Export it again."
        ) from error


def _numbers(document: dict[str, Any], key: str, *shape: int) -> Floats:
    values = np.array(document[key], dtype=np.float64)
    if values.shape != shape and not (values.size == 0 == shape[0]):
        raise ValueError(f"{key} has shape {values.shape}, not {shape}")
    if not np.isfinite(values).all():
        raise ValueError(f"{key} has gaps")
    return values.reshape(shape)


def _approximation(fields: dict[str, Any] | None, inputs: int) -> Approximation | None:
    if fields is None:
        return None
    if not fields["bound"] >= 0:
        raise ValueError("its error bound is negative")
    peak = tuple(_numbers(fields, "peak", inputs).tolist())
    share = None if fields["share"] is None else float(fields["share"])
    overrides = tuple(map(_override, fields.get("overrides", ())))
    edited = fields.get("edited") is True or bool(overrides)
    unlisted = fields.get("unlisted") is True or (edited and not overrides)
    return Approximation(float(fields["bound"]), peak, share, edited, overrides, unlisted)


def _override(fields: dict[str, Any]) -> Override:
    if not isinstance(fields["where"], str) or not isinstance(fields["actions"], list):
        raise ValueError("an override lacks its region or its actions")
    typed = Override.typed(fields["where"], fields["actions"])
    return replace(typed, simplified=fields["simplified"] is True)


def _read(document: dict[str, Any]) -> Tree:
    signature = Signature.from_dict(document["signature"])
    columns, outputs = len(signature.inputs) + 1, len(signature.outputs)
    kinds = np.array([KIND_NAMES.index(name) for name in document["kinds"]], dtype=np.int8)
    # The kernels do not check indices, so the nodes must form exactly one tree.
    unfilled = 1 + np.cumsum(np.where(kinds == SPLIT, 1, -1))
    if not len(kinds) or unfilled[-1] != 0 or (unfilled[:-1] <= 0).any():
        raise ValueError("its nodes do not form a tree")
    counts = np.bincount(kinds, minlength=4).tolist()
    fields = document["squash"]
    squash = Squash(fields["kind"], tuple(fields["scale"]), tuple(fields["offset"]))
    if squash.kind == "tanh" and not len(squash.scale) == len(squash.offset) == outputs:
        raise ValueError("its squash does not match its outputs")
    limits = np.array(document["limits"], dtype=np.float64).reshape(outputs, 2)
    return Tree(
        kinds,
        _numbers(document, "tests", counts[SPLIT], columns),
        _numbers(document, "maps", counts[ACTION], outputs, columns),
        _numbers(document, "open_bounds", counts[OPEN], outputs, 2),
        Domain.of(signature, document["box"], document["conditions"]),
        signature,
        squash,
        np.where(np.isnan(limits), (-np.inf, np.inf), limits),
        float(document["tolerance"]),
        Origin(**document["actor"]),
        _approximation(document["approximation"], columns - 1),
    )


def save_tree(tree: Tree, path: str | Path) -> None:
    Path(path).write_bytes(tree_to_json(tree))


def load_tree(path: str | Path) -> Tree:
    check_file_size(Path(path))
    return tree_from_json(Path(path).read_bytes())
