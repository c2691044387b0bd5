"""A report on what the dashboard shows, with what the workspace keeps about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl

from core.errors import InputError
from core.report import trees
from core.report.checklist import write_properties
from core.report.document import WRITERS, Wishes, compose
from core.report.document.provenance import file_hashes
from core.report.document.wishes import USUAL_SECTIONS, Approval, Earlier, read_sections
from core.report.explanation import Explanation, explain
from core.report.view import View, opening_view
from core.study.model import Study
from core.workspace import Workspace
from core.workspace.rules import Repository
from dashboard import long_build
from dashboard.catalog import Catalog, bundled_titles
from dashboard.checklists import saved_checklist
from dashboard.locations import STUDIES

if TYPE_CHECKING:
    from core.grid.scenario import Scenario

# The command names the study and a long build in other ways. The rest change nothing in a report.
_PAGE_FIELDS = ("study", "build", "tabs", "sort", "find", "listed", "spread")
_PLACEHOLDERS = {
    "STUDY": "the actor’s file or the study’s folder",
    "--against=EARLIER": "the earlier actor",
    "--workspace=WORKSPACE": "the workspace’s folder",
}


@dataclass(frozen=True)
class Choices:
    """`against` is the key of the study that holds the earlier actor."""

    suffix: str = ".html"
    sections: Sequence[str] = USUAL_SECTIONS
    both: bool = False
    against: str = ""
    notes: str = ""


def partner_view(study: Study, view: View) -> View:
    """The other agent, with the same bounds on the inputs that both see, and on the same run."""
    others = [name for name in study.actors if name != view.agent]
    if len(others) != 1:
        raise InputError("Side by side needs a study with two agents. Report on one agent.")
    own = opening_view(study, others[0], view.study)
    names = (each.name for each in study.actors[view.agent].signature.inputs)
    bounds = dict(zip(names, view.box, strict=True))
    pairs = zip(study.actors[own.agent].signature.inputs, own.box, strict=True)
    box = tuple(bounds.get(e.name, kept) if e.kind == "voltage" else kept for e, kept in pairs)
    return replace(own.selecting(step=view.step, span=view.span), box=box, run=view.run)


def earlier_actor(study: Study, agent: str, name: str) -> Earlier:
    """The study's agent of that name, or its only one."""
    if agent not in study.actors and len(study.actors) != 1:
        raise InputError(f"{name} has no agent {agent!r} to compare with. Choose another.")
    return Earlier(name, study.actors.get(agent) or next(iter(study.actors.values())))


def approval_history(workspace: Workspace, study: Study, view: View) -> list[Approval]:
    """Of each set of rules with a version made from this actor: its events, and what holds now."""
    store, actor, rows = Repository(workspace), study.actors[view.agent], []
    for name in (each["name"] for each in store.sets()):
        versions = store.versions(name)
        if all(each["actor"] != actor.digest for each in versions):
            continue
        events = [(event, each) for each in versions for event in each["events"]]
        for event, version in sorted(events, key=lambda pair: pair[0]["time"]):
            what = event["what"].capitalize()
            if event.get("verdict") in ("violated", "unknown"):
                what += f", although a property is {event['verdict']}"
            rules = f"{name}, version {version['number']} ({version['kind']})"
            rules += ", of another actor" * (version["actor"] != actor.digest)
            when = f"{event['time'][:16].replace('T', ' ')} UTC"
            rows.append(Approval(when, rules, what, event["comment"]))
        now = store.standing(name, actor, view.box, view.conditions)
        standing = "No approval applies to this actor and domain."
        if now["applies"]:
            standing = f"Version {now['version']} ({now['kind']}) is in force on this domain."
        rows.append(Approval("Now", name, standing, " ".join(now["reasons"])))
    return rows


def _scenario(catalog: Catalog, key: str) -> "Scenario":
    from core.grid.files import SCENARIO, Shelf

    if SCENARIO not in (kept := catalog.extras(key)):
        raise InputError("the study has no scenario of its grid.")
    return Shelf(catalog.workspace.folder / "uploads").unpacked(kept)


def _command(shown: Explanation, choices: Choices, wishes: Wishes) -> list[str]:
    from dashboard.commands.report import option_words

    def named(key: str, placeholder: str) -> str:
        return key if key in bundled_titles() else placeholder

    view, order = shown.view, trees.Order.of(shown.actor, shown.view)
    fields, long = parse_qsl(view.to_query()), trees.kept(view.build)
    given = {
        "view": [f"{name}={value}" for name, value in fields if name not in _PAGE_FIELDS],
        "max_leaves": long_build.budget(order) if long and long[0] == order else None,
        "both": choices.both,
        "sections": ",".join(wishes.sections) or "none",
        "checklist": [
            f"{agent}={text}"
            for agent, listed in wishes.properties.items()
            for text in [write_properties([each])[1:-1] for each in listed] or [""]
        ],
        "against": named(choices.against, "EARLIER") if wishes.against else None,
        "workspace": "WORKSPACE" if any(wishes.approvals.values()) else None,
        "note": wishes.notes or None,
        "out": f"report{choices.suffix}",
    }
    return ["voltleaf", "report", named(view.study, "STUDY"), *option_words(given)]


def written(catalog: Catalog, shown: Explanation, choices: Choices) -> bytes:
    """The checklists are those saved on the Verify page, checked on the report's own domain."""
    study, view, key = shown.study, shown.view, shown.view.study
    agents = [shown, *([explain(study, partner_view(study, view))] if choices.both else [])]
    sections = read_sections(choices.sections)
    saved = {each.view.agent: saved_checklist(catalog, key, each.view.agent) for each in agents}
    against = None
    if choices.against and "comparison" in sections:
        other = catalog.study(choices.against)
        name = choices.against if choices.against in bundled_titles() else other.title
        against = earlier_actor(other, view.agent, name)
    folders = [STUDIES / k for k in (key, choices.against * bool(against)) if k in bundled_titles()]
    wishes = Wishes(
        sections,
        {agent: own.properties for agent, own in saved.items() if own and "properties" in sections},
        choices.notes if "notes" in sections else "",
        against,
        partial(_scenario, catalog, key),
        approvals={
            each.view.agent: approval_history(catalog.workspace, study, each.view)
            for each in agents
            if "approvals" in sections
        },
        files=file_hashes(folders),
    )
    command = _command(shown, choices, wishes)
    note = " ".join(
        f"In place of {word.rpartition('=')[2]}, name {meaning}."
        for word, meaning in _PLACEHOLDERS.items()
        if word in command
    )
    document = compose(agents, replace(wishes, command=command, command_note=note))
    return WRITERS[choices.suffix](document)
