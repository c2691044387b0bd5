"""A view worked out: its tree, its selection, and the leaves of the log's steps."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from time import perf_counter

import numpy as np

from core.actor.network import Actor
from core.actor.signature import Range, Signature
from core.arrays import Bools, Floats, Ints
from core.report.ranges import Box, takes_voltages
from core.report.record import Record, record_of
from core.report.slices import MEAN, Slice, slice_through
from core.report.view import View, checked, shown_actor
from core.study.model import Study
from core.tree.build import build_tree
from core.tree.model import ACTION, OUTSIDE, Tree
from core.tree.regions import Regions, regions
from core.tree.survey import Survey, survey

# A cell costs several times more with each further input, so the page builds fewer of them.
_LEAF_BUDGETS = {1: 100_000, 2: 100_000, 3: 10_000, 4: 3_000, 5: 800, 6: 300}
_LEAST_BUDGET = 100
_BUILD_SECONDS = 20


def leaf_budget(inputs: int) -> int:
    return _LEAF_BUDGETS.get(inputs, _LEAST_BUDGET)


@dataclass(frozen=True)
class _Order:
    """A tree to build. Equal orders give equal trees, whichever object holds the weights."""

    digest: str
    signature: Signature
    box: Box
    conditions: tuple[str, ...]
    max_leaves: int
    actor: Actor = field(compare=False)


@lru_cache(maxsize=6)
def _built(order: _Order) -> tuple[Tree, float]:
    start = perf_counter()
    tree = build_tree(
        order.actor, order.box, order.conditions, order.max_leaves, seconds=_BUILD_SECONDS
    )
    return tree, perf_counter() - start


@lru_cache(maxsize=4)
def _nodes_of_steps(tree: Tree, record: Record) -> Ints:
    nodes = np.full(len(record.rows), -1)
    if record.observations is not None and len(record.seen):
        reached = tree.node_of(record.observations[record.seen])
        nodes[record.seen] = np.where(tree.kinds[reached] == OUTSIDE, -1, reached)
    return nodes


@dataclass(frozen=True, eq=False)
class Explanation:
    """All that the page and the report show. Arrays over steps follow `record.rows`."""

    study: Study
    view: View
    actor: Actor
    tree: Tree
    seconds: float
    record: Record | None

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
        if self.node is not None:
            return self.lit(self.step_nodes)
        lit = np.zeros(len(self.step_nodes), dtype=bool)
        lit[self.chosen_places or slice(0)] = True
        return lit

    @property
    def hours(self) -> float | None:
        """The time that the log spends in the selection; None without times to tell it by."""
        if self.record is None or self.record.linked is None:
            return None
        return self.record.hours(int(self.lit_steps.sum()))

    @cached_property
    def step_actions(self) -> Floats | None:
        """The shown output at each step: as logged, or else as the tree computes it."""
        if self.record is None or self.record.observations is None:
            return None
        if self.record.actions is not None and not self.view.before_limit:
            return self.record.actions[:, self.view.output]
        return self.actions(self.record.observations, self.step_nodes)

    @property
    def actions_are_logged(self) -> bool:
        logged = self.record is not None and self.record.actions is not None
        return logged and not self.view.before_limit

    def actions(self, points: Floats, nodes: Ints) -> Floats:
        """The shown output of each point by its node's formula; NaN where the node has none."""
        known = (nodes >= 0) & (self.tree.kinds[nodes] == ACTION)
        if not known.any():
            return np.full(len(points), np.nan)
        leaves = np.where(known, self.tree.slots[nodes], 0)
        every = self.tree.actions_at(leaves, np.ascontiguousarray(points))
        return np.where(known, every[:, self.view.output], np.nan)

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
        through = self.typical if self.point is None or self.node is None else self.point
        cut = slice_through(self.tree, through, view.axes, 2, dict(view.held), {})
        zoom = self._reach(cut) | dict(view.zoom)
        if not zoom:
            return cut
        return slice_through(self.tree, through, view.axes, 2, dict(view.held), zoom)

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

    @cached_property
    def regions(self) -> Regions:
        """The leaves' cells in `slice`."""
        plane, whole, box = self.slice.plane, self.survey.regions, self.tree.domain.box
        is_whole = np.array_equal(plane.directions, np.eye(2)) and np.array_equal(plane.ranges, box)
        if is_whole and whole is not None and self.tree.domain.dimension == 2:
            return whole
        return regions(self.tree, plane)

    @cached_property
    def response_slice(self) -> Slice:
        """The line along which all voltages move together; without voltages, the first axis."""
        inputs = self.tree.signature.inputs
        names = [MEAN, *(each.name for each in inputs if takes_voltages(each)), *self.view.axes]
        held = {axis.name: value for axis, value in self.slice.held}
        usual = slice_through(self.tree, self.typical, names, 1, held, {})
        if self.point is None or self.node is None:
            return usual
        if self.view.step is None and len(usual.outline(self.tree, self.node)):
            return usual
        return slice_through(self.tree, self.point, names, 1, held, {})


def explain(study: Study, view: View, max_leaves: int | None = None) -> Explanation:
    """Build the view's tree, or find it built. Raises InputError for a domain that has none."""
    actor = shown_actor(study, checked(study, view))
    budget = max_leaves or leaf_budget(actor.input_count)
    order = _Order(actor.digest, actor.signature, view.box, view.conditions, budget, actor)
    return Explanation(study, view, actor, *_built(order), record_of(study, view.agent, view.run))
