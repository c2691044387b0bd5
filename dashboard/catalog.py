"""The studies that the dashboard can show, by the key that stands in URLs."""

import json
from functools import cache, lru_cache
from pathlib import Path

from core.errors import InputError
from core.study.folder import MANIFEST, load_study
from core.study.model import Study
from core.workspace import Workspace
from core.workspace.extras import folder_extras
from dashboard.locations import STUDIES

OPENED = "opened"
_FIRST_BUNDLED = "duel"
_STUDIES_IN_MEMORY = 6


@cache
def bundled_titles() -> dict[str, str]:
    folders = sorted(STUDIES.glob("*/"), key=lambda each: (each.name != _FIRST_BUNDLED, each.name))
    return {each.name: json.loads((each / MANIFEST).read_bytes())["title"] for each in folders}


@cache
def _bundled(key: str) -> Study:
    return load_study(STUDIES / key)


@lru_cache(_STUDIES_IN_MEMORY)
def _stored(folder: Path, id: str, revision: str) -> Study:
    return Workspace(folder).study(id)


class Catalog:
    """`opened` is what was named on the command line, and comes first.

    A key is "opened", a bundled study's folder name, or the id of a stored study or actor.
    `study` gives the same object until the study changes, so it can key a cache.
    """

    def __init__(self, opened: Study | None = None, workspace: Path | None = None) -> None:
        self.opened, self._folder = opened, workspace

    @property
    def workspace(self) -> Workspace:
        """Raises InputError while the workspace is damaged, or of a newer format."""
        return Workspace(self._folder)

    def titles(self) -> dict[str, str]:
        opened = {} if self.opened is None else {OPENED: self.opened.title}
        return opened | bundled_titles() | self._stored_titles()

    def first(self) -> str:
        return _FIRST_BUNDLED if self.opened is None else OPENED

    def study(self, key: str) -> Study:
        if key == OPENED and self.opened is not None:
            return self.opened
        if key in bundled_titles():
            return _bundled(key)
        space = self.workspace
        if key not in {item.id for item in space.explainable(paired=True)}:
            raise InputError(
                f"There is no study {key[:40]!r}. It may have been deleted; choose another."
            )
        return _stored(space.folder, key, space.revision(key))

    def extras(self, key: str) -> dict[str, bytes]:
        """What training left beside a study: scenario.toml, training.csv, checkpoints/NAME.onnx."""
        if key in bundled_titles():
            return folder_extras(STUDIES / key)
        return {} if key == OPENED else self.workspace.extras(key)

    def _stored_titles(self) -> dict[str, str]:
        try:
            return {item.id: item.name for item in self.workspace.explainable()}
        except InputError:
            return {}  # the other studies still work, and the Library page says what is wrong
