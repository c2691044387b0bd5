"""Any policy as one side of a scenario: what it is shown, and what its answer does."""

import re
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from core.actor.load import load_actor
from core.actor.network import Actor
from core.actor.signature import Meaning, Signature
from core.arrays import Floats
from core.errors import InputError
from core.grid.controllers import CONTROLLERS
from core.grid.model import Grid
from core.grid.scenario import Role, Scenario, Side
from core.grid.signals import side_signature
from core.tree.model import Tree
from core.tree.storage import load_tree

MVAR_PER_UNIT = {"mvar": 1.0, "kvar": 1e-3, "var": 1e-6}


class Policy(Protocol):
    """An actor, a tree, or anything else that maps (n, inputs) to (n, outputs)."""

    def predict(self, obs: Any) -> Floats: ...


Choice = Policy | str | Path | None


def load_policy(file: str | Path) -> Actor | Tree:
    return load_tree(file) if Path(file).suffix.lower() == ".json" else load_actor(file)


def choose_policy(grid: Grid, role: Role, choice: Choice = None) -> Policy | None:
    """A policy from a controller's name, its file, or (None) what the scenario says."""
    side = grid.scenario.side(role)
    choice = choice if choice is not None else side.file or side.controller
    if not isinstance(choice, str | Path):
        return choice
    if choice == "none":
        return None
    if choice == "learner":
        raise InputError(
            f"The scenario's {role} is a learner. Give a trained actor for it, or one of "
            f"{', '.join(CONTROLLERS)} and none."
        )
    if isinstance(choice, str) and choice in CONTROLLERS:
        return CONTROLLERS[choice](grid, role)
    return load_policy(choice)


def observe(side: Side, voltages: Floats, setpoints: Floats) -> Floats:
    return np.concatenate([voltages, setpoints], axis=1) if side.sees_own_setpoint else voltages


class Player:
    """What the policy states about its action holds; the scenario fills in the rest."""

    def __init__(self, grid: Grid | Scenario, role: Role, policy: Policy) -> None:
        """A scenario serves as well as its grid, so a misfit can be told before any power flow."""
        self.policy, self.role = policy, role
        side = (grid if isinstance(grid, Scenario) else grid.scenario).side(role)
        stated: Signature | None = getattr(policy, "signature", None)
        meaning = stated.meaning if stated else Meaning()
        own = {
            "mode": {"setpoint": "absolute", "step": "incremental", None: side.mode}[meaning.mode],
            "sees_own_setpoint": (
                len(stated.inputs) > len(side.sensors) if stated else side.sees_own_setpoint
            ),
        }
        self.side = side.model_copy(update=own)
        self.signature = side_signature(grid, self.side)
        if stated:
            self._check_fit(stated)
            self.signature = stated
        unit = MVAR_PER_UNIT.get((meaning.unit or "Mvar").lower())
        if unit is None:
            raise InputError(f"The {role} acts in {meaning.unit}; a scenario needs Mvar or kvar.")
        self.to_mvar = -unit if meaning.sign == "absorbs" else unit
        self._step = meaning.step_limit or (side.step_limit or np.inf) / unit
        self._low, self._high = meaning.device_limit or (-np.inf, np.inf)
        self.notes: tuple[str, ...] = ()
        if not (meaning.stated and meaning.unit):
            self.notes = (
                f"The {role} does not fully state what its output means. It was taken as "
                f"{self.side.mode}, in {meaning.unit or 'Mvar'}; positive "
                f"{meaning.sign or 'injects'}.",
            )
        if isinstance(policy, Tree) and self.side.mode != side.mode:
            self.notes += (
                f"The {role}'s rules are {self.side.mode}, and ran so, though the side is set to "
                f"{side.mode}.",
            )

    def act(self, voltages: Floats, setpoints: Floats) -> tuple[Floats, Floats, Floats]:
        """The observations, the actions, and the setpoints that they ask for in Mvar.

        The action is NaN where the policy has no answer: with no voltage, or outside a tree.
        """
        own = setpoints / self.to_mvar
        seen = observe(self.side, voltages, own)
        wanted = action = self._answer(seen)
        if self.side.mode == "incremental":
            wanted = own + np.minimum(np.maximum(action, -self._step), self._step)
        return seen, action, np.minimum(np.maximum(wanted, self._low), self._high) * self.to_mvar

    def _answer(self, seen: Floats) -> Floats:
        covered = np.asarray(np.isfinite(seen).all(axis=1))
        if hasattr(self.policy, "leaf_of") and covered.any():
            covered[covered] = self.policy.leaf_of(seen[covered]) >= 0
        if covered.all():
            return self._predict(seen)
        actions = np.full((len(seen), len(self.side.actuators)), np.nan)
        if covered.any():
            actions[covered] = self._predict(seen[covered])
        return actions

    def _predict(self, seen: Floats) -> Floats:
        actions = np.asarray(self.policy.predict(seen), dtype=float).reshape(len(seen), -1)
        self._check_outputs(actions.shape[1])
        return actions

    def _check_outputs(self, count: int) -> None:
        if count != len(self.side.actuators):
            raise InputError(
                f"The {self.role} has {count} outputs, but the scenario gives it "
                f"{len(self.side.actuators)} actuators. Give it one actuator per output."
            )

    def _check_fit(self, stated: Signature) -> None:
        if stated.categories:
            raise InputError(f"The {self.role} picks a category; a scenario needs reactive power.")
        expected = self.signature.inputs
        names = ", ".join(each.name for each in expected)
        if len(stated.inputs) != len(expected):
            raise InputError(
                f"The {self.role} has {len(stated.inputs)} inputs, but the scenario offers "
                f"{names}. Give it one sensor per voltage input."
            )
        for own, offered in zip(stated.inputs, expected, strict=True):
            other_bus = re.fullmatch(r"V\d+", own.name) and own.name != offered.name
            if other_bus or own.kind not in ("unknown", offered.kind):
                raise InputError(
                    f"The {self.role}'s input {own.name} would be fed {offered.name}. Change the "
                    "scenario's sensors, or rename the input."
                )
            if offered.kind == "voltage" and own.unit.lower() in ("v", "kv", "%"):
                raise InputError(
                    f"The {self.role}'s input {own.name} is in {own.unit}; a scenario gives p.u."
                )
        self._check_outputs(len(stated.outputs))
