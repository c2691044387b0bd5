from dataclasses import replace

import numpy as np
import pytest

from core.actor.network import Actor, Layer
from core.log.episodes import select
from core.study.model import Study
from core.study.replay import replay
from tests.logs import ACTUATOR, named, plain_log, traced_log
from tests.nets import random_actor

ACTOR = named(random_actor([2, 8, 8, 1], 1, "tanh"), "V4", "V5")
SEEN = plain_log().voltages[["V4", "V5"]].to_numpy()
TRUE = ACTOR.predict(SEEN)[:, 0]


def replayed(actions, actor=ACTOR, seen=SEEN, column="Q"):
    log = plain_log(**{column: actions})
    log.voltages[["V4", "V5"]] = seen
    return replay(Study("", {"a": actor}, log, action_matches={"a": (column,)}), "a")


def test_true_log_agrees_also_in_float32_or_rounded():
    for result in (
        replayed(TRUE),
        replayed(TRUE.astype("f4"), seen=SEEN.astype("f4")),
        replayed(TRUE.round(2), seen=SEEN.round(4)),
        replayed(TRUE, seen=(SEEN * 21).round(2) / 21),
    ):
        assert (result.verdict, result.rivals, result.label) == ("agrees", (), "measured")


@pytest.mark.parametrize(
    ("actions", "kind", "words"),
    [
        (-TRUE, "sign", "opposite sign"),
        (np.cumsum(TRUE), "mode", "added to"),
        (-np.cumsum(TRUE), "mode", "subtracted from"),
        (np.diff(TRUE, prepend=0), "mode", "steps between"),
        (ACTOR.predict(SEEN[:, ::-1])[:, 0], "swap", "V4 and V5 are swapped"),
        (np.roll(TRUE, 1), "shift", "one row late"),
        (np.roll(TRUE, -1), "shift", "one row early"),
    ],
)
def test_misreading_is_named(actions, kind, words):
    result = replayed(actions)
    assert result.verdict == "disagrees"
    assert result.error == pytest.approx(np.abs(actions - TRUE).max())
    assert [rival.kind for rival in result.rivals if rival.fits] == [kind]
    assert words in result.sentence


def test_one_wrong_step_disagrees():
    result = replayed(TRUE + 0.01 * (np.arange(60) == 7))
    assert result.verdict == "disagrees"
    assert "0.01 in 1 of 60 steps" in result.sentence


def test_midas_setpoints_are_paired_with_the_row_before():
    assert replayed(np.roll(TRUE, 1), column=ACTUATOR).verdict == "agrees"


def test_constant_actor_cannot_tell_but_can_disagree():
    constant = named(Actor.of(Layer.of([[0, 0]], -1.5)), "V4", "V5")
    result = replayed(np.full(60, -1.5), constant)
    assert result.verdict == "cannot tell"
    assert {rival.kind for rival in result.rivals} == {"swap", "shift"}
    assert replayed(np.full(60, -1.48), constant).verdict == "disagrees"


def test_nearly_equal_voltages_hide_a_swap_only_when_rounded():
    seen = SEEN[:, :1] - [0, 2e-5]
    actions = ACTOR.predict(seen)[:, 0]
    assert replayed(actions, seen=seen).verdict == "agrees"
    assert replayed(actions, seen=seen[:, ::-1]).verdict == "disagrees"
    rounded = replayed(actions.round(2), seen=seen.round(4))
    assert (rounded.verdict, rounded.rivals[0].kind) == ("agrees", "swap")


def test_saturated_actor_that_switches_agrees_and_names_its_rival():
    relay = named(Actor.of(Layer.of([[1e6, 1e6]], -2e6, -1.5, 1.5)), "V4", "V5")
    result = replayed(relay.predict(SEEN)[:, 0], relay)
    assert result.verdict == "agrees"
    assert "fits as well if V4 and V5 are swapped" in result.sentence


def test_coarse_log_cannot_tell():
    droop = named(Actor.of(Layer.of([[-20, 0]], 20, -1, 1)), "V4", "V5")
    result = replayed(droop.predict(SEEN)[:, 0], droop, (SEEN * 50).round() / 50)
    assert result.verdict == "cannot tell"
    assert "too coarsely" in result.sentence


def test_categories_are_compared():
    actor = named(random_actor([2, 8, 3], 2, "argmax"), "V4", "V5")
    chosen = actor.predict(SEEN)[:, 0]
    assert replayed(chosen, actor).verdict == "agrees"
    assert replayed((chosen + 1) % 3, actor).verdict == "disagrees"


def test_training_rows_are_explained():
    study = Study("", {"defender": ACTOR}, traced_log(ACTOR))
    result = replay(study, "defender")
    assert (result.verdict, result.rows, result.training_rows) == ("agrees", 30, 30)
    result = replay(replace(study, log=select(study.log, "train")), "defender")
    assert result.verdict == "cannot tell"
    assert "known not to replay" in result.sentence


def test_without_actions_the_series_is_computed():
    result = replay(Study("", {"a": ACTOR}, plain_log()), "a")
    assert (result.verdict, result.label) == ("cannot tell", "computed, not measured")
