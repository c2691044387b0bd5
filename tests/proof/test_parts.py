from fractions import Fraction

import numpy as np
import pytest

from core.actor.network import Actor, Layer
from core.errors import InputError
from core.proof.check import check
from core.proof.parts import check_in_parts, cover
from core.proof.search.branching import TOO_CLOSE, Witness
from core.tree.build import build_tree
from core.tree.override import override
from tests.jobs import in_turn
from tests.nets import random_actor

BOX = [(0.75, 1.25)] * 2
ACTOR = random_actor((2, 8, 8, 1))


def in_parts(policy, requirement, where=(), box=BOX, spread=in_turn):
    return check_in_parts(policy, box, requirement, where, 60, None, spread)


def spike(at, width=2.0**-16):
    """Zero, but for a peak of `width` where the first input is `at`."""
    hidden = Layer.of([[1.0, 0.0]] * 3, [width - at, -at, -width - at], low=0.0)
    return Actor.of(hidden, Layer.of([[1.0, -2.0, 1.0]]))


@pytest.mark.parametrize(
    ("actor", "requirement", "where", "verdict"),
    [
        (ACTOR, "act_0 <= 9", (), "proven"),
        (ACTOR, "act_0 <= -9", (), "violated"),
        # Most parts lie outside this domain, or meet no premise, and that is no fault.
        (ACTOR, "obs_0 > 0.8 or act_0 <= 9", "obs_0 + obs_1 <= 1.6", "proven"),
        (ACTOR, {"template": "slope", "limit": 500.0}, (), "proven"),
        (random_actor((2, 6, 3), 0, "argmax"), "act_0 <= 2", (), "proven"),
        # Broken only on the border between two parts.
        (spike(1.125), f"act_0 < {2.0**-16:.16f}", (), "violated"),
        (spike(1.125), f"act_0 <= {2.0**-16:.16f}", (), "proven"),
        (spike(1.125), {"template": "never_rises"}, (), "violated"),
        (spike(1.125), {"template": "slope", "limit": 0.5, "voltage": "together"}, (), "violated"),
    ],
)
def test_the_result_is_the_local_one(actor, requirement, where, verdict):
    local, shared = check(actor, BOX, requirement, where), in_parts(actor, requirement, where)
    assert shared.verdict == local.verdict == verdict
    assert shared.sentence == local.sentence
    assert shared.margin == pytest.approx(local.margin, abs=2e-6)
    assert shared.worst_is_exact == local.worst_is_exact
    if verdict == "violated":
        assert actor.predict([shared.counterexample])[0] == pytest.approx(shared.action)
    else:
        assert shared.reason == local.reason


def test_a_jump_on_the_border_of_two_parts_is_found():
    flat = build_tree(Actor.of(Layer.of([[0.0, 0.0]])), BOX)
    stepped = override(flat, "obs_0 > 1", 1.0)
    assert in_parts(stepped, {"template": "never_rises"}).verdict == "violated"


@pytest.mark.parametrize(
    "answer",
    [None, (None, TOO_CLOSE), (Witness(((Fraction(1), Fraction(1)),), ((99.0,),), 90), "")],
)
def test_a_part_that_is_missing_in_doubt_or_wrong_gives_unknown(answer):
    def spread(work, parts, enough):
        return [answer] + [(None, "")] * (len(parts) - 1)

    result = in_parts(ACTOR, "act_0 <= 9", spread=spread)
    assert result.verdict == "unknown"
    assert result.reason


def test_with_many_inputs_the_whole_box_races_its_parts():
    findings = []

    def spread(*arguments):
        findings.extend(in_turn(*arguments))
        return findings

    actor, box = random_actor((6, 4, 1)), [(0.8, 1.2)] * 6
    assert in_parts(actor, "act_0 <= 99", box=box, spread=spread).verdict == "proven"
    assert findings == [(None, ""), *[None] * 16]


def test_an_empty_domain_is_refused():
    with pytest.raises(InputError):
        in_parts(ACTOR, "act_0 <= 9", "obs_0 > 2")


@pytest.mark.parametrize(
    "box", [[(0.8, 1.2), (1, 1), (-3, 0.1)], [(1, 1)], [(1, np.nextafter(1, 2))]]
)
def test_the_parts_cover_the_box_with_its_borders(box):
    box = np.array(box, dtype=float)
    parts = np.array(cover(box))
    points = np.stack(np.meshgrid(*(np.linspace(*each, 33) for each in box)), -1)
    points = points.reshape(-1, 1, len(box))
    assert ((parts[..., 0] <= points) & (points <= parts[..., 1])).all(axis=2).any(axis=1).all()
    assert (parts.min(axis=(0, 2)) == box[:, 0]).all()
    assert (parts.max(axis=(0, 2)) == box[:, 1]).all()
