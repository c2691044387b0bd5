"""From a command line's policy and domain to its verdicts, as lines and as data."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from core.actor.signature import Signature
from core.errors import InputError
from core.proof.check import Policy, check_all
from core.proof.claims import Claim
from core.proof.decide import Progress
from core.proof.properties import Requirement, claim_of, completed
from core.proof.result import Result, overall
from core.report.ranges import Box
from core.report.wording import input_title, number, proofs
from core.study.folder import MANIFEST
from core.study.model import Study
from core.study.opening import open_files
from core.tree.storage import load_tree
from dashboard.commands.building import read_box, requested_view
from dashboard.commands.files import located
from dashboard.commands.frame import Outcome, Status, progress
from dashboard.commands.options import TreeOptions

STATUS = {"proven": Status.DONE, "violated": Status.VIOLATED, "unknown": Status.INCOMPLETE}


class Chosen(NamedTuple):
    """A policy with its box. A saved tree has no study."""

    name: str
    policy: Policy
    box: Box
    study: Study | None = None


def chosen(
    path: Path, agent: str | None, box: list[str] | None, *more: Path, **options: Any
) -> Chosen:
    """`more` are files to open with it, such as a log."""
    if path.suffix.lower() == ".json" and path.name != MANIFEST:
        if agent or more or options:
            raise InputError(f"{path.name} is a tree, so options for an actor do not apply to it.")
        tree = load_tree(path)
        own = [(low, high) for low, high in tree.domain.box.tolist()]
        return Chosen(path.stem, tree, read_box(box or [], tree.signature.inputs, own))
    study = open_files([located(path), *more], **options)
    view = requested_view(study, agent, TreeOptions(box=box))
    return Chosen(view.agent, study.actors[view.agent], view.box, study)


@contextmanager
def shares(doing: str) -> Iterator[Progress]:
    """A progress bar that hears the share done."""
    with progress(doing) as advance:
        yield lambda share: advance(round(1000 * share), 1000)


def domain_lines(signature: Signature, box: Box, where: Sequence[str]) -> list[str]:
    return [
        *(
            f"{input_title(each)}: {number(low, digits=12)} to {number(high, digits=12)}"
            for each, (low, high) in zip(signature.inputs, box, strict=True)
        ),
        *(f"Only where: {text}" for text in where),
    ]


def result_lines(signature: Signature, claim: Claim, result: Result) -> list[str]:
    margin = proofs.margin_text(signature, claim, result)
    notes = [proofs.worst_sentence(signature, claim, result), margin, result.reason]
    if result.counterexample:
        notes.append(f"Input, in full: {list(result.counterexample)}")
    return [f"{result.verdict:<9} {result.sentence}", *(f"{'':<9} {n}" for n in notes if n)]


def verdicts(
    subject: Chosen, where: Sequence[str], requirements: Sequence[Requirement], seconds: float
) -> Outcome:
    """The data's top level is the first result that has the verdict of the whole list."""
    name, policy, box, _ = subject
    with shares("Checking") as advance:
        results = check_all(policy, box, requirements, where, seconds, advance)
    signature, verdict = policy.signature, overall(results)
    lines = [proofs.verdicts_sentence(name, [each.verdict for each in results]), ""]
    listed = []
    for requirement, result in zip(requirements, results, strict=True):
        lines += result_lines(signature, claim_of(requirement, signature), result)
        listed.append({"property": completed(requirement)} | result.to_dict())
    data = next(each for each in results if each.verdict == verdict).to_dict() | {
        "summary": lines[0],
        "results": listed,
        "inputs": [each.name for each in signature.inputs],
        "box": box,
        "where": list(where),
        "actor": {"name": name, "sha256": getattr(policy, "digest", None)},
    }
    return Outcome([*lines, "", *domain_lines(signature, box, where)], data, STATUS[verdict])
