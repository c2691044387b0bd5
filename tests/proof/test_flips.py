from dataclasses import replace

import numpy as np
import pytest

from core.proof.flips import Flip, flips, on_terms_of
from core.proof.result import Result
from tests.nets import random_actor
from tests.proof.test_findings import SIGNATURE


@pytest.mark.parametrize("output", ["plain", "clip", "tanh"])
def test_an_actor_takes_on_the_input_order_and_sign_of_another(output):
    inputs = (*SIGNATURE.inputs, replace(SIGNATURE.inputs[0], name="V6"))
    ours = replace(SIGNATURE, inputs=inputs)
    theirs = replace(
        ours, inputs=(*inputs[1:], inputs[0]), meaning=replace(ours.meaning, sign="absorbs")
    )
    model = replace(random_actor((3, 4, 1)), signature=ours)
    actor = replace(random_actor((3, 5, 5, 1), 1, output), signature=theirs)
    points = np.random.default_rng(0).uniform(0.8, 1.2, (200, 3))
    matched, notes = on_terms_of(model, actor)
    assert matched.predict(points) == pytest.approx(-actor.predict(points[:, [1, 2, 0]]))
    assert len(notes) == 2


def test_a_verdict_flips_either_way():
    narrow, wide = (random_actor((2, 6, 6, 1), 0, "clip", limit=each) for each in (0.01, 0.3))
    asked = [(0.8, 1.2)] * 2, ["abs(act_0) <= 0.02", "act_0 <= 1"]
    assert [each.change for each in flips(narrow, wide, *asked)] == ["broken", "unchanged"]
    assert flips(wide, narrow, *asked)[0].change == "repaired"


def test_an_unknown_verdict_is_never_called_unchanged():
    assert Flip(Result("unknown", ""), Result("unknown", "")).change == "unknown"
