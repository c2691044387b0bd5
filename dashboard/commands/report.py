"""voltleaf report"""

from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

from typer import Option

from core.errors import InputError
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

# Per suffix, a function of an explanation that returns the document. It is imported when used.
WRITERS = {".html": "core.report.document:html_report"}


def report(
    actor: ActorFile,
    *,
    out: Annotated[
        Path, Option("-o", "--out", metavar="FILE", help=f"The report, as {', '.join(WRITERS)}.")
    ],
    log: Annotated[
        Path | None, Option(metavar="FILE", help="A log, for time series and hours per rule.")
    ] = None,
    domain: TreeOptions,
    agent: Agent = None,
    select: Annotated[
        str | None,
        Option(metavar="X,Y,…", help="Select the rule that holds these input values."),
    ] = None,
    action: Annotated[
        int, Option(min=0, metavar="N", help="Which of several outputs to show, from 0.")
    ] = 0,
    stated: ActorOptions,
    reading: LogOptions,
    link: LinkOptions,
) -> Outcome:
    """Write one self-contained report on an actor."""
    from core.report.explanation import leaf_budget
    from core.report.view import read_number
    from core.study.opening import open_files
    from dashboard.commands.building import build, described, requested_view

    paths = [located(actor), *filter(None, [log])]
    check_output(out, WRITERS, [*paths, stated.normalizer])
    study = open_files(paths, **stated.keywords(), **reading.keywords(), **link.keywords())
    view = replace(requested_view(study, agent, domain), output=action, window=None)
    if select:
        view = view.selecting(point=tuple(map(read_number, select.split(","))))
    budget = domain.max_leaves or leaf_budget(len(view.box))
    shown = build(study, view, replace(domain, max_leaves=budget))
    if select and shown.node is None:
        raise InputError(f"--select {select} lies outside the domain; choose a point inside it.")
    with progress("Writing the report"):
        document = resolve_name(WRITERS[out.suffix.lower()])(shown)
    content = document.encode() if isinstance(document, str) else document
    write_output(out, lambda draft: draft.write_bytes(content))
    return described(shown, file=out)
