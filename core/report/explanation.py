"""A view worked out: its tree, its selection, and the leaves of the log's steps."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from core.actor.network import Actor
from core.actor.signature import Range
from core.arrays import Bools, Floats, Ints
from core.caching import cached_property
from core.report.ranges import takes_voltages
from core.report.record import Record, record_of
from core.report.sheets import Sheet, actions_by_node, own_tree
from core.report.slices import (
    MEAN,
    PRINCIPAL,
    Axis,
    Slice,
    principal_axes,
    principal_slice,
    slice_through,
)
from core.report.trees import Built, Order, exact_tree, leaf_budget, simplified
from core.report.view import View, checked, shown_actor
from core.study.model import Study
from core.tree.model import OPEN, OUTSIDE, Tree
from core.tree.regions import Regions
from core.tree.survey import Survey, survey
from core.tree.usage import followed_leaves

__all__ = ["Explanation", "explain", "explained", "leaf_budget"]


@lru_cache(maxsize=4)
def _nodes_of_steps(tree: Tree, record: Record) -> Ints:
    nodes = np.full(len(record.rows), -1)
    if record.observations is not None and len(record.seen):
        reached = tree.node_of(record.observations[record.seen])
        nodes[record.seen] = np.where(tree.kinds[reached] == OUTSIDE, -1, reached)
    return nodes


@dataclass(frozen=True)
class _Logged:
    """An actor on a run, equal whichever object holds the weights."""

    digest: str
    record: Record
    actor: Actor = field(compare=False)


@lru_cache(maxsize=4)
def _actions_of_steps(logged: _Logged) -> Floats:
    return logged.actor.predict(np.asarray(logged.record.observations))


@lru_cache(maxsize=4)
def _leaves_of_steps(logged: _Logged, point: tuple[float, ...] | None) -> Ints:
    """The rank of each step's exact leaf, and after them that of `point`."""
    seen = np.vstack([np.asarray(logged.record.observations), *filter(None, [point])])
    return followed_leaves(logged.actor, seen, most=0).ranks


