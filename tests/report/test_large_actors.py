"""Readable rules, and actors whose tree cannot be completed, against the network itself."""

import re
from dataclasses import replace

import numpy as np
import pytest

from core.formula.logic import holds
from core.formula.parse import parse
from core.report import captions, figures, following, wording
from core.report.document import html_report
from core.report.explanation import explain
from core.report.figures.tree_window import path_of
from core.report.rule_list import rule_list
from core.report.view import opening_view
from core.study.model import Study
from core.study.opening import open_files
from core.tree.model import OPEN, SPLIT
from tests.nets import random_actor
from tests.report.samples import field_study, large_study, on_grid, points, raster, zoo
from tests.report.test_edits import after
from tests.report.wording.test_cards import printed_action

LARGE = large_study()


def samples(shown, count=2000):
    return np.random.default_rng(0).uniform(*shown.tree.domain.box.T, (count, len(shown.view.box)))


@pytest.mark.parametrize("agent", ["one", "tanh", "three"])
def test_rules_as_printed_stay_within_the_stated_error(agent):
    shown = explain(zoo(), after(zoo(), opening_view(zoo(), agent), "detail", value=4))
    stated = float(re.search(r"within ([\d.]+) Mvar", wording.small_print(shown.tree, 0))[1])
    assert shown.tree.leaf_count < shown.exact.leaf_count
    x = samples(shown)
    actions, covered = shown.actor.predict(x), np.zeros(len(x))
    for node in shown.tree.leaf_nodes:
        card = wording.card(shown.tree, node)
        text = " and ".join(card.conditions) or "0 <= 1"
        inside = holds(parse(text, shown.actor.signature), np.hstack([x, actions]))
        errors = printed_action(card, shown.actor, x[inside]) - actions[inside, 0]
        assert (np.abs(errors) <= stated).all()
        covered += inside
    assert (covered == 1).all()


def test_simplified_rules_are_never_called_exact_and_show_their_largest_error():
    study = field_study()
    view = after(study, after(study, opening_view(study), "within", value="0,2"), "peak")
    shown = explain(study, view)
    error = abs(shown.tree.predict(view.point) - shown.actor.predict(view.point))
    assert error == pytest.approx(shown.tree.error_bound, abs=1e-6)
    assert points(figures.region_map(shown), "largest error")[0] == pytest.approx(view.point)
    assert captions.headline(shown).startswith(wording.summary(shown.exact))
    assert "Approximate" in captions.headline(shown)
    assert following.selected_card(shown, shown.node).title.endswith("(approximate)")
    report = html_report(shown).partition("<script>")[0]
    assert "Approximate, within" in report
    assert "Exact" not in report
    seen = shown.record.observations[shown.record.seen]
    assert shown.step_actions[shown.record.seen] == pytest.approx(shown.actor.predict(seen)[:, 0])


def test_a_share_is_typed_as_a_percentage_and_a_partial_tree_is_not_simplified():
    shown = explain(zoo(), after(zoo(), opening_view(zoo(), "argmax"), "within", value="5 %"))
    x = samples(shown)
    assert 0 < (shown.tree.predict(x) != shown.actor.predict(x)).mean() < 0.06
    assert "% of the domain" in wording.small_print(shown.tree, 0)
    partial = explain(LARGE, replace(opening_view(LARGE), within=0.1))
    assert partial.tree.approximation is None
    assert "partial" in partial.refusal


def test_the_rule_table_sorts_both_ways_and_keeps_the_selected_rule():
    study = field_study()
    shown = explain(study, replace(opening_view(study), sort="log"))
    visits = [(shown.step_nodes == row.node).sum() for row in rule_list(shown)]
    assert visits == sorted(visits, reverse=True)
    assert visits[0] == np.bincount(shown.step_nodes[shown.step_nodes >= 0]).max()
    shown = explain(zoo(), replace(opening_view(zoo(), "three"), sort="-share", point=(1, 1, 1)))
    nodes = [row.node for row in rule_list(shown)]
    assert (np.diff(shown.survey.shares[nodes]) >= 0).all()
    assert shown.node in nodes


@pytest.mark.parametrize("study", [LARGE, large_study((5, 64, 64, 64, 1))])
def test_clicked_branches_stay_open_with_sound_bounds(study):
    view = opening_view(study)
    tree = explain(study, view).tree
    first, last = (path_of(tree, node) for node in np.flatnonzero(tree.kinds == OPEN)[[0, -1]])
    for path in (last, first, first + "n" * 40):
        view = after(study, view, "node", path=path)
        shown = explain(study, view)
        assert shown.tree.kinds[shown.node] == SPLIT
        assert shown.tree.node_count > tree.node_count
        tree = shown.tree
    assert len(view.opened) == 2
    x = samples(shown)
    nodes, actions = tree.node_of(x), shown.actor.predict(x)
    assert (shown.survey.low[nodes] - 1e-9 <= actions).all()
    assert (actions <= shown.survey.high[nodes] + 1e-9).all()
    assert after(study, view, "close").opened == ()


