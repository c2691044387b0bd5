"""What the Lab's jobs return, stored on the web server's machine. Each gives a study's id."""

import json
from pathlib import Path
from uuid import uuid4

from core.learn.arl.records import origin_of
from core.study.basis import Basis
from core.workspace import Workspace
from core.workspace.rules import Repository
from dashboard.pages.lab.work import Finished

# Beside a study: the sweep that it belongs to, and the set of rules that it started from.
SWEEP, STARTED_FROM = "sweep.json", "started-from.json"


def keep_run(folder: Path, run: Finished) -> str:
    return Workspace(folder).add_study(run.study, run.extras).id


def keep_sweep(folder: Path, runs: list[Finished]) -> str:
    """Each study holds the whole table, so deleting one does not hide a bad seed."""
    space, sweep = Workspace(folder), {"id": uuid4().hex, "rows": [run.row for run in runs]}
    studies = [
        (run.study, run.extras | {SWEEP: json.dumps(sweep | {"own": row}).encode()})
        for row, run in enumerate(runs)
    ]
    return space.add_studies(studies)[0].id


def keep_agent(folder: Path, basis: Basis, run: Finished) -> str:
    space = Workspace(folder)
    origin = {"rules": basis.id, "from": basis.number}
    # If the set is gone, the study still holds every tree.
    if (offer := run.offer) and basis.id in {each.id for each in space.items("rules")}:
        kept = Repository(space).record(basis, offer.tree, offer.review, origin_of(offer.update))
        origin["version"] = kept["number"]
    return space.add_study(run.study, run.extras | {STARTED_FROM: json.dumps(origin).encode()}).id
