from dataclasses import replace

import numpy as np
import pytest

from core.actor.network import Actor, Layer
from core.actor.signature import Input, Meaning
from core.formula.logic import holds
from core.formula.parse import parse
from core.report import wording
from core.report.wording.numbers import span
from core.tree.build import build_tree
from core.tree.model import OPEN, OUTSIDE, SPLIT
from tests.nets import random_actor
from tests.report.wording.actors import BOX, LAST, SETPOINT, STEP, curve, named

DROOP = [(0.97, 1.5), (1.03, -1.5)]


def samples(tree, count=3000):
    return np.random.default_rng(0).uniform(*tree.domain.box.T, (count, len(tree.domain.box)))


def holds_at(text, actor, points):
    return holds(parse(text, actor.signature), np.hstack([points, actor.predict(points)]))


def printed_action(card, actor, points):
    formula = card.formula.split("=")[1].replace("·", "*").replace("−", "-").replace(" Mvar", "")
    return eval(formula, dict(zip(actor.signature.names, points.T, strict=False), tanh=np.tanh))


def node_at(tree, *point):
    return int(tree.node_of(point)[0])


@pytest.mark.parametrize(
    ("weights", "bias", "text"),
    [
        ([30, 0], -29.46, "V4 > 0.982"),
        ([-6.2, -3.8], 9.82, "0.62·V4 + 0.38·V5 < 0.982"),
        ([-13, 23], -9.82, "2.3·V5 − 1.3·V4 > 0.982"),
        ([50, -50], -0.5, "V4 − V5 > 0.010"),
        ([50, -46.5], -3.55, "(V4 − 1) − 0.93·(V5 − 1) > 0.001"),
        ([5, 5, 0.12], -9.82, "0.5·V4 + 0.5·V5 + 0.012·q > 0.982"),
        ([0, 0, 2], 1, "q > −0.50"),
    ],
)
def test_a_test_reads_as_a_threshold(weights, bias, text):
    actor = named(Actor.of(Layer.of([weights], bias, 0.0)))
    tree = build_tree(actor, [*BOX, LAST.range][: len(weights)])
    flipped = text.translate(str.maketrans("<>", "><"))
    assert wording.test_text(tree, 0) in (text, flipped)


def test_close_thresholds_get_the_digits_to_differ():
    tree = build_tree(named(curve([(0.95, 1), (1.00001, 0), (1.00003, -1)], [1])), BOX[:1])
    texts = [wording.test_text(tree, node) for node in np.flatnonzero(tree.kinds == SPLIT)]
    assert sorted(text.split()[-1] for text in texts) == ["0.950", "1.00001", "1.00003"]


CASES = [
    (named(random_actor([2, 8, 8, 1], 1, "clip")), [(0.8, 1.2)] * 2),
    (named(random_actor([2, 8, 8, 1], 2, "tanh")), [(0.85, 1.0), (1.03, 1.2)]),
    (named(random_actor([2, 8, 8, 1], 3)), [(0.8, 1.2), (1.05, 1.05)]),
    (named(random_actor([3, 6, 4, 1], 4)), [*BOX, (-1.5, 1.5)]),
    (random_actor([2, 6, 4, 1], 5), [(-3, 400), (0.9, 1.1)]),
]


@pytest.mark.parametrize(("actor", "box"), CASES)
def test_printed_tests_split_the_domain_as_the_tree_does(actor, box):
    tree = build_tree(actor, box)
    points = samples(tree)
    for node in np.flatnonzero(tree.kinds == SPLIT):
        row, text = tree.tests[tree.slots[node]], wording.test_text(tree, node)
        agree = holds_at(text, actor, points) == (points @ row[:-1] + row[-1] > 0)
        assert agree.mean() > 0.975, text
        assert len(text) <= 46


@pytest.mark.parametrize(("actor", "box"), CASES)
def test_a_card_gives_the_networks_action_where_its_conditions_hold(actor, box):
    tree = build_tree(actor, box)
    points = samples(tree)
    nodes, misplaced = tree.node_of(points), np.zeros(len(points), dtype=bool)
    for node in np.unique(nodes):
        card, own = wording.card(tree, node), points[nodes == node]
        misplaced |= holds_at(" and ".join(card.conditions), actor, points) != (nodes == node)
        printed = printed_action(card, actor, own)
        assert printed == pytest.approx(actor.predict(own)[:, 0], rel=1e-3, abs=1e-3)
    assert misplaced.mean() < 0.01


def test_the_card_of_a_droop():
    tree = build_tree(named(curve(DROOP)), BOX)
    card = wording.card(tree, node_at(tree, 1, 1), hours=12.25)
    assert sorted(each[-6:] for each in card.conditions) == ["0.9700", "1.0300"]
    assert card.formula == "Q = −25·(V4 − 1) − 25·(V5 − 1)"
    assert dict(card.facts) == {
        "Action": "−1.5 to 1.5 Mvar",
        "Slope, voltages together": "−50 Mvar/p.u.",
        "Slope, Hospital": "−25 Mvar/p.u.",
        "Slope, Office": "−25 Mvar/p.u.",
        "In the log": "12.25 h",
        "Share of the domain": "51 %",
    }
    saturated = wording.card(tree, node_at(tree, 1.1, 1.1))
    assert saturated.formula == "Q = −1.5 Mvar"
    assert dict(saturated.facts)["Action"] == "absorbs 1.5 Mvar, saturated"