@pytest.mark.parametrize("axis", ["V9", "mean", "pc1"])
@pytest.mark.parametrize("conditions", [(), ("V1 - V2 < 0.01", "Q1 > 0 or V3 > 0.9")])
def test_slices_through_a_time_step_are_the_network(axis, conditions):
    view = replace(opening_view(LARGE), conditions=conditions, step=31)
    shown = explain(LARGE, after(LARGE, view, "axis", index=0, value=axis))
    assert not shown.tree.complete
    assert shown.slice.axes[0].name == axis
    assert shown.slice.holds(shown.record.observations[31])
    coords, values = raster(figures.region_map(shown))
    x = shown.slice.points(coords)
    actions = shown.actor.predict(x)
    inside = ((x >= 0.8) & (x <= 1.2)).all(axis=1)
    for text in conditions:
        inside &= holds(parse(text, shown.actor.signature), np.hstack([x, actions]))
    assert (np.isfinite(values) == inside).mean() > 0.995
    assert values[inside & np.isfinite(values)] == pytest.approx(
        actions[inside & np.isfinite(values), 0], abs=1e-5
    )
    line = points(figures.response(shown), "action")
    mean, curve = line[np.isfinite(line[:, 1])].T
    assert np.ptp(mean) > 0.25
    together = shown.point + (mean - shown.point.mean())[:, None]
    assert curve == pytest.approx(shown.actor.predict(together)[:, 0], abs=1e-4)


def test_the_first_component_follows_the_log():
    shown = explain(LARGE, replace(opening_view(LARGE), axes=("pc1", "pc2")))
    seen = shown.record.observations
    flattened = shown.slice.points(shown.slice.coords(seen))
    singular = np.linalg.svd(seen - seen.mean(axis=0), compute_uv=False)
    assert np.square(flattened - seen).sum() == pytest.approx(np.square(singular[2:]).sum())


def test_the_log_is_followed_into_open_branches():
    _, visits = following.visits(explain(LARGE, opening_view(LARGE)))
    hours = [float(each.time.removesuffix(" h")) for each in visits]
    assert hours == sorted(hours, reverse=True)
    shown = explain(LARGE, after(LARGE, opening_view(LARGE), "step", row=visits[0].row))
    card = following.selected_card(shown, shown.node)
    assert dict(card.facts)["In the log"] == visits[0].time
    assert shown.lit_steps.sum() / 4 == hours[0] > 1
    assert following.visits(shown)[1][0].selected

    def slopes(x):
        return (shown.actor.predict(x + 1e-9 * np.eye(14)) - shown.actor.predict(x))[:, 0] / 1e-9

    for seen in shown.record.observations[shown.lit_steps]:
        assert slopes(seen) == pytest.approx(slopes(shown.point), abs=1e-4)
    together = float(dict(card.facts)["Slope, voltages together"].split()[0].replace("−", "-"))
    assert together == pytest.approx(slopes(shown.point).sum(), rel=2e-3)
    by_point = explain(LARGE, shown.view.selecting(point=tuple(shown.point)))
    assert (by_point.lit_steps == shown.lit_steps).all()


@pytest.mark.parametrize("tabs", [(), (("weights", "domain"),)])
def test_an_input_that_is_amplified_matters_most_and_one_that_is_ignored_least(tabs):
    actor = LARGE.actors["large"]
    first = actor.layers[0]
    weight = first.weight * np.r_[1, 1, 0, 1, 1, 1, 30, [1] * 7]
    first = replace(first, weight=weight, bias=first.bias + (first.weight - weight).sum(axis=1))
    study = replace(LARGE, actors={"large": replace(actor, layers=(first, *actor.layers[1:]))})
    note, found = following.influences(explain(study, replace(opening_view(study), tabs=tabs)))
    assert (found[0].name, found[-1].name, found[-1].strength) == ("V7", "V3", 0)
    assert ("estimated" in note) == bool(tabs)


@pytest.mark.parametrize("widths", [(4, 14, 14, 1), (6, 8, 8, 1), (14, 6, 6, 1)])
def test_small_actors_with_many_inputs_come_out_complete(widths):
    study = Study("", {"actor": on_grid(random_actor(widths))})
    assert explain(study, opening_view(study)).tree.complete


@pytest.mark.parametrize("name", ["v4_32x32", "v6_16x16", "v14_8x8"])
def test_specimens_come_out_complete(specimens, name):
    study = open_files([specimens / "nets" / f"{name}.onnx"])
    assert explain(study, opening_view(study)).tree.complete


def test_mountain_car_is_not_said_to_depend_mostly_on_its_position(specimens):
    study = open_files([specimens / "public/sb3_zoo/ddpg_MountainCarContinuous.zip"])
    assert "It also depends on obs_0." in captions.headline(explain(study, opening_view(study)))
