"""voltleaf distill"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from core.errors import InputError
from dashboard.commands.check import DomainOptions, Seconds
from dashboard.commands.files import check_output, located, write_output
from dashboard.commands.frame import Outcome, Status, progress
from dashboard.commands.options import ActorOptions, Agent


def distill(
    teacher: Annotated[Path, Argument(metavar="ACTOR", help="An actor, a study or a tree.")],
    *,
    out: Annotated[Path, Option("-o", "--out", metavar="FILE", help="The student, as ONNX.")],
    domain: DomainOptions,
    widths: Annotated[str, Option(metavar="A,B,…", help="The student's hidden layers.")] = "8,8",
    rules: Annotated[
        int | None, Option(min=1, metavar="N", help="The most rules that its tree may have.")
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="A seed repeats its student.")] = 0,
    steps: Annotated[
        int | None, Option(min=1, metavar="N", help="Gradient steps; by default 4,000.")
    ] = None,
    seconds: Seconds = 60,
    agent: Agent = None,
    stated: ActorOptions,
) -> Outcome:
    """Fit a small student to an actor on a domain, and prove how far they differ."""
    from core.actor.writer import save_actor
    from core.learn import distill as learning
    from core.report.wording.findings import place_text
    from core.report.wording.numbers import at_most, counted, number, percent
    from dashboard.commands.verdicts import chosen, domain_lines

    try:
        hidden = [int(part) for part in widths.split(",")]
    except ValueError as error:
        raise InputError(f"--widths {widths[:40]!r} is not a list such as 8,8.") from error
    check_output(out, [".onnx"], [located(teacher), stated.normalizer])
    _, policy, box, _ = chosen(teacher, agent, domain.box, **stated.keywords())
    where, signature = domain.where or [], policy.signature
    with progress("Distilling") as advance:
        student, found = learning.distill(
            policy, box, hidden, where, seed, steps or learning.STEPS, seconds, advance, rules
        )
    write_output(out, lambda path: save_actor(student, path))

    if signature.categories:
        share = found.share_changed()
        lines = [
            f"The student chooses otherwise on {percent(share.value, share.exact)} of the domain."
        ]
    else:
        unit, largest = signature.meaning.unit, found.largest
        lines = [
            f"The largest difference{'' if found.tight else ' found'} is "
            f"{number(largest.max_difference, unit)}: with {place_text(signature, largest.at)}, "
            f"{largest.output} is {number(largest.first)} for the teacher and "
            f"{number(largest.second)} for the student.",
            f"Proven: it is nowhere more than {at_most(found.upper_bound, unit)}.",
        ]
    size = f" of at most {counted(rules, 'rule', 'rules')} on this domain" if rules else ""
    lines += [*found.notes, f"Wrote {out}, a {student.shape} network{size}.", ""]
    data = found.to_dict() | {
        "shape": student.shape,
        "file": str(out),
        "box": box,
        "where": where,
        "seed": seed,
        "most_rules": rules,
    }
    status = Status.DONE if found.complete else Status.INCOMPLETE
    return Outcome([*lines, *domain_lines(signature, box, where)], data, status)
