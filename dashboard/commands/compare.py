"""voltleaf compare"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from core.errors import InputError
from dashboard.commands.check import DomainOptions, Requirements, Seconds
from dashboard.commands.files import located
from dashboard.commands.frame import Outcome, Status, progress
from dashboard.commands.options import ActorOptions, Agent, LinkOptions, LogOptions


def compare(
    earlier: Annotated[Path, Argument(metavar="EARLIER", help="An actor, a study or a tree.")],
    later: Annotated[Path, Argument(metavar="LATER", help="The one to hold against it.")],
    *,
    domain: DomainOptions,
    threshold: Annotated[
        float, Option(metavar="SIZE", help="Count as changed what moved by more than this.")
    ] = 0.0,
    log: Annotated[
        Path | None, Option(metavar="FILE", help="A log, for the share of it that changed.")
    ] = None,
    asked: Requirements,
    seconds: Seconds = 60,
    agent: Agent = None,
    stated: ActorOptions,
    reading: LogOptions,
    link: LinkOptions,
) -> Outcome:
    """Find the largest difference between two actors, and the verdicts that changed."""
    from core.actor.network import Actor
    from core.proof import compare as proof
    from core.proof.flips import flips
    from core.report.record import record_of
    from core.report.wording import changes as say
    from dashboard.commands.verdicts import chosen, domain_lines

    # --agent is for the sides that are studies, and what describes an actor for the others.
    is_study = [located(path).is_dir() for path in (earlier, later)]
    agents = [agent if study or not any(is_study) else None for study in is_study]
    options = [{} if study and not all(is_study) else stated.keywords() for study in is_study]
    logs = {**reading.keywords(), **link.keywords()}
    first = chosen(earlier, agents[0], domain.box, *filter(None, [log]), **options[0], **logs)
    second = chosen(later, agents[1], None, **options[1])
    where, signature, requirements = domain.where or (), first.policy.signature, asked.listed()
    changed = []
    with progress("Comparing"):
        found = proof.compare(first.policy, second.policy, first.box, where, seconds)
        share = found.share_changed(threshold)
        if requirements:
            if not (isinstance(first.policy, Actor) and isinstance(second.policy, Actor)):
                raise InputError(
                    "Properties are compared between actors. Run voltleaf check on a tree."
                )
            changed = flips(first.policy, second.policy, first.box, requirements, where, seconds)

    record, logged, notes = first.study and record_of(first.study, first.name), None, [*found.notes]
    if record and record.linked and record.observations is not None:
        logged = found.share_of_rows(record.observations[record.seen], threshold)
        notes += [record.linked.sentence] * (not record.linked.confirmed)
    elif record:
        notes.append(f"The log is not linked to the earlier actor. {record.problem}")
    lines = [
        say.difference_sentence(signature, found, output) for output in range(len(found.outputs))
    ]
    lines += [say.shares_sentence(signature, threshold, share, logged), *notes]
    if changed:
        lines += ["", say.flips_sentence(changed)]
        lines += [
            f"{e.before.verdict:>8} → {e.after.verdict:<9} {e.after.sentence}" for e in changed
        ]
    data = found.to_dict() | {
        "summary": lines[0],
        "threshold": threshold,
        "share_of_domain": asdict(share),
        "share_of_log": logged and asdict(logged),
        "properties": [
            {"change": each.change, "before": each.before.to_dict(), "after": each.after.to_dict()}
            for each in changed
        ],
        "box": first.box,
        "where": list(where),
    }
    kinds = {each.change for each in changed}
    status = Status.INCOMPLETE if "unknown" in kinds or not found.tight else Status.DONE
    lines += ["", *domain_lines(signature, first.box, where)]
    return Outcome(lines, data, Status.VIOLATED if "broken" in kinds else status)
