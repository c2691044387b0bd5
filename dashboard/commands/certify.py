"""voltleaf certify"""

from pathlib import Path
from typing import Annotated

from typer import Option

from core.errors import InputError
from dashboard.commands.check import DomainOptions
from dashboard.commands.files import located
from dashboard.commands.frame import Outcome, Status
from dashboard.commands.options import ActorFile, ActorOptions, Agent, TreeOptions

_STATUS = {"holds": Status.DONE, "differs": Status.VIOLATED}


def certify(
    actor: ActorFile,
    *,
    tree: Annotated[
        Path | None, Option(metavar="FILE", help="A saved tree; by default one is built.")
    ] = None,
    domain: DomainOptions,
    method: Annotated[str, Option(metavar="NAME", help="auto, cells or z3.")] = "auto",
    seconds: Annotated[
        float | None, Option(metavar="S", help="End as unknown after this long.")
    ] = None,
    agent: Agent = None,
    stated: ActorOptions,
) -> Outcome:
    """Prove, independently of the builder, that a tree equals its actor."""
    from core.proof import certificate as proof
    from core.report.wording import domain_facts
    from core.report.wording.proofs import certificate_facts, certificate_sentence
    from core.study.opening import open_files
    from core.tree.storage import load_tree
    from dashboard.commands.building import build, requested_view
    from dashboard.commands.verdicts import shares

    if tree and (domain.box or domain.where):
        raise InputError("A saved tree has its own domain. Leave out --box and --where.")
    study = open_files([located(actor)], **stated.keywords())
    options = TreeOptions(domain.box, domain.where)
    view = requested_view(study, agent, options)
    built, network = (
        load_tree(tree) if tree else build(study, view, options).tree,
        study.actors[view.agent],
    )
    with shares("Certifying") as advance:
        certificate = proof.certify(network, built, advance, seconds, method)
    facts = [*domain_facts(built), *certificate_facts(certificate)]
    lines = [certificate_sentence(network.signature, certificate), "", *map(": ".join, facts)]
    data = certificate.to_dict() | {
        "box": built.domain.box.tolist(),
        "where": built.domain.conditions,
    }
    return Outcome(lines, data, _STATUS.get(certificate.verdict, Status.INCOMPLETE))
