import ast
import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import core
from core.actor.network import Actor, Layer, Squash
from core.proof.certificate import certify, enclosure
from core.proof.certificate.polytope import Cell, whole
from core.tree.domain import Domain
from core.tree.model import ACTION, OUTSIDE, SPLIT, Approximation
from tests.nets import random_actor

ROOT = Path(__file__).resolve().parents[2]
BOX = [(0.8, 1.2)] * 2


def built(widths, where=(), box=None, **options):
    actor = random_actor(widths, **options)
    return actor, core.build_tree(actor, box or [(0.8, 1.2)] * widths[0], where)


def nudged(tree, field, index, amount):
    array = getattr(tree, field).copy()
    array[index] += amount
    return replace(tree, **{field: array})


def assert_refuted(actor, tree, **options):
    certificate = certify(actor, tree, **options)
    assert certificate.verdict == "differs", certificate.reason
    assert not certificate.holds and certificate.tolerance is None
    at = [certificate.witness.at]
    assert np.abs(actor.predict(at) - tree.predict(at)).max() > 1e-9


@pytest.mark.parametrize("output", ["plain", "clip", "tanh", "argmax"])
@pytest.mark.parametrize(
    ("widths", "options"),
    [
        ([1, 16, 16, 2], {}),
        ([2, 24, 24, 3], {"leak": 0.1}),
        ([2, 10, 10, 10, 2], {"cap": 0.7, "leak": -0.3}),
        ([3, 10, 10, 2], {"cap": 1.0}),
        ([4, 7, 6, 2], {}),
        ([6, 4, 3, 2], {}),
    ],
)
def test_a_built_tree_holds(widths, options, output):
    actor, tree = built(widths, output=output, seed=1, **options)
    certificate = certify(actor, tree)
    assert certificate.holds, certificate.reason
    points = np.random.default_rng(0).uniform(0.8, 1.2, (2000, widths[0]))
    seen = np.abs(actor.predict(points) - tree.predict(points)).max()
    assert seen <= certificate.tolerance <= 1e-9


@pytest.mark.parametrize("output", ["clip", "tanh", "argmax"])
@pytest.mark.parametrize(
    "where",
    [
        "abs(obs_0 - obs_1) <= 0.05",
        "obs_0 == obs_1",
        "obs_0 >= 1.2",
        "obs_0 < 0.9 or obs_1 > 1.1 or obs_0 + obs_1 > 2.2",
        "act_0 >= 0.3",
        "act_0 < 0.3 or obs_0 > 1.1",
    ],
)
def test_conditions_hold_and_a_changed_leaf_within_them_does_not(where, output):
    actor, tree = built([2, 10, 10, 3], where, output=output, seed=3)
    certificate = certify(actor, tree)
    assert certificate.holds, certificate.reason
    maps = tree.maps.copy()
    maps[..., -1] = (maps[..., -1] + 1) % 3
    assert_refuted(actor, replace(tree, maps=maps))


@pytest.mark.parametrize("box", [[(1.0, 1.0), (0.8, 1.2)], [(1.0, 1.0), (0.9, 0.9)]])
def test_inputs_of_zero_width(box):
    actor, tree = built([2, 12, 12, 1], box=box)
    assert certify(actor, tree).holds
    assert_refuted(actor, nudged(tree, "maps", (0, 0, -1), 1e-7))


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("assets/studies/*/*.onnx")), ids=lambda p: p.parent.name + p.stem
)
def test_the_bundled_actors_hold(path):
    actor = core.load_actor(path)
    box = [each.range or (0.8, 1.2) for each in actor.signature.inputs]
    as_in_the_paper = path.parent.name == "paper"
    method = "auto" if as_in_the_paper else "cells"
    certificate = certify(actor, core.build_tree(actor, box), method=method)
    assert certificate.holds and certificate.tolerance <= 1e-9
    assert ("Z3" in certificate.method) == as_in_the_paper
    assert json.loads(json.dumps(certificate.to_dict()))["actor_hash"] == actor.digest


def test_duplicate_neurons_and_lines_through_corners_hold():
    weight = [[1, -1], [1, -1], [-2, 2], [1, 1], [1, 0], [0, 0], [0, 1], [1, 0]]
    first = Layer.of(weight, [0, 0, 0, -2, -1, 0, -1, -0.8], 0.0)
    actor = Actor.of(first, Layer.of([[1, -1, 2, 1, 3, 1, -1, 1]], 0.0, -0.2, 0.4))
    assert certify(actor, core.build_tree(actor, BOX)).holds


@pytest.mark.parametrize("name", ["degenerate", "v2_64x64"])
def test_specimens_hold(specimens, name):
    actor = core.load_actor(specimens / "nets" / f"{name}.onnx")
    assert certify(actor, core.build_tree(actor, BOX)).holds


