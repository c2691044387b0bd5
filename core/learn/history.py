"""A run's checkpoints on disk: training.csv, and checkpoints/AGENT-UPDATE.onnx."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from core.actor.load import load_actor
from core.actor.network import Actor
from core.actor.writer import save_actor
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


def save_history(history: Sequence[Checkpoint], folder: Path) -> None:
    (folder / CHECKPOINTS).mkdir(exist_ok=True)
    for checkpoint in history:
        for role, actor in checkpoint.actors.items():
            save_actor(actor, _actor_path(folder, role, checkpoint.update))
    rows = [
        {"update": each.update, "learners": " ".join(each.actors)}
        | {f"{role}_reward": each.rewards[role] for role in ROLES}
        for each in history
    ]
    pd.DataFrame(rows).to_csv(folder / CURVES, index=False, lineterminator="\n")


def load_history(folder: str | Path) -> list[Checkpoint]:
    """The checkpoints of the run that last wrote `folder`, the earliest first."""
    folder = Path(folder)
    try:
        rows = pd.read_csv(folder / CURVES, float_precision="round_trip").to_dict("records")
        return [
            Checkpoint(
                int(row["update"]),
                {
                    role: load_actor(_actor_path(folder, role, int(row["update"])))
                    for role in ROLES
                    if role in row["learners"]
                },
                {role: row[f"{role}_reward"] for role in ROLES},
            )
            for row in rows
        ]
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{folder.name} has no readable checkpoints ({error}). Name a folder that "
            "voltleaf train wrote."
        ) from error


def _actor_path(folder: Path, role: Role, update: int) -> Path:
    return folder / CHECKPOINTS / f"{role}-{update}.onnx"
