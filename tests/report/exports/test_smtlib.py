from fractions import Fraction

import numpy as np
import pytest
import z3

from core.report.exports import FORMATS
from core.tree.build import build_tree
from tests.nets import random_actor
from tests.report.exports.trees import NAMES, exported, probes, sample


def solver_of(source):
    solver = z3.Solver()
    solver.from_string(source.decode())
    return solver


def exact(value):
    return z3.RealVal(Fraction(value))


@pytest.mark.parametrize(("output", "variable"), [("plain", "act_0"), ("tanh", "value_0")])
def test_z3_proves_it_equal_to_the_network(output, variable):
    actor = random_actor([2, 3, 2, 1], output=output)
    source = FORMATS[".smt2"].write(build_tree(actor, [(0.8, 1.2)] * 2))
    values = z3.Reals("obs_0 obs_1")
    for layer in actor.layers:
        sums = [
            z3.Sum([exact(w) * x for w, x in zip(row, values, strict=True)]) + exact(bias)
            for row, bias in zip(layer.weight, layer.bias, strict=True)
        ]
        values = [z3.If(each > 0, each, 0) for each in sums]
    solver, gap = solver_of(source), z3.Abs(z3.Real(variable) - sums[0])
    assert solver.check(gap > exact(1e-9)) == z3.unsat
    assert solver.check(z3.Real("obs_0") == z3.RealVal("0.8")) == z3.sat
    assert (b"BEFORE TANH" in source) == (output == "tanh")


@pytest.mark.parametrize("name", [name for name in NAMES if name != "deep"])
def test_z3_finds_the_rule_and_action_of_a_point(name):
    tree, solver = sample(name), solver_of(exported(name, ".smt2"))
    points = np.vstack([probes(name)[: 2 if name == "wide" else 8], probes(name)[-1]])
    stem = "value" if tree.squash.kind == "tanh" else "act"
    for point, leaf in zip(points, tree.leaf_of(points), strict=True):
        answer = solver.check([z3.Real(f"obs_{i}") == exact(x) for i, x in enumerate(point)])
        assert answer == (z3.unsat if leaf == -1 else z3.sat)
        if leaf != -1:
            assert solver.model()[z3.Real("rule")].as_fraction() == leaf
        for index, row in enumerate(tree.maps[leaf] if leaf >= 0 else []):
            found = solver.model()[z3.Real(f"{stem}_{index}")].as_fraction()
            assert float(found) == pytest.approx(row @ [*point, 1], abs=1e-12)


def test_a_border_deep_down_belongs_to_the_false_branch():
    solver = solver_of(exported("deep", ".smt2"))
    solver.add(z3.Real("obs_0") == exact(-sample("deep").tests[1090, 1]))
    assert solver.check() == z3.sat
    assert solver.model()[z3.Real("act_0")].as_fraction() == 1090


def test_nothing_can_be_proven_about_an_open_branch():
    solver = solver_of(exported("partial", ".smt2"))
    assert solver.check(z3.Real("act_0") > 1e6) == z3.sat
    assert solver.check(z3.Real("act_0") > 1e6, z3.Real("rule") >= 0) == z3.unsat
