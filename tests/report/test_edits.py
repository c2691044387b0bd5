from dataclasses import replace

import numpy as np
import pytest

from core.errors import InputError
from core.report import captions
from core.report.edits import edited
from core.report.explanation import explain
from core.report.figures.tree_window import path_of
from core.report.view import opening_view, read_view
from core.tree.model import OPEN, OUTSIDE
from tests.report.samples import field_study, zoo

FIELD = field_study()


def after(study, view, do, **arguments):
    """Through the address, as in the browser."""
    return read_view(study, edited(study, view, {"do": do, **arguments}).to_query())


@pytest.mark.parametrize("agent", ["one", "plain", "three", "four", "argmax"])
def test_any_node_can_be_selected_and_is_then_on_the_map(agent):
    view = opening_view(zoo(), agent)
    tree = explain(zoo(), view).tree
    for node in range(0, tree.node_count, tree.node_count // 40 + 1):
        view = after(zoo(), view, "node", path=path_of(tree, node))
        shown = explain(zoo(), view)
        assert shown.node == node
        assert shown.lit(shown.regions.nodes).any()


def test_a_leaf_that_the_slice_shows_leaves_the_held_values_alone():
    view = after(zoo(), opening_view(zoo(), "three"), "hold", index="V3", value="1,07")
    shown = explain(zoo(), view)
    view = after(zoo(), view, "node", path=path_of(shown.tree, int(shown.regions.nodes[3])))
    assert explain(zoo(), view).slice.held_values == (("V3", 1.07),)


def test_open_branches_can_be_selected_and_excluded_ones_say_why_not():
    view = opening_view(zoo(), "partial")
    tree = explain(zoo(), view).tree
    for node in np.flatnonzero(tree.kinds == OPEN)[::10]:
        assert explain(zoo(), after(zoo(), view, "node", path=path_of(tree, node))).node == node

    view = replace(opening_view(zoo(), "plain"), conditions=("obs_0 < 0.9 or obs_1 < 0.9",))
    tree = explain(zoo(), view).tree
    with pytest.raises(InputError, match="excludes"):
        after(zoo(), view, "node", path=path_of(tree, int(np.argmax(tree.kinds == OUTSIDE))))


def test_the_selection_is_found_again_after_a_rebuild_or_said_to_be_outside():
    view = after(FIELD, opening_view(FIELD), "place", figure="map", coords=[0.97, 1.02])
    shown = explain(FIELD, after(FIELD, view, "bounds", index=0, value=[0.96, 1.0]))
    action = shown.actions(np.array([[0.97, 1.02]]), np.array([shown.node]))
    assert action == pytest.approx(shown.actor.predict([0.97, 1.02])[0])

    shown = explain(FIELD, after(FIELD, view, "low", index=0, value=0.98))
    assert shown.node is None
    assert "outside the domain" in captions.selection_caption(shown)


def test_the_logged_range_holds_every_step_and_gaps_do_not_count_as_outside():
    shown = explain(FIELD, after(FIELD, opening_view(FIELD), "preset", value="Logged range"))
    assert shown.view.box[0][0] == 0.85
    assert captions.coverage(shown) == "The domain holds all 580 logged steps."
    shown = explain(FIELD, after(FIELD, shown.view, "preset", value="EN 50160"))
    assert captions.coverage(shown) == "1 of 580 logged steps is outside the domain."


def test_a_time_range_in_a_gap_cannot_become_the_box():
    view = after(
        FIELD, opening_view(FIELD), "span", start="2024-01-01 05:10", end="2024-01-01 05:02"
    )
    assert view.span == (302, 310)
    with pytest.raises(InputError, match="not logged"):
        after(FIELD, view, "box_of_span")


def test_stepping_on_from_a_rule_finds_its_first_step_and_brings_it_into_the_window():
    view = replace(opening_view(FIELD), window=(0, 19), point=(0.85, FIELD.log.voltages["V2"][200]))
    view = after(FIELD, view, "next_step", value=1)
    assert view.step == 200
    assert view.window[0] <= 200 <= view.window[1] == view.window[0] + 19
    assert after(FIELD, view, "next_step", value=-1).step == 199


def test_the_difference_axis_opens_on_what_the_log_reaches():
    view = after(
        FIELD, replace(opening_view(FIELD), box=((0.9, 1.1),) * 2), "axis", index=0, value="mean"
    )
    cut = explain(FIELD, view).slice
    assert [axis.name for axis in cut.axes] == ["mean", "difference"]
    assert 0.01 < cut.ranges[1, 1] < 0.1
    assert explain(FIELD, after(FIELD, view, "zoom")).slice.ranges[1] == pytest.approx([-0.2, 0.2])


def test_equal_weights_share_a_tree_and_other_weights_do_not():
    view, again = opening_view(FIELD), field_study()
    assert explain(again, view).tree is explain(FIELD, view).tree
    retrained = replace(again, actors={"controller": zoo().actors["tanh"]})
    assert explain(retrained, view).tree.origin.digest == zoo().actors["tanh"].digest
