"""Turn the files named on a command line into one study."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from core.actor.load import load_actor
from core.errors import InputError
from core.log.load import is_log, load_log
from core.log.options import LOG_OPTIONS
from core.log.readers.palaestrai_db import is_store
from core.study.folder import MANIFEST, load_study
from core.study.linking import link, with_input_names
from core.study.model import Study


def open_files(paths: Sequence[str | Path], **options: Any) -> Study:
    """Join actors and a log, on top of a study folder or a palaestrAI store if one is named.

    Options go to the log (`LogOptions`) or to the actor files (`load_actor`), by their name.
    `columns` and `action_columns` name the log's column for each input and each output.
    A log replaces the folder's or store's log, and an actor replaces that of the same agent.
    """
    stated = {name: value for name, value in options.items() if value is not None}
    log_options = {name: stated.pop(name) for name in LOG_OPTIONS if name in stated}
    columns, action_columns = stated.pop("columns", None), stated.pop("action_columns", None)
    files = [Path(path) for path in paths]
    files = [path.parent if path.name == MANIFEST else path for path in files]
    wholes = [path for path in files if (path / MANIFEST).is_file() or is_store(path)]
    logs = [path for path in files if path not in wholes and is_log(path)]
    actors = [path for path in files if path not in wholes + logs]
    if not files:
        raise InputError("Name an actor, a log, a study folder or a palaestrAI store.")
    for kind, named in (("studies", wholes), ("logs", logs)):
        if len(named) > 1:
            raise InputError(
                f"{named[0].name} and {named[1].name} are both {kind}. Open one at a time."
            )

    study = Study(" and ".join(path.stem for path in actors or logs), {})
    if wholes and wholes[0].is_dir():
        study = load_study(wholes[0])
    elif wholes:
        from core.study.store import load_store

        study = load_store(wholes[0], (stated.get if actors else stated.pop)("normalizer", None))
    if unused := [*(() if actors else stated), *(() if logs else log_options)]:
        raise InputError(f"The option {unused[0]} applies to none of these files. Leave it out.")
    if logs:
        log = load_log(logs[0], **log_options)
        study = replace(study, log=log, matches={}, action_matches={}, story="", openings={})
    if actors:
        agents = _agent_names(actors)
        opened = {a: load_actor(path, **stated) for a, path in zip(agents, actors, strict=True)}
        others = {agent: actor for agent, actor in study.actors.items() if agent not in opened}
        study = replace(study, actors=opened | others, story="", openings={})
    return with_input_names(_matched(study, columns, action_columns))


def agent_name(path: Path) -> str:
    """The file's name without its extension, or the tag that hARL appends."""
    return re.sub(r"(?<=.)-[a-z0-9]+_actor$", "", path.stem)


def _agent_names(paths: list[Path]) -> list[str]:
    names = [agent_name(path) for path in paths]
    return [
        name if names.count(name) == 1 else f"{name} ({names[: index + 1].count(name)})"
        for index, name in enumerate(names)
    ]


def _matched(
    study: Study, columns: Sequence[str] | None, action_columns: Sequence[str] | None
) -> Study:
    if columns is None and action_columns is None:
        return study
    if study.log is None or not study.actors:
        raise InputError("Columns are matched between an actor and a log. Name both files.")
    if columns is not None:
        study = replace(study, matches=dict.fromkeys(study.actors, tuple(columns)))
    if action_columns is not None:
        study = replace(study, action_matches=dict.fromkeys(study.actors, tuple(action_columns)))
    for agent in study.actors:
        link(study, agent)  # refuses columns that do not fit
    return study
