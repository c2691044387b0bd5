"""The rules that the agent starts with, those that it extracts, and what they must meet."""

from copy import copy

import numpy as np

from core.actor.network import Actor
from core.errors import InputError
from core.grid.controllers import CONTROLLERS, integral
from core.grid.model import Grid
from core.grid.signals import side_signature
from core.learn.arl.records import Settings
from core.proof.properties import Requirement, claim_of
from core.tree.build import build_tree
from core.tree.model import Tree
from core.tree.override import MOST_LEAVES, override

VOLTAGE_RANGE = (0.8, 1.2)
# Shares of the step that would cancel a deviation at once.
GENTLE_SHARE, MOST_SHARE = 1 / 2, 2 / 3


def extracted(actor: Actor, settings: Settings) -> Tree:
    """The actor's exact tree with the operator's overrides; partial, and bare, if too large."""
    box = [each.range or VOLTAGE_RANGE for each in actor.signature.inputs]
    tree = build_tree(actor, box, max_leaves=MOST_LEAVES)
    return _overridden(tree, settings) if tree.complete else tree


def _overridden(tree: Tree, settings: Settings) -> Tree:
    for region, action in settings.overrides:
        tree = override(tree, region, action)
    return tree


def first_rules(grid: Grid, settings: Settings) -> Tree | None:
    steps = grid.scenario.defender.mode == "incremental"
    rules = settings.rules or ("integral" if steps else "droop")
    if isinstance(rules, Tree):
        if settings.overrides:
            _check_same_meaning(rules, grid)
        return rules
    if rules == "none":
        return None
    if rules not in CONTROLLERS:
        raise InputError(f"The rules are {rules!r}; give a tree, {', '.join(CONTROLLERS)} or none.")
    controller = CONTROLLERS[rules](grid, "defender")
    if not (settings.rules or grid.scenario.defender.gain) and _bait(grid, settings.band):
        controller = _gentle_integral(grid)
    if settings.overrides and (controller.signature.meaning.mode == "step") != steps:
        raise InputError(
            f"One of {rules} and the defender acts in steps, and the other does not, so an "
            "override cannot mean the same for both. Start from other rules."
        )
    return extracted(controller, settings)


def _bait(grid: Grid, band: tuple[float, float]) -> float:
    """The deviation with which the attacker can lure a stepping defender out of the band, or 0.

    A defender that cancels it in full takes twice as much when the attacker reverses.
    """
    attacker, room = grid.scenario.attacker, min(1 - band[0], band[1] - 1)
    answers = attacker.file or attacker.controller != "none"
    if not answers or grid.scenario.defender.mode != "incremental":
        return 0.0
    setpoints, columns = np.zeros((2, grid.lowest.shape[1])), grid.actuators["attacker"]
    setpoints[:, columns] = grid.lowest[0, columns], grid.highest[0, columns]
    low, high = grid.voltages(np.zeros(2, int), setpoints)[:, grid.sensors["defender"]]
    swing = float(np.nan_to_num(np.abs(high - low), nan=np.inf).max())
    return min(swing / 2, room) if swing > room else 0.0


def _gentle_integral(grid: Grid) -> Actor:
    gentle, gain = copy(grid), GENTLE_SHARE / grid.sensitivity("defender")
    gentle.scenario = grid.scenario.changed(defender={"gain": gain})
    return integral(gentle, "defender")


def _check_same_meaning(rules: Tree, grid: Grid) -> None:
    """An override is a number in its tree's terms, and goes over the learner's trees as it is."""
    own, learner = rules.signature.meaning, side_signature(grid, grid.scenario.defender).meaning
    for aspect in ("unit", "sign", "mode"):
        stated, needed = getattr(own, aspect), getattr(learner, aspect)
        if stated and stated.lower() != needed.lower():
            raise InputError(
                f"The {aspect} of the rules' action is {stated!r}, and the learner's is "
                f"{needed!r}, so an override cannot mean the same for both. Start from other rules."
            )


def required(grid: Grid, settings: Settings) -> list[Requirement]:
    """The properties that approve a candidate. A mistake in one is refused before training."""
    properties = list(settings.properties or default_properties(grid, settings.band))
    for each in properties:
        claim_of(each, side_signature(grid, grid.scenario.defender))
    return properties


def default_properties(grid: Grid, band: tuple[float, float]) -> list[Requirement]:
    """With all sensors outside the band, each actuator pushes back in earnest.

    That is with half of what would bring the band's edge back to 1 p.u., or half of its limit.
    Where the attacker has a bait, no actuator may take all of it.
    """
    signature, bait = side_signature(grid, grid.scenario.defender), _bait(grid, band)
    voltages = [each.name for each in signature.inputs if each.kind == "voltage"]

    def all_are(relation: str, level: float) -> str:
        return " and ".join(f"{name} {relation} {level}" for name in voltages)

    changes = 1 - band[0], 1 - band[1], MOST_SHARE * bait
    push_up, push_down, most = np.divide(changes, grid.sensitivity("defender"))
    properties: list[Requirement] = []
    for output in signature.outputs:
        assert output.range is not None
        up, down = min(push_up, output.range[1]) / 2, max(push_down, output.range[0]) / 2
        limits = [("<=", band[0], ">=", up), (">=", band[1], "<=", down)]
        if bait:
            limits.append((">=", round(1 - bait, 4), "<=", most))
            limits.append(("<=", round(1 + bait, 4), ">=", -most))
        properties += [
            f"{all_are(side, level)} implies {output.name} {relation} {step:.2g}"
            for side, level, relation, step in limits
        ]
    return properties
