import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

from core.actor.signature import Input, Output, Signature
from core.errors import InputError
from core.formula.logic import And, Atom, Or, conjuncts, holds
from core.formula.parse import parse

SIGNATURE = Signature((Input("V4"), Input("V5")), (Output("Q"),))


def read(text):
    return parse(text, SIGNATURE)


def test_a_magnitude_bound_is_a_conjunction_with_exact_numbers():
    hundredth = Fraction(1, 100)
    expected = And((Atom((1, -1, 0), -hundredth), Atom((-1, 1, 0), -hundredth)))
    assert read("abs(V4 - V5) <= 0.01") == expected


def test_equality_is_two_opposite_atoms():
    assert read("V4 == V5") == And((Atom((1, -1, 0), 0), Atom((-1, 1, 0), 0)))


@pytest.mark.parametrize(
    "text",
    [
        "abs(V4 - 1) + abs(V5 - 1) <= 0.1",
        "max(V4, V5) - min(V4, V5) < 0.02",
        "0.9 <= min(V4, V5) and not abs(Q) > 1",
        "-2 * abs(Q) >= -1",
    ],
)
def test_convex_forms_stay_conjunctions(text):
    assert all(isinstance(part, Atom) for part in conjuncts(read(text)))


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("V4 − V5 ≤ 1e−2", "V4 - V5 <= 0.01"),
        ("\u00a02×V4\t≥ .5\n", "2 * V4 >= 0.5"),
        ("obs_1 < 1 AND NOT act_0 ≠ 0", "V5 < 1 and not Q != 0"),
        ("[V4 + V5] / 2 > 1.", "0.5*V4 + 0.5*V5 > 1"),
        ("0.1 + 0.2 == 0.3 and V4 < 1", "V4 < 1"),
        ("V4 < 1 implies V5 < 1 implies Q > 0", "V4 >= 1 or V5 >= 1 or Q > 0"),
        ("V4 < 1 or V5 < 1 and Q > 0", "V4 < 1 or (V5 < 1 and Q > 0)"),
    ],
)
def test_other_spellings_give_the_same_formula(typed, clean):
    assert read(typed) == read(clean)


def test_comparisons_without_variables_are_decided():
    assert read("V4 - V4 <= 0") == And(())
    assert read("V4 - V4 < 0") == Or(())


def random_quantity(rng, depth):
    if depth == 0:
        return str(rng.choice(["V4", "V5", "Q", "1", "2", "0.5"]))
    a, b = random_quantity(rng, depth - 1), random_quantity(rng, rng.integers(depth))
    forms = [f"{a} + {b}", f"{a} - ({b})", f"-{a}", f"2 * ({a})", f"({a}) / -4", f"abs({a})"]
    return str(rng.choice([*forms, f"min({a}, {b})", f"max({a}, {b}, 1)"]))


def random_condition(rng, depth):
    if depth == 0:
        text = random_quantity(rng, 2)
        for _ in range(rng.integers(1, 3)):
            text += f" {rng.choice(['<', '<=', '>', '>=', '==', '!='])} {random_quantity(rng, 2)}"
        return text
    a, b = random_condition(rng, depth - 1), random_condition(rng, rng.integers(depth))
    return str(rng.choice([f"{a} and {b}", f"{a} or {b}", f"not {a}", f"not ({a}) and ({b})"]))


def test_random_formulas_agree_with_python_on_ties_too():
    rng = np.random.default_rng(0)
    points = rng.integers(-4, 5, (60, 3)) / 2
    for _ in range(150):
        text = random_condition(rng, rng.integers(3))
        code = compile(text, "formula", "eval")
        expected = [eval(code, dict(zip(SIGNATURE.names, row, strict=True))) for row in points]
        assert holds(read(text), points).tolist() == expected, text


@pytest.mark.parametrize(
    ("text", "culprit", "advice"),
    [
        ("v4 < 1", "v4", "did you mean V4"),
        ("obs_2 < 1", "obs_2", "V4, V5, Q"),
        ("V4 * V5 < 1", "*", "not linear"),
        ("1 / V4 < 1", "/", "not linear"),
        ("V4 / (1 - 1) < 1", "/", "zero"),
        ("V4 ^ 2 < 1", "^", "powers"),
        ("V4 < 0,95", "0,95", "0.95"),
        ("max(V4, 1,02) < V5", "1,02", "1.02"),
        ("V4 = 1", "=", "=="),
        ("V4 => 1", "=>", "implies"),
        ("V4 < 1 && V5 < 1", "&&", "and"),
        ("V4 < 1, V5 < 1", ",", "and"),
        ("|V4 - V5| < 1", "|", "abs"),
        ("V4 < 1.05 p.u.", "p.u.", "unit"),
        ("Q < 1 Mvar", "Mvar", "units"),
        ("2 V4 < 1", "V4", "multiply"),
        ("(V4 < 1", "(", "never closed"),
        ("V4 < 1)", ")", "no opening"),
        ("V4 <", "", "expected a number"),
        ("V4 - V5", "", "compare"),
        ("V4 and V5 < 1", "and", "compare"),
        ("(V4 < 1) + 1 < 2", "+", "takes a quantity"),
        ("abs(V4, V5) < 1", "abs", "one value"),
        ("sqrt(V4) < 1", "sqrt", "only functions"),
        ("V4 < 1e999999999", "1e999999999", "digits"),
        ("V4 < 1e90*1e90*1e90*1e90", "*", "digits"),
        ("V4.real < 1", ".", "no meaning"),
        ("__import__('os')", "'", "no meaning"),
    ],
)
def test_a_mistake_is_pointed_at(text, culprit, advice):
    with pytest.raises(InputError, match=advice) as refusal:
        read(text)
    assert text[refusal.value.start : refusal.value.stop] == culprit


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "empty"),
        ("V4 + " * 100_000 + "1 < 2", "characters"),
        ("(" * 2000 + "V4 < 1" + ")" * 2000, "nests"),
        ("not " * 1000 + "V4 < 1", "nests"),
        ("-" * 1000 + "V4 < 1", "nests"),
        ("V4 < 1 implies " * 300 + "V4 < 1", "nests"),
        (" + ".join(f"abs(V4 - {i})" for i in range(40)) + " < 1", "cases"),
        ("abs(" * 20 + "V4" + ")" * 20 + " < 1", "cases"),
    ],
    ids=lambda text: text[:12],
)
def test_huge_input_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_token_soup_is_parsed_or_refused_and_never_crashes():
    rng = np.random.default_rng(1)
    soup = [*"()[],+-*/<>=.²٣", "V4", "1", "1e", "abs", "min(", " and ", " not ", " implies "]
    refused = 0
    for _ in range(3000):
        try:
            assert isinstance(read("".join(rng.choice(soup, rng.integers(1, 8)))), Atom | And | Or)
        except InputError:
            refused += 1
    assert refused > 2000


def test_parsing_does_not_load_sympy():
    probe = "import sys, core.formula.parse, core.report.wording; sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe]).returncode == 0
