"""voltleaf papers"""

from pathlib import Path
from typing import Annotated

from typer import Option

from dashboard.commands.files import check_output, write_output
from dashboard.commands.frame import Outcome, progress
from dashboard.locations import ASSETS


def papers(
    teacher: Annotated[
        Path | None,
        Option(metavar="FILE", help="A MountainCarContinuous actor to distill a new student from."),
    ] = None,
    out: Annotated[
        Path | None, Option("-o", "--out", metavar="FILE", help="Draw the curves, as HTML.")
    ] = None,
) -> Outcome:
    """Repeat the experiments of the NN2EQCDT papers, and show our results beside theirs."""
    from core.actor.load import load_actor
    from core.learn.papers import paper_results
    from core.report.papers import result_figure, result_lines

    if out:
        check_output(out, [".html"], [teacher])
    with progress("Repeating the experiments"):
        results = paper_results(ASSETS, load_actor(teacher) if teacher else None)
    lines = result_lines(results)
    if out:
        write_output(out, result_figure(results).write_html)
        lines += ["", f"Wrote {out}."]
    return Outcome(lines, results)
