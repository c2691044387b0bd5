"""voltleaf report"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from core.errors import InputError
from dashboard.commands.check import Requirements
from dashboard.commands.files import check_output, located, write_output
from dashboard.commands.frame import Outcome, progress
from dashboard.commands.options import (
    ActorFile,
    ActorOptions,
    Agent,
    LinkOptions,
    LogOptions,
    TreeOptions,
)

if TYPE_CHECKING:
    from core.report.document import Wishes
    from core.report.explanation import Explanation
    from core.report.view import View
    from core.study.model import Study

_SUFFIXES = (".html", ".pdf")


@dataclass(frozen=True)
class Showing:
    """What the figures show."""

    select: Annotated[
        str | None, Option(metavar="X,Y,…", help="Select the rule that holds these input values.")
    ] = None
    action: Annotated[
        int | None, Option(min=0, metavar="N", help="Which of several outputs to show, from 0.")
    ] = None
    within: Annotated[
        float | None, Option(metavar="EPS", help="Show approximate rules within this error.")
    ] = None
    view: Annotated[
        list[str] | None,
        Option(metavar="FIELD=VALUE", help="Fields of the Explain page's address, as step=1344."),
    ] = None
    both: Annotated[bool, Option("--both", help="Attacker and defender side by side.")] = False


@dataclass(frozen=True)
class Contents:
    """What the report holds."""

    sections: Annotated[
        str | None,
        Option(
            metavar="A,B,…",
            help="rules, tree, regions, log, strategies, properties, loop, comparison, approvals, "
            "notes; or all, or none. By default all but loop.",
        ),
    ] = None
    checklist: Annotated[
        list[str] | None,
        Option(metavar="AGENT=JSON", help="One property of one agent, as the dashboard writes it."),
    ] = None
    note: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A paragraph of your own notes.")
    ] = None
    notes: Annotated[Path | None, Option(metavar="FILE", help="Your notes, as UTF-8 text.")] = None
    against: Annotated[
        Path | None, Option(metavar="ACTOR", help="An earlier actor or study to compare with.")
    ] = None
    scenario: Annotated[
        str | None,
        Option(metavar="FILE", help="Add the closed loop on this scenario, not the study's own."),
    ] = None
    workspace: Annotated[
        Path | None, Option(metavar="DIR", help="Add the approval history kept in this workspace.")
    ] = None
    proof_seconds: Annotated[
        float | None, Option(metavar="S", help="The time for each proof; 6 by default.")
    ] = None


def report(
    actor: ActorFile,
    *,
    out: Annotated[
        Path | None, Option("-o", "--out", metavar="FILE", help="The report, as .html or .pdf.")
    ] = None,
    log: Annotated[
        Path | None, Option(metavar="FILE", help="A log, for time series and hours per rule.")
    ] = None,
    domain: TreeOptions,
    agent: Agent = None,
    asked: Requirements,
    write_properties: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the default checklist as TOML, to edit, and no report."),
    ] = None,
    contents: Contents,
    showing: Showing,
    stated: ActorOptions,
    reading: LogOptions,
    link: LinkOptions,
) -> Outcome:
    """Write a report on an actor that an operator can sign."""
    from core.report.document import WRITERS, compose
    from core.report.document.companions import partner_view
    from core.report.document.provenance import file_hashes
    from core.study.opening import open_files
    from dashboard.commands.building import described

    target = out or write_properties
    if target is None or (out and write_properties):
        raise InputError("Give either -o report.html or .pdf, or else --write-properties FILE.")
    paths = [located(actor), *filter(None, [log])]
    others = [stated.normalizer, asked.properties, contents.notes, contents.scenario]
    inputs = [*paths, *map(Path, filter(None, others))]
    inputs += [located(contents.against)] if contents.against else []
    check_output(target, _SUFFIXES if out else [".toml"], inputs)
    study = open_files(paths, **stated.keywords(), **reading.keywords(), **link.keywords())
    views = [_view(study, agent, domain, showing)]
    if write_properties:
        return _default_checklist(study, views[0], write_properties)
    if showing.both:
        views.append(partner_view(study, views[0]))
    wishes = _wishes(study, views, paths[0], asked, contents, stated)
    agents = [_explained(study, view, domain, bool(showing.view)) for view in views]
    if showing.select and agents[0].node is None:
        raise InputError(
            f"--select {showing.select} lies outside the domain; choose a point inside it."
        )
    groups = domain, asked, contents, showing, stated, reading, link
    given = {"log": log, "agent": agent} | {
        field.name: value
        for group in groups
        for field in fields(group)
        if (value := getattr(group, field.name)) != field.default
    }
    command = ["voltleaf", "report", _not_an_option(actor), *option_words(given | {"out": out})]
    note = "Run the command in the folder in which it was run before."
    wishes = replace(wishes, files=file_hashes(inputs), command=command, command_note=note)
    with progress("Checking, and writing the report"):
        document = compose(agents, wishes)
        content = WRITERS[target.suffix.lower()](document)
    write_output(target, lambda draft: draft.write_bytes(content))
    findings = [each._asdict() for each in document.findings]
    outcome = described(agents[0], file=out, findings=findings, command=command)
    lines = [
        f"{each.verdict:<9} {f'{each.agent}: ' * showing.both}{each.text}"
        for each in document.findings
        if each.verdict in ("violated", "unknown")
    ]
    status = max(described(each).status for each in agents)
    return replace(outcome, lines=[*outcome.lines, *lines], status=status)


def _explained(study: "Study", view: "View", domain: TreeOptions, paged: bool) -> "Explanation":
    """A page's view gets the page's own tree, with its opened branches."""
    from core.report.explanation import explain
    from core.report.trees import Order
    from dashboard.commands.building import build

    usual = replace(domain, box=None, where=None) == TreeOptions()
    if view.opened or view.before_limit or (paged and usual):
        with progress("Building the tree"):
            return explain(study, view, domain.max_leaves)
    budget = domain.max_leaves or Order.of(study.actors[view.agent], view).budget
    return build(study, view, replace(domain, max_leaves=budget))


def _not_an_option(path: Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)


def option_words(given: Mapping[str, Any]) -> Iterator[str]:
    for name, values in given.items():
        option = f"--{name.replace('_', '-')}"
        for value in values if isinstance(values, list) else [values]:
            if value is not None and value is not False:
                yield option if value is True else f"{option}={value}"


def _view(study: "Study", agent: str | None, domain: TreeOptions, showing: Showing) -> "View":
    from urllib.parse import urlencode

    from core.report.view import View, read_number, read_view
    from dashboard.commands.building import read_box, requested_view

    view = requested_view(study, agent, domain if not showing.view else TreeOptions())
    if showing.view:
        pairs = [each.partition("=")[::2] for each in showing.view]
        if wrong := [name for name, _ in pairs if name not in asdict(View())]:
            raise InputError(f"--view has no field {wrong[0][:40]!r}; see the page's address.")
        view = read_view(study, urlencode([("agent", view.agent), *pairs]))
        box = read_box(domain.box or [], study.actors[view.agent].signature.inputs, view.box)
        view = replace(view, box=box, conditions=(*view.conditions, *(domain.where or ())))
    if showing.within is not None and not 0 < showing.within < inf:
        raise InputError(f"--within is {showing.within}; give a positive number, such as 0.05.")
    if showing.select:
        view = view.selecting(point=tuple(map(read_number, showing.select.split(","))))
    output = view.output if showing.action is None else showing.action
    return replace(view, output=output, within=showing.within or view.within)


def _default_checklist(study: "Study", view: "View", path: Path) -> Outcome:
    from core.proof.properties import save_properties
    from core.report.checklist import usual_properties

    if path.exists():
        raise InputError(f"{path} exists, and may hold your edits. Choose another name.")
    usual = usual_properties(study.actors[view.agent])
    if not usual:
        raise InputError("An actor that picks an action has no default checklist; use --require.")
    write_output(path, partial(save_properties, usual))
    line = f"Wrote {path}. Edit it, and pass it as --properties."
    return Outcome([line], {"file": path, "properties": usual})


def _notes(contents: Contents) -> str:
    from core.limits import check_file_size
    from core.report.document.wishes import MOST_NOTE_CHARACTERS

    paragraphs = list(contents.note or ())
    if contents.notes:
        check_file_size(contents.notes, 4 * MOST_NOTE_CHARACTERS)
        try:
            paragraphs.append(contents.notes.read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeError) as error:
            raise InputError(f"Cannot read {contents.notes}; save it as UTF-8 text.") from error
    return "\n\n".join(paragraphs)


def _checklists(
    study: "Study", views: list["View"], asked: Requirements, texts: list[str]
) -> dict[str, Any]:
    """--properties and --require are for the first agent."""
    from core.proof.properties import completed
    from core.report.checklist import entry_of, read_properties

    own = [completed(each) for each in asked.listed()]
    for each in own:  # a typing error must not end as a line in a signed report
        if problem := entry_of(study.actors[views[0].agent], views[0], each).problem:
            raise InputError(problem)
    lists: dict[str, list[Any]] = {views[0].agent: own} if own else {}
    for agent, _, text in (each.partition("=") for each in texts):
        if agent not in [view.agent for view in views]:
            raise InputError(f"--checklist names {agent[:40]!r}, which is not in the report.")
        lists.setdefault(agent, []).extend(read_properties(f"[{text}]"))
    return lists


def _wishes(
    study: "Study",
    views: list["View"],
    source: Path,
    asked: Requirements,
    contents: Contents,
    stated: ActorOptions,
) -> "Wishes":
    from core.report.document import Wishes
    from core.report.document.companions import earlier_actor
    from core.report.document.wishes import PROOF_SECONDS, read_sections
    from core.study.opening import open_files

    checklists, notes = _checklists(study, views, asked, contents.checklist or []), _notes(contents)
    names = ("usual" if contents.sections is None else contents.sections).split(",")
    implied: dict[str, object]
    implied = {"properties": checklists, "notes": notes, "comparison": contents.against}
    implied |= {"loop": contents.scenario, "approvals": contents.workspace}
    names += [name for name, given in implied.items() if given]
    against, scenario, approvals = None, None, {}
    if contents.workspace:
        from core.report.document.approvals import approval_history
        from core.workspace import Workspace

        if not contents.workspace.is_dir():
            raise InputError(f"There is no workspace at {contents.workspace}. Name its folder.")
        kept = Workspace(contents.workspace)
        approvals = {view.agent: approval_history(kept, study, view) for view in views}
    if contents.against:
        path = located(contents.against)
        other = open_files([path], **({} if path.is_dir() else stated.keywords()))
        against = earlier_actor(other, views[0].agent, str(contents.against))
    if "loop" in (sections := read_sections(names)):
        from core.grid.scenario import load_scenario

        own = source / "scenario.toml"
        if contents.scenario or own.is_file():
            scenario = partial(load_scenario, load_scenario(contents.scenario or own))
    seconds = PROOF_SECONDS if contents.proof_seconds is None else contents.proof_seconds
    return Wishes(sections, checklists, notes, against, scenario, approvals, seconds)
