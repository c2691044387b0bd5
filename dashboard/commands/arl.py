"""voltleaf arl"""

from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Option

from dashboard.commands.check import Requirements
from dashboard.commands.frame import Outcome, progress
from dashboard.commands.options import RANGE, ScenarioFile, read_range
from dashboard.commands.rules import WorkspaceFolder
from dashboard.commands.train import new_folder


def arl(
    scenario: ScenarioFile,
    *,
    seed: Annotated[int | None, Option(min=0, metavar="N", help="Else the scenario's.")] = None,
    out: Annotated[
        Path | None,
        Option("-o", "--out", metavar="DIR", help="By default a new folder, such as duel-arl."),
    ] = None,
    start: Annotated[
        str | None,
        Option(metavar="RULES", help="A tree's JSON file, integral, droop, volt_var or none."),
    ] = None,
    keep: Annotated[
        str | None,
        Option(metavar="NAME", help="Start from this stored set of rules, and propose to it."),
    ] = None,
    asked: Requirements,
    band: Annotated[str, Option(metavar=RANGE, help="The voltages to stay in.")] = "0.97:1.03",
    load_error: Annotated[
        float, Option(metavar="SHARE", help="Make the world model's loads this much too high.")
    ] = 0.0,
    workspace: WorkspaceFolder = None,
) -> Outcome:
    """Train a defender that explores behind approved rules, and save the study."""
    from core.learn.arl import Run, Settings, train_arl
    from core.learn.arl.records import origin_of
    from core.tree.storage import load_tree
    from core.workspace import Workspace
    from core.workspace.rules import Repository

    rules = load_tree(start) if start and start.lower().endswith(".json") else start
    basis = Repository(Workspace(workspace)).basis(keep) if keep else None
    properties, limits = asked.listed() or None, read_range("--band", band)
    run = Run(Settings(rules, properties, band=limits, load_error=load_error, behind=basis))
    folder = out or new_folder(f"{Path(scenario).stem}-arl")
    with progress("Training") as advance:
        summary = train_arl(scenario, seed, folder, run, advance)
        offer = run.offer()
    lines = [summary["arl"]["sentence"], summary["story"], *summary["notes"]]
    if basis and offer:
        comment = f"{origin_of(offer.update)}, in {folder.name}"
        version = Repository(Workspace(workspace)).record(basis, offer.tree, offer.review, comment)
        summary["version"] = number = version["number"]
        lines.append(f"Its last approved rules wait for you as version {number} of {basis.name}.")
        if not offer.approved:
            lines.append(f"A property of {basis.name} is {offer.review['verdict']} for them.")
    elif basis:
        lines.append(f"No candidate passed, so nothing was proposed to {basis.name}.")
    return Outcome(
        [*lines, f"Wrote {folder}. Open it with: voltleaf {quote(str(folder))}"], summary
    )
