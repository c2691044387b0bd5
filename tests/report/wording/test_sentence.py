from dataclasses import replace

import numpy as np
import pytest

from core.actor.network import Actor, Layer, Squash
from core.actor.signature import Input, Meaning
from core.report import wording
from core.report.wording import landscape
from core.tree.build import build_tree
from tests.nets import random_actor
from tests.report.wording.actors import BOX, LAST, SETPOINT, STEP, V4, V5, curve, named
from tests.report.wording.claims import Audit

DROOP = [(0.97, 1.5), (1.03, -1.5)]
VOLT_VAR = [(0.92, 1.5), (0.98, 0), (1.02, 0), (1.08, -1.5)]


def said(actor, box=BOX, output=0, **options):
    tree = build_tree(actor, box, **options)
    summary = wording.summary(tree, output)
    Audit(actor, tree, output).check(summary)
    return summary


def test_a_volt_var_curve_is_described_by_its_corners():
    assert said(named(curve(VOLT_VAR))) == (
        "The actor injects wherever the mean voltage is below 0.980 p.u. and absorbs above 1.020 "
        "p.u. Dead band: zero where the mean voltage is between 0.980 and 1.020 p.u. Saturated at "
        "+1.5 Mvar below 0.920 p.u., and at −1.5 Mvar above 1.080 p.u."
    )


def test_an_actor_that_counts_absorption_is_never_given_a_bare_sign():
    rising = curve([(0.97, -1.5), (1.03, 1.5)])
    actor = named(rising, meaning=replace(STEP, sign="absorbs"))
    assert (
        "Saturated, it raises Q by 1.5 Mvar below 0.970 p.u., and it lowers Q by 1.5 Mvar above"
        in wording.summary(build_tree(actor, BOX))
    )
    card = wording.card(build_tree(actor, [(0.99, 1.02)] * 2), 0)
    assert card.formula.startswith("−ΔQ = 25·(V4 − 1)")
    assert dict(card.facts)["Action"] == "ΔQ −1 to 0.5 Mvar"
    assert dict(card.facts)["Slope of −ΔQ, voltages together"] == "50 Mvar/p.u."


def test_nothing_injects_or_absorbs_until_the_meaning_is_stated():
    summary = said(curve(DROOP))
    assert "positive output wherever the mean input is below 1.000" in summary
    assert not any(word in summary for word in ("inject", "absorb", "Mvar", "p.u.", "voltage"))
    assert "inject" not in said(named(curve(DROOP), meaning=Meaning("Mvar", "injects")))


def test_steps_raise_and_lower_and_say_nothing_about_injecting():
    summary = said(named(curve(DROOP), meaning=STEP))
    assert "raises Q wherever the mean voltage is below 1.000 p.u. and lowers Q above" in summary
    assert "No dead band." in summary
    assert "inject" not in summary
    assert "absorb" not in summary


def test_the_other_sign_convention_flips_the_words_and_shows_the_wrong_way():
    summary = said(named(curve(DROOP), meaning=replace(SETPOINT, sign="absorbs")))
    assert "absorbs wherever the mean voltage is below 1.000 p.u. and injects above" in summary
    assert "opposite of voltage support" in summary
    assert "opposite" not in said(named(curve(DROOP)))


def test_a_tilted_crossing_is_a_range_and_the_diagonal_is_named_as_such():
    summary = said(named(curve([(0.9703, 1.5), (1.0303, -1.5)], weights=(0.6, 0.4))))
    assert "below 0.983 p.u. and absorbs above 1.017 p.u." in summary
    assert "With both voltages equal, it crosses zero at 1.000 p.u." in summary


def test_an_actor_that_reads_one_bus_gets_thresholds_on_that_bus():
    assert "wherever V5 (Office) is below 1.000" in said(named(curve(DROOP, weights=(0, 1))))


