"""voltleaf train"""

from itertools import count
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated

from typer import Option

from core.errors import InputError
from dashboard.commands.frame import Outcome, progress
from dashboard.commands.options import ScenarioFile

if TYPE_CHECKING:
    from core.grid.scenario import Scenario

Start = Annotated[
    Path | None, Option(metavar="FILE", help="Go on from this actor, or this tree's JSON file.")
]


def train(
    scenario: ScenarioFile,
    seed: Annotated[
        int | None, Option(min=0, metavar="N", help="By default, the scenario's own.")
    ] = None,
    out: Annotated[
        Path | None,
        Option("-o", "--out", metavar="DIR", help="By default a new folder, such as duel-study."),
    ] = None,
    *,
    seeds: Annotated[
        str | None, Option(metavar="LIST", help="A study for each, such as 1-5 or 1,2,7.")
    ] = None,
    attacker_from: Start = None,
    defender_from: Start = None,
) -> Outcome:
    """Train a scenario's agents, test them, and save the study."""
    from core.grid.scenario import load_scenario
    from core.learn.train import train as run_training

    starts = {"attacker": attacker_from, "defender": defender_from}
    learner = {"controller": "learner", "file": None}
    plan = load_scenario(scenario).changed(
        **{role: learner | {"start_from": file} for role, file in starts.items() if file}
    )
    if seeds is not None:
        if seed is not None:
            raise InputError("Give --seed or --seeds, not both.")
        return _swept(plan, seeds, out or new_folder(f"{Path(scenario).stem}-sweep"))
    folder = out or new_folder(f"{Path(scenario).stem}-study")
    with progress("Training") as advance:
        summary = run_training(plan, seed, folder, advance)
    lines = [summary["story"], *summary["notes"]]
    for attack, deviations in summary["mean_deviation"].items():
        known = {name: value for name, value in deviations.items() if value is not None}
        figures = ", ".join(f"{name} {value:.4f}" for name, value in known.items())
        lines.append(f"Mean |V − 1| in p.u. against the {attack.replace('_', ' ')}: {figures}")
    return Outcome(
        [*lines, f"Wrote {folder}. Open it with: voltleaf {quote(str(folder))}"], summary
    )


def _swept(plan: "Scenario", seeds: str, folder: Path) -> Outcome:
    from core.learn.sweep import read_seeds, sweep
    from core.report.sweeps import sweep_sentence, sweep_table

    with progress("Training") as advance:
        found = sweep(plan, read_seeds(seeds), folder, advance)
    names, rows = sweep_table(found["table"])
    widths = [max(map(len, column)) for column in zip(names, *rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (names, *rows)]
    notes = dict.fromkeys(note for run in found["runs"] for note in run["notes"])
    first = quote(found["runs"][0]["folder"])
    wrote = f"Wrote a study for each seed into {folder}. Open one with: voltleaf {first}"
    return Outcome([sweep_sentence(found["table"]), *table, *notes, wrote], found)


def new_folder(name: str) -> Path:
    folders = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists())
