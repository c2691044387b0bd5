import pytest

import core
from core.actor.network import Actor, Layer, Squash
from tests.benchmarks.check import instances

HEAD = "".join(f"(declare-const {name} Real) ; note\n" for name in ("X_0", "Y_0", "Y_1"))
BOXES = "(assert (or (and (>= X_0 -2) (<= X_0 (- 1))) (and (>= X_0 1.0) (<= X_0 2e0))))\n"


def answer(tmp_path, text, squash=None):
    (tmp_path / "p.vnnlib").write_text(text)
    return core.check_vnnlib(
        Actor.of(Layer.of([[1.0], [-1.0]]), squash=squash), tmp_path / "p.vnnlib"
    )


@pytest.mark.parametrize("squash", [None, Squash("argmax")])
def test_only_the_listed_boxes_are_searched(tmp_path, squash):
    assert answer(tmp_path, f"{HEAD}{BOXES}(assert (= Y_0 Y_1))", squash).verdict == "proven"
    assert answer(tmp_path, f"{HEAD}{BOXES}(assert (> Y_0 2))", squash).verdict == "proven"
    reached = answer(tmp_path, f"{HEAD}{BOXES}(assert (>= (- Y_0 (* 2 Y_1)) 6))", squash)
    assert reached.counterexample == (2,)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "(assert (<= X_0 1))", "lower and an upper bound"),
        (HEAD + "(assert (<= X_0 1)) (assert (>= X_0 2))", "reversed"),
        (HEAD + BOXES + "(assert (<= Y_0 1)", "line 5: this bracket"),
        (HEAD + BOXES + "(assert (<= (* Y_0 Y_1) 1))", "linear term"),
        (HEAD + BOXES + "(assert (<= Y_2 1))", "'Y_2' is neither"),
        (HEAD + "(declare-const X_1 Real)", "has no X_1"),
        (HEAD + "(" * 99, "too deeply"),
        (HEAD + BOXES * 12, "input boxes"),
        ("", "does not declare X_0"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(core.InputError, match=cause):
        answer(tmp_path, text)


@pytest.mark.parametrize(
    ("suite", "sample"), [("rl_benchmarks", slice(0, None, 5)), ("acasxu", slice(15, 20))]
)
def test_public_benchmarks_get_the_published_verdicts(specimens, suite, sample):
    for network, spec, expected in instances(specimens / "public" / suite)[sample]:
        assert core.check_vnnlib(core.load_actor(network), spec).verdict == expected, spec.name
