"""The rules that the agent starts with, those that it extracts, and what they must meet."""

from core.actor.network import Actor
from core.errors import InputError
from core.grid.controllers import CONTROLLERS
from core.grid.model import Grid
from core.grid.signals import side_signature
from core.learn.arl.records import Settings
from core.proof.properties import Requirement, claim_of
from core.tree.build import build_tree
from core.tree.model import Tree
from core.tree.override import MOST_LEAVES, override

VOLTAGE_RANGE = (0.8, 1.2)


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
    if settings.overrides and (controller.signature.meaning.mode == "step") != steps:
        raise InputError(
            f"One of {rules} and the defender acts in steps, and the other does not, so an "
            "override cannot mean the same for both. Start from other rules."
        )
    return extracted(controller, settings)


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
    """
    signature = side_signature(grid, grid.scenario.defender)
    voltages = [each.name for each in signature.inputs if each.kind == "voltage"]
    below = " and ".join(f"{name} <= {band[0]}" for name in voltages)
    above = " and ".join(f"{name} >= {band[1]}" for name in voltages)
    push_up, push_down = ((1 - end) / grid.sensitivity("defender") for end in band)
    properties: list[Requirement] = []
    for output in signature.outputs:
        assert output.range is not None
        up, down = min(push_up, output.range[1]) / 2, max(push_down, output.range[0]) / 2
        properties.append(f"{below} implies {output.name} >= {up:.2g}")
        properties.append(f"{above} implies {output.name} <= {down:.2g}")
    return properties
