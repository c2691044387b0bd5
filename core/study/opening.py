"""Turn the files named on a command line into one study."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from core.actor.load import load_actor
from core.errors import InputError
from core.log.load import LOG_SUFFIXES, load_log
from core.study.folder import MANIFEST, load_study
from core.study.linking import with_input_names
from core.study.model import Study


def open_files(paths: Sequence[str | Path], **options: Any) -> Study:
    study = Study(Path(paths[0]).stem, {})
    columns = options.pop("columns", None)
    for path in map(Path, paths):
        if (path / MANIFEST).is_file():
            study = load_study(path)
        elif path.suffix.lower() in LOG_SUFFIXES:
            if study.log is not None:
                raise InputError(f"{path.name} is a second log; open one at a time.")
            study = replace(study, log=load_log(path))
        else:
            agent = re.sub(r"-\w+_actor$", "", path.stem)
            study = replace(study, actors={**study.actors, agent: load_actor(path, **options)})
    if columns:
        study = replace(study, matches=dict.fromkeys(study.actors, tuple(columns)))
    return with_input_names(study)
