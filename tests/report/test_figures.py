"""Every figure is held to the network itself."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from core.report import captions, figures
from core.report.explanation import explain
from core.report.figures.style import scale_of
from core.report.figures.thinning import spread_points
from core.report.figures.tree_window import NODE_WIDTH
from core.report.view import opening_view
from tests.report.samples import field_study, points, raster, trace, unpacked, zoo


def shown_of(agent, study=None, **changes):
    study = study or zoo()
    return explain(study, replace(opening_view(study, agent), **changes))


def both(coords):
    return coords


@pytest.mark.parametrize(
    ("agent", "changes", "inputs_of"),
    [
        ("plain", {}, both),
        ("tanh", {}, both),
        ("wide", {}, both),
        ("outputs", {"output": 1}, both),
        ("outputs", {"output": 2, "before_limit": True}, both),
        ("plain", {"axes": ("obs_1", "obs_0")}, lambda c: c[:, ::-1]),
        ("tanh", {"axes": ("mean", "difference")}, lambda c: c @ [[1, 1], [0.5, -0.5]]),
        (
            "three",
            {"axes": ("V3", "V1"), "held": (("V2", 0.9),)},
            lambda c: c @ [[0, 0, 1], [1, 0, 0]] + [0, 0.9, 0],
        ),
        ("three", {"box": ((0.9, 0.9), (0.8, 1.2), (0.8, 1.2))}, lambda c: np.insert(c, 0, 0.9, 1)),
    ],
)
def test_map_and_surface_show_the_networks_output(agent, changes, inputs_of):
    shown = shown_of(agent, **changes)
    mesh = points(figures.surface(shown), "action")
    coords, values = raster(figures.region_map(shown))
    in_box = (np.abs(inputs_of(coords) - 1) < 0.2 - 1e-9).all(axis=1)
    assert np.isfinite(values[in_box]).all()
    assert np.isnan(values[(np.abs(inputs_of(coords) - 1) > 0.2 + 1e-9).any(axis=1)]).all()
    for where, drawn in ((coords[in_box][::7], values[in_box][::7]), (mesh[:, :2], mesh[:, 2])):
        expected = shown.actor.predict(inputs_of(where))[:, shown.view.output]
        assert drawn == pytest.approx(expected, abs=1e-5)


def test_the_surfaces_triangles_cover_the_box_once():
    mesh = trace(figure := figures.surface(shown_of("plain")), "action")
    first, second, third = (points(figure, "action")[unpacked(mesh[key]), :2] for key in "ijk")
    areas = np.abs(np.linalg.det(np.stack([second - first, third - first], axis=1))) / 2
    assert areas.sum() == pytest.approx(0.4**2, rel=0.01)


@pytest.mark.parametrize("agent", ["one", "tanh", "four"])
def test_the_curve_moves_all_voltages_together(agent):
    shown = shown_of(agent)
    x, y = points(figures.response(shown) or figures.region_map(shown), "action").T
    assert (x.min(), x.max()) == pytest.approx((0.8, 1.2))
    together = np.repeat(x[:, None], shown.actor.input_count, axis=1)
    assert y == pytest.approx(shown.actor.predict(together)[:, 0], abs=1e-4)


def test_the_curve_breaks_where_a_condition_leaves_a_hole():
    shown = shown_of("one", conditions=("V1 < 0.9 or V1 > 1.1",))
    x, y = points(figures.region_map(shown), "action").T
    assert np.isnan(y[(x > 0.901) & (x < 1.099)]).all()
    assert np.isfinite(y[x < 0.899]).all()


def test_a_partial_tree_is_drawn_from_exact_slices():
    shown = explain(zoo(), opening_view(zoo(), "plain"), max_leaves=6)
    coords, values = raster(figures.region_map(shown))
    assert (shown.tree.leaf_of(coords) == -2).any()
    assert values == pytest.approx(shown.actor.predict(coords)[:, 0], abs=1e-5)
    assert "open" in {each.kind for each in figures.tree_window(shown)}


def test_a_slice_too_large_to_finish_has_no_action_in_its_open_branches(monkeypatch):
    monkeypatch.setattr("core.report.sheets.leaf_budget", lambda _: 4)
    view = replace(opening_view(zoo(), "plain"), box=((0.81, 1.2), (0.8, 1.2)))
    shown = explain(zoo(), view, max_leaves=6)
    figure = figures.region_map(shown)
    coords, values = raster(figure)
    unbuilt = shown.sheet.tree.leaf_of(coords) == -2
    assert unbuilt.any()
    assert (np.isnan(values) == unbuilt).all()
    assert (np.isfinite(raster(figure, "open: not built")[1]) == unbuilt).all()
    for drawn in (figures.surface(shown), figures.response(shown)):
        assert len(points(drawn, "open: not built"))


def test_colours_follow_the_sign_over_the_actuators_range():
    injecting, absorbing = scale_of(shown_of("outputs")), scale_of(shown_of("tanh"))
    assert (absorbing.low, absorbing.high) == (-1.25, 1.75)
    assert injecting.colour(-0.3) == absorbing.colour(1.75)
    assert injecting.colour(0) == absorbing.colour(0)
    narrow = scale_of(shown_of("tanh", box=((1, 1.0001),) * 2))
    assert (narrow.low, narrow.high) == (absorbing.low, absorbing.high)


@pytest.mark.parametrize("spread", range(4))
def test_the_tree_window_is_small_has_no_overlaps_and_reaches_the_selection(spread):
    shown = shown_of("wide", point=(1.0, 1.0), spread=spread)
    window = figures.tree_window(shown)
    assert len(window) < 500
    assert [each.node for each in window if each.selected] == [shown.tree.node_of([1, 1])[0]]
    assert all(b.x - a.x >= NODE_WIDTH for a, b in pairwise(window) if a.y == b.y)
    ends = [each.node for each in window if each.kind != "test"]
    assert sum(len(shown.tree.leaves_under(node)) for node in ends) == shown.tree.leaf_count


def test_a_long_log_keeps_its_one_step_dip_and_stays_small():
    shown = shown_of("controller", field_study(rows=120_000, buses=50), step=7)
    figure = figures.time_series(shown)
    for name in ("V1", "Lowest of 50 buses"):
        line = trace(figure, name)
        lowest = np.nanargmin(unpacked(line["y"]))
        assert unpacked(line["y"])[lowest] == pytest.approx(0.85)
        assert unpacked(line["customdata"])[lowest] == 40_000
    dots = [points(figures.region_map(shown), name) for name in ("logged", "logged in selection")]
    assert np.vstack(dots)[:, 0].min() == pytest.approx(0.85)
    assert len(json.dumps(figure)) < 500_000


def test_missing_values_and_missing_rows_both_break_the_line():
    study = field_study()
    steps = study.log.steps.copy()
    steps.loc[100:, "time"] += np.timedelta64(3, "h")
    shown = shown_of("controller", replace(study, log=replace(study.log, steps=steps)))
    values = unpacked(trace(figures.time_series(shown), "V1")["y"])
    assert list(np.flatnonzero(np.isnan(values))) == [100, *range(301, 321)]


def test_thinning_keeps_a_lone_point_that_is_no_extreme():
    angles = np.linspace(0, 2 * np.pi, 50_000)
    circle = np.insert(np.column_stack([np.cos(angles), np.sin(angles)]), 123, 0, axis=0)
    kept = spread_points(circle, 300)
    assert 123 in kept
    assert len(kept) <= 304


def test_a_point_selected_in_a_corner_has_its_ring_within_the_axes():
    shown = shown_of("plain", box=((0.8, 1.2), (0.9, 1.1)), point=(1.2, 0.9))
    ((across, up),) = points(figures.region_map(shown), "selected point").astype(float)
    assert 1.2 - 1e-6 < across <= 1.2 and 0.9 <= up < 0.9 + 1e-6


def test_bounds_that_are_assumed_are_said_to_be():
    assert "assumes voltages" in captions.coverage(shown_of("plain"))
    assert not captions.coverage(shown_of("plain", box=((0.9, 1.0), (0.9, 1.0))))
