"""voltleaf tree"""

from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

from typer import Option

from dashboard.commands.files import check_output, located, write_output
from dashboard.commands.frame import Outcome
from dashboard.commands.options import ActorFile, ActorOptions, Agent, TreeOptions

# Per suffix, a function of a tree that returns the file's bytes. It is imported when used.
EXPORTERS = {".json": "core.tree.storage:tree_to_json"}


def tree(
    actor: ActorFile,
    *,
    out: Annotated[
        Path | None,
        Option("-o", "--out", metavar="FILE", help=f"Save the tree as {', '.join(EXPORTERS)}."),
    ] = None,
    domain: TreeOptions,
    agent: Agent = None,
    stated: ActorOptions,
) -> Outcome:
    """Build an actor's exact decision tree, and say what it does."""
    from core.study.opening import open_files
    from dashboard.commands.building import build, described, requested_view

    if out:
        check_output(out, EXPORTERS, [located(actor), stated.normalizer])
    study = open_files([located(actor)], **stated.keywords())
    shown = build(study, requested_view(study, agent, domain), domain)
    if out:
        content = resolve_name(EXPORTERS[out.suffix.lower()])(shown.tree)
        write_output(out, lambda draft: draft.write_bytes(content))
    return described(shown, file=out)
