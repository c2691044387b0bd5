"""What a workspace records about an actor's approval, as rows of a report."""

from core.report.document.wishes import Approval
from core.report.view import View
from core.study.model import Study
from core.workspace import Workspace
from core.workspace.rules import Repository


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
