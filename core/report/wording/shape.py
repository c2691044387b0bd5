"""An action's course along an axis: its trend, its dead band and where it saturates."""

import numpy as np

from core.actor.signature import Range
from core.report.wording.amounts import Amounts
from core.report.wording.axes import Axis, Ends, thresholds
from core.report.wording.names import amount, is_flipped
from core.report.wording.numbers import number, percent, round_down, round_up

NEARLY_IDLE = 0.01
WORTH_MENTIONING = 0.01


def trend(axis: Axis, action: Amounts) -> str:
    """From the rules' own slopes, so that it is true across jumps and gaps too."""
    tree, landscape = action.tree, axis.landscape
    moved = (axis.direction > 0) & (np.ptp(tree.domain.box, axis=1) > 0)
    slopes = (tree.maps[:, action.output, :-1] @ moved)[landscape.leaves]
    level = 1e-12 * np.abs(slopes).max()
    rising, falling = (landscape.shares @ (side * slopes > level) for side in (1, -1))
    thing = "output"
    if action.words:
        thing = "step" if action.meaning.mode == "step" else "injection"
        if action.meaning.sign == "absorbs":
            rising, falling = falling, rising
    cause = f"{axis.name} rises"
    if axis.is_mean:
        cause = f"the {'voltages' if axis.is_voltage else 'averaged inputs'} rise together"
    rarely, mostly = ("rises", "falls") if rising < falling else ("falls", "rises")
    rare_share = min(rising, falling)
    if rare_share >= WORTH_MENTIONING:
        where = f"on {percent(rare_share)} of the domain"
        return f"Not monotone: {where} its {thing} {rarely} as {cause}."
    if rare_share == 0 < max(rising, falling) and not action.has_both_signs:
        return f"In every rule its {thing} {mostly} or holds as {cause}."
    return ""


def _band(axis: Axis, level: float) -> Range | None:
    """The stretch between the positive and the negative side, with |action| <= level."""
    if axis.landscape.has_holes:
        return None  # the stretch could be a hole in the domain
    sides = sorted([axis.extent(level, True), axis.extent(-level, False)])
    start, stop = sides[0][1], sides[1][0]
    return (start, stop) if -np.inf < start < stop < np.inf else None


def _within(axis: Axis, band: Range | None) -> str:
    if band is None:
        return ""
    start, stop = round_up(band[0], axis.decimals), round_down(band[1], axis.decimals)
    return f"where {axis.name} is {axis.between(start, stop)}" if start < stop else ""


def dead_band(axis: Axis, action: Amounts) -> str:
    if idle := axis.landscape.share_between(-action.zero, action.zero):
        if where := _within(axis, _band(axis, action.zero)):
            return f"Dead band: zero {where}."
        ends = axis.outside(axis.extent(action.zero, True), axis.extent(-action.zero, False))
        if ends != (None, None):
            return f"It {thresholds(axis, ('is zero', 'is zero'), ends)}."
        return f"It is zero on {percent(idle)} of the domain."
    if not action.has_both_signs:
        return ""
    # A plain crossing is three times as wide at three times the level; a plateau is not.
    level = float(f"{NEARLY_IDLE * (action.full_range or action.high - action.low):.2g}")
    narrow = _band(axis, level)
    wide = narrow and _band(axis, 3 * level)
    if narrow and wide and np.ptp(narrow) > 0.6 * np.ptp(wide) and (where := _within(axis, narrow)):
        return f"No exact dead band, but within ±{number(level, action.meaning.unit)} {where}."
    return "No dead band."


def saturation(axis: Axis, action: Amounts, named: bool) -> str:
    """`named` says that the sentences before have named the axis."""
    if not np.isfinite(action.limits).any():
        return ""
    places: list[tuple[bool, str, Ends | None]] = []
    reached = np.abs(action.limits - [action.low, action.high]) <= action.closeness
    for limit, is_reached, upper in zip(action.limits, reached, (False, True), strict=True):
        # A clip at zero is a dead band, and has been described as one.
        if not is_reached or (limit == 0 and not action.curved):
            continue
        level = limit - action.closeness if upper else limit + action.closeness
        ends = axis.always(level, upper)
        value = f"at {'+' if limit > 0 else ''}{number(limit, action.meaning.unit)}"
        if is_flipped(action.meaning):
            value = f"it {amount(action.meaning, float(limit), float(limit))}"
        if ends != (None, None):
            places.append((ends.below is None, value, ends))
        else:
            places.append((True, value + _share_beyond(axis, action, level, upper), None))
    if not places:
        return "" if reached.any() else "It never saturates."
    claims = []
    for _, value, found in sorted(places, key=lambda place: place[0]):
        claims.append(thresholds(axis, (value, value), found, not named) if found else value)
        named |= bool(found)
    near = f" (within {number(action.closeness, action.meaning.unit)})" if action.curved else ""
    return f"Saturated{near}{',' * is_flipped(action.meaning)} {', and '.join(claims)}."


def _share_beyond(axis: Axis, action: Amounts, level: float, upper: bool) -> str:
    share = axis.landscape.share_between(*((level, np.inf) if upper else (-np.inf, level)))
    return f" on {percent(share)} of the domain" if share and not action.curved else " in places"
