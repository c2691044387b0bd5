import numpy as np
import pytest

import core
from core.learn.distill import distill
from tests.nets import random_actor

BOX = [(0.9, 1.1)] * 2
POINTS = np.random.default_rng(0).uniform(0.9, 1.1, (2000, 2))


@pytest.mark.parametrize("output", ["clip", "tanh"])
def test_the_student_follows_its_teacher_within_the_proven_bound(output):
    teacher = random_actor([2, 16, 16, 1], 1, output)
    student, difference = distill(teacher, BOX, (6, 6), steps=300)
    errors = np.abs(student.predict(POINTS) - teacher.predict(POINTS))
    assert student.shape == "2-6-6-1"
    assert np.array_equal(student.limits, teacher.limits)
    assert errors.max() <= difference.upper_bound
    assert errors.mean() < teacher.predict(POINTS).std() / 4


def test_a_student_of_choices_mostly_agrees():
    teacher = random_actor([2, 8, 3], 1, "argmax")
    student, difference = distill(teacher, BOX, (6,), steps=150)
    share = (student.predict(POINTS) != teacher.predict(POINTS)).mean()
    assert len(np.unique(teacher.predict(POINTS))) > 1
    assert share < 0.05
    assert difference.share_changed().value == pytest.approx(share, abs=0.01)


@pytest.mark.parametrize("rules", [1, 8])
def test_a_limit_on_rules_is_kept(rules):
    teacher = random_actor([2, 16, 16, 1], 1, "tanh")
    free, small = (distill(teacher, BOX, (6, 6), steps=120, rules=r).student for r in (None, rules))
    assert core.build_tree(small, BOX).leaf_count <= rules < core.build_tree(free, BOX).leaf_count
    error = np.abs(small.predict(POINTS) - teacher.predict(POINTS)).mean()
    assert error < teacher.predict(POINTS).std() * (1 if rules == 1 else 0.5)


def test_a_seed_repeats_its_student():
    teacher = random_actor([2, 4, 1])
    first, again, other = (distill(teacher, BOX, seed=s, steps=5).student for s in (1, 1, 2))
    assert first.digest == again.digest != other.digest


@pytest.mark.parametrize(
    "bad",
    [
        {"widths": ()},
        {"widths": (0,)},
        {"steps": 0},
        {"seed": -1},
        {"rules": 0},
        {"rules": 9, "widths": (64, 64)},
    ],
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(core.InputError):
        distill(random_actor([2, 4, 1]), BOX, **bad)
