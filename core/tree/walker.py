"""Running the numba walk: its arrays, their growth, and the pauses in which Python may step in."""

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import NamedTuple

import numpy as np

from core.actor.network import Actor
from core.arrays import Floats
from core.tree.domain import Domain
from core.tree.engine.cells import Cells
from core.tree.engine.layout import ACTION, OPEN, SPLIT, Nodes, change_coordinates
from core.tree.engine.sides import ROUNDING
from core.tree.engine.state import CURSOR, NODES, TOP, TRUE_OF, Gates, Plan, Stack, new_stack
from core.tree.engine.walk import CRAMPED, FINISHED, OFF_ROUTE, walk
from core.tree.frame import Room
from core.tree.gates import diagram
from core.tree.packing import pack

_SECONDS_BETWEEN_PAUSES = 0.01


class Cramped(Exception):
    """The cells had too little room; start again with more."""


class Branch(NamedTuple):
    """What one walk built, over x and not yet merged."""

    nodes: Nodes
    split_sizes: Floats
    route_tests: Floats


class Walker:
    """Walks one actor on one domain, as often and from as many threads as asked."""

    def __init__(self, actor: Actor, domain: Domain, room: Room, compress: bool) -> None:
        self.frame, self.room, self.compress = domain.frame, room, compress
        self.reach = domain.reach
        self.inputs, self.outputs = actor.input_count, actor.output_count
        self.packed = pack(actor, compress)
        self.margins = self.packed.margins(domain.reach) * room.extra_margin
        self.first_rows = self.frame.lift.T @ self.packed.first
        self.gates = self._gates(actor, domain)
        self.max_depth = self.packed.kinks + len(self.gates.rows)
        work = (self.frame.size + 1) * len(self.packed.network.outgoing) + 1
        # About as many nodes as this actor gives between two pauses.
        self.step = min(max(2 * 10**8 // work, 16), 8192)

    def _gates(self, actor: Actor, domain: Domain) -> Gates:
        tests = diagram(domain, actor.squash)
        rows = np.array(tests.rows).reshape(-1, self.inputs + self.outputs + 1)
        weights = np.ascontiguousarray(rows[:, self.inputs : -1])
        local, margins = np.empty((0, self.frame.size + 1)), np.empty(0)
        if tests.rows:
            on_inputs = np.delete(rows, np.s_[self.inputs : -1], axis=1)
            local = on_inputs @ self.frame.lift
            margins = np.abs(on_inputs) @ domain.reach * ROUNDING * self.room.extra_margin
            if not self.packed.network.argmax:
                margins += np.abs(weights) @ self.margins[-1, : self.outputs]
        branches = np.array(tests.branches, dtype=np.int64).reshape(-1, 2)
        return Gates(local, weights, margins, branches, tests.entry, tests.exit)

    def run(
        self,
        route: Sequence[bool] = (),
        min_size: float = 0.0,
        pause: Callable[[int], bool] = lambda _: True,
        from_root: bool = False,
    ) -> Branch:
        """Build the branch that `route` leads to, down to cells of `min_size`.

        Sizes are shares of the branch. With `from_root` they are shares of the domain, and the
        branch is bit for bit that of a walk from the root.
        `pause` hears the splits since the last pause. It may raise to stop the walk, or return
        False to leave what remains open, without bounds.
        """
        network, (cells, stack) = self.packed.network, self._start()
        plan = Plan(np.array(() if from_root else route, dtype=bool), min_size, self.compress)
        counters = stack.counters
        step, until, heard, room = self.step, self.step + len(route), len(route), 0
        arrays: list[np.ndarray] = []

        def walk_until(count: int) -> int:
            nodes = Nodes._make(arrays[:4])
            status = walk(cells, network, self.gates, stack, plan, nodes, arrays[4], count)
            if status == CRAMPED:
                raise Cramped
            return status

        if from_root:
            self._make_room(arrays, room := until + len(route))
            for outcome in route:
                # A split leaves its false branch on top of the stack, and the true one below.
                walk_until(counters[NODES] + 1)
                stack.sizes[counters[TOP] - (not outcome)] = OFF_ROUTE
                walk_until(counters[NODES] + outcome)
        while True:
            if until > room:
                room = max(until, room * 3 // 2)
                self._make_room(arrays, room)
            started = perf_counter()
            status = walk_until(until)
            splits = int(counters[SPLIT])
            go_on, heard = pause(splits - heard), splits
            if status == FINISHED:
                return self._finish(arrays, counters.tolist(), route)
            if not go_on:
                stack.sizes[: counters[TOP] + 1] = OFF_ROUTE
            if perf_counter() - started < _SECONDS_BETWEEN_PAUSES:
                step *= 2
            until += step

    def meets(self, route: Sequence[bool], tests: Floats) -> bool:
        """A branch is found again by its outcomes, which must meet the same tests as before."""
        met = self.run(route, min_size=1.0).route_tests
        if met.shape != tests.shape:
            return False
        return not (np.abs(met - tests) @ self.reach > np.abs(tests) @ self.reach * 1e-10).any()

    def _start(self) -> tuple[Cells, Stack]:
        network, cells = self.packed.network, self.frame.first_cell(self.room)
        if cells is None:
            raise Cramped
        stack = new_stack(network, self.frame.size, self.room.slots, self.margins, self.max_depth)
        stack.sums[0, :, : network.widths[0]] = self.first_rows
        stack.frames[0, CURSOR], stack.frames[0, TRUE_OF] = self.gates.entry, -1
        return cells, stack

    def _make_room(self, arrays: list[np.ndarray], nodes: int) -> None:
        columns = max(self.inputs, self.frame.size) + 1
        shapes = ((), (columns,), (self.outputs, columns), (self.outputs, 2), ())
        # Splits outnumber leaves by at most the depth, and leaves outnumber splits by at most one.
        lengths = [nodes] + [nodes // 2 + self.max_depth + 2] * 4
        for index, (length, shape) in enumerate(zip(lengths, shapes, strict=True)):
            if index < len(arrays):
                arrays[index].resize((length, *shape), refcheck=False)
            else:
                arrays.append(np.empty((length, *shape), np.float64 if index else np.int8))

    def _finish(
        self, arrays: list[np.ndarray], counters: list[int], route: Sequence[bool]
    ) -> Branch:
        for array, counter in zip(arrays, (NODES, SPLIT, ACTION, OPEN, SPLIT), strict=True):
            array.resize((counters[counter], *array.shape[1:]), refcheck=False)
        kinds, tests, maps, bounds, sizes = arrays
        origin = np.ascontiguousarray(self.frame.origin)
        for rows in (tests, maps.reshape(-1, maps.shape[2])):
            change_coordinates(rows, self.frame.inverse, origin)
        tests = np.ascontiguousarray(tests[:, : self.inputs + 1])
        maps = np.ascontiguousarray(maps[:, :, : self.inputs + 1])
        # Off the route there is one open leaf per step: before the branch if the step was true.
        steps, before = len(route), sum(route)
        after = steps - before
        nodes = Nodes(
            kinds[steps + before : len(kinds) - after],
            tests[steps:],
            maps,
            bounds[before : len(bounds) - after],
        )
        return Branch(nodes, sizes[steps:], tests[:steps])