def test_a_steep_sliver_gets_the_digits_that_its_card_needs():
    actor = named(curve([(1.0612345, -1.5), (1.0612356, 1.4)], [1]))
    tree, inside = build_tree(actor, BOX[:1]), np.array([[1.061235]])
    card = wording.card(tree, node_at(tree, *inside[0]))
    around = inside + np.array([[-1e-6], [0], [1e-6]])
    assert holds_at(" and ".join(card.conditions), actor, around).tolist() == [False, True, False]
    assert printed_action(card, actor, inside) == pytest.approx(actor.predict(inside)[0], abs=1e-3)


def test_a_tanh_leaf_gives_the_range_of_its_slope():
    actor = named(random_actor([1, 6, 1], 0, "tanh"))
    tree = build_tree(actor, [(0.8, 1.2)])
    points = samples(tree)
    slopes = (actor.predict(points + 1e-8) - actor.predict(points))[:, 0] / 1e-8
    for node in np.unique(tree.node_of(points)):
        text = dict(wording.card(tree, node).facts)["Slope, Hospital"].replace("−", "-").split()
        own = slopes[tree.node_of(points) == node]
        assert float(text[0]) <= own.min() <= own.max() <= float(text[2])


@pytest.mark.parametrize(
    ("meaning", "text", "title"),
    [
        (SETPOINT, "absorbs 1.5 Mvar", "Q (Mvar)"),
        (STEP, "lowers Q by 1.5 Mvar", "ΔQ (Mvar)"),
        (replace(SETPOINT, sign="absorbs"), "injects 1.5 Mvar", "−Q (Mvar, + absorbs)"),
        (replace(STEP, sign="absorbs"), "raises Q by 1.5 Mvar", "−ΔQ (Mvar, + lowers Q)"),
        (Meaning(), "−1.5", "Output"),
    ],
)
def test_words_follow_the_stated_meaning(meaning, text, title):
    tree = build_tree(named(curve(DROOP), meaning=meaning), BOX)
    assert wording.action_text(tree, node_at(tree, 1.1, 1.1)) == text
    assert wording.action_title(tree.signature, 0) == title


def test_open_and_excluded_branches_claim_no_action():
    actor = named(random_actor([2, 16, 16, 1]))
    partial = build_tree(actor, BOX, max_leaves=8)
    card = wording.card(partial, int(np.argmax(partial.kinds == OPEN)))
    assert (card.title, card.formula) == ("Open branch", "open, not built yet")
    assert "Action, outer bounds" in dict(wording.card(partial, 0).facts)
    assert wording.small_print(partial, 2.0).startswith("Partial")
    holed = build_tree(actor, BOX, ["abs(V4 - 1) >= 0.05"])
    assert "no action" in wording.card(holed, int(np.argmax(holed.kinds == OUTSIDE))).formula


def test_argmax_leaves_are_named_by_category():
    actor = random_actor([2, 8, 3], 1, "argmax")
    tree = build_tree(actor, BOX)
    for point in samples(tree, 20):
        expected = f"action {actor.predict(point)[0, 0]:.0f}"
        assert wording.card(tree, node_at(tree, *point)).formula == expected


def test_small_print_copes_with_astronomic_compression():
    tree = build_tree(named(curve(DROOP)), BOX)
    huge = replace(tree, origin=replace(tree.origin, kinks=20_000), tolerance=2e-6)
    assert wording.small_print(huge, 0.00042) == (
        "Exact (rounding error up to 2.2e−06 Mvar) · 3 rules · depth 2 · "
        "5 nodes instead of 8.0 × 10⁶⁰²⁰ uncompressed · built in 0.42 ms"
    )


def test_numbers_read_well_and_ranges_round_outward():
    values = [(0.95, "p.u."), (1.00042, "p.u."), (-0.0, ""), (-1.5, "Mvar"), (12345.6, "kvar")]
    texts = ["0.950 p.u.", "1.0004 p.u.", "0", "−1.5 Mvar", "12346 kvar"]
    assert [wording.number(*each) for each in values] == texts
    assert span(-0.12341, 0.56781) == "−0.124 to 0.568"
    assert span(1.49991, 1.49994) == "1.49991 to 1.49994"
    assert [wording.percent(each) for each in (1e-6, 0.9999, 1)] == [
        "0.0001 %",
        "over 99 %",
        "100 %",
    ]
    assert wording.input_title(Input("V4", "Hospital", "voltage")) == "Hospital, V4 (p.u.)"
