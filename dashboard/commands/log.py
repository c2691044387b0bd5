"""voltleaf log"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from core.errors import InputError
from dashboard.commands.files import located
from dashboard.commands.frame import Outcome, Status, progress
from dashboard.commands.options import ActorOptions, LinkOptions, LogOptions


def log(
    file: Annotated[Path, Argument(metavar="FILE", help="A log, or a study that holds one.")],
    *,
    actor: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Replay the log through this actor, and exit by the verdict."),
    ] = None,
    reading: LogOptions,
    link: LinkOptions,
    stated: ActorOptions,
) -> Outcome:
    """Say what a log holds, and how it was understood."""
    from core.log.coverage import describe
    from core.study.opening import open_files
    from core.study.replay import replay

    with progress("Reading the log"):
        options = reading.keywords() | link.keywords() | stated.keywords()
        study = open_files([located(file), *(actor or [])], **options)
    if study.log is None:
        raise InputError(f"{file} holds no log. For an actor, use voltleaf tree.")
    data = describe(study.log)
    replays = {agent: replay(study, agent) for agent in study.actors}
    lines = [*data["lines"], *(f"Replay of {a}: {each.sentence}" for a, each in replays.items())]
    data["replay"] = {agent: asdict(each) for agent, each in replays.items()}
    # Files that were named come first among a study's actors.
    verdicts = [each.verdict for each in replays.values()][: len(actor or [])]
    if "disagrees" in verdicts:
        return Outcome(lines, data, Status.VIOLATED)
    return Outcome(lines, data, Status.INCOMPLETE if "cannot tell" in verdicts else Status.DONE)
