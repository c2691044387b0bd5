"""Making and reviewing a candidate: at once where that is quick, and else as a job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from core.actor.network import Actor
from core.actor.signature import Range
from core.errors import InputError
from core.proof.decide import DEFAULT_SECONDS
from core.proof.properties import Requirement
from core.study.basis import Basis
from core.tree.build import build_tree
from core.tree.model import Tree
from core.tree.override import MOST_LEAVES
from core.tree.simplify import simplify
from core.workspace import Workspace
from core.workspace.rules import Repository
from dashboard.jobs.queue import Jobs
from dashboard.jobs.status import Report

# What the browser waits for: trees of this size, and this long for a build or a proof.
QUICK_RULES, QUICK_SECONDS = 300, 1.0
_MOST_TO_SIMPLIFY, _BUILD_SECONDS = 200_000, 600

Reviewed = tuple[Tree, dict[str, Any]]


class Moved(NamedTuple):
    """Where the Library goes next, and what it says there."""

    place: dict[str, str]
    notice: str


@dataclass(frozen=True, eq=False)
class Order:
    """A tree, or what makes it, to review for a set. It is a new version unless it has a `number`.

    `properties` None are the set's. `actor` is the reference that the new version opens with.
    """

    basis: Basis
    tree: Tree | Callable[[], Tree]
    properties: Sequence[Requirement] | None = None
    comment: str = ""
    number: int | None = None
    actor: str = ""
    simplified: bool = False


def submit(space: Workspace, order: Order, small: bool, here: dict[str, str]) -> Moved:
    """`small` is whether the tree is made from one of at most QUICK_RULES. A job stays `here`."""
    keep = partial(_kept, space.folder, order)
    if small and (order.basis.tree is None or order.basis.tree.leaf_count <= QUICK_RULES):
        tree, found = _reviewed(order, QUICK_SECONDS)
        is_tight = not found["difference"] or found["difference"]["tight"]
        if is_tight and all(each["verdict"] != "unknown" for each in found["results"]):
            return keep((tree, found))
    return Moved(here | {"job": Jobs().start(work, order, keep=keep)}, "")


def work(report: Report, order: Order) -> Reviewed:
    report("This takes longer, and goes on if you leave the page. Making and checking the rules…")
    return _reviewed(order, DEFAULT_SECONDS)


def _reviewed(order: Order, seconds: float) -> Reviewed:
    tree = order.tree if isinstance(order.tree, Tree) else order.tree()
    return tree, order.basis.review(tree, order.properties, seconds)


def _kept(folder: Path, order: Order, reviewed: Reviewed) -> Moved:
    store, (tree, found) = Repository(Workspace(folder)), reviewed
    if order.number:
        version = store.record_review(order.basis, order.number, found)
        notice = "Reviewed again."
    else:
        version = store.record(order.basis, tree, found, order.comment)
        notice = "Kept as a candidate."
    if order.simplified and not tree.approximation:
        notice += " No simpler rules were found within that error, so these are exact."
    id = order.basis.id or next(e["id"] for e in store.sets() if e["name"] == order.basis.name)
    place = {"rules": id, "version": str(version["number"])}
    return Moved(place | ({"actor": order.actor} if order.actor else {}), notice)


def extracted(actor: Actor, box: list[Range], where: list[str], within: float) -> Tree:
    most = _MOST_TO_SIMPLIFY if within else MOST_LEAVES
    tree = build_tree(actor, box, where, most, _BUILD_SECONDS)
    if not tree.complete:
        raise InputError(
            f"The exact tree takes over {most:,} rules or {_BUILD_SECONDS // 60} minutes. Narrow "
            "the domain, make a smaller actor with voltleaf distill, or use voltleaf rules propose."
        )
    if (tree := shortened(tree, within)).leaf_count > MOST_LEAVES:
        raise InputError(f"That leaves over {MOST_LEAVES:,} rules. Allow a larger error.")
    return tree


def shortened(tree: Tree, within: float) -> Tree:
    return simplify(tree, within) if within else tree


def finished(job: str) -> Moved | None:
    """Where a job leads, once it is done."""
    jobs = Jobs()
    result = jobs.result(job) if jobs.status(job).state == "done" else None
    return result if isinstance(result, Moved) else None