@pytest.mark.parametrize("method", ["cells", "z3"])
@pytest.mark.parametrize("output", ["plain", "tanh"])
def test_both_methods_find_every_changed_leaf_and_threshold(method, output):
    actor, tree = built([2, 3, 2, 1], output=output, seed=2)
    assert tree.leaf_count > 3 and certify(actor, tree, method=method).holds
    for leaf in range(tree.leaf_count):
        assert_refuted(actor, nudged(tree, "maps", (leaf, 0, -1), 1e-7), method=method)
    for test in range(len(tree.tests)):
        changed = nudged(tree, "tests", (test, -1), 1e-3)
        assert certify(actor, changed, method=method).verdict != "holds"
    assert_refuted(actor, nudged(tree, "tests", (0, -1), 1e-3), method=method)


def test_an_inflated_tolerance_excuses_nothing():
    actor, tree = built([2, 32, 32, 1])
    assert_refuted(actor, replace(nudged(tree, "maps", (77, 0, -1), 1e-7), tolerance=1.0))


def test_a_changed_argmax_threshold_fails():
    actor = Actor.of(Layer.of([[1, 0], [0, 1]]), squash=Squash("argmax"))
    assert_refuted(actor, nudged(core.build_tree(actor, BOX), "tests", (0, -1), 1e-7))


def test_a_tie_over_an_area_must_take_the_lowest_index():
    actor = Actor.of(Layer.of([[1, 0], [1, 0]]), squash=Squash("argmax"))
    tree = core.build_tree(actor, BOX)
    assert certify(actor, tree).holds
    assert_refuted(actor, nudged(tree, "maps", (0, 0, -1), 1))


def test_a_partial_tree_fails():
    actor = random_actor([2, 16, 16, 1])
    certificate = certify(actor, core.build_tree(actor, BOX, max_leaves=10))
    assert certificate.verdict == "partial" and not certificate


def test_a_tree_of_another_actor_fails_whatever_hash_it_carries():
    actor, tree = built([2, 8, 8, 1])
    other = random_actor([2, 8, 8, 1], seed=5)
    assert_refuted(other, replace(tree, origin=replace(tree.origin, digest=other.digest)))
    assert_refuted(replace(actor, squash=Squash("tanh", (1.0,), (0.0,))), tree)
    assert certify(random_actor([3, 4, 1]), tree).verdict == "differs"


def spiked(width, depth):
    """Saturated at 1.5, but for a pyramid of this width that dips from 2 by `depth`."""
    centre = np.array([1.0123, 0.9371])
    folds = Layer.of(np.vstack([np.eye(2), -np.eye(2)]), np.append(-centre, centre), 0.0)
    peak = Layer.of(np.full((1, 4), -2 / width), 1.0, 0.0)
    return Actor.of(folds, peak, Layer.of([[-depth]], 2.0, -1.5, 1.5))


@pytest.mark.parametrize("method", ["cells", "auto", "z3"])
@pytest.mark.parametrize("width", [1e-2, 1e-6, 1e-9])
def test_a_spike_strictly_inside_a_saturated_leaf_fails(width, method):
    tree = core.build_tree(spiked(width, 0.0), BOX)
    assert tree.leaf_count == 1
    assert certify(spiked(width, 0.4), tree, method=method).holds
    certificate = certify(spiked(width, 1.0), tree, method=method)
    assert certificate.verdict == "differs" or (method == "z3" and not certificate.holds)
    if method != "z3":
        assert_refuted(spiked(width, 1.0), tree, method=method)


def test_a_wrong_leaf_on_a_face_alone_fails():
    actor = Actor.of(Layer.of([[1.0, 0.0]]))
    tree = replace(
        core.build_tree(actor, BOX),
        kinds=np.array([SPLIT, ACTION, ACTION], np.int8),
        tests=np.array([[1.0, 0.0, -0.8]]),
        maps=np.array([[[0.0, 0.0, 5.0]], [[1.0, 0.0, 0.0]]]),
    )
    assert_refuted(actor, tree)


@pytest.mark.parametrize("where", ["act_0 >= 0.3", "act_0 > 0", "obs_0 < 0.9 or obs_1 > 1"])
def test_leaves_must_follow_the_conditions(where):
    actor, tree = built([2, 10, 10, 3], where, output="clip", seed=3)
    kinds = tree.kinds.copy()
    kinds[tree.leaf_nodes[0]] = OUTSIDE
    hole = certify(actor, replace(tree, kinds=kinds, maps=tree.maps[1:]))
    assert hole.verdict == "differs" and hole.witness.tree_action is None
    too_wide = replace(core.build_tree(actor, BOX), domain=Domain.of(actor.signature, BOX, where))
    assert "exclude" in certify(actor, too_wide).reason


