"""A small student that imitates an actor or a tree on a domain (thesis 8.1.1)."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from core.actor.network import Actor
from core.errors import InputError
from core.proof.compare import compare
from core.proof.compare.comparison import Comparison
from core.proof.compare.pair import Policy, paired
from core.tree.build import DEFAULT_SECONDS, build_tree, deadline_after
from core.tree.sampling import sample_frame

STEPS = 4000
MOST_STEPS, MOST_LAYERS, MOST_WIDTH = 1_000_000, 8, 512
MOST_RULES, MOST_NEURONS_TO_PRUNE = 10_000, 64
_POINTS, _FEWEST_POINTS = 40_000, 16


class Distilled(NamedTuple):
    """`difference` compares the teacher, first, with the student on the whole domain."""

    student: Actor
    difference: Comparison


def distill(
    teacher: Policy,
    box: ArrayLike,
    widths: Sequence[int] = (8, 8),
    where: str | Iterable[str] | None = (),
    seed: int = 0,
    steps: int = STEPS,
    seconds: float | None = DEFAULT_SECONDS,
    progress: Callable[[int, int], None] | None = None,
    rules: int | None = None,
) -> Distilled:
    """Fit ReLU layers of `widths` to the teacher, keeping its signature and its clip or squash.

    With `rules`, neurons are switched off until the student's exact tree has at most that many
    leaves. The fit sees points only. The difference is proven, within `seconds`.
    """
    if not 1 <= len(widths) <= MOST_LAYERS:
        raise InputError(f"The student has {len(widths)} hidden layers; give 1 to {MOST_LAYERS}.")
    for width in widths:
        check_count("A layer's width", width, 1, MOST_WIDTH)
    check_count("steps", steps, 1, MOST_STEPS)
    check_count("seed", seed, 0, 2**63 - 1)
    if rules is not None:
        check_count("rules", rules, 1, MOST_RULES)
        check_count("With a limit on rules, the widths' sum", sum(widths), 1, MOST_NEURONS_TO_PRUNE)
    deadline_after(seconds)  # refuses a bad limit before the fit, not after
    pair = paired(teacher, teacher, box, where)
    points = np.clip(sample_frame(pair.domain.frame, _POINTS), *pair.asked.box.T)
    points = points[pair.contains(points)]
    if len(points) < _FEWEST_POINTS:
        raise InputError(
            "The conditions leave too little of the box to learn from. Narrow the box around them."
        )
    from core.learn.imitation import imitate  # loads torch

    def small_enough(student: Actor) -> bool:
        assert rules
        # The budget counts leaves before equal ones merge.
        tree = build_tree(student, box, pair.asked.conditions, max_leaves=4 * rules)
        return tree.complete and tree.leaf_count <= rules

    goal = small_enough if rules else None
    student = imitate(teacher, points, widths, seed, steps, progress, goal)
    return Distilled(student, compare(teacher, student, box, pair.asked.conditions, seconds))


def check_count(name: str, value: int, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= value <= most):
        raise InputError(f"{name} is {value!r}; give a whole number from {least} to {most:,}.")
