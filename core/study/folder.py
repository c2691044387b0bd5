"""A study as a folder: AGENT.onnx for each agent, log.csv, grid.json and study.json."""

import json
import re
from pathlib import Path
from typing import Any

from core.actor.load import load_actor
from core.actor.writer import save_actor
from core.errors import InputError
from core.log.load import load_log
from core.log.writer import write_log
from core.study.model import Study

FORMAT = 1
MANIFEST = "study.json"


def save_study(study: Study, folder: str | Path) -> None:
    """Other files in the folder are left alone."""
    folder = Path(folder)
    paths = [_actor_path(folder, agent) for agent in study.actors]
    folder.mkdir(parents=True, exist_ok=True)
    for actor, path in zip(study.actors.values(), paths, strict=True):
        save_actor(actor, path)
    if study.log is not None:
        write_log(study.log, folder / "log.csv")
    if study.grid_json is not None:
        (folder / "grid.json").write_text(study.grid_json, encoding="utf-8")
    manifest = {
        "format": FORMAT,
        "agents": list(study.actors),
        "log": study.log is not None,
        "grid": study.grid_json is not None,
        **study_fields(study),
    }
    text = json.dumps(manifest, indent=2, ensure_ascii=False)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def load_study(folder: str | Path) -> Study:
    folder = Path(folder)
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{folder.name} is a study of format {manifest['format']}, and this Voltleaf "
                f"reads up to {FORMAT}. Update Voltleaf to open it."
            )
        return study_of(
            manifest,
            actors={agent: load_actor(_actor_path(folder, agent)) for agent in manifest["agents"]},
            log=load_log(folder / "log.csv") if manifest["log"] else None,
            grid_json=(folder / "grid.json").read_text("utf-8") if manifest["grid"] else None,
        )
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{folder.name} is not a whole study folder ({type(error).__name__}: {error}). "
            "Name a folder that voltleaf train wrote, or the actor and log files themselves."
        ) from error


def study_fields(study: Study) -> dict[str, Any]:
    """What a study holds beside its actors, log and grid, as JSON values."""
    return {
        "title": study.title,
        "story": study.story,
        "openings": {agent: dict(view) for agent, view in study.openings.items()},
        "bus_labels": dict(study.bus_labels),
        "matches": {agent: list(names) for agent, names in study.matches.items()},
        "action_matches": {agent: list(names) for agent, names in study.action_matches.items()},
    }


def study_of(fields: dict[str, Any], **parts: Any) -> Study:
    """The inverse of `study_fields`; `parts` are actors, log and grid_json."""
    return Study(
        title=fields["title"],
        story=fields["story"],
        openings=fields["openings"],
        bus_labels=fields["bus_labels"],
        matches={agent: tuple(names) for agent, names in fields["matches"].items()},
        action_matches={agent: tuple(names) for agent, names in fields["action_matches"].items()},
        **parts,
    )


def _actor_path(folder: Path, agent: str) -> Path:
    if not re.fullmatch(r"\w[\w .()+-]*", agent):
        raise InputError(
            f"The agent {agent!r} cannot name a file. Use letters, digits, spaces, - and _."
        )
    return folder / f"{agent}.onnx"