def test_an_approximate_tree_is_held_to_its_bound_inside_its_leaves():
    actor = Actor.of(Layer.of([[1.0]]), squash=Squash("tanh", (1.0,), (0.0,)))
    chord = {"maps": np.array([[[np.tanh(1), 0.0]]]), "squash": Squash()}
    tree = replace(core.build_tree(actor, [(0, 1)]), **chord)
    points = np.linspace(0, 1, 100_001)
    worst = (np.tanh(points) - np.tanh(1) * points).max()
    certificate = certify(actor, replace(tree, approximation=Approximation(worst + 1e-8, ())))
    assert certificate.holds and not certificate.exact and certificate.tolerance >= worst
    assert_refuted(actor, replace(tree, approximation=Approximation(worst - 1e-7, ())))


@pytest.mark.parametrize("output", ["clip", "tanh"])
def test_a_simplified_tree_holds_within_its_bound_and_not_as_exact(output):
    actor, tree = built([2, 16, 16, 1], output=output)
    short = core.simplify(tree, 0.05)
    certificate = certify(actor, short)
    assert certificate.holds and 0 < certificate.tolerance <= short.error_bound + 1e-9
    assert_refuted(actor, replace(short, approximation=None))


def test_many_inputs_go_to_z3():
    actor, tree = built([12, 3, 1])
    certificate = certify(actor, tree)
    assert certificate.holds and certificate.method == "Z3"
    assert_refuted(actor, nudged(tree, "maps", (2, 0, -1), 1e-7))


def test_progress_rises_and_a_lack_of_time_is_unknown():
    actor, tree = built([2, 48, 48, 1])
    shares = []
    assert certify(actor, tree, shares.append).holds
    assert len(shares) > 2 and shares == sorted(shares) and shares[-1] == 1
    assert certify(actor, tree, seconds=1e-9).verdict == "unknown"


def test_values_that_could_overflow_are_unknown():
    huge = Actor.of(Layer.of([[1e308, 1e308]], -1e308, -1.0, 1.0))
    tree = core.build_tree(Actor.of(Layer.of([[0.0, 0.0]], 1.0)), BOX)
    with np.errstate(over="ignore"):
        assert certify(huge, tree).verdict == "unknown"


def test_bad_input_is_refused():
    actor, tree = built([2, 4, 1])
    broken = (replace(tree, kinds=tree.kinds[:-1]), nudged(tree, "maps", 0, np.nan))
    for arguments in ((tree, actor), (actor, tree, None, -1), *((actor, b) for b in broken)):
        with pytest.raises(core.InputError):
            certify(*arguments)


def test_enclosures_contain_the_exact_values_inside_cells():
    rng = np.random.default_rng(0)
    actor = random_actor([2, 6, 6, 2], leak=-0.4, cap=0.8, output="clip")
    corners = (
        rng.uniform(0.8, 1.2, (60, 2))
        + rng.normal(size=(3, 60, 2)) * np.geomspace(1e-16, 0.1, 60)[:, None]
    )
    _, values = enclosure.through(actor, enclosure.Enclosure.of(corners))
    exact = np.vectorize(Fraction, otypes=[object])
    mixture = exact([0.25, 0.125, 0.625])[:, None, None]
    signal = (mixture * exact(corners)).sum(axis=0)
    for layer in actor.layers:
        sums, low = signal @ exact(layer.weight).T + exact(layer.bias), exact(layer.low)
        leaked = low + exact(layer.leak) * (sums - low)
        signal = np.where(sums < low, leaked, np.minimum(sums, exact(layer.high)))
    assert (
        abs(signal - (mixture * exact(values.corners)).sum(axis=0)) <= exact(values.error)
    ).all()


def test_cuts_through_corners_and_edges_lose_no_volume():
    from scipy.spatial import ConvexHull

    cells = [Cell.of(np.array([(-1.0, 1.0)] * 4), [])]
    for row in np.random.default_rng(0).integers(-1, 2, (7, 5)).tolist():
        cells = [part for cell in cells for part in cell.split(whole(row)) if part]
    hulls = [np.array(cell.points()) for cell in cells]
    solid = [points for points in hulls if np.linalg.matrix_rank(points - points[0]) == 4]
    assert sum(ConvexHull(points).volume for points in solid) == pytest.approx(16)


def test_it_imports_nothing_of_the_builder():
    for source in (ROOT / "core" / "proof" / "certificate").glob("*.py"):
        for node in ast.walk(ast.parse(source.read_text())):
            names = [each.name for each in node.names] if isinstance(node, ast.Import) else []
            for name in [node.module] if isinstance(node, ast.ImportFrom) else names:
                allowed = (
                    "core.actor.network",
                    "core.arrays",
                    "core.caching",
                    "core.errors",
                    "core.formula.logic",
                )
                own = name.startswith(("core.proof.certificate", "core.tree.model", *allowed))
                assert own or not name.startswith("core"), f"{source.name} imports {name}"
