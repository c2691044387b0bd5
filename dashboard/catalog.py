"""The studies that the dashboard can show, by the key that stands in URLs."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from core.errors import InputError
from core.study.folder import load_study
from core.study.model import Study
from dashboard.locations import STUDIES

OPENED = "opened"
_FIRST_BUNDLED = "duel"


@cache
def _bundled() -> dict[str, Study]:
    folders = sorted(STUDIES.glob("*/"), key=lambda each: (each.name != _FIRST_BUNDLED, each.name))
    return {folder.name: load_study(folder) for folder in folders}


@dataclass(frozen=True)
class Catalog:
    """`opened` is what was named on the command line, and comes first."""

    opened: Study | None = None
    workspace: Path | None = None

    def _studies(self) -> dict[str, Study]:
        return ({} if self.opened is None else {OPENED: self.opened}) | _bundled()

    def titles(self) -> dict[str, str]:
        return {key: study.title for key, study in self._studies().items()}

    def first(self) -> str:
        return next(iter(self._studies()))

    def study(self, key: str) -> Study:
        studies = self._studies()
        if key not in studies:
            raise InputError(f"There is no study {key[:40]!r}. Choose from {', '.join(studies)}.")
        return studies[key]
