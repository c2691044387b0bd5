"""voltleaf train"""

from itertools import count
from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Option

from dashboard.commands.frame import Outcome, progress
from dashboard.commands.options import ScenarioFile


def train(
    scenario: ScenarioFile,
    seed: Annotated[
        int | None, Option(min=0, metavar="N", help="By default, the scenario's own.")
    ] = None,
    out: Annotated[
        Path | None,
        Option("-o", "--out", metavar="DIR", help="By default a new folder, such as duel-study."),
    ] = None,
) -> Outcome:
    """Train a scenario's agents, test them, and save the study."""
    from core.learn.train import train as run_training

    folder = out or new_folder(f"{Path(scenario).stem}-study")
    with progress("Training") as advance:
        summary = run_training(scenario, seed, folder, advance)
    lines = [summary["story"], *summary["notes"]]
    for attack, deviations in summary["mean_deviation"].items():
        known = {name: value for name, value in deviations.items() if value is not None}
        figures = ", ".join(f"{name} {value:.4f}" for name, value in known.items())
        lines.append(f"Mean |V − 1| in p.u. against the {attack.replace('_', ' ')}: {figures}")
    return Outcome(
        [*lines, f"Wrote {folder}. Open it with: voltleaf {quote(str(folder))}"], summary
    )


def new_folder(name: str) -> Path:
    folders = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists())
