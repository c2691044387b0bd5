"""A tree that takes too long to wait for is built as a job, and then shown like any other."""

from dataclasses import replace
from functools import lru_cache
from time import perf_counter

from core.errors import InputError
from core.report import trees
from core.report.trees import Built, Order
from core.report.view import View, shown_actor
from core.study.model import Study
from core.tree.build import build_tree
from dashboard.jobs.queue import Jobs
from dashboard.jobs.status import Report

# Times the page's own budget; but the page still has to measure the tree, and hold it.
_TIMES, _MOST_LEAVES, _SECONDS = 60, 500_000, 600


def budget(order: Order) -> int:
    return min(_TIMES * order.budget, _MOST_LEAVES)


def work(report: Report, order: Order) -> tuple[Order, Built]:
    most, furthest = budget(order), 0

    def heard(leaves: int) -> None:
        nonlocal furthest
        furthest = max(furthest, leaves)
        # A walk for the top of the tree starts its count afresh.
        if furthest > most > leaves:
            report(f"Over {most:,} rules, so building the top: {leaves:,} branches")
        else:
            report(f"{leaves:,} of at most {most:,} rules", min(leaves / most, 1))

    start = perf_counter()
    asked = order.actor, order.box, order.conditions, most, _SECONDS
    tree = build_tree(*asked, progress=heard, spread=report.spread)
    return order, Built(tree, perf_counter() - start)


def start(study: Study, view: View) -> str:
    return Jobs().start(work, Order.of(shown_actor(study, view), view))


@lru_cache(maxsize=2)
def _result(job: str) -> tuple[Order, Built]:
    result = Jobs().result(job)
    if not (isinstance(result, tuple) and list(map(type, result)) == [Order, Built]):
        raise InputError("That job did not build a tree.")
    return result


trees.long_build_sources.append(_result)


def fetch(view: View) -> None:
    """Refuse, with the reason, a view whose long build cannot be had."""
    if view.build:
        _result(view.build)


def finished(study: Study, view: View, job: str) -> View:
    """The view on the job's tree, and so on the domain that it was built on."""
    order, _ = _result(job)
    if order.digest != shown_actor(study, view).digest:
        raise InputError("The long build has finished, but it was of another actor than this one.")
    return replace(view, box=order.box, conditions=order.conditions, opened=(), build=job)
