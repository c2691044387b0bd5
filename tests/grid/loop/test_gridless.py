import numpy as np
import pytest

from core.errors import InputError
from core.grid.loop.gridless import estimate
from tests.loops import droop
from tests.nets import random_actor


@pytest.mark.parametrize("delay", [0, 1, 3])
def test_an_integrators_gain_margin_follows_the_textbook_limit(delay):
    limit = 2 * np.sin(np.pi / (4 * delay + 2))
    for share, verdict in ((0.8, "holds"), (1.25, "violated")):
        actor = droop(share * limit / 0.02, mode="step", device_limit=(-1.5, 1.5))
        found = estimate(actor, 0.02, 0.99, delay)
        (rest,) = found.equilibria
        assert (rest.setpoint, rest.voltage, rest.gain_margin) == pytest.approx((0.5, 1, 1 / share))
        assert (rest.stable, found.verdict) == (share < 1, verdict)


def test_a_droop_leaves_an_offset_and_its_margin_ignores_the_delay():
    (rest,) = estimate(droop(25), 0.02, 0.97, delay=2).equilibria
    assert (rest.setpoint, rest.voltage, rest.gain_margin) == pytest.approx((0.5, 0.98, 2))


def test_resting_at_the_limit_outside_the_band_is_a_violation():
    found = estimate(droop(25, mode="step", device_limit=(-1, 1)), 0.02, 0.85)
    assert found.verdict == "violated"
    assert [(rest.saturated, rest.gain_margin) for rest in found.equilibria] == [(True, np.inf)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((droop(1), -0.01), "dV/dQ"),
        ((droop(1), 0.01, 20.0), "base voltage"),
        ((droop(1), 0.01, 1.0, -1), "delay"),
        ((droop(1, outputs=2), 0.01), "one reactive power output"),
        ((random_actor([2, 4, 1]), 0.01), "mode"),
    ],
)
def test_bad_input_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        estimate(*arguments)
