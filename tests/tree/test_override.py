import re
from dataclasses import replace

import numpy as np
import pytest

import core
from core.actor.signature import Meaning
from core.errors import InputError
from core.report import wording
from core.report.exports import FORMATS
from core.report.exports.about import standing
from core.report.wording.cards import leaf_formula
from core.tree.override import override
from core.tree.storage import tree_from_json, tree_to_json
from tests.nets import random_actor

BOX = [(0.8, 1.2)] * 2
LOW = "obs_0 < 0.95 and obs_1 < 0.95"
AXIS = np.append(np.linspace(0.8, 1.2, 60), 0.95)
POINTS = np.stack(np.meshgrid(AXIS, AXIS), axis=-1).reshape(-1, 2)
X, Y = POINTS.T
REGIONS = {
    LOW: (X < 0.95) & (Y < 0.95),
    "min(obs_0, obs_1) <= 0.95": (X <= 0.95) | (Y <= 0.95),
    "obs_0 <= 0.8": X <= 0.8,
    "obs_0 < 2": X < 2,
}


def built(output="clip", widths=(2, 4, 1), where=(), **meaning):
    actor = random_actor(widths, 1, output, limit=1.5)
    actor = replace(actor, signature=replace(actor.signature, meaning=Meaning(**meaning)))
    return actor, core.build_tree(actor, BOX, where)


@pytest.mark.parametrize("region", REGIONS)
@pytest.mark.parametrize("output", ["plain", "clip", "tanh"])
@pytest.mark.parametrize("action", [1.5, "30 * (0.9 - obs_0)"])
def test_the_rule_holds_in_its_region_and_the_actor_elsewhere(region, output, action):
    actor, tree = built(output)
    edited = tree_from_json(tree_to_json(override(tree, region, action)))
    inside, before, after = REGIONS[region], actor.predict(POINTS)[:, 0], edited.predict(POINTS)
    own = np.clip(30 * (0.9 - X) if action != 1.5 else 1.5 + 0 * X, *actor.limits[0])
    error = 1.5e-3 if output == "tanh" and action != 1.5 else 1e-12
    assert after[inside, 0] == pytest.approx(own[inside], abs=error)
    assert after[~inside, 0] == pytest.approx(before[~inside], abs=1e-9)
    assert np.abs(after[:, 0] - before).max() <= edited.error_bound


def test_an_edited_tree_is_checked_and_compared_but_never_exact():
    actor, tree = built()
    edited, wanted = override(tree, LOW, 1.5), f"{LOW} implies act_0 >= 1.5"
    assert [core.check(each, BOX, wanted).verdict for each in (tree, edited)] == [
        "violated",
        "proven",
    ]
    assert core.compare(tree, edited, BOX).upper_bound == pytest.approx(edited.error_bound, 1e-6)
    peak = [edited.approximation.peak]
    assert 1.5 - actor.predict(peak)[0, 0] == pytest.approx(edited.error_bound, 1e-6)
    assert not core.certify(actor, edited, method="cells").exact
    same = override(override(tree, "obs_0 < 2", 1), LOW, 1)
    assert not any(standing(each).startswith("Exact") for each in (edited, same))


@pytest.mark.parametrize("suffix", [".py", ".c", ".csv", ".dot", ".tex", ".smt2"])
def test_exports_of_an_edited_tree_say_that_it_is_not_the_actor(suffix):
    assert b"APPROXIMATE" in FORMATS[suffix].write(override(built("tanh")[1], LOW, 1.5))


def test_what_the_domain_excludes_stays_excluded():
    _, tree = built(where="obs_0 <= 0.9 or obs_1 >= 0.9")
    edited = override(tree, LOW, 0)
    assert ((edited.leaf_of(POINTS) < 0) == (tree.leaf_of(POINTS) < 0)).all()


def test_words_follow_the_sign_and_the_device_limits_the_rule():
    _, tree = built(unit="Mvar", sign="absorbs", mode="setpoint", device_limit=(-1, 1))
    assert override(tree, LOW, "inject 0.5 Mvar").predict([0.9, 0.9]) == -0.5
    assert override(tree, LOW, "absorb 100 * obs_0").predict([0.9, 0.9]) == 1
    for action, cause in [("inject 1.5", "limits"), ("raise 1", "say inject or absorb")]:
        with pytest.raises(InputError, match=cause):
            override(tree, LOW, action)


def test_several_outputs_and_choices():
    _, two = built(widths=(2, 4, 2))
    assert override(two, LOW, [1, "obs_1"]).predict([0.9, 0.85]).tolist() == [[1, 0.85]]
    _, choosing = built("argmax", (2, 4, 3))
    assert override(choosing, LOW, "action 2").predict([0.9, 0.9]) == 2


@pytest.mark.parametrize(
    ("region", "action", "cause"),
    [
        ("obs_0 < 0.5", 1, "No input"),
        ("obs_0 < 0.8", 1, "No input"),
        ("act_0 < 0", 1, "on inputs"),
        ("", 1, "as text"),
        (LOW, float("nan"), "give a number"),
        (LOW, [1, 1], "each output"),
        (LOW, "inject 1", "state the action's sign"),
        (LOW, "abs(obs_0 - 1)", "linear"),
        (LOW, "0.5 * act_0", "linear"),
        (LOW, "1,5", "linear"),
    ],
)
def test_bad_rules_are_refused(region, action, cause):
    with pytest.raises(InputError, match=cause):
        override(built()[1], region, action)


def test_an_edited_tree_says_so_after_json_and_in_exports():
    tree = core.build_tree(random_actor((2, 8, 8, 1)), [(0.8, 1.2)] * 2)
    edited = tree_from_json(tree_to_json(core.override(tree, "obs_0 < 0.95", 1.5)))
    assert b"EDITED by an operator" in FORMATS[".py"].write(edited)
    assert "edited rules" in core.check(edited, tree.domain.box, "act_0 <= 9").reason


@pytest.mark.parametrize("output", ["clip", "tanh"])
def test_an_edited_tree_is_worded_as_itself_with_the_numbers_as_typed(output):
    _, tree = built(output)
    edited = override(tree, "obs_0 < 1.1", 1.2345)
    said = wording.summary(edited, agent="defender")
    assert said.startswith("Edited") and "= 1.2345 where" in said and "defender" not in said
    formulas = [leaf_formula(edited, int(node)) for node in edited.leaf_nodes]
    assert len(formulas) > 1 and not re.search(r"\d{7}", " ".join(formulas))
