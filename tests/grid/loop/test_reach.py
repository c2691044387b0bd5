import numpy as np
import pytest

import core
from core.grid.loop.reach import reach
from core.tree.regions import Plane
from tests.loops import duel
from tests.nets import random_actor


@pytest.fixture(scope="module")
def flows():
    grid, model = duel()
    rng = np.random.default_rng(1)
    cases = rng.integers(len(model.base), size=3000)
    setpoints = np.clip(rng.uniform(-2, 2, (3000, 2)), -1.5, 1.5)
    linear = model.voltages(cases, setpoints[:, :1], setpoints[:, 1:])
    return linear, grid.voltages(model.rows[cases], setpoints)


def test_the_margin_covers_the_ac_flow_and_is_mostly_below(flows):
    (linear, ac), (below, above) = flows, duel()[1].margins
    assert ((ac >= linear - below) & (ac <= linear + above)).all()
    assert above.max() < below.max() < 1.5 * (linear - ac).max()


def test_ac_voltages_are_reachable_and_most_of_the_box_is_not(flows):
    model = duel()[1]
    reachable, seen = reach(model), flows[1][:, model.sensors]
    assert reachable.contains(seen).all()
    assert not reachable.contains([[1.0, 0.99], [0.99, 1.0], [0.9, 0.9], [np.nan, 1.0]]).any()
    x, y = reachable.outline().T
    assert 0 < abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 < 0.13 * 0.004
    mean_and_gap = Plane(np.zeros(2), np.array([[1, 1], [0.5, -0.5]]), np.array([[0, 2], [-1, 1]]))
    assert reachable.outline(mean_and_gap)[:, 1].max() == pytest.approx((x - y).max())


def test_conditions_are_invariants_and_mark_the_leaves_that_occur(flows):
    model, actor = duel()[1], random_actor([3, 12, 12, 1])
    reachable, box = reach(model), [(0.8, 1.2)] * 3
    seen = np.c_[flows[1][:, model.sensors], np.linspace(0.8, 1.2, 3000)]
    within = core.build_tree(actor, box, where=reachable.conditions(actor.signature))
    assert within.predict(seen) == pytest.approx(actor.predict(seen))
    whole = core.build_tree(actor, box)
    marked = reachable.nodes(whole)
    assert marked[0] and marked[whole.node_of(seen)].all()
    assert marked[whole.leaf_nodes].sum() < whole.leaf_count / 2
    assert not reachable.nodes(core.build_tree(actor, [(1.1, 1.2)] * 3)).any()
