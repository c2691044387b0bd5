"""From an exact tree to a small one: check the request, find the rules, and state the error."""

from dataclasses import replace
from math import isfinite
from numbers import Real

import numpy as np

from core.actor.network import Squash
from core.arrays import Floats
from core.errors import InputError
from core.tree.engine import polytope
from core.tree.model import ACTION, OUTSIDE, SPLIT, Approximation, Tree
from core.tree.simplify.categories import fit_categories
from core.tree.simplify.draft import Allowance, Draft, TooFine, outline
from core.tree.simplify.search import fit_actions

MOST_RULES = 5_000


def simplify(tree: Tree, tolerance: float) -> Tree:
    """A small tree with natural tests that is within `tolerance` of `tree` at every point.

    The tolerance is in action units; for argmax it is the share of the domain that may differ.
    Where that takes more rules than `tree` has leaves, or than MOST_RULES, `tree` is returned.
    """
    _check(tree, tolerance)
    if not tree.domain.dimension:
        return tree
    argmax = tree.squash.kind == "argmax"
    root, pieces = outline(tree)
    allowance = Allowance(min(tree.leaf_count, MOST_RULES))
    try:
        allowance.spend(len(pieces))
        (fit_categories if argmax else fit_actions)(pieces, float(tolerance), allowance)
    except TooFine:
        return tree
    drafts = list(root.preorder())
    rules = [draft.rule for draft in drafts if draft.rule]
    worst = max(rules, key=lambda rule: rule.error)
    error = sum(rule.error for rule in rules) if argmax else worst.error
    peak = tuple(np.clip(worst.peak, *tree.domain.box.T).tolist())
    share = error if argmax and not tree.approximation else None
    tests: list[Floats] = [draft.test for draft in drafts if draft.test is not None]
    overrides = tuple(replace(each, simplified=True) for each in tree.overrides)
    return replace(
        tree,
        kinds=np.array([_kind(draft) for draft in drafts], dtype=np.int8),
        tests=np.array(tests).reshape(-1, tree.tests.shape[1]),
        maps=np.array([rule.formula for rule in rules]),
        squash=tree.squash if argmax else Squash(),
        approximation=Approximation(
            tree.error_bound + error,
            peak,
            share,
            tree.edited,
            overrides,
            tree.has_unlisted_overrides,
        ),
    )


def _kind(draft: Draft) -> int:
    return SPLIT if draft.branches else ACTION if draft.rule else OUTSIDE


def _check(tree: Tree, tolerance: float) -> None:
    if not isinstance(tree, Tree):
        raise InputError("simplify takes a Tree; make one with core.build_tree(...).")
    is_number = isinstance(tolerance, float | Real) and not isinstance(tolerance, bool)
    if not (is_number and isfinite(tolerance) and tolerance > 0):
        raise InputError(f"The tolerance is {tolerance!r}; give a positive number.")
    if not tree.complete:
        raise InputError(
            "This tree is partial, so no error bound can cover its open branches. "
            "Build it with a larger budget or on a smaller domain, or take a slice."
        )
    argmax = tree.squash.kind == "argmax"
    most = polytope.MAX_VOLUME_DIMENSION if argmax else polytope.MAX_DIMENSION
    if tree.domain.dimension > most:
        raise InputError(
            f"{tree.domain.dimension} inputs vary in this domain, and the error can be proven "
            f"for at most {most}. Hold some inputs at one value, or take a slice."
        )
