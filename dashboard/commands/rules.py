"""voltleaf rules"""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from core.errors import InputError
from core.report.exports import FORMATS
from dashboard.commands.check import DomainOptions, Requirements, Seconds
from dashboard.commands.files import check_output
from dashboard.commands.frame import Outcome, Status, progress
from dashboard.commands.options import ActorOptions, Agent

if TYPE_CHECKING:
    from core.tree.model import Tree
    from core.workspace.rules import Repository

WorkspaceFolder = Annotated[
    Path | None, Option(metavar="DIR", help="The folder of what you store.")
]
_STATUS = {"violated": Status.VIOLATED, "unknown": Status.INCOMPLETE}


class Verb(StrEnum):
    LIST = "list"
    PROPOSE = "propose"
    SHOW = "show"
    REVIEW = "review"
    OVERRIDE = "override"
    APPROVE = "approve"
    REJECT = "reject"
    RESTORE = "restore"
    RENAME = "rename"
    EXPORT = "export"
    STATUS = "status"


@dataclass(frozen=True)
class Decision:
    comment: Annotated[str, Option("-m", "--comment", metavar="TEXT", help="Why.")] = ""
    despite: Annotated[
        bool, Option("--despite", help="Approve although a property is not proven.")
    ] = False
    when: Annotated[
        str | None, Option(metavar="FORMULA", help="override: the region, such as 'V4 < 0.95'.")
    ] = None
    then: Annotated[
        list[str] | None,
        Option(metavar="ACTION", help="override: such as 'inject 1.5'; one for each output."),
    ] = None
    within: Annotated[
        float | None, Option(metavar="SIZE", help="propose: simplify to this error first.")
    ] = None
    out: Annotated[
        Path | None, Option("-o", "--out", metavar="FILE", help=f"export: as {', '.join(FORMATS)}.")
    ] = None


# What each verb reads. Any other option is refused, so that none is silently left out.
_POLICY = {"box", "where", "agent", "options for an actor"}
_CHECKS = {"require", "properties"}
_READS = {
    Verb.PROPOSE: {"comment", "within", *_POLICY, *_CHECKS},
    Verb.REVIEW: _CHECKS,
    Verb.OVERRIDE: {"comment", "when", "then"},
    Verb.APPROVE: {"comment", "despite"},
    Verb.REJECT: {"comment"},
    Verb.RESTORE: {"comment"},
    Verb.EXPORT: {"out"},
    Verb.STATUS: _POLICY,
}


def rules(
    verb: Annotated[Verb, Argument(metavar="VERB", help=", ".join(Verb))] = Verb.LIST,
    name: Annotated[str | None, Argument(metavar="NAME", help="The set of rules.")] = None,
    target: Annotated[
        str | None,
        Argument(
            metavar="VERSION|FILE|NAME",
            help="For propose and status a file, for rename the new name, else a version.",
        ),
    ] = None,
    *,
    decision: Decision,
    asked: Requirements,
    domain: DomainOptions,
    seconds: Seconds = 60,
    workspace: WorkspaceFolder = None,
    agent: Agent = None,
    stated: ActorOptions,
) -> Outcome:
    """Propose, override, approve and restore versions of a set of rules."""
    from core.workspace import Workspace
    from core.workspace.rules import Repository

    given = vars(decision) | vars(asked) | vars(domain)
    given |= {"agent": agent, "options for an actor": stated.keywords()}
    if unread := [key for key in given if given[key] and key not in _READS.get(verb, ())]:
        raise InputError(f"rules {verb} does not take {unread[0]}. Leave that out.")
    store = Repository(Workspace(workspace))
    if verb == Verb.LIST:
        return _listed(store, name)
    if verb == Verb.RENAME:
        if not (name and target):
            raise InputError("Write: voltleaf rules rename NAME NEW_NAME")
        store.rename(name, target)
        return Outcome([f"Renamed {name} to {target}."], {"name": store.basis(target).name})
    takes_file = verb in (Verb.PROPOSE, Verb.STATUS)
    if not (name and target and (takes_file or target.isdecimal())):
        raise InputError(f"Write: voltleaf rules {verb} NAME {'FILE' if takes_file else 'VERSION'}")
    if verb == Verb.STATUS:
        return _standing(store, name, Path(target), domain, agent, stated)
    if verb == Verb.EXPORT:
        return _exported(store.tree(name, int(target)), decision.out)
    properties, comment = asked.listed() or None, decision.comment
    with progress("Reviewing"):
        if verb == Verb.PROPOSE:
            tree = _candidate(Path(target), domain, agent, stated, decision.within)
            version = store.propose(name, tree, properties, comment, seconds)
        elif verb == Verb.REVIEW:
            version = store.review(name, int(target), properties, seconds)
        else:
            version = _decided(store, verb, name, int(target), decision, seconds)
    reviewed = verb in (Verb.PROPOSE, Verb.REVIEW, Verb.OVERRIDE)
    status = _STATUS.get(version["review"]["verdict"], Status.DONE) if reviewed else Status.DONE
    tree = store.tree(name, version["number"])
    return Outcome(_version_lines(name, version, tree), version, status)


