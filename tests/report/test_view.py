from dataclasses import replace

import pytest

from core.errors import InputError
from core.report.view import View, opening_view, read_view
from tests.report.samples import field_study, zoo


def test_a_view_comes_back_from_its_address_unchanged():
    view = View(
        study="a b&c",
        agent="controller",
        box=((0.1 + 0.2, 1e21), (-1e-7, 1.1)),
        conditions=("abs(V1 - V2) <= 0.01", "V1 + V2 > 1 or V1 < 1"),
        before_limit=True,
        axes=("mean", "difference"),
        held=(("V3-mean", -0.25),),
        zoom=(("mean", (0.95, 1.0)),),
        spread=1,
        point=(1.0, 0.99),
        depth=0,
        run=0,
        window=(0, 9),
    )
    assert read_view(field_study(), view.to_query()) == view
    first_step = view.selecting(step=0)
    assert read_view(field_study(), first_step.to_query()) == first_step


def test_an_address_without_a_box_amends_the_opening_view():
    opening = {"box": [[0.9, 1.1]] * 2, "step": 5, "window": [0, 20]}
    study = replace(field_study(), openings={"controller": opening})
    view = read_view(study, "?span=2:4&unknown=1")
    assert view == opening_view(study).selecting(span=(2, 4))
    assert (view.box, view.window) == (((0.9, 1.1),) * 2, (0, 20))


def test_inputs_open_on_their_own_range_and_voltages_on_the_wide_one():
    assert opening_view(zoo(), "ranged").box == ((-1.2, 1.6), (0.7, 1.3))
    assert opening_view(zoo(), "one").box == ((0.8, 1.2),)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("box=0.9:1.1", "1 ranges"),
        ("box=0.9,1.1", "low:high"),
        ("box=nan:1,0:1", "nan"),
        ("box=0:1e999,0:1", "1e999"),
        ("agent=nobody", "nobody"),
        ("output=1", "numbered 0 to 0"),
        ("step=600", "600 rows"),
        ("step=-1", "whole number"),
        ("window=9:2", "Rows 9 to 2"),
        ("point=1", "2 values"),
        ("step=1&point=1,1", "only one"),
        ("spread=99", "spread"),
    ],
)
def test_a_mistyped_address_is_refused_with_its_cause(query, cause):
    with pytest.raises(InputError, match=cause):
        read_view(field_study(), query)
