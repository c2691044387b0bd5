"""Train a scenario's learners, test them, and write the result as a study."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from core.actor.network import Actor
from core.errors import InputError
from core.grid.controllers import droop, integral
from core.grid.files import SCENARIO
from core.grid.measures import at_buses, mean_deviation
from core.grid.model import Grid
from core.grid.players import Policy, choose_policy, load_policy
from core.grid.scenario import ROLES, Period, Role, Scenario, load_scenario, save_scenario
from core.grid.signals import voltage_name
from core.grid.simulate import OSCILLATING_ATTACK, Progress, run
from core.learn.history import CHECKPOINTS, CURVES, Checkpoint, save_history
from core.learn.start import start_of
from core.learn.story import opening_views, tell_story
from core.study.folder import MANIFEST, save_study
from core.study.model import Study
from core.tree.model import Tree

Deviations = dict[str, dict[str, float | None]]

WRITTEN = ("attacker.onnx", "defender.onnx", "log.csv", "grid.json", SCENARIO, CURVES, CHECKPOINTS)
ARL_FILES = ("arl.csv", "arl.json", "arl-rules.json")
COMPARISON_DAYS = 7


def train(
    scenario: Scenario | str | Path,
    seed: int | None,
    out: Path,
    progress: Progress | None = None,
    on_checkpoint: Callable[[Checkpoint], None] | None = None,
    arrange: Callable[[Any], None] | None = None,
) -> dict[str, Any]:
    """Write the study into `out`, and return a summary that JSON can hold.

    `seed` None is the scenario's own. `progress` gets the updates done and their total. Files are
    written last, so an exception raised in either callback cancels the run and leaves none.
    """
    plan, out = load_scenario(scenario), Path(out)
    plan = plan if seed is None else plan.changed(seed=seed)
    claim_folder(out, plan)
    grid = Grid(plan)
    study, history, deviations = conduct(grid, progress, on_checkpoint, arrange)
    summary = summary_of(grid, study, deviations) | {"folder": str(out)}
    try:
        for stale in _arl_record(out):
            stale.unlink(missing_ok=True)
        save_study(study, out)
        save_scenario(plan, out / SCENARIO)
        save_history(history, out)
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from error
    return summary


def summary_of(grid: Grid, study: Study, deviations: Deviations) -> dict[str, Any]:
    assert study.log is not None
    plan = grid.scenario
    return {
        "title": plan.title,
        "seed": plan.seed,
        "algorithm": plan.training.algorithm,
        "updates": plan.training.updates,
        "power_flow": grid.flow.name,
        "story": study.story,
        "attacker_oscillates": bool((study.log.steps["period"] == OSCILLATING_ATTACK).any()),
        "mean_deviation": deviations,
        "notes": list(study.log.notes),
    }


def learners(plan: Scenario) -> list[Role]:
    return [role for role in ROLES if plan.side(role).controller == "learner"]


def conduct(
    grid: Grid,
    progress: Progress | None = None,
    on_checkpoint: Callable[[Checkpoint], None] | None = None,
    arrange: Callable[[Any], None] | None = None,
) -> tuple[Study, list[Checkpoint], Deviations]:
    """Train the learners, if there are any, then run the test and the baselines.

    Without learners, `progress` gets the test's steps in place of the updates.
    """
    learning = learners(grid.scenario)
    fixed = {role: choose_policy(grid, role) for role in ROLES if role not in learning}
    actors = {role: cast(Actor | Tree, each) for role, each in fixed.items() if each is not None}
    if not (learning or actors):
        raise InputError("Neither side acts. Give the attacker or the defender a controller.")
    droop(grid, "defender")  # refuses a defender with no effect before training, not after
    history = []
    if learning:
        from core.learn.curriculum import learn  # loads torch

        for checkpoint in learn(grid, fixed, progress, arrange):
            history.append(checkpoint)
            if on_checkpoint:
                on_checkpoint(checkpoint)
        actors = dict(sorted({**actors, **history[-1].actors}.items()))
    study = _tested(grid, actors, None if learning else progress)
    return study, history, against_baselines(grid, study.actors)


def _arl_record(out: Path) -> list[Path]:
    """An earlier ARL run's files, which would pass for the record of the next study."""
    paths = [out / name for name in ARL_FILES]
    return paths if all(path.is_file() for path in (out / MANIFEST, *paths[:2])) else []


def claim_folder(out: Path, plan: Scenario) -> None:
    """Refuse before training, not after. Only an earlier run's files may be replaced."""
    if not learners(plan):
        raise InputError('Nothing to train. Set controller = "learner" for a side, or simulate.')
    is_earlier_run = (out / MANIFEST).is_file() and (out / CURVES).is_file()
    for path in (*(out / name for name in (*WRITTEN, MANIFEST)), *_arl_record(out)):
        is_read = any(file.is_relative_to(path.resolve()) for file in plan.files)
        if path.exists() and (is_read or not is_earlier_run):
            raise InputError(f"Training would overwrite {path}. Choose another folder.")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {out}: {error.strerror}.") from error


def _tested(grid: Grid, actors: Mapping[Role, Actor | Tree], progress: Progress | None) -> Study:
    """A side that is a tree acts and is logged like the others, but a study holds only networks."""
    plan = grid.scenario
    log = run(grid, actors, plan.test.periods, progress)
    starts = filter(None, (start_of(plan, role) for role in ROLES))
    notes = [note for start in starts for note in start.notes]
    notes += [
        f"The {role} was the rules of {file.name}. They are logged, but are no actor of the study."
        for role in actors
        if isinstance(actors[role], Tree) and (file := plan.side(role).file)
    ]
    log = replace(log, notes=(*log.notes, *notes))
    networks = {str(role): each for role, each in actors.items() if isinstance(each, Actor)}
    views, labels = opening_views(grid, actors, log), plan.grid.labels
    return Study(
        plan.title,
        networks,
        log,
        bus_labels={voltage_name(bus): labels[bus] for bus in grid.buses if bus in labels},
        grid_json=grid.to_json(),
        story=tell_story(grid, actors, log),
        openings={agent: view for agent, view in views.items() if agent in networks},
    )


def against_baselines(grid: Grid, actors: Mapping[str, Actor | Tree]) -> Deviations:
    """Mean |V − 1| at the defender's sensors, for each kind of attack and each defender.

    A side that `actors` lacks is the policy in the scenario's file for it, if there is one.
    """
    files = {role: grid.scenario.side(role).file for role in ROLES if role not in actors}
    actors = {str(role): load_policy(file) for role, file in files.items() if file} | dict(actors)
    baselines = {"droop": droop(grid, "defender"), "integral": integral(grid, "defender")}
    defenders: dict[str, Actor | Tree | None] = {"undefended": None, **baselines}
    if "defender" in actors:
        defenders["defender"] = actors["defender"]
    attackers: dict[str, Policy | None] = {"random_attack": None}
    if "attacker" in actors:
        attackers["attacker"] = actors["attacker"]
    return {
        attack: {name: week_deviation(grid, attacker, each) for name, each in defenders.items()}
        for attack, attacker in attackers.items()
    }


def week_deviation(grid: Grid, attacker: Policy | None, defender: Policy | None) -> float | None:
    """Mean |V − 1| at the defender's sensors. With no attacker, the attack is random."""
    week = Period(attack="random" if attacker is None else "agent", days=COMPARISON_DAYS)
    log = run(grid, {"attacker": attacker, "defender": defender}, [week])
    return mean_deviation(at_buses(log.voltages, grid.scenario.defender.sensors))