def _decided(
    store: "Repository", verb: Verb, name: str, number: int, decision: Decision, seconds: float
) -> dict[str, Any]:
    if verb == Verb.OVERRIDE:
        if not (decision.when and decision.then):
            raise InputError("Give the region with --when, and the action with --then.")
        return store.edit(name, number, decision.when, decision.then, decision.comment, seconds)
    if verb == Verb.APPROVE:
        return store.approve(name, number, decision.comment, decision.despite)
    if verb == Verb.SHOW:
        return store.version(name, number)
    return (store.reject if verb == Verb.REJECT else store.restore)(name, number, decision.comment)


def _candidate(
    path: Path, domain: DomainOptions, agent: str | None, stated: ActorOptions, within: float | None
) -> "Tree":
    from core.tree.build import build_tree
    from core.tree.model import Tree
    from core.tree.simplify import simplify
    from dashboard.commands.verdicts import chosen

    _, policy, box, _ = chosen(path, agent, domain.box, **stated.keywords())
    if isinstance(policy, Tree) and (domain.box or domain.where):
        raise InputError(f"{path.name} is a tree, and has its own domain. Leave --box and --where.")
    tree = policy if isinstance(policy, Tree) else build_tree(policy, box, domain.where)
    return tree if within is None else simplify(tree, within)


def _standing(
    store: "Repository",
    name: str,
    path: Path,
    domain: DomainOptions,
    agent: str | None,
    stated: ActorOptions,
) -> Outcome:
    from core.actor.network import Actor
    from dashboard.commands.verdicts import chosen

    _, actor, box, _ = chosen(path, agent, domain.box, **stated.keywords())
    if not isinstance(actor, Actor):
        raise InputError(f"{path.name} is a tree. Give the actor that is to run.")
    found = store.standing(name, actor, box, domain.where)
    if not found["applies"]:
        lines = [f"No approval of {name} applies.", *found["reasons"]]
        return Outcome(lines, found, Status.VIOLATED)
    lines = [f"The approval of {name}, version {found['version']}, applies."]
    if found["kind"] != "exact":
        lines.append(f"It is of {found['kind']} rules, from which the actor itself differs.")
    return Outcome(lines, found)


def _exported(tree: "Tree", out: Path | None) -> Outcome:
    if out is None:
        raise InputError("Name the file with -o, such as -o rules.json.")
    check_output(out, FORMATS, [])
    content = FORMATS[out.suffix.lower()].write(tree)
    try:
        with out.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another name.") from error
    return Outcome([f"Wrote {out}"], {"file": str(out)})


def _listed(store: "Repository", name: str | None) -> Outcome:
    if name is None:
        sets = store.sets()
        lines = [f"{each['name']}: {each['summary']}" for each in sets]
        return Outcome(
            lines or ["No rules yet. Start with: rules propose NAME FILE"], {"sets": sets}
        )
    versions = store.versions(name)
    lines = [
        f"{each['number']:>3}  {each['time']}  {each['state']:<10}  {each['kind']:<11}  "
        f"{each['review']['verdict']:<9}  {each['events'][-1]['comment']}"
        for each in versions
    ]
    return Outcome(lines, {"versions": versions})


def _version_lines(name: str, version: dict[str, Any], tree: "Tree") -> list[str]:
    from core.report.versions import own_rules
    from core.report.wording import counted, number

    found, unit = version["review"], version["meaning"]["unit"]
    size = counted(version["leaf_count"], "rule")
    lines = [f"{name}, version {version['number']}: {version['state']}; {version['kind']}, {size}."]
    lines += own_rules(tree, "Own rule")
    if (change := found["difference"]) and change["upper_bound"] == 0:
        lines.append(f"It acts as version {found['against']} does.")
    elif change:
        largest = (
            f"{'is' if change['tight'] else 'found is'} {number(change['max_difference'], unit)}"
        )
        place = ", ".join(number(each, digits=6) for each in change["at"])
        lines.append(f"The largest change from version {found['against']} {largest}, at ({place}).")
    lines += found["notes"]
    lines += ["The approved rules have changed since. Review it again."] * version["stale"]
    for each in found["results"]:
        example = f" Counterexample: {each['counterexample']}" * bool(each["counterexample"])
        lines.append(f"{each['verdict']:<9} {each['sentence']}{example}")
    lines += ["No property was checked."] * (not found["results"])
    return lines + [f"{e['time']}  {e['what']}  {e['comment']}" for e in version["events"]]
