import numpy as np
import pytest

from core.errors import InputError
from core.formula.logic import holds
from core.tree.domain import Domain
from core.tree.regions import Plane
from core.tree.slices import principal_plane, slice_tree
from core.tree.storage import tree_from_json, tree_to_json
from core.tree.survey import survey
from tests.nets import random_actor

RNG = np.random.default_rng(0)
LOG = 1 + RNG.normal(size=(500, 2)) @ RNG.normal(size=(2, 20)) * 0.03 + RNG.normal(size=20) * 0.01
POINT = 1 + np.linspace(-0.02, 0.02, 20)
CONDITIONS = [
    (),
    ["obs_7 - obs_1 <= 0.05", "obs_3 < 1.1"],
    ["obs_7 < 0.98 or obs_1 > 1.01 or obs_5 > 1.15", "act_0 > -0.2"],
]
PLANES = {
    "inputs": lambda actor, domain: input_plane(POINT, [7, 1]),
    "together": lambda actor, domain: Plane(POINT - 1, np.ones((1, 20)), np.array([[0.8, 1.2]])),
    "principal": lambda actor, domain: principal_plane(actor, LOG),
    "unnamed": lambda actor, domain: Plane(POINT, np.eye(20)[[1, 7]], np.array([[-1, 1]] * 2)),
}


def input_plane(point, free):
    directions = np.eye(20)[free]
    return Plane(point * (1 - directions.sum(axis=0)), directions, np.array([[0.8, 1.2]] * 2))


def setting(where=(), output="tanh"):
    actor = random_actor((20, 16, 16, 2), output=output)
    return actor, Domain.of(actor.signature, [(0.8, 1.2)] * 20, where)


@pytest.mark.parametrize("where", CONDITIONS)
@pytest.mark.parametrize("kind", PLANES)
def test_a_slice_equals_the_actor_on_just_the_domain(kind, where):
    actor, domain = setting(where)
    plane = PLANES[kind](actor, domain)
    tree = tree_from_json(tree_to_json(slice_tree(actor, domain, plane)))
    coords = np.random.default_rng(1).uniform(*plane.ranges.T, (4000, len(plane.ranges)))
    points = plane.origin + coords @ plane.directions
    actions = actor.predict(points)
    inside = domain.contains(points) & holds(domain.formula, np.hstack([points, actions]))
    assert tree.complete and inside.any() and survey(tree).exact
    assert np.array_equal(tree.leaf_of(coords) >= 0, inside)
    assert np.allclose(tree.predict(coords[inside]), actions[inside], atol=1e-9, rtol=0)


def test_the_principal_plane_holds_a_log_of_rank_two():
    plane = principal_plane(setting()[0], LOG)
    coords = plane.to_coords(LOG)
    singular = np.linalg.svd(LOG - LOG.mean(axis=0), compute_uv=False)
    assert np.allclose(plane.origin + coords @ plane.directions, LOG)
    assert np.allclose(plane.explained, singular[:2] ** 2 / (singular**2).sum())
    assert (coords > plane.ranges[:, 0]).all() and (coords < plane.ranges[:, 1]).all()


def test_a_point_held_on_the_border_of_the_domain_is_inside():
    actor, domain = setting("obs_4 + obs_5 <= 2.3")
    point = np.r_[np.full(5, 1.2), np.full(15, 1.1)]
    assert slice_tree(actor, domain, input_plane(point, [0, 1])).complete


@pytest.mark.parametrize("where", ["obs_5 > 1.1", "act_0 > 1.7499999"])
def test_a_slice_that_misses_the_domain_says_so(where):
    actor, domain = setting(where)
    with pytest.raises(InputError, match="outside the domain"):
        slice_tree(actor, domain, input_plane(POINT, [0, 1]))


def test_a_log_that_does_not_vary_has_no_plane():
    with pytest.raises(InputError, match="do not vary"):
        principal_plane(setting()[0], [POINT] * 3)
