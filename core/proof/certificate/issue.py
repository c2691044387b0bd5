"""`certify`: choose the method, and put its outcome into a certificate."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np

from core.actor.network import Actor
from core.arrays import Floats
from core.errors import InputError
from core.proof.certificate.cells import by_cells
from core.proof.certificate.claim import Claim, Layout, Outcome, Verdict
from core.proof.certificate.polytope import MOST_INPUTS
from core.tree.model import ACTION, OPEN, Tree

CELLS, Z3 = "exact cells with outward rounding", "Z3"
_PAPER_NEURONS, _PAPER_INPUTS = 17, 2
_SECOND_OPINION_SECONDS = 60.0
_Z3_SECONDS = 600.0
_LARGEST_SIZE = 1e150
_OUT_OF_TIME = "The time ran out before every leaf was checked. Allow more seconds."


@dataclass(frozen=True)
class Witness:
    """An input that was run through both. `tree_action` is None where the tree excludes it."""

    at: list[float]
    actor_action: list[float]
    tree_action: list[float] | None
    node: int


@dataclass(frozen=True)
class Certificate:
    """`tolerance` is the distance that was proved, in action units, and None unless it holds.

    For argmax it is how close two values must be for either index to pass. `exact` is False
    for an approximate tree, which is checked against its error bound.
    """

    verdict: Verdict
    tolerance: float | None
    exact: bool
    method: str
    actor_hash: str
    tree_hash: str
    leaves: int
    reason: str = ""
    witness: Witness | None = None

    @property
    def holds(self) -> bool:
        return self.verdict == "holds"

    def __bool__(self) -> bool:
        return self.holds

    def to_dict(self) -> dict[str, Any]:
        return {"holds": self.holds, **asdict(self)}


def certify(
    actor: Actor,
    tree: Tree,
    progress: Callable[[float], None] | None = None,
    seconds: float | None = None,
    method: str = "auto",
) -> Certificate:
    """Check that `tree` covers its domain and equals `actor` at every point of it.

    `progress` hears the share done, and cancels by raising. Past `seconds` the verdict is
    unknown. `method` is "cells", "z3" or "auto", which uses both at the paper's size.
    """
    if not isinstance(actor, Actor) or not isinstance(tree, Tree):
        raise InputError("certify takes an actor and then a tree: certify(actor, tree).")
    if seconds is not None and not (isinstance(seconds, Real) and seconds > 0):
        raise InputError(f"seconds is {seconds!r}; give a positive number, or leave it out.")
    if method not in ("auto", "cells", "z3"):
        raise InputError(f'Unknown method {method!r}; choose "auto", "cells" or "z3".')
    claim = Claim(actor, tree, Layout.of(tree))
    if not 0 <= tree.error_bound < np.inf or (claim.argmax and tree.error_bound):
        raise InputError(
            "This approximate tree's error_bound is not a distance between actions, so it cannot "
            "be certified. Certify the exact tree."
        )
    used, outcome = "inspection", _inspected(claim)
    if outcome is None:
        used, outcome = _proved(claim, method, progress or (lambda _: None), seconds)
    witness, reason = None, outcome.reason
    if outcome.verdict == "differs" and outcome.point is not None:
        witness, reason = _replayed(claim, outcome.point)
    return Certificate(
        outcome.verdict,
        outcome.bound if outcome.verdict == "holds" else None,
        not tree.error_bound,
        used,
        actor.digest,
        tree_hash(tree),
        len(tree.maps),
        reason or (_OUT_OF_TIME if outcome.verdict == "unknown" else ""),
        witness,
    )


def tree_hash(tree: Tree) -> str:
    """SHA-256 of what a certificate is about: the nodes, the squash and the domain."""
    sha = hashlib.sha256(repr((tree.maps.shape, tree.squash.kind, tree.domain.formula)).encode())
    squash = (tree.squash.scale, tree.squash.offset)
    for part in (tree.kinds, tree.tests, tree.maps, tree.domain.box, *squash):
        sha.update((np.asarray(part, dtype="<f8") + 0.0).tobytes())
    return sha.hexdigest()


def _inspected(claim: Claim) -> Outcome | None:
    """The faults that need no geometry."""
    actor, tree = claim.actor, claim.tree
    if open_count := np.count_nonzero(tree.kinds == OPEN):
        reason = f"The tree has {open_count:,} open branches. Build it with a larger budget."
        return Outcome("partial", reason=reason)
    if (
        tree.maps.shape[1:] != (actor.output_count, actor.input_count + 1)
        or (tree.squash.kind == "argmax") != claim.argmax
    ):
        return Outcome("differs", reason="The tree has other inputs or outputs than the actor.")
    if not all(size < _LARGEST_SIZE for size in claim.sizes):
        return Outcome("unknown", reason="On this box the actor's values are too large to bound.")
    if claim.argmax:
        known = np.isin(tree.maps[..., -1], range(actor.layers[-1].width))
        if tree.maps[..., :-1].any() or not known.all():
            return Outcome("differs", reason="A leaf does not hold one of the actor's choices.")
    return None


def _proved(
    claim: Claim, method: str, progress: Callable[[float], None], seconds: float | None
) -> tuple[str, Outcome]:
    free = np.count_nonzero(np.ptp(claim.tree.domain.box, axis=1))
    if free > MOST_INPUTS and method == "cells":
        raise InputError(f'Cells take at most {MOST_INPUTS} varying inputs; use method="z3".')
    z3_alone = method == "z3" or free > MOST_INPUTS
    neurons = sum(layer.width for layer in claim.actor.layers)
    both = method == "auto" and neurons <= _PAPER_NEURONS and free <= _PAPER_INPUTS
    deadline = perf_counter() + (seconds or (_Z3_SECONDS if z3_alone else np.inf))

    def stage(start: float, end: float, until: float) -> Callable[[float], bool]:
        def carry_on(share: float) -> bool:
            progress(float(start + share * (end - start)))
            return perf_counter() < until

        return carry_on

    def ask_z3(start: float, until: float) -> Outcome:
        from core.proof.certificate.solver import by_z3

        return by_z3(claim, stage(start, 1.0, until), until)

    if z3_alone:
        used, outcome = Z3, ask_z3(0.0, deadline)
        if outcome.verdict == "holds" and claim.restricts_actions:
            reason = "The actions agree, but Z3 alone cannot check a condition on an action."
            outcome = Outcome("unknown", reason=reason)
    else:
        used, outcome = CELLS, by_cells(claim, stage(0.0, 0.1 if both else 1.0, deadline))
        if both and outcome.verdict == "holds" and not claim.tree.error_bound:
            second = ask_z3(0.1, min(deadline, perf_counter() + _SECOND_OPINION_SECONDS))
            if second.verdict == "holds":
                used = f"{Z3}, and {CELLS}"
            elif second.point is not None:
                used, outcome = Z3, second
    if outcome.verdict == "holds":
        progress(1.0)
    return used, outcome


def _replayed(claim: Claim, point: Floats) -> tuple[Witness, str]:
    node = int(claim.tree.node_of(point[None])[0])
    action = claim.actor.predict(point[None])[0]
    at = f"At {point.tolist()}"
    if claim.tree.kinds[node] != ACTION:
        reason = f"{at} the conditions are met, but the tree has no answer."
        return Witness(point.tolist(), action.tolist(), None, node), reason
    answer = claim.tree.predict(point[None])[0]
    reason = (
        f"{at} the tree gives {answer.tolist()} and the actor {action.tolist()}."
        if np.abs(answer - action).max() > (0 if claim.argmax else claim.allowed)
        else f"{at} the tree answers, though its conditions exclude that input."
    )
    return Witness(point.tolist(), action.tolist(), answer.tolist(), node), reason
