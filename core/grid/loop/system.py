"""A defender on a linear model: the map from its setpoints to its next ones."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from core.actor.network import Actor
from core.arrays import Bools, Floats, Ints
from core.caching import cached_property
from core.errors import InputError
from core.grid.loop.linear import Limits, LinearModel
from core.grid.loop.reach import Reach, reach
from core.grid.players import MVAR_PER_UNIT
from core.tree.build import build_tree
from core.tree.engine.layout import ACTION, descend
from core.tree.model import Tree

MEANING_OF_MODE: dict[str, Literal["setpoint", "step"]] = {
    "absolute": "setpoint",
    "incremental": "step",
}
MOST_LEAVES = 50_000
# A tanh never reaches its limit, so this share of the range counts as there.
SATURATED = 0.005


def in_mode(policy: Actor | Tree, mode: str | None) -> Actor | Tree:
    """The policy with this mode stated, unless it states the other."""
    if mode is None:
        return policy
    if mode not in MEANING_OF_MODE:
        raise InputError(f"The mode is {mode!r}; choose absolute or incremental.")
    meaning = policy.signature.meaning
    if meaning.mode not in (None, MEANING_OF_MODE[mode]):
        raise InputError(
            f"The mode is given as {mode}, but the defender's action is a {meaning.mode}. "
            "Leave the mode out."
        )
    stated = replace(meaning, mode=MEANING_OF_MODE[mode])
    return replace(policy, signature=replace(policy.signature, meaning=stated))


def mvar_per_action(policy: Actor | Tree) -> float:
    meaning = policy.signature.meaning
    unit = MVAR_PER_UNIT.get((meaning.unit or "Mvar").lower())
    if unit is None:
        raise InputError(f"The defender acts in {meaning.unit}; the loop needs Mvar or kvar.")
    return -unit if meaning.sign == "absorbs" else unit


@dataclass(frozen=True, eq=False)
class Loop:
    """Setpoints are in Mvar injected. An offset is the sensors' voltages with the defender at 0.

    `model.defender` includes the policy's device limit. `tree` is the policy's own, or the actor's
    over the reachable voltages; leaf ids in results belong to it.
    """

    model: LinearModel
    policy: Actor | Tree
    tree: Tree
    reach: Reach
    incremental: bool
    to_mvar: float
    step_limit: float

    @classmethod
    def of(
        cls, model: LinearModel, policy: Actor | Tree, mode: str, step_limit: float | None = None
    ) -> Self:
        """`step_limit`, in Mvar, applies where the policy states none."""
        meaning, to_mvar = policy.signature.meaning, mvar_per_action(policy)
        if len(policy.signature.outputs) != len(model.per_setpoint):
            raise InputError(
                f"The defender has {len(policy.signature.outputs)} outputs, but "
                f"{len(model.per_setpoint)} actuators. Give it one actuator per output."
            )
        if meaning.device_limit:
            device = np.sort(np.multiply(meaning.device_limit, to_mvar))
            limits = Limits(*(np.clip(end, *model.defender) for end in device))
            model = replace(model, defender=limits)
        reachable = reach(model)
        tree = policy
        if isinstance(tree, Actor):
            own = np.sort(np.transpose(model.defender.widest) / to_mvar)
            box = np.vstack([reachable.box, own])[: tree.input_count]
            tree = build_tree(tree, box, reachable.conditions(), MOST_LEAVES)
        step = meaning.step_limit * abs(to_mvar) if meaning.step_limit else step_limit or np.inf
        return cls(model, policy, tree, reachable, mode == "incremental", to_mvar, step)

    @property
    def actuators(self) -> int:
        return len(self.model.per_setpoint)

    @cached_property
    def directions(self) -> Floats:
        """How the observation moves with each setpoint."""
        own = np.eye(self.actuators) / self.to_mvar
        both = np.hstack([self.model.per_setpoint[:, self.model.sensors], own])
        return both[:, : len(self.tree.domain.box)]

    @cached_property
    def covered(self) -> bool:
        """Whether the tree has an action for every reachable observation."""
        tree = self.tree
        if isinstance(self.policy, Actor):
            return tree.complete
        voltages, own = self.reach.walls.shape[1] - 1, self.model.defender.widest
        walls = tree.domain.all_walls()[0]
        highest = self.model.extent(walls[:, :voltages]) + walls[:, -1]
        highest += np.maximum(
            (self.model.errors[:, self.model.sensors] @ walls[:, :voltages].T).max(0), 0
        )
        if walls.shape[1] - 1 > voltages:
            ends = walls[:, None, voltages:-1] * np.array(own) / self.to_mvar
            highest += ends.max(axis=1).sum(axis=1)
        gaps = (tree.ends == np.arange(tree.node_count) + 1) & (tree.kinds != ACTION)
        return bool(
            (highest <= 1e-12).all() and not (gaps.any() and self.reach.nodes(tree)[gaps].any())
        )

    @property
    def exact(self) -> bool:
        """Whether the loop is a known piecewise map of one variable."""
        return self.actuators == 1 and self.covered

    def padded(self, voltages: Floats) -> Floats:
        """Vectors over the sensors as vectors over the inputs."""
        extra = self.directions.shape[1] - voltages.shape[-1]
        return (
            np.pad(voltages, [(0, 0)] * (voltages.ndim - 1) + [(0, extra)]) if extra else voltages
        )

    def observations(self, offsets: Floats, setpoints: Floats) -> Floats:
        return self.padded(offsets) + setpoints @ self.directions

    def wanted(self, actions: Floats, setpoints: Floats) -> Floats:
        """The next setpoints, before the device's limits."""
        asked = actions * self.to_mvar
        if not self.incremental:
            return asked
        return setpoints + np.clip(asked, -self.step_limit, self.step_limit)

    def answer(self, cases: Ints, seen: Floats, setpoints: Floats) -> Floats:
        """The next setpoints. A tree holds its setpoint where it has no answer."""
        tree = self.tree
        if self.covered:
            leaves = tree.slots[descend(tree.kinds, tree.ends, tree.slots, tree.tests, seen)]
            wanted = self.wanted(tree.actions_at(leaves, seen), setpoints)
        elif isinstance(self.policy, Actor):
            wanted = self.wanted(self.policy.predict(seen), setpoints)
        else:
            known, wanted = tree.leaf_of(seen) >= 0, setpoints.copy()
            wanted[known] = self.wanted(tree.predict(seen[known]), setpoints[known])
        return self.model.defender.clip(cases, wanted)

    def step(self, cases: Ints, offsets: Floats, setpoints: Floats) -> Floats:
        return self.answer(cases, self.observations(offsets, setpoints), setpoints)

    def saturated(self, cases: Ints, setpoints: Floats) -> Bools:
        """Whether some actuator is at the device's limit, or at that of an absolute policy."""
        low, high = (ends[cases] for ends in self.model.defender)
        if not self.incremental:
            own = np.sort(self.tree.limits * self.to_mvar)
            low, high = np.maximum(low, own[:, 0]), np.minimum(high, own[:, 1])
        near = (SATURATED if self.tree.squash.kind == "tanh" else 1e-9) * (high - low)
        return np.asarray(((setpoints <= low + near) | (setpoints >= high - near)).any(axis=1))

    def action_slopes(self, leaves: Ints, values: Floats, direction: Floats) -> Floats:
        """Mvar asked per unit along `direction`, where these leaves have these values."""
        slopes = self.tree.maps[leaves, 0, :-1] @ direction * self.to_mvar
        squash = self.tree.squash
        if squash.kind == "tanh":
            return slopes * squash.scale[0] * (1 - np.tanh(values) ** 2)
        return slopes