@dataclass(frozen=True, eq=False)
class Explanation:
    """All that the page and the report show. Arrays over steps follow `record.rows`.

    A simplified `tree` was made from `source`. `refusal` says why it could not be, if asked for.
    A `draft` is drawn coarsely, since a slider is moving.
    """

    study: Study
    view: View
    actor: Actor
    tree: Tree
    seconds: float
    record: Record | None
    source: Tree | None = None
    refusal: str = ""
    draft: bool = False

    @property
    def exact(self) -> Tree:
        return self.source or self.tree

    @property
    def survey(self) -> Survey:
        return survey(self.tree)

    @cached_property
    def step_nodes(self) -> Ints:
        """The leaf node of each logged step; -1 outside the domain and for gaps."""
        if self.record is None:
            return np.empty(0, dtype=np.int64)
        return _nodes_of_steps(self.tree, self.record)

    @property
    def steps_outside(self) -> int:
        """How many logged observations the tree does not answer for."""
        seen = 0 if self.record is None else len(self.record.seen)
        return seen - int((self.step_nodes >= 0).sum())

    @cached_property
    def chosen_places(self) -> slice | None:
        """The places in the record of the selected step or time range."""
        step = self.view.step
        rows = self.view.span if step is None else (step, step)
        places = None if rows is None or self.record is None else self.record.places(rows)
        return places if places and places.stop > places.start else None

    @cached_property
    def point(self) -> Floats | None:
        """The selected point, or what the agent saw at the selected step."""
        if self.view.point is not None:
            return np.array(self.view.point)
        seen = None if self.record is None else self.record.observations
        if self.view.step is None or self.chosen_places is None or seen is None:
            return None
        point = seen[self.chosen_places.start]
        return point if np.isfinite(point).all() else None

    @cached_property
    def node(self) -> int | None:
        """The selected leaf or subtree; None also where the selected point left the domain."""
        if self.point is None or (leaf := int(self.tree.node_of(self.point)[0])) < 0:
            return None
        path = self.tree.path(leaf)
        if self.view.depth is not None and self.view.depth < len(path):
            return path[self.view.depth][0]
        return None if self.tree.kinds[leaf] == OUTSIDE else leaf

    @property
    def in_unbuilt_leaf(self) -> bool:
        """Whether the selection is the exact leaf at a point, within the open branch `node`."""
        is_open = self.node is not None and self.tree.kinds[self.node] == OPEN
        return bool(is_open and self.view.depth is None)

    @property
    def step_leaves(self) -> Ints:
        """For each step, a number that it shares with the steps in the same exact leaf."""
        return _leaves_of_steps(self._logged, None)

    @property
    def _logged(self) -> "_Logged":
        assert self.record is not None
        return _Logged(self.actor.digest, self.record, self.actor)

    @cached_property
    def marked_nodes(self) -> Ints:
        """The leaves that the selected time range passes through, ascending."""
        if self.view.span is None or self.chosen_places is None:
            return np.empty(0, dtype=np.int64)
        nodes = self.step_nodes[self.chosen_places]
        return np.flatnonzero(np.bincount(nodes[nodes >= 0]))

    def lit(self, nodes: Ints) -> Bools:
        """Which of these leaves are in the selected subtree, or marked by the time range."""
        if self.node is None:
            return np.isin(nodes, self.marked_nodes)
        return (nodes >= self.node) & (nodes < self.tree.ends[self.node])

    @cached_property
    def lit_steps(self) -> Bools:
        """The steps in the selected leaf, subtree or time range."""
        if self.in_unbuilt_leaf and (self.step_nodes == self.node).any():
            leaves = _leaves_of_steps(self._logged, self.view.point)
            own = leaves[-1 if self.chosen_places is None else self.chosen_places.start]
            return np.asarray((leaves[: len(self.step_nodes)] == own) & (self.step_nodes >= 0))
        if self.node is not None:
            return self.lit(self.step_nodes)
        lit = np.zeros(len(self.step_nodes), dtype=bool)
        lit[self.chosen_places or slice(0)] = True
        return lit

    @property
    def hours(self) -> float | None:
        """The time that the log spends in `node` or the time range; None without times."""
        if self.record is None or self.record.linked is None:
            return None
        lit = self.lit_steps if self.node is None else self.lit(self.step_nodes)
        return self.record.hours(int(lit.sum()))

    @cached_property
    def step_actions(self) -> Floats | None:
        """The shown output at each step: as logged, or else as the actor computes it."""
        if self.record is None or self.record.observations is None:
            return None
        if self.record.actions is not None and not self.view.before_limit:
            return self.record.actions[:, self.view.output]
        if self.tree.complete and not self.tree.approximation:
            return self.actions(self.record.observations, self.step_nodes)
        computed = _actions_of_steps(self._logged)
        return np.where(self.step_nodes >= 0, computed[:, self.view.output], np.nan)

    @property
    def actions_are_logged(self) -> bool:
        logged = self.record is not None and self.record.actions is not None
        return logged and not self.view.before_limit

    def actions(self, points: Floats, nodes: Ints) -> Floats:
        """The shown output of each point by its node's formula; NaN where the node has none."""
        return actions_by_node(self.tree, self.view.output, points, nodes)

    @cached_property
    def typical(self) -> Floats:
        """The middle of the logged observations in the domain, or else of the domain."""
        inside = np.flatnonzero(self.step_nodes >= 0)
        if self.record is not None and self.record.observations is not None and len(inside):
            typical = np.median(self.record.observations[inside[:: len(inside) // 500 + 1]], axis=0)
        else:
            typical = self.tree.domain.box.mean(axis=1)
        inner = self.survey.inner[0]
        fits = self.tree.domain.contains(typical[None])[0] or not np.isfinite(inner).all()
        return np.asarray(typical if fits else inner)

    @cached_property
    def slice(self) -> Slice:
        """What the region map and the surface show."""
        view = self.view
        selected = None if self.node is None else self.point
        if self.record is not None and PRINCIPAL[0] in view.axes and self.components:
            return principal_slice(
                self.tree, self.record, self.components, selected, dict(view.zoom)
            )
        through = self.typical if selected is None else selected
        cut = slice_through(self.tree, through, view.axes, 2, dict(view.held), {})
        zoom = self._reach(cut) | dict(view.zoom)
        if not zoom:
            return cut
        return slice_through(self.tree, through, view.axes, 2, dict(view.held), zoom)

    @property
    def components(self) -> tuple[Axis, ...]:
        """The log's principal components, where their plane is on offer."""
        if self.record is None or self.tree.domain.dimension < len(self.view.box):
            return ()
        return principal_axes(self.study.actors[self.view.agent], self.record)

    def _reach(self, cut: Slice) -> dict[str, Range]:
        """How far the domain goes along the axes, where conditions leave only part of the box."""
        cells = self.survey.regions
        if not self.view.conditions or cells is None or not cut.axes:
            return {}
        coords = cut.coords(cells.points[(self.tree.kinds[cells.nodes] != OUTSIDE)[cells.owners]])
        pairs = zip(cut.axes, coords.T, strict=True)
        return {
            a.name: (each.min(), each.max())
            for a, each in pairs
            if len(each) and np.ptp(each) > 1e-9
        }

    def sheet_on(self, cut: Slice) -> Sheet:
        own = (
            None
            if self.tree.complete
            else own_tree(Order.of(self.actor, self.view), self.tree.domain, cut)
        )
        return Sheet(cut, own or self.tree, own is not None, self.view.output)

    @cached_property
    def sheet(self) -> Sheet:
        """The cells on `slice`. They are exact, even where the tree is open."""
        return self.sheet_on(self.slice)

    @cached_property
    def response_sheet(self) -> Sheet:
        return self.sheet_on(self.response_slice)

    @property
    def regions(self) -> Regions:
        """The leaves' cells in `slice`, as nodes of `sheet.tree`."""
        return self.sheet.regions

    def lit_on(self, sheet: Sheet, nodes: Ints) -> Bools:
        """As `lit`, for a sheet's nodes."""
        if not sheet.own:
            return self.lit(nodes)
        return np.asarray(nodes == self._leaf_on(sheet))

    def _leaf_on(self, sheet: Sheet) -> int | None:
        is_leaf = self.node is not None and self.view.depth is None
        if self.point is None or not is_leaf or not sheet.cut.holds(self.point):
            return None
        leaf = int(sheet.nodes_at(sheet.cut.coords(self.point[None]))[0])
        return leaf if leaf >= 0 else None

    @cached_property
    def outline(self) -> Floats:
        """The corners of the selected leaf or branch on `slice`."""
        if self.node is None:
            return np.empty((0, len(self.slice.axes)))
        if not self.in_unbuilt_leaf:
            return self.slice.outline(self.tree, self.node)
        leaf = self._leaf_on(self.sheet) if self.sheet.own else None
        return np.empty((0, len(self.slice.axes))) if leaf is None else self.sheet.corners(leaf)

    def peak_is_on(self, cut: Slice) -> bool:
        """Whether the largest error of simplified rules is in sight on this slice."""
        if self.tree.approximation is None or not cut.axes:
            return False
        peak = np.array(self.tree.approximation.peak)
        coords, slack = cut.coords(peak), 1e-9 * np.ptp(cut.ranges, axis=1)
        in_sight = (cut.ranges[:, 0] - slack <= coords) & (coords <= cut.ranges[:, 1] + slack)
        return cut.holds(peak) and bool(in_sight.all())

    @cached_property
    def action_range(self) -> Range:
        """Of the shown output; in a partial tree, of what is drawn, since its bounds are loose."""
        trees = [self.tree]
        if not self.tree.complete and self.study.actors and self.slice.axes:
            trees = [self.sheet.tree, self.response_sheet.tree]
        ends = np.array([(survey(t).low[0], survey(t).high[0]) for t in trees])[
            ..., self.view.output
        ]
        if not self.tree.complete and self.step_actions is not None:
            ends = np.append(ends, self.step_actions[self.step_nodes >= 0])
        return float(np.fmin.reduce(ends, axis=None)), float(np.fmax.reduce(ends, axis=None))

    @cached_property
    def response_slice(self) -> Slice:
        """The line along which all voltages move together; without voltages, the first axis."""
        inputs = self.tree.signature.inputs
        names = [MEAN, *(each.name for each in inputs if takes_voltages(each)), *self.view.axes]
        held = dict(self.slice.held_values)
        usual = slice_through(self.tree, self.typical, names, 1, held, {})
        if self.point is None or self.node is None:
            return usual
        is_branch = self.tree.complete or self.view.depth is not None
        if self.view.step is None and is_branch and len(usual.outline(self.tree, self.node)):
            return usual
        return slice_through(self.tree, self.point, names, 1, held, {})


def explain(study: Study, view: View, max_leaves: int | None = None) -> Explanation:
    """Build the view's tree, or find it built. Raises InputError for a domain that has none."""
    actor = shown_actor(study, checked(study, view))
    exact = exact_tree(actor, view, max_leaves)
    return explained(study, view, actor, exact)


def explained(study: Study, view: View, actor: Actor, exact: Built) -> Explanation:
    """The view on a tree that is built already, simplified if the view asks for that."""
    built, note = simplified(exact, view.within) if view.within else (exact, "")
    record = record_of(study, view.agent, view.run)
    return Explanation(study, view, actor, *built, record, exact.tree, note)
