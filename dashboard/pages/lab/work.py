"""The Lab's jobs: train or simulate a scenario, sweep it, run the ARL agent, or search.

They may run on another machine. So they take a `packed` scenario and return data, and
`keeping.py` stores it.
"""

import json
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from core.actor.writer import actor_bytes
from core.grid.files import laid_out, packed
from core.grid.model import Grid
from core.grid.scenario import Scenario
from core.learn.arl import Candidate, Settings, Step, run_arl
from core.learn.evolve import Search, evolve
from core.learn.history import Checkpoint, history_files
from core.learn.sweep import row_of
from core.learn.train import against_baselines, conduct, learners, summary_of
from core.report.experiments import trust_series
from core.report.training import curves_of
from core.study.model import Study
from core.tree.storage import tree_to_json
from core.workspace.items import LONGEST_NAME
from dashboard.jobs.status import Report

BASELINES = "baselines.json"
_LIVE_POINTS = 500
_LOADING = "Loading the grid and checking its power flow…"
_TESTING = "Testing, and running the baselines…"

Files = dict[str, bytes]


@dataclass(frozen=True, eq=False)
class Finished:
    """`row` is its line in a sweep's table. `offer` is for the set that it started from."""

    study: Study
    extras: Files
    row: dict[str, Any] | None = None
    offer: Candidate | None = None


def run_scenario(report: Report, inputs: Files) -> Finished:
    with laid_out(inputs) as scenario:
        return _conducted(report, scenario)


def run_sweep(report: Report, inputs: Files, seeds: list[int]) -> list[Finished]:
    return list(report.each(run_seed, [(inputs, seed) for seed in seeds]))


def run_seed(report: Report, part: tuple[Files, int]) -> Finished:
    inputs, seed = part
    with laid_out(inputs) as scenario:
        run = _conducted(report, scenario.changed(seed=seed), swept=True)
    title = f"Seed {seed} of {run.study.title}"[:LONGEST_NAME]
    return replace(run, study=replace(run.study, title=title))


def _conducted(report: Report, scenario: Scenario, swept: bool = False) -> Finished:
    lead = f"Seed {scenario.seed}. " * swept
    learning, so_far = bool(learners(scenario)), []
    updates = scenario.training.updates
    live = {"total": updates, "curves": {}, "lead": lead} if learning else {"total": 0}
    report(lead + _LOADING, None, live)
    grid = Grid(scenario)
    doing = "Training: update" if learning else "Simulating: step"

    def progress(done: int, total: int) -> None:
        message = f"{doing} {done:,} of {total:,}" if done < total else _TESTING
        report(lead + message, done / total)

    def on_checkpoint(checkpoint: Checkpoint) -> None:
        so_far.append(checkpoint)
        done = checkpoint.update
        message = f"{doing} {done:,} of {updates:,}" if done < updates else _TESTING
        report(lead + message, done / updates, live | {"curves": curves_of(so_far)})

    report(lead + ("Starting to train…" if learning else "Starting to simulate…"))
    study, history, deviations = conduct(grid, progress, on_checkpoint)
    extras = packed(scenario) | {BASELINES: json.dumps(deviations).encode()}
    extras |= history_files(history) if history else {}
    row = row_of(grid, study.actors, summary_of(grid, study, deviations)) if swept else None
    return Finished(study, extras, row)


def candidate_file(update: int) -> str:
    return f"candidates/update-{update}.json"


def run_agent(report: Report, inputs: Files, settings: Settings) -> Finished:
    """With the ARL agent defending. The study keeps every extracted tree."""
    report(_LOADING)
    steps, approvals, drawn = list[Step](), list[int](), 0

    def progress(done: int, total: int) -> None:
        nonlocal drawn
        live = None
        # Each drawing reads all steps, so they become rarer as the run grows.
        if len(steps) > drawn * 1.02 + 20:
            drawn, series = len(steps), trust_series(pd.DataFrame(steps), _LIVE_POINTS)
            live = {"trust": series, "approvals": list(approvals)}
        doing = f"Learning: update {done:,} of {total:,}"
        report(doing if done < total else _TESTING, done / total, live)

    def on_candidate(candidate: Candidate) -> None:
        if candidate.approved:
            approvals.append(candidate.step)

    with laid_out(inputs) as scenario:
        run = run_arl(scenario, None, settings, progress, steps.append, on_candidate)
        assert run.study is not None
        deviations = against_baselines(Grid(scenario), run.study.actors)
    whole = [each for each in run.candidates if each.tree.complete]
    extras = inputs | {BASELINES: json.dumps(deviations).encode()}
    extras |= history_files(run.history) | run.files()
    extras |= {candidate_file(each.update): tree_to_json(each.tree) for each in whole}
    return Finished(run.study, extras, offer=run.offer())


def run_search(report: Report, inputs: Files, budget: dict[str, Any]) -> dict[str, Any]:
    """The search as JSON, and by its place there each network's name and file."""
    report(_LOADING)
    count = budget["generations"] * budget["population"]

    def progress(done: int, total: int) -> None:
        report(f"Training network {max(-(-done // budget['updates']), 1)} of {count}", done / total)

    def on_generation(search: Search) -> None:
        done = len(search.candidates)
        report(f"Tested {done} of {count} networks", done / count, {"search": search.to_dict()})

    with laid_out(inputs) as scenario:
        search = evolve(scenario, progress=progress, on_generation=on_generation, **budget)
    networks = {
        str(place): (f"{search.role} {each.actor.shape}", actor_bytes(each.actor))
        for place, each in enumerate(search.candidates)
    }
    return {"search": search.to_dict(), "networks": networks}
