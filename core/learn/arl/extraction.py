"""The rules that the agent starts with, those that it extracts, and what they must meet."""

from copy import copy

import numpy as np

from core.actor.network import Actor, Layer, Squash
from core.actor.signature import Meaning
from core.errors import InputError
from core.grid.controllers import CONTROLLERS, integral
from core.grid.model import Grid
from core.grid.players import Player
from core.grid.scenario import Scenario
from core.grid.signals import action_ranges, side_signature
from core.learn.arl.records import Settings
from core.proof.properties import Requirement
from core.study.approval import check_wording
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
    for each in settings.all_overrides:
        tree = override(tree, each.where, each.actions)
    return tree


def first_rules(grid: Grid, settings: Settings) -> Tree | None:
    if settings.first_tree:
        return settings.first_tree
    steps = grid.scenario.defender.mode == "incremental"
    rules = str(settings.rules or ("integral" if steps else "droop"))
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


def check_settings(scenario: Scenario, settings: Settings) -> None:
    """Refuse before training what would fail, or mean something else, on the learner's trees."""
    signature, basis = side_signature(scenario, scenario.defender), settings.behind
    if tree := settings.first_tree:
        Player(scenario, "defender", tree)
        if settings.all_overrides:
            _check_same_meaning(tree.signature.meaning, signature.meaning, "an override")
    if basis and basis.meaning and basis.properties:
        _check_same_meaning(basis.meaning, signature.meaning, "a property")
    check_wording([*(settings.properties or ()), *(basis.properties if basis else ())], signature)
    if settings.all_overrides:
        weight = np.zeros((len(signature.outputs), len(signature.inputs)))
        idle = Layer.of(weight, weight[:, 0], *np.transpose(action_ranges(scenario.defender)))
        try:
            extracted(Actor((idle,), Squash(), signature), settings)
        except InputError as error:
            raise InputError(f"An override does not fit the learner. {error}") from error


def _check_same_meaning(own: Meaning, learner: Meaning, what: str) -> None:
    """Overrides and properties hold numbers in their rules' terms, and are carried as they are."""
    for aspect in ("unit", "sign", "mode"):
        stated, needed = getattr(own, aspect), getattr(learner, aspect)
        if stated and stated.lower() != needed.lower():
            raise InputError(
                f"The {aspect} of the rules' action is {stated!r}, and the learner's is "
                f"{needed!r}, so {what} cannot mean the same for both. Start from other rules."
            )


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
