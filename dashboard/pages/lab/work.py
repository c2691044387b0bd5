"""The Lab's job: train or simulate a scenario, and keep the result in the Library."""

import json
from pathlib import Path

from core.grid.files import packed
from core.grid.model import Grid
from core.grid.scenario import Scenario
from core.learn.history import Checkpoint, history_files
from core.learn.train import conduct, learners
from core.report.training import curves_of
from core.workspace import Workspace
from dashboard.jobs.status import Report

BASELINES = "baselines.json"


def run_scenario(report: Report, scenario: Scenario, workspace: Path) -> str:
    """Gives the id of the new study. Nothing is stored before the end, so a cancel leaves none."""
    learning, so_far = bool(learners(scenario)), []
    total = scenario.training.updates
    live = {"total": total, "curves": {}} if learning else {"total": 0}
    report("Loading the grid and checking its power flow…", None, live)
    inputs, grid = packed(scenario), Grid(scenario)
    doing = "Training: update" if learning else "Simulating: step"

    def progress(done: int, total: int) -> None:
        report(f"{doing} {done:,} of {total:,}", done / total)
        if done == total and not learning:
            report("Running the baselines…")

    def on_checkpoint(checkpoint: Checkpoint) -> None:
        so_far.append(checkpoint)
        done = checkpoint.update
        message = (
            f"{doing} {done:,} of {total:,}"
            if done < total
            else "Testing, and running the baselines…"
        )
        report(message, done / total, {"total": total, "curves": curves_of(so_far)})

    report("Starting to train…" if learning else "Starting to simulate…")
    study, history, deviations = conduct(grid, progress, on_checkpoint)
    results = {BASELINES: json.dumps(deviations).encode()} | (
        history_files(history) if history else {}
    )
    return Workspace(workspace).add_study(study, inputs | results).id