def test_a_narrow_wrong_way_spike_is_not_talked_over():
    spike = [*DROOP, (1.06, -1.5), (1.0600001, 1), (1.0600002, -1.5)]
    assert "absorbs above 1.061 p.u." in said(named(curve(spike)))


def test_a_turning_actor_is_called_not_monotone():
    assert "Not monotone" in said(named(curve([*DROOP, (1.05, -1.5), (1.1, -0.5)])))


def test_one_sign_at_both_ends_is_said_so():
    summary = said(named(curve([(0.95, 1), (1.0, -1), (1.05, 1)])))
    assert "injects wherever the mean voltage is below 0.975 p.u. and above 1.025 p.u." in summary


def test_a_hole_in_the_domain_is_neither_a_dead_band_nor_covered_by_a_threshold():
    summary = said(named(curve(DROOP)), where=["abs(V4 + V5 - 2) >= 0.08"])
    assert (
        "injects wherever the mean voltage is below 0.960 p.u. and absorbs above 1.040" in summary
    )
    assert "No dead band. Saturated at +1.5 Mvar below 0.960 p.u." in summary


def test_a_learned_plateau_is_told_from_a_dead_band_and_from_none():
    plateau = [(0.92, 1.5), (0.98, 0.004), (1.02, -0.004), (1.08, -1.5)]
    assert "No exact dead band, but within ±0.03 Mvar" in said(named(curve(plateau)))


@pytest.mark.parametrize(
    ("ends", "phrase"),
    [
        ((-2, -3), "absorbs 1.5 Mvar everywhere in this domain: it is saturated at its limit."),
        ((0.3, 0.3), "injects 0.3 Mvar everywhere in this domain: it is constant, not saturated."),
        ((0.3, 0.35), "practically constant (it varies by under 2 % of its range), not saturated"),
        (
            (-1.48, -1.6),
            "practically constant (it varies by under 2 % of its range), and saturated",
        ),
        ((0.3, 0.37), "injects 0.3 to 0.37 Mvar in this domain. It never saturates. In every rule"),
        ((0, 0), "outputs 0 Mvar everywhere"),
    ],
)
def test_constant_saturated_and_practically_constant_differ(ends, phrase):
    assert phrase in said(named(curve([(0.9, ends[0]), (1.1, ends[1])])))


def test_a_tanh_is_saturated_only_within_a_stated_closeness():
    tanh = Squash("tanh", (1.5,), (0.0,))
    actor = named(curve([(0.9, 6), (1.1, -6)], limit=np.inf, squash=tanh))
    assert "Saturated (within 0.015 Mvar) at +1.5 Mvar below 0.955 p.u." in said(actor)
    assert "saturated, within 0.015 Mvar of its limit" in said(actor, [(1.08, 1.1)] * 2)
    assert "It never saturates." in said(actor, [(0.98, 1.02)] * 2)


def test_a_dominant_last_setpoint_is_named():
    actor = named(Actor.of(Layer.of([[2, 2, -3]], -4, -1.5, 1.5)))
    summary = said(actor, [*BOX, LAST.range])
    assert "injects wherever q (Last setpoint) is below −0.14 Mvar" in summary
    assert "It depends mostly on that input." in summary
    assert "It also depends on q (Last setpoint)." in said(actor, [*BOX, (-0.01, 0.01)])


def test_inputs_that_are_not_voltages_are_never_averaged():
    inputs = [Input("position", kind="other"), Input("speed", kind="other", unit="m/s")]
    actor = named(Actor.of(Layer.of([[0.1, 30]], 0, -1, 1)), inputs, Meaning())
    summary = said(actor, [(-1.2, 0.6), (-0.07, 0.07)])
    assert "negative output wherever speed is below −0.002 m/s" in summary
    assert "mean" not in summary


def test_a_setpoint_beyond_the_device_is_pointed_out():
    tree = build_tree(named(curve(DROOP), meaning=replace(SETPOINT, device_limit=(-1, 1))), BOX)
    assert "more than the device limit of −1 to 1 Mvar" in wording.summary(tree)


