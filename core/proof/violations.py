"""Where a requirement is broken: for the map, the tree and the log. The verdict is `check`'s."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from core.actor.network import Actor
from core.arrays import Bools, Floats, Ints, as_observations
from core.errors import InputError
from core.formula.logic import And, holds
from core.proof.check import Policy, Subject, Where
from core.proof.claims import Claim, Holds
from core.proof.properties import Requirement, claim_of
from core.tree.build import build_tree
from core.tree.model import ACTION, Tree
from core.tree.regions import regions
from core.tree.sampling import sample_frame
from core.tree.survey import SAMPLES, survey

MAX_LEAVES = 200_000
_SLOPE_NOISE = 1e-6


@dataclass(frozen=True, eq=False)
class Violations:
    """`nodes` are the leaves of `tree` in which the requirement is broken.

    Where `exact`, it is broken throughout them and `share` is their share of the domain. Otherwise
    they are the leaves that hold a violating sample, and `share` is an estimate. A violation with
    no volume, such as a single point or a jump, has no leaf: show the counterexample.
    """

    tree: Tree
    nodes: Ints
    share: float
    exact: bool


def violating_rows(
    policy: Policy, box: ArrayLike, requirement: Requirement, obs: ArrayLike, where: Where = ()
) -> Bools:
    """Per observation, whether it is in the domain and the policy breaks the requirement there."""
    subject = Subject.of(policy, box, where)
    rows = as_observations(obs, len(subject.domain.box))
    return _inside_and_broken(subject, claim_of(requirement, policy.signature), rows)[1]


def _inside_and_broken(subject: Subject, claim: Claim, rows: Floats) -> tuple[Bools, Bools]:
    inside, broken = subject.domain.contains(rows), np.zeros(len(rows), dtype=bool)
    points, model = rows[inside], subject.model
    variables = np.hstack([points, model.squash.apply(model.values(points))])
    met = ~np.isnan(variables).any(axis=1) & holds(And(tuple(subject.domain.rest)), variables)
    if isinstance(claim, Holds):
        broken[inside] = met & holds(subject.breach(claim), variables)
    else:
        scores = [question.scores(points) for question in subject.slope_questions(claim)]
        broken[inside] = met & (np.max(scores, axis=0) > _SLOPE_NOISE)
    inside[inside] = met
    return inside, broken


def violating_regions(
    policy: Policy, box: ArrayLike, requirement: Requirement, where: Where = ()
) -> Violations:
    subject, claim = Subject.of(policy, box, where), claim_of(requirement, policy.signature)
    domain, tree = subject.domain, policy
    if isinstance(tree, Actor):
        actor, tree = tree, build_tree(tree, domain.box, domain.conditions, MAX_LEAVES)
        if tree.complete and survey(tree).exact:
            with suppress(InputError):  # a curved border, or no region with a volume
                if found := _exactly(actor, subject, claim, tree):
                    return found
    samples = sample_frame(domain.frame, SAMPLES)
    inside, broken = _inside_and_broken(subject, claim, samples)
    nodes = np.unique(tree.node_of(samples[broken]))
    return Violations(tree, nodes[nodes >= 0], float(broken.sum() / max(inside.sum(), 1)), False)


def _exactly(actor: Actor, subject: Subject, claim: Claim, tree: Tree) -> Violations | None:
    if isinstance(claim, Holds):
        # The `or`, never met, keeps the breach from becoming a wall: both trees then start from
        # the same cell, so their shares compare.
        breach = f"not ({claim.formula}) or obs_0 > {2 * tree.domain.reach[0] + 1}"
        cut = build_tree(actor, tree.domain.box, (*tree.domain.conditions, breach), MAX_LEAVES)
        share = min(_acting_share(cut) / _acting_share(tree), 1.0)
        return Violations(cut, cut.leaf_nodes, share, True) if cut.complete else None
    if actor.squash.kind == "tanh" and claim.limit:
        return None
    slopes = tree.maps[:, claim.output, :-1]
    rises = [each.sign * slopes @ each.direction for each in subject.slope_questions(claim)]
    nodes = tree.leaf_nodes[np.max(rises, axis=0) > claim.limit + tree.tolerance]
    return Violations(tree, nodes, float(survey(tree).shares[nodes].sum()), True)


def _acting_share(tree: Tree) -> float:
    cells = regions(tree)
    return float(cells.shares[tree.kinds[cells.nodes] == ACTION].sum())
