"""One scenario trained from several seeds, and the table that compares the results."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import pandas as pd

from core.actor.network import Actor
from core.errors import InputError
from core.grid.model import Grid
from core.grid.players import choose_policy
from core.grid.scenario import Scenario, load_scenario
from core.grid.simulate import Progress
from core.learn.train import claim_folder, train, week_deviation
from core.study.folder import load_study

MOST_SEEDS, COMMON_SEED = 20, 0
TABLE = "seeds.csv"


def read_seeds(text: str) -> list[int]:
    """Written as 1-5, or as 1, 2, 7."""
    seeds: list[int] = []
    for part in re.findall(r"[^,;\s]+", re.sub(r"\s*(?:[-–:]|to)\s*", "-", text)):
        ends = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", part)
        if not ends or int(ends[1]) > int(ends[2] or ends[1]):
            raise InputError(f"{part[:40]!r} is no seed. Write them as 1-5, or as 1, 2, 7.")
        seeds += range(int(ends[1]), int(ends[2] or ends[1]) + 1)[: MOST_SEEDS + 1]
    seeds = list(dict.fromkeys(seeds))
    if not 2 <= len(seeds) <= MOST_SEEDS:
        raise InputError(f"A sweep takes 2 to {MOST_SEEDS} different seeds, such as 1-5.")
    return seeds


def row_of(grid: Grid, actors: Mapping[str, Actor], summary: dict[str, Any]) -> dict[str, Any]:
    """Mean |V − 1| under a random attack, and under the run's own attacker.

    A run's seed also draws its random attack, which would decide the ranking. So all meet one.
    """
    common = copy(grid)
    common.scenario = grid.scenario.changed(seed=COMMON_SEED)
    defender = actors.get("defender") or choose_policy(grid, "defender")
    row = {"seed": summary["seed"], "random_attack": week_deviation(common, None, defender)}
    if column := summary["mean_deviation"].get("attacker"):
        row["attacker"] = column.get("defender", column["undefended"])
    return row | {"attacker_oscillates": summary["attacker_oscillates"]}


def sweep(
    scenario: Scenario | str | Path,
    seeds: Sequence[int],
    out: Path,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Write a study for each seed into `out`/seed-N, and their table into `out`."""
    plan, table = load_scenario(scenario), Path(out, TABLE)
    plans = {Path(out, f"seed-{seed}"): plan.changed(seed=seed) for seed in seeds}
    if table.exists() and not any(Path(out).glob("seed-*/training.csv")):
        raise InputError(f"The sweep would overwrite {table}. Choose another folder.")
    for folder, each in plans.items():
        claim_folder(folder, each)
    runs: list[dict[str, Any]] = []

    def advance(done: int, total: int) -> None:
        if progress:
            progress(len(runs) * total + done, len(plans) * total)

    for folder, each in plans.items():
        runs.append(train(each, None, folder, advance))
    grid = Grid(plan)
    rows = [row_of(grid, load_study(run["folder"]).actors, run) for run in runs]
    try:
        pd.DataFrame(rows).to_csv(table, index=False, lineterminator="\n")
    except OSError as error:
        raise InputError(f"Cannot write {table}: {error.strerror}.") from error
    return {"folder": str(out), "table": rows, "runs": runs}
