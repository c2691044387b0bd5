"""The files that wait to be kept: what each was understood as, and what is still open."""

from dataclasses import replace
from typing import Any

from dash import html
from dash.development.base_component import Component

from core.errors import InputError
from core.log.coverage import describe
from core.log.model import Log
from core.report.wording.numbers import counted, listed
from core.workspace.intake import Understood, default_name, is_one_study, understand
from core.workspace.items import checked_name
from core.workspace.staging import Batch
from dashboard.pages.library.forms import Form, action, card, fields, top
from dashboard.pages.library.questions import asked, in_form_words, option_fields, stated_options
from dashboard.pages.library.screen import Screen
from dashboard.pages.library.signals import preview_of, signal_fields, stated_actor

_ROLES = {
    "actor": "Actor",
    "log": "Log",
    "store": "palaestrAI store",
    "folder": "Study",
    "normalizer": "Normaliser",
    "companion": "Companion file",
}


def read_files(batch: Batch, form: Form) -> list[Understood]:
    """Each file with the options that decide how it is read."""
    return understand(batch.uploads(), lambda file, role: stated_options(form.under(file.id), role))


def as_stated(file: Understood, form: Form) -> Understood:
    """The file with its name and, for an actor, its meaning and labels."""
    if file.study is None:
        return file
    own, actors = form.under(file.upload.id), file.study.actors
    try:
        if file.role == "actor":
            actors = {agent: stated_actor(own, actor) for agent, actor in actors.items()}
        title = checked_name(own.get("name") or file.study.title)
    except InputError as error:
        return replace(file, study=None, error=str(error).removeprefix("Actor: "))
    return replace(file, study=replace(file.study, title=title, actors=actors))


def import_screen(files: list[Understood], form: Form) -> Screen:
    screen = Screen([(each.upload.id, each.upload.written, each.role) for each in files])
    stated = [as_stated(each, form) for each in files]
    normalizers = [each.upload.name for each in files if each.role == "normalizer"]
    is_study = is_one_study(files)
    title = form.text("title", "Name of the study", hint="those of its actors and log")
    screen.content = [
        top(
            screen.slot("import-sentence", children=_sentence(stated)),
            action("Discard all", "discard"),
            action("Keep in the Library", "keep", main=True),
        ),
        screen.styled("import-title", "" if is_study else "away", fields(title)),
    ]
    companions = []
    for read, file in zip(files, stated, strict=True):
        if file.role in ("normalizer", "companion"):
            problem = screen.slot(f"{file.upload.id}-state", children=_problem(file))
            companions += [html.Div(_heading(file), className="heading"), problem]
        else:
            own = form.under(file.upload.id)
            screen.content.append(_file_card(screen, own, read, file, normalizers))
    if companions:
        screen.content.append(html.Section(companions, className="panel companions"))
    return screen


def log_lines(log: Log) -> Component:
    lead, *lines = describe(log)["lines"]
    return html.Div([html.P(html.Strong(lead)), html.Ul([html.Li(line) for line in lines])])


def _sentence(files: list[Understood]) -> str:
    if waiting := [each for each in files if each.error]:
        names = listed([each.upload.name for each in waiting])
        if all(each.missing for each in waiting):
            return f"Voltleaf needs to know more about {names}, and will not guess."
        return f"{names} cannot be kept yet; the cause stands beside the file."
    count = sum(each.study is not None for each in files)
    if not count:
        return "Add the actor that this normaliser belongs to."
    fate = ", to be kept as one study" if is_one_study(files) else ""
    return f"Understood {counted(count, 'file')}{fate}. Check what is said below, then keep."


def _heading(file: Understood) -> list[Component]:
    size = file.upload.size
    about = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:,.1f} kB"
    if file.study or file.missing or file.role in ("normalizer", "companion"):
        about = f"{_ROLES[file.role]}, {about}"
    return [
        html.H2(file.upload.name),
        html.Span(about, className="hint"),
        action("Remove", "remove", file.upload.id),
    ]


def _problem(file: Understood) -> list[Component]:
    if not file.error:
        return []
    word, tone = ("Question: ", "asks") if file.missing else ("Problem: ", "fails")
    text = in_form_words(file.error)
    if "normalizer" in file.missing:
        text += "\nIf it has a normaliser whose file is not listed, drop that file here too."
    return [html.P([html.Strong(word), text], className=tone)]


def _findings(file: Understood) -> list[Any]:
    if file.study is None:
        return _problem(file)
    found: list[Any] = []
    for agent, actor in file.study.actors.items():
        what = "This" if file.role == "actor" else f"The agent {agent}"
        name = file.study.title if file.role == "actor" else agent
        found += [html.P(f"{what} is a {actor.shape} network."), preview_of(actor, name)]
    return found + ([] if file.study.log is None else [log_lines(file.study.log)])


def _file_card(
    screen: Screen, form: Form, read: Understood, file: Understood, normalizers: list[str]
) -> Component:
    """`read` is the file before its labels, so a wrong label leaves the fields in place."""
    id, shown = file.upload.id, asked(form, file.role, file.missing)
    options = [
        screen.styled(f"{id}-ask-{name}", "" if shown[name] else "optional", field)
        for name, field in option_fields(form, file.role, normalizers).items()
    ]
    hint = read.study.title if read.study else default_name(file.upload)
    left = [fields(form.text("name", "Name", hint=hint), *options)]
    if file.role == "actor":
        signature = next(iter(read.study.actors.values())).signature if read.study else None
        if signature is None:  # no slot, so that fields which were filled in stay as they are
            left.append(html.Div(id=f"{id}-signals", className="stack"))
        else:
            stamp = str((len(signature.names), len(signature.categories)))
            signals = signal_fields(form, signature)
            left.append(screen.slot(f"{id}-signals", stamp, children=signals, className="stack"))
    found = screen.slot(f"{id}-state", children=_findings(file), className="stack", role="status")
    *heading, remove = _heading(file)
    more = [action("More options", "more")] if options else []
    body = html.Div([html.Div(left, className="stack"), found], className="beside")
    return card([*heading, *more, remove], body)
