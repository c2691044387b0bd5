"""The policy that a learner goes on from: an actor's weights, or a network for a tree."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from core.actor.network import Actor, Layer, Squash
from core.errors import InputError
from core.grid.players import Player, load_policy
from core.grid.scenario import Role, Scenario
from core.grid.signals import action_ranges, side_signature
from core.tree.model import Tree
from core.tree.storage import tree_from_json, tree_to_json

MOST_WEIGHTS = 1_000_000


class Start(NamedTuple):
    """`actor` has the side's names and limits, and acts in Mvar injected."""

    actor: Actor
    notes: tuple[str, ...]


def check_start(scenario: Scenario, role: Role, policy: Actor | Tree) -> Player:
    """A learner keeps its side's inputs and mode, so the policy must have the same."""
    player, side = Player(scenario, role, policy), scenario.side(role)
    if player.side.mode != side.mode:
        raise InputError(
            f"The {role}'s starting policy is {player.side.mode}, and its side is {side.mode}. "
            "Change the side's mode."
        )
    if player.side.sees_own_setpoint != side.sees_own_setpoint:
        sees = "sees" if player.side.sees_own_setpoint else "does not see"
        raise InputError(
            f"The {role}'s starting policy {sees} its last setpoint. Set the side likewise."
        )
    if isinstance(policy, Actor):
        if sum(layer.weight.size for layer in policy.layers) > MOST_WEIGHTS:
            raise InputError(
                f"The {role}'s starting policy has over {MOST_WEIGHTS:,} weights. Distill it first."
            )
        if policy.layers[-1].leak.any():
            raise InputError(
                f"The {role}'s starting policy ends in a leaky unit. Distill it first."
            )
    return player


def start_of(scenario: Scenario, role: Role) -> Start | None:
    """None where the side starts from random weights."""
    if (file := scenario.side(role).start_from) is None:
        return None
    policy = load_policy(file)
    player = check_start(scenario, role, policy)
    actor, how = _network(tree_to_json(policy)) if isinstance(policy, Tree) else (policy, "")
    own = _in_side_terms(actor, scenario, role, player.to_mvar)
    note = f"The {role} went on from {file.name}, as a {own.shape} network.{how}"
    return Start(own, (note, *player.notes))


@lru_cache(maxsize=2)
def _network(tree: bytes) -> tuple[Actor, str]:
    """Kept, since a fit takes seconds and a sweep needs it for each seed."""
    from core.learn.to_network import to_network

    network = to_network(tree_from_json(tree))
    if network.exact:
        return network, " At update 0 it equals those rules on their domain."
    unit = network.signature.meaning.unit or "action units"
    return network, (
        " It was fitted to those rules, and at update 0 differs from them on their domain by at "
        f"most {_rounded_up(network.error_bound)} {unit}."
    )


def _rounded_up(bound: float) -> str:
    return f"{bound * 1.005:.3g}"


def _in_side_terms(actor: Actor, scenario: Scenario, role: Role, to_mvar: float) -> Actor:
    side, (first, *rest), squash = scenario.side(role), actor.layers, actor.squash
    per_input = np.where(np.arange(actor.input_count) < len(side.sensors), 1.0, 1 / to_mvar)
    *hidden, last = replace(first, weight=first.weight * per_input), *rest
    if squash.kind == "tanh":
        last = _times(last, np.sign(to_mvar))
        scale, offset = np.multiply(squash.scale, abs(to_mvar)), np.multiply(squash.offset, to_mvar)
        squash = Squash("tanh", tuple(scale.tolist()), tuple(offset.tolist()))
    else:
        last, (low, high) = _times(last, to_mvar), np.transpose(action_ranges(side))
        low, high = np.maximum(last.low, low), np.minimum(last.high, high)
        if (low >= high).any():
            raise InputError(f"The {role}'s starting policy acts wholly outside the side's limits.")
        last = Layer.of(last.weight, last.bias, low, high)
    return Actor((*hidden, last), squash, side_signature(scenario, side))


def _times(layer: Layer, factor: float) -> Layer:
    ends = np.sort([layer.low * factor, layer.high * factor], axis=0)
    return Layer.of(layer.weight * factor, layer.bias * factor, *ends)
