"""A run's checkpoints on disk: training.csv, and checkpoints/AGENT-UPDATE.onnx."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from core.actor.load import read_actor
from core.actor.network import Actor
from core.actor.writer import actor_bytes
from core.errors import InputError
from core.grid.scenario import ROLES, Role

CURVES, CHECKPOINTS = "training.csv", "checkpoints"


@dataclass(frozen=True)
class Checkpoint:
    """The learners after `update` updates, and each side's mean reward since the last checkpoint.

    The rewards include exploration and the runs under random attack.
    """

    update: int
    actors: Mapping[Role, Actor]
    rewards: Mapping[Role, float]


def history_files(history: Sequence[Checkpoint]) -> dict[str, bytes]:
    """By their path inside the study's folder."""
    rows = [
        {"update": each.update, "learners": " ".join(each.actors)}
        | {f"{role}_reward": each.rewards[role] for role in ROLES}
        for each in history
    ]
    return {
        _actor_file(role, checkpoint.update): actor_bytes(actor)
        for checkpoint in history
        for role, actor in checkpoint.actors.items()
    } | {CURVES: pd.DataFrame(rows).to_csv(index=False, lineterminator="\n").encode()}


def save_history(history: Sequence[Checkpoint], folder: Path) -> None:
    (folder / CHECKPOINTS).mkdir(exist_ok=True)
    for name, data in history_files(history).items():
        (folder / name).write_bytes(data)


def load_history(folder: str | Path) -> list[Checkpoint]:
    """The checkpoints of the run that last wrote `folder`, the earliest first."""
    return read_history(lambda name: Path(folder, name).read_bytes(), Path(folder).name)


def read_history(read: Callable[[str], bytes], study: str) -> list[Checkpoint]:
    """`read` gives the bytes of one of the `history_files`."""

    def checkpoint(row: Any) -> Checkpoint:
        update = int(row["update"])
        files = {role: _actor_file(role, update) for role in ROLES if role in row["learners"]}
        actors = {role: read_actor(read(name), name) for role, name in files.items()}
        return Checkpoint(update, actors, {role: row[f"{role}_reward"] for role in ROLES})

    try:
        table = pd.read_csv(BytesIO(read(CURVES)), float_precision="round_trip")
        return [checkpoint(row) for row in table.to_dict("records")]
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{study} has no readable checkpoints ({error}). Name a folder that "
            "voltleaf train wrote."
        ) from error


def _actor_file(role: Role, update: int) -> str:
    return f"{CHECKPOINTS}/{role}-{update}.onnx"
