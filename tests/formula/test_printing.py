import math

import pytest
from sympy import Symbol

from core.formula.printing import Term, affine, as_latex, as_text, squashed

AROUND_ONE = [Term(-31.5, "V4", 1), Term(0.0, "V5", 1), Term(1.0, "q")]


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (affine(0.12, AROUND_ONE), "0.12 − 31.5·(V4 − 1) + q"),
        (affine(0, [Term(-1, "V4", 1), Term(-1, "q")]), "−(V4 − 1) − q"),
        (affine(-1.5, []), "−1.5"),
        (affine(0, []), "0"),
        (affine(1 / 3, [Term(2.5e-5, "lambda")]), "0.33333 + 0.000025·lambda"),
        (squashed(affine(0, [Term(20, "V4", 1)]), 1.5, 0), "1.5·tanh(20·(V4 − 1))"),
    ],
)
def test_text_keeps_the_terms_in_order_and_around_their_centres(expression, text):
    assert as_text(expression) == text


def test_latex_keeps_the_centre():
    assert as_latex(affine(0.12, AROUND_ONE)) == r"0.12 - 31.5 \left(V_{4} - 1\right) + q"


def test_the_expression_has_the_value_of_the_formula():
    expression = squashed(affine(0.12, AROUND_ONE), 1.5, 0.25)
    value = expression.subs({Symbol("V4"): 1.01, Symbol("q"): 0.5})
    assert float(value) == pytest.approx(0.25 + 1.5 * math.tanh(0.12 - 0.315 + 0.5))
