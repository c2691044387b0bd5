"""The `voltleaf` command. Each command imports what it needs when it runs, so help is instant."""

import gc
import sys
import traceback
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated

import typer

from core.errors import InputError
from dashboard.commands import (
    arl,
    certify,
    check,
    compare,
    distill,
    evolve,
    log,
    loop,
    papers,
    report,
    rules,
    serve,
    simulate,
    strategies,
    train,
    tree,
    worker,
)
from dashboard.commands.files import located
from dashboard.commands.frame import Status, as_command, print_json

COMMANDS = {
    each.__name__: each
    for each in (
        serve.serve,
        worker.worker,
        tree.tree,
        report.report,
        log.log,
        check.check,
        check.gate,
        strategies.strategies,
        certify.certify,
        compare.compare,
        rules.rules,
        train.train,
        arl.arl,
        simulate.simulate,
        loop.loop,
        distill.distill,
        evolve.evolve,
        papers.papers,
    )
}

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _name, _function in COMMANDS.items():
    app.command(_name)(as_command(_function))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"voltleaf {version('voltleaf')}")
        raise typer.Exit


@app.callback()
def _voltleaf(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Exact decision trees of neural voltage controllers.

    With no command, `voltleaf [FILE...]` opens the dashboard with these actors and logs.

    Exit status: 0 done or proven, 1 violated, 2 bad input, 3 unknown or partial.
    """


def with_command(arguments: list[str]) -> list[str]:
    """The command line with its command first, which is serve where none is named."""
    first = arguments[0] if arguments else ""
    if first in (*COMMANDS, "-h", "--help", "--version"):
        return arguments
    if first == "--json" and set(arguments[1:2]) & COMMANDS.keys():
        return [arguments[1], first, *arguments[2:]]
    close = get_close_matches(first, COMMANDS, n=1, cutoff=0.7)
    if close and first.isalpha() and not located(Path(first)).exists():
        raise InputError(f"{first!r} is neither a command nor a file. Did you mean {close[0]}?")
    return ["serve", *arguments]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    typed = list(sys.argv[1:] if arguments is None else arguments)
    try:
        command = typer.main.get_command(app)
        return int(command.main(with_command(typed), "voltleaf", standalone_mode=False) or 0)
    except typer.TyperException as error:
        status, message = Status.BAD_INPUT, f"{error.format_message()} (see --help)"
    except InputError as error:
        status, message = Status.BAD_INPUT, str(error)
    except Exception as error:
        # Python's own status for a crash is 1, which a release gate would read as "violated".
        traceback.print_exc()
        status, message = Status.CRASHED, f"Voltleaf failed: {error!r}"
    message = " ".join(message.split())
    typer.echo(f"Error: {message}", err=True)
    if "--json" in typed:
        print_json({"error": message})
    return status


def run() -> None:
    """The installed command. Collecting garbage among the imports and at exit costs 0.3 s."""
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    sys.exit(status)
