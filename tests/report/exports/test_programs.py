import ctypes
import runpy
from dataclasses import replace

import numpy as np
import pytest

from core.report.exports import FORMATS
from tests.report.exports.trees import (
    NAMES,
    assert_same_answers,
    built,
    exported,
    points_for,
    probes,
    run,
    sample,
)

STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]


def imported(source, folder):
    (folder / "tree.py").write_bytes(source)
    return runpy.run_path(str(folder / "tree.py"))


def check_python(tree, source, points, folder):
    module = imported(source, folder)
    leaves = np.array([module["leaf"](point) for point in points])
    actions = [module["act"](point.tolist()) for point in points[leaves >= 0]]
    assert_same_answers(tree, points, leaves, actions)
    for point, leaf in zip(points[leaves < 0], leaves[leaves < 0], strict=True):
        with pytest.raises(ValueError, match="outside" if leaf == -1 else "open branch"):
            module["act"](point)


def check_c(tree, source, points, folder, flags=STRICT):
    (folder / "tree.c").write_bytes(source)
    run("cc", *flags, "-shared", "-fPIC", "tree.c", "-o", "tree.so", "-lm", cwd=folder)
    library = ctypes.CDLL(str(folder / "tree.so"))
    library.voltleaf_leaf.restype = ctypes.c_long
    actions = np.full((len(points), len(tree.signature.outputs)), 77.0)
    leaves = np.array([library.voltleaf_leaf(point.ctypes) for point in points])
    codes = [library.voltleaf_act(x.ctypes, y.ctypes) for x, y in zip(points, actions, strict=True)]
    assert_same_answers(tree, points, leaves, actions[leaves >= 0])
    assert codes == np.maximum(-leaves, 0).tolist()
    assert (actions[leaves < 0] == 77).all()


@pytest.mark.parametrize("name", NAMES)
def test_python_answers_as_the_tree_does(name, tmp_path):
    check_python(sample(name), exported(name, ".py"), probes(name), tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_c_answers_as_the_tree_does(name, tmp_path):
    check_c(sample(name), exported(name, ".c"), probes(name), tmp_path)


def test_rounding_never_carries_an_action_past_its_limit(tmp_path):
    tree = sample("one leaf")
    limit = float(np.nextafter(tree.predict([[-1]])[0, 0], 0))
    tree, points = replace(tree, limits=np.array([[-np.inf, limit]])), np.array([[-1.0], [0.0]])
    assert tree.predict(points)[0, 0] == limit
    check_python(tree, FORMATS[".py"].write(tree), points, tmp_path)
    check_c(tree, FORMATS[".c"].write(tree), points, tmp_path)


def test_c_keeps_its_borders_where_the_compiler_would_fuse(tmp_path):
    flags = ["-O3", "-march=native"]
    check_c(sample("clip"), exported("clip", ".c"), probes("clip"), tmp_path, flags)


def test_c_refuses_a_build_that_would_let_nan_through():
    with pytest.raises(AssertionError, match="without -ffast-math"):
        run("cc", "-ffast-math", "-fsyntax-only", "-xc", "-", input=exported("clip", ".c"))


def test_tens_of_thousands_of_leaves_run(tmp_path):
    tree = built([2, 176, 176, 1])
    assert tree.leaf_count > 30_000
    points = points_for(tree, 200)
    check_python(tree, FORMATS[".py"].write(tree), points, tmp_path)
    check_c(tree, FORMATS[".c"].write(tree), points, tmp_path)


@pytest.mark.parametrize("obs", [[1.0], [1.0] * 3, [], 1.0, "11", None, [1, "a"], [[1, 1]]])
def test_python_refuses_what_is_not_one_number_for_each_input(obs, tmp_path):
    with pytest.raises(ValueError, match="one number for each"):
        imported(exported("clip", ".py"), tmp_path)["act"](obs)


def test_python_keeps_names_as_they_are(tmp_path):
    module, names = imported(exported("awkward", ".py"), tmp_path), sample("awkward").signature
    assert module["INPUTS"] + module["OUTPUTS"] == names.names
    assert tuple(module["CHOICES"]) == names.categories
