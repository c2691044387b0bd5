"""What a user can do to a view. Each edit takes the study, the view and its own arguments."""

from collections.abc import Callable, Mapping
from typing import Any

from core.report.edits import domain, keys, reading, selection, slicing, timeline
from core.report.view import View, checked
from core.study.model import Study

_EDITS: dict[str, Callable[..., View]] = {
    edit.__name__: edit
    for group in (domain, keys, reading, selection, slicing, timeline)
    for edit in group.EDITS
}


def edited(study: Study, view: View, edit: Mapping[str, Any]) -> View:
    """Apply `{"do": name, **arguments}`. Raises InputError, which leaves the view as it was."""
    arguments = {key: value for key, value in edit.items() if key != "do"}
    return checked(study, _EDITS[edit["do"]](study, view, **arguments))
