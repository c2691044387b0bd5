"""The Lab's jobs: train or simulate a scenario, run the ARL agent, or search architectures."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from core.actor.writer import actor_bytes
from core.grid.files import packed
from core.grid.model import Grid
from core.grid.scenario import Scenario
from core.learn.arl import Candidate, Settings, Step, run_arl
from core.learn.evolve import Search, evolve
from core.learn.history import Checkpoint, history_files
from core.learn.train import against_baselines, conduct, learners
from core.report.experiments import trust_series
from core.report.training import curves_of
from core.tree.storage import tree_to_json
from core.workspace import Workspace
from dashboard.jobs.status import Report

BASELINES = "baselines.json"
_LIVE_POINTS = 500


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


def candidate_file(update: int) -> str:
    return f"candidates/update-{update}.json"


def run_agent(report: Report, scenario: Scenario, settings: Settings, workspace: Path) -> str:
    """As `run_scenario`, with the ARL agent defending. The study keeps every extracted tree."""
    report("Loading the grid and checking its power flow…")
    scenario = scenario.changed(defender={"controller": "learner", "file": None})
    inputs, steps, approvals, drawn = packed(scenario), list[Step](), list[int](), 0

    def progress(done: int, total: int) -> None:
        nonlocal drawn
        live = None
        # Each drawing reads all steps, so they become rarer as the run grows.
        if len(steps) > drawn * 1.02 + 20:
            drawn, series = len(steps), trust_series(pd.DataFrame(steps), _LIVE_POINTS)
            live = {"trust": series, "approvals": approvals}
        doing = f"Learning: update {done:,} of {total:,}"
        report(doing if done < total else "Testing, and running the baselines…", done / total, live)

    def on_candidate(candidate: Candidate) -> None:
        if candidate.approved:
            approvals.append(candidate.step)

    run = run_arl(scenario, None, settings, progress, steps.append, on_candidate)
    assert run.study is not None
    trees = {
        candidate_file(each.update): tree_to_json(each.tree)
        for each in run.candidates
        if each.tree.complete
    }
    deviations = against_baselines(Grid(scenario), run.study.actors)
    results = {BASELINES: json.dumps(deviations).encode()} | history_files(run.history)
    return Workspace(workspace).add_study(run.study, inputs | results | run.files() | trees).id


def run_search(report: Report, scenario: Scenario, budget: dict[str, Any]) -> dict[str, Any]:
    """The search as JSON, and by its place there each network's name and file."""
    report("Loading the grid and checking its power flow…")
    count = budget["generations"] * budget["population"]

    def progress(done: int, total: int) -> None:
        report(f"Training network {max(-(-done // budget['updates']), 1)} of {count}", done / total)

    def on_generation(search: Search) -> None:
        done = len(search.candidates)
        report(f"Tested {done} of {count} networks", done / count, {"search": search.to_dict()})

    search = evolve(scenario, progress=progress, on_generation=on_generation, **budget)
    networks = {
        str(place): (f"{search.role} {each.actor.shape}", actor_bytes(each.actor))
        for place, each in enumerate(search.candidates)
    }
    return {"search": search.to_dict(), "networks": networks}
