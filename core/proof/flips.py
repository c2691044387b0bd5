"""Holding two actors to one list of properties, to see which verdicts changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from core.actor.network import Actor, Layer
from core.proof.check import Where, check_all
from core.proof.compare.pair import paired
from core.proof.decide import DEFAULT_SECONDS
from core.proof.properties import Requirement
from core.proof.result import Result

Change = Literal["broken", "repaired", "unchanged", "unknown"]


@dataclass(frozen=True)
class Flip:
    """One property's results for the earlier and the later actor."""

    before: Result
    after: Result

    @property
    def change(self) -> Change:
        if "unknown" in (self.before.verdict, self.after.verdict):
            return "unknown"
        if self.before.verdict == self.after.verdict:
            return "unchanged"
        return "broken" if self.after.verdict == "violated" else "repaired"


def on_terms_of(model: Actor, actor: Actor) -> tuple[Actor, tuple[str, ...]]:
    """`actor` with the names, input order and sign of `model`, and what that took or assumed.

    A box or a formula that was written for `model` then means the same for it.
    """
    pair = paired(model, actor, [(0, 1)] * model.input_count, ())
    side, (first, *rest) = pair.second, actor.layers
    layers = [replace(first, weight=np.ascontiguousarray(side.reordered(first.weight))), *rest]
    if side.sign < 0:
        layers.append(Layer.of(-np.eye(actor.output_count)))
    matched = Actor.of(*layers, squash=side.squash)
    return replace(matched, signature=model.signature), pair.notes


def flips(
    before: Actor,
    after: Actor,
    box: ArrayLike,
    requirements: Sequence[Requirement],
    where: Where = (),
    seconds: float | None = DEFAULT_SECONDS,
) -> list[Flip]:
    """The box and the requirements speak of the signals of `before`."""
    actors = before, on_terms_of(before, after)[0]
    return list(map(Flip, *(check_all(each, box, requirements, where, seconds) for each in actors)))
