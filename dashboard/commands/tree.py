"""voltleaf tree"""

from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Annotated

from typer import Option

from core.errors import InputError
from core.report.exports import FORMATS
from dashboard.commands.files import check_output, located, write_output
from dashboard.commands.frame import Outcome
from dashboard.commands.options import ActorFile, ActorOptions, Agent, TreeOptions


def tree(
    actor: ActorFile,
    *,
    out: Annotated[
        Path | None,
        Option("-o", "--out", metavar="FILE", help=f"Save the tree as {', '.join(FORMATS)}."),
    ] = None,
    within: Annotated[
        float | None,
        Option(
            metavar="EPS",
            help="A few approximate rules within this error; for argmax, a share of the domain.",
        ),
    ] = None,
    domain: TreeOptions,
    agent: Agent = None,
    stated: ActorOptions,
) -> Outcome:
    """Build an actor's exact decision tree, and say what it does."""
    from core.study.opening import open_files
    from dashboard.commands.building import build, described, requested_view

    if within is not None and not 0 < within < inf:
        raise InputError(f"--within is {within}; give a positive number, such as 0.05.")
    if out:
        check_output(out, FORMATS, [located(actor), stated.normalizer])
    study = open_files([located(actor)], **stated.keywords())
    view = replace(requested_view(study, agent, domain), within=within or 0.0)
    shown = build(study, view, domain)
    if out:
        content = FORMATS[out.suffix.lower()].write(shown.tree)
        write_output(out, lambda draft: draft.write_bytes(content))
    return described(shown, file=out)
