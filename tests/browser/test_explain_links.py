"""One selection, shown everywhere, whichever panel it was made in."""

import re

import numpy as np
import pandas as pd
import pytest

import core
from core.report.figures.tree_window import node_at, path_of
from dashboard.catalog import Catalog
from tests.browser.explain_driver import centre
from tests.report.samples import inside_polygon

DUEL = Catalog().study("duel")
SEEN = DUEL.log.observations("defender").to_numpy()
TIMES = DUEL.log.steps["time"]
_EYE = "plot => plot._fullLayout.scene._scene.getCamera().eye"


@pytest.fixture
def duel(explain):
    explain.visit("study=duel")
    return explain


def assert_selected(explain, point):
    """The leaf of `point` is lit in the tree, the map, the surface and the card."""
    tree = core.build_tree(explain.actor, explain.view.box)
    node = int(tree.node_of(point)[0])
    path = path_of(tree, node)
    assert list(explain.nodes(".chosen")) == [path]
    assert set(explain.nodes("node.lit")) == {path[:end] for end in range(len(path) + 1)}
    assert f"Rule {tree.slots[node]}\n" in explain.text("card")
    assert inside_polygon(point, explain.points("map", "selection"))
    lit = explain.points("surface", "selection")
    assert (tree.node_of(lit[:, :2]) == node).all()
    assert lit[:, 2] == pytest.approx(explain.actor.predict(lit[:, :2])[:, 0], abs=1e-5)
    return tree, node


def shaded_rows(explain):
    shapes = explain.figure("series")["layout"]["shapes"]
    path = "".join(each["path"] for each in shapes if each.get("name") == "selection")
    strips = re.findall(r"M([^,]+),0H([^V]+)V", path.replace("_", " "))
    return {row for ends in strips for row in TIMES.index[TIMES.between(*map(pd.Timestamp, ends))]}


def test_tree_map_surface_curve_and_log_select_each_other(duel):
    first, last = duel.view.window
    rows = np.arange(first, last + 1)
    tree, _ = assert_selected(duel, SEEN[duel.view.step])
    assert "integration" in duel.text("story")

    row = first + 11
    voltage = DUEL.log.voltages["V5"][row]
    duel.click(duel.pixel("series", str(TIMES[row]), voltage))
    assert duel.view.step == row
    _, node = assert_selected(duel, SEEN[row])
    assert shaded_rows(duel) == set(rows[tree.node_of(SEEN[rows]) == node])
    hours = (tree.node_of(SEEN) == node).sum() / 4
    assert f"{hours:.4g} h" in duel.text("card")

    duel.draw_surface(True)
    spot = [0.96, 0.975]
    duel.click(duel.pixel("map", *spot))
    assert duel.view.point == pytest.approx(spot, abs=1e-3)
    assert_selected(duel, duel.view.point)

    spot = [1.0, 0.985]
    duel.click(duel.surface_pixel([*spot, duel.actor.predict(spot)[0, 0]]))
    assert_selected(duel, spot)
    selected, start = duel.view, centre(duel.page.locator("#surface"))
    duel.drag(start, (start[0] + 40, start[1] + 10), steps=1)
    duel.press("Later")
    assert duel.view.point == selected.point
    assert duel.view.window[0] > first
    plot = duel.page.locator("#surface .js-plotly-plot")
    dragged = plot.evaluate(_EYE)
    duel.page.get_by_role("application", name="Surface").press("ArrowRight")
    duel.press("Step ›")
    assert plot.evaluate(_EYE) != pytest.approx(dragged)
    assert plot.evaluate(_EYE)["z"] == pytest.approx(dragged["z"])
    duel.draw_surface(False)
    duel.press("Earlier")
    rows = np.arange(duel.view.window[0], duel.view.window[1] + 1)

    duel.click(duel.pixel("response", 1.045, -1.5))
    assert_selected(duel, [1.045, 1.045] if duel.view.step is None else SEEN[duel.view.step])
    assert "lowers Q by 1.5 Mvar" in duel.text("card")

    path, (_, pixel) = next(iter(duel.nodes(".leaf").items()))
    duel.click(pixel)
    assert assert_selected(duel, duel.view.point)[1] == node_at(tree, path)

    duel.click(duel.nodes()["n"][1])
    under = (tree.node_of(SEEN[rows]) >= 1) & (tree.node_of(SEEN[rows]) < tree.ends[1])
    assert shaded_rows(duel) == set(rows[under])
    assert f"Branch with {len(tree.leaves_under(1))} rules" in duel.text("card")


def test_a_time_range_marks_its_leaves_and_becomes_the_box(duel):
    first = duel.view.window[0] + 6
    margin = pd.Timedelta(minutes=7)
    ends = (TIMES[first] - margin, TIMES[first + 6] + margin)
    duel.answered(lambda: duel.drag(*(duel.pixel("series", str(end), 1.0) for end in ends)))
    assert duel.view.span == (first, first + 6)
    seen, tree = SEEN[first : first + 7], core.build_tree(duel.actor, duel.view.box)
    paths = {path_of(tree, node) for node in tree.node_of(seen)}
    lit = {path for path in duel.nodes() if any(each.startswith(path) for each in paths)}
    assert set(duel.nodes("node.lit")) == lit
    assert shaded_rows(duel) == set(range(first, first + 7))

    duel.press("Use as bounds")
    extent = np.column_stack([seen.min(axis=0), seen.max(axis=0)])
    assert np.array(duel.view.box) == pytest.approx(extent, abs=2e-4)
    assert float(duel.control("low", 0).input_value()) == duel.view.box[0][0]
    lows, highs = np.array(duel.view.box).T
    outside = ((lows > SEEN) | (highs < SEEN)).any(axis=1).sum()
    assert duel.text("coverage").startswith(f"{outside:,} of 2,688")

    duel.press("Zoom to it")
    assert duel.view.window[1] - duel.view.window[0] < 10
    duel.press("Whole log")
    assert duel.view.window is None


def test_a_large_tree_opens_level_by_level_and_its_map_zooms(explain):
    page = explain.page
    explain.visit("agent=wide")
    tree = core.build_tree(explain.actor, explain.view.box)
    assert not page.is_visible("#series-panel")
    path, (label, pixel) = next(iter(explain.nodes(".folded").items()))
    assert f"{len(tree.leaves_under(node_at(tree, path))):,} rules" in label
    explain.click(pixel)
    assert {path + "n", path + "y"} <= set(explain.nodes())

    corners = explain.pixel("map", 0.85, 0.85), explain.pixel("map", 0.89, 0.89)
    explain.answered(lambda: explain.drag(*corners))
    assert np.nanmin(explain.points("map", "edges")) == pytest.approx(0.85, abs=3e-3)
    explain.click(explain.pixel("map", 0.87, 0.88))
    node = int(tree.node_of(explain.view.point)[0])
    ((path, (_, (_, y))),) = explain.nodes(".chosen").items()
    assert path == path_of(tree, node)
    frame = page.locator("#tree").bounding_box()
    assert frame["y"] < y < frame["y"] + frame["height"]
