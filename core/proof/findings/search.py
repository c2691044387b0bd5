"""Listing the hidden strategies of a tree, the most severe first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from core.actor.network import Actor
from core.arrays import Floats, Ints, as_observations
from core.proof.findings import behaviours
from core.proof.findings.areas import connected_areas, middles
from core.proof.findings.behaviours import Behaviour, Kind, Logged
from core.tree.model import Tree
from core.tree.survey import survey

# An area whose action moves by less than this share of the range has a steep slope in name only.
_LEAST_SWING = 0.002
# The log has reached a behaviour if it shows this share of its severity in the same area.
_REACHED = 0.8
# Steep areas are peeled off from the steepest down, so that a spike is not lost in a wide slope.
_PEEL = 1.0
# Beyond these distances from every logged row, in p.u. and in box widths, a point is far.
FAR_VOLTAGE, _FAR_SHARE = 0.01, 0.05
MOST_FINDINGS = 200


@dataclass(frozen=True, eq=False)
class Finding:
    """One connected area of one behaviour. `share` is that of the rules in which it occurs.

    `point` lies in the area at its peak. `figure` is the action there, or for a steep area the
    slopes; `usual` is the voltage level, the multiple of the usual slope, or the logged action.
    """

    kind: Kind
    output: int
    severity: float
    nodes: Ints
    box: Floats
    share: float
    point: Floats
    action: float
    action_range: tuple[float, float]
    figure: Floats
    usual: float
    far_from_log: bool
    also: tuple[Kind, ...] = ()


@dataclass(frozen=True, eq=False)
class HiddenStrategies:
    """`unsearched` says why the domain could not be searched, if so.

    `log_is_everything` is proven: every rule of the domain, and every action, occurs in the log.
    """

    findings: tuple[Finding, ...] = ()
    left_out: int = 0
    logged_rows: int = 0
    unlogged_share: float = 1.0
    log_is_everything: bool = False
    unsearched: str = ""


def hidden_strategies(
    actor: Actor, tree: Tree, observations: ArrayLike | None = None
) -> HiddenStrategies:
    """Search the actor's tree for behaviour that these logged observations never reached."""
    rows = np.empty((0, actor.input_count)) if observations is None else observations
    logged = Logged.of(tree, as_observations(rows, actor.input_count))
    if not tree.complete:
        reason = "the tree is partial; narrow the bounds until it is complete"
        return HiddenStrategies(logged_rows=len(logged.points), unsearched=reason)
    found = survey(tree)
    if found.regions is None:
        reason = "more than four inputs vary; hold the others by giving them equal bounds"
        return HiddenStrategies(logged_rows=len(logged.points), unsearched=reason)
    regions = behaviours.acting(tree, found.regions)
    findings: list[Finding] = []
    for output in range(actor.output_count):
        kinds = [*behaviours.unlike_the_log(tree, regions, logged, output)]
        if tree.squash.kind != "argmax":
            kinds += behaviours.wrong_way(tree, logged, output)
            kinds += behaviours.steep(tree, regions, logged, output)
        findings += [each for kind in kinds for each in _findings(tree, kind, logged, output)]
    ranked = _without_repeats(sorted(findings, key=lambda each: -each.severity))
    unlogged = _unlogged_leaves(tree, logged)
    return HiddenStrategies(
        tuple(ranked[:MOST_FINDINGS]),
        max(len(ranked) - MOST_FINDINGS, 0),
        len(logged.points),
        float(found.shares[tree.leaf_nodes[unlogged]].sum()),
        not ranked and not len(unlogged) and _proven_whole(actor, tree, logged),
    )


