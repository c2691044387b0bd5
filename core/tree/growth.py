"""Growing a tree within its budget: whole if it fits, or else its top, largest cells first."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from threading import Lock
from time import perf_counter

import numba
import numpy as np

from core.tree.engine.layout import Nodes
from core.tree.grafting import joined, open_routes, pieces
from core.tree.walker import Branch, Walker

Route = tuple[bool, ...]
CORES: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]

# The try for the whole tree leaves this much of the time for its top.
_TIME_FOR_TOP = 0.25
# A walk is shared among threads once it has run this long.
_LONG = 0.1


@dataclass(frozen=True)
class Budget:
    """`progress` hears the leaves built so far, from any thread, and may raise to cancel.

    A tree that does not fit gets a top of `top_leaves`.
    """

    leaves: int
    deadline: float
    threads: int
    progress: Callable[[int], None] | None
    top_leaves: int

    @property
    def left(self) -> float:
        return self.deadline - perf_counter()


class OverBudget(Exception):
    """The leaves or the time ran out."""


class _Meter:
    """Counts the leaves of walks, one more with each split, and stops them all at a limit."""

    def __init__(self, budget: Budget, leaves: float, deadline: float) -> None:
        self.report, self.limit, self.deadline = budget.progress, leaves, deadline
        self.leaves, self.lock = 1, Lock()

    def __call__(self, splits: int) -> bool:
        with self.lock:
            self.leaves += splits
        if self.leaves > self.limit or perf_counter() > self.deadline:
            raise OverBudget
        if self.report:
            self.report(self.leaves)
        return True


def allowance(walker: Walker, budget: Budget) -> tuple[float, float]:
    """The leaves and the deadline of a try for the whole."""
    leaves = max(budget.leaves, budget.top_leaves * 1.25 + walker.step / 16)
    return leaves, budget.deadline - _TIME_FOR_TOP * min(budget.left, 1e9)


def whole(walker: Walker, route: Route, budget: Budget) -> Nodes | None:
    """The complete branch, or None. It may exceed the budget a little, since merging follows."""
    meter = _Meter(budget, *allowance(walker, budget))
    try:
        nodes = _run_sharing(walker, route, meter, lambda: budget.threads > 1)
        if len(nodes.open_bounds):
            return _finish_in_threads(walker, route, nodes, meter, budget.threads)
    except OverBudget:
        return None
    return nodes


def _run_sharing(walker: Walker, route: Route, meter: _Meter, idle: Callable[[], bool]) -> Nodes:
    """Walk a branch, but leave the rest open once it has run long and a thread is idle."""
    long = perf_counter() + _LONG
    branch = walker.run(
        route, 0.0, lambda new: meter(new) and not (perf_counter() > long and idle())
    )
    return branch.nodes


def _finish_in_threads(
    walker: Walker, route: Route, started: Nodes, meter: _Meter, threads: int
) -> Nodes:
    built: dict[Route, Nodes] = {route: started}
    rests: dict[Route, dict[int, Route]] = {}
    running: dict[Future[Nodes], Route] = {}

    def runs(branch: Route) -> list[Nodes]:
        return pieces(built[branch], {node: runs(rest) for node, rest in rests[branch].items()})

    with ThreadPoolExecutor(threads) as pool:
        try:
            while len(rests) < len(built) or running:
                for branch in built.keys() - rests.keys():
                    rests[branch] = {n: branch + r for n, r in open_routes(built[branch]).items()}
                    for rest in reversed(rests[branch].values()):
                        task = pool.submit(
                            _run_sharing, walker, rest, meter, lambda: len(running) < threads
                        )
                        running[task] = rest
                for task in wait(running, return_when=FIRST_COMPLETED).done:
                    built[running.pop(task)] = task.result()
        finally:
            meter.limit = -np.inf  # whatever still runs stops at its next pause
            pool.shutdown(cancel_futures=True)
    return joined(runs(route))


def down_to(
    walker: Walker, route: Route, budget: Budget, min_size: float, from_root: bool = False
) -> Branch:
    """The branch, with its small cells open. Raises OverBudget."""
    return walker.run(route, min_size, _Meter(budget, np.inf, budget.deadline), from_root)


def top(
    walker: Walker,
    route: Route,
    leaves: int,
    budget: Budget,
    walk: Callable[[float], Branch] | None = None,
) -> Branch:
    """So many of the largest cells, found by walks down to ever smaller ones."""
    walk = walk or partial(down_to, walker, route, budget)
    best, min_size = walker.run(route, 1.0), max(4 / leaves, 1 / 16)
    try:
        while len(best.nodes.open_bounds):
            branch = walk(min_size)
            sizes = branch.split_sizes
            if len(sizes) >= leaves:
                return walk(np.partition(sizes, -leaves)[-leaves])
            best = branch
            min_size *= min(max(len(sizes) / (1.2 * leaves), 1 / 6), 0.8)
    except OverBudget:
        pass
    return best
