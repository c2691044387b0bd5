"""What an explanation's log never showed, and whether the grid can lead there."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

import numpy as np

from core.actor.network import Actor
from core.proof.findings.outside import OutsideRows, SensorFailure, outside_rows, sensor_failures
from core.proof.findings.search import Finding, HiddenStrategies, hidden_strategies
from core.report.explanation import Explanation
from core.report.ranges import Box
from core.report.record import Record
from core.report.view import View
from core.report.wording.numbers import decimals_for, round_down, round_up
from core.tree.model import Tree

if TYPE_CHECKING:
    from core.grid.loop.reach import Reach
    from core.grid.scenario import Scenario

Reachable = Literal["peak", "part", "none"]
_SURROUNDINGS = 0.5


@dataclass(frozen=True, eq=False)
class Unlogged:
    """`outside.rows` are places in the explanation's record."""

    strategies: HiddenStrategies
    failures: list[SensorFailure]
    outside: OutsideRows | None


def unlogged(shown: Explanation) -> Unlogged:
    return _unlogged(shown.actor, shown.tree, shown.record)


@lru_cache(maxsize=6)
def _unlogged(actor: Actor, tree: Tree, record: Record | None) -> Unlogged:
    seen = None if record is None else record.observations
    return Unlogged(
        hidden_strategies(actor, tree, seen),
        sensor_failures(actor, tree.domain.box, seen),
        None if seen is None else outside_rows(actor, tree, seen),
    )


def surroundings(view: View, finding: Finding) -> Box:
    """The finding's area and some room around it, in round numbers and within the view's box."""
    box = []
    for (least, most), (low, high) in zip(finding.box.tolist(), view.box, strict=True):
        room = _SURROUNDINGS * (most - least or high - low)
        decimals = decimals_for(room)
        ends = round_down(least - room, decimals), round_up(most + room, decimals)
        box.append((max(min(ends[0], least), low), min(max(ends[1], most), high)))
    return tuple(box)


def view_of_finding(view: View, finding: Finding) -> View:
    """The box narrowed to the finding, with its peak selected."""
    chosen = view.selecting(point=tuple(finding.point.tolist()))
    return replace(chosen, box=surroundings(view, finding), output=finding.output, zoom=(), held=())


def sensor_reach(scenario: "Scenario") -> "dict[str, Reach]":
    """Per agent, the voltages that its sensors can see on the scenario's linear model.

    Empty where that model does not cover every load, since it then rules nothing out.
    """
    from core.grid.loop.linear import linearise
    from core.grid.loop.reach import reach
    from core.grid.model import Grid

    grid = Grid(scenario)
    model = linearise(grid)
    if model.failed or not model.every_load:
        return {}
    return {role: reach(replace(model, sensors=own)) for role, own in grid.sensors.items()}


def reachable(reach: "Reach | None", tree: Tree, findings: tuple[Finding, ...]) -> list[Reachable]:
    """How much of each finding the grid may reach; empty where the sensors are not the inputs."""
    kinds = [each.kind for each in tree.signature.inputs]
    if reach is None or kinds[: len(reach.box)] != ["voltage"] * len(reach.box) or not findings:
        return []
    met = reach.nodes(tree)
    return [
        "peak" if reach.contains(each.point)[0] else "part" if np.any(met[each.nodes]) else "none"
        for each in findings
    ]
