"""voltleaf serve, which is also what runs when no command is named."""

import gc
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dashboard.commands.files import located
from dashboard.commands.frame import Outcome, progress
from dashboard.commands.options import ActorOptions, LinkOptions, LogOptions


def serve(
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE]...", help="Actors, a log or a study's folder to open."),
    ] = None,
    *,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = 8050,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs VOLTLEAF_PASSWORD.")
    ] = "127.0.0.1",
    workspace: Annotated[
        Path | None, Option(metavar="DIR", help="The folder for what you store.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
    stated: ActorOptions,
    reading: LogOptions,
    link: LinkOptions,
) -> Outcome:
    """Open the dashboard, with these files or the bundled studies."""
    # Imports make little garbage, and collecting between them takes a tenth of the start.
    gc.set_threshold(50_000)
    from core.study.opening import open_files
    from dashboard import server

    options = stated.keywords() | reading.keywords() | link.keywords()
    with server.listen(host, port) as listener, progress("Starting"):
        opened = open_files(list(map(located, files)), **options) if files else None
        site = server.Site(listener, server.create_server(opened, workspace))
    return Outcome(
        [f"Voltleaf is at {site.url} (Ctrl+C stops it)"],
        {"url": site.url, "port": site.port},
        afterwards=lambda: site.run(browser),
    )
