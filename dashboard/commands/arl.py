"""voltleaf arl"""

from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Option

from core.errors import InputError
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
    from core.tree.model import Tree
    from core.tree.storage import load_tree
    from core.workspace import Workspace
    from core.workspace.items import checked_name
    from core.workspace.rules import Repository

    rules: Tree | str | None = start
    if start and start.lower().endswith(".json"):
        rules = load_tree(start)
    store, overrides = Repository(Workspace(workspace)) if keep else None, []
    if store and keep:
        keep = checked_name(keep)
        if number := next((e["in_force"] for e in store.sets() if e["name"] == keep), None):
            if start:
                raise InputError(f"{keep} has approved rules to start from. Leave out --start.")
            rules, overrides = store.tree(keep, number), store.version(keep, number)["overrides"]
    properties = asked.listed() or None
    run = Run(Settings(rules, properties, overrides, read_range("--band", band), load_error))
    folder = out or new_folder(f"{Path(scenario).stem}-arl")
    with progress("Training") as advance:
        summary = train_arl(scenario, seed, folder, run, advance)
    lines = [summary["arl"]["sentence"], summary["story"], *summary["notes"]]
    approved = [each for each in run.candidates if each.approved]
    if store and keep and approved:
        last = approved[-1]
        checked = store.properties(keep, (each["property"] for each in last.review["results"]))
        comment = f"Extracted after {last.update} updates, in {folder.name}"
        version = store.propose(keep, last.tree, checked, comment, overrides=overrides)
        summary["version"] = version["number"]
        lines.append(
            f"Its last approved rules wait for you as version {version['number']} of {keep}."
        )
        if (verdict := version["review"]["verdict"]) != "proven":
            lines.append(f"A property of {keep} is {verdict} for them.")
    elif keep:
        lines.append(f"No candidate passed, so nothing was proposed to {keep}.")
    if isinstance(rules, Tree) and rules.edited and not overrides:
        lines.append(
            "The first rules were edited, but a tree's file does not list its overrides, so no "
            "candidate has them. Add them with voltleaf rules override, and use --keep."
        )
    return Outcome(
        [*lines, f"Wrote {folder}. Open it with: voltleaf {quote(str(folder))}"], summary
    )
