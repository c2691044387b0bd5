import re
from pathlib import Path

import pytest

from core.actor.signature import Input, Output, Signature
from core.errors import InputError
from core.formula.logic import atoms
from core.formula.parse import parse

MANUAL = (Path(__file__).parents[2] / "docs" / "formulas.md").read_text(encoding="utf-8")
SIGNATURE = Signature((Input("V4"), Input("V5")), (Output("Q"),))


def test_the_manuals_examples_parse():
    examples = re.findall(r"^\| `([^`]*V4[^`]*(?:[<>]|==)[^`]*)` \|", MANUAL, re.MULTILINE)
    assert len(examples) >= 6
    assert all(atoms(parse(example, SIGNATURE)) for example in examples)


def test_the_manuals_message_is_the_real_one():
    with pytest.raises(InputError) as refusal:
        parse("v4 < 1", SIGNATURE)
    assert str(refusal.value) in MANUAL
