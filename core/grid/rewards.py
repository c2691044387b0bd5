"""What each side wants of the voltages at its sensors."""

import numpy as np

from core.arrays import Floats
from core.grid.scenario import Role

TYPICAL_DEVIATION = 0.02
# A difference in reward that matters, by which learners divide.
REWARD_SCALE = {"deviation": TYPICAL_DEVIATION, "bell": 2.0}


def reward(kind: str, role: Role, voltages: Floats) -> Floats:
    """The reward for sensor voltages of shape (..., sensors)."""
    if kind == "deviation":
        worst = np.abs(voltages - 1).max(axis=-1)
        return worst if role == "attacker" else -worst
    mean = voltages.mean(axis=-1)
    if role == "defender":
        return 10 * _bell(mean, 1.0, 0.032)
    # The two narrow dips keep the attacker from where protection would disconnect it.
    return 10 - 12 * (_bell(mean, 1.0, 0.05) + _bell(mean, 0.83, 0.01) + _bell(mean, 1.16, 0.01))


def _bell(x: Floats, centre: float, width: float) -> Floats:
    return np.exp(-(((x - centre) / width) ** 2) / 2)