def test_a_partial_tree_says_so_and_gives_only_bounds():
    summary = said(named(random_actor([2, 32, 32, 1])), max_leaves=20)
    assert summary.startswith("Partial tree")
    assert "dead band" not in summary


def test_a_single_point_and_a_line_are_described():
    actor = named(curve(DROOP))
    assert "injects 0.5 Mvar everywhere" in said(actor, [(0.99, 0.99)] * 2)
    assert "below 1.000 p.u." in said(actor, [(0.9, 1.1), (1.0, 1.0)])
    assert "below 1.000 p.u." in wording.summary(build_tree(actor, BOX, ["V4 == V5"]))


def test_coarser_bounds_on_many_crossings_stay_true(monkeypatch):
    monkeypatch.setattr(landscape, "MOST_CROSSINGS", 0)
    assert "below" in said(regulating(3, 2, "clip"))


def regulating(seed, inputs, output):
    """A random network with a droop added, so that it has thresholds to get wrong."""
    first, last = random_actor([inputs, 8, 1], seed).layers
    voltages = np.arange(inputs) < 2
    weight = np.vstack([first.weight * np.where(voltages, 1, 0.05), voltages / voltages.sum()])
    bias = np.append(first.bias + first.weight[:, ~voltages].sum(axis=1), 0)
    gain = np.random.default_rng(seed).choice([-30, -8, 15])
    limits = (-1, 1) if output == "clip" else ()
    head = Layer.of([[*last.weight[0], gain]], last.bias - gain, *limits)
    squash = Squash("tanh", (1.5,), (0.25,)) if output == "tanh" else None
    meaning = [SETPOINT, STEP, Meaning(), replace(SETPOINT, sign="absorbs")][seed % 4]
    return named(Actor.of(Layer.of(weight, bias, 0.0), head, squash=squash), meaning=meaning)


@pytest.mark.parametrize("output", ["plain", "clip", "tanh"])
@pytest.mark.parametrize("inputs", [1, 2, 3])
def test_every_claim_holds_on_regulating_networks(inputs, output):
    box = [(0.8, 1.2), (0.85, 1.15), LAST.range][:inputs]
    summaries = [said(regulating(seed, inputs, output), box) for seed in range(8)]
    assert sum("below" in each for each in summaries) >= 4


@pytest.mark.parametrize("output", ["plain", "clip", "tanh", "argmax"])
@pytest.mark.parametrize("inputs", [1, 2, 4, 5, 8])
def test_every_claim_holds_on_random_networks(inputs, output):
    signals = [V4, V5, *(Input(f"V{i}", kind="voltage") for i in range(6, 12))][:inputs]
    for seed in range(6 if inputs < 4 else 2):
        actor = named(random_actor([inputs, 4, 3, 3], seed, output), signals)
        said(actor, [(0.8, 1.2)] * inputs, output=0 if output == "argmax" else seed % 3)


@pytest.mark.parametrize(
    "condition", ["abs(V4 - V5) <= 0.01", "abs(V4 - 1) >= 0.03", "Q0 <= -0.2", "abs(Q0) >= 0.2"]
)
def test_every_claim_holds_under_conditions(condition):
    for seed in range(4):
        said(regulating(seed, 2, "clip"), [(0.8, 1.2)] * 2, where=[condition])


@pytest.mark.parametrize(
    "claim",
    [
        "The actor injects wherever the mean voltage is below 1.002 p.u.",
        "Saturated at +1.5 Mvar wherever the mean voltage is below 0.972 p.u.",
        "It never saturates.",
        "It is a fine actor.",
    ],
)
def test_the_audit_catches_a_false_claim(claim):
    actor = named(curve(DROOP))
    with pytest.raises(AssertionError):
        Audit(actor, build_tree(actor, BOX)).check(claim)