def _findings(tree: Tree, behaviour: Behaviour, logged: Logged, output: int) -> Iterator[Finding]:
    regions = behaviour.regions
    if not len(regions.nodes):
        return
    peaks = np.maximum.reduceat(behaviour.severities, regions.offsets[:-1])
    shown = np.full(tree.node_count, -np.inf)
    np.maximum.at(shown, tree.leaf_nodes[logged.leaves], behaviour.in_log)
    centres, remaining = middles(regions), peaks >= behaviour.threshold
    while remaining.any():
        level = peaks[remaining].max() - _PEEL
        for area in connected_areas(tree, regions, remaining & (peaks >= level)):
            if shown[regions.nodes[area]].max() < _REACHED * peaks[area].max():
                finding = _describe(tree, behaviour, area, centres, logged, output)
                swing = np.ptp(finding.action_range) / behaviours.actuator_range(tree, output)
                if behaviour.kind != "steep" or swing >= _LEAST_SWING:
                    yield finding
        remaining &= peaks < level


def _describe(
    tree: Tree, behaviour: Behaviour, area: Ints, centres: Floats, logged: Logged, output: int
) -> Finding:
    regions, found = behaviour.regions, survey(tree)
    counts = regions.offsets[area + 1] - regions.offsets[area]
    corners = np.repeat(regions.offsets[area + 1] - np.cumsum(counts), counts)
    corners += np.arange(len(corners))
    peak = corners[np.argmax(behaviour.severities[corners])]
    centre, nodes = centres[regions.owners[peak]], regions.nodes[area]
    # A corner belongs to several leaves, so step into this one.
    point = (
        centre if behaviour.kind == "steep" else 0.999999 * (regions.points[peak] - centre) + centre
    )
    point = np.clip(point, *tree.domain.box.T)
    leaf = tree.slots[regions.nodes[regions.owners[peak : peak + 1]]]
    outline = regions.points[corners]
    return Finding(
        behaviour.kind,
        output,
        float(behaviour.severities[peak]),
        nodes,
        np.clip([outline.min(axis=0), outline.max(axis=0)], *tree.domain.box.T).T,
        float(found.shares[nodes].sum()),
        point,
        float(tree.actions_at(leaf, point[None])[0, output]),
        (float(found.low[nodes, output].min()), float(found.high[nodes, output].max())),
        np.atleast_1d(behaviour.figures[peak]),
        float(behaviour.usual[peak]),
        _is_far(tree, logged, point),
    )


def _is_far(tree: Tree, logged: Logged, point: Floats) -> bool:
    """Whether no logged row comes near the point in all voltages at once."""
    if not len(logged.points):
        return False
    voltages = np.array([each.kind == "voltage" for each in tree.signature.inputs])
    columns = voltages if voltages.any() else ~voltages
    near = np.where(voltages, FAR_VOLTAGE, _FAR_SHARE * logged.widths)
    return not (np.abs(logged.points - point) <= near)[:, columns].all(axis=1).any()


def _without_repeats(ranked: list[Finding]) -> list[Finding]:
    """An area that lies within a more severe one adds only its kind to that one."""
    kept: list[Finding] = []
    members: list[set[int]] = []
    for finding in ranked:
        nodes = set(finding.nodes.tolist())
        for index, other in enumerate(kept[:MOST_FINDINGS]):
            if (
                other.output == finding.output
                and other.kind != finding.kind
                and nodes <= members[index]
            ):
                kept[index] = replace(other, also=tuple(dict.fromkeys((*other.also, finding.kind))))
                break
        else:
            kept.append(finding)
            members.append(nodes)
    return kept


def _unlogged_leaves(tree: Tree, logged: Logged) -> Ints:
    """The leaves whose formula no logged row used. Saturated leaves share theirs."""
    maps = tree.maps.reshape(tree.leaf_count, -1) + 0.0
    formulas = np.unique(maps.view(f"V{maps.itemsize * maps.shape[1]}"), return_inverse=True)[1]
    return np.flatnonzero(~np.isin(formulas.ravel(), formulas.ravel()[logged.leaves]))


def _proven_whole(actor: Actor, tree: Tree, logged: Logged) -> bool:
    from core.proof.certificate import certify

    if tree.approximation:  # its certificate allows the actor to stray by the error bound
        return False
    found = survey(tree)
    lowest, highest = logged.actions.min(axis=0), logged.actions.max(axis=0)
    within = (found.low[0] >= lowest - tree.tolerance) & (found.high[0] <= highest + tree.tolerance)
    return bool(within.all()) and certify(actor, tree, method="cells").holds
