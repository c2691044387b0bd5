"""Where an action is positive, and where it is negative."""

from typing import NamedTuple

import numpy as np

from core.report.wording.amounts import Amounts
from core.report.wording.axes import Axis, Ends, equal_voltages, thresholds
from core.report.wording.names import signed_span
from core.report.wording.numbers import round_down, round_up

# Operators think in mean voltage, so another axis must decide this much more to be chosen.
_MEAN_BONUS = 0.25


class Signs(NamedTuple):
    """On `axis` the action has a known sign beyond each of `ends`; `positive` says which."""

    axis: Axis
    positive: tuple[bool, bool]
    ends: Ends

    @property
    def undecided(self) -> float:
        """The part of the axis on which no sign is claimed, plus 1 for each missing end."""
        return 1 - self.axis.covered(self.ends) + self.ends.count(None)

    @property
    def crosses(self) -> bool:
        return None not in self.ends and self.positive[0] != self.positive[1]


def signs_on(axis: Axis, action: Amounts) -> Signs:
    above, below = axis.always(action.zero, True), axis.always(-action.zero, False)
    positive = above.below is not None, above.above is not None
    ends = Ends((above if positive[0] else below).below, (above if positive[1] else below).above)
    return Signs(axis, positive, ends)


def clearest_signs(axes: list[Axis], action: Amounts) -> Signs | None:
    """On the axis that decides the sign best; None if none decides it anywhere."""
    found = [signs_on(axis, action) for axis in axes]
    return min(
        (signs for signs in found if signs.ends != (None, None)),
        key=lambda signs: signs.undecided - _MEAN_BONUS * signs.axis.is_mean,
        default=None,
    )


def _claim(signs: Signs, action: Amounts, named: bool) -> str:
    words = action.words or ("gives a negative output", "gives a positive output")
    verbs = words[signs.positive[0]], words[signs.positive[1]]
    claim = thresholds(signs.axis, verbs, signs.ends, named)
    supports = signs.positive[0] == (action.meaning.sign == "injects")
    if action.words and signs.axis.is_voltage and signs.crosses and not supports:
        return f"{claim}: the opposite of voltage support"
    return claim


def direction(subject: str, signs: Signs | None, action: Amounts) -> str:
    whole = signed_span(action.meaning, action.low, action.high)
    if signs is not None:
        rest = "" if signs.crosses else f"; over the whole domain it outputs {whole}"
        return f"{subject} {_claim(signs, action, named=True)}{rest}."
    if action.words and action.has_both_signs:
        return f"{subject} both {' and '.join(action.words)} in this domain ({whole})."
    return f"{subject} {action.does()} in this domain."


def on_equal_voltages(whole: Signs | None, action: Amounts) -> str:
    """What this slice adds to `whole`. Nearby buses differ little, so it is what really occurs."""
    axis = equal_voltages(action.tree, action.output) if action.has_both_signs else None
    if axis is None or not (signs := signs_on(axis, action)).crosses:
        return ""
    count = np.count_nonzero(axis.direction)
    inputs = f"{'both' if count == 2 else 'all'} {'voltages' if axis.is_voltage else 'inputs'}"
    if not axis.is_voltage and count < len(axis.direction):
        inputs = axis.name.removeprefix("the mean of ")
    start = f"With {inputs} equal, it"
    if whole is None or not whole.crosses or whole.positive != signs.positive:
        return f"{start} {_claim(signs, action, named=False)}."
    if not whole.axis.is_mean or signs.undecided > 0.5 * whole.undecided:
        return ""
    sides = axis.extent(action.zero, False), axis.extent(-action.zero, True)
    first, last = sorted([max(side[0] for side in sides), min(side[1] for side in sides)])
    if axis.text(first) == axis.text(last):
        return f"{start} crosses zero at {axis.text(first)}."
    ends = round_down(first, axis.decimals), round_up(last, axis.decimals)
    return f"{start} changes sign {axis.between(*ends)}."
