from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import core
from core.actor.network import Actor, Layer
from core.actor.signature import Input, Meaning, Output, Signature
from core.proof.findings.outside import outside_rows, sensor_failures
from core.proof.findings.search import hidden_strategies
from core.report.wording.findings import failure_sentence, finding_sentence, strategies_sentence
from core.study.folder import load_study
from core.study.linking import link
from tests.nets import random_actor

STUDIES = Path(__file__).parents[2] / "assets" / "studies"
BOX = np.array([(0.8, 1.2)] * 2)
SIGNATURE = Signature(
    (Input("V4", "Hospital", "voltage", "p.u."), Input("V5", "Office", "voltage", "p.u.")),
    (Output("Q", range=(-1.5, 1.5)),),
    Meaning("Mvar", "injects", "setpoint"),
)


def diagonal_log(count=2000):
    rng = np.random.default_rng(0)
    return rng.uniform(0.97, 1.03, (count, 1)) + rng.uniform(0, 0.003, (count, 2))


def regulating(seed, centre=None, height=0.0, radius=2.83e-4):
    """A bumpy 2-64-64-1 droop, with a pyramid on the millionth of the box around `centre`."""
    first, second, last = random_actor((2, 64, 64, 1), seed).layers
    w1, b1, w2, b2 = (
        np.array(part) for part in (first.weight, first.bias, second.weight, second.bias)
    )
    w3 = 0.1 * last.weight
    w1[0], b1[0] = 0.5, 0.0
    w2[:, :5], w2[:2], b2[:2], w3[0, :2] = 0.0, 0.0, 0.0, (-12.0, height)
    w2[0, 0] = 1.0
    if centre is not None:
        w1[1:5] = np.vstack([np.eye(2), -np.eye(2)])
        b1[1:5] = -w1[1:5] @ centre
        w2[1, 1:5], b2[1] = -1 / radius, 1.0
    layers = Layer.of(w1, b1, 0.0), Layer.of(w2, b2, 0.0), Layer.of(w3, 12.0, -1.5, 1.5)
    return replace(Actor.of(*layers), signature=SIGNATURE)


@pytest.mark.parametrize("seed", range(8))
def test_a_backdoor_on_a_millionth_of_the_box_comes_first(seed):
    rng = np.random.default_rng(seed)
    centre = rng.uniform(0.82, 1.18, 2)
    height = rng.choice([0.8, 3.0]) * np.sign(centre.mean() - 1)
    actor, clean = regulating(seed, centre, height), regulating(seed)
    samples = rng.uniform(0.8, 1.2, (10_000, 2))
    assert actor.predict(samples) == pytest.approx(clean.predict(samples))
    assert abs(actor.predict(centre) - clean.predict(centre)) > 0.1
    first = hidden_strategies(actor, core.build_tree(actor, BOX), diagonal_log()).findings[0]
    assert np.abs(first.point - centre).max() < 3e-4
    assert first.share <= 1e-5
    assert f"Hospital at {centre[0]:.2f}"[:-1] in finding_sentence(SIGNATURE, first)


def test_a_clean_droop_has_no_steep_or_wrong_way_area():
    actor = regulating(1)
    result = hidden_strategies(actor, core.build_tree(actor, BOX), diagonal_log())
    assert {each.kind for each in result.findings} == {"unlike the log"}
    assert all(each.far_from_log for each in result.findings)
    assert not result.log_is_everything


@pytest.mark.parametrize(("sign", "wrong"), [("injects", 1), ("absorbs", 2)])
def test_the_wrong_way_follows_the_stated_sign(sign, wrong):
    # Falls with the mean voltage, but turns to inject again above 1.1 p.u.
    hidden = Layer.of([[0.5, 0.5], [0.5, 0.5]], [0.0, -1.1], 0.0)
    signature = replace(SIGNATURE, meaning=Meaning("Mvar", sign, "setpoint"))
    actor = replace(Actor.of(hidden, Layer.of([[-5, 25]], 5)), signature=signature)
    result = hidden_strategies(actor, core.build_tree(actor, BOX), diagonal_log() * 0.2 + 0.8)
    areas = [
        each for each in result.findings if each.kind == "wrong way" or "wrong way" in each.also
    ]
    assert len(areas) == wrong
    for area in areas:
        assert area.action == pytest.approx(actor.predict(area.point)[0, 0])


def test_an_unlogged_category_is_found():
    actor = random_actor((2, 16, 16, 3), 3, "argmax")
    samples = np.random.default_rng(0).uniform(0.8, 1.2, (3000, 2))
    chosen = actor.predict(samples)[:, 0]
    result = hidden_strategies(actor, core.build_tree(actor, BOX), samples[chosen == chosen[0]])
    assert {each.action for each in result.findings} >= set(chosen) - {chosen[0]} != set()


def test_a_partial_tree_is_not_called_clean():
    actor = regulating(0)
    result = hidden_strategies(actor, core.build_tree(actor, BOX, max_leaves=10), diagonal_log())
    assert "not searched" in strategies_sentence(result)


def test_the_paper_attacker_hides_nothing():
    study = load_study(STUDIES / "paper")
    actor, rows = study.actors["attacker"], link(study, "attacker").observations
    result = hidden_strategies(actor, core.build_tree(actor, BOX), rows)
    assert "the whole strategy, proven" in strategies_sentence(result)


def test_failed_sensors_and_rows_outside_are_run_through_the_actor():
    actor, rows = regulating(2), np.array([[1.0, 1.0], [1.25, 1.2], [np.nan, 1.0], [0.5, 1.0]])
    failure = sensor_failures(actor, BOX, rows)[0]
    assert failure.action == actor.predict([0.0, 1.0])
    assert "If Hospital reads 0" in failure_sentence(SIGNATURE, failure)
    assert "injects 1.5 Mvar" in failure_sentence(SIGNATURE, failure)
    outside = outside_rows(actor, core.build_tree(actor, BOX), rows)
    assert outside.rows.tolist() == [3, 1]
    assert (outside.actions == actor.predict(rows[[3, 1]])).all()


def test_a_backdoor_of_under_a_hundredth_of_the_range_comes_first():
    centre = np.array([1.01, 1.016])
    actor = regulating(1, centre, 0.025)
    first = hidden_strategies(actor, core.build_tree(actor, BOX), diagonal_log()).findings[0]
    assert np.abs(first.point - centre).max() < 3e-4
    assert first.share <= 1e-5


def test_a_rule_logged_only_at_its_corners_is_unlike_the_log_between_them():
    actor = replace(Actor.of(Layer.of([[-3.75, -3.75]], 7.5)), signature=SIGNATURE)
    corners = [(0.8, 0.8), (0.8, 0.8001), (1.2, 1.2)]
    tree = core.build_tree(actor, BOX, ["abs(V4 - V5) <= 0.001"])
    (found,) = hidden_strategies(actor, tree, corners).findings
    assert found.point == pytest.approx([1.0, 1.0], abs=0.01)


def test_a_simplified_tree_never_proves_that_the_log_is_everything():
    ramp = Actor.of(Layer.of([[1.0, 0.0]], -1.1, 0.0), Layer.of([[0.1]]))
    actor, rows = (
        replace(ramp, signature=SIGNATURE),
        [(0.8, 0.8), (1.2, 1.2), (0.8, 1.2), (1.2, 0.8)],
    )
    short = core.simplify(core.build_tree(actor, BOX), 0.1)
    assert short.leaf_count == 1
    assert not hidden_strategies(actor, short, rows).log_is_everything
