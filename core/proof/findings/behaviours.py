"""The behaviours worth reporting, each as a severity at every corner of the tree's regions.

Severities share one scale, on which 1 is the actuator's full reach in the wrong direction, a
change across its whole range, or ten times the usual slope.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from core.arrays import Floats, Ints
from core.proof.findings.areas import box_widths, middles
from core.tree.frame import Walls
from core.tree.model import ACTION, Tree
from core.tree.regions import Regions, as_regions, carved
from core.tree.survey import survey

Kind = Literal["wrong way", "steep", "unlike the log"]

# A push counts as the wrong way once every voltage is this far from 1.0 p.u.
WRONG_WAY_MARGIN = 0.02
_WRONG_WAY_FROM = 0.05
_STEEP_FROM = float(np.log10(3))
_UNLIKE_FROM = 0.25
# No slope is extreme that takes this share of the box to cross the actuator's range.
_USUAL_RAMP = 0.25


@dataclass(frozen=True, eq=False)
class Logged:
    """The log's observations inside the domain, with their leaves and the policy's actions."""

    points: Floats
    leaves: Ints
    actions: Floats
    search: "scipy.spatial.cKDTree"
    widths: Floats

    @classmethod
    def of(cls, tree: Tree, observations: Floats) -> "Logged":
        points = observations[tree.leaf_of(observations) >= 0]
        leaves, widths = tree.leaf_of(points), box_widths(tree)
        # Logs lie along a thin diagonal, where cells cut at their middle search far quicker.
        search = scipy.spatial.cKDTree(points / widths, balanced_tree=False, compact_nodes=True)
        return cls(points, leaves, tree.actions_at(leaves, points), search, widths)

    def nearest(self, points: Floats) -> tuple[Floats, Ints]:
        """Nearly the nearest logged row to each point, and its distance in box widths."""
        distances, rows = self.search.query(points / self.widths, eps=0.05)
        return distances, rows


@dataclass(frozen=True, eq=False)
class Behaviour:
    """`figures` are what the severities were made from, and `usual` what they are held against.

    `in_log` is the severity of the same behaviour at each logged row.
    """

    kind: Kind
    regions: Regions
    severities: Floats
    threshold: float
    figures: Floats
    usual: Floats
    in_log: Floats


def acting(tree: Tree, regions: Regions) -> Regions:
    """Only the regions of leaves that hold an action."""
    kept = tree.kinds[regions.nodes] == ACTION
    offsets = np.append(0, np.cumsum(np.diff(regions.offsets)[kept]))
    return Regions(
        regions.nodes[kept], offsets, regions.points[kept[regions.owners]], regions.shares[kept]
    )


def corner_leaves(tree: Tree, regions: Regions) -> Ints:
    return tree.slots[regions.nodes][regions.owners]


def actuator_range(tree: Tree, output: int) -> float:
    """As stated, or else as limited by the policy, or else as used in the domain."""
    found = survey(tree)
    used = found.low[0, output], found.high[0, output]
    for low, high in (tree.signature.outputs[output].range or tree.limits[output], used):
        if np.isfinite(high - low) and high > low:
            return float(high - low)
    return 1.0


def wrong_way(tree: Tree, logged: Logged, output: int) -> Iterator[Behaviour]:
    """Raising voltages that are all high, or lowering voltages that are all low."""
    meaning, inputs = tree.signature.meaning, tree.signature.inputs
    voltages = [axis for axis, each in enumerate(inputs) if each.kind == "voltage"]
    if not (meaning.stated and voltages):
        return
    reach = actuator_range(tree, output) / 2
    for high in (1, -1):
        rows = -high * np.eye(len(inputs) + 1)[voltages]
        rows[:, -1] = high + WRONG_WAY_MARGIN
        frame = tree.domain.frame.within(Walls.closed(rows, tree.domain.reach))
        if frame is None:
            continue
        regions = acting(tree, as_regions(carved(tree, frame, corners=True)[0], frame))
        actions = tree.actions_at(corner_leaves(tree, regions), regions.points)[:, output]
        scale = (high if meaning.sign == "injects" else -high) / reach
        there = (logged.points @ rows[:, :-1].T + rows[:, -1] <= 0).all(axis=1)
        in_log = logged.actions[:, output] * scale * there
        level = np.full(len(actions), 1 + high * WRONG_WAY_MARGIN)
        severities = np.minimum(actions * scale, 1.0)
        yield Behaviour("wrong way", regions, severities, _WRONG_WAY_FROM, actions, level, in_log)


def slopes_at(tree: Tree, leaves: Ints, values: Floats, output: int) -> Floats:
    """The action's slope per input, where these leaves have these values before the squash."""
    slopes = tree.maps[leaves, output, :-1]
    if tree.squash.kind != "tanh":
        return slopes
    return slopes * (tree.squash.scale[output] * (1 - np.tanh(values) ** 2))[:, None]


def steep(tree: Tree, regions: Regions, logged: Logged, output: int) -> Iterator[Behaviour]:
    """Slopes far above those that the log met. Figures are slopes along the steepest input."""

    def values_at(leaves: Ints, points: Floats) -> Floats:
        rows = tree.maps[leaves, output]
        return np.einsum("ij,ij->i", rows[:, :-1], points) + rows[:, -1]

    leaves, starts = corner_leaves(tree, regions), regions.offsets[:-1]
    values = values_at(leaves, regions.points)
    # tanh is steepest where the value is nearest to zero, which may be between corners.
    ends = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    slopes = slopes_at(tree, leaves, np.clip(0.0, *ends)[regions.owners], output)
    steepness = np.abs(slopes) @ logged.widths
    met = np.abs(slopes_at(tree, logged.leaves, values_at(logged.leaves, logged.points), output))
    met = met @ logged.widths
    if len(met):
        common = np.quantile(met, 0.99)
    else:
        weights = regions.shares + 1e-300
        common = np.quantile(steepness[starts], 0.95, weights=weights, method="inverted_cdf")
    usual = max(common, actuator_range(tree, output) / _USUAL_RAMP)
    severities, in_log = (np.log10(np.maximum(each / usual, 1e-9)) for each in (steepness, met))
    yield Behaviour("steep", regions, severities, _STEEP_FROM, slopes, steepness / usual, in_log)


def unlike_the_log(
    tree: Tree, regions: Regions, logged: Logged, output: int
) -> Iterator[Behaviour]:
    """Actions far above, or far below, the one at the nearest logged observation."""
    if not len(logged.points):
        return
    # A rule that is logged near its corners can still be far from the log in between.
    points = np.insert(regions.points, regions.offsets[1:], middles(regions), axis=0)
    offsets = regions.offsets + np.arange(len(regions.offsets))
    regions = Regions(regions.nodes, offsets, points, regions.shares)
    actions = tree.actions_at(corner_leaves(tree, regions), regions.points)[:, output]
    nearby = logged.actions[logged.nearest(regions.points)[1], output]
    if tree.squash.kind == "argmax":
        unlogged = np.setdiff1d(actions, logged.actions)
        departures = [(actions == category) * 1.0 for category in unlogged]
    else:
        above = (actions - nearby) / actuator_range(tree, output)
        departures = [np.minimum(above, 1.0), np.minimum(-above, 1.0)]
    none = np.zeros(len(logged.points))
    for severities in departures:
        yield Behaviour("unlike the log", regions, severities, _UNLIKE_FROM, actions, nearby, none)
