"""Where a violated property is broken, in the terms of an explanation: its tree and its log."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.proof.violations import Violations, violating_regions, violating_rows
from core.report.attempts import Check
from core.report.explanation import Explanation
from core.report.record import Record
from core.tree.model import Tree
from core.tree.sampling import sample_frame
from core.tree.survey import SAMPLES, survey


@dataclass(frozen=True, eq=False)
class Breach:
    """`leaves` are the nodes of the explanation's tree that hold a violation, ascending, and
    `places` the violating steps of its record. `cells` are the exact regions, where known;
    without them, `share` and `leaves` come from samples.
    """

    check: Check
    share: float
    leaves: Ints
    places: Ints
    cells: Violations | None

    def at(self, points: Floats) -> Bools:
        return _broken(self.check, points)

    def touches(self, tree: Tree, node: int) -> bool:
        first, last = np.searchsorted(self.leaves, [node, tree.ends[node]])
        return bool(last > first)


def _broken(check: Check, points: Floats) -> Bools:
    return violating_rows(check.actor, check.box, check.requirement, points, check.conditions)


def breach_of(shown: Explanation, check: Check) -> Breach:
    """For a check that is violated."""
    return _breach(shown.tree, shown.record, check, check.result().counterexample)


@lru_cache(maxsize=8)
def _breach(tree: Tree, record: Record | None, check: Check, worst: tuple[float, ...]) -> Breach:
    cells = None
    if tree.complete and survey(tree).exact:
        cells = violating_regions(check.actor, check.box, check.requirement, check.conditions)
    if cells is not None and cells.exact:
        share, points = cells.share, survey(cells.tree).inner[cells.nodes]
    else:
        cells, samples = None, sample_frame(tree.domain.frame, SAMPLES)
        # A formula that holds nowhere is broken at exactly the samples in the domain.
        nowhere = f"obs_0 > {2 * tree.domain.reach[0] + 1}"
        inside = violating_rows(check.actor, check.box, nowhere, samples, check.conditions)
        points = samples[_broken(check, samples)]
        share = len(points) / max(int(inside.sum()), 1)
    leaves = np.unique(tree.node_of(np.vstack([points, worst])))
    places: Ints = np.empty(0, dtype=np.int64)
    if record is not None and record.observations is not None and len(record.seen):
        places = record.seen[_broken(check, record.observations[record.seen])]
    return Breach(check, share, leaves[leaves >= 0], places, cells)
