"""Trees of every shape that an export must handle, and points that probe them."""

import shutil
import subprocess
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from core.actor.network import Actor, Layer
from core.actor.signature import Input, Meaning, Output, Signature
from core.report.exports import FORMATS
from core.tree.build import build_tree
from core.tree.model import ACTION, SPLIT
from core.tree.override import override
from core.tree.simplify import simplify
from core.tree.survey import survey
from tests.nets import random_actor

AWKWARD = "=1+1 \"q\" '''<b>&lt; */ /* ??/ \\N #$%{{x}}^~_[a]\n\r\x00\u202e;@x Süd Шина 母线 \\"


def built(widths, output="plain", box=None, **options):
    actor = random_actor(widths, seed=1, output=output)
    return build_tree(actor, box or [(0.8, 1.2)] * widths[0], **options)


def awkward():
    tree = built([2, 3, 3], "argmax", where=["obs_0 <=\n 1.15"])
    inputs = (Input("Ü_母", AWKWARD, "voltage"), Input("int", "-2+3", unit=AWKWARD))
    meaning = Meaning(AWKWARD, "injects", "step", 0.1, (-1.0, 1.0))
    names = Signature(inputs, (Output("rule", AWKWARD),), meaning, (AWKWARD, "[+1]", "@a"))
    return replace(tree, signature=names)


def edited():
    tree = override(built([2, 3, 2], "clip"), "obs_0 < 0.9", [0.25, "2 * (1 - obs_1)"])
    return override(tree, "obs_1 >\n 1.1", [0, 0])


def staircase(depth=1100):
    """Deeper than Python's recursion limit, with a jump at every border."""
    steps = np.linspace(0.8, 1.2, depth + 2)[1:-1]
    return replace(
        built([1, 1]),
        kinds=np.array([SPLIT, ACTION] * depth + [ACTION], dtype=np.int8),
        tests=np.column_stack([np.ones(depth), -steps]),
        maps=np.column_stack([np.zeros(depth + 1), np.arange(depth + 1.0)])[:, None].copy(),
    )


_MAKERS = {
    "clip": lambda: built([2, 4, 3, 2], "clip"),
    "tanh": lambda: built([3, 4, 2], "tanh", [(0.8, 1.2), (1.0, 1.0), (0.9, 1.1)]),
    "one leaf": lambda: build_tree(Actor.of(Layer.of([[-0.1]], 0.3)), [(-1, 1)]),
    "conditions": lambda: built(
        [2, 4, 1], where=["obs_0 - obs_1 < 0.125", "obs_0 <= 0.9 or obs_1 >= 1"]
    ),
    "equality": lambda: built([2, 5, 1], where="obs_0 == obs_1"),
    "partial": lambda: built([2, 8, 8, 1], max_leaves=24),
    "all open": lambda: built([2, 8, 8, 1], max_leaves=1),
    "approximate": lambda: simplify(built([2, 5, 1], "tanh"), 0.1),
    "edited": edited,
    "wide": lambda: built([100, 2, 1]),
    "awkward": awkward,
    "deep": staircase,
}
NAMES = list(_MAKERS)


@cache
def sample(name):
    return _MAKERS[name]()


@cache
def exported(name, suffix):
    return FORMATS[suffix].write(sample(name))


@cache
def probes(name):
    return points_for(sample(name))


def points_for(tree, count=60):
    """Inside, on borders and corners, a last digit to either side, outside, and not finite."""
    rng, (low, high) = np.random.default_rng(0), tree.domain.box.T
    inside = rng.uniform(low, high, (count, len(low)))
    borders = [survey(tree).inner, low[None], high[None]]
    if (cells := survey(tree).regions) is not None:
        borders.append(cells.points)
    borders = np.vstack(borders)
    borders = np.vstack([rng.permutation(borders)[:count], borders[-2:]])
    broken = np.tile(inside[0], (4, 1))
    broken[:, -1] = np.nan, np.inf, -np.inf, 1e300
    beside = [np.nextafter(borders, end) for end in (-np.inf, np.inf)]
    return np.vstack([inside, borders, *beside, broken])


def assert_same_answers(tree, points, leaves, actions, slack=0):
    """`actions` has a row for each point with an answer. Only tanh may differ, in a last digit."""
    np.testing.assert_array_equal(leaves, tree.leaf_of(points))
    expected = tree.predict(points[np.array(leaves) >= 0])
    slack += 1e-15 * (tree.squash.kind == "tanh")
    np.testing.assert_allclose(np.reshape(actions, expected.shape), expected, rtol=0, atol=slack)


def run(program, *arguments, **options):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    done = subprocess.run([program, *arguments], capture_output=True, timeout=120, **options)
    assert done.returncode == 0, (done.stdout[-1500:] + done.stderr[-1500:]).decode(
        errors="replace"
    )
    return done
