import numpy as np
import pytest

from core.formula.parse import parse
from core.formula.printing import Term, affine, as_latex, as_text, squashed
from tests.nets import random_actor

AROUND_ONE = [Term(-31.5, "V4", 1), Term(0.0, "V5", 1), Term(1.0, "q")]


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (affine(0.12, AROUND_ONE), "0.12 − 31.5·(V4 − 1) + q"),
        (affine(0, [Term(-1, "V4", 1), Term(-1, "q")]), "−(V4 − 1) − q"),
        (affine(-1.5, []), "−1.5"),
        (affine(0, []), "0"),
        (affine(1 / 3, [Term(2.5e-5, "lambda")]), "0.33333 + 0.000025·lambda"),
        (affine(-1e-7, [Term(2.5e12, "q")]), "−1.0e−7 + 2.5e+12·q"),
        (squashed(affine(0, [Term(20, "V4", 1)]), 1.5, 0), "1.5·tanh(20·(V4 − 1))"),
    ],
)
def test_text_keeps_the_terms_in_order_and_around_their_centres(expression, text):
    assert as_text(expression) == text


def test_printed_text_parses_back_to_the_same_function():
    rng, signature = np.random.default_rng(0), random_actor((2, 2, 1), 0, "clip").signature
    for numbers in rng.choice([-1, 0, 1], (200, 3)) * 10 ** rng.uniform(-12, 12, (200, 3)):
        a, b, c = (float(f"{each:.5g}") for each in numbers)
        text = as_text(affine(c, [Term(a, "obs_0", 1), Term(b, "obs_1")]))
        *weights, own, constant = parse(f"act_0 <= {text}", signature).row
        assert np.divide([*weights, constant], -own) == pytest.approx([a, b, c - a], 1e-9, 0)


def test_latex_keeps_the_centre_and_takes_names_as_they_are_typeset():
    latex = as_latex(squashed(affine(0.12, AROUND_ONE), 1.5, 0.25), lambda name: f"<{name}>")
    inner = r"0.12 - 31.5 \cdot \left(<V4> - 1\right) + <q>"
    assert latex == r"0.25 + 1.5 \cdot \tanh{\left(" + inner + r" \right)}"
