"""The Library's one exchange with the server, whose other end is assets/library.js.

The address says what is shown: an `item`, an import (`batch`), `pair`, `delete`, `extract` or
`rules`, and any `job` that makes a candidate. A question adds what was pressed and the form's
values, so the server remembers nothing but the uploaded files.
"""

import logging
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode

from dash import html

from core.errors import InputError
from core.report.wording.numbers import listed
from core.workspace import intake
from core.workspace.staging import sweep
from dashboard.catalog import OPENED, Catalog, bundled_titles
from dashboard.jobs.queue import Jobs
from dashboard.pages.library import approving, candidates, details, importing, proposing, shelf
from dashboard.pages.library.forms import Form, top
from dashboard.pages.library.screen import Screen
from dashboard.panels.job import JobBar
from dashboard.uploads import own_batch

Place = dict[str, str]
JOB = JobBar("library")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Question:
    """`batch` is this browser tab's import, which may wait while something else is shown."""

    query: str = ""
    do: str = ""
    value: str = ""
    batch: str = ""
    form: dict[str, str] = field(default_factory=dict)
    stamps: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        texts = [self.query, self.do, self.value, self.batch]
        texts += [*dict.values(self.form), *dict.values(self.stamps)]
        if not all(isinstance(each, str) for each in texts):
            raise TypeError("A question consists of texts.")


def answer(catalog: Catalog, question: Question) -> dict[str, Any]:
    place, form, stamps = dict(parse_qsl(question.query)), Form(question.form), question.stamps
    notice, tone = "", "done"
    try:
        if done := _do(catalog, question, place, form):
            place, notice = done
            if "job" not in place:  # while a job runs, and if it fails, the form stays as it is
                form, stamps = Form({}), {}
    except Exception as error:
        notice, tone = _message(error), "fails"
    try:
        screen = _screen(catalog, place, form)
        elsewhere = "batch" not in place and _is_waiting(catalog, question.batch)
    except Exception as error:
        failure = html.P([html.Strong("Problem: "), _message(error)], className="fails")
        screen, elsewhere, stamps = Screen(None, [top("This cannot be shown."), failure]), False, {}
    current = place.get("item") or place.get("rules") or place.get("delete", "")
    updates = [
        ("library-shelf", {"children": shelf.shelf(catalog, current, question.batch * elsewhere)}),
        ("library-notice", {"children": notice, "className": tone}),
        *screen.updates(stamps),
    ]
    if (job := place.get("job", "")) != question.stamps.get("job", ""):
        updates.append((JOB.job, {"data": job}))
    stamps = screen.stamps(stamps) | {"job": job}
    reply = {"query": urlencode(place), "updates": updates, "stamps": stamps}
    # Explain must show what the form showed, so the way there leads through saving.
    is_leaving = question.do == "explain" and tone == "done"
    return reply | {"leave": details.explained_at(current) if is_leaving else ""}


def _message(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    _log.error("The Library page failed", exc_info=error)
    return "Voltleaf failed here; its terminal says why. Your files are still there."


def _is_waiting(catalog: Catalog, token: str) -> bool:
    return bool(token and own_batch(catalog.workspace.folder, token).uploads())


def _do(catalog: Catalog, question: Question, place: Place, form: Form) -> tuple[Place, str] | None:
    """Where to go after a change, and what to say; None stays, with the form as it is."""
    job = place.get("job")
    if not question.do:
        return candidates.finished(job) if job else None
    if job and Jobs().is_mine(job) and not Jobs().status(job).ended:
        raise InputError("These rules are still being made. Wait for that, or cancel it.")
    place = {key: value for key, value in place.items() if key != "job"}
    space, id = catalog.workspace, place.get("item", "")
    match question.do:
        case "remove":
            own_batch(space.folder, place.get("batch", "")).remove(question.value)
        case "keep" | "discard":
            batch, kept = own_batch(space.folder, place.get("batch", "")), []
            if question.do == "keep":
                files = [importing.as_stated(f, form) for f in importing.read_files(batch, form)]
                kept = intake.keep(space, files, form.get("title"))
            batch.discard()
            intake.forget()
            if not kept:
                return {}, "The files were discarded."
            return {"item": kept[0].id}, f"Kept {listed([each.name for each in kept])}."
        case "keep_opened":
            item = space.add_study(catalog.study(OPENED))
            return {"item": item.id}, f"Kept {item.name}."
        case "save" | "explain":
            details.save(catalog, id, form)
            return place, "Saved."
        case "pair":
            return {"item": shelf.pair(space, form).id}, "Paired."
        case "extract":
            return proposing.extract(catalog, place.get("extract", ""), form)
        case "offer":
            return proposing.offer(catalog, id, question.value)
        case "approve" | "reject" | "restore" | "review" | "override" | "rename":
            return approving.decide(space, place, question.do, question.value, form)
        case "delete":
            item = space.item(place.get("delete", ""))
            space.delete(item.id, question.value.split())
            return {"item": item.uses[0]} if item.kind == "view" else {}, f"Deleted {item.name}."
    return None


def _screen(catalog: Catalog, place: Place, form: Form) -> Screen:
    space = catalog.workspace
    if "batch" in place and (
        files := importing.read_files(own_batch(space.folder, place["batch"]), form)
    ):
        return importing.import_screen(files, form)
    if "delete" in place:
        return shelf.delete_screen(space, place["delete"])
    if "extract" in place:
        return proposing.extract_screen(catalog, place["extract"], form)
    if "rules" in place:
        return approving.version_screen(catalog, place, form)
    if "pair" in place:
        return shelf.pair_screen(space, form)
    if (key := place.get("item")) is None:
        sweep(space.folder)
        return shelf.home_screen(space)
    if key == OPENED or key in bundled_titles():
        return details.fixed_screen(catalog, key)
    return details.item_screen(catalog, key, form)
